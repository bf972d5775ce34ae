"""The wealth of a gambler who bets on losses, and the losses in a form that can be kept."""

from libc.math cimport log

from erm_fast._kernels.common.checks cimport require

import numpy as np


cdef enum:
    BETS_AT_ONCE = 8
    # Each factor is at least 0.25, so a product of this many cannot underflow.
    FACTORS_A_LOG = 256


def log_wealth(const double[:, ::1] gaps not None, const double[::1] bets not None):
    """Σᵢ ln(1 + bet·gapᵢ) for each bet and row of `gaps`, given |gap| ≤ 1 and |bet| ≤ 0.75."""
    cdef Py_ssize_t n = gaps.shape[1], n_bets = bets.shape[0], k, i, b, group, first, run, start
    result = np.zeros((n_bets, gaps.shape[0]))
    cdef double[:, ::1] sums = result
    cdef double stakes[BETS_AT_ONCE]
    cdef double products[BETS_AT_ONCE]
    with nogil:
        for group in range((n_bets + BETS_AT_ONCE - 1) // BETS_AT_ONCE):
            first = group * BETS_AT_ONCE
            for b in range(BETS_AT_ONCE):
                stakes[b] = bets[first + b] if first + b < n_bets else 0
            for k in range(gaps.shape[0]):
                for run in range((n + FACTORS_A_LOG - 1) // FACTORS_A_LOG):
                    start = run * FACTORS_A_LOG
                    for b in range(BETS_AT_ONCE):
                        products[b] = 1
                    for i in range(start, min(start + FACTORS_A_LOG, n)):
                        for b in range(BETS_AT_ONCE):
                            products[b] *= 1 + stakes[b] * gaps[k, i]
                    for b in range(min(BETS_AT_ONCE, n_bets - first)):
                        sums[first + b, k] += log(products[b])
    return result


def spread_on_grid(const double[::1] losses not None, const double[::1] weights, Py_ssize_t steps):
    """The masses at 0, 1/steps, ..., 1, when each loss is shared between its two neighbours so as
    to keep its mean."""
    cdef Py_ssize_t n = losses.shape[0], i, below
    require(steps > 0 and (weights is None or weights.shape[0] == n), "the weights do not match")
    result = np.zeros(steps + 1)
    cdef double[::1] masses = result
    cdef double place = 0, weight = 1, above
    cdef bint is_weighted = weights is not None
    with nogil:
        for i in range(n):
            place = losses[i] * steps
            if not 0 <= place <= steps:
                break
            if is_weighted:
                weight = weights[i]
            below = min(<Py_ssize_t>place, steps - 1)
            above = (place - below) * weight
            masses[below] += weight - above
            masses[below + 1] += above
    require(0 <= place <= steps, "a loss is out of range")
    return result
