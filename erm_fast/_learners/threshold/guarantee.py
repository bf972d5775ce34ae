"""Thresholds with a guaranteed false-positive rate, recall, precision or flag rate."""

from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from erm_fast import bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.exact import native, next_value
from erm_fast._inputs.opening import require_in_memory
from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.threshold.acceptance import Request, accept, read_candidates
from erm_fast._learners.threshold.ranking import Ranking
from erm_fast._learners.threshold.result import ThresholdFit, cut_fields
from erm_fast._learners.threshold.rule import Rule
from erm_fast._results.certificate import NotCertifiable, confidence, sampling
from erm_fast._results.record import Record, require
from erm_fast._search import selectors
from erm_fast._search.chunked import select_cut
from erm_fast._search.first_pass import sorted_classes
from erm_fast._search.key_ranges import CutSelector, Found, KeyRanges
from erm_fast._utils.arguments import (
    check_choice,
    read_integer,
    read_number,
    read_optional_delta,
    read_probability,
)
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Data, NanPolicy, Side
from erm_fast.bounds._binomial import least_integer

Metric = Literal["fpr", "recall", "precision", "flag_rate", "risk"]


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
    "risk": _Target("max_risk", "mean loss among accepted rows", True, "rows", False),
}


class Guarantee(Record):
    """With probability at least 1 − `delta`, the rule's true `metric` meets `target`.

    `str()` says it in a sentence, with what it assumes.

    Attributes
    ----------
    metric : {"fpr", "recall", "precision", "flag_rate", "risk"}
    target : float
        The least recall or precision, or the greatest value of the other metrics.
    delta : float or None
        With None, the target is met on the sample only.
    n : int
        The rows that bear on the metric: negatives for "fpr", positives for "recall", or else all.

    Examples
    --------
    >>> control_threshold(range(100), [0] * 100, max_fpr=0.1).guarantee
    Guarantee(fpr <= 0.1, delta=0.05, n=100)
    """

    metric: Metric
    target: float
    delta: float | None
    n: int
    _n_dropped: int
    _has_candidates: bool = False
    _loss_range: tuple[float, ...] = ()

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
        extra += ["the candidates were chosen without them"] * self._has_candidates
        if self._loss_range:
            extra += ["no loss can lie outside [{:g}, {:g}]".format(*self._loss_range)]
        return (
            f"With probability at least {confidence(self.delta)}, the true {claim} "
            f"{self.target!r}, {sampling(self.n, self._n_dropped, *extra, kind=kind.counted)}."
        )

    def _check(self) -> None:
        low, high = self._loss_range or (0, 1)
        require(low <= self.target <= high and self.n > 0, "its target is out of range")
        require(self.delta is None or 0 < self.delta < 1, "its delta is out of range")


