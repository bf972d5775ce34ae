"""Turns lists, arrays, series, frames and tensors into NumPy arrays, keeping what is missing."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.objects import narrow
from erm_fast._utils.types import Array, Data

#: The dtype kinds that have an order, which kernels read.
ORDERED = "biufMm"

MAX_COLUMNS = 10**6

Name = str | int


class Column(NamedTuple):
    """Values whose last axis is the example. NaN and NaT stay in; other gaps are in `masked`."""

    values: Array
    masked: Array | None = None

    def part(self, rows: slice | Array) -> "Column":
        masked = None if self.masked is None else self.masked[..., rows]
        return Column(self.values[..., rows], masked)

    def missing(self) -> Array | None:
        """The mask of every missing value, or None when there is none."""
        values, masked = self
        kind = values.dtype.kind
        # The minimum is NaN or NaT if any value is, and needs no temporary.
        if kind in "fMm" and values.size and (least := values.min()) != least:
            gaps: Array = np.isnan(values) if kind == "f" else np.isnat(values)
            return gaps if masked is None else gaps | masked
        return masked if masked is not None and masked.any() else None


class Table(NamedTuple):
    columns: list[Column]
    names: tuple[Name, ...] | None  #: a dataframe's


class Frame(NamedTuple):
    """A dataframe's columns, each still in its own library's form."""

    columns: list[Data]
    names: tuple[Name, ...]


def is_dask(data: Data) -> bool:
    return type(data) is not np.ndarray and hasattr(type(data), "__dask_graph__")


def _is_a(data: Data, library: str, *names: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, n) for n in names))


def frame_columns(data: Data) -> Frame | None:
    """A dataframe's columns and their names, or None for anything else."""
    if _is_a(data, "pandas", "DataFrame"):
        columns, names = [column for _, column in data.items()], data.columns
    elif _is_a(data, "polars", "DataFrame"):
        columns, names = data.get_columns(), data.columns
    elif _is_a(data, "pyarrow", "Table", "RecordBatch"):
        columns, names = data.columns, data.schema.names
    else:
        return None
    return Frame(columns, tuple(name if type(name) is int else str(name) for name in names))


def check_indexes(**inputs: Data) -> None:
    indexed = [(n, d) for n, d in inputs.items() if _is_a(d, "pandas", "Series", "DataFrame")]
    for name, data in indexed[1:]:
        first_name, first = indexed[0]
        if len(data) == len(first) and not data.index.equals(first.index):
            raise ValueError(
                f"{first_name} and {name} have different pandas indexes, so their rows may not "
                "correspond. Align them, or pass .to_numpy() to pair rows by position."
            )


