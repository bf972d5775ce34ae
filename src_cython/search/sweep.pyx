"""The best cut of a table of ranges."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.losses cimport fit_loss, loss_at, loss_t, read_loss
from erm_fast._kernels.common.sums cimport sum_add, sum_t, sum_value

import numpy as np

from erm_fast._utils.kernel_types import BestCut, Confusion


cdef inline void accumulate(sum_t *total, double term, bint weighted) noexcept nogil:
    if weighted:
        sum_add(total, term)
    else:
        total.rounded += term


cdef void score_cuts(
    const double[::1] neg, const double[::1] pos, const int64_t[::1] pending, bint flags_below,
    loss_t loss, bint weighted, double[::1] losses, double[::1] limits,
) noexcept nogil:
    """losses[j]: j ranges are flagged. limits[j]: the next one is classified perfectly too."""
    cdef Py_ssize_t m = neg.shape[0], i, j
    cdef sum_t tp = sum_t(0, 0), fp = sum_t(0, 0), fn = sum_t(0, 0), tn = sum_t(0, 0)
    # The unflagged masses are added up, not found by subtraction, which would lose small weights.
    losses[m] = 0
    for j in range(m - 1, -1, -1):
        i = j if flags_below else m - 1 - j
        accumulate(&fn, pos[i], weighted)
        accumulate(&tn, neg[i], weighted)
        losses[j], limits[j] = sum_value(&fn), sum_value(&tn)
    for j in range(m):
        i = j if flags_below else m - 1 - j
        losses[j] = loss_at(loss, sum_value(&tp), sum_value(&fp), losses[j], limits[j])
        accumulate(&tp, pos[i], weighted)
        if pending[i]:
            limits[j] = loss_at(loss, sum_value(&tp), sum_value(&fp), losses[j + 1], limits[j])
        accumulate(&fp, neg[i], weighted)
    losses[m] = loss_at(loss, sum_value(&tp), sum_value(&fp), 0, 0)


def best_cut(goal, int mass_bits, bint weighted, ranges):
    """The `BestCut` of some `KeyRanges` for a `Goal`. Their mass is below 2 ** mass_bits."""
    cdef bint at_least = goal.at_least, at_most = goal.at_most
    cdef double tolerance = goal.tolerance
    cdef const int64_t[::1] low = ranges.low, high = ranges.high, pending = ranges.pending
    cdef const double[::1] neg = ranges.neg, pos = ranges.pos
    cdef Py_ssize_t m = low.shape[0], i, j, best = 0
    require(
        m > 0 and high.shape[0] == neg.shape[0] == pos.shape[0] == pending.shape[0] == m,
        "the table's columns differ in length",
    )
    cdef loss_t formula = read_loss(goal.loss)
    negatives, positives = mass_between(neg, pos, 0, m, weighted)
    require(fit_loss(&formula, negatives, positives, mass_bits), "the loss is not defined")
    cdef int side, sides = 1 + at_most, best_side = -1
    keep_array = np.zeros(m, bool)
    cdef uint8_t[::1] keep = keep_array
    cdef double[:, ::1] scores = np.empty((2 * sides, m + 1))
    cdef double least = INFINITY, record = INFINITY, lower_bound = INFINITY, bound, score
    with nogil:
        for side in range(sides):
            score_cuts(
                neg, pos, pending, side, formula, weighted, scores[2 * side], scores[2 * side + 1]
            )
            for j in range(m + 1):
                if scores[2 * side, j] < least and is_candidate(
                    low, high, pending, side, j, at_least
                ):
                    least = scores[2 * side, j]
        bound = least + least * tolerance
        # Rules come in order of preference, so one matters only if it beats all before it.
        for side in range(sides):
            for j in range(m + 1):
                score = scores[2 * side, j]
                i = j if side else m - 1 - j
                if score <= bound and score < record and is_candidate(
                    low, high, pending, side, j, at_least
                ):
                    record = score
                    if best_side < 0:
                        best, best_side = j, side
                    if 0 < j < m:
                        keep[i] = keep[i - 1 if side else i + 1] = True
                if j < m and pending[i] and (side or at_least):
                    score = scores[2 * side + 1, j]
                    lower_bound = min(lower_bound, score)
                    if score <= bound and score < record:
                        keep[i] = True
    require(best_side >= 0, "no rule has a finite loss")
    cdef Py_ssize_t cut = best if best_side else m - best
    below = mass_between(neg, pos, 0, cut, weighted)
    above = mass_between(neg, pos, cut, m, weighted)
    (fp, tp), (tn, fn) = (below, above) if best_side else (above, below)
    confusion = Confusion(tp, fp, fn, tn)
    return BestCut(cut, best_side == 1, least, min(lower_bound, least), keep_array, confusion)


cdef tuple mass_between(
    const double[::1] neg, const double[::1] pos, Py_ssize_t start, Py_ssize_t stop, bint weighted
):
    cdef sum_t negative = sum_t(0, 0), positive = sum_t(0, 0)
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            accumulate(&negative, neg[i], weighted)
            accumulate(&positive, pos[i], weighted)
    return sum_value(&negative), sum_value(&positive)


cdef inline bint is_candidate(
    const int64_t[::1] low, const int64_t[::1] high, const int64_t[::1] pending, bint flags_below,
    Py_ssize_t flagged, bint at_least,
) noexcept nogil:
    """The constant rules rank as ">=". A cut beside a closed range was ruled out earlier."""
    cdef Py_ssize_t m = low.shape[0], cut = flagged if flags_below else m - flagged
    if cut == 0 or cut == m:
        return not flags_below
    return (
        (flags_below or at_least)
        and (pending[cut] or low[cut] == high[cut])
        and (pending[cut - 1] or low[cut - 1] == high[cut - 1])
    )
