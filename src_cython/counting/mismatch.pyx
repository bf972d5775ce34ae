"""Batched 0-1 risk: the errors of many hypotheses on one sample."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport Buffer, column_t, open_buffer, open_column
from erm_fast._kernels.common.sums cimport sum_t

import numpy as np

from erm_fast._utils.kernel_types import Mismatches


cdef bint mismatch(const matrix_t *m, char kind, int size) noexcept nogil:
    """Returns whether any prediction is NaN; with a mask, one may go unnoticed."""
    if kind == b"b":
        return mismatch_bool(m)
    if kind == b"f":
        return mismatch_float(m) if size == 4 else mismatch_double(m)
    if size == 1:
        return mismatch_8(m)
    if size == 2:
        return mismatch_16(m)
    return mismatch_32(m) if size == 4 else mismatch_64(m)


def count_mismatches(predictions, y, const double[::1] weights, mask=None):
    """The errors of each row of (K, n) predictions of y's dtype.

    One of the two axes must be contiguous. The errors are int64, or float64 with weights.
    In place of weights, `mask` holds 1 for each example that counts and 0 for the others, as
    unsigned integers of y's width. A NaN may then go unreported.
    """
    cdef column_t labels
    cdef Buffer _held = open_column(y, &labels), matrix = open_buffer(predictions)
    cdef Py_buffer *view = &matrix.view
    require(view.ndim == 2 and view.shape[1] == labels.length, "the shapes do not match")
    require(predictions.dtype == y.dtype and not labels.swapped, "the dtypes do not match")
    require(labels.kind != b"f" or labels.size > 2, "float16 is not counted directly")
    require(predictions.flags.aligned and y.flags.aligned, "the arrays are not aligned")
    require(y.flags.c_contiguous, "y is not contiguous")
    require(weights is None or weights.shape[0] == labels.length, "the weights do not match")
    require(view.shape[0] > 0 and view.shape[1] > 0, "there is nothing to count")
    cdef matrix_t m
    cdef column_t counted
    memset(&m, 0, sizeof(m))
    if mask is not None:
        _held_mask = open_column(mask, &counted)
        require(weights is None, "a mask and weights do not go together")
        require(
            counted.length == labels.length and mask.dtype == f"u{labels.size}"
            and mask.flags.aligned and mask.flags.c_contiguous,
            "the mask does not match",
        )
        m.mask = counted.data
    m.across = view.shape[1] > 1 and view.strides[1] != labels.size
    cdef int outer = m.across
    require(
        view.shape[1 - outer] == 1 or view.strides[1 - outer] == labels.size,
        "neither axis is contiguous",
    )
    m.data = <const char *>view.buf
    m.labels = labels.data
    m.lines = view.shape[outer]
    m.length = view.shape[1 - outer]
    m.stride = view.strides[outer]
    cdef int64_t[::1] counts
    cdef double[:, ::1] sums
    if weights is None:
        errors = np.zeros(view.shape[0], np.int64)
        counts = errors
        m.counts = &counts[0]
    else:
        errors = np.zeros((view.shape[0], 2))
        sums = errors
        m.sums = <sum_t *>&sums[0, 0]
        m.weights = &weights[0]
    cdef bint has_nan
    with nogil:
        has_nan = mismatch(&m, labels.kind, labels.size)
    return Mismatches(errors if weights is None else errors[:, 0] + errors[:, 1], has_nan)
