"""Refuses the default direction for a score that clearly points the other way.

A guarantee or a test is stated for one direction, so these calls cannot choose it from the rows.
"""

import math

import numpy as np

from erm_fast._results.certificate import NotCertifiable
from erm_fast._utils.types import Array

#: Standard errors. Noise passes this in about one sample of 700.
CLEARLY = 3.0


def rank_statistic(negatives: Array, positives: Array) -> float:
    """Mann and Whitney's z, from each class's rows at each value, in rising order of value."""
    negatives, positives = negatives.astype(np.float64), positives.astype(np.float64)
    rows, n0, n1 = negatives + positives, negatives.sum(), positives.sum()
    n = n0 + n1
    centred_ranks = rows.cumsum() - (rows + n) / 2
    variance = n0 * n1 * (rows @ centred_ranks**2) / (n * (n - 1)) if n > 1 else 0.0
    return float(positives @ centred_ranks) / math.sqrt(variance) if variance else 0.0


def cut_statistic(tp: int, fp: int, fn: int, tn: int) -> float:
    """The same for two values: the rows that a cut flags, and the others."""
    margins = (tp + fn) * (fp + tn) * (tp + fp) * (fn + tn)
    return (tp * tn - fp * fn) * math.sqrt((tp + fp + fn + tn - 1) / margins) if margins else 0.0


def require_rising(statistic: float, name: str, kind: str = "the positive class") -> None:
    """`statistic` is how many standard errors above chance high values of `name` mark `kind`."""
    if statistic < -CLEARLY:
        raise NotCertifiable(
            f"In this sample, low values of {name} mark {kind}, by {-statistic:.1f} standard "
            'errors. Pass direction="<=" if you expected that, or direction=">=" to insist on '
            "high values."
        )
