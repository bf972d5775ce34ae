"""Thresholds with a guaranteed false-positive rate, recall or precision."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from . import _precision, bounds
from ._certificate import NotCertifiable, confidence, sampling
from ._cut import ThresholdFit, count_fields, rule_fields
from ._gate.binary import BinarySample
from ._gate.exact import native, next_value
from ._gate.rows import Extent
from ._kernels import from_keys
from ._options import check_choice, read_integer, read_number, read_probability
from ._record import Record, require
from ._search import judges
from ._search.search import RowStore, search
from ._search.spans import Judge, Spans, Verdict
from ._search.survey import distinct_values, survey
from ._search.window import JudgeMaker, search_window
from ._types import Data, NanPolicy, Side
from .bounds._binomial import least_integer

Metric = Literal["fpr", "recall", "precision"]
_ARGUMENTS: dict[Metric, str] = {
    "fpr": "max_fpr",
    "recall": "min_recall",
    "precision": "min_precision",
}


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Guarantee(Record):
    """With probability at least 1 − `delta`, the rule's true `metric` meets `target`.

    `metric` is "fpr", "recall" or "precision", and `n` counts the rows that bear on it. With
    `delta` None, the target is met on the sample only. `str()` says it in a sentence.

    >>> control_threshold(range(100), [0] * 100, max_fpr=0.1).guarantee
    Guarantee(fpr <= 0.1, delta=0.05, n=100)
    """

    metric: Metric
    target: float
    delta: float | None
    n: int
    _n_dropped: int

    def __repr__(self) -> str:
        sign = "<=" if self.metric == "fpr" else ">="
        return f"Guarantee({self.metric} {sign} {self.target!r}, delta={self.delta}, n={self.n})"

    def __str__(self) -> str:
        claim = (
            "false-positive rate is at most"
            if self.metric == "fpr"
            else (f"{self.metric} is at least")
        )
        if self.delta is None:
            return f"On this sample, the {claim} {self.target!r}; nothing is promised for new data."
        extra = ["the scores were not fitted to them"]
        extra += ["their classes were not rebalanced"] * (self.metric == "precision")
        kind = {"fpr": "negatives", "recall": "positives"}.get(self.metric, "rows")
        return (
            f"With probability at least {confidence(self.delta)}, the true {claim} "
            f"{self.target!r}, {sampling(self.n, self._n_dropped, *extra, kind=kind)}."
        )

    def _check(self) -> None:
        require(0 <= self.target <= 1 and self.n > 0, "its target is out of range")
        require(self.delta is None or 0 < self.delta < 1, "its delta is out of range")


@dataclass(frozen=True, eq=False, repr=False, init=False)
class ControlledFit(ThresholdFit):
    """A `ThresholdFit` with a `guarantee`. Its risk and certificate describe plain error.

    >>> fit = control_threshold(range(100), [0] * 100, max_fpr=0.1)
    >>> fit.fp, fit.guarantee.target
    (4, 0.1)
    """

    guarantee: Guarantee


def control_threshold(
    x: Data,
    y: Data,
    *,
    max_fpr: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    delta: float | None = 0.05,
    direction: Side = ">=",
    seed: int = 0,
    sample_weight: None = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ControlledFit:
    """A threshold whose true rate meets one target with probability at least 1 − `delta`.

    It flags as many positives as an FPR or precision target allows, or as few negatives as a
    recall target does. `delta=None` meets the target on the sample only. `seed` orders tied
    scores for a precision guarantee: never retry it. Raises `NotCertifiable` when the sample is
    too small. The scores must come from a model that was not trained on these rows.

    >>> control_threshold(range(100), [0] * 100, max_fpr=0.1)
    ControlledFit(x >= 96, errors=4, n=100)
    """
    delta = None if delta is None else read_probability("delta", delta)
    metric, target = _read_target((max_fpr, min_recall, min_precision), delta)
    check_choice("direction", direction, (">=", "<="))
    if sample_weight is not None:
        raise ValueError("sample_weight is refused: a guarantee counts independent rows.")
    if read_integer("seed", seed, least=0) and (metric != "precision" or delta is None):
        raise ValueError("seed has no effect except with min_precision and a delta.")
    streams, upward = metric != "precision", direction == "<="
    sample = BinarySample(x, y, None, pos_label, nan_policy, n_threads, streams=streams)
    if metric == "precision":
        spans, extent = distinct_values(sample)
        verdict = _precise_cut(spans, upward, target, delta, seed)
    else:
        spans, verdict, extent = _select(sample, partial(_judge, metric, target, delta, upward))
    tp, fp, fn, tn = verdict.confusion
    n = int({"fpr": fp + tn, "recall": tp + fn}.get(metric, extent.n))
    return ControlledFit._new(
        **count_fields(verdict.confusion, extent, sample.pair, "error"),
        **_rule(spans, verdict, native(sample.dtypes[0]), strict=metric == "fpr"),
        guarantee=Guarantee._new(
            metric=metric, target=target, delta=delta, n=n, _n_dropped=extent.n_dropped
        ),
    )


def _select(sample: BinarySample, make_judge: JudgeMaker) -> tuple[Spans, Verdict, Extent]:
    if quick := search_window(sample, make_judge):
        return quick
    spans, extent = next(survey(sample))
    judge = make_judge(spans, extent)
    return *search(RowStore(sample, 0, extent.n), spans, judge, judge(spans)), extent


def _judge(
    metric: Metric, target: float, delta: float | None, upward: bool, spans: Spans, _: Extent
) -> Judge:
    n = int((spans.neg if metric == "fpr" else spans.pos).sum())
    allowed = _allowed_errors(metric, n, target, delta)
    return partial(judges.order_statistic, metric == "recall", allowed, upward)


def _read_target(targets: tuple[float | None, ...], delta: float | None) -> tuple[Metric, float]:
    given = [(m, t) for m, t in zip(_ARGUMENTS, targets, strict=True) if t is not None]
    if len(given) != 1:
        raise ValueError("Give exactly one of max_fpr, min_recall and min_precision.")
    metric, name = given[0][0], _ARGUMENTS[given[0][0]]
    target = read_number(name, given[0][1])
    if target != (0 if metric == "fpr" else 1):
        return metric, read_probability(name, given[0][1])
    if delta is not None:
        raise NotCertifiable(
            f"No sample can guarantee {name}={target:g}. Allow some errors, or pass delta=None."
        )
    return metric, target


def _allowed_errors(metric: Metric, n: int, target: float, delta: float | None) -> int:
    rate = target if metric == "fpr" else min(1 - target, 1 - 2**-53)
    kind = "negatives" if metric == "fpr" else "positives"
    if delta is None:
        if not n:
            raise NotCertifiable(f"{_ARGUMENTS[metric]} needs {kind}, but y holds none.")
        # Rates are compared as a reader would compute them, so 15 of 100 meets 0.15.
        if metric == "fpr":
            return least_integer(lambda errors: errors / n > target, 0, n) - 1
        return least_integer(lambda errors: (n - errors) / n < target, 0, n) - 1
    allowed: int = bounds.allowed_errors(n, rate, delta) if n else -1
    if allowed < 0:
        raise NotCertifiable(
            f"{_ARGUMENTS[metric]}={target!r} at {confidence(delta)} confidence needs at least "
            f"{bounds.pac_sample_size(rate, delta)} {kind}, and the sample has {n}. "
            "Add rows, or relax the target or delta."
        )
    return allowed


def _precise_cut(
    spans: Spans, upward: bool, target: float, delta: float | None, seed: int
) -> Verdict:
    order = slice(None, None, 1 if upward else -1)
    neg, pos = spans.neg[order].astype(np.int64), spans.pos[order].astype(np.int64)
    if delta is None:
        tp = pos.cumsum()
        met = tp * (tp / (tp + neg.cumsum()) >= target)
        flagged = int(met.argmax()) + 1 if met.any() else 0
        problem = f"No threshold has a precision of {target!r} on this sample. Lower the target."
    else:
        flagged = _precision.certified_blocks(neg, pos, target, delta, seed)
        problem = (
            f"No threshold supports min_precision={target!r} at {confidence(delta)} confidence. "
            f"That needs at least {_precision.first_start(target, delta) + 1} top-scoring rows if "
            "all are positive, and more if not. Add rows, or relax the target or delta."
        )
    if not flagged:
        raise NotCertifiable(problem)
    return judges.verdict_at(spans, flagged if upward else len(neg) - flagged, upward)


def _rule(spans: Spans, verdict: Verdict, dtype: np.dtype[Any], strict: bool) -> dict[str, Any]:
    """Flags from the observed value inside the cut or, if `strict`, all past the one outside."""
    below, above = (
        from_keys(spans.low[i : i + 1], dtype)[0] if 0 <= i < len(spans.low) else None
        for i in (verdict.cut - 1, verdict.cut)
    )
    threshold, neighbor = (below, above) if verdict.upward else (above, below)
    if strict and (threshold := next_value(neighbor, upward=not verdict.upward)) is None:
        return rule_fields("never", None, None, dtype)
    return rule_fields("<=" if verdict.upward else ">=", threshold, neighbor, dtype)
