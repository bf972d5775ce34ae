from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, column_t, decode_keys, decode_weights, fetch, is_missing, open_column, read_keys,
)


cdef extern from "common/labels.h" nogil:
    enum:
        NEGATIVE, POSITIVE, INCOMPLETE, WEIGHTLESS, INVALID, N_CODES
    ctypedef struct labels_t:
        column_t y, weights
        bint weighted
        char pair_bits[16]
        int64_t pair_keys[2]
    bint match_labels(int size, const char *raw, int count, const char *pair, uint8_t *codes)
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


cdef inline int code_of(const labels_t *labels, int64_t key, double weight) noexcept nogil:
    cdef bint no_label = is_missing(&labels.y, key), positive = key == labels.pair_keys[1]
    cdef bint third = (not no_label) & (not positive) & (key != labels.pair_keys[0])
    if third | (weight < 0) | (weight == INFINITY):
        return INVALID
    if no_label | (weight != weight):
        return INCOMPLETE
    if weight == 0:
        return WEIGHTLESS
    return positive


cdef inline int read_labels "read_labels"(
    const labels_t *labels, Py_ssize_t start, int count, const uint16_t *picks, uint8_t *codes,
    double *weights,
) noexcept nogil:
    """Fill `codes`, and `weights` if there are any, for the rows that `fetch` would give.

    Returns a mask with bit c set if some row has a code c above POSITIVE.
    """
    cdef int64_t scratch[BLOCK]
    cdef int64_t keys[BLOCK]
    cdef const char *raw
    cdef bint unusual = False
    cdef int i, found = 0
    if labels.weighted:
        raw = fetch(&labels.weights, start, count, picks, <char *>scratch)
        unusual = decode_weights(&labels.weights, raw, count, weights)
    raw = fetch(&labels.y, start, count, picks, <char *>scratch)
    unusual |= match_labels(labels.y.size, raw, count, labels.pair_bits, codes)
    if not unusual:
        return 0
    decode_keys(&labels.y, raw, count, keys)
    for i in range(count):
        codes[i] = code_of(labels, keys[i], weights[i] if labels.weighted else 1)
        found |= 1 << codes[i]
    return found & ~(1 << NEGATIVE | 1 << POSITIVE)
