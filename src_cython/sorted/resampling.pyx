"""The best cut of each bootstrap resample of a sample that is already sorted."""

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport bit_length
from erm_fast._kernels.common.losses cimport (
    cells_t, fit_loss, least_of, loss_t, read_loss, score_all,
)

import numpy as np

from erm_fast._utils.kernel_types import Confusion, ResampledCuts


cdef inline int count_zeros(const int32_t *values, int64_t start, int64_t stop) noexcept nogil:
    cdef int zeros = 0
    cdef int64_t i
    for i in range(start, stop):
        zeros += values[i] == 0
    return zeros


cdef inline Py_ssize_t first_within(
    const double *losses, Py_ssize_t m, double ceiling
) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i < m - 1 and losses[i] > ceiling:
        i += 1
    return i


cdef inline Py_ssize_t last_within(
    const double *losses, Py_ssize_t m, double ceiling
) noexcept nogil:
    cdef Py_ssize_t i = m - 1
    while i > 0 and losses[i] > ceiling:
        i -= 1
    return i


def resampled_cuts(
    const int64_t[::1] tp not None, const int64_t[::1] fp not None,
    const uint32_t[:, ::1] bits not None, goal, bint flags_below=False,
):
    """The `ResampledCuts` for the random `bits` of each resample, 32 for each row drawn.

    `tp` and `fp` are the counts of every rule, from the one that flags no row to the one that
    flags all. A resample on which the goal's loss is not defined is left out.

    If the goal allows both directions, the complements of those rules compete too. Ties then go to
    ">=", as in a fit, and `flags_below` says that the counts are those of "<=".
    """
    cdef Py_ssize_t m = tp.shape[0], n = bits.shape[1], resample, i, best, kept = 0
    require(1 < m == fp.shape[0] and m < INT32_MAX and n < INT32_MAX, "the counts are ragged")
    cdef int64_t n1 = tp[m - 1], negatives, positives, hit, false_alarm
    require(n1 + fp[m - 1] == n, "the bits do not match the rows")
    for i in range(m):
        require(0 <= tp[i] <= n1 and 0 <= fp[i] <= n - n1, "a count is out of range")
    cdef loss_t formula = read_loss(goal.loss), loss
    cdef double tolerance = goal.tolerance, least, other_least = INFINITY, ceiling
    cdef bint either = goal.at_least and goal.at_most, turned
    # The positives come first and then the negatives, each in the order in which they are flagged.
    cdef int32_t[::1] drawn = np.empty(n + 1, np.int32), before = np.empty(n + 1, np.int32)
    cdef double[:, ::1] c = np.empty((5 + either, m))
    cdef cells_t cells = cells_t(&c[0, 0], &c[1, 0], &c[2, 0], &c[3, 0])
    cdef cells_t complements = cells_t(cells.fn, cells.tn, cells.tp, cells.fp)
    cdef double *losses = &c[4, 0]
    cdef double *other_losses = &c[4 + either, 0]
    cut_array, left_out = np.empty(bits.shape[0], np.int64), np.zeros(4, np.int64)
    cdef int64_t[::1] cuts = cut_array, out_of_bag = left_out
    cdef int32_t total
    cdef int flagged, passed  # where a rule's own two kinds of row go in out_of_bag
    with nogil:
        for resample in range(bits.shape[0]):
            memset(&drawn[0], 0, (n + 1) * sizeof(int32_t))
            for i in range(n):
                drawn[(<uint64_t>bits[resample, i] * <uint64_t>n) >> 32] += 1
            total = 0
            for i in range(n + 1):
                before[i] = total
                total += drawn[i]
            positives, loss = before[n1], formula
            negatives = n - positives
            if not fit_loss(&loss, negatives, positives, bit_length(n)):
                continue
            for i in range(m):
                hit, false_alarm = before[tp[i]], before[n1 + fp[i]] - positives
                c[0, i], c[1, i] = hit, false_alarm
                c[2, i], c[3, i] = positives - hit, negatives - false_alarm
            score_all(loss, cells, <int>m, losses)
            least = least_of(losses, <int>m, INFINITY)
            if either:
                score_all(loss, complements, <int>m, other_losses)
                other_least = least_of(other_losses, <int>m, INFINITY)
            ceiling = min(least, other_least)
            ceiling += ceiling * tolerance
            turned = either and (other_least <= ceiling if flags_below else least > ceiling)
            # Among equal rules, the one that flags the fewest rows wins.
            if turned:
                best = last_within(other_losses, m, ceiling)
                # A constant rule is not reported as a complement.
                if best == m - 1:
                    best, turned = 0, False
                elif c[0, best] + c[1, best] == 0:
                    best, turned = m - 1, False
            else:
                best = first_within(losses, m, ceiling)
                if c[0, best] + c[1, best] == n:
                    best = m - 1
            cuts[kept] = -best if turned else best
            kept += 1
            flagged = 2 if turned else 0
            passed = 2 - flagged
            out_of_bag[flagged] += count_zeros(&drawn[0], 0, tp[best])
            out_of_bag[flagged + 1] += count_zeros(&drawn[0], n1, n1 + fp[best])
            out_of_bag[passed] += count_zeros(&drawn[0], tp[best], n1)
            out_of_bag[passed + 1] += count_zeros(&drawn[0], n1 + fp[best], n)
    return ResampledCuts(cut_array[:kept], Confusion(*left_out.tolist()))
