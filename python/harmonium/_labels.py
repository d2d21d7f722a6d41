"""The caller's labels, checked as scikit-learn does, and as text for the library."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from harmonium import _native


def require_targets(estimator: object, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")


def classes_of(estimator: object, y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and the place among them of each label."""
    require_targets(estimator, y)
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError("y contains NaN or infinity")
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def distinct_labels(classes: NDArray[Any]) -> list[str]:
    """The classes as text, unless the library would take two of them for one, as `1` and `yes`."""
    labels = [str(label) for label in classes]
    if _native.are_distinct_categories(labels):
        return labels
    return [f"{index}: {label}".strip() for index, label in enumerate(labels)]
