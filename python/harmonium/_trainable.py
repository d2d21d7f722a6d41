"""How an estimator over one model is trained, or put round a model."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from harmonium import _native
from harmonium._cells import is_pandas
from harmonium._checkpoints import Checkpoints
from harmonium._fitted import FittedRBM
from harmonium._input import name_of, read_rows, to_seed, weighted
from harmonium._job import warn

if TYPE_CHECKING:
    from typing_extensions import Self

_ALL_UPDATES = 2**64 - 1
_UPDATES_BETWEEN_LOOKS = 100


class TrainableRBM(FittedRBM):
    """`fit`."""

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Train a new model on `X`. After Ctrl-C, the estimator holds the model so far.

        For up to 100 rows, whole numbers in `sample_weight` are counts of rows.
        """
        self.__dict__.pop("_model", None)
        return self._fit_table(lambda: weighted(self._training_table(X), sample_weight), {})

    def _fit_table(self, read: Callable[[], _native.Table], kinds: dict[str, str]) -> Self:
        """The rows are read within the job, so that a fault in one rank's ends all of them."""
        for warning in self._together(self.comm, lambda job: self._train(job, read(), kinds)):
            warn(warning)
        return self

    def _train(self, job: _native.Job, rows: _native.Table, kinds: dict[str, str]) -> list[str]:
        keywords = self._keywords(rows, kinds)
        if self.valid is not None and not isinstance(self.valid, Real):
            keywords["valid"] = self._validation_table()
        keywords["seed"] = job.shared_seed(keywords["seed"])
        self._reseed(keywords["seed"])
        checkpoints = Checkpoints(self.checkpoint, self.resume, job)
        if checkpoints.to_resume is None:
            run = _native.Training(job, rows, keywords)
        else:
            # A seed that was drawn is not the user's, so it cannot contradict the checkpoint's.
            given = {} if isinstance(self.random_state, Integral) else {"seed": None}
            run = _native.Training.resume(job, checkpoints.to_resume, rows, keywords | given)
        if self.comm is not None:
            # One rank that is stopped cannot save or finish by itself.
            self._advance(job, run, checkpoints)
        else:
            try:
                with checkpoints.saving_when_stopped(run):
                    self._advance(job, run, checkpoints)
            finally:
                self._adopt(run.model(with_state=False))
        model, evaluation, warnings = run.finish()
        self._adopt(model, json.loads(evaluation))
        checkpoints.remove()
        return warnings if job.rank == 0 else []

    @classmethod
    def _around(cls, model: _native.Model, options: dict[str, Any]) -> Self:
        info = json.loads(model.info())
        size = tuple(info["layers"]) if info["upper_layers"] else info["hidden_units"]
        rbm = cls(**{"n_components": size, **options})
        rbm._reseed(to_seed(rbm.random_state))
        rbm._adopt(model)
        return rbm._take_columns()

    def _take_columns(self) -> Self:
        """Sets what `fit` would have noted of its rows."""
        names = json.loads(self._model.info())["column_names"]
        self.n_features_in_, self._dtypes = len(self.columns_), {}
        if names is not None:
            self.feature_names_in_ = np.asarray(names, dtype=object)
        return self

    def _advance(self, job: _native.Job, run: _native.Training, checkpoints: Checkpoints) -> None:
        is_going = True
        while is_going:
            settings = json.loads(run.settings())
            epoch = math.ceil(settings["rows"] / settings["batch_size"])
            is_going = run.advance(epoch if self.callback else _UPDATES_BETWEEN_LOOKS)
            if self.callback:
                self._adopt(run.model(with_state=False))
                is_going &= not job.any_rank(bool(self.callback(self)))
            if is_going:
                checkpoints.save_if_due(run)

    def _adopt(self, model: _native.Model, evaluation: dict[str, Any] | None = None) -> None:
        info = json.loads(model.info())
        self._model, self._n_features_out = model, info["layers"][-1]
        self.settings_: dict[str, Any] | None = info["settings"]
        self.learning_curve_: list[dict[str, Any]] = info["learning_curve"]
        self.evaluation_, self.kind_ = evaluation, info["kind"]
        self._is_uniform = info["range"] is not None

    def _reseed(self, seed: int) -> None:
        self._generator = np.random.RandomState(divmod(seed, 2**32))

    def _keywords(self, rows: _native.Table, kinds: dict[str, str]) -> dict[str, Any]:
        if self.column is not None and not isinstance(self.column, Mapping):
            raise ValueError(f"column must map columns to their kinds, not {self.column!r}")
        given = {name_of(it, rows.names): kind for it, kind in (self.column or {}).items()}
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be callable, not {self.callback!r}")
        return {**vars(self), "column": given | kinds, "seed": to_seed(self.random_state)}

    def _training_table(self, X: Any) -> _native.Table:
        table = read_rows(self, X, reset=True)
        self._dtypes = (
            dict(zip(table.names, X.dtypes, strict=True)) if table.names and is_pandas(X) else {}
        )
        return self._shaped(table)

    def _validation_table(self) -> _native.Table:
        return read_rows(self, self.valid, needed=[])

    def _shaped(self, table: _native.Table) -> _native.Table:
        if self.image_shape is None:
            return table
        try:
            return table.with_image_shape(*self.image_shape)
        except (TypeError, OverflowError):
            message = f"image_shape must be a height and a width, not {self.image_shape!r}"
            raise ValueError(message) from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class StreamingRBM(TrainableRBM):
    """`partial_fit`, which only one machine has."""

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Go on training, on the next part of a stream of rows.

        Chains and optimiser carry on from the last call, and nothing is held out. By default there
        is one epoch, at a constant rate that is a quarter of the usual first one. The columns'
        kinds, scales and categories are those of the first part.
        """
        if self.comm is not None:
            raise ValueError("partial_fit runs in one process, so it takes no comm")
        earlier = vars(self).get("_model")
        rows = weighted(self._table(X) if earlier else self._training_table(X), sample_weight)
        keywords = self._keywords(rows, {})
        del keywords["valid"]
        if not earlier:
            self._reseed(keywords["seed"])
        with self._running() as job:
            run = _native.Training.streaming(job, earlier, rows, keywords)
            run.advance(_ALL_UPDATES)
            self._adopt(run.model(with_state=True))
        return self
