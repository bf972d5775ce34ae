"""Thresholds with a guaranteed false-positive rate, recall, precision or flag rate."""

from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from erm_fast import bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.exact import native, next_value
from erm_fast._inputs.opening import require_in_memory
from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.threshold import precision
from erm_fast._learners.threshold.result import ThresholdFit, cut_fields
from erm_fast._learners.threshold.rule import Rule
from erm_fast._learners.threshold.shortfall import explain_shortfall
from erm_fast._learners.threshold.summary import is_constant
from erm_fast._results.certificate import NotCertifiable, confidence, sampling
from erm_fast._results.record import Record, require
from erm_fast._search import selectors
from erm_fast._search.chunked import select_cut
from erm_fast._search.first_pass import distinct_values
from erm_fast._search.key_ranges import CutSelector, Found, KeyRanges
from erm_fast._utils.arguments import check_choice, read_integer, read_number, read_probability
from erm_fast._utils.kernel_types import BestCut
from erm_fast._utils.types import OPPOSITE, Data, NanPolicy, Side
from erm_fast.bounds._binomial import least_integer

Metric = Literal["fpr", "recall", "precision", "flag_rate"]


class _Target(NamedTuple):
    argument: str
    words: str
    is_ceiling: bool
    counted: selectors.Counted  #: the rows that bear on it
    needs_prevalence: bool


_TARGETS: dict[Metric, _Target] = {
    "fpr": _Target("max_fpr", "false-positive rate", True, "negatives", False),
    "recall": _Target("min_recall", "recall", False, "positives", False),
    "precision": _Target("min_precision", "precision", False, "rows", True),
    "flag_rate": _Target("max_flag_rate", "share of rows flagged", True, "rows", True),
}


class Guarantee(Record):
    """With probability at least 1 − `delta`, the rule's true `metric` meets `target`.

    `metric` is "fpr", "recall", "precision" or "flag_rate", and `n` counts the rows that bear on
    it. With `delta` None, the target is met on the sample only. `str()` says it in a sentence.

    >>> control_threshold(range(100), [0] * 100, max_fpr=0.1).guarantee
    Guarantee(fpr <= 0.1, delta=0.05, n=100)
    """

    metric: Metric
    target: float
    delta: float | None
    n: int
    _n_dropped: int

    def __repr__(self) -> str:
        sign = "<=" if _TARGETS[self.metric].is_ceiling else ">="
        return f"Guarantee({self.metric} {sign} {self.target!r}, delta={self.delta}, n={self.n})"

    def __str__(self) -> str:
        kind = _TARGETS[self.metric]
        claim = f"{kind.words} is at {'most' if kind.is_ceiling else 'least'}"
        if self.delta is None:
            return f"On this sample, the {claim} {self.target!r}; nothing is promised for new data."
        extra = ["the scores were not fitted to them"]
        extra += ["their classes were not rebalanced"] * kind.needs_prevalence
        return (
            f"With probability at least {confidence(self.delta)}, the true {claim} "
            f"{self.target!r}, {sampling(self.n, self._n_dropped, *extra, kind=kind.counted)}."
        )

    def _check(self) -> None:
        require(0 <= self.target <= 1 and self.n > 0, "its target is out of range")
        require(self.delta is None or 0 < self.delta < 1, "its delta is out of range")


class ControlledFit(ThresholdFit):
    """A `ThresholdFit` with a `guarantee`. Its risk and certificate describe plain error.

    >>> fit = control_threshold(range(100), [0] * 100, max_fpr=0.1)
    >>> fit.fp, fit.guarantee.target
    (4, 0.1)
    """

    guarantee: Guarantee

    def _promise(self) -> str:
        return str(self.guarantee)

    def _comparison(self) -> tuple[str, Any]:
        # A threshold one tick past its neighbour would be rounded onto it by whoever reads it.
        if _TARGETS[self.guarantee.metric].is_ceiling and _has_fine_steps(np.dtype(self._dtype)):
            upward = self.direction == ">="
            if self.neighbor is not None and self.threshold == next_value(self.neighbor, upward):
                return self.direction[0], self.neighbor
        return super()._comparison()


def _has_fine_steps(dtype: np.dtype[Any]) -> bool:
    """Whether these are floats, or times in fractions of a second."""
    if dtype.kind in "Mm":
        return np.datetime_data(dtype)[0] in ("ms", "us", "ns", "ps", "fs", "as")
    return dtype.kind == "f"


