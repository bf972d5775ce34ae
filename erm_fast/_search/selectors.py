"""Ways to pick the best cut in a table of ranges."""

from functools import partial

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.rows import SampleSize
from erm_fast._risk.objectives import Objective
from erm_fast._search.key_ranges import CutSelector, KeyRanges
from erm_fast._utils.kernel_types import BestCut, Confusion
from erm_fast._utils.types import TIE, Direction


def tolerance_of(objective: Objective, size: SampleSize) -> float:
    return 0.0 if objective._is_count and size.total_weight is None else TIE


def least_loss(
    objective: Objective, direction: Direction, ranges: KeyRanges, size: SampleSize
) -> CutSelector:
    """The kernel's selector, for an objective that prunes."""
    return partial(
        _kernels.best_cut,
        loss=objective._kernel_loss(float(ranges.neg.sum()), float(ranges.pos.sum())),
        weighted=size.total_weight is not None,
        at_least=direction != "<=",
        at_most=direction != ">=",
        tolerance=tolerance_of(objective, size),
    )


def score_every_cut(
    objective: Objective, direction: Direction, ranges: KeyRanges, size: SampleSize
) -> BestCut:
    """The best rule on a table of distinct values, for an objective that does not prune."""
    m = len(ranges.low)
    # The constant rules rank as ">=", so they are on that side whatever the direction.
    above = np.array(ranges.confusions(flags_below=False))[:, :: m if direction == "<=" else 1]
    sides, n_above = [above], above.shape[1]
    if direction != ">=":
        sides.append(np.array(ranges.confusions(flags_below=True))[:, 1:m])
    cells = np.hstack(sides).astype(np.int64 if size.total_weight is None else np.float64)
    losses = np.asarray(objective._risk(Confusion(*cells)))
    if losses.shape != cells[0].shape or losses.dtype.kind not in "biuf":
        raise ValueError(
            f"objective must return one real loss per candidate, of shape {cells[0].shape}; "
            f"got shape {losses.shape} and dtype {losses.dtype}."
        )
    least = float(losses.min())
    if not np.isfinite(least):
        raise ValueError(
            f"objective returned {least} as a least loss. Return inf to rule a candidate out, and "
            "a finite loss for at least one; the constant rules can make a ratio 0/0."
        )
    tied = (
        losses <= least + abs(least) * TIE if losses.dtype.kind == "f" else losses == losses.min()
    )
    best = int(tied.argmax())
    flags_below = best >= n_above
    cut = best - n_above + 1 if flags_below else m - best * (m if direction == "<=" else 1)
    confusion = Confusion(*cells[:, best].tolist())
    return BestCut(cut, flags_below, float(losses[best]), least, np.ones(0, bool), confusion)


def cut_at(ranges: KeyRanges, cut: int, flags_below: bool) -> BestCut:
    """A cut that is already chosen, which needs only the ranges beside it."""
    keep = np.zeros(len(ranges.low), bool)
    keep[max(cut - 1, 0) : cut + 1] = True
    flagged, passed = (slice(cut), slice(cut, None))[:: 1 if flags_below else -1]
    cells = (float(m[side].sum()) for side in (flagged, passed) for m in (ranges.pos, ranges.neg))
    return BestCut(cut, flags_below, 0.0, 0.0, keep, Confusion(*cells))


def order_statistic(
    of_positives: bool, allowed: int, flags_below: bool, ranges: KeyRanges
) -> BestCut:
    """The cut that leaves at most `allowed` rows of one class on the wrong side, and no slack."""
    from_bottom = flags_below != of_positives
    mass = ranges.pos if of_positives else ranges.neg
    wrong = int((mass if from_bottom else mass[::-1]).cumsum().searchsorted(allowed, side="right"))
    return cut_at(ranges, wrong if from_bottom else len(mass) - wrong, flags_below)
