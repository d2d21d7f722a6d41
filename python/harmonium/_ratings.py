"""Frames, arrays and sparse matrices of ratings, into the library."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from harmonium import _native
from harmonium._cells import columns_of, is_frame, is_pandas


def read_ratings(X: Any, y: Any = None) -> _native.Ratings:
    """The pairs of `X`, with the ratings of `y` if there are any, or else its own."""
    users, items, values, times = rating_columns(X)
    values = values if y is None else y
    if is_pandas(values):
        values = values.to_numpy(na_value=np.nan)
    return _native.Ratings(
        _numbered(users, "user"),
        _numbered(items, "item"),
        None if values is None else np.ascontiguousarray(values, np.float32).reshape(-1),
        # Only their order matters.
        None
        if times is None
        else np.unique(np.asarray(times), return_inverse=True)[1].astype(float),
    )


def rating_columns(X: Any) -> list[Any]:
    """The users, the items, the ratings and the times, of which the last two may be None."""
    if scipy.sparse.issparse(X):
        entries = X.tocoo()
        return [entries.row, entries.col, entries.data, None]
    rows: Any = X if is_frame(X) or isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if len(rows.shape) != 2 or rows.shape[1] < 2 or (rows.shape[1] > 4 and not is_frame(X)):
        raise ValueError(
            f"each row must have a user, an item, and perhaps a rating and a time, but the shape "
            f"is {rows.shape}; a matrix of users × items must be a sparse one"
        )
    names = [str(name) for name in rows.columns] if is_frame(rows) else [""] * rows.shape[1]
    columns = columns_of(rows)
    return [None if at is None else columns[at] for at in _native.rating_columns(names)]


def spelled(id: object) -> str:
    """An id as text. An array of ratings makes floats of whole ones."""
    is_whole = isinstance(id, float | np.floating) and float(id).is_integer()
    return f"{id:.0f}" if is_whole else str(id)


def _numbered(ids: Any, side: str) -> tuple[list[str], NDArray[np.uintp]]:
    is_missing = ids.isna() if is_pandas(ids) else np.equal(ids, np.array(None)) | (ids != ids)
    if is_missing.any():
        raise ValueError(f"row {int(np.argmax(is_missing)) + 1}: the {side} is missing")
    ids = np.asarray(ids)
    if ids.dtype.kind == "O":
        places: dict[object, int] = {}
        codes = np.fromiter((places.setdefault(it, len(places)) for it in ids), np.uintp, len(ids))
        return [spelled(it) for it in places], codes
    distinct, inverse = np.unique(ids, return_inverse=True)
    return [spelled(it) for it in distinct], inverse.astype(np.uintp)
