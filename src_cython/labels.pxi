# A sample's labels and weights, opened for reading.

from libc.string cimport memcpy

from columns cimport column_t, fetch
from labels cimport labels_t


cdef object open_labels(y, weights, pair, labels_t *labels):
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
