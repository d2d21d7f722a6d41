"""Frames, arrays and sparse matrices of ratings, into the library."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from harmonium import _native
from harmonium._cells import columns_of, is_frame, is_pandas

# These tell which column is which.
_FIRST_ROWS = 50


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
        _in_order(times),
    )


def rating_columns(X: Any) -> list[Any]:
    """The users, the items, the ratings and the times, of which the last two may be None."""
    if scipy.sparse.issparse(X):
        entries = X.tocoo()
        return [entries.row, entries.col, entries.data, None]
    rows: Any = X if is_frame(X) or isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if len(rows.shape) != 2 or 0 in rows.shape:
        raise ValueError(f"ratings must be rows of a user and an item, not of shape {rows.shape}")
    columns, names = columns_of(rows), [str(it) for it in rows.columns] if is_frame(rows) else None
    first = [[str(it) for it in cells[:_FIRST_ROWS]] for cells in columns]
    roles = _native.rating_columns(names, [list(row) for row in zip(*first, strict=True)])
    return [None if at is None else columns[at] for at in roles]


def _in_order(times: Any) -> NDArray[np.float64] | None:
    """Numbers in the order of the times, unless those are strings that are not ISO dates."""
    if times is None:
        return None
    try:
        if times.dtype.kind not in "iufM":
            is_text = any(isinstance(it, str) for it in times[:_FIRST_ROWS])
            times = np.asarray(times, "datetime64[s]" if is_text else float)
        return np.unique(np.asarray(times), return_inverse=True)[1].astype(float)
    except (TypeError, ValueError):
        return None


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
