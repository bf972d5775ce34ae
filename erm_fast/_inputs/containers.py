"""Turns lists, arrays, series, frames and tensors into NumPy arrays, keeping what is missing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from erm_fast._inputs.columns import (
    Column,
    ColumnReader,
    Frame,
    Name,
    Table,
    as_masked,
)
from erm_fast._inputs.libraries import (
    NUMBER_CODES,
    is_a,
    is_frame_like,
    may_be_rounded,
    pandas_array,
    plain_arrow,
    plain_numbers,
    unwrap,
)
from erm_fast._inputs.objects import first_non_number, narrow
from erm_fast._inputs.scales import zone_scale
from erm_fast._utils.caller import warn
from erm_fast._utils.types import ORDERED, Array, Data

MAX_COLUMNS = 10**6


def is_dask(data: Data) -> bool:
    if type(data) is np.ndarray or not hasattr(type(data), "__dask_graph__"):
        return False
    # xarray's classes have Dask's methods whatever they hold.
    return not is_a(data, "xarray", "DataArray", "Variable", "Dataset")


def frame_columns(data: Data) -> Frame | None:
    """The columns and names of a dataframe or a column of structs, or None for anything else."""
    if type(data) is np.ndarray or is_a(data, "pandas", "Series"):
        return None
    data = unwrap(data)
    if is_a(data, "polars", "Series") and is_a(data.dtype, "polars", "Struct"):
        data = data.struct.unnest()
    if is_a(data, "pandas", "DataFrame"):
        columns, names = [column for _, column in data.items()], data.columns
    elif is_a(data, "polars", "DataFrame"):
        columns, names = data.get_columns(), data.columns
    elif is_a(data, "pyarrow", "Table", "RecordBatch"):
        columns, names = data.columns, data.schema.names
    elif is_a(getattr(data, "type", None), "pyarrow", "StructType"):
        columns, names = data.flatten(), [field.name for field in data.type]
    else:
        return None
    return Frame(columns, as_names(names))


def _as_name(name: object) -> Name:
    return name if type(name) is int else str(name)


def column_name(data: Data) -> Name | None:
    """A series' name, if it has one."""
    name = getattr(data, "name", None)
    if name is None or isinstance(name, str):
        return str(name) if name else None  # polars calls a nameless series ""
    return _as_name(name.item() if isinstance(name, np.integer) else name)


