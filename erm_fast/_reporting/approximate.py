"""Approximate limits on a rule's rates: the ordinary ones, stretched to allow for optimism."""

import math
from typing import NamedTuple

import numpy as np

from erm_fast._results.interval import Interval
from erm_fast._utils.kernel_types import Confusion
from erm_fast.bounds._rates import Span

#: What gets such limits, in the order in which they are returned.
RATES = "sensitivity", "specificity", "youden", "lr_positive", "lr_negative", "ppv", "npv"


class Design(NamedTuple):
    """How far the rows fall short of independent ones."""

    #: The rows that are worth one independent row: of positives, negatives, flagged and unflagged.
    effects: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    correlation: float = 0.0  #: of the sensitivity and the specificity


def approximate_limits(
    counts: Confusion,
    optimism: tuple[float, float],
    design: Design,
    delta: float,
    prevalence: float | None,
) -> tuple[Interval, ...]:
    """For each of `RATES`, the corrected estimate and its limits.

    `optimism` is that of the sensitivity and of the specificity. It is uncertain itself, so the
    limits span the ordinary ones of both the corrected and the observed counts.
    """
    tp, fp, fn, tn = counts
    n1, n0 = tp + fn, fp + tn
    tp, tn = min(max(tp - n1 * optimism[0], 0), n1), min(max(tn - n0 * optimism[1], 0), n0)
    corrected, observed = (
        _ordinary_limits(cells, design, delta, prevalence)
        for cells in (Confusion(tp, n0 - tn, n1 - tp, tn), counts)
    )
    return tuple(
        Interval(
            float(a.estimate), float(min(a.lower, b.lower)), float(max(a.upper, b.upper)), True
        )
        for a, b in zip(corrected, observed, strict=True)
    )


def observed_rates(counts: Confusion, prevalence: float | None) -> dict[str, float]:
    spans = _ordinary_limits(counts, Design(), 0.5, prevalence)
    return {name: span.estimate for name, span in zip(RATES, spans, strict=True)}


def _ordinary_limits(
    counts: Confusion, design: Design, delta: float, prevalence: float | None
) -> list[Span]:
    tp, fp, fn, tn = counts
    pairs = (tp, fn), (tn, fp), (tp, fp), (tn, fn)
    sensitivity, specificity, ppv, npv = (
        _proportion(hits / effect, misses / effect, delta)
        for (hits, misses), effect in zip(pairs, design.effects, strict=True)
    )
    fpr, r = _complement(specificity), -design.correlation
    positive = _quotient(sensitivity, fpr, r)
    negative = _quotient(_complement(sensitivity), specificity, r)
    if prevalence is not None:
        ppv, npv = _posterior(positive, prevalence), _complement(_posterior(negative, prevalence))
    return [sensitivity, specificity, difference(sensitivity, fpr, r), positive, negative, ppv, npv]


def _proportion(hits: float, misses: float, delta: float) -> Span:
    """Clopper and Pearson's limits, for counts that need not be whole."""
    from scipy.special import betainccinv, betaincinv

    # SciPy's inverses give NaN for some levels near the least float, where the limit is the end.
    lower = np.fmax(betaincinv(hits, misses + 1, delta / 2), 0) if hits else 0
    upper = np.fmin(betainccinv(hits + 1, misses, delta / 2), 1) if misses else 1
    return Span(_ratio(hits, hits + misses), float(lower), float(upper))


def difference(first: Span, second: Span, correlation: float) -> Span:
    """Zou and Donner's limits, which recover each variance from the limit on that side."""

    def reach(a: float, b: float) -> float:
        return math.sqrt(max(a * a + b * b - 2 * correlation * a * b, 0))

    gap = first.estimate - second.estimate
    down = reach(first.estimate - first.lower, second.upper - second.estimate)
    up = reach(first.upper - first.estimate, second.estimate - second.lower)
    return Span(gap, max(gap - down, -1.0), min(gap + up, 1.0))


def _quotient(top: Span, bottom: Span, correlation: float) -> Span:
    """The ratios R at which the limits of top − R × bottom hold 0."""

    def lower(top: Span, bottom: Span) -> float:
        down, up = top.estimate - top.lower, bottom.upper - bottom.estimate
        a, c = bottom.estimate**2 - up**2, top.estimate**2 - down**2
        b = top.estimate * bottom.estimate - correlation * down * up
        return c / (b + math.sqrt(max(b * b - a * c, 0))) if c > 0 else 0.0

    estimate = _ratio(top.estimate, bottom.estimate)
    return Span(estimate, lower(top, bottom), _ratio(1, lower(bottom, top)))


def _posterior(ratio: Span, prevalence: float) -> Span:
    """The share of positives among the rows that have this likelihood ratio."""
    odds = prevalence / (1 - prevalence)
    return Span(*(1 - 1 / (1 + odds * value) for value in ratio))


def _complement(rate: Span) -> Span:
    return Span(1 - rate.estimate, 1 - rate.upper, 1 - rate.lower)


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.inf if top else math.nan


def quantile(delta: float, freedom: float | None = None) -> float:
    """The standard errors on each side of an interval: the normal's, or else Student's."""
    from scipy.special import ndtri_exp, stdtrit

    normal = -float(ndtri_exp(math.log(delta) - math.log(2)))
    # Student's is never the smaller, and SciPy's overflows at the least levels.
    return normal if freedom is None else min(max(normal, abs(stdtrit(freedom, delta / 2))), 1e100)
