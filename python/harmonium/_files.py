"""Reads the files that the command line reads."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse

from harmonium import _native
from harmonium._cells import as_rows_like
from harmonium._job import warn


def read_table(
    path: str | os.PathLike[str],
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    missing: str | Iterable[str] = (),
    sheet: str | int | None = None,
    array: str | None = None,
) -> Any:
    """Reads a file as the command line does, into what the estimators take.

    Parameters
    ----------
    path : path
        Delimited text, ``.xlsx``, Parquet, ``.npy``, ``.npz``, IDX, FASTA, libsvm or Matrix Market,
        gzipped or not, or a folder of PNG images.
    delimiter, decimal, encoding, header, skip_lines : optional
        How text is laid out. What is not given is told from the content.
    missing : str or list of str
        Further spellings of a missing cell.
    sheet : str or int, optional
        The sheet of a workbook, by its name or its number from 1.
    array : str, optional
        The array of an ``.npz`` file that has several.

    Returns
    -------
    A DataFrame if the columns have names and pandas is installed; a list of strings for sequences;
    a CSR matrix for a sparse format; and otherwise an array, with each image flattened to a row.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from harmonium import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "prices.csv")).write_text("1,5;1.200\\n2,25;950\\n")
    ...     read_table(path, decimal=",").tolist()
    [[1.5, 1200.0], [2.25, 950.0]]
    """
    options = {
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
        "header": header,
        "skip_lines": skip_lines,
        "missing": [missing] if isinstance(missing, str) else [str(it) for it in missing],
        "sheet": None if sheet is None else str(sheet),
        "array": array,
    }
    table, form, notices = _native.Table.read(path, options)
    for notice in notices:
        warn(notice)
    if form == "sparse":
        values, columns, starts = table.sparse()
        entries = values, columns.astype(np.int32), starts.astype(np.int64)
        return scipy.sparse.csr_matrix(entries, (table.rows, table.columns))
    rows = as_rows_like(table, form, table.names is not None, {})
    return rows.round().astype(np.uint8) if form == "bytes" else rows
