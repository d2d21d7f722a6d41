"""The options that the estimators over one model share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from os import PathLike
from typing import Any, TypeAlias, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from harmonium import _native
from harmonium._input import to_seed
from harmonium._job import running
from harmonium._ranks import Link
from harmonium._report import Report

RandomState: TypeAlias = "int | np.random.RandomState | None"
_Result = TypeVar("_Result")


class Estimator(BaseEstimator):
    """What every estimator but the drop-in has."""

    precision: str = "auto"
    device: str
    random_state: RandomState
    n_jobs: int | None
    verbose: int | str
    valid: Any

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keeps a constructor's arguments as they are, which is all that it may do."""
        self.__dict__.update({name: arguments[name] for name in self._get_param_names()})

    def _running(self) -> AbstractContextManager[_native.Job]:
        return running(self.n_jobs, self.verbose, self.precision, self.device)

    def _together(self, comm: Any, work: Callable[[_native.Job], _Result]) -> _Result:
        """Does `work` here or, with a communicator, on all its ranks."""
        link = None if comm is None else Link(comm)
        verbose = self.verbose if link is None or link.rank == 0 else 0
        with running(self.n_jobs, verbose, self.precision, self.device) as job:
            return work(job) if link is None else job.on_ranks(link, work)

    def _report(
        self, model: Any, rows: object, heading: str | None, seed: RandomState, **more: object
    ) -> Report:
        keywords = {"heading": heading or type(self).__name__, "seed": to_seed(seed), **more}
        with self._running() as job:
            return Report(model.report(job, rows, keywords))

    def __getstate__(self) -> dict[str, Any]:
        """A communicator means nothing to another process."""
        state = super().__getstate__()
        return {name: None if name == "comm" else value for name, value in state.items()}

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or "rbm_" in vars(self)


class Options(Estimator):
    """The options of training, which `RBM` describes."""

    column: Mapping[str | int, str] | None
    image_shape: tuple[int, int] | None
    comm: Any
    callback: Callable[[Any], bool | None] | None
    checkpoint: str | PathLike[str] | None
    resume: bool

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kind: str | None = None,
        column: Mapping[str | int, str] | None = None,
        whitening: bool | None = None,
        reweight: float | None = None,
        range: tuple[float, float] | None = None,
        image_shape: tuple[int, int] | None = None,
        valid: Any = None,
        epochs: int | None = None,
        updates: int | None = None,
        time: float | None = None,
        method: str | None = None,
        gibbs_steps: int | None = None,
        chains: int | None = None,
        batch_size: int | None = None,
        centering: bool = True,
        sigma: str | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        schedule: str | None = None,
        momentum: float | None = None,
        l1: float | None = None,
        l2: float | None = None,
        sparsity: float | None = None,
        sparsity_cost: float | None = None,
        precision: str = "auto",
        device: str = "cpu",
        comm: Any = None,
        callback: Callable[[Any], bool | None] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        resume: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int | str = "auto",
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
