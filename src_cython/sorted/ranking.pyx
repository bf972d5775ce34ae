"""The losses of a sample in the order in which a threshold accepts its rows."""

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.hashing.scramble cimport scramble

import numpy as np

ctypedef fused row_loss_t:
    uint8_t
    double


def merge_ranks(
    const int64_t[::1] negatives not None, const int64_t[::1] positives not None, bint descending,
    uint8_t[::1] losses not None, uint8_t[::1] cuts not None,
):
    """Merge each class's sorted keys, with the negatives first among ties.

    `losses` gets 1 at each negative, and `cuts[k]` gets 1 if the first k rows end a block of ties.
    """
    # The merge ascends, and `a` goes first among ties. To descend, it is written backwards.
    cdef const int64_t[::1] a = positives if descending else negatives
    cdef const int64_t[::1] b = negatives if descending else positives
    cdef Py_ssize_t n_a = a.shape[0], n_b = b.shape[0], n = n_a + n_b, k
    require(n > 0 and losses.shape[0] == n and cuts.shape[0] == n + 1, "the outputs do not match")
    cdef Py_ssize_t step = -1 if descending else 1, origin = n * descending
    cdef Py_ssize_t i = 0, j = 0, top_i = n_a - 1, top_j = n_b - 1, from_b
    cdef uint8_t *loss_at = &losses[origin - descending]
    cdef uint8_t *cut_at = &cuts[origin]
    cdef int64_t left, right, low = 0, high = 0
    with nogil:
        # Each step waits for the one before it, so two merges run at once, from the two ends.
        # They overlap by a row or two, which gives the cut where they meet.
        for k in range(n // 2 + 1):
            left = a[i] if i < n_a else INT64_MAX
            right = b[j] if j < n_b else INT64_MAX
            from_b = (right < left) | (i == n_a)
            loss_at[step * k], cut_at[step * k] = from_b == descending, min(left, right) != low
            low = min(left, right)
            i, j = i + 1 - from_b, j + from_b

            left = a[top_i] if top_i >= 0 else INT64_MIN
            right = b[top_j] if top_j >= 0 else INT64_MIN
            from_b = (right >= left) & (top_j >= 0)
            loss_at[step * (n - 1 - k)] = from_b == descending
            cut_at[step * (n - k)] = max(left, right) != high
            high = max(left, right)
            top_i, top_j = top_i - 1 + from_b, top_j - from_b
        cuts[0] = cuts[n] = 1


def shuffle_ties(losses, const uint8_t[::1] cuts not None, uint64_t seed):
    """Put each block of ties in a uniformly random order. `losses` is uint8 or float64."""
    require(cuts.shape[0] == len(losses) + 1, "the cuts do not match")
    if losses.dtype == np.float64:
        shuffle_blocks[double](losses, cuts, seed)
    else:
        shuffle_blocks[uint8_t](losses, cuts, seed)


cdef void shuffle_blocks(row_loss_t[::1] losses, const uint8_t[::1] cuts, uint64_t state):
    cdef Py_ssize_t i, j, start = 0
    cdef double uniform
    with nogil:
        for i in range(losses.shape[0]):
            start = i if cuts[i] else start
            state += 0x9E3779B97F4A7C15ULL
            uniform = <int64_t>(scramble(state) >> 12) * (1.0 / 4503599627370496.0)
            j = start + <Py_ssize_t>(uniform * (i + 1 - start))
            losses[i], losses[j] = losses[j], losses[i]


def running_counts(const uint8_t[::1] flags not None, const int64_t[::1] skipped not None):
    """As `running_totals`, leaving out the rows at the sorted positions `skipped`."""
    cdef Py_ssize_t n = flags.shape[0], n_skipped = skipped.shape[0], i, s, start = 0, stop
    require(n_skipped <= n, "too many rows are skipped")
    result = np.empty(n - n_skipped + 1, np.int64)
    cdef int64_t[::1] totals = result
    cdef int64_t total = 0
    totals[0] = 0
    with nogil:
        for s in range(n_skipped + 1):
            stop = skipped[s] if s < n_skipped else n
            if not start <= stop <= n - n_skipped + s:
                break
            for i in range(start, stop):
                total += flags[i]
                totals[i + 1 - s] = total
            start = stop + 1
    require(start == n + 1, "the skipped positions are out of order")
    return result