def check_indexes(**inputs: Data) -> None:
    given = zip(inputs, map(unwrap, inputs.values()), strict=True)
    indexed = [(n, d) for n, d in given if is_a(d, "pandas", "Series", "DataFrame")]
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
    data = unwrap(data)
    if is_a(data, "xarray", "DataArray", "Variable"):
        raise TypeError(
            f"{name} is a chunked xarray array. Pass its .data, or call .compute() on it first."
        )
    if is_a(data, "narwhals", "LazyFrame") or is_a(data, "polars", "LazyFrame"):
        raise TypeError(f"{name} is a LazyFrame. Call .collect() on it first.")
    if (frame := frame_columns(data)) is not None:
        return _from_frame(frame, name)
    data = pandas_array(data)
    if is_a(data, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(data, name)
    if is_a(data, "polars", "Series"):
        return _from_polars(data, name)
    if is_a(data, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(data, name)
    if is_a(data, "torch", "Tensor"):
        if data.device.type != "cpu":
            raise TypeError(f"{name} is a tensor on {data.device}. Move it with .cpu().")
        data = (data.float() if "bfloat" in str(data.dtype) else data).numpy(force=True)
    if hasattr(data, "tocsr"):
        raise TypeError(f"{name} is a sparse matrix. Make it dense with .toarray().")
    return _from_unknown(data, name) if is_frame_like(data) else _from_numpy(data, name)


def _from_frame(frame: Frame, name: str) -> Column:
    """One (n, d) array, in a dtype that holds every column exactly."""
    columns = [read_column(part, name, text=True) for part in frame.columns]
    if len({column.values.dtype for column in columns}) > 1:
        columns = [replace(c, values=np.fromiter(c.values, object)) for c in columns]
    return _from_numpy(np.ma.stack([as_masked(column) for column in columns], axis=1), name)


def _from_unknown(data: Data, name: str) -> Column:
    """A frame or series that has to convert itself, and may round its integers on the way."""
    column, kind = _from_numpy(data, name), type(data)
    cause = f"{name} is a {kind.__module__}.{kind.__name__}, which can only be read as one array"
    remedy = "Convert it to pandas, polars or pyarrow, or to NumPy if that loses nothing."
    if may_be_rounded(column.values):
        raise TypeError(f"{cause}, and that may have rounded its large numbers. {remedy}")
    warn(f"{cause}, without its names, column types, declared orders or time zones. {remedy}")
    return column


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
        flat = _from_objects(items.ravel().tolist(), name, items[:1].size)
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
    return Column(column.values.reshape(shape), masked, column.scale)


def is_nested(data: Data) -> bool:
    """Whether `data` is a list of rows, not of values."""
    if not isinstance(data, list | tuple) or not data or isinstance(data[0], str | bytes):
        return False
    return hasattr(data[0], "__len__") and getattr(data[0], "ndim", 1) > 0


def _from_items(items: Sequence[Any], name: str, width: int = 1) -> Column:
    if is_nested(items):
        values = [value for row in _equal_rows(items, name) for value in row]
        flat = _from_items(values, name, width * len(items[0]))
        return _reshape(flat, (len(items), len(items[0]), *flat.values.shape[1:]))
    column = _from_objects(items, name, width)
    if column.values.dtype == object:
        text = np.array(column.values.tolist())
        # NumPy's own strings drop trailing NULs.
        return replace(column, values=text) if text.tolist() == column.values.tolist() else column
    return column


def _from_objects(items: Sequence[Any], name: str, width: int) -> Column:
    values, gaps = narrow(items, name, width)
    zones = (getattr(item, "tzinfo", None) for item in items) if values.dtype.kind == "M" else ()
    return _spread(Column(values, None, zone_scale(zones)), gaps)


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
        return _spread(read_array(array.categories, name).part(present.codes), gaps)
    if (zone := getattr(array, "tz", None)) is not None:
        present = present.tz_convert(None)
    return _with_gaps(present.to_numpy(getattr(array.dtype, "numpy_dtype", None)), gaps, name, zone)


def _from_polars(series: Data, name: str) -> Column:
    if is_a(series.dtype, "polars", "Array"):
        return _reshape(read_array(series.reshape((-1,)), name), (len(series), *series.dtype.shape))
    if series.dtype.is_nested():
        raise _nested(name, series.dtype)
    present = series.drop_nulls() if series.null_count() else series
    # polars would round its 128-bit numbers to floats.
    wide = series.dtype.is_decimal() or "128" in str(series.dtype)
    gaps = series.is_null().to_numpy() if series.null_count() else None
    zone = getattr(series.dtype, "time_zone", None)
    return _with_gaps(present.to_list() if wide else present.to_numpy(), gaps, name, zone)


def _from_arrow(array: Data, name: str) -> Column:
    array = plain_arrow(array)
    array = array.cast(array.type.value_type) if hasattr(array.type, "index_type") else array
    if array.type.num_fields:
        raise _nested(name, array.type)
    gaps = np.asarray(array.is_null()) if array.null_count else None
    present = array if gaps is None else array.drop_null()
    zone = getattr(array.type, "tz", None)
    return _with_gaps(present.to_numpy(zero_copy_only=False), gaps, name, zone)


def _nested(name: str, kind: object) -> TypeError:
    return TypeError(f"{name} has the nested type {kind}. Give each part a column of its own.")


def _with_gaps(present: Data, gaps: Array | None, name: str, zone: Any) -> Column:
    column = read_array(present, name)
    return _spread(column if zone is None else replace(column, scale=zone_scale([zone])), gaps)


def _spread(column: Column, gaps: Array | None) -> Column:
    """Put the values that are present back among the gaps, so that none turns into a float."""
    if gaps is None or not gaps.any():
        return column
    filler = column.values[:1] if len(column.values) else np.zeros(1, column.values.dtype)
    values, masked = np.repeat(filler, len(gaps)), gaps.copy()
    values[~gaps] = column.values
    if column.masked is not None:
        masked[~gaps] = column.masked
    return Column(values, masked, column.scale)


def read_column(data: Data, name: str, *, text: bool = False) -> Column:
    """One value per row. `text` admits strings, as labels may be."""
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.char in NUMBER_CODES + "Mm":
        return Column(data)
    if (values := plain_numbers(data)) is not None:
        return Column(values, name=column_name(data))
    data = only_column(data, name)
    column = read_array(data, name)
    shape = column.values.shape
    if shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must have shape (n,) or (n, 1); got {shape}.")
    column = _reshape(column, shape[:1])
    column.name = column_name(data)
    if not text:
        require_order(column, name)
    return column


def only_column(data: Data, name: str) -> Data:
    """The column of a frame that must have just one; anything else as it is."""
    if (frame := frame_columns(data)) is None:
        return data
    if (width := len(frame.columns)) != 1:
        raise ValueError(f"{name} must be one column; got a frame of {width}. Select one.")
    return frame.columns[0]


def require_order(column: Column, name: str) -> None:
    if column.values.dtype.kind not in ORDERED:
        found = first_non_number(column.values, column.masked)
        raise TypeError(
            f"{name} holds strings{f': {found}' if found else ''}. Convert them to numbers or "
            "times first. A cut or a box can also follow the order of an ordered categorical."
        )


def read_table(data: Data, name: str, read: ColumnReader = read_column) -> Table:
    """The columns of an (n, d) matrix or a frame, each in its own dtype, and a frame's names."""
    names = scale = None
    if (frame := frame_columns(data)) is not None:
        parts, names = frame
        warn_of_repeats(names, name)
    elif is_nested(data):
        parts = list(zip(*_equal_rows(data, name), strict=True))
    else:
        data = unwrap(data)
        whole = Column(data) if isinstance(data, np.ndarray) else read_array(data, name)
        parts, scale = _matrix_columns(as_masked(whole), name), whole.scale
    if not parts:
        raise ValueError(f"{name} has no columns.")
    columns = []
    for part, label in zip(parts, names or range(len(parts)), strict=True):
        column = read(part, f"{name}[{label!r}]")
        column.name, column.scale = label, scale or column.scale
        columns.append(column)
    return Table(columns, names)


def _matrix_columns(matrix: Array, name: str) -> list[Data]:
    require_matrix(matrix, name)
    return [matrix[:, j] for j in range(matrix.shape[1])]


def require_matrix(matrix: Array, name: str) -> None:
    if matrix.ndim != 2:
        raise ValueError(
            f"{name} must have shape (n, d); got {matrix.shape}. "
            f"For one feature, use {name}.reshape(-1, 1)."
        )
    if not matrix.shape[1]:
        raise ValueError(f"{name} has no columns.")
    if matrix.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"{name} is limited to {MAX_COLUMNS:,} columns; got shape {matrix.shape}. "
            "Each row must be an example."
        )


def as_names(labels: Data) -> tuple[Name, ...]:
    """A frame's column labels."""
    names = tuple(labels.tolist() if hasattr(labels, "tolist") else labels)
    return names if set(map(type, names)) <= {str, int} else tuple(map(_as_name, names))


def warn_of_repeats(names: tuple[Name, ...], name: str) -> None:
    if len(set(names)) < len(names):
        repeated = [label for label, count in Counter(names).items() if count > 1]
        warn(
            f"{name} has duplicate column names: {', '.join(map(repr, repeated))}. Such a name "
            "does not say which column a rule reads. Give each column its own name."
        )


def column_or_table(x: Data, name: str, read: ColumnReader = read_column) -> Table:
    return read_table(x, name, read) if is_table(x) else Table([read(x, name)], None)


def is_table(data: Data) -> bool:
    return is_nested(data) or len(getattr(data, "shape", ())) > 1 or bool(frame_columns(data))
