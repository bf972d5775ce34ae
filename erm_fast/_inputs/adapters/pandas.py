"""pandas' series, indexes, arrays and dataframes."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from erm_fast._inputs.adapters.dispatch import Reader, read
from erm_fast._inputs.adapters.numpy import read_numpy
from erm_fast._inputs.adapters.objects import period_unit
from erm_fast._inputs.column import MIN_BLOCK_COLUMNS, Column, Frame, as_name, as_names, spread
from erm_fast._inputs.levels import categorical
from erm_fast._utils.types import NUMBERS, Data
from erm_fast._values.scales import tzinfo_of, zone_scale


def _read_series(series: Any, name: str) -> Column | Frame:
    found = _read_values(series, name)
    found.row_index = series.index
    return found


def _read_values(data: Any, name: str) -> Column | Frame:
    """Of a series or an index."""
    is_numpy = isinstance(data.dtype, np.dtype)
    found = read_numpy(data.values, name) if is_numpy else read(data.array, name)
    if type(found) is Column and (label := data.name) is not None and label != "":
        found.name = as_name(label.item() if isinstance(label, np.integer) else label)
    return found


def _read_frame(frame: Any, name: str) -> Frame:
    names, (n_rows, width) = as_names(frame.columns.tolist()), frame.shape

    def columns() -> Iterator[Column]:
        for label, (_, series) in zip(names, frame.items(), strict=True):
            yield _column(series, f"{name}[{label!r}]")

    def one(j: int) -> Column:
        return _column(frame.iloc[:, j], f"{name}[{names[j]!r}]")

    def blocks(step: int, dtypes: list[Any]) -> Iterator[Column]:
        stop = 0
        for dtype, run in groupby(dtypes):
            first, stop = stop, stop + len(list(run))
            for start in range(first, stop, step):
                end = min(start + step, stop)
                if _is_plain(dtype) and end - start >= MIN_BLOCK_COLUMNS:
                    part = frame if end - start == width else frame.iloc[:, start:end]
                    yield Column(part.to_numpy().T)
                    continue
                yield from map(one, range(start, end))

    def read_all(step: int) -> Iterator[Column]:
        dtypes = frame.dtypes.tolist() if step and width >= MIN_BLOCK_COLUMNS else []
        return blocks(step, dtypes) if any(map(_is_plain, dtypes)) else columns()

    return Frame(width, n_rows, names, read_all, frame.index, one)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype in NUMBERS


def _column(data: Any, name: str) -> Column:
    if isinstance(found := _read_values(data, name), Frame):
        raise TypeError(f"{name} has the nested type {data.dtype}. Give each part its own column.")
    return found


def _read_categorical(array: Any, name: str) -> Column:
    codes = array.codes
    missing = codes < 0 if codes.min(initial=0) < 0 else None
    levels = _column(array.categories, f"The list of {name}'s categories")
    return categorical(codes, missing, levels, name, ordered=bool(array.ordered))


def _read_arrow(array: Any, name: str) -> Column | Frame:
    return read(array.__arrow_array__(), name)


def _read_periods(array: Any, name: str) -> Column:
    return Column(array.to_timestamp().to_numpy().astype(f"M8[{period_unit(array.freqstr)}]"))


def _read_sparse(array: Any, name: str) -> Column:
    """pandas would round 64-bit integers on the way to a dense array."""
    if array.sp_values.dtype.kind not in "biu":
        return _read_extension(array, name)
    stored, is_missing = array.sp_index.indices, pd.isna(array.fill_value)
    values = np.full(len(array), 0 if is_missing else array.fill_value, array.sp_values.dtype)
    masked = np.full(len(array), is_missing)
    values[stored], masked[stored] = array.sp_values, False
    return Column(values, masked if masked.any() else None)


def _read_extension(array: Any, name: str) -> Column:
    missing = np.asarray(array.isna())
    present = array[~missing] if missing.any() else array
    if (zone := getattr(array, "tz", None)) is not None:
        present = present.tz_convert(None)
    column = read_numpy(present.to_numpy(getattr(array.dtype, "numpy_dtype", None)), name)
    column.scale = column.scale or zone_scale([zone])
    return spread(column, missing)


READERS: dict[type, Reader] = {
    pd.Series: _read_series,
    pd.Index: _read_values,
    pd.DataFrame: _read_frame,
    pd.Categorical: _read_categorical,
    pd.arrays.ArrowExtensionArray: _read_arrow,
    pd.arrays.StringArray: read_numpy,
    pd.arrays.PeriodArray: _read_periods,
    pd.arrays.SparseArray: _read_sparse,
    pd.api.extensions.ExtensionArray: _read_extension,
}


def make_frame(columns: Mapping[str, Data], dtype: Any) -> Any:
    parts = {name: _series(c) if type(c) is Column else c for name, c in columns.items()}
    return pd.DataFrame(parts, dtype=dtype)


def zoned(time: np.datetime64, zone: str) -> Any:
    return pd.Timestamp(time, tz="UTC").tz_convert(tzinfo_of(zone))


def _series(column: Column) -> Any:
    column = column.by_value()
    values = column.values
    # pandas would turn integers to floats to make room for a missing value.
    is_nullable = column.masked is not None and values.dtype.kind in "biu"
    series = pd.Series(pd.array(values) if is_nullable else values)
    if column.scale and column.scale.zone:
        series = series.dt.tz_localize("UTC").dt.tz_convert(tzinfo_of(column.scale.zone))
    return series if column.masked is None else series.mask(column.masked)
