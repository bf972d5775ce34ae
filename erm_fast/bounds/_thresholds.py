"""Bounds that hold for every threshold on a score at once, in both directions."""

import math
from functools import lru_cache, partial
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import OUTWARD, clopper_pearson, complement, least_integer, log_cdf
from erm_fast.bounds._ladder import ladder_lower, ladder_upper, line_offset


def threshold_upper(errors: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Any:
    """An upper limit on the true error of a threshold that makes `errors` errors.

    It is the "ladder" method. It holds for every threshold on one score at once, in both
    directions, so the cut may be chosen on the sample. The score must not be fitted to it.

    Parameters
    ----------
    errors
        How many of the rows the rule gets wrong.
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.

    Returns
    -------
    float or ndarray
        The limit, at most 1.

    Examples
    --------
    >>> round(threshold_upper(100, 1000, 0.05), 6)
    0.14374
    """
    return stump_upper(errors, n, delta, features=1)


def threshold_lower(errors: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Any:
    """A lower limit on the true error of a threshold that makes `errors` errors.

    It holds together with `threshold_upper`, on the same assumptions and at no extra `delta`.

    Parameters
    ----------
    errors
        How many of the rows the rule gets wrong.
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.

    Returns
    -------
    float or ndarray
        The limit, at least 0.

    Examples
    --------
    >>> round(threshold_lower(100, 1000, 0.05), 4)
    0.0406
    """
    return read.each(ladder_lower, *read.errors_of(errors, n), read.log_inv_delta(delta))


def threshold_epsilon(n: ArrayLike, delta: ArrayLike) -> Any:
    """A width within which every threshold's true error lies of its training error.

    It is for one score that was not fitted to the sample, and covers both directions.

    Parameters
    ----------
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.

    Returns
    -------
    float or ndarray
        The greatest gap between the two error rates, either way.

    Examples
    --------
    >>> round(threshold_epsilon(1000, 0.05), 6)
    0.055929
    """
    return read.each(
        lambda n, log_inv_delta: line_offset(1.0, int(n), log_inv_delta),
        read.count("n", n),
        read.log_inv_delta(delta),
    )


def stump_upper(errors: ArrayLike, n: ArrayLike, delta: ArrayLike, *, features: ArrayLike) -> Any:
    """An upper limit on the true error of a threshold on any one of several columns.

    It is `threshold_upper` at `delta / features`.

    Parameters
    ----------
    errors
        How many of the rows the rule gets wrong.
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.
    features
        How many columns were searched. Count them all, not only the one chosen.

    Returns
    -------
    float or ndarray
        The limit, at most 1.

    Examples
    --------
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
    """An upper limit on the true mean cost of a threshold.

    It holds for all thresholds and all costs at once, on scores not fitted to the sample.

    Parameters
    ----------
    fp
        False positives.
    fn
        False negatives.
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.
    fp_cost
        The cost of one false positive, at least 0.
    fn_cost
        The cost of one false negative, at least 0.
    features
        How many columns were searched.

    Returns
    -------
    float or ndarray
        The limit on the cost of a row, at most the greater of the two costs.

    Examples
    --------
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

    It holds for all thresholds at once, on scores not fitted to the sample. The classes must not
    have been rebalanced. This is a fit's `method="ladder"`; its default, "bands", is tighter where
    positives are rare.

    Parameters
    ----------
    tp
        True positives.
    fp
        False positives.
    fn
        False negatives.
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.
    beta
        How many times as much recall counts as precision.
    features
        How many columns were searched.

    Returns
    -------
    float or ndarray
        The limit, at least 0.

    Examples
    --------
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
    """A width within which every threshold's true balanced error lies of the sample's.

    The balanced error is the mean of the two classes' error rates. Youden's J has twice this width.
    It holds given the class counts, so the classes may be sampled separately; within each, the rows
    must be independent.

    Parameters
    ----------
    negatives
        The number of negative rows.
    positives
        The number of positive rows.
    delta
        The chance that the statement may be wrong.
    features
        How many columns were searched.

    Returns
    -------
    float or ndarray
        The greatest gap between the two, either way.

    Examples
    --------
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
    """The half-width of one class's confidence band on a ROC curve.

    That class's true rate lies this close to the sample's, at every threshold. The bands of both
    classes hold together, if the rows are independent.

    Parameters
    ----------
    class_size
        The rows in the class: positives for the true-positive rate, negatives for the false.
    delta
        The chance that either band may be wrong.

    Returns
    -------
    float or ndarray
        The half-width.

    Examples
    --------
    >>> round(band_epsilon(900, 0.05), 6)
    0.049268
    """
    delta = read.fraction("delta", delta)
    exponent = np.log(2 + 2 * np.sqrt(1 - delta)) - np.log(delta)
    return read.plain(np.sqrt(exponent / (2 * read.count("class_size", class_size))) * OUTWARD)


def allowed_errors(n: ArrayLike, rate: ArrayLike, delta: ArrayLike) -> Any:
    """The most errors in `n` rows that still certify a true error rate of at most `rate`.

    It is the largest j with P(Binomial(n, rate) ≤ j) ≤ δ. That serves one rule fixed in advance, or
    a threshold placed to make at most j errors in one class, as by `control_threshold`.

    Parameters
    ----------
    n
        The number of rows, which must be independent draws.
    rate
        The greatest true error rate allowed.
    delta
        The chance that the statement may be wrong.

    Returns
    -------
    int or ndarray
        The number of errors, or −1 if even none would be too many.

    Examples
    --------
    >>> allowed_errors(1000, 0.05, 0.05)
    38
    """
    arguments = read.count("n", n), read.fraction("rate", rate), read.log_inv_delta(delta)
    return read.whole(read.each(_allowed, *arguments))


@lru_cache(maxsize=256)
def _allowed(n: float, rate: float, log_inv_delta: float) -> float:
    tail = partial(log_cdf, n=n, p=rate)
    # One call tries the counts round the normal approximation, which usually brackets the answer.
    z = NormalDist().inv_cdf(math.exp(-min(max(log_inv_delta, 1e-9), 700)))
    near = np.clip((n * rate + z * math.sqrt(n * rate * (1 - rate))) // 1 + np.arange(-3, 4), 0, n)
    is_over = tail(near) > -log_inv_delta
    low, high = int(near[~is_over].max(initial=-1)), int(near[is_over].min(initial=n))
    return least_integer(lambda errors: tail(errors) > -log_inv_delta, low, high) - 1
