# Turns (x, y, weights) into blocks of clean rows, and counts the rows that it leaves out.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcpy

from columns cimport (
    BLOCK, any_fraction, column_t, decode_classes, decode_keys, decode_weights, fetch,
)
from search cimport MAX_WINDOWS, ahead_t, pick, windows_t

from erm_fast._utils.kernel_types import RowCounts


cdef struct block_t:
    int count
    ahead_t ahead
    int64_t keys[BLOCK]
    uint32_t classes[BLOCK]
    double weights[BLOCK]


cdef class Reader:
    """One pass over a binary sample. `pair` holds the negative and positive label, in y's dtype.

    With `windows`, up to four (low, high) pairs of keys, other rows are skipped unread.
    """
    cdef column_t x, y, weights
    cdef Buffer x_held, y_held, weights_held
    cdef char pair_bits[16]
    cdef int64_t pair_keys[2]
    cdef windows_t windows
    cdef int64_t incomplete, invalid, weightless, fractional
    cdef readonly Py_ssize_t position
    cdef bint weighted

    def __cinit__(self, x, y, weights, pair, windows=()):
        cdef column_t labels
        cdef char scratch[16]
        cdef Buffer _held = open_column(pair, &labels)
        self.x_held, self.y_held = open_column(x, &self.x), open_column(y, &self.y)
        require(self.x.length == self.y.length, "x and y differ in length")
        require(
            labels.length == 2 and labels.size == self.y.size and labels.kind == self.y.kind,
            "the pair must be two labels of y's dtype",
        )
        memcpy(self.pair_bits, fetch(&labels, 0, 2, NULL, scratch), 2 * labels.size)
        read_keys(&labels, 0, 2, self.pair_keys)
        if weights is not None:
            self.weighted = True
            self.weights_held = open_column(weights, &self.weights)
            require(self.weights.length == self.x.length, "x and the weights differ in length")
        for low, high in windows:
            require(self.windows.count < MAX_WINDOWS and low <= high, "bad windows")
            self.windows.low[self.windows.count] = low
            self.windows.high[self.windows.count] = high
            self.windows.count += 1

    def row_counts(self):
        """What the pass has found so far."""
        return RowCounts(
            self.position, self.incomplete, self.invalid, self.weightless, self.fractional
        )

    cdef bint read(self, block_t *block) noexcept nogil:
        """Fill `block`, perhaps with no rows. Returns False at the end."""
        cdef Py_ssize_t start = self.position
        if start >= self.x.length:
            return False
        cdef int64_t scratch[BLOCK]
        cdef uint16_t picked[BLOCK]
        cdef uint16_t *picks = NULL
        cdef const char *raw
        cdef int i, count = block_at(start, self.x.length)
        cdef bint unusual = read_keys(&self.x, start, count, block.keys)
        self.position += count
        block.ahead = ahead_t(
            <size_t>self.x.data + (start + 2 * BLOCK) * self.x.stride,
            <size_t>self.y.data + (start + 2 * BLOCK) * self.y.stride,
            self.x.size if self.x.stride == self.x.size else 0,
            self.y.size if self.y.stride == self.y.size else 0,
        )
        if self.windows.count:
            picks = picked
            picks[0] = 0
            count = pick(&self.windows, block.keys, count, picks, block.ahead)
            for i in range(count):
                block.keys[i] = block.keys[picks[i]]
        if self.weighted:
            raw = fetch(&self.weights, start, count, picks, <char *>scratch)
            unusual |= decode_weights(&self.weights, raw, count, block.weights)
        raw = fetch(&self.y, start, count, picks, <char *>scratch)
        unusual |= decode_classes(self.y.size, raw, count, self.pair_bits, block.classes)
        block.count = count
        if unusual:
            self.clean(block, raw)
        if self.weighted and not self.fractional:
            self.fractional = any_fraction(block.weights, block.count)
        return True

    cdef void clean(self, block_t *block, const char *raw_labels) noexcept nogil:
        """Remove the rows that are incomplete, invalid or of zero weight."""
        cdef int64_t labels[BLOCK]
        cdef int i, kept = 0
        cdef bint no_label, incomplete, invalid
        cdef double weight
        decode_keys(&self.y, raw_labels, block.count, labels)
        for i in range(block.count):
            weight = block.weights[i] if self.weighted else 1.0
            no_label = is_missing(&self.y, labels[i])
            incomplete = no_label | is_missing(&self.x, block.keys[i]) | (weight != weight)
            invalid = (weight < 0) | (weight == INFINITY) | (
                (labels[i] != self.pair_keys[0]) & (labels[i] != self.pair_keys[1]) & (not no_label)
            )
            if incomplete | invalid | (weight == 0):
                self.incomplete += incomplete
                self.invalid += invalid
                self.weightless += not (incomplete | invalid)
                continue
            block.keys[kept], block.weights[kept] = block.keys[i], weight
            block.classes[kept] = labels[i] == self.pair_keys[1]
            kept += 1
        block.count = kept
