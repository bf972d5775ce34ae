"""Reads a column to be binned, and its special codes, and finds new values among known ones."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.columns import Column, Name
from erm_fast._inputs.containers import column_name, only_column
from erm_fast._inputs.exact import at_narrower_width, family_of, place, require_comparable, show
from erm_fast._inputs.features import by_value, on_scale, read_query
from erm_fast._inputs.groups import group_column, read_groups
from erm_fast._inputs.libraries import ARROW_TEXT, is_a, unwrap
from erm_fast._inputs.scales import find_ranks, levels_of
from erm_fast._utils.types import ORDERED, Array, Data


class Levels(NamedTuple):
    """A column of words or categories."""

    names: Column  #: each level once, in sorted or declared order
    codes: Array  #: each row's place in `names`, or their number for a missing value
    is_ordered: bool
    name: Name | None


def read_binned(x: Data) -> Column | Levels:
    """Numbers and times as a column of values, and anything else as levels."""
    x = unwrap(only_column(x, "x"))
    if _has_unordered_type(x):
        groups = read_groups(x, "x")
    else:
        column = read_query(x, "x")
        if (levels := levels_of(column.scale)) is not None:
            codes = column.values
            if column.masked is not None:
                codes = np.where(column.masked, codes.dtype.type(len(levels)), codes)
            every = by_value(Column(np.arange(len(levels)), None, column.scale))
            return Levels(every, codes, True, column.name)
        if column.values.dtype.kind in ORDERED:
            return column
        groups = group_column(column)
    ranks = groups.ranks.astype(np.min_scalar_type(len(groups.names.values)))
    return Levels(groups.names, ranks[groups.codes], False, column_name(x))


def _has_unordered_type(x: Data) -> bool:
    """Whether the container itself says that it holds words, or categories without an order."""
    kind: Data = (
        x.type if is_a(x, "pyarrow", "Array", "ChunkedArray") else getattr(x, "dtype", None)
    )
    kind = getattr(kind, "pyarrow_dtype", kind)
    if is_a(kind, "pandas", "CategoricalDtype") or is_a(kind, "pyarrow", "DictionaryType"):
        return not kind.ordered
    if is_a(kind, "pyarrow", "DataType"):
        return str(kind) in ARROW_TEXT
    return is_a(kind, "pandas", "StringDtype") or is_a(kind, "polars", "String", "Categorical")


def list_codes(special: Data) -> list[object]:
    if isinstance(special, str | bytes | Mapping) or not isinstance(special, Iterable):
        raise TypeError(f"special must be a list of values, such as [-999]; got {special!r}.")
    if isinstance(special, set | frozenset):
        raise TypeError("special must be a list, not a set: its order is that of the bins.")
    return list(special)


def read_special(special: Data, like: Column) -> Array:
    """The codes, in a dtype that holds them exactly. `like` has x's type and zone."""
    codes = read_query(list_codes(special), "special")
    if not len(codes.values):
        return codes.values
    if codes.missing() is not None:
        raise ValueError("special holds a missing value. Those get a bin of their own anyway.")
    if len(np.unique(codes.values)) < len(codes.values):
        raise ValueError("special holds a value twice. Give each code once.")
    if is_blank(like):
        return codes.values
    require_comparable(codes.values, "special", like.values, "x")
    if like.values.dtype.kind == "M":
        on_scale(codes, like.scale, "special")
    compared = at_narrower_width(codes.values, like.values[:0])[0]
    if len(np.unique(compared)) < len(compared):
        raise ValueError(
            f"special holds codes that are one value as {like.values.dtype}, which x holds. "
            "Give one of them."
        )
    if (
        like.values.dtype.kind == "f"
        and not (exact := place(compared, like.values.dtype).exact).all()
    ):
        raise ValueError(
            f"special holds {show(codes.values[exact.argmin()])}, which no {like.values.dtype} "
            f"equals, so it would match no row of x. Give it as a numpy.{like.values.dtype.name}."
        )
    return codes.values


def is_blank(column: Column) -> bool:
    """Whether no value is present, so that the column's dtype says nothing."""
    if len(column.values) and column.part(slice(1)).missing() is None:
        return False
    gaps = column.missing()
    return gaps is None or bool(gaps.all())


def find(values: Array, known: Array) -> Array:
    """The place of each value among the distinct `known` ones, or else their number."""
    if not (len(known) and len(values)) or family_of(values) != family_of(known):
        return np.full(len(values), len(known))
    if object in (values.dtype, known.dtype):
        places = {value: i for i, value in enumerate(known.tolist())}
        return np.array([places.get(value, len(known)) for value in values.tolist()])
    return find_ranks(values, known).astype(np.intp)
