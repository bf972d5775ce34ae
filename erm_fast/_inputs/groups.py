"""Numbers the groups of a sample: numbers, times, words or categories."""

import importlib
import os
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.columns import Column
from erm_fast._inputs.containers import only_column, read_column
from erm_fast._inputs.features import by_value, read_query
from erm_fast._inputs.libraries import factorize, is_a, plain_arrow, unwrap
from erm_fast._utils.kernel_types import Numbering
from erm_fast._utils.types import ORDERED, Array, Data


class Groups(NamedTuple):
    names: Column  #: each group once, in sorted or declared order
    codes: Array  #: of each row
    ranks: Array  #: the place in `names` of each code; len(names) for a missing group


def read_groups(data: Data, name: str = "groups") -> Groups:
    data = unwrap(only_column(data, name))
    if (encoded := _encode(data)) is None:
        return group_column(read_query(data, name))
    numbers, rows = _number(encoded)
    few = data.iloc[rows] if is_a(data, "pandas", "Series") else _take(data, rows)
    return _sorted_groups(read_query(few, name), numbers)


def group_column(column: Column) -> Groups:
    """As `read_groups`, for a column from `read_query`."""
    numbers, rows = _number(column)
    return _sorted_groups(column.part(rows), numbers)


def _sorted_groups(distinct: Column, numbers: Array) -> Groups:
    gaps = distinct.missing()
    known = np.arange(len(distinct.values)) if gaps is None else np.flatnonzero(~gaps)
    # Two codes can stand for one name, as in an Arrow dictionary that repeats a value.
    _, firsts, places = np.unique(distinct.values[known], return_index=True, return_inverse=True)
    ranks = np.full(len(distinct.values), len(firsts))
    ranks[known] = places
    return Groups(by_value(distinct.part(known[firsts])), numbers, ranks)


def _take(data: Data, rows: Array) -> Data:
    if is_a(data, "polars", "Series"):
        return data.gather(rows)
    return (plain_arrow(data) if hasattr(data, "type") else data).take(rows)


def _encode(data: Data) -> Column | None:
    """A code for each row of words or categories, from the container's own library."""
    if is_a(data, "pandas", "Series", "Index", "Categorical"):
        values: Data = getattr(data, "array", data)
        if is_a(values, "pandas", "Categorical"):
            return Column(values.codes)
        return Column(factorize(values)[0]) if is_a(data.dtype, "pandas", "StringDtype") else None
    if is_a(data, "polars", "Series") and is_a(
        data.dtype, "polars", "String", "Categorical", "Enum"
    ):
        kind = importlib.import_module("polars").Categorical
        coded = data.cast(kind) if is_a(data.dtype, "polars", "String") else data
        return read_column(coded.to_physical(), "groups")
    if is_a(data, "pyarrow", "Array", "ChunkedArray") and len(data):
        coded = plain_arrow(data).dictionary_encode()
        return read_column(getattr(coded, "combine_chunks", lambda: coded)().indices, "groups")
    return None


def _number(column: Column) -> Numbering:
    values = column.values
    if values.dtype == object:
        seen: dict[object, int] = {}
        values = np.array([seen.setdefault(value, len(seen)) for value in values.tolist()], int)
    elif values.dtype.kind not in ORDERED:
        values = np.unique(values, return_inverse=True)[1]
    # A random seed means that no set of groups can be slow by design.
    numbering = _kernels.number_values(values, int.from_bytes(os.urandom(8)))
    if column.masked is None or not column.masked.any():
        return numbering
    return _number(
        Column(np.where(column.masked, np.int64(-1), numbering.numbers.astype(np.int64)))
    )
