"""What the estimators that pretrain a stack and fine-tune it share."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from harmonium import _native
from harmonium._base import Estimator, RandomState
from harmonium._dbn import DBN
from harmonium._fitted import FittedRBM
from harmonium._input import read_rows, to_seed, weighted
from harmonium._job import warn

if TYPE_CHECKING:
    from typing_extensions import Self


class Finetuned(Estimator):
    """A network, with the options that `DBNClassifier` describes."""

    n_components: Sequence[int]
    pretraining: Mapping[str, Any] | None
    from_random: bool

    def __init__(
        self,
        n_components: Sequence[int] = (256, 256),
        *,
        pretraining: Mapping[str, Any] | None = None,
        from_random: bool = False,
        valid: Any = None,
        epochs: int | None = None,
        updates: int | None = None,
        time: float | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        pretrained_rate: float | None = None,
        schedule: str | None = None,
        dropout: float | None = None,
        input_dropout: float | None = None,
        l2: float | None = None,
        device: str = "cpu",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int | str = "auto",
    ) -> None:
        self._store(locals())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, which `harmonium.load` and the command line open."""
        self._require_fitted()
        self._model.save(path)

    def export(self, path: str | PathLike[str]) -> None:
        """Write an ONNX file, for complete rows of numbers."""
        self._require_fitted()
        self._model.export(path)

    def _fit(self, X: Any, sample_weight: Any, source: Any, keywords: dict[str, Any]) -> Self:
        """`source` is a fitted model, or the rows to pretrain one on if those are not `X`."""
        self.__dict__.pop("_model", None)
        rows, seed = (
            weighted(read_rows(self, X, reset=True), sample_weight),
            to_seed(self.random_state),
        )
        keywords = {**vars(self), "seed": seed, **keywords}
        if self.valid is not None and not isinstance(self.valid, Real):
            keywords |= self._validation()
        _native.Network.check(rows, keywords)
        if isinstance(source, FittedRBM):
            self.dbn_ = source
        elif source is None:
            self.dbn_ = self._stack(seed).fit(X, sample_weight=sample_weight)
        else:
            self.dbn_ = self._stack(seed).fit(source)
        with self._running() as job:
            model, evaluation = _native.Network.finetune(job, self.dbn_._fitted(), rows, keywords)
        self._adopt(model)
        self.evaluation_ = self._heeded(evaluation)
        return self

    def _stack(self, seed: int) -> DBN:
        if self.pretraining is not None and not isinstance(self.pretraining, Mapping):
            raise ValueError(f"pretraining must be a dict of options, not {self.pretraining!r}")
        shared = {"n_jobs": self.n_jobs, "verbose": self.verbose, "device": self.device}
        options = {
            "random_state": seed,
            **shared,
            **self._pretraining_defaults(),
            **(self.pretraining or {}),
        }
        if self.from_random:
            options |= {"epochs": None, "time": None, "updates": 1, "valid": 0}
        stack: DBN = DBN(self.n_components).set_params(**options)
        return stack

    def _pretraining_defaults(self) -> dict[str, Any]:
        return {}

    def _validation(self) -> dict[str, Any]:
        """The keywords for `valid`, which is no share."""
        return {"valid": read_rows(self, self.valid)}

    def _adopt(self, model: _native.Network) -> None:
        info, columns = json.loads(model.info()), json.loads(model.columns())
        self._model, self._n_features_out, self.kind_ = model, info["layers"][-1], info["kind"]
        self.settings_, self.learning_curve_, self.evaluation_ = (
            info["settings"],
            info["learning_curve"],
            None,
        )
        self._needed = [
            it["name"] for it in columns if it["units"] and it["name"] != info["target"]
        ]

    @classmethod
    def _around(cls, model: _native.Network) -> Self:
        info = json.loads(model.info())
        estimator = cls(tuple(info["layers"]))
        estimator._adopt(model)
        estimator.n_features_in_ = info["columns"]
        if info["column_names"] is not None and info["kind"] != "counts":
            estimator.feature_names_in_ = np.asarray(info["column_names"], dtype=object)
        return estimator

    def _table(self, X: Any) -> _native.Table:
        self._require_fitted()
        has_target = json.loads(self._model.info())["target"] is not None
        return read_rows(self, X, needed=self._needed, may_lack_one=has_target)

    def _predict(self, X: Any, *, probabilities: bool = False) -> _native.Table:
        rows = self._table(X)
        with self._running() as job:
            return self._model.predict(job, rows, probabilities)

    def _evaluate(self, X: Any, labels: _native.Table | None, sample_weight: Any) -> dict[str, Any]:
        rows = weighted(self._table(X), sample_weight)
        with self._running() as job:
            return dict(self._heeded(self._model.evaluate(job, rows, labels)))

    def _heeded(self, evaluation: str) -> Any:
        result = json.loads(evaluation)
        for warning in result["warnings"] if result else []:
            warn(warning)
        return result

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, True
        return tags
