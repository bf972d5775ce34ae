"""Resamples of a sample that is already sorted, by row or by cluster, and shuffles of clusters.

`tp` and `fp` are the counts of every rule, from the one that flags no row to the one that flags
all. The positive rows are numbered first and then the negatives, each in the order in which they
are flagged. `bits` has a row for each resample, of 32 random bits for each draw.
"""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport bit_length
from erm_fast._kernels.common.losses cimport (
    cells_t, fit_loss, least_of, loss_t, read_loss, score_all,
)

import numpy as np

from erm_fast._utils.kernel_types import Confusion, ResampledCuts, ShuffledGaps


cdef inline Py_ssize_t pick(uint32_t bits, Py_ssize_t choices) noexcept nogil:
    return (<uint64_t>bits * <uint64_t>choices) >> 32


@cython.final
@cython.internal
cdef class Resampler:
    """How often each row is in the current resample."""
    cdef Py_ssize_t n, n1  # the rows, and the positive ones
    cdef Py_ssize_t draws  # in one resample: of rows, or of clusters
    cdef const int32_t[::1] clusters  # of each row, or None
    cdef int32_t[::1] times  # that each cluster is drawn
    cdef int32_t[::1] drawn  # the same for each row, and then a 0
    cdef int32_t[::1] before  # the running total of `drawn`, from 0

    def __cinit__(
        self, const int64_t[::1] tp, const int64_t[::1] fp, Py_ssize_t draws,
        const int32_t[::1] clusters,
    ):
        cdef Py_ssize_t m = tp.shape[0], i
        require(1 < m == fp.shape[0] and m < INT32_MAX, "the counts are ragged")
        for i in range(m):
            require(
                0 <= tp[i] <= tp[m - 1] < INT32_MAX and 0 <= fp[i] <= fp[m - 1] < INT32_MAX,
                "a count is out of range",
            )
        self.n1 = tp[m - 1]
        self.n = self.n1 + fp[m - 1]
        require(0 < draws <= self.n < INT32_MAX, "too few or too many rows")
        if clusters is None:
            require(draws == self.n, "the bits do not match the rows")
        else:
            require(clusters.shape[0] == self.n, "the clusters do not match the rows")
            for i in range(self.n):
                require(0 <= clusters[i] < draws, "a cluster is out of range")
            self.times = np.empty(draws, np.int32)
        self.draws = draws
        self.clusters = clusters
        self.drawn = np.zeros(self.n + 1, np.int32)
        self.before = np.empty(self.n + 1, np.int32)

    cdef void draw(self, const uint32_t *bits) noexcept nogil:
        cdef int32_t *drawn = &self.drawn[0]
        cdef int32_t *before = &self.before[0]
        cdef int32_t *times = drawn if self.clusters is None else &self.times[0]
        cdef Py_ssize_t n = self.n, draws = self.draws, i
        cdef const int32_t *clusters
        cdef uint32_t total = 0
        memset(times, 0, draws * sizeof(int32_t))
        for i in range(draws):
            times[pick(bits[i], draws)] += 1
        if self.clusters is not None:
            clusters = &self.clusters[0]
            for i in range(n):
                drawn[i] = times[clusters[i]]
        for i in range(n + 1):
            before[i] = total
            total += drawn[i]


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
    const uint32_t[:, ::1] bits not None, goal, bint flags_below=False, Py_ssize_t own=0,
    const int32_t[::1] clusters=None,
):
    """The `ResampledCuts`, but for any resample on which the goal's loss is not defined.

    `own` is the place of the sample's own rule. With `clusters`, each row's, whole ones are drawn.

    If the goal allows both directions, the complements of those rules compete too. Ties then go to
    ">=", as in a fit, and `flags_below` says that the counts are those of "<=".
    """
    cdef Resampler rows = Resampler(tp, fp, bits.shape[1], clusters)
    cdef Py_ssize_t m = tp.shape[0], n = rows.n, n1 = rows.n1, resample, i, best, kept = 0
    require(0 <= own < m, "no such rule")
    cdef int64_t negatives, positives, total, hit, false_alarm
    cdef loss_t formula = read_loss(goal.loss), loss
    cdef double tolerance = goal.tolerance, least, other_least = INFINITY, ceiling
    cdef bint either = goal.at_least and goal.at_most, turned
    cdef const int32_t *drawn = &rows.drawn[0]
    cdef const int32_t *before = &rows.before[0]
    cdef double[:, ::1] c = np.empty((5 + either, m))
    cdef cells_t cells = cells_t(&c[0, 0], &c[1, 0], &c[2, 0], &c[3, 0])
    cdef cells_t complements = cells_t(cells.fn, cells.tn, cells.tp, cells.fp)
    cdef double *losses = &c[4, 0]
    cdef double *other_losses = &c[4 + either, 0]
    cut_array, left_out = np.empty(bits.shape[0], np.int64), np.zeros(4, np.int64)
    cdef int64_t[::1] cuts = cut_array, out_of_bag = left_out
    count_array = np.empty((bits.shape[0], 2, 4), np.int32)
    cdef int32_t[:, :, ::1] counts = count_array
    cdef int flagged, passed  # where a rule's own two kinds of row go in out_of_bag
    with nogil:
        for resample in range(bits.shape[0]):
            rows.draw(&bits[resample, 0])
            total, positives, loss = before[n], before[n1], formula
            negatives = total - positives
            if not fit_loss(&loss, negatives, positives, bit_length(total)):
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
                if c[0, best] + c[1, best] == total:
                    best = m - 1
            cuts[kept] = -best if turned else best
            flagged = 2 if turned else 0
            passed = 2 - flagged
            for i in range(4):
                counts[kept, 0, i ^ flagged] = <int32_t>c[i, best]
                counts[kept, 1, i] = <int32_t>c[i, own]
            kept += 1
            out_of_bag[flagged] += count_zeros(drawn, 0, tp[best])
            out_of_bag[flagged + 1] += count_zeros(drawn, n1, n1 + fp[best])
            out_of_bag[passed] += count_zeros(drawn, tp[best], n1)
            out_of_bag[passed + 1] += count_zeros(drawn, n1 + fp[best], n)
    return ResampledCuts(cut_array[:kept], Confusion(*left_out.tolist()), count_array[:kept])


