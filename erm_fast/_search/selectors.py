"""Ways to pick the best cut in a table of ranges."""

import math
from functools import partial
from typing import Literal

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.rows import SampleSize
from erm_fast._risk.objectives import Objective
from erm_fast._search.goals import goal_of
from erm_fast._search.key_ranges import CutSelector, KeyRanges
from erm_fast._utils.kernel_types import BestCut, Confusion
from erm_fast._utils.types import Array, Direction

Counted = Literal["negatives", "positives", "rows"]


def least_loss(
    objective: Objective, direction: Direction, ranges: KeyRanges, size: SampleSize
) -> CutSelector:
    """The kernel's selector, for an objective that prunes."""
    weighted = size.total_weight is not None
    goal, nothing_flagged = (
        goal_of(objective, direction, weighted),
        Confusion(0, 0, ranges.pos.sum(), ranges.neg.sum()),
    )
    if math.isnan(_kernels.loss_of(goal.loss, nothing_flagged)):
        raise objective._undefined()
    return partial(_kernels.best_cut, goal, math.frexp(size.mass)[1], weighted)


def cut_at(ranges: KeyRanges, cut: int, flags_below: bool) -> BestCut:
    """A cut that is already chosen, which needs only the ranges beside it."""
    keep = np.zeros(len(ranges.low), bool)
    keep[max(cut - 1, 0) : cut + 1] = True
    flagged, passed = (slice(cut), slice(cut, None))[:: 1 if flags_below else -1]
    cells = (float(m[side].sum()) for side in (flagged, passed) for m in (ranges.pos, ranges.neg))
    return BestCut(cut, flags_below, 0.0, 0.0, keep, Confusion(*cells))


def order_statistic(
    counted: Counted, allowed: int, flags_below: bool, ranges: KeyRanges
) -> BestCut:
    """The cut that misses at most `allowed` positives, or flags that many others, with no slack."""
    from_bottom = flags_below != (counted == "positives")
    mass = mass_of(counted, ranges)
    wrong = int((mass if from_bottom else mass[::-1]).cumsum().searchsorted(allowed, side="right"))
    return cut_at(ranges, wrong if from_bottom else len(mass) - wrong, flags_below)


def mass_of(counted: Counted, ranges: KeyRanges) -> Array:
    if counted == "rows":
        return ranges.neg + ranges.pos
    return ranges.pos if counted == "positives" else ranges.neg
