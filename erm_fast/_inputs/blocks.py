"""Reads a table in blocks of columns, so that a wide one costs no Python object a column."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.columns import Column, ColumnReader, Name
from erm_fast._inputs.containers import as_names, read_table, require_matrix, warn_of_repeats
from erm_fast._inputs.features import read_feature
from erm_fast._inputs.libraries import is_a, unwrap
from erm_fast._utils.types import ORDERED, Data

#: A frame may have to copy a block's columns together. One this large is read column by column.
MAX_COPIED_VALUES = 1 << 18
_MIN_BLOCK_COLUMNS = 8


class Blocks(NamedTuple):
    n_rows: int
    width: int
    names: tuple[Name, ...] | None
    #: Gives the columns in order: as (k, n) arrays of plain numbers, or one at a time.
    read: Callable[[], Iterator[Column]]


def open_blocks(X: Data, name: str, read: ColumnReader = read_feature) -> Blocks:
    X = unwrap(X)
    if isinstance(X, np.ndarray) and not np.ma.is_masked(X) and _is_plain(X.dtype):
        require_matrix(X, name)
        return Blocks(len(X), X.shape[1], None, lambda: iter([Column(np.asarray(X).T)]))
    if (is_a(X, "pandas", "DataFrame") or is_a(X, "polars", "DataFrame")) and X.shape[1]:
        warn_of_repeats(names := as_names(X.columns), name)
        return Blocks(len(X), X.shape[1], names, lambda: _frame_blocks(X, name, names, read))
    columns, given = read_table(X, name, read)
    return Blocks(len(columns[0].values), len(columns), given, lambda: iter(columns))


def _is_plain(dtype: Any) -> bool:
    """Dates are not, since they have a scale."""
    if isinstance(dtype, np.dtype):
        return dtype.kind in ORDERED and dtype.kind != "M" and dtype.itemsize <= 8
    numeric = is_a(dtype, "polars", "DataType") and (dtype.is_float() or dtype.is_integer())
    return numeric and "128" not in str(dtype)


def _frame_blocks(
    frame: Data, name: str, names: tuple[Name, ...], read: ColumnReader
) -> Iterator[Column]:
    is_pandas = is_a(frame, "pandas", "DataFrame")
    dtypes = frame.dtypes.tolist() if is_pandas else frame.dtypes
    step, stop = MAX_COPIED_VALUES // max(len(frame), 1), 0
    # polars is slow to compare dtypes, and each of its numbers has a class of its own.
    for _, run in groupby(dtypes, None if is_pandas else type):
        first, stop = stop, stop + len(list(run))
        together = _is_plain(dtypes[first]) and min(step, stop - first) >= _MIN_BLOCK_COLUMNS
        for start in range(first, stop, max(step, _MIN_BLOCK_COLUMNS)):
            end = min(start + max(step, _MIN_BLOCK_COLUMNS), stop)
            if together:
                block = frame.iloc[:, start:end] if is_pandas else frame[:, list(names[start:end])]
                values = block.to_numpy()
                # polars turns integers to floats if there is a null among them.
                if is_pandas or dtypes[first].is_float() or values.dtype.kind != "f":
                    yield Column(values.T)
                    continue
            for j in range(start, end):
                cells = frame.iloc[:, j] if is_pandas else frame.to_series(j)
                column = read(cells, f"{name}[{names[j]!r}]")
                column.name = names[j]
                yield column