def control_threshold(
    x: Data,
    y: Data,
    *,
    max_fpr: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    max_flag_rate: float | None = None,
    delta: float | None = 0.05,
    direction: Side = ">=",
    seed: int = 0,
    sample_weight: None = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ControlledFit:
    """A threshold whose true rate meets one target with probability at least 1 − `delta`.

    It flags as many positives as an FPR, precision or flag-rate target allows, or as few
    negatives as a recall target does. `delta=None` meets the target on the sample only, with no
    needless error of either kind.
    `seed` orders tied scores for a precision guarantee: never retry it. Raises
    `NotCertifiable` when the sample is too small. The scores must come from a model that was not
    trained on these rows.

    >>> control_threshold(range(100), [0] * 100, max_fpr=0.1)
    ControlledFit(x >= 96, errors=4, n=100)
    """
    delta = None if delta is None else read_probability("delta", delta)
    metric, target = _read_target((max_fpr, min_recall, min_precision, max_flag_rate), delta)
    check_choice("direction", direction, (">=", "<="))
    if sample_weight is not None:
        raise ValueError("sample_weight is refused: a guarantee counts independent rows.")
    if read_integer("seed", seed, least=0) and (metric != "precision" or delta is None):
        raise ValueError("seed has no effect except with min_precision and a delta.")
    if metric == "precision":
        require_in_memory("min_precision", "The other targets do.", x=x, y=y)
    flags_below, is_ceiling = direction == "<=", _TARGETS[metric].is_ceiling
    sample = BinarySample(x, y, None, pos_label, nan_policy, n_threads)
    if metric == "precision":
        ranges, size = distinct_values(sample)
        found = Found(0, ranges, _precise_cut(ranges, flags_below, target, delta, seed), size)
    else:
        found = select_cut(sample, partial(_selector, metric, target, delta, flags_below))
        found = _without_waste(sample, found, metric) if delta is None else found
    best, size = found.best_cut, found.size
    tp, fp, fn, tn = best.confusion
    n = int({"fpr": fp + tn, "recall": tp + fn}.get(metric, size.n))
    rule = Rule.at_cut(
        found.ranges.low, best.cut, flags_below, native(sample.dtypes[0]), sample.scales[0]
    )
    rule = rule.up_to_neighbor() if is_ceiling else rule
    better = None
    # A precision target that flags everyone has all the recall that there is.
    if metric != "precision" and is_constant(best.confusion):
        rival = select_cut(sample, partial(_selector, metric, target, delta, not flags_below))
        other = rival.best_cut.confusion
        if other.tp > tp if is_ceiling else other.fp < fp:
            better = OPPOSITE[direction]
    return ControlledFit(
        **cut_fields(rule, best.confusion, size, sample.pair, better_direction=better),
        guarantee=Guarantee(
            metric=metric, target=target, delta=delta, n=n, _n_dropped=size.n_dropped
        ),
    )


def _without_waste(sample: BinarySample, found: Found, metric: Metric) -> Found:
    """Move a cut that meets its target on the sample past the rows that gain it nothing.

    A guarantee keeps its cut, since on new rows that stretch holds both classes.
    """
    best = found.best_cut
    tp, fp, fn, tn = best.confusion
    # Without the other class, the sample cannot say that one rule is better.
    if not (tp + fn and fp + tn):
        return found
    kept: selectors.Counted = "positives" if _TARGETS[metric].is_ceiling else "negatives"
    allowed = int(fn if kept == "positives" else fp)
    tightest = partial(selectors.order_statistic, kept, allowed, best.flags_below)
    return select_cut(sample, lambda *_: tightest)


def _selector(
    metric: Metric,
    target: float,
    delta: float | None,
    flags_below: bool,
    ranges: KeyRanges,
    _: SampleSize,
) -> CutSelector:
    kind = _TARGETS[metric]
    n = int(selectors.mass_of(kind.counted, ranges).sum())
    allowed = _allowed_errors(kind, n, target, delta)
    return partial(selectors.order_statistic, kind.counted, allowed, flags_below)


def _read_target(targets: tuple[float | None, ...], delta: float | None) -> tuple[Metric, float]:
    given = [(m, t) for m, t in zip(_TARGETS, targets, strict=True) if t is not None]
    if len(given) != 1:
        raise ValueError(
            "Give exactly one of max_fpr, min_recall, min_precision and max_flag_rate."
        )
    metric, name = given[0][0], _TARGETS[given[0][0]].argument
    target = read_number(name, given[0][1])
    if target != (0 if _TARGETS[metric].is_ceiling else 1):
        return metric, read_probability(name, given[0][1])
    if delta is not None:
        raise NotCertifiable(
            f"No sample can guarantee {name}={target:g}. Allow some errors, or pass delta=None."
        )
    return metric, target


def _allowed_errors(kind: _Target, n: int, target: float, delta: float | None) -> int:
    rate = target if kind.is_ceiling else min(1 - target, 1 - 2**-53)
    if delta is None:
        if not n:
            raise NotCertifiable(f"{kind.argument} needs {kind.counted}, but y holds none.")
        # Rates are compared as a reader would compute them, so 15 of 100 meets 0.15.
        if kind.is_ceiling:
            return least_integer(lambda errors: errors / n > target, 0, n) - 1
        return least_integer(lambda errors: (n - errors) / n < target, 0, n) - 1
    allowed: int = bounds.allowed_errors(n, rate, delta) if n else -1
    if allowed < 0:
        raise NotCertifiable(
            f"{kind.argument}={target!r} at {confidence(delta)} confidence needs at least "
            f"{bounds.pac_sample_size(rate, delta)} {kind.counted}, and the sample has {n}. "
            "Add rows, or relax the target or delta."
        )
    return allowed


def _precise_cut(
    ranges: KeyRanges, flags_below: bool, target: float, delta: float | None, seed: int
) -> BestCut:
    order = slice(None, None, 1 if flags_below else -1)
    neg, pos = ranges.neg[order].astype(np.int64), ranges.pos[order].astype(np.int64)
    if delta is None:
        tp = pos.cumsum()
        met = tp * (tp / (tp + neg.cumsum()) >= target)
        flagged = int(met.argmax()) + 1 if met.any() else 0
    else:
        flagged = precision.certified_blocks(neg, pos, target, delta, seed)
    if not flagged:
        raise NotCertifiable(explain_shortfall(neg, pos, target, delta))
    return selectors.cut_at(ranges, flagged if flags_below else len(neg) - flagged, flags_below)
