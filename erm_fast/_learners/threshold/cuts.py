"""The cuts of a table's entries, whose columns may differ in dtype, levels and time zone.

They are held as they are searched: in one array, or as NumPy's scalars in an array of objects.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.adapters.dispatch import frame_cell
from erm_fast._inputs.column import Column, Frame, Name
from erm_fast._inputs.reading import as_query, read_table
from erm_fast._kernels import from_keys
from erm_fast._learners.threshold.rule import halfway
from erm_fast._utils.types import Array, Data
from erm_fast._values.scales import SavedScale, Scale, from_ranks, load_scale


def cuts_of_keys(found: Array, dtypes: list[np.dtype[Any]], midpoint: bool) -> tuple[Array, Array]:
    """The thresholds and their neighbours. One dtype serves every entry, or each has its own."""
    if dtypes.count(dtypes[0]) == len(dtypes):
        keys = found["threshold"], found["neighbor"]
        thresholds, neighbors = (from_keys(key, dtypes[0]) for key in keys)
        return halfway(thresholds, neighbors) if midpoint else thresholds, neighbors
    thresholds, neighbors = np.empty((2, len(found)), object)
    for dtype in set(dtypes):
        entries = [i for i, own in enumerate(dtypes) if own == dtype]
        for whole, part in zip(
            (thresholds, neighbors), cuts_of_keys(found[entries], [dtype], midpoint), strict=True
        ):
            whole[entries] = np.fromiter(part, object)
    return thresholds, neighbors


def scale_of(scales: Sequence[SavedScale], i: int) -> Scale | None:
    """`scales` holds none if all entries are plain, one for all, or one for each."""
    return load_scale(scales[i % len(scales)]) if scales else None


def shown_cuts(cuts: Array, scales: Sequence[SavedScale], absent: Array) -> Array:
    """In the caller's own values. It holds objects only if no one dtype is exact for all."""
    if scales:
        ranked = (from_ranks(value, scale_of(scales, i)) for i, value in enumerate(cuts))
        cuts = np.fromiter(ranked, object, len(cuts))
    return np.ma.array(_one_dtype(cuts) if cuts.dtype == object else cuts, mask=absent)


def _one_dtype(scalars: Array) -> Array:
    """Objects as an ordinary array, if one dtype holds them all exactly."""
    dtypes = {getattr(scalar, "dtype", np.dtype(object)) for scalar in scalars}
    if np.dtype(object) in dtypes:  # levels that NumPy's strings cannot hold
        return scalars
    if len(dtypes) == 1 or all(dtype.kind in "biuf" for dtype in dtypes):
        values = np.array(list(scalars))
        if values.tolist() == [scalar.item() for scalar in scalars]:
            return values
    elif all(dtype.kind == "U" for dtype in dtypes):
        return np.array(list(scalars))
    return np.fromiter((s if s.dtype.kind in "Mm" else s.item() for s in scalars), object)


def cut_column(shown: Array, saved: Sequence[SavedScale]) -> Column:
    """The result of `shown_cuts`, for a dataframe."""
    scales = [load_scale(scale) for scale in saved]
    absent, zones = np.ma.getmaskarray(shown), {scale and scale.zone for scale in scales}
    values = np.ma.getdata(shown)
    if values.dtype.kind == "M" and len(zones) == 1:
        return Column(values, absent, Scale(zone=zones.pop()))
    if not any(zones):
        return Column(values, absent)
    return Column(np.fromiter(map(frame_cell, values, scales), object), absent)


def flag_columns(
    X: Data,
    cuts: Array,
    scales: Sequence[SavedScale],
    names: tuple[Name, ...],
    flag: Callable[[Array, Array, slice], Array],
) -> Array:
    """An (n, d) mask. `flag` gets the values and cuts of some entries of one dtype, and which."""
    frame, given = read_table(X, "X", as_query)
    assert isinstance(frame, Frame)
    points.require_same_columns(frame.width, given, "X", len(cuts), names)
    flagged, first = np.empty((len(cuts), frame.n_rows), bool), 0
    alike = cuts.dtype != object and not scales
    for block in frame.blocks():
        split = not alike and block.values.ndim > 1
        for part in map(Column, block.values) if split else [block]:
            entries = slice(first, first + len(np.atleast_2d(part.values)))
            own = cuts[entries] if alike else np.array([cuts[first]])
            values = points.scaled_values(part, "X", own, scale_of(scales, first))
            flagged[entries] = flag(values, own, entries)
            first = entries.stop
    return flagged.T
