"""Reads a column to be binned, and its special codes, and finds new values among known ones."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.groups import find_groups
from erm_fast._inputs.levels import check_spelling, refuse_numbers_as_text, require_same_spelling
from erm_fast._inputs.reading import as_given, as_query, on_scale, read_column, read_query
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import at_narrower_width, place, require_comparable, show
from erm_fast._values.scales import find_ranks, levels_of


class Levels(NamedTuple):
    """A column of strings or categories."""

    names: Column  #: each level once, in sorted or declared order
    codes: Array  #: each row's place in `names`, or their number for a missing value
    is_ordered: bool
    given: Column


def read_to_fit(x: Data) -> Column:
    """Refuses text that would make levels which the user cannot have meant."""
    refuse_numbers_as_text(column := read_column(x, "x", as_given), "x")
    return check_spelling(column, "x")


def read_binned(x: Data) -> Column | Levels:
    """Numbers and times as a column of values, and anything else as levels."""
    given = read_column(x, "x", as_given)
    if given.scale is not None and not given.scale.ordered:
        groups = find_groups([given])
        return Levels(groups.names[0], groups.of_rows(), False, given)
    if (levels := levels_of((column := as_query(given, "x")).scale)) is None:
        return column
    codes = column.values
    if column.masked is not None:
        codes = np.where(column.masked, codes.dtype.type(len(levels)), codes)
    return Levels(Column(np.arange(len(levels)), None, column.scale).by_value(), codes, True, given)


def list_codes(special: Data) -> list[object]:
    if isinstance(special, str | bytes | Mapping) or not isinstance(special, Iterable):
        raise TypeError(f"special must be a list of values, such as [-999]; got {special!r}.")
    if isinstance(special, set | frozenset):
        raise TypeError("special must be a list, not a set: its order is that of the bins.")
    return list(special)


def read_special(special: Data, like: Column) -> Array:
    """The codes, in a dtype that holds them exactly. `like` has x's type and zone."""
    codes = read_query(list_codes(special), "special").by_value()
    if not len(codes.values):
        return codes.values
    if codes.missing() is not None:
        raise ValueError("special holds a missing value. Those get a bin of their own anyway.")
    if len(np.unique(codes.values)) < len(codes.values):
        raise ValueError("special holds a value twice. Give each code once.")
    if like.is_blank():
        return codes.values
    require_comparable(codes.values, "special", like.values, "x")
    require_same_spelling(codes.values, "special", like.values, "x")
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


def find(values: Array, known: Array) -> Array:
    """The place of each value among the distinct `known` ones, or else their number."""
    return find_ranks(values, known).astype(np.intp)
