"""Thresholds with a guaranteed false-positive rate, recall, precision or flag rate."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.sample import require_in_memory
from erm_fast._learners.threshold.acceptance import Request, accept
from erm_fast._learners.threshold.candidates import read_candidates
from erm_fast._learners.threshold.ranking import RankedLosses
from erm_fast._learners.threshold.rate_cut import (
    RateTarget,
    Unlabelled,
    flag_rate_cut,
    positive_class,
    rate_cut,
    require_rising_sample,
)
from erm_fast._learners.threshold.result import ThresholdFit, as_cut, fit_fields
from erm_fast._results.certificate import NotCertifiable, confidence, sampling
from erm_fast._results.record import Record, require
from erm_fast._results.rule_model import Compare
from erm_fast._search.sorting import sorted_classes
from erm_fast._utils.arguments import (
    check_choice,
    read_number,
    read_optional_delta,
    read_probability,
)
from erm_fast._utils.kernel_types import Confusion, Counted, Cut, cells_of
from erm_fast._utils.types import Array, Data, NanPolicy, Side
from erm_fast._values.exact import next_value, show

Metric = Literal["fpr", "recall", "precision", "flag_rate", "risk"]


class _Target(NamedTuple):
    argument: str
    title: str
    is_ceiling: bool
    counted: Counted  #: the rows that bear on it
    needs_prevalence: bool


_TARGETS: dict[Metric, _Target] = {
    "fpr": _Target("max_fpr", "false-positive rate", True, "negatives", False),
    "recall": _Target("min_recall", "recall", False, "positives", False),
    "precision": _Target("min_precision", "precision", False, "rows", True),
    "flag_rate": _Target("max_flag_rate", "share of rows flagged", True, "rows", True),
    "risk": _Target("max_risk", "mean loss among accepted rows", True, "rows", False),
}
_METRICS = tuple(_TARGETS)
_ALL_LABELLED = Unlabelled()


class Guarantee(Record):
    """With probability at least 1 − `delta`, the rule's true `metric` meets `target`.

    `str()` says it in a sentence, with the positive class and what it assumes.

    Attributes
    ----------
    metric : {"fpr", "recall", "precision", "flag_rate", "risk"}
    target : float
        The least recall or precision, or the greatest value of the other metrics.
    delta : float or None
        With None, the target is met on the sample only.
    n : int
        The rows that bear on the metric: negatives for "fpr", positives for "recall", or else all.
        For "flag_rate", that includes the rows with no label.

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
    _positive: str = ""  #: the positive label, as it prints
    _n_unlabelled: int = 0  #: of the n rows

    def __repr__(self) -> str:
        sign = "<=" if _TARGETS[self.metric].is_ceiling else ">="
        return f"Guarantee({self.metric} {sign} {self.target!r}, delta={self.delta}, n={self.n})"

    def __str__(self) -> str:
        kind = _TARGETS[self.metric]
        claim = f"{kind.title} is at {'most' if kind.is_ceiling else 'least'} {self.target!r}"
        claim += self._class_note()
        if self.delta is None:
            return f"On this sample, the {claim}; nothing is promised for new data."
        extra = ["their classes were not rebalanced"] * kind.needs_prevalence
        extra += ["the candidates were chosen without them"] * self._has_candidates
        if self._loss_range:
            extra += ["no loss can lie outside [{:.15g}, {:.15g}]".format(*self._loss_range)]
        return (
            f"With probability at least {confidence(self.delta)}, the true {claim}, "
            f"{self._assumptions(self.n, kind.counted, *extra)}."
        )

    def _class_note(self) -> str:
        return f" (the positive class is {self._positive})" if self._positive else ""

    def _assumptions(self, n: int, counted: str, *extra: str) -> str:
        text = sampling(n, 0, "the scores were not fitted to them", *extra, kind=counted)
        if self._n_dropped:
            covered = "rows with a score" if self._n_unlabelled else "complete rows"
            text += (
                f"; it covers {covered} only ({self._n_dropped:,} dropped), which stand for all "
                "rows only if values are missing completely at random"
            )
        return text

    def _check(self) -> None:
        low, high = self._loss_range or (0, 1)
        require(low <= self.target <= high and self.n > 0, "its target is out of range")
        require(self.delta is None or 0 < self.delta < 1, "its delta is out of range")
        require(0 <= self._n_unlabelled < self.n, "its counts are wrong")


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
    _unlabelled_flagged: int = 0

    @property
    def flag_rate(self) -> float:
        """The share of rows that the rule flags, with any unlabelled ones that placed its cut."""
        flagged = self.tp + self.fp + self._unlabelled_flagged
        return flagged / (self.n + self.guarantee._n_unlabelled)

    def _check(self) -> None:
        super()._check()
        unlabelled = self.guarantee._n_unlabelled
        require(0 <= self._unlabelled_flagged <= unlabelled, "its counts are wrong")

    def _promise(self) -> str:
        if unlabelled := self.guarantee._n_unlabelled:
            return (
                f"{self.guarantee} That counts {unlabelled:,} rows with no label, of which "
                f"{self._unlabelled_flagged:,} are flagged. The lines below leave them out."
            )
        return str(self.guarantee)

    def _condition(self) -> Compare | None:
        condition, dtype = super()._condition(), np.dtype(self._dtype)
        is_ceiling = _TARGETS[self.guarantee.metric].is_ceiling
        if condition is None or not is_ceiling or self.neighbor is None:
            return condition
        upward = self.direction == ">="
        # A threshold one tick past its neighbour would be rounded onto it by whoever reads it.
        if _has_fine_steps(dtype) and self.threshold == next_value(self.neighbor, upward):
            return Compare(0, ">" if upward else "<", self.neighbor)
        # An estimator's cut lies a little past its neighbour, and a narrower float may join them.
        return condition._replace(excluded=self.neighbor) if dtype.kind == "f" else condition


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
    direction: Side | None = None,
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
        Two labels. A guaranteed flag rate uses them only for the counts that it reports, so under
        `nan_policy="omit"` a row with no label still counts towards it.
    max_fpr, min_recall, min_precision, max_flag_rate : float, optional
        Give one. The flag rate is the share of all rows that are flagged: an alert budget.
    candidates : array-like, optional
        For `min_precision`: thresholds at which the test may start, with equal shares of `delta`.
        They must not come from these rows. The result may flag more than any of them.
    delta : float or None, default 0.05
        The chance that the guarantee fails. None meets the target on the sample only, with no
        needless error of either kind.
    direction : {">=", "<="}, optional
        The side of the threshold that is flagged. By default it is ">=", and a sample that clearly
        points the other way is refused.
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
        If the sample cannot support the target. The message says what it would take. Also if no
        `direction` is given, and low values clearly mark the positive class.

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
    metric, target = _read_target((max_fpr, min_recall, min_precision, max_flag_rate), delta)
    lacks = None if metric == "precision" and delta else "min_precision and a delta"
    side = read_options(direction, sample_weight, candidates, lacks)
    if metric == "precision":
        require_in_memory("min_precision", "The other targets do.", x=x, y=y)
    sample = BinarySample(x, y, None, pos_label, nan_policy, n_threads)
    if metric == "precision":
        assumed = None if direction else ("x", positive_class(sample))
        cut = _precise_cut(sample, Request(target, True, delta, assumed), candidates, side)
        return controlled_fit(sample, cut, metric, target, delta, candidates is not None)
    rate, unlabelled = _rate_target(metric, target, delta), _ALL_LABELLED
    if metric == "flag_rate" and nan_policy == "omit":
        # The rows that have been labelled are seldom a random part of those that were scored.
        blank = points.apply(_all_negative, x, np.dtype(bool))
        scored = BinarySample(x, blank, None, None, "omit", n_threads)
        cut, unlabelled = flag_rate_cut(sample, scored, rate, side)
    else:
        cut = rate_cut(sample, rate, side)
    if direction is None:
        require_rising_sample(sample, [cut])
    return controlled_fit(sample, cut, metric, target, delta, False, unlabelled)


