"""Reads the columns that a rule orders or compares, each on its scale.

Labels, predictions, weights and a linear fit's columns mean their values, and are not read here.
"""

import importlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.columns import Column, Table
from erm_fast._inputs.containers import (
    column_name,
    column_or_table,
    only_column,
    read_column,
    read_table,
    require_order,
)
from erm_fast._inputs.exact import show
from erm_fast._inputs.libraries import is_a, plain_arrow, unwrap
from erm_fast._inputs.scales import NAIVE, Scale, find_ranks, levels_of, list_levels, rank_dtype
from erm_fast._utils.types import ORDERED, Array, Data


def read_feature(data: Data, name: str, *, text: bool = False) -> Column:
    """As `read_column`, but levels in a declared order become ranks, and all times get a scale."""
    if type(data) is not np.ndarray and (ranked := _read_ranks(data, name)) is not None:
        return ranked
    column = read_column(data, name, text=text)
    if column.values.dtype.kind == "M" and column.scale is None:
        return replace(column, scale=NAIVE)
    return column


def one_feature(x: Data, name: str) -> Table:
    return Table([read_feature(x, name)], None)


def feature_table(X: Data, name: str) -> Table:
    return read_table(X, name, read_feature)


def feature_or_table(x: Data, name: str) -> Table:
    return column_or_table(x, name, read_feature)


def read_query(data: Data, name: str) -> Column:
    """Values for `on_scale`. They may be words, which only a fitted scale can order."""
    return read_feature(data, name, text=True)


def on_scale(column: Column, scale: Scale | None, name: str) -> Column:
    """A column from `read_query`, as ranks among these levels or else as values. Gaps stay gaps."""
    if scale is not None and scale.levels is not None:
        return _among_levels(column, scale.levels, name)
    column = by_value(column)
    require_order(column, name)
    if scale and column.scale and bool(scale.zone) != bool(column.scale.zone):
        if scale.zone:
            raise TypeError(
                f"{name} holds naive times, but the sample's have the time zone {scale.zone}. "
                "Say which zone they are in, as with .tz_localize(). NumPy's copies of zoned "
                "times are in UTC."
            )
        raise TypeError(
            f"{name} holds times with the time zone {column.scale.zone}, but the sample's are "
            "naive. Convert them to the sample's clock and drop the zone, as with "
            ".tz_convert(zone).tz_localize(None)."
        )
    return column


def by_value(column: Column) -> Column:
    """The column with its ranks, if it holds any, turned back into levels."""
    if (levels := levels_of(column.scale)) is None:
        return column
    scale = NAIVE if levels.dtype.kind == "M" else None
    return replace(column, values=levels[column.values], scale=scale)


def _among_levels(column: Column, levels: Array, name: str) -> Column:
    gaps, own = column.missing(), levels_of(column.scale)
    if column.scale and column.scale.zone:
        raise TypeError(f"{name} holds times with a time zone, but the sample's levels have none.")
    if own is None:
        present = slice(None) if gaps is None else ~gaps
        ranks = np.zeros(len(column.values), rank_dtype(levels))
        ranks[present] = find_ranks(column.values[present], levels)
    else:
        ranks = find_ranks(own, levels)[column.values]
        if gaps is not None:
            ranks[gaps] = 0
    if len(ranks) and ranks.max() == len(levels):
        stranger = by_value(column).values[ranks.argmax()]
        raise ValueError(
            f"{name} holds {show(stranger)}, which is not one of the sample's levels: "
            f"{list_levels(levels)}. Replace it, or declare it as a level and fit again."
        )
    return Column(ranks, gaps, Scale(levels), column.name)


class _Declared(NamedTuple):
    levels: Data
    codes: Data  #: the place of each row's level, or a null or -1 for a gap


def _read_ranks(data: Data, name: str) -> Column | None:
    """The ranks of a column that declares an order which its values do not have."""
    data = only_column(data, name)
    declared = _declared_order(unwrap(data), name)
    if declared is None or not len(declared.levels):
        return None
    read = read_column(declared.levels, f"The list of {name}'s levels", text=True)
    levels = np.array(read.values.tolist()) if read.values.dtype == object else read.values.copy()
    # Rising numbers need no ranks, and so values between and beyond them keep their meaning.
    if levels.dtype.kind in ORDERED and (levels[1:] > levels[:-1]).all():
        return None
    if read.scale is not None:
        raise TypeError(f"{name}'s levels are zoned times out of order. Use its codes instead.")
    if read.missing() is not None or len(np.unique(levels)) < len(levels):
        raise ValueError(f"{name} has a missing or repeated level. Give each level its own name.")
    codes = read_column(declared.codes, name)
    gaps = codes.values < 0 if codes.masked is None else codes.masked
    ranks = np.where(gaps, 0, codes.values).astype(rank_dtype(levels))
    return Column(ranks, gaps if gaps.any() else None, Scale(levels), column_name(data))


def _declared_order(data: Data, name: str) -> _Declared | None:
    if is_a(data, "pandas", "Series", "Index"):
        data = data.array
    if is_a(data, "pandas", "Categorical") and data.ordered:
        # The bins of pandas.cut are intervals, which go by their text.
        levels = data.categories
        is_binned = is_a(levels, "pandas", "IntervalIndex")
        return _Declared([str(level) for level in levels] if is_binned else levels, data.codes)
    if is_a(data, "polars", "Series") and is_a(data.dtype, "polars", "Enum"):
        return _Declared(data.dtype.categories, data.to_physical())
    if is_a(data, "pandas.arrays", "ArrowExtensionArray"):
        data = data.__arrow_array__()
    if is_a(data, "pyarrow", "Array", "ChunkedArray"):
        data = plain_arrow(data)
        if getattr(data.type, "ordered", False) and len(data):
            return _arrow_order(getattr(data, "chunks", [data]), name)
    return None


def _arrow_order(chunks: list[Data], name: str) -> _Declared:
    """Each chunk has a dictionary of its own, so the fullest must hold the others in order."""
    pa, pc = map(importlib.import_module, ("pyarrow", "pyarrow.compute"))
    orders = [chunk.dictionary.drop_null().unique() for chunk in chunks]
    levels = max(orders, key=len)
    for order in orders:
        places = pc.index_in(order, levels)
        if places.null_count or (np.diff(places.to_numpy()) < 0).any():
            raise ValueError(
                f"The chunks of {name} declare different orders of its levels. "
                "Give them all one dictionary."
            )
    codes = [pc.index_in(chunk.dictionary, levels).take(chunk.indices) for chunk in chunks]
    return _Declared(levels, pa.chunked_array(codes))
