# Sorted rows become a table of distinct values, and a table of ranges gives its best cut.

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uint8_t
from libc.string cimport memset

from columns cimport column_t, store_key
from losses cimport fit_loss, loss_at, loss_t
from sums cimport sum_add, sum_t, sum_value

from erm_fast._utils.kernel_types import BestCut, Confusion, CurveCounts, DistinctKeys


def merge_classes(
    const int64_t[::1] negatives not None, const int64_t[::1] positives not None,
    const double[::1] negative_weights, const double[::1] positive_weights,
):
    """The distinct keys and their masses, from each class's sorted keys."""
    cdef Py_ssize_t n0 = negatives.shape[0], n1 = positives.shape[0], i = 0, j = 0, m = -1
    cdef bint weighted = negative_weights is not None
    if weighted:
        require(
            positive_weights is not None
            and negative_weights.shape[0] == n0 and positive_weights.shape[0] == n1,
            "keys and weights differ in length",
        )
    key_array, mass_array = empty(n0 + n1, INT64), empty((2, n0 + n1))
    cdef int64_t[::1] keys = key_array
    cdef double[:, ::1] mass = mass_array
    cdef int64_t key, last = 0, left, right
    cdef Py_ssize_t positive, first_i = 0, first_j = 0, fresh
    cdef sum_t sums[2]
    with nogil:
        while i + j < n0 + n1:
            left = negatives[i] if i < n0 else INT64_MAX
            right = positives[j] if j < n1 else INT64_MAX
            positive = (right < left) | (i == n0)
            key = min(left, right)
            fresh = (key != last) | (m < 0)
            m += fresh
            keys[m] = last = key
            if weighted:
                if fresh:
                    memset(sums, 0, sizeof(sums))
                sum_add(&sums[positive], positive_weights[j] if positive else negative_weights[i])
                mass[0, m], mass[1, m] = sum_value(&sums[0]), sum_value(&sums[1])
            else:
                first_i += (i - first_i) & -fresh
                first_j += (j - first_j) & -fresh
                mass[0, m], mass[1, m] = i + 1 - positive - first_i, j + positive - first_j
            i += 1 - positive
            j += positive
    return DistinctKeys(key_array[:m + 1], mass_array[0, :m + 1], mass_array[1, :m + 1])


def merge_curve(
    const int64_t[::1] negatives not None, const int64_t[::1] positives not None, bint descending,
    dtype,
):
    """From each class's sorted keys: the distinct values, and the rows of each class up to each."""
    cdef Py_ssize_t n0 = negatives.shape[0], n1 = positives.shape[0], i = 0, j = 0, m = -1
    cdef column_t values
    result = CurveCounts(empty(n0 + n1, dtype), empty(n0 + n1, INT64), empty(n0 + n1, INT64))
    cdef Buffer held = open_column(result.thresholds, &values)
    require(not values.swapped, "the dtype is not native")
    cdef int64_t[::1] tp = result.tp, fp = result.fp
    # From the top, the bits of both the keys and their positions are flipped.
    cdef int64_t flip = -<int64_t>descending, key, last = 0, left, right
    cdef Py_ssize_t end0 = n0 & flip, end1 = n1 & flip, positive
    with nogil:
        while i + j < n0 + n1:
            left = negatives[end0 + (i ^ flip)] ^ flip if i < n0 else INT64_MAX
            right = positives[end1 + (j ^ flip)] ^ flip if j < n1 else INT64_MAX
            positive = (right < left) | (i == n0)
            key = min(left, right)
            m += (key != last) | (m < 0)
            i += 1 - positive
            j += positive
            last, tp[m], fp[m] = key, j, i
            store_key(&values, m, key ^ flip)
    held = tp = fp = None
    for array in result:
        array.resize(m + 1, refcheck=False)
    return result


def running_totals(const double[:] terms not None):
    """The compensated sums of the first 0, 1, ..., n terms."""
    result = empty(terms.shape[0] + 1)
    cdef double[::1] totals = result
    cdef sum_t total = sum_t(0, 0)
    cdef Py_ssize_t i
    with nogil:
        totals[0] = 0
        for i in range(terms.shape[0]):
            sum_add(&total, terms[i])
            totals[i + 1] = sum_value(&total)
    return result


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
    keep_array = zeros(m, bool)
    cdef uint8_t[::1] keep = keep_array
    cdef double[:, ::1] scores = empty((2 * sides, m + 1))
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
