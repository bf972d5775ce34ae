"""Bounds that hold for every threshold on a score at once, in both directions."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import OUTWARD, clopper_pearson, complement, least_integer, log_cdf
from erm_fast.bounds._ladder import ladder_lower, ladder_upper, line_offset


def threshold_upper(errors: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Any:
    """The ladder's upper limit on the true error of any threshold that makes `errors` errors.

    >>> round(threshold_upper(100, 1000, 0.05), 6)
    0.14374
    """
    return stump_upper(errors, n, delta, features=1)


def threshold_lower(errors: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Any:
    """The ladder's lower limit. It holds together with `threshold_upper`, at no extra δ.

    >>> round(threshold_lower(100, 1000, 0.05), 4)
    0.0406
    """
    return read.each(ladder_lower, *read.errors_of(errors, n), read.log_inv_delta(delta))


def threshold_epsilon(n: ArrayLike, delta: ArrayLike) -> Any:
    """A width within which every threshold's true error lies of its training error.

    >>> round(threshold_epsilon(1000, 0.05), 6)
    0.055929
    """
    return read.each(
        lambda n, log_inv_delta: line_offset(1.0, int(n), log_inv_delta),
        read.count("n", n),
        read.log_inv_delta(delta),
    )


def stump_upper(errors: ArrayLike, n: ArrayLike, delta: ArrayLike, *, features: ArrayLike) -> Any:
    """`threshold_upper` at δ/features. Count every feature that was searched.

    >>> round(stump_upper(100, 1000, 0.05, features=20), 6)
    0.15169
    """
    return read.each(ladder_upper, *read.errors_of(errors, n), _log_inv_delta(delta, features))


def _log_inv_delta(delta: ArrayLike, features: ArrayLike) -> Any:
    return read.log_inv_delta(delta, read.count("features", features))


def cost_upper(
    fp: ArrayLike,
    fn: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    fp_cost: ArrayLike,
    fn_cost: ArrayLike,
    features: ArrayLike = 1,
) -> Any:
    """An upper limit on the mean cost of a threshold, for all costs at once.

    >>> round(cost_upper(80, 20, 1000, 0.05, fp_cost=1, fn_cost=5), 6)
    0.323418
    """
    fp, fn = read.count("fp", fp, 0), read.count("fn", fn, 0)
    n = read.errors_of(fp + fn, n, "fp + fn")[1]
    costs = read.non_negative("fp_cost", fp_cost), read.non_negative("fn_cost", fn_cost)
    return read.each(cost_limit, fp, fn, n, _log_inv_delta(delta, features), *costs)


def cost_limit(
    fp: float, fn: float, n: float, log_inv_delta: float, fp_cost: float, fn_cost: float
) -> float:
    shared = min(fp_cost, fn_cost) * ladder_upper(fp + fn, n, log_inv_delta)
    extra = abs(fp_cost - fn_cost) * ladder_upper(fp if fp_cost > fn_cost else fn, n, log_inv_delta)
    return min(shared + extra, max(fp_cost, fn_cost))


def fbeta_lower(
    tp: ArrayLike,
    fp: ArrayLike,
    fn: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    beta: ArrayLike = 1.0,
    features: ArrayLike = 1,
) -> Any:
    """A lower limit on the true F-beta score of a threshold.

    >>> round(fbeta_lower(400, 50, 50, 1000, 0.05), 5)
    0.82468
    """
    tp, fp, fn = read.count("tp", tp, 0), read.count("fp", fp, 0), read.count("fn", fn, 0)
    n = read.errors_of(tp + fp + fn, n, "tp + fp + fn")[1]
    return read.each(
        fbeta_limit, tp, fp, fn, n, _log_inv_delta(delta, features), read.positive("beta", beta)
    )


def fbeta_limit(
    tp: float, fp: float, fn: float, n: float, log_inv_delta: float, beta: float
) -> float:
    cells = log_inv_delta - math.log(0.8)
    prevalence = float(complement(clopper_pearson(n - tp - fn, n, log_inv_delta - math.log(0.2))))
    hits = max(ladder_lower(tp, n, cells), prevalence - ladder_upper(fn, n, cells))
    square = beta * beta
    cost = cost_limit(fp, fn, n, cells, 1 / (1 + square), 1 / (1 + 1 / square) if square else 0.0)
    return hits / (hits + cost) / OUTWARD


def balanced_epsilon(
    negatives: ArrayLike, positives: ArrayLike, delta: ArrayLike, *, features: ArrayLike = 1
) -> Any:
    """A width for the balanced risk (FPR + FNR)/2 of every threshold. Youden's J has twice it.

    It holds given the class counts, so it survives class-stratified sampling.

    >>> round(balanced_epsilon(500, 500, 0.05), 6)
    0.052781
    """
    sizes = read.count("negatives", negatives), read.count("positives", positives)
    return read.each(balanced_width, *sizes, _log_inv_delta(delta, features))


def balanced_width(negatives: float, positives: float, log_inv_delta: float) -> float:
    # The root of (1 + level)·exp(-level) = δ/2, approached from above, which is the safe side.
    log_inv_delta += math.log(2)
    level = 2 * log_inv_delta + 4
    while (closer := log_inv_delta + math.log1p(level)) < level:
        level = closer
    return math.sqrt(level / 8 * (1 / negatives + 1 / positives)) * OUTWARD


def band_epsilon(class_size: ArrayLike, delta: ArrayLike) -> Any:
    """The half-width of one class's band on a ROC curve. Both classes' bands hold together.

    >>> round(band_epsilon(900, 0.05), 6)
    0.049268
    """
    delta = read.fraction("delta", delta)
    exponent = np.log(2 + 2 * np.sqrt(1 - delta)) - np.log(delta)
    return read.plain(np.sqrt(exponent / (2 * read.count("class_size", class_size))) * OUTWARD)


def allowed_errors(n: ArrayLike, rate: ArrayLike, delta: ArrayLike) -> Any:
    """The most errors, of `n`, that still certify a true error rate of at most `rate`; or -1.

    >>> allowed_errors(1000, 0.05, 0.05)
    38
    """
    arguments = read.count("n", n), read.fraction("rate", rate), read.log_inv_delta(delta)
    return read.whole(read.each(_allowed, *arguments))


@lru_cache(maxsize=256)
def _allowed(n: float, rate: float, log_inv_delta: float) -> float:
    tail = partial(log_cdf, n=n, p=rate)
    return least_integer(lambda errors: tail(errors) > -log_inv_delta, -1, int(n)) - 1
