"""The cut for a false-positive rate, a recall or a flag rate: an order statistic of the scores."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels, bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.threshold.direction import (
    CLEARLY,
    cut_statistic,
    rank_statistic,
    require_rising,
)
from erm_fast._learners.threshold.rule import Rule
from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._risk.counting import count_grid
from erm_fast._search import levels
from erm_fast._search.minimise import find_cut
from erm_fast._search.sorting import distinct_values
from erm_fast._utils.kernel_types import Confusion, Counted, OrderStatistic, RowCounts
from erm_fast._utils.types import Array, Side
from erm_fast._values.exact import native, show
from erm_fast.bounds._arguments import MAX_ROWS
from erm_fast.bounds._binomial import least_integer, log_cdf

#: The check of a direction ranks a sample by buckets between this many of its rows.
_RANKED_ROWS = 1 << 12


class RateTarget(NamedTuple):
    """A floor on the share of the positives that is flagged, or a ceiling on that of other rows."""

    counted: Counted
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
    allowed = partial(_allowed_errors, sample, target)
    cut = _order_statistic(sample, target.counted, allowed, direction)
    tp, fp, fn, tn = cut.counts
    # A cut that meets its target on the sample moves past the rows that gain it nothing. A
    # guarantee keeps its cut, since on new rows that stretch holds both classes. And without the
    # other class, the sample cannot say that one rule is better.
    if target.delta is None and tp + fn and fp + tn:
        kept: Counted = "positives" if target.is_ceiling else "negatives"
        cut = _order_statistic(sample, kept, lambda *_: fn if target.is_ceiling else fp, direction)
    return ChosenCut(cut.rule.up_to_neighbor(), cut.counts, cut.size) if target.is_ceiling else cut


def _order_statistic(
    sample: BinarySample,
    counted: Counted,
    allowed: Callable[[RowCounts, int, int], int],
    direction: Side,
) -> ChosenCut:
    """The cut that misses at most `allowed` positives, or flags that many others, with no slack."""
    goal = OrderStatistic(counted, (direction == "<=") != (counted == "positives"), allowed)
    _, found, size, dtype, scale = find_cut(sample, goal)
    above, below, counts = found.threshold, found.neighbor, found.counts
    if direction == ">=":
        return ChosenCut(Rule(">=", above, below, native(dtype), scale), counts, size)
    flipped = Confusion(counts.fn, counts.tn, counts.tp, counts.fp)
    return ChosenCut(Rule("<=", below, above, native(dtype), scale), flipped, size)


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
        counts = _counts_in_order(sample)
        require_rising(rank_statistic(counts[0::2], counts[1::2]), "x", positive_class(sample))


def _counts_in_order(sample: BinarySample) -> Array:
    """The classes' rows at each value; or for a long sample, at and between some of its values."""
    if sample.lazy is None and sample.rows.size() <= 4 * _RANKED_ROWS:
        values, _ = distinct_values(sample)
        return np.column_stack([values.neg, values.pos]).ravel()
    (drawn,), _, _ = levels.draw(sample.source, range(1), _RANKED_ROWS)
    keys = np.unique(np.append(_kernels.to_keys(drawn), 0))
    count = partial(BucketTotals.between, levels.divide(np.column_stack([keys, keys]), 1))
    totals: BucketTotals = sample.source.reduce(count, BucketTotals.merge, cost=4)
    return totals.counts


def positive_class(sample: BinarySample) -> str:
    return f"the positive class ({show(sample.pair[-1])})"


def _is_in_doubt(counts: Confusion) -> bool:
    tp, fp, fn, tn = map(int, counts)
    return tp + fn > 0 and fp + tn > 0 and cut_statistic(tp, fp, fn, tn) <= CLEARLY


def _allowed_errors(
    sample: BinarySample, target: RateTarget, row_counts: RowCounts, negatives: int, positives: int
) -> int:
    sample.accept(row_counts, 0.0)  # a fault in the rows is reported before a lack of them
    counted = target.counted
    return _allowed_among(
        target, negatives * (counted != "positives") + positives * (counted != "negatives")
    )


@lru_cache(maxsize=256)
def _allowed_among(target: RateTarget, n: int) -> int:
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
