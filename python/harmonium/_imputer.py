"""`RBMImputer`: missing cells from the known ones."""

from __future__ import annotations

from os import PathLike
from typing import Any

from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from harmonium import _native
from harmonium._base import Options, RandomState
from harmonium._cells import is_pandas
from harmonium._input import as_rows, weighted
from harmonium._rbm import RBM
from harmonium._report import Report


class RBMImputer(OneToOneFeatureMixin, TransformerMixin, Options):
    """Fills in the gaps of a table of numbers and words, from one model of all its columns.

    A gap gets the likeliest category, or the mean of a number, given the rest of its row. The
    parameters are those of `RBM`.

    Attributes
    ----------
    rbm_ : RBM
        The model. Its `impute` also gives draws, probabilities and intervals.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if the columns had names.

    Examples
    --------
    >>> import pandas as pd
    >>> from harmonium import RBMImputer
    >>> pets = pd.DataFrame({"pet": ["cat", "dog"] * 100, "says": ["miaow", "woof"] * 100})
    >>> imputer = RBMImputer(random_state=0).fit(pets)
    >>> imputer.transform(pd.DataFrame({"pet": ["dog", None], "says": [None, "miaow"]}))
       pet   says
    0  dog   woof
    1  cat  miaow
    """

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> RBMImputer:
        """Train on `X`, which may itself have gaps."""
        self.__dict__.pop("rbm_", None)
        rbm = RBM(**self.get_params(deep=False))

        def read() -> _native.Table:
            rows = validate_data(self, as_rows(X, accept_sparse=False), skip_check_array=True)
            return weighted(rbm._training_table(rows), sample_weight)

        self.rbm_ = rbm._fit_table(read, {})
        return self

    def transform(self, X: Any) -> Any:
        """A copy of `X` with its gaps filled: a DataFrame for a DataFrame, or else an array."""
        check_is_fitted(self, "rbm_")
        names = list(getattr(self, "feature_names_in_", []))
        if names and is_pandas(X) and set(X.columns) == set(names):
            X = X[names]
        X = as_rows(X, accept_sparse=False)
        X = validate_data(self, X, reset=False, skip_check_array=True)
        return self.rbm_.impute(X, random_state=0)

    def report(
        self, X: Any = None, *, heading: str | None = None, random_state: RandomState = 0
    ) -> Report:
        """The report of `rbm_`."""
        check_is_fitted(self, "rbm_")
        return self.rbm_.report(X, heading=heading or "RBMImputer", random_state=random_state)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file of `rbm_`."""
        check_is_fitted(self, "rbm_")
        self.rbm_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
