"""Turns the caller's arrays into the library's tables and models, without changing them."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import validate_data

from harmonium import _native
from harmonium._cells import columns_of, is_frame, to_column

# Dense rows are converted this many values at a time, which stay in the cache.
_CHUNK = 1 << 16
# The library finds infinities itself, and says where it is.
_CHECKS = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}


def checked(rows: Any) -> Any:
    """A two-dimensional numeric array or CSR matrix, copied only if it was neither."""
    return check_array(rows, **_CHECKS)


def validated(estimator: object, rows: Any, *, reset: bool = False) -> Any:
    """As `checked`, and with the width and the names held against the estimator's, or recorded."""
    return validate_data(estimator, rows, reset=reset, **_CHECKS)


def is_sequences(rows: Any) -> bool:
    is_flat = isinstance(rows, list | tuple) or getattr(rows, "ndim", 0) == 1
    return is_flat and len(rows) > 0 and isinstance(next(iter(rows)), str)


def _image_shape(rows: Any) -> tuple[int, ...] | None:
    """The height and width, if this is an array of images with one channel."""
    match getattr(rows, "shape", ()):
        case (_, height, width) | (_, height, width, 1) | (_, 1, height, width):
            return height, width
    return None


def as_rows(rows: Any, *, accept_sparse: bool = True) -> Any:
    """A frame as it is; or else a CSR matrix or a two-dimensional array, of numbers or of words."""
    if is_frame(rows) or is_sequences(rows):
        return rows
    if shape := _image_shape(rows):
        rows = np.asarray(rows).reshape(len(rows), shape[0] * shape[1])
    checks = _CHECKS | {"accept_sparse": accept_sparse and "csr"}
    if not scipy.sparse.issparse(rows) and np.asarray(rows).dtype.kind in "OSUT":
        rows, checks = np.asarray(rows, dtype=object), checks | {"dtype": None}
    return check_array(rows, **checks)


def read_rows(
    estimator: Any,
    rows: Any,
    *,
    reset: bool = False,
    needed: Sequence[str] = (),
    may_lack_one: bool = False,
) -> _native.Table:
    """The table of any rows, whose width and names are recorded, or held against the estimator's.

    A frame that has the `needed` names may have them in any order, and others beside them.
    """
    image_shape, rows = _image_shape(rows), as_rows(rows)
    if is_sequences(rows):
        table = _native.Table.from_sequences(list(rows))
        validate_data(estimator, np.empty((1, table.columns)), reset=reset)
        return table
    has_names = is_frame(rows) and all(isinstance(name, str) for name in rows.columns)
    if has_names and hasattr(estimator, "feature_names_in_"):
        is_fitting = set(needed) <= set(rows.columns)
    else:
        is_fitting = may_lack_one and rows.shape[1] + 1 == estimator.n_features_in_
    if reset or not is_fitting:
        validate_data(estimator, rows, reset=reset, skip_check_array=True)
    dtypes = rows.dtypes if is_frame(rows) else [rows.dtype]
    if all(getattr(dtype, "kind", "O") in "biuf" for dtype in dtypes):
        table = to_table(checked(rows), keeps_doubles=True)
    else:
        table = _native.Table.from_columns([to_column(cells) for cells in columns_of(rows)])
    if image_shape:
        table = table.with_image_shape(*image_shape)
    is_named = has_names and hasattr(estimator, "feature_names_in_")
    return table.with_names(list(rows.columns)) if is_named else table


def name_of(column: str | int, names: Any) -> str:
    """The library's name for a column that is given by name, or by position from 0."""
    if not isinstance(column, Integral):
        return str(column)
    return str(names[column]) if names is not None and column < len(names) else f"x{column}"


def weighted(table: _native.Table, weights: Any) -> _native.Table:
    if weights is None:
        return table
    weights = np.asarray(weights, dtype=np.float64)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight must have one number for each row, not {weights.shape}")
    return table.with_weights(
        _flat(weights if weights.ndim else np.full(table.rows, weights), float)
    )


def to_table(rows: Any, *, keeps_doubles: bool = False) -> _native.Table:
    """The table of rows that have been `checked`."""
    builder = _native.TableBuilder(rows.shape[1])
    # What is too large for float32 becomes infinite, which the library refuses.
    with np.errstate(over="ignore"):
        if scipy.sparse.issparse(rows):
            _push_sparse(builder, rows)
        else:
            _push_dense(builder, rows, keeps_doubles)
    return builder.finish()


def _push_dense(builder: _native.TableBuilder, rows: Any, keeps_doubles: bool) -> None:
    step = max(1, _CHUNK // rows.shape[1])
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        if chunk.dtype in (np.uint8, np.bool_):
            builder.push_bytes(_flat(chunk, np.uint8))
        elif keeps_doubles and not np.can_cast(chunk.dtype, np.float32):
            builder.push_doubles(_flat(chunk, np.float64))
        else:
            builder.push_floats(_flat(chunk, np.float32))


def _push_sparse(builder: _native.TableBuilder, rows: Any) -> None:
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    for start in range(0, rows.shape[0], 4096):
        ends = rows.indptr[start : start + 4097]
        entries = slice(ends[0], ends[-1])
        builder.push_sparse(
            _flat(ends - ends[0], np.uintp),
            _flat(rows.indices[entries], np.uint32),
            _flat(rows.data[entries], np.float32),
        )


def _flat(values: Any, dtype: Any) -> Any:
    return np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"]).reshape(-1)


def to_model(
    weights: ArrayLike,
    visible_bias: ArrayLike,
    hidden_bias: ArrayLike,
    names: list[str] | None = None,
) -> _native.Model:
    """The model with these parameters. `weights` is visible × hidden."""
    arrays = [np.asarray(values) for values in (weights, visible_bias, hidden_bias)]
    shapes = [array.shape for array in arrays]
    if len(shapes[1]) != 1 or len(shapes[2]) != 1 or shapes[0] != shapes[1] + shapes[2]:
        raise ValueError(
            f"weights of shape {shapes[0]} (visible × hidden) do not join a visible bias of "
            f"shape {shapes[1]} to a hidden bias of shape {shapes[2]}"
        )
    flat = [_flat(array, np.float32) for array in arrays]
    return _native.Model.from_parameters(flat[0], flat[1], flat[2], names)


def to_seed(random_state: Any) -> int:
    """A number is the seed itself, as on the command line. Otherwise the seed is drawn."""
    if isinstance(random_state, Integral):
        if not 0 <= int(random_state) < 2**64:
            raise ValueError(f"random_state must be from 0 to 2**64 - 1, not {random_state}")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**53, dtype=np.int64))
