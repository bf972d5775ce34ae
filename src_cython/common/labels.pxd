from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport Buffer, column_t, fetch, open_column, read_keys


cdef extern from "common/labels.h" nogil:
    enum:
        NEGATIVE, POSITIVE, INCOMPLETE, WEIGHTLESS, INVALID, N_CODES
    ctypedef struct labels_t:
        column_t y, weights
        bint weighted
        char pair_bits[16]
        int64_t pair_keys[2]
    int read_labels(const labels_t *, Py_ssize_t, int, const uint16_t *, uint8_t *, double *)
    int code_with_x(int, const column_t *, int64_t)


cdef inline object open_labels(y, weights, pair, labels_t *labels):
    """Describe them in `labels`, which is valid while the result is alive.

    `pair` holds the negative and the positive label, in y's dtype.
    """
    cdef column_t both
    cdef char scratch[16]
    cdef Buffer _pair = open_column(pair, &both), held = open_column(y, &labels.y)
    require(
        both.length == 2 and both.size == labels.y.size and both.kind == labels.y.kind,
        "the pair must be two labels of y's dtype",
    )
    memcpy(labels.pair_bits, fetch(&both, 0, 2, NULL, scratch), 2 * both.size)
    read_keys(&both, 0, 2, labels.pair_keys)
    labels.weighted = weights is not None
    if weights is None:
        return held
    both_held = held, open_column(weights, &labels.weights)
    require(labels.weights.length == labels.y.length, "y and the weights differ in length")
    return both_held