class ControlledFit(ThresholdFit):
    """A `ThresholdFit` with a `guarantee`. Its risk and certificate describe plain error.

    Attributes
    ----------
    guarantee : Guarantee
        What `control_threshold` promises of the rule on new data.

    Examples
    --------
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
    candidates: Data = None,
    delta: float | None = 0.05,
    direction: Side = ">=",
    seed: int = 0,
    sample_weight: None = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ControlledFit:
    """A threshold whose true rate meets one target with probability at least 1 − `delta`.

    It flags as many rows as the target allows, or as few as a recall target does.

    Parameters
    ----------
    x : array-like of shape (n,)
        Scores: numbers, times, or levels in a declared order. Ties are fine.
    y : array-like of shape (n,)
        Two labels. A guaranteed flag rate uses them only for the counts that it reports.
    max_fpr, min_recall, min_precision, max_flag_rate : float, optional
        Give one. The flag rate is the share of all rows that are flagged: an alert budget.
    candidates : array-like, optional
        For `min_precision`: thresholds at which the test may start, with equal shares of `delta`.
        They must not come from these rows. The result may flag more than any of them.
    delta : float or None, default 0.05
        The chance that the guarantee fails. None meets the target on the sample only, with no
        needless error of either kind.
    direction : {">=", "<="}, default ">="
        The side of the threshold that is flagged.
    seed : int, default 0
        For `min_precision`: orders tied rows and picks the pilot rows. Trying several voids the
        guarantee.
    sample_weight : None
        Weights are refused, since a guarantee counts independent rows.
    pos_label : optional
        The positive label; not needed for bool, {0, 1} or {-1, 1}.
    nan_policy : {"raise", "omit"}, default "raise"
    n_threads : int, optional

    Returns
    -------
    ControlledFit
        A `ThresholdFit` with a `guarantee`.

    Raises
    ------
    NotCertifiable
        If the sample cannot support the target. The message says what it would take.

    Notes
    -----
    The rows must be independent draws, and the scores must come from a model that was not trained
    on them. Precision and the flag rate also need the prevalence that the rule will meet, so a
    stratified or rebalanced sample voids them.

    Examples
    --------
    >>> control_threshold(range(100), [0] * 100, max_fpr=0.1)
    ControlledFit(x >= 96, errors=4, n=100)
    >>> control_threshold(range(1000), [0] * 990 + [1] * 10, max_flag_rate=0.05)
    ControlledFit(x >= 962, errors=28, n=1000)
    """
    delta = read_optional_delta(delta)
    given: dict[Metric, float | None] = {
        "fpr": max_fpr,
        "recall": min_recall,
        "precision": min_precision,
        "flag_rate": max_flag_rate,
    }
    metric, target = _read_target(given, delta)
    lacks = None if metric == "precision" and delta else "min_precision and a delta"
    seed = check_options(direction, sample_weight, seed, candidates, lacks)
    if metric == "precision":
        require_in_memory("min_precision", "The other targets do.", x=x, y=y)
    sample = BinarySample(x, y, None, pos_label, nan_policy, n_threads)
    if metric == "precision":
        cut = _precise_cut(sample, Request(target, True, delta, seed), candidates, direction)
    else:
        cut = _rate_cut(sample, metric, target, delta, direction)
    tp, fp, fn, tn = cut.counts
    return ControlledFit(
        **cut_fields(cut.rule, cut.counts, cut.size, sample.pair),
        guarantee=Guarantee(
            metric=metric,
            target=target,
            delta=delta,
            n=int({"fpr": fp + tn, "recall": tp + fn}.get(metric, cut.size.n)),
            _n_dropped=cut.size.n_dropped,
            _has_candidates=candidates is not None,
        ),
    )


def check_options(
    direction: Side, sample_weight: None, seed: int, candidates: Data, lacks: str | None
) -> int:
    """Returns the seed. `lacks` names what the sequential test would need, if it will not run."""
    check_choice("direction", direction, (">=", "<="))
    if sample_weight is not None:
        raise ValueError("sample_weight is refused: a guarantee counts independent rows.")
    seed = read_integer("seed", seed, least=0)
    if lacks and (seed or candidates is not None):
        raise ValueError(f"{'seed' if seed else 'candidates'} has no effect except with {lacks}.")
    return seed


class _Cut(NamedTuple):
    rule: Rule
    counts: Confusion
    size: SampleSize


def _precise_cut(sample: BinarySample, request: Request, candidates: Data, direction: Side) -> _Cut:
    dtype, scale, flags_below = sample.dtypes[0], sample.scales[0], direction == "<="
    fixed = read_candidates(candidates, "x", dtype, scale, flags_below)
    rows, size = sorted_classes(sample)
    rule, flagged, fp = accept(Ranking.of_classes(rows, flags_below), request, fixed, dtype, scale)
    tp = flagged - fp
    return _Cut(rule, Confusion(tp, fp, len(rows.positives) - tp, len(rows.negatives) - fp), size)


def _rate_cut(
    sample: BinarySample, metric: Metric, target: float, delta: float | None, direction: Side
) -> _Cut:
    flags_below, is_ceiling = direction == "<=", _TARGETS[metric].is_ceiling
    found = select_cut(sample, partial(_selector, metric, target, delta, flags_below))
    found = _without_waste(sample, found, metric) if delta is None else found
    cut, counts = found.best_cut.cut, found.best_cut.confusion
    dtype, scale = native(sample.dtypes[0]), sample.scales[0]
    rule = Rule.at_cut(found.ranges.low, cut, flags_below, dtype, scale)
    return _Cut(rule.up_to_neighbor() if is_ceiling else rule, counts, found.size)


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


def _read_target(targets: dict[Metric, float | None], delta: float | None) -> tuple[Metric, float]:
    given = [(m, t) for m, t in targets.items() if t is not None]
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
