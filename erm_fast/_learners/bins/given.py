"""Bins at cuts that the caller gives."""

from collections.abc import Iterable, Mapping, Set

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.reading import on_scale, read_query
from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.bins.blocks import mass_of
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._learners.bins.lookup import Lookup
from erm_fast._learners.bins.reading import Levels, find
from erm_fast._utils.types import ORDERED, Array, Data
from erm_fast._values.exact import require_comparable, show
from erm_fast._values.scales import list_levels, show_on


def read_cuts(cuts: Data, column: Column | Levels, special: Array) -> Lookup:
    if isinstance(cuts, str | bytes | Mapping | Set) or not isinstance(cuts, Iterable):
        raise TypeError(f"cuts must be a list of rising values, such as [10, 20]; got {cuts!r}.")
    like = column.names if isinstance(column, Levels) else column
    if isinstance(column, Levels) and not column.is_ordered and not like.is_blank():
        raise ValueError(
            "cuts needs an order, and x holds text or categories without one. Make it an ordered "
            "categorical, and give the first level of each later bin."
        )
    given = read_query(cuts if hasattr(cuts, "__array__") else list(cuts), "cuts").by_value()
    if given.missing() is not None:
        raise ValueError("cuts holds a missing value. Those get a bin of their own anyway.")
    if like.is_blank():
        like = given
    elif not len(given.values):
        given = like.part(slice(0))
    else:
        require_comparable(given.values, "cuts", like.values, "x")
        if like.values.dtype.kind == "M":
            on_scale(given, like.scale, "cuts")
    levels, edges = None, given.values.copy()
    if isinstance(column, Levels) and column.is_ordered:
        levels = like.values[find(like.values, special) == len(special)]
        edges = _among_levels(given.values, levels)
    elif edges.dtype.kind not in ORDERED:
        raise TypeError("cuts holds strings, and x has no declared levels to put them in order.")
    elif edges.dtype == bool and (like.values.dtype != bool or not edges.all()):
        edges = edges.astype(np.int64)  # or else the bins would be called False and True
    if len(falls := np.flatnonzero(edges[1:] <= edges[:-1])):
        first, second = (show_on(cut, like.scale) for cut in given.values[falls[0] :][:2])
        raise ValueError(f"cuts must rise, with none repeated; got {second} after {first}.")
    return Lookup(edges, levels, special, like.scale.zone if like.scale else None)


def _among_levels(cuts: Array, levels: Array) -> Array:
    places = find(cuts, levels)
    if len(wrong := cuts[(places == 0) | (places == len(levels))]):
        raise ValueError(
            f"cuts holds {show(wrong[0])}, which cannot be the first level of a later bin. "
            f"Special codes aside, x's levels are {list_levels(levels)}."
        )
    return places


def count_given(
    lookup: Lookup, column: Column | Levels, labelled: Labelled
) -> tuple[SampleSize, Array]:
    """The (negative, positive) mass in each bin. That of missing values is left out if empty."""
    totals = labelled.count_codes(lookup.bins(column), lookup.size())
    size, mass, edges = labelled.accept_totals(totals), mass_of(totals), lookup.edges
    # pandas.cut takes the outer ends too. An infinite cut is meant only if rows lie beyond it.
    if edges.dtype.kind == "f" and len(edges):
        for cut, beyond in ((edges[0], mass[0]), (edges[-1], mass[len(edges)])):
            if np.isinf(cut) and not beyond.any():
                raise ValueError(
                    f"cuts holds {show(cut)}. Give only the cuts between bins: the first bin and "
                    "the last are open already."
                )
    return size, mass if mass[-1].any() else mass[:-1]
