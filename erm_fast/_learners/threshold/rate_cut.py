"""The cut for a false-positive rate, a recall or a flag rate: an order statistic of the scores."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from erm_fast import bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.exact import native, show
from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.threshold.direction import CLEARLY, rank_statistic, require_rising
from erm_fast._learners.threshold.rule import Rule
from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.counting import count_grid
from erm_fast._search import selectors
from erm_fast._search.chunked import select_cut
from erm_fast._search.first_pass import first_pass
from erm_fast._search.key_ranges import CutSelector, Found, KeyRanges
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Side
from erm_fast.bounds._arguments import MAX_ROWS
from erm_fast.bounds._binomial import least_integer, log_cdf


class RateTarget(NamedTuple):
    """A floor on the share of the positives that is flagged, or a ceiling on that of other rows."""

    counted: selectors.Counted
    value: float
    delta: float | None
    stated: str  #: in the caller's terms, as the subject of a refusal

    @property
    def is_ceiling(self) -> bool:
        return self.counted != "positives"


class ChosenCut(NamedTuple):
    rule: Rule
    counts: Confusion
    size: SampleSize
    n_unlabelled: int = 0  #: rows that placed the cut, but are dropped from the counts
    unlabelled_flagged: int = 0


def rate_cut(sample: BinarySample, target: RateTarget, direction: Side) -> ChosenCut:
    found = select_cut(sample, partial(_selector, target, direction == "<="))
    found = _without_waste(sample, found, target) if target.delta is None else found
    dtype, scale = native(sample.dtypes[0]), sample.scales[0]
    rule = Rule.at_cut(found.ranges.low, found.best_cut.cut, direction == "<=", dtype, scale)
    rule = rule.up_to_neighbor() if target.is_ceiling else rule
    return ChosenCut(rule, found.best_cut.confusion, found.size)


def flag_rate_cut(
    sample: BinarySample, scored: BinarySample, target: RateTarget, direction: Side
) -> ChosenCut:
    """The rows of `scored` place the cut. Those that have a label, `sample`, are counted."""
    placed = rate_cut(scored, target, direction)
    rule, never = placed.rule, placed.rule.threshold is None
    cut = np.zeros(1, rule.dtype) if never else np.array([rule.threshold])
    cells, size = count_grid(sample, cut, [direction])
    tp, fp, fn, tn = (cell[0] for cell in cells)
    counts = Confusion(0, 0, tp + fn, fp + tn) if never else Confusion(tp, fp, fn, tn)
    if target.delta is None and size.n == placed.size.n:
        # With every label known, the cut can also leave out flags that would gain nothing.
        return rate_cut(sample, target, direction)
    flagged = int(placed.counts.fp - counts.tp - counts.fp)
    return ChosenCut(rule, counts, size, placed.size.n - size.n, flagged)


def require_rising_sample(sample: BinarySample, cuts: Sequence[ChosenCut]) -> None:
    """Refuse a marker that clearly falls, unless the counts at every cut show it rising."""
    if any(_is_in_doubt(cut.counts) for cut in cuts):
        # A long sample comes in buckets of neighbouring values, so nothing is sorted.
        ranges = next(first_pass(sample)).ranges
        require_rising(rank_statistic(ranges.neg, ranges.pos), "x", positive_class(sample))


def positive_class(sample: BinarySample) -> str:
    return f"the positive class ({show(sample.pair[-1])})"


def _is_in_doubt(counts: Confusion) -> bool:
    tp, fp, fn, tn = counts
    has_both = tp + fn > 0 and fp + tn > 0
    return has_both and rank_statistic(np.array([tn, fp]), np.array([fn, tp])) <= CLEARLY


def _without_waste(sample: BinarySample, found: Found, target: RateTarget) -> Found:
    """Move a cut that meets its target on the sample past the rows that gain it nothing.

    A guarantee keeps its cut, since on new rows that stretch holds both classes.
    """
    best = found.best_cut
    tp, fp, fn, tn = best.confusion
    # Without the other class, the sample cannot say that one rule is better.
    if not (tp + fn and fp + tn):
        return found
    kept: selectors.Counted = "positives" if target.is_ceiling else "negatives"
    allowed = int(fn if kept == "positives" else fp)
    tightest = partial(selectors.order_statistic, kept, allowed, best.flags_below)
    return select_cut(sample, lambda *_: tightest)


def _selector(
    target: RateTarget, flags_below: bool, ranges: KeyRanges, _: SampleSize
) -> CutSelector:
    allowed = _allowed_errors(target, int(selectors.mass_of(target.counted, ranges).sum()))
    return partial(selectors.order_statistic, target.counted, allowed, flags_below)


def _allowed_errors(target: RateTarget, n: int) -> int:
    counted, value, delta, stated = target
    if delta is None:
        if not n:
            raise NotCertifiable(f"{stated} needs {counted}, but the sample has none.")
        # Rates are compared as a reader would compute them, so 15 of 100 meets 0.15.
        if target.is_ceiling:
            return least_integer(lambda errors: errors / n > value, 0, n) - 1
        return least_integer(lambda errors: (n - errors) / n < value, 0, n) - 1
    rate = value if target.is_ceiling else min(1 - value, 1 - 2**-53)
    allowed: int = bounds.allowed_errors(n, rate, delta) if n else -1
    if allowed < 0:
        # Found with the test itself, since a formula for it can round to one row more or less.
        least = least_integer(lambda rows: log_cdf(0, rows, rate) <= np.log(delta), n, MAX_ROWS)
        raise NotCertifiable(
            f"{stated} needs at least {least:,} {counted}, and the sample has {n:,}. "
            "Add rows, or relax the target or delta."
        )
    return allowed