def read_array(data: Data, name: str) -> Column:
    """An array of any shape. Objects come back flat, as only one dimension has one dtype."""
    if is_dask(data):
        raise TypeError(
            f"{name} is a Dask collection, which this function does not stream. "
            "If it fits in memory, call .compute() on it first."
        )
    if isinstance(data, list | tuple | range):
        return _from_items(data, name)
    if _is_a(data, "pandas", "Series", "Index"):
        data = data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array
    if _is_a(data, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(data, name)
    if _is_a(data, "polars", "Series"):
        present = data.drop_nulls()
        # polars would round its 128-bit numbers to floats.
        wide = data.dtype.is_decimal() or "128" in str(data.dtype)
        gaps = data.is_null().to_numpy() if data.null_count() else None
        return _spread(present.to_list() if wide else present.to_numpy(), gaps, name)
    if _is_a(data, "pyarrow", "Array", "ChunkedArray"):
        data = data.cast(data.type.value_type) if hasattr(data.type, "index_type") else data
        gaps = np.asarray(data.is_null()) if data.null_count else None
        present = data if gaps is None else data.drop_null()
        return _spread(present.to_numpy(zero_copy_only=False), gaps, name)
    if _is_a(data, "torch", "Tensor"):
        if data.device.type != "cpu":
            raise TypeError(f"{name} is a tensor on {data.device}. Move it with .cpu().")
        data = (data.float() if "bfloat" in str(data.dtype) else data).numpy(force=True)
    if hasattr(data, "tocsr"):
        raise TypeError(f"{name} is a sparse matrix. Make it dense with .toarray().")
    return _from_numpy(data, name)


def _from_numpy(data: Data, name: str) -> Column:
    values = np.asarray(data)
    masked = np.ma.getmaskarray(data) if np.ma.is_masked(data) else None
    kind = values.dtype.kind
    if values.ndim == 0:
        raise TypeError(
            f"{name} must be an array or a list with a value per row; got {type(data).__name__}."
        )
    if kind in "OT":
        items = values.astype(object, copy=False)
        items = items if masked is None else np.where(masked, np.array(None), items)
        flat = _spread(*narrow(items.ravel().tolist(), name), name, converted=True)
        return _reshape(flat, values.shape)
    if kind == "f" and values.itemsize > 8:
        with np.errstate(over="ignore"):
            doubles = values.astype(np.float64)
        if not np.array_equal(doubles, values, equal_nan=True):
            raise ValueError(f"{name} holds long doubles that float64 rounds. Convert them first.")
        values = doubles
    elif kind not in ORDERED + "US":
        raise TypeError(f"{name} has dtype {values.dtype}. Use real numbers, times or strings.")
    return Column(values, masked)


def _reshape(column: Column, shape: tuple[int, ...]) -> Column:
    masked = None if column.masked is None else column.masked.reshape(shape)
    return Column(column.values.reshape(shape), masked)


def is_nested(data: Data) -> bool:
    """Whether `data` is a list of rows, not of values."""
    if not isinstance(data, list | tuple) or not data or isinstance(data[0], str | bytes):
        return False
    return hasattr(data[0], "__len__") and getattr(data[0], "ndim", 1) > 0


def _from_items(items: Sequence[Any], name: str) -> Column:
    if is_nested(items):
        flat = _from_items([value for row in _equal_rows(items, name) for value in row], name)
        return _reshape(flat, (len(items), len(items[0]), *flat.values.shape[1:]))
    values, masked = _spread(*narrow(items, name), name, converted=True)
    if values.dtype == object:
        text = np.array(values.tolist())
        # NumPy's own strings drop trailing NULs.
        values = text if text.tolist() == values.tolist() else values
    return Column(values, masked)


def _equal_rows(rows: Sequence[Any], name: str) -> Sequence[Any]:
    if len({len(row) if is_nested([row]) else -1 for row in rows}) > 1:
        raise ValueError(f"{name} has rows of different lengths. Make it rectangular.")
    return rows


def _from_pandas(array: Data, name: str) -> Column:
    if hasattr(array.dtype, "pyarrow_dtype"):
        return read_array(array.__arrow_array__(), name)
    gaps = np.asarray(array.isna())
    present = array[~gaps] if gaps.any() else array
    if hasattr(array, "categories"):
        values = read_array(array.categories, name).values[present.codes]
        return _spread(values, gaps, name, converted=True)
    if getattr(array, "tz", None) is not None:
        present = present.tz_convert(None)
    return _spread(present.to_numpy(getattr(array.dtype, "numpy_dtype", None)), gaps, name)


def _spread(present: Data, gaps: Array | None, name: str, *, converted: bool = False) -> Column:
    """Put the values that are present back among the gaps, so that none turns into a float."""
    column = Column(present) if converted else read_array(present, name)
    if gaps is None or not gaps.any():
        return column
    filler = column.values[:1] if len(column.values) else np.zeros(1, column.values.dtype)
    values, masked = np.repeat(filler, len(gaps)), gaps.copy()
    values[~gaps] = column.values
    if column.masked is not None:
        masked[~gaps] = column.masked
    return Column(values, masked)


def read_column(data: Data, name: str, *, text: bool = False) -> Column:
    """One value per row. `text` admits strings, as labels may be."""
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.char in "?bBhHiIlLqQefdMm":
        return Column(data)
    frame = frame_columns(data)
    if frame is not None and (width := len(frame.columns)) != 1:
        raise ValueError(f"{name} must be one column; got a frame of {width}. Select one.")
    column = read_array(data if frame is None else frame.columns[0], name)
    shape = column.values.shape
    if shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must have shape (n,) or (n, 1); got {shape}.")
    if not text:
        require_order(column.values.dtype, name)
    return _reshape(column, shape[:1])


def require_order(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in ORDERED:
        raise TypeError(f"{name} holds strings. Convert them to numbers or times first.")


def read_table(data: Data, name: str) -> Table:
    """The columns of an (n, d) matrix or a frame, each in its own dtype, and a frame's names."""
    names = None
    if (frame := frame_columns(data)) is not None:
        parts, names = frame
    elif is_nested(data):
        parts = list(zip(*_equal_rows(data, name), strict=True))
    else:
        matrix = data if isinstance(data, np.ndarray) else as_masked(read_array(data, name))
        if matrix.ndim != 2:
            raise ValueError(
                f"{name} must have shape (n, d); got {matrix.shape}. "
                f"For one feature, use {name}.reshape(-1, 1)."
            )
        if matrix.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"{name} is limited to {MAX_COLUMNS:,} columns; got shape {matrix.shape}. "
                "Each row must be an example."
            )
        parts = [matrix[:, j] for j in range(matrix.shape[1])]
    if not parts:
        raise ValueError(f"{name} has no columns.")
    labels = names or range(len(parts))
    columns = [read_column(p, f"{name}[{j!r}]") for p, j in zip(parts, labels, strict=True)]
    return Table(columns, names)


def one_column(x: Data, name: str) -> Table:
    return Table([read_column(x, name)], None)


def column_or_table(x: Data, name: str) -> Table:
    return read_table(x, name) if is_table(x) else one_column(x, name)


def as_masked(column: Column) -> Array:
    return (
        column.values if column.masked is None else np.ma.array(column.values, mask=column.masked)
    )


def is_table(data: Data) -> bool:
    return is_nested(data) or len(getattr(data, "shape", ())) > 1


def require_complete(column: Column, name: str) -> Array:
    """The values of an argument in which nothing may be missing."""
    if (gaps := column.missing()) is not None:
        raise ValueError(
            f"{name} has {describe_missing(int(gaps.sum()))}. Drop or fill them in first."
        )
    return column.values


def describe_missing(count: int) -> str:
    return f"{count} missing value{'s' * (count != 1)} (NaN, NaT, None, null or masked)"
