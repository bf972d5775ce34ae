"""Batched 0-1 risk: the errors of many hypotheses on one sample."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport Buffer, column_t, open_buffer, open_column
from erm_fast._kernels.common.sums cimport sum_t

import numpy as np

cdef object zeros = np.zeros, INT64 = np.dtype(np.int64)


cdef bint mismatch(const matrix_t *m, char kind, int size) noexcept nogil:
    """Returns whether any prediction is irregular, unless there is a mask."""
    if kind == b"b":
        return mismatch_bool(m)
    if kind == b"f":
        return mismatch_float(m) if size == 4 else mismatch_double(m)
    if size == 1:
        return mismatch_8(m)
    if size == 2:
        return mismatch_16(m)
    return mismatch_32(m) if size == 4 else mismatch_64(m)


cdef bint is_in_place(Buffer matrix, bint counts_all) noexcept:
    cdef const Py_buffer *view = &matrix.view
    cdef int size = matrix.form.size
    if matrix.form.swapped or matrix.form.kind == b"f" and size == 2:
        return False
    if (<size_t>view.buf | view.strides[0] | view.strides[1]) % size:
        return False
    if view.shape[1] == 1 or view.strides[1] == size:
        return True
    is_packed = counts_all and view.strides[1] == view.shape[0] * size
    return view.strides[0] == size and (view.shape[0] >= FEW or is_packed)


def counts_in_place(predictions, bint counts_all):
    """Whether `count_mismatches` needs no copy. `counts_all` means no weights and no mask."""
    require(predictions.ndim == 2, "the shapes do not match")
    return is_in_place(open_buffer(predictions), counts_all)


@cython.binding(False)
def count_mismatches(predictions, y, const double[::1] weights, mask=None):
    """The `Mismatches` of (K, n) predictions, whose values y's dtype must hold.

    The errors are int64, or float64 with weights. In place of weights, `mask` holds 1 for each
    example that counts and 0 for the others, as unsigned integers of y's width.
    """
    cdef column_t labels
    cdef Buffer _held = open_column(y, &labels), matrix = open_buffer(predictions)
    require(matrix.view.ndim == 2, "the shapes do not match")
    require(matrix.view.shape[1] == labels.length, "the shapes do not match")
    require(labels.kind != b"f" or labels.size > 2, "float16 is not counted directly")
    if labels.stride != labels.size or <size_t>labels.data % labels.size:
        _held = open_column(y.copy(), &labels)
    if not is_in_place(matrix, weights is None and mask is None):
        order = "C" if matrix.view.shape[0] < FEW else "K"
        matrix = open_buffer(np.array(predictions, y.dtype, order=order))
    cdef Py_buffer *view = &matrix.view
    require(
        matrix.form.kind == labels.kind and matrix.form.size == labels.size and not labels.swapped,
        "the dtypes do not match",
    )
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
    # A compensated sum takes two doubles.
    errors = zeros(view.shape[0], INT64) if weights is None else zeros((view.shape[0], 2))
    cdef Buffer totals = open_buffer(errors)
    if weights is None:
        m.counts = <int64_t *>totals.view.buf
    else:
        m.sums = <sum_t *>totals.view.buf
        m.weights = &weights[0]
    cdef bint is_irregular
    with nogil:
        is_irregular = mismatch(&m, labels.kind, labels.size)
    if weights is not None:
        with np.errstate(all="ignore"):  # an overflow is refused once the total is known
            errors = errors[:, 0] + errors[:, 1]
    return errors, is_irregular or m.mask != NULL
