"""Bounds on a rule's sensitivity, specificity and what follows from them. Counts may be arrays."""

import math
from typing import Any, NamedTuple

import numpy as np

from erm_fast._utils.kernel_types import Confusion
from erm_fast.bounds._bands import tail_lower, tail_upper
from erm_fast.bounds._binomial import OUTWARD, clopper_pearson, complement

#: The share of delta that goes to the prevalence, unless that is stated.
_PREVALENCE_SHARE = 0.2


class Span(NamedTuple):
    estimate: Any
    lower: Any
    upper: Any


def chosen_rule_limits(
    counts: Confusion, log_inv_delta: float, prevalence: float | None
) -> dict[str, Span]:
    """All hold at once, for every threshold on one score and in both directions."""
    return _measures(*_chosen_rates(counts, log_inv_delta, prevalence))


def extreme_rules(counts: Confusion, log_inv_delta: float) -> list[Confusion]:
    """The true shares of the four cells at the corners of those bounds."""
    sensitivity, specificity, prevalence = _chosen_rates(counts, log_inv_delta, None)
    return [
        Confusion(share * tpr, (1 - share) * (1 - tnr), share * (1 - tpr), (1 - share) * tnr)
        for tpr, tnr in zip(sensitivity[1:], specificity[1:], strict=True)
        for share in prevalence[1:]
    ]


def _chosen_rates(
    counts: Confusion, log_inv_delta: float, prevalence: float | None
) -> tuple[Span, Span, Span]:
    tp, fp, fn, tn = counts
    if prevalence is None:
        share = exact_span(tp + fn, fp + tn, log_inv_delta - math.log(_PREVALENCE_SHARE))
        log_inv_delta -= math.log(1 - _PREVALENCE_SHARE)
    else:
        share = Span(prevalence, prevalence, prevalence)
    each_tail = _for_each_class(log_inv_delta) + math.log(2)
    return _band_span(tp, fn, each_tail), _band_span(tn, fp, each_tail), share


def fixed_rule_limits(
    counts: Confusion, log_inv_delta: float, prevalence: float | None
) -> dict[str, Span]:
    """Each holds by itself, for a rule that was fixed before the rows were seen."""
    tp, fp, fn, tn = counts
    each_class = _for_each_class(log_inv_delta)
    both = exact_span(tp, fn, each_class), exact_span(tn, fp, each_class)
    share = math.nan if prevalence is None else prevalence
    spans = _measures(*both, Span(share, share, share))
    rates = {"sensitivity": (tp, fn), "specificity": (tn, fp)}
    if prevalence is None:
        rates |= {"ppv": (tp, fp), "npv": (tn, fn), "flag_rate": (tp + fp, fn + tn)}
    else:
        ends = zip(both[0], _complement(both[1]), strict=True)
        spans["flag_rate"] = _widened(*(share * tpr + (1 - share) * fpr for tpr, fpr in ends))
    return spans | {name: exact_span(*rows, log_inv_delta) for name, rows in rates.items()}


def rate_estimates(counts: Confusion, prevalence: float | None) -> dict[str, float]:
    """The estimates of `fixed_rule_limits`, for counts that need not be whole."""
    tp, fp, fn, tn = counts
    share = _ratio(tp + fn, sum(counts)) if prevalence is None else prevalence
    tpr, tnr = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    spans = _measures(*(Span(rate, rate, rate) for rate in (tpr, tnr, share)))
    flagged = (
        (tp + fp) / sum(counts) if prevalence is None else share * tpr + (1 - share) * (1 - tnr)
    )
    return {name: float(span.estimate) for name, span in spans.items()} | {
        "flag_rate": float(flagged)
    }


def fbeta_band_limit(counts: Confusion, log_inv_delta: float, beta: float) -> float:
    """A lower bound on the true F score of every threshold on one score."""
    tp, fp, fn, tn = counts
    if not tp:
        return 0.0
    each = log_inv_delta + math.log(5)
    recall, fpr = tail_lower(tp, tp + fn, each), tail_upper(fp, fp + tn, each)
    share = complement(clopper_pearson(fp + tn, sum(counts), each))
    if not share:
        return 0.0
    score = (1 + beta**2) * recall / (recall + beta**2 + fpr * (1 - share) / share)
    return float(score / OUTWARD)


def exact_span(hits: Any, misses: Any, log_inv_delta: float) -> Span:
    """The two-sided Clopper–Pearson interval. With no rows it is [0, 1]."""
    rows, each_tail = np.maximum(hits + misses, 1), log_inv_delta + math.log(2)
    uppers = clopper_pearson([rows - hits, rows - misses], rows, each_tail)
    return Span(_ratio(hits, hits + misses), complement(uppers[0]), uppers[1])


def _band_span(hits: Any, misses: Any, each_tail: float) -> Span:
    rows = hits + misses
    return Span(
        _ratio(hits, rows), tail_lower(hits, rows, each_tail), tail_upper(hits, rows, each_tail)
    )


def _for_each_class(log_inv_delta: float) -> float:
    """The classes are independent, so each may fail with chance 1 − √(1 − δ)."""
    return log_inv_delta + math.log1p(math.sqrt(-math.expm1(-log_inv_delta)))


def _measures(sensitivity: Span, specificity: Span, prevalence: Span) -> dict[str, Span]:
    fnr, fpr, others = map(_complement, (sensitivity, specificity, prevalence))
    youden = Span(*(a + b - 1 for a, b in zip(sensitivity, specificity, strict=True)))
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "youden": youden,
        "lr_positive": _quotient(sensitivity, fpr),
        "lr_negative": _quotient(fnr, specificity),
        "ppv": _share(_product(prevalence, sensitivity), _product(others, fpr)),
        "npv": _share(_product(others, specificity), _product(prevalence, fnr)),
    }


def _ratio(top: Any, bottom: Any) -> Any:
    with np.errstate(all="ignore"):
        return np.true_divide(top, bottom)


def _complement(rate: Span) -> Span:
    return Span(1 - rate.estimate, 1 - rate.upper, 1 - rate.lower)


def _product(share: Span, rate: Span) -> Span:
    # A class with no rows has no rate, and adds nothing.
    estimate = np.where(share.estimate == 0, 0, share.estimate * rate.estimate)
    return Span(estimate, share.lower * rate.lower, share.upper * rate.upper)


def _quotient(top: Span, bottom: Span) -> Span:
    lower, upper = _ratio(top.lower, bottom.upper), _ratio(top.upper, bottom.lower)
    return Span(_ratio(top.estimate, bottom.estimate), lower / OUTWARD, upper * OUTWARD)


def _share(part: Span, rest: Span) -> Span:
    pairs = (part.estimate, rest.estimate), (part.lower, rest.upper), (part.upper, rest.lower)
    return _widened(*(_ratio(a, a + b) for a, b in pairs))


def _widened(estimate: Any, lower: Any, upper: Any) -> Span:
    return Span(estimate, np.fmax(lower / OUTWARD, 0), np.fmin(upper * OUTWARD, 1))
