"""Each class's sorted keys become a table of distinct values, or a curve; and running totals."""

from libc.stdint cimport int64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport BLOCK, Buffer, column_t, open_column, store_key
from erm_fast._kernels.common.sums cimport sum_add, sum_t, sum_value

import numpy as np

from erm_fast._utils.kernel_types import CurveCounts, DistinctKeys


cdef merge_t start_merge(const int64_t[::1] negatives, const int64_t[::1] positives):
    cdef merge_t merge = merge_t(NULL, NULL, negatives.shape[0], positives.shape[0], 0, 0)
    if merge.n0:
        merge.negatives = &negatives[0]
    if merge.n1:
        merge.positives = &positives[0]
    return merge


cdef inline double mass_between(
    const double[::1] weights, bint weighted, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef sum_t total = sum_t(0, 0)
    cdef Py_ssize_t i
    if not weighted:
        return stop - start
    for i in range(start, stop):
        sum_add(&total, weights[i])
    return sum_value(&total)


def merge_classes(
    const int64_t[::1] negatives not None, const int64_t[::1] positives not None,
    const double[::1] negative_weights, const double[::1] positive_weights,
):
    """The distinct keys and their masses, from each class's sorted keys."""
    cdef merge_t merge = start_merge(negatives, positives)
    cdef Py_ssize_t n0 = merge.n0, n1 = merge.n1, m = 0, count, b
    cdef bint weighted = negative_weights is not None
    if weighted:
        require(
            positive_weights is not None
            and negative_weights.shape[0] == n0 and positive_weights.shape[0] == n1,
            "keys and weights differ in length",
        )
    key_array = np.empty(n0 + n1, np.int64)
    mass_array = np.empty((2, n0 + n1))
    cdef int64_t[::1] keys = key_array
    cdef double[:, ::1] mass = mass_array
    cdef int64_t neg[BLOCK + 1]
    cdef int64_t pos[BLOCK + 1]
    with nogil:
        while merge.i + merge.j < n0 + n1:
            neg[0] = merge.i
            pos[0] = merge.j
            count = merge_values(&merge, False, &keys[m], neg + 1, pos + 1)
            for b in range(count):
                mass[0, m + b] = mass_between(negative_weights, weighted, neg[b], neg[b + 1])
                mass[1, m + b] = mass_between(positive_weights, weighted, pos[b], pos[b + 1])
            m += count
    return DistinctKeys(key_array[:m], mass_array[0, :m], mass_array[1, :m])


def merge_curve(
    const int64_t[::1] negatives not None, const int64_t[::1] positives not None, bint descending,
    dtype,
):
    """From each class's sorted keys: the distinct values, and the rows of each class up to each."""
    cdef merge_t merge = start_merge(negatives, positives)
    cdef Py_ssize_t n0 = merge.n0, n1 = merge.n1, m = 0, count, b
    cdef column_t values
    result = CurveCounts(
        np.empty(n0 + n1, dtype), np.empty(n0 + n1, np.int64), np.empty(n0 + n1, np.int64)
    )
    cdef Buffer _held = open_column(result.thresholds, &values)
    require(not values.swapped, "the dtype is not native")
    cdef int64_t[::1] tp = result.tp, fp = result.fp
    cdef int64_t keys[BLOCK]
    with nogil:
        while merge.i + merge.j < n0 + n1:
            count = merge_values(&merge, descending, keys, &fp[m], &tp[m])
            for b in range(count):
                store_key(&values, m + b, keys[b])
            m += count
    # Nothing may point into an array that is resized.
    _held = None
    tp = None
    fp = None
    for array in result:
        array.resize(m, refcheck=False)
    return result


def running_totals(const double[:] terms not None):
    """The compensated sums of the first 0, 1, ..., n terms."""
    result = np.empty(terms.shape[0] + 1)
    cdef double[::1] totals = result
    cdef sum_t total = sum_t(0, 0)
    cdef Py_ssize_t i
    with nogil:
        totals[0] = 0
        for i in range(terms.shape[0]):
            sum_add(&total, terms[i])
            totals[i + 1] = sum_value(&total)
    return result
