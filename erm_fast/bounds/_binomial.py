"""The binomial distribution in logarithms, accurate for any n, and its inversions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from erm_fast._utils.types import Array

#: Below this tail probability, SciPy's incomplete beta function starts to underflow.
_LOG_TINY = math.log(1e-250)
#: With fewer errors than this, it loses up to eight digits at n = 1e9, so we add the terms up.
_FEW_TERMS = 48
#: In SciPy 1.12 its logarithm falls short by up to a tenth of this, for each error counted.
_DRIFT = 4e-15
#: A limit is widened by this factor, to cover rounding in the function that was inverted.
OUTWARD = 1 + 2e-14
_SMALL_STIRLING = np.array(
    [0.0]
    + [
        math.lgamma(k + 1) - math.log(2 * math.pi * k) / 2 - k * math.log(k) + k
        for k in range(1, 32)
    ]
)


def _stirling_error(k: Any) -> Any:
    large = np.maximum(k, 32.0)
    square = large**-2
    series = (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / large
    return np.where(k < 32, _SMALL_STIRLING[np.minimum(k, 31).astype(np.intp)], series)


def log_peak(k: Any, n: Any) -> Any:
    """ln b(k; n, k/n). Differences of log-gammas would lose five digits at n = 1e10."""
    inner = (k > 0) & (k < n)
    spread = np.where(inner, 2 * math.pi * k * ((n - k) / np.maximum(n, 1)), 1)
    errors = _stirling_error(n) - _stirling_error(k) - _stirling_error(n - k)
    return np.where(inner, errors - np.log(spread) / 2, 0.0)


def log_choose(n: Any, k: Any) -> Any:
    k = np.minimum(k, n - k)
    share = np.maximum(k, 1) / np.maximum(n, 2)
    return log_peak(k, n) - np.where(k > 0, k * np.log(share) + (n - k) * np.log1p(-share), 0)


def kl(rate: Any, gap: Any) -> Any:
    """The Bernoulli divergence from `rate` to `rate + gap`."""
    with np.errstate(all="ignore"):
        ones = np.where(rate > 0, rate * (np.log1p(np.minimum(gap / rate, 1e300))), 0)
        zeros = np.where(rate < 1, (1 - rate) * np.log1p(np.maximum(-gap / (1 - rate), -1)), 0)
    return -ones - zeros


def log_cdf(k: Any, n: Any, p: Any) -> Any:
    """ln P(Binomial(n, p) ≤ k); far in the tail, a close upper bound on it."""
    from scipy.special import betaincc

    k, n, p = np.broadcast_arrays(np.minimum(k, n), n, p)
    with np.errstate(all="ignore"):
        result = np.where(k < n, np.log(betaincc(k + 1, np.maximum(n - k, 1), p)), 0.0)
        result = np.asarray(np.minimum(result + _drift(k, n), 0))
        if np.any(far := result < _LOG_TINY):
            ratio = k * (1 - p) / ((n - k + 1) * p)
            geometric = log_peak(k, n) - n * kl(k / n, p - k / n) - np.log1p(-ratio)
            result = np.where(far, geometric, result)
        if np.any(few := (k < _FEW_TERMS) & (n > 2 * _FEW_TERMS) & (p < 1)):
            result[few] = _log_sum_of_terms(k[few], n[few], p[few])
    return result


def _drift(k: Any, n: Any) -> Any:
    return _DRIFT * np.maximum(np.minimum(k, n - k) - 1e4, 0)


def _log_sum_of_terms(k: Array, n: Array, p: Array) -> Array:
    j = np.arange(k.max())[:, None]
    steps = np.where(j < k, np.log((n - j) / (j + 1) * (p / (1 - p))), -np.inf)
    terms = np.logaddexp.reduce(steps.cumsum(axis=0), axis=0, initial=0.0)
    return n * np.log1p(-p) + terms


def least_float(holds: Callable[[Array], Any], low: Any, high: Any) -> Array:
    """The least float in (low, high] at which a monotone condition holds; `high` if none."""
    # Non-negative floats sort as their bits do, so this ends within 64 steps.
    below, above = (np.array(end, np.float64).view(np.int64) for end in (low, high))
    while np.any(above - below > 1):
        middle = np.asarray(above - (above - below) // 2)
        good = holds(middle.view(np.float64))
        below, above = np.where(good, below, middle), np.where(good, middle, above)
    return above.view(np.float64)


def least_integer(holds: Callable[[int], Any], low: int, high: int) -> int:
    """The least integer in (low, high] at which a monotone condition holds; `high` if none."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def clopper_pearson(errors: Any, n: Any, log_inv_delta: Any) -> Array:
    """The u at which ln P(Binomial(n, u) ≤ errors) = -log_inv_delta, rounded up."""
    from scipy.special import betainccinv

    arrays = np.broadcast_arrays(errors, n, log_inv_delta)
    errors, n, log_inv_delta = (np.array(array, np.float64).ravel() for array in arrays)
    upper = np.where(errors < n, -np.expm1(-log_inv_delta / n), 1.0)
    inner = (errors > 0) & (errors < n)
    errors, n, log_inv_delta = errors[inner], n[inner], log_inv_delta[inner]

    def holds(u: Array, which: Any = slice(None)) -> Any:
        return log_cdf(errors[which], n[which], u) <= -log_inv_delta[which]

    # SciPy's inverse is only a guess: it is kept where it is safe and tight.
    level = np.maximum(-log_inv_delta - _drift(errors, n), _LOG_TINY)
    with np.errstate(under="ignore"):
        guess = betainccinv(errors + 1, n - errors, np.exp(level))
    root = np.minimum(guess * OUTWARD, 1)
    retry = ~holds(root) | holds(guess / OUTWARD)
    root[retry] = least_float(lambda u: holds(u, retry), 0 * errors[retry], np.ones(retry.sum()))
    upper[inner] = root
    return np.minimum(upper * OUTWARD, 1).reshape(arrays[0].shape)


def complement(upper: Any) -> Any:
    """1 - upper, rounded down."""
    return np.maximum(1 - upper - 2e-16, 0)


def kl_limit(rate: Any, n: Any, log_inv_delta: Any) -> Array:
    """The u ≥ rate at which n·kl(rate, u) = log_inv_delta, rounded up."""
    rate = np.abs(rate)  # -0.0 would sort last
    root = least_float(lambda u: n * kl(rate, u - rate) >= log_inv_delta, rate, 1.0)
    return np.asarray(np.minimum(root * OUTWARD, 1))


def bentkus_limit(rate: Any, n: Any, log_inv_delta: Any) -> Array:
    # 0.07 * 100 is 7.000000000000001, which must not count as 8.
    total = np.ceil(rate * n * (1 - 1e-15))
    return np.asarray(
        np.minimum(kl_limit(rate, n, log_inv_delta), clopper_pearson(total, n, log_inv_delta + 1))
    )
