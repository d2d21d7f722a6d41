"""Sets up a call of the library: its device and threads, its progress, and its warnings."""

import inspect
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral

from harmonium import _native
from harmonium._progress import Progress


class HarmoniumWarning(UserWarning):
    """Something to know about how the data was read, or about the model."""


class _Listener:
    def __init__(self, verbose: int | str) -> None:
        self.notices: list[str] = []
        self.notice = self.notices.append
        self.display = Progress(verbose)
        self.progress = self.display.show


@contextmanager
def running(
    n_jobs: int | None, verbose: int | str = 0, precision: str = "auto", device: str = "cpu"
) -> Iterator[_native.Job]:
    if not isinstance(device, str):
        raise ValueError(f"device must be 'cpu', 'gpu' or 'gpu:NAME', not {device!r}")
    listener = _Listener(verbose)
    try:
        job = _native.Job(_threads(n_jobs), precision, device, listener)
        if verbose and job.adapter:
            print(f"device: {job.adapter}", file=sys.stderr)
        yield job
    finally:
        listener.display.clear()
    for notice in dict.fromkeys(listener.notices):
        warn(notice)


def warn(message: str) -> None:
    """Warns, and points at the user's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("harmonium.", "sklearn.", "contextlib")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HarmoniumWarning, stacklevel=level)


def _threads(n_jobs: object) -> int:
    """The library's count of threads, in which 0 means one for each core."""
    if n_jobs is None:
        # joblib sets this in its workers, so that parallel fits do not fight over the cores.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return int(limit) if limit.isdecimal() else 0
    if not isinstance(n_jobs, Integral) or int(n_jobs) == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    count = int(n_jobs)
    if count == -1:
        return 0
    return min(count, 2**16) if count > 0 else max(1, (os.cpu_count() or 1) + 1 + count)
