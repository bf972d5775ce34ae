"""The line bound for thresholds, and the ladder of lines. docs/proofs.md derives both.

The functions take scalars that have been checked.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from erm_fast._utils.types import Array
from erm_fast.bounds._binomial import kl, log_cdf, log_peak

#: Up to this n the tail is summed term by term; above it, this many blocks grow from each end.
_TERMS = 4096


@lru_cache(maxsize=4)
def _blocks(n: int) -> tuple[Array, Array, Array]:
    """Each block's first and last index, and ln(its length × its largest binomial peak)."""
    if n <= _TERMS:
        first = np.arange(n, dtype=np.float64)
    else:
        steps = np.floor(np.geomspace(1, n / 2, _TERMS))
        first = np.unique(np.concatenate([[0], steps, n - steps]))
        first = first[(first >= 0) & (first < n)]
    last = np.append(first[1:], n) - 1
    peaks = np.maximum(log_peak(first, n), log_peak(last, n))
    return first, last, np.log(last - first + 1) + peaks


def log_tail(offset: float, slope: float, n: int) -> float:
    """ln T(offset), or for large n a close upper bound on it."""
    first, last, log_mass = _blocks(n)
    used = np.count_nonzero(offset + slope * first / n < 1)
    whole = np.count_nonzero(offset + slope * last[:used] / n < 1)
    a, z = first[:whole], last[:whole]
    rate, p_first, p_last = a / n, offset + slope * a / n, offset + slope * z / n
    gap = offset + (slope - 1) * rate
    exponent = n * kl(rate, gap)
    if n > _TERMS:
        # kl is convex along the line, so its tangent at the block's start lies below it.
        with np.errstate(divide="ignore", invalid="ignore"):
            tangent = np.log1p(-gap / p_first / (1 - rate)) + slope * gap / p_first / (1 - p_first)
            exponent += np.where(z > a, (z - a) * np.minimum(tangent, 0), 0)
    terms = (
        log_mass[:whole]
        + 2 * np.log(offset / p_first)
        - np.fmax(exponent, 0)
        + np.log1p((n * offset + (slope - 1) * z) / (1 - p_last))
    )
    if used > whole:
        p = offset + slope * first[whole] / n
        length = last[whole] - first[whole] + 1
        crossing = math.log(length * n * (offset / p) ** 2) + log_cdf(last[whole], n - 1, p)
        terms = np.append(terms, crossing)
    top = terms.max()
    return float(top + np.log(np.exp(np.maximum(terms - top, -700)).sum()))


def _root(function: Callable[[float], float], old: float, new: float) -> float:
    """By Anderson and Björck's false position. SciPy's takes longer to import than a bound."""
    at_old, at_new = function(old), function(new)
    for _ in range(100):
        if abs(new - old) < 1e-11 or abs(at_new) < 5e-11:
            break
        guess = new - at_new * (new - old) / (at_new - at_old)
        if ((at_guess := function(guess)) > 0) != (at_new > 0):
            old, at_old = new, at_new
        else:
            at_old *= shrink if (shrink := 1 - at_guess / at_new) > 0 else 0.5
        new, at_new = guess, at_guess
    return new


@lru_cache(maxsize=4096)
def line_offset(slope: float, n: int, log_inv_delta: float) -> float:
    """The x at which 2·T(x) = δ, rounded up: no threshold has R > slope·r + x."""

    def excess(log_offset: float) -> float:
        return log_tail(math.exp(log_offset), slope, n) + math.log(2) + log_inv_delta

    # T is at least its first term, (1 - x)^n.
    low = math.log(-math.expm1(-(log_inv_delta + math.log(2)) / n))
    almost_one = -1e-12
    high = min(math.log(2 * (log_inv_delta + 2) / n) / 2, almost_one)
    if low >= almost_one or (excess(high) > 0 and excess(high := almost_one) > 0):
        return 1.0
    root, step = _root(excess, low - 1e-9, high), 1e-10
    while root + step < almost_one and excess(root + step) > -1e-11:
        step *= 4
    return math.exp(root + step) if root + step < almost_one else 1.0


@lru_cache(maxsize=1024)
def ladder(n: int, log_inv_delta: float) -> tuple[tuple[float, float], ...]:
    """The (slope, offset) of each line. Slope 1 gets half of δ, and the others share the rest."""
    slopes = [1 + 2 / 3**i for i in range(40) if 2 / 3**i > 1.5 / math.sqrt(n)]
    steep = [
        (slope, line_offset(slope, n, log_inv_delta + math.log(2 * len(slopes))))
        for slope in slopes
    ]
    return (1.0, line_offset(1.0, n, log_inv_delta + math.log(2))), *steep


def ladder_upper(errors: float, n: float, log_inv_delta: float) -> float:
    rate = errors / n
    best = min([slope * rate + offset for slope, offset in ladder(int(n), log_inv_delta)])
    return min(best * (1 + 1e-15), 1.0)


def ladder_lower(errors: float, n: float, log_inv_delta: float) -> float:
    return max(1 - ladder_upper(n - errors, n, log_inv_delta) - 2e-16, 0.0)
