"""Each class's sorted keys become a table of distinct values, or a curve; and running totals."""

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport Buffer, column_t, open_column, store_key
from erm_fast._kernels.common.sums cimport sum_add, sum_t, sum_value

import numpy as np

from erm_fast._utils.kernel_types import CurveCounts, DistinctKeys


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
    key_array = np.empty(n0 + n1, np.int64)
    mass_array = np.empty((2, n0 + n1))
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
            keys[m] = key
            last = key
            if weighted:
                if fresh:
                    memset(sums, 0, sizeof(sums))
                sum_add(&sums[positive], positive_weights[j] if positive else negative_weights[i])
                mass[0, m] = sum_value(&sums[0])
                mass[1, m] = sum_value(&sums[1])
            else:
                first_i += (i - first_i) & -fresh
                first_j += (j - first_j) & -fresh
                mass[0, m] = i + 1 - positive - first_i
                mass[1, m] = j + positive - first_j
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
    result = CurveCounts(
        np.empty(n0 + n1, dtype), np.empty(n0 + n1, np.int64), np.empty(n0 + n1, np.int64)
    )
    cdef Buffer _held = open_column(result.thresholds, &values)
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
            last = key
            tp[m] = j
            fp[m] = i
            store_key(&values, m, key ^ flip)
    # Nothing may point into an array that is resized.
    _held = None
    tp = None
    fp = None
    for array in result:
        array.resize(m + 1, refcheck=False)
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