@lru_cache(maxsize=64)
def _rate_target(metric: Metric, target: float, delta: float | None) -> RateTarget:
    kind, level = _TARGETS[metric], "" if delta is None else f" at {confidence(delta)} confidence"
    return RateTarget(kind.counted, target, delta, f"{kind.argument}={target!r}{level}")


def read_options(
    direction: Side | None, sample_weight: None, candidates: Data = None, lacks: str | None = None
) -> Side:
    """The side to flag. `lacks` names what the fixed-sequence test needs, if it will not run."""
    if direction is not None:
        check_choice("direction", direction, (">=", "<="))
    if sample_weight is not None:
        raise ValueError("sample_weight is refused: a guarantee counts independent rows.")
    if lacks and candidates is not None:
        raise ValueError(f"candidates has no effect except with {lacks}.")
    return direction or ">="


def controlled_fit(
    sample: BinarySample,
    cut: Cut,
    metric: Metric,
    target: float,
    delta: float | None,
    has_candidates: bool = False,
    unlabelled: Unlabelled = _ALL_LABELLED,
) -> ControlledFit:
    tp, fp, fn, tn = cells_of(cut)
    extra = unlabelled.rows
    guarantee = {
        "metric": metric,
        "target": target,
        "delta": delta,
        "n": fp + tn if metric == "fpr" else tp + fn if metric == "recall" else cut["n"] + extra,
        "_n_dropped": cut["n_dropped"] - extra,
        "_has_candidates": has_candidates,
        "_positive": show(sample.pair[-1]),
        "_n_unlabelled": extra,
    }
    fields = fit_fields(cut, sample.pair)
    fields["guarantee"] = Guarantee._as_given(guarantee)
    fields["_unlabelled_flagged"] = unlabelled.flagged
    return ControlledFit._as_given(fields)


def _all_negative(x: Data) -> Array:
    return np.zeros(len(x), bool)


def _precise_cut(sample: BinarySample, request: Request, candidates: Data, side: Side) -> Cut:
    dtype, scale, flags_below = sample.dtypes[0], sample.scales[0], side == "<="
    fixed = read_candidates(candidates, "x", dtype, scale, flags_below)
    rows, size = sorted_classes(sample)
    ranked = RankedLosses.of_classes(rows, flags_below)
    rule, flagged, fp = accept(ranked, request, fixed, dtype, scale)
    tp = flagged - fp
    counts = Confusion(tp, fp, len(rows.positives) - tp, len(rows.negatives) - fp)
    return as_cut(rule, counts, size)


def _read_target(given: tuple[Any, ...], delta: float | None) -> tuple[Metric, float]:
    """`given` follows the order of `_TARGETS`."""
    chosen = [i for i in range(len(given)) if given[i] is not None]
    if len(chosen) != 1:
        raise ValueError(
            "Give exactly one of max_fpr, min_recall, min_precision and max_flag_rate."
        )
    metric, value = _METRICS[chosen[0]], given[chosen[0]]
    kind = _TARGETS[metric]
    name = kind.argument
    if (target := read_number(name, value)) != (0 if kind.is_ceiling else 1):
        return metric, read_probability(name, value)
    if delta is not None:
        raise NotCertifiable(
            f"No sample can guarantee {name}={target:g}. Allow some errors, or pass delta=None."
        )
    return metric, target