def resampled_areas(
    const int64_t[::1] tp not None, const int64_t[::1] fp not None,
    const uint32_t[:, ::1] bits not None, const int32_t[::1] clusters not None,
):
    """The area under the ROC curve of each resample of clusters. NaN if it lacks a class."""
    cdef Resampler rows = Resampler(tp, fp, bits.shape[1], clusters)
    cdef const int32_t *hits = &rows.before[0]
    cdef const int32_t *alarms = &rows.before[rows.n1]
    result = np.empty(bits.shape[0])
    cdef double[::1] areas = result
    cdef Py_ssize_t resample, i
    cdef int64_t twice, pairs, width
    with nogil:
        for resample in range(bits.shape[0]):
            rows.draw(&bits[resample, 0])
            twice = 0
            for i in range(1, tp.shape[0]):
                width = <int64_t>alarms[fp[i]] - alarms[fp[i - 1]]
                twice += width * (<int64_t>hits[tp[i]] + hits[tp[i - 1]])
            pairs = hits[rows.n1] * (<int64_t>hits[rows.n] - hits[rows.n1])
            areas[resample] = twice / (2.0 * pairs) if pairs else NAN
    return result


def shuffled_gaps(
    const int64_t[::1] flagged not None, const int32_t[::1] clusters not None,
    Py_ssize_t n_clusters, const uint32_t[:, ::1] bits not None,
):
    """The `ShuffledGaps` when as many clusters as a row of `bits` has draws are called positive.

    Here `clusters` has all rows in the order in which they are flagged, and `flagged` has the
    rows that each rule flags.
    """
    cdef Py_ssize_t n = clusters.shape[0], draws = bits.shape[1], shuffle, i, other
    require(0 < draws < n_clusters <= n < INT32_MAX, "too few or too many clusters")
    cdef int64_t[::1] sizes = np.zeros(n_clusters, np.int64)
    for i in range(n):
        require(0 <= clusters[i] < n_clusters, "a cluster is out of range")
        sizes[clusters[i]] += 1
    for i in range(flagged.shape[0]):
        require(0 <= flagged[i] <= n, "a count is out of range")
    cdef int32_t[::1] order = np.empty(n_clusters, np.int32), before = np.zeros(n + 1, np.int32)
    cdef uint8_t[::1] is_positive = np.empty(n_clusters, np.uint8)
    result = np.empty((4, bits.shape[0]), np.int64)
    cdef int64_t[:, ::1] found = result
    cdef int64_t positives, squares, gap, least, most
    cdef int32_t chosen
    with nogil:
        for shuffle in range(bits.shape[0]):
            memset(&is_positive[0], 0, n_clusters)
            for i in range(n_clusters):
                order[i] = i
            squares = 0
            for i in range(draws):
                other = i + pick(bits[shuffle, i], n_clusters - i)
                chosen = order[other]
                order[other] = order[i]
                is_positive[chosen] = True
                squares += sizes[chosen] * sizes[chosen]
            positives = 0
            for i in range(n):
                positives += is_positive[clusters[i]]
                before[i + 1] = <int32_t>positives
            least = 0
            most = 0
            for i in range(flagged.shape[0]):
                gap = before[flagged[i]] * <int64_t>n - flagged[i] * positives
                least = min(least, gap)
                most = max(most, gap)
            found[0, shuffle] = least
            found[1, shuffle] = most
            found[2, shuffle] = positives
            found[3, shuffle] = squares
    return ShuffledGaps(*result)
