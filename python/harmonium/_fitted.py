"""What a fitted model does: features, samples, likelihoods and its own quantities."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from harmonium import _native
from harmonium._base import Options, RandomState
from harmonium._cells import as_rows_like
from harmonium._input import checked, name_of, read_rows, to_seed, to_table, weighted
from harmonium._job import warn
from harmonium._report import Report

Floats: TypeAlias = "NDArray[np.floating[Any]]"
_Result = TypeVar("_Result")


class FittedRBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Options):
    """The methods that need a model, of one layer or of several, whichever way it was got.

    `X` is (n_samples, n_features) and `H` is (n_samples, n_components), as an array, a sparse
    matrix, a DataFrame or lists, with NaN or None for a gap. Sequences are a list of strings.
    Methods that draw take a `random_state`; without one they go on from the estimator's, so that
    each call draws anew.
    """

    kind_: str
    _is_uniform: bool
    # Those of the training frame's columns, which results get too.
    _dtypes: dict[str, Any]
    _model: _native.Model
    _generator: np.random.RandomState

    def transform(self, X: Any) -> Floats:
        """The features `p(h = 1 | v)`: float64 for float64 input, and otherwise float32."""
        means = self._of_rows(_native.Model.transform, X)
        return means.astype(np.float64) if getattr(X, "dtype", None) == np.float64 else means

    def inverse_transform(self, H: Any) -> Any:
        """The mean of each column given `h`, or for categories the likeliest."""
        with self._running() as job:
            return self._result(self._fitted().inverse_transform(job, to_table(checked(H))))

    def reconstruct(self, X: Any) -> Any:
        """The visible means, given each row's features."""
        return self._result(self._of_rows(_native.Model.reconstruct, X))

    def sample(
        self,
        n_samples: int = 1,
        *,
        given: Mapping[str | int, Any] | None = None,
        method: str = "auto",
        start_from: Any = None,
        gibbs_steps: int | None = None,
        means: bool = False,
        random_state: RandomState = None,
    ) -> Any:
        """New rows. The chains run until a mixing check passes, or else there is a warning.

        Parameters
        ----------
        n_samples : int, default=1
        given : dict, optional
            Draw only rows that have these values in these columns.
        method : {"auto", "gibbs", "pt", "trajectory"}, default="auto"
        start_from : array-like of shape (n_rows, n_features), optional
            Start the chains at these rows in turn, instead of at independent columns.
        gibbs_steps : int, optional
            The sweeps before each sample, in place of the check.
        means : bool, default=False
            Give means instead of a last draw, which makes smoother images.
        random_state : int, RandomState or None, default=None
        """
        keywords = {"n_samples": n_samples, "gibbs_steps": gibbs_steps, "means": means}
        start = None if start_from is None else self._table(start_from)
        cells = [(self._column_name(name), str(value)) for name, value in (given or {}).items()]
        return self._sample(random_state, given=cells, method=method, start_from=start, **keywords)

    def score_samples(self, X: Any) -> Floats:
        """`log p(the known cells)` for each row, in nats. Probabilities are binarised first."""
        return self._of_rows(_native.Model.log_likelihood, X, {})

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood, by which a search compares models."""
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def evaluate(
        self,
        X: Any,
        *,
        sample_weight: Any = None,
        ais_chains: int | None = None,
        ais_steps: int | None = None,
        random_state: RandomState = None,
        comm: Any = None,
    ) -> dict[str, Any]:
        """The model's and the baseline's figures, with the keys of `harmonium evaluate --json`.

        With `comm`, all its ranks must call this with the same rows, and share the annealing runs.
        """

        def measure(job: _native.Job) -> str:
            keywords = annealing(ais_chains, ais_steps, random_state)
            rows = weighted(self._table(X), sample_weight)
            return self._model.evaluate(job, rows, keywords)

        result: dict[str, Any] = json.loads(self._together(comm, measure))
        for warning in result["warnings"]:
            warn(warning)
        return result

    def report(
        self, X: Any = None, *, heading: str | None = None, random_state: RandomState = 0
    ) -> Report:
        """What the model has learned and, with rows that it was not trained on, how well."""
        rows = None if X is None else self._table(X)
        return self._report(self._fitted(), rows, heading, random_state)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, which `harmonium.load` and the command line open."""
        self._fitted().save(path)

    def export(self, path: str | PathLike[str]) -> None:
        """Write `transform` as an ONNX file, for complete rows of numbers."""
        self._fitted().export(path)

    @property
    def columns_(self) -> list[dict[str, Any]]:
        """How each column is modelled."""
        columns: list[dict[str, Any]] = json.loads(self._fitted().columns())
        return columns

    def _fitted(self) -> _native.Model:
        self._require_fitted()
        return self._model

    def _table(self, X: Any) -> _native.Table:
        self._fitted()
        return read_rows(self, X, needed=self._needed_columns())

    def _needed_columns(self, target: str | None = None) -> list[str]:
        """The names that a frame must have."""
        if self._is_uniform:
            return [name for name in getattr(self, "feature_names_in_", []) if name != target]
        return [it["name"] for it in self.columns_ if it["units"] and it["name"] != target]

    def _column_name(self, column: str | int) -> str:
        self._fitted()
        return name_of(column, getattr(self, "feature_names_in_", None))

    def _of_rows(self, method: Callable[..., _Result], X: Any, *arguments: object) -> _Result:
        rows = self._table(X)
        with self._running() as job:
            return method(self._model, job, rows, *arguments)

    def _seed(self, random_state: RandomState) -> int:
        self._fitted()
        return to_seed(self._generator if random_state is None else random_state)

    def _sample(self, random_state: RandomState, **keywords: object) -> Any:
        keywords["seed"] = self._seed(random_state)
        with self._running() as job:
            return self._result(self._model.sample(job, keywords))

    def _result(self, rows: _native.Table) -> Any:
        return as_rows_like(rows, self.kind_, hasattr(self, "feature_names_in_"), self._dtypes)


def annealing(chains: int | None, steps: int | None, random_state: RandomState) -> dict[str, Any]:
    seed = None if random_state is None else to_seed(random_state)
    return {"ais_chains": chains, "ais_steps": steps, "seed": seed}
