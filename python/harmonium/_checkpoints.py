"""Saves a fit at intervals and when it is stopped, and starts one from what was saved."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from time import monotonic

from harmonium import _native
from harmonium._job import warn

_INTERVAL = 60.0


class Checkpoints:
    """Does nothing if there is no path."""

    def __init__(self, path: object, resume: bool, job: _native.Job) -> None:
        if path is None and resume:
            raise ValueError("resume needs the path of a checkpoint")
        if path is not None and not isinstance(path, str | PathLike):
            raise ValueError(f"checkpoint must be a path, not {path!r}")
        self._path = None if path is None else Path(path)
        self._job = job
        if self._path and job.rank == 0:
            _native.Training.check_save_path(self._path)
        self.to_resume = self._path if resume and self._path and self._path.exists() else None
        self._is_ours, self._saved_at = self.to_resume is not None, monotonic()

    def save_if_due(self, run: _native.Training) -> None:
        if self._job.any_rank(monotonic() - self._saved_at > _INTERVAL):
            try:
                self._save(run)
            except OSError as error:
                warn(f"training goes on unsaved: {error}")

    @contextmanager
    def saving_when_stopped(self, run: _native.Training) -> Iterator[None]:
        """Saves on Ctrl-C, and on SIGTERM unless the program handles that itself."""
        takes_sigterm = (
            self._path is not None
            and threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        )
        if takes_sigterm:
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            self._save(run)
            raise
        finally:
            if takes_sigterm:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def remove(self) -> None:
        if self._path and self._is_ours and self._job.rank == 0:
            self._path.unlink(missing_ok=True)

    def _save(self, run: _native.Training) -> None:
        self._saved_at = monotonic()
        if self._path:
            run.save_checkpoint(self._path)
            self._is_ours = True
