"""The cut for a false-positive rate, a recall or a flag rate: an order statistic of the scores."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels, bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._learners.threshold.direction import (
    CLEARLY,
    cut_statistic,
    rank_statistic,
    require_rising,
)
from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._risk.counting import count_grid
from erm_fast._search import levels
from erm_fast._search.minimise import find_cut
from erm_fast._search.sorting import distinct_values
from erm_fast._utils.kernel_types import Counted, Cut, OrderStatistic, cells_of
from erm_fast._utils.types import Array, Side, make
from erm_fast._values.exact import next_value, show
from erm_fast._values.scales import levels_of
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

    @property
    def error_rate(self) -> float:
        return self.value if self.is_ceiling else min(1 - self.value, 1 - 2**-53)


class Unlabelled(NamedTuple):
    """Rows that placed a cut, but are dropped from its counts."""

    rows: int = 0
    flagged: int = 0


def rate_cut(sample: BinarySample, target: RateTarget, direction: Side) -> Cut:
    counted, is_ceiling = target.counted, target.is_ceiling
    cut = _order_statistic(sample, counted, partial(_allowed_or_none, target), direction)
    tp, fp, fn, tn = cells_of(cut)
    n = (fp + tn) * (counted != "positives") + (tp + fn) * (counted != "negatives")
    if _allowed_errors(target, n) < 0:
        raise _too_few(target, n)
    # A cut that meets its target on the sample moves past the rows that gain it nothing. A
    # guarantee keeps its cut, since on new rows that stretch holds both classes. And without the
    # other class, the sample cannot say that one rule is better.
    if target.delta is None and tp + fn and fp + tn:
        kept: Counted = "positives" if is_ceiling else "negatives"
        cut = _order_statistic(sample, kept, lambda _: fn if is_ceiling else fp, direction)
    if is_ceiling:
        _reach_neighbor(cut)
    return cut


def _order_statistic(
    sample: BinarySample, counted: Counted, allowed: Callable[[int], int], direction: Side
) -> Cut:
    """The cut that misses at most `allowed` positives, or flags that many others, with no slack."""
    from_bottom = (direction == "<=") != (counted == "positives")
    _, cut = find_cut(sample, make(OrderStatistic, (counted, from_bottom, allowed)))
    cut["direction"] = "<=" if direction == "<=" else ">="
    if direction == "<=":
        cut["threshold"], cut["neighbor"] = cut["neighbor"], cut["threshold"]
        cut["fn"], cut["tn"], cut["tp"], cut["fp"] = cells_of(cut)
    return cut


def _reach_neighbor(cut: Cut) -> None:
    """Make it flag every value strictly past its neighbour."""
    threshold = next_value(cut["neighbor"], cut["direction"] == ">=")
    levels = levels_of(cut["_scale"])
    if threshold is None or (levels is not None and threshold == len(levels)):
        cut["direction"], threshold, cut["neighbor"] = "never", None, None
    cut["threshold"] = threshold


def flag_rate_cut(
    sample: BinarySample, scored: BinarySample, target: RateTarget, direction: Side
) -> tuple[Cut, Unlabelled]:
    """The rows of `scored` place the cut. Those that have a label, `sample`, are counted."""
    cut = rate_cut(scored, target, direction)
    never = cut["threshold"] is None
    grid = np.zeros(1, cut["_dtype"]) if never else np.array([cut["threshold"]])
    cells, size = count_grid(sample, grid, [direction])
    if target.delta is None and size.n == cut["n"]:
        # With every label known, the cut can also leave out flags that would gain nothing.
        return rate_cut(sample, target, direction), Unlabelled()
    tp, fp, fn, tn = (int(cell[0]) for cell in cells)
    tp, fp, fn, tn = (0, 0, tp + fn, fp + tn) if never else (tp, fp, fn, tn)
    unlabelled = Unlabelled(cut["n"] - size.n, cut["fp"] - tp - fp)
    cut.update({"tp": tp, "fp": fp, "fn": fn, "tn": tn, "n": size.n, "n_dropped": size.n_dropped})
    return cut, unlabelled


def require_rising_sample(sample: BinarySample, cuts: Sequence[Cut]) -> None:
    """Refuse a marker that clearly falls, unless the counts at every cut show it rising."""
    for tp, fp, fn, tn in map(cells_of, cuts):
        if tp + fn and fp + tn and cut_statistic(tp, fp, fn, tn) <= CLEARLY:
            counts = _counts_in_order(sample)
            require_rising(rank_statistic(counts[0::2], counts[1::2]), "x", positive_class(sample))
            return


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


def _allowed_or_none(target: RateTarget, n: int) -> int:
    """A search goes on with too few rows, so that a fault in them is reported first."""
    return max(_allowed_errors(target, n), 0)


@lru_cache(maxsize=256)
def _allowed_errors(target: RateTarget, n: int) -> int:
    """Among `n` counted rows. It is -1 if they are too few."""
    if not n:
        return -1
    if target.delta is not None:
        return bounds.allowed_errors(n, target.error_rate, target.delta)
    # Rates are compared as a reader would compute them, so 15 of 100 meets 0.15.
    if target.is_ceiling:
        return least_integer(lambda errors: errors / n > target.value, 0, n) - 1
    return least_integer(lambda errors: (n - errors) / n < target.value, 0, n) - 1


def _too_few(target: RateTarget, n: int) -> NotCertifiable:
    counted, _, delta, stated = target
    if delta is None:
        return NotCertifiable(f"{stated} needs {counted}, but the sample has none.")
    # Found with the test itself, since a formula for it can round to one row more or less.
    rate, log_delta = target.error_rate, np.log(delta)
    least = least_integer(lambda rows: log_cdf(0, rows, rate) <= log_delta, n, MAX_ROWS)
    return NotCertifiable(
        f"{stated} needs at least {least:,} {counted}, and the sample has {n:,}. "
        "Add rows, or relax the target or delta."
    )
