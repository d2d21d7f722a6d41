"""Frames and arrays of words and numbers, column by column, into the library and back."""

import importlib.util
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harmonium import _native


def is_frame(rows: object) -> bool:
    return hasattr(rows, "columns") and hasattr(rows, "dtypes")


def is_pandas(rows: object) -> bool:
    return hasattr(rows, "iloc")


def as_frame(columns: dict[str, Any], index: Any = None) -> Any:
    """A DataFrame or, without pandas, the dictionary itself."""
    if importlib.util.find_spec("pandas") is None:
        return columns
    import pandas

    return pandas.DataFrame(columns, index=index)


def columns_of(rows: Any) -> list[Any]:
    """The columns of a frame or of a two-dimensional array."""
    if is_pandas(rows):
        return [rows.iloc[:, at] for at in range(rows.shape[1])]
    return [rows[name].to_numpy() for name in rows.columns] if is_frame(rows) else list(rows.T)


def to_column(cells: Any) -> _native.Column:
    """A pandas `category` is one whatever its labels are; strings are read as in a file."""
    if hasattr(cells, "cat"):
        labels = [str(label) for label in cells.cat.categories]
        return _native.Column.categories(labels, cells.cat.codes.to_numpy(np.int64))
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if cells.dtype.kind in "biuf":
        numbers = cells.to_numpy(float, na_value=np.nan) if is_pandas(cells) else cells
        return _native.Column.numbers(np.ascontiguousarray(numbers, np.float64))
    values = cells.to_numpy(object, na_value=None) if is_pandas(cells) else cells.astype(object)
    return _native.Column.text([_spelled(value) for value in values])


def _spelled(value: object) -> str:
    if isinstance(value, dict | list | set | tuple | np.ndarray | complex):
        kind = type(value).__name__
        raise TypeError(f"each cell of the argument must be a string or a number, not a {kind}")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def typed(cells: Sequence[Any] | NDArray[Any], like: Any = None) -> Any:
    """The library's cells as an array, of the dtype `like` as far as they allow."""
    if hasattr(like, "categories"):
        import pandas

        labels = {str(label).strip(): label for label in like.categories}
        values = [labels.get(cell, cell) for cell in cells]
        new = [it for it in dict.fromkeys(values) if it is not None and it not in like.categories]
        return pandas.Categorical(values, [*like.categories, *new], like.ordered)
    kind = getattr(like, "kind", "")
    if isinstance(cells, np.ndarray):
        numbers = cells
    elif kind in ("O", "U", "T") or not all(_is_plain_number(cell) for cell in cells):
        words = np.array(cells, dtype=object)
        are_flags = all(cell in ("True", "False") for cell in cells)
        return words == "True" if are_flags else words
    else:
        numbers = np.array([np.nan if cell is None else float(cell) for cell in cells])
    are_whole = bool(np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**53)))
    if kind == "b" and np.isin(numbers, (0, 1)).all():
        return numbers.astype(bool)
    is_integer = kind in ("i", "u") or (like is None and not isinstance(cells, np.ndarray))
    return numbers.astype(np.int64) if are_whole and is_integer else numbers


def as_rows_like(rows: _native.Table, kind: str, is_named: bool, dtypes: dict[str, Any]) -> Any:
    """Strings for sequences; a DataFrame if the columns have names; otherwise an array."""
    has_pandas = is_named and importlib.util.find_spec("pandas")
    if not has_pandas and (array := rows.packed()) is not None:
        return array
    cells = [rows.column(at) for at in range(rows.columns)]
    if kind == "sequences" and not has_pandas:
        return ["".join(it or "?" for it in letters) for letters in zip(*cells, strict=True)]
    if not has_pandas:
        return np.column_stack([typed(column) for column in cells])
    import pandas

    names = rows.names or []
    columns = [typed(it, dtypes.get(name)) for name, it in zip(names, cells, strict=True)]
    return pandas.DataFrame(dict(enumerate(columns))).set_axis(names, axis="columns")


def _is_plain_number(cell: object) -> bool:
    if not isinstance(cell, str):
        return cell is None or isinstance(cell, Real)
    digits = cell.removeprefix("-")
    # A leading zero makes it a code, as do more digits than a float keeps.
    is_number = digits.replace(".", "", 1).isdecimal() and len(digits.partition(".")[0]) < 16
    return is_number and not (digits[0] == "0" and digits[1:2].isdigit())


def filled(original: Any, before: _native.Table, after: _native.Table) -> Any:
    """A copy of a pandas frame or an array, with the cells that `after` has filled in.

    `after` may hold several copies of `before`, and further columns, which are left out.
    """
    rows = np.tile(np.arange(before.rows), after.rows // before.rows)
    result = original.iloc[rows].copy() if is_pandas(original) else original[rows]
    for at in range(before.columns):
        old, new = (_objects(table.column(at)) for table in (before, after))
        places = np.flatnonzero(old[rows] != new)
        if len(places) == 0:
            continue
        if is_pandas(original):
            result.isetitem(at, _with_cells(result.iloc[:, at], places, list(new[places])))
        else:
            values = typed(list(new[places]))
            if values.dtype == object or result.dtype.kind == "U":
                result = result.astype(object)
            result[places, at] = values
    return result


def _objects(cells: Any) -> NDArray[np.object_]:
    if isinstance(cells, np.ndarray):
        return np.where(np.isnan(cells), np.array(None), cells)
    return np.array(cells, dtype=object)


def _with_cells(column: Any, places: NDArray[np.intp], cells: list[Any]) -> Any:
    values: Any
    are_strings = column.dtype.kind == "O" and any(
        isinstance(it, str) for it in column.dropna()[:1]
    )
    if are_strings and not hasattr(column, "cat"):
        values = np.array([it if isinstance(it, str) else f"{it:.15g}" for it in cells], object)
    else:
        values = typed(cells, column.dtype if column.dtype != object else None)
    if hasattr(column, "cat"):
        column = column.cat.set_categories(values.categories)
    elif values.dtype == object and column.dtype.kind != "O":
        column = column.astype(object)
    elif values.dtype.kind == "f" and column.dtype.kind in "biu":
        column = column.astype("Float64")
    elif column.dtype.kind == "f":
        values = values.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
    column = column.copy()
    column.iloc[places] = values
    return column
