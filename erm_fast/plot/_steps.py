"""Traces a rule on one column as a step line, by asking the rule itself where it changes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from erm_fast._kernels import from_keys, to_keys
from erm_fast._utils.types import Array
from erm_fast._values.exact import at_narrower_width, place
from erm_fast.plot._axis import Axis


class Steps(NamedTuple):
    """`heights[i]` holds from `positions[i]` up to, but not at, the next position."""

    positions: Array
    heights: Array


def trace(
    rule: Callable[[Array], Array], breakpoints: Sequence[Any], x: Array, axis: Axis
) -> Steps:
    """The `rule` over the range of `x`. It changes once at most between breakpoints."""
    ends = np.array([x.min(), x.max()]).astype(axis.domain)
    cuts = np.array(breakpoints) if len(breakpoints) else ends[:0]
    cuts = at_narrower_width(cuts, x[:0])[0]

    def heights_at(keys: Array) -> Array:
        """At the width at which the rule meets `x`, which may be less than the axis's."""
        return rule(at_narrower_width(from_keys(keys, axis.domain), cuts)[0])

    ceilings, _, beyond = place(cuts, axis.domain)
    inside = ~beyond & (ends[0] <= ceilings) & (ceilings <= ends[1])
    cuts, cut_keys = cuts[inside], to_keys(ceilings[inside])
    knots = np.union1d(to_keys(ends), cut_keys)
    heights = heights_at(knots)
    changes = np.flatnonzero(heights[1:] != heights[:-1])
    before, after = knots[changes], knots[changes + 1]
    while (before + 1 < after).any():
        middle = (before >> 1) + (after >> 1) + (before & after & 1)
        unchanged = heights_at(middle) == heights[changes]
        before, after = np.where(unchanged, middle, before), np.where(unchanged, after, middle)
    # A rule such as x >= t changes at its breakpoint, and x <= t just past it.
    past = np.nextafter(axis.place(from_keys(before, axis.domain)), np.inf)
    at_cut = dict(zip(cut_keys.tolist(), axis.place(cuts), strict=True))
    inner = [at_cut.get(key, other) for key, other in zip(after.tolist(), past, strict=True)]
    if axis.has_levels:  # nothing lies between two levels, so the step goes where it is clear
        inner = [np.ceil(position) - 0.5 for position in inner]
    first, last = axis.place(ends)
    positions = np.maximum.accumulate([first, *inner, last])
    return Steps(positions, heights[[0, *(changes + 1), -1]])
