"""polars' series and dataframes."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl
from polars import Binary, String, Struct

from erm_fast import _kernels
from erm_fast._inputs.adapters.dispatch import Reader
from erm_fast._inputs.adapters.numpy import read_list, read_numpy
from erm_fast._inputs.adapters.others import refuse_lazy_frame
from erm_fast._inputs.column import MIN_BLOCK_COLUMNS, Column, Frame, spread
from erm_fast._inputs.levels import categorical, string_column
from erm_fast._values.scales import zone_scale

_FLOATS = {pl.Float32, pl.Float64}
_INTEGERS = {getattr(pl, f"{kind}{bits}") for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)}
_PLAIN = _FLOATS | _INTEGERS | {pl.Boolean}


def _read_series(series: Any, name: str) -> Column | Frame:
    kind = type(series.dtype)
    if kind is Struct:
        return _read_frame(series.struct.unnest(), name)
    column = _read_values(series, kind, name)
    column.name = series.name or None  # polars calls a nameless series ""
    return column


def _read_values(series: Any, kind: type, name: str) -> Column:
    # A null among floats comes out as NaN.
    if kind in _FLOATS or (kind in _PLAIN and not series.null_count()):
        return Column(series.to_numpy())
    if kind is String or kind is Binary:
        return string_column(_kernels.code_arrow_strings(series.__arrow_c_stream__(), len(series)))
    dtype = series.dtype
    if kind is pl.Enum or kind is pl.Categorical:
        return _read_categories(series, dtype, name)
    if kind is pl.Array:
        flat = series.reshape((-1,))
        return _read_values(flat, type(flat.dtype), name).reshape((len(series), *dtype.shape))
    if dtype.is_nested():
        raise TypeError(f"{name} has the nested type {dtype}. Give each part its own column.")
    missing = series.is_null().to_numpy() if series.null_count() else None
    present = series if missing is None else series.drop_nulls()
    # polars would round its 128-bit numbers to floats.
    is_wide = dtype.is_decimal() or "128" in str(dtype)
    column = read_list(present.to_list(), name) if is_wide else read_numpy(present.to_numpy(), name)
    column.scale = column.scale or zone_scale([getattr(dtype, "time_zone", None)])
    return spread(column, missing)


def _read_categories(series: Any, dtype: Any, name: str) -> Column:
    physical = series.to_physical()
    codes = _read_values(physical, type(physical.dtype), name)
    if is_enum := isinstance(dtype, pl.Enum):
        levels = dtype.categories
    elif (count := _pool_size(dtype, codes)) <= len(series) // 64:
        levels = pl.Series([dtype.categories[i] for i in range(count)], dtype=pl.String)
    else:
        strings = _read_values(series.cast(pl.String), pl.String, name)
        return strings.holding(strings.values, strings.scale and strings.scale.as_declared())
    known = _read_values(levels, pl.String, name)
    return categorical(codes.values, codes.masked, known, name, ordered=is_enum)


def _pool_size(dtype: Any, codes: Column) -> Any:
    """A Categorical's codes point into a pool that all columns share, which old releases hide."""
    return int(codes.values.max(initial=0)) + 1 if hasattr(dtype, "categories") else np.inf


def _read_frame(frame: Any, name: str) -> Frame:
    names = tuple(frame.columns)

    def one(j: int) -> Column:
        series = frame.to_series(j)
        return _read_values(series, type(series.dtype), f"{name}[{names[j]!r}]")

    def blocks(step: int) -> Iterator[Column]:
        stop = 0
        # polars is slow to compare dtypes, and each of its numbers has a class of its own.
        for kind, run in groupby(frame.dtypes, type):
            first, stop = stop, stop + len(list(run))
            for start in range(first, stop, step):
                end = min(start + step, stop)
                if end - start >= MIN_BLOCK_COLUMNS and (kind in _FLOATS or kind in _INTEGERS):
                    values = frame[:, list(names[start:end])].to_numpy()
                    # polars turns integers to floats if there is a null among them.
                    if kind in _FLOATS or values.dtype.kind != "f":
                        yield Column(values.T)
                        continue
                yield from map(one, range(start, end))

    def read_all(step: int) -> Iterator[Column]:
        return blocks(step) if step else map(one, range(len(names)))

    return Frame(len(names), len(frame), names, read_all, None, one)


READERS: dict[type, Reader] = {
    pl.Series: _read_series,
    pl.DataFrame: _read_frame,
    pl.LazyFrame: refuse_lazy_frame,
}
