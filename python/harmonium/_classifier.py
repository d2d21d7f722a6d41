"""`RBMClassifier`: the label as one more column of the model."""

from __future__ import annotations

import re
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from harmonium import _native
from harmonium._base import Options, RandomState
from harmonium._input import read_rows, weighted
from harmonium._labels import classes_of, distinct_labels
from harmonium._rbm import RBM
from harmonium._report import Report


class RBMClassifier(ClassifierMixin, Options):
    """Classifies rows of numbers, words and gaps by one model of the rows and their labels.

    For a complete row the probabilities are exact; gaps are summed out. The parameters are those
    of `RBM`, except that `valid` can only be a share.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    rbm_ : RBM
        The model, whose last column is the label.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if the columns had names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from harmonium import RBMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> RBMClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> RBMClassifier:
        """Train on the rows `X` and their labels `y`."""
        self.__dict__.pop("rbm_", None)
        rbm, kinds = RBM(**self.get_params(deep=False)), dict[str, str]()

        def read() -> _native.Table:
            table = self._labelled(rbm, X, y)
            kinds[self._target] = "categorical"
            return weighted(table, sample_weight)

        self.rbm_ = rbm._fit_table(read, kinds)._take_columns()
        return self

    def _labelled(self, rbm: RBM, X: Any, y: Any) -> _native.Table:
        if self.valid is not None and not isinstance(self.valid, Real):
            raise ValueError("valid must be a share of the rows, which have the labels")
        rows = read_rows(self, X, reset=True)
        self.classes_, codes = classes_of(self, y)
        self._labels = distinct_labels(self.classes_)
        self._target = _free_name(getattr(y, "name", None), rows.names or [])
        column = _native.Column.categories(self._labels, codes.astype(np.int64))
        return rbm._shaped(rows).with_column(self._target, column)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's probability, of shape (n_samples, n_classes)."""
        check_is_fitted(self, "rbm_")
        rows = read_rows(self, X, needed=self.rbm_._needed_columns(self._target))
        found = self.rbm_._guess(rows, self._target, probabilities=True, random_state=0)
        places = {name: at for at, name in enumerate(found.names or [])}
        shares = np.zeros((rows.rows, len(self.classes_)))
        for index, label in enumerate(self._labels):
            # A class whose rows all had no weight is unknown to the model.
            if (name := f"{self._target}={label}") in places:
                shares[:, index] = found.column(places[name])
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Any:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def report(
        self,
        X: Any = None,
        y: Any = None,
        *,
        heading: str | None = None,
        random_state: RandomState = 0,
    ) -> Report:
        """The report of `rbm_`, in which the label is one more column."""
        check_is_fitted(self, "rbm_")
        rows = None if X is None else read_rows(self, X)
        if rows is not None and y is not None:
            names = dict(zip(self.classes_.tolist(), self._labels, strict=True))
            labels = [names.get(it, str(it)) for it in np.ravel(y).tolist()]
            rows = rows.with_column(self._target, _native.Column.text(labels))
        return self._report(self.rbm_._fitted(), rows, heading, random_state)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file of `rbm_`, whose label `harmonium predict --target` gives."""
        check_is_fitted(self, "rbm_")
        self.rbm_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _free_name(wanted: object, taken: list[str]) -> str:
    name = wanted if isinstance(wanted, str) and not re.fullmatch(r"x\d+", wanted) else "target"
    while name.strip().lower() in {it.strip().lower() for it in taken}:
        name += "_"
    return name
