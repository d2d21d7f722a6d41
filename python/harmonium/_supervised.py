"""`DBNClassifier` and `DBNRegressor`."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import column_or_1d

from harmonium import _native
from harmonium._base import RandomState
from harmonium._cells import typed
from harmonium._finetuned import Finetuned
from harmonium._input import read_rows
from harmonium._labels import classes_of, distinct_labels, require_targets
from harmonium._report import Report


class _Supervised(Finetuned, ABC):
    def evaluate(self, X: Any, y: Any, *, sample_weight: Any = None) -> dict[str, Any]:
        """The network's and the baseline's errors, with the keys of `harmonium evaluate --json`."""
        self._require_fitted()
        return self._evaluate(X, self._label_table(y), sample_weight)

    def report(
        self,
        X: Any = None,
        y: Any = None,
        *,
        heading: str | None = None,
        random_state: RandomState = 0,
    ) -> Report:
        """What the network has learned and, with rows that it was not trained on, how well."""
        self._require_fitted()
        rows = None if X is None else self._table(X)
        labels = None if y is None else self._label_table(y)
        return self._report(self._model, rows, heading, random_state, labels=labels)

    @abstractmethod
    def _label_table(self, y: Any) -> _native.Table:
        """The classes or targets, as the library takes them."""

    def _validation(self) -> dict[str, Any]:
        if not isinstance(self.valid, tuple) or len(self.valid) != 2:
            raise ValueError("valid must be a share of the rows, or a pair (X, y)")
        rows, labels = self.valid
        return {"valid": read_rows(self, rows), "valid_labels": self._label_table(labels)}


class DBNClassifier(ClassifierMixin, _Supervised):
    """A deep belief network that is pretrained without labels, and then fine-tuned with them.

    It takes the rows that `RBM` does. An option that is None is chosen from the data.

    Parameters
    ----------
    n_components : sequence of int, default=(256, 256)
        The hidden units of each layer.
    pretraining : dict, optional
        Options of `DBN`, such as `{"epochs": 10}` or `{"kind": "real"}`.
    from_random : bool, default=False
        Do not pretrain, to see what that is worth.
    class_weight : "balanced" or dict, optional
    valid : float or (X, y), optional
        The share of the rows to hold out, or other rows; 0 for none.
    epochs, updates : int, optional
        The length of fine-tuning. Either turns early stopping off.
    time : float, optional
        A budget for fine-tuning, in seconds.
    batch_size : int, optional
    learning_rate : float, optional
        Adam's highest rate.
    pretrained_rate : float, optional
        The share of that which the pretrained layers get.
    schedule : {"linear", "cosine", "constant"}, optional
    dropout, input_dropout : float, optional
        The shares of the hidden units and of the inputs that each row goes without.
    l2 : float, optional
    device, random_state, n_jobs, verbose
        As for `RBM`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    dbn_ : DBN
        The stack as it was before fine-tuning. A model file does not keep it.
    settings_ : dict
    learning_curve_ : list of dict
        The errors on the held-out rows along the run.
    evaluation_ : dict or None
        What `evaluate` says of those rows.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from harmonium import DBNClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> X = X >= 8
    >>> classifier = DBNClassifier((100,), pretraining={"updates": 3000}, random_state=0)
    >>> classifier.fit(X[:300], y[:300], unlabeled=X[:1500]).score(X[1500:], y[1500:]) > 0.7
    True
    """

    class_weight: str | Mapping[Any, float] | None

    def __init__(
        self,
        n_components: Sequence[int] = (256, 256),
        *,
        pretraining: Mapping[str, Any] | None = None,
        from_random: bool = False,
        class_weight: str | Mapping[Any, float] | None = None,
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

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, unlabeled: Any = None
    ) -> DBNClassifier:
        """Pretrain on `X`, and fine-tune on `X` and `y`.

        `unlabeled` takes the place of `X` in pretraining: more rows, or a `DBN` or `RBM` that has
        been fitted to them.
        """
        self.classes_ = classes_of(self, y)[0]
        self._labels = distinct_labels(self.classes_)
        keywords = {
            "goal": "classifier",
            "labels": self._label_table(y),
            **self._class_weights(),
        }
        return self._fit(X, sample_weight, unlabeled, keywords)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's probability, of shape (n_samples, n_classes)."""
        found = self._predict(X, probabilities=True)
        shares = np.zeros((found.rows, len(self.classes_)))
        # A class whose rows all had no weight is unknown to the network.
        for at, label in enumerate(json.loads(self._model.info())["classes"]):
            shares[:, self._labels.index(label)] = found.column(at + 1)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Any:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _label_table(self, y: Any) -> _native.Table:
        known = dict(zip(self.classes_.tolist(), self._labels, strict=True))
        distinct, codes = np.unique(column_or_1d(y), return_inverse=True)
        labels = [known.get(it, str(it)) for it in distinct.tolist()]
        return _native.Table.from_columns(
            [_native.Column.categories(labels, codes.astype(np.int64))]
        )

    def _class_weights(self) -> dict[str, Any]:
        if self.class_weight is None or self.class_weight == "balanced":
            return {"balanced": self.class_weight is not None}
        if not isinstance(self.class_weight, Mapping):
            raise ValueError(
                f"class_weight must be 'balanced' or a dict, not {self.class_weight!r}"
            )
        known = dict(zip(self.classes_.tolist(), self._labels, strict=True))
        return {
            "class_weights": [(known.get(it, str(it)), x) for it, x in self.class_weight.items()]
        }

    @classmethod
    def _around(cls, model: _native.Network) -> DBNClassifier:
        classifier, labels = super()._around(model), json.loads(model.info())["classes"]
        classes = typed(labels)
        order = np.argsort(classes)
        classifier.classes_, classifier._labels = classes[order], [labels[at] for at in order]
        return classifier


class DBNRegressor(RegressorMixin, _Supervised):
    """As `DBNClassifier`, for one or more numbers, and without `class_weight`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from harmonium import DBNRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> regressor = DBNRegressor((32,), pretraining={"updates": 1000}, random_state=0)
    >>> regressor.fit(X[:350], y[:350]).score(X[350:], y[350:]) > 0.3
    True
    """

    _is_flat = True

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, unlabeled: Any = None
    ) -> DBNRegressor:
        """As `DBNClassifier.fit`. `y` is (n_samples,) or (n_samples, n_targets)."""
        require_targets(self, y)
        self._is_flat = np.asarray(y).ndim == 1
        keywords = {"goal": "regressor", "labels": self._label_table(y)}
        return self._fit(X, sample_weight, unlabeled, keywords)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The numbers for each row."""
        found = self._predict(X)
        numbers = np.column_stack([found.column(at) for at in range(found.columns)])
        return numbers[:, 0] if self._is_flat and found.columns == 1 else numbers

    def _label_table(self, y: Any) -> _native.Table:
        numbers = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        columns = np.ascontiguousarray(numbers.reshape(len(numbers), -1).T)
        return _native.Table.from_columns([_native.Column.numbers(it) for it in columns])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
