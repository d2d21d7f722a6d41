"""What a fitted model says of missing cells, and of odd ones."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from harmonium import _native
from harmonium._base import RandomState
from harmonium._cells import as_frame, filled, is_pandas, typed
from harmonium._fitted import FittedRBM
from harmonium._input import as_rows, is_sequences, read_rows


class GuessingRBM(FittedRBM):
    """The methods of `RBM` that guess cells from the rest of their row."""

    def impute(
        self,
        X: Any,
        *,
        draws: int | None = None,
        probabilities: bool = False,
        interval: float | None = None,
        means: bool = False,
        random_state: RandomState = None,
    ) -> Any:
        """A copy of `X` with the likeliest category, or the mean of a number, in each gap.

        Parameters
        ----------
        X : DataFrame, array or sequences
            What is known, and a category that the model does not know, comes back as it was.
        draws : int, optional
            Give so many draws instead, one copy of `X` after another. Several have a column `draw`.
        probabilities : bool, default=False
            Add a column `NAME=LABEL` for each category of each column that has gaps.
        interval : float, optional
            Add `NAME_low` and `NAME_high`, between which a number lies with this probability.
        means : bool, default=False
            Guess a binary pixel by its probability, which makes smoother images.
        random_state : int, RandomState or None, default=None
            Without one, draws are new in each call, and best guesses are always the same.
        """
        rows = self._table(X)
        options = {"probabilities": probabilities, "interval": interval, "means": means}
        found = self._guess(rows, None, random_state, draws=draws, **options)
        if is_sequences(X):
            return self._result(found)
        X = as_rows(X)
        X = X.toarray() if scipy.sparse.issparse(X) else X if is_pandas(X) else np.asarray(X)
        result = filled(X, rows, found)
        extras = range(rows.columns, found.columns)
        if is_pandas(result):
            return result.assign(**{(found.names or [])[at]: found.column(at) for at in extras})
        return np.column_stack([result, *(found.column(at) for at in extras)]) if extras else result

    def predict_column(
        self,
        X: Any,
        target: str | int,
        *,
        draws: int | None = None,
        probabilities: bool = False,
        interval: float | None = None,
        random_state: RandomState = None,
    ) -> Any:
        """One column from the others: an array, or with any of the options of `impute` a table.

        `target` is a name, or a position from 0. `X` may lack that column; if it has it, it is not
        looked at. For a row without other gaps the probabilities of categories are exact.
        """
        name = self._column_name(target)
        rows = read_rows(self, X, needed=self._needed_columns(name), may_lack_one=True)
        options = {"draws": draws, "probabilities": probabilities, "interval": interval}
        found = self._guess(rows, name, random_state, **options)
        if found.columns == 1:
            return np.asarray(typed(found.column(0), self._dtypes.get(name)))
        return self._frame(found, X)

    def blame(self, X: Any) -> Any:
        """Each row's `log_likelihood` and `free_energy`, and what makes it odd.

        `oddest_column` is the one whose cell goes worst with the rest of the row, and `surprise`
        the nats that the row would gain if that cell had its likeliest value.
        """
        return self._frame(self._of_rows(_native.Model.blame, X), X)

    def _guess(
        self, rows: _native.Table, target: str | None, random_state: RandomState, **keywords: Any
    ) -> _native.Table:
        is_fixed = random_state is None and keywords.get("draws") is None
        keywords["seed"] = 0 if is_fixed else self._seed(random_state)
        with self._running() as job:
            return self._model.guess(job, rows, target, keywords)

    def _frame(self, table: _native.Table, X: Any) -> Any:
        """A DataFrame with the index of `X`, or without pandas a dictionary of columns."""
        names = enumerate(table.names or [])
        columns = {name: typed(table.column(at), self._dtypes.get(name)) for at, name in names}
        return as_frame(columns, X.index[np.arange(table.rows) % len(X)] if is_pandas(X) else None)
