"""Ways to pick the best cut in a table of spans."""

from functools import partial

import numpy as np

from .. import _kernels
from .._gate.rows import Extent
from .._objectives import CountLoss, Named, kernel_form
from .._types import TIE, Direction
from .spans import Judge, Spans, Verdict

_PLAIN_ERROR = 0, 1.0, 1.0


def tolerance_of(objective: Named, extent: Extent) -> float:
    """Counts of errors are compared exactly."""
    return 0.0 if objective == "error" and extent.total_weight is None else TIE


def built_in(objective: Named, direction: Direction, spans: Spans, extent: Extent) -> Judge:
    """The kernel's judge, for an objective that rises with both kinds of error."""
    form = _PLAIN_ERROR
    if objective != "error":
        form = kernel_form(objective, float(spans.neg.sum()), float(spans.pos.sum()))
    weighted, tolerance = extent.total_weight is not None, tolerance_of(objective, extent)
    return partial(_best_cut, ((*form, weighted), direction != "<=", direction != ">=", tolerance))


def _best_cut(
    options: tuple[tuple[int, float, float, bool], bool, bool, float], spans: Spans
) -> Verdict:
    return Verdict(*_kernels.best_cut(*spans, *options))


def custom(loss: CountLoss, direction: Direction, spans: Spans, extent: Extent) -> Verdict:
    """Score every rule on a table of distinct values with the caller's function."""
    m = len(spans.low)
    downward = spans.confusions(upward=False)
    if direction == "<=":
        downward = tuple(cell[[0, m]] for cell in downward)  # type: ignore[assignment]
    sides = [downward]
    if direction != ">=":
        sides.append(tuple(cell[1:m] for cell in spans.confusions(upward=True)))  # type: ignore[arg-type]
    dtype = np.int64 if extent.total_weight is None else np.float64
    cells = [np.concatenate(cell).astype(dtype) for cell in zip(*sides, strict=True)]
    losses = np.asarray(loss(*(cell.copy() for cell in cells)))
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
    best, n_downward = int(tied.argmax()), len(downward[0])
    upward = best >= n_downward
    cut = best - n_downward + 1 if upward else m - best * (m if direction == "<=" else 1)
    tp, fp, fn, tn = (float(cell[best]) for cell in cells)
    return Verdict(cut, upward, float(losses[best]), least, np.ones(0, bool), (tp, fp, fn, tn))


def verdict_at(spans: Spans, cut: int, upward: bool) -> Verdict:
    """The verdict for a cut that is already chosen, which needs only the spans beside it."""
    keep = np.zeros(len(spans.low), bool)
    keep[max(cut - 1, 0) : cut + 1] = True
    flagged, passed = (slice(cut), slice(cut, None))[:: 1 if upward else -1]
    tp, fp, fn, tn = (float(m[s].sum()) for s in (flagged, passed) for m in (spans.pos, spans.neg))
    return Verdict(cut, upward, 0.0, 0.0, keep, (tp, fp, fn, tn))


def order_statistic(of_positives: bool, allowed: int, upward: bool, spans: Spans) -> Verdict:
    """The cut that leaves at most `allowed` rows of one class on the wrong side, and no slack."""
    from_bottom = upward != of_positives
    mass = spans.pos if of_positives else spans.neg
    wrong = int((mass if from_bottom else mass[::-1]).cumsum().searchsorted(allowed, side="right"))
    return verdict_at(spans, wrong if from_bottom else len(mass) - wrong, upward)
