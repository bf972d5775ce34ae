"""The area under the ROC curve, and its approximate interval."""

import math
from typing import NamedTuple

import numpy as np

from erm_fast._reporting.approximate import quantile
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.interval import Interval
from erm_fast._utils.types import Array


class Placements(NamedTuple):
    """The share of the other class against which a row is ranked correctly, ties counting half."""

    of_positives: Array
    of_negatives: Array


def placements(tp: Array, fp: Array) -> Placements:
    """From the counts of every rule, the first of which flags no row."""
    return Placements(1 - (fp[:-1] + fp[1:]) / (2 * fp[-1]), (tp[:-1] + tp[1:]) / (2 * tp[-1]))


def area(tp: Array, fp: Array) -> float:
    if not (tp[-1] and fp[-1]):
        return math.nan
    tpr, fpr = tp / tp[-1], fp / fp[-1]
    return min(float((np.diff(fpr) * (tpr[:-1] + tpr[1:])).sum() / 2), 1.0)


def standard_error(placed: Placements, positives: Array, negatives: Array) -> float:
    """Of the area; or, given differences of placements, of a difference of areas."""
    variance = 0.0
    for values, rows in zip(placed, (positives, negatives), strict=True):
        if (n := float(rows.sum())) < 2:
            raise NotCertifiable("DeLong's variance needs at least two rows of each class.")
        variance += (rows * (values - (rows * values).sum() / n) ** 2).sum() / (n * (n - 1))
    return math.sqrt(variance)


def score_interval(
    estimate: float, error: float, n0: float, n1: float, delta: float, freedom: float | None = None
) -> Interval:
    """The areas that lie within z of their own standard errors of `estimate`.

    The variance is Newcombe's form of Hanley and McNeil's, raised to DeLong's `error` at `estimate`
    if that is greater.
    """

    def variance(area: float) -> float:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + ((n0 + n1) / 2 - 1) * shape) / (n0 * n1)

    inflation = max(1, error**2 / variance(estimate)) if 0 < estimate < 1 else 1
    reach = inflation * quantile(delta, freedom) ** 2

    def limit(outside: float) -> float:
        inside = estimate
        while inside != (middle := (inside + outside) / 2) != outside:
            if (middle - estimate) ** 2 <= reach * variance(middle):
                inside = middle
            else:
                outside = middle
        return outside

    return Interval(estimate, limit(0.0), limit(1.0), approximate=True)
