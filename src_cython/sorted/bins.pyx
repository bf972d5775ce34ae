"""The rising step function of least log loss."""

from libc.math cimport INFINITY, log, log1p
from libc.stdint cimport int64_t
from libc.stdlib cimport qsort

from erm_fast._kernels.common.checks cimport require

import numpy as np

from erm_fast._utils.kernel_types import RisingBins


cdef struct last_bin_t:
    double odds  # of a positive in this bin
    double start  # its first block; a double, so that an array of doubles can hold these


cdef int by_odds(const void *first, const void *second) noexcept nogil:
    cdef double a = (<const last_bin_t *>first).odds, b = (<const last_bin_t *>second).odds
    return (a > b) - (a < b)


cdef inline double bin_loss(double neg, double pos) noexcept nogil:
    """The total log loss of a bin that predicts its own rate."""
    cdef double fewer = min(neg, pos), share = fewer / (neg + pos)
    return -fewer * log(share) - max(neg, pos) * log1p(-share) if share > 0 else 0


cdef inline Py_ssize_t bin_at(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """The place in a triangular table of the bin of blocks start, ..., stop - 1."""
    return stop * (stop - 1) // 2 + start


def rising_bins(
    const double[::1] neg not None, const double[::1] pos not None, Py_ssize_t max_bins,
    double least_mass,
):
    """Join m blocks into bins of strictly rising rate, each of at least `least_mass`.

    O(m² (log m + max_bins)) time, and 4 m² (max_bins + 1) bytes.
    """
    cdef Py_ssize_t m = neg.shape[0], start, stop, k, t, usable, low, high
    require(pos.shape[0] == m, "the classes differ in length")
    require(1 <= max_bins <= m and <double>max_bins * m * m < 2.0 ** 30, "bad sizes")
    for t in range(m):
        require(neg[t] >= 0 and pos[t] >= 0 and 0 < neg[t] + pos[t] < INFINITY, "a bad block")
    # best[bin, k]: the least loss of k + 1 rising bins from block 0, of which this is the last.
    cdef double[:, ::1] best = np.empty((bin_at(0, m + 1), max_bins))
    cdef double[::1] odds = np.empty(bin_at(0, m + 1))
    # The bins that can come before `start`, by odds; below[t] is the best of the first t.
    cdef double[:, ::1] room = np.empty((m, 2)), below = np.full((m + 1, max_bins), np.inf)
    cdef last_bin_t *before = <last_bin_t *>&room[0, 0]
    result = RisingBins(
        np.full((m + 1, max_bins), np.inf), np.zeros((max_bins, max_bins), np.int64)
    )
    cdef double[:, ::1] losses = result.losses
    cdef int64_t[:, ::1] starts = result.starts
    cdef double negatives, positives, loss, least
    cdef Py_ssize_t place
    with nogil:
        for start in range(m):
            usable = 0
            for t in range(start):
                if odds[bin_at(t, start)] < INFINITY:
                    before[usable] = last_bin_t(odds[bin_at(t, start)], t)
                    usable += 1
            qsort(before, usable, sizeof(last_bin_t), by_odds)
            for t in range(usable):
                place = bin_at(<Py_ssize_t>before[t].start, start)
                for k in range(max_bins):
                    below[t + 1, k] = min(below[t, k], best[place, k])
            # Masses are added up, not found by subtraction, which would lose small weights.
            negatives = 0
            positives = 0
            for stop in range(start + 1, m + 1):
                negatives += neg[stop - 1]
                positives += pos[stop - 1]
                place = bin_at(start, stop)
                # No bin can follow one of infinite odds, so those mark an undersized bin too.
                loss = INFINITY
                odds[place] = INFINITY
                if negatives + positives >= least_mass:
                    loss = bin_loss(negatives, positives)
                    odds[place] = positives / negatives if negatives else INFINITY
                low = 0
                high = usable
                while low < high:
                    t = (low + high) >> 1
                    if before[t].odds < odds[place]:
                        low = t + 1
                    else:
                        high = t
                best[place, 0] = INFINITY if start else loss
                for k in range(1, max_bins):
                    best[place, k] = below[low, k - 1] + loss
                for k in range(max_bins):
                    losses[stop, k] = min(losses[stop, k], best[place, k])
        for t in range(max_bins):
            stop = m
            place = -1
            for k in range(t, 0, -1):
                least = INFINITY
                for start in range(stop):
                    if best[bin_at(start, stop), k] < least and (
                        place < 0 or odds[bin_at(start, stop)] < odds[place]
                    ):
                        least = best[bin_at(start, stop), k]
                        starts[t, k] = start
                place = bin_at(starts[t, k], stop)
                stop = starts[t, k]
    return result
