# Turns (x, y, weights) into blocks of clean rows, and counts the rows that it leaves out.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from buckets cimport MAX_WINDOWS, ahead_t, pick, widen_codes, windows_t
from columns cimport BLOCK, any_fraction, block_at, column_t
from labels cimport (
    INCOMPLETE, INVALID, N_CODES, POSITIVE, WEIGHTLESS, code_with_x, labels_t, read_labels,
)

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
    cdef column_t x
    cdef labels_t labels
    cdef object held
    cdef windows_t windows
    cdef int64_t left_out[N_CODES]
    cdef readonly Py_ssize_t position
    cdef bint weighted, fractional

    def __cinit__(self, x, y, weights, pair, windows=()):
        self.held = open_column(x, &self.x), open_labels(y, weights, pair, &self.labels)
        require(self.x.length == self.labels.y.length, "x and y differ in length")
        self.weighted = self.labels.weighted
        for low, high in windows:
            require(self.windows.count < MAX_WINDOWS and low <= high, "bad windows")
            self.windows.low[self.windows.count] = low
            self.windows.high[self.windows.count] = high
            self.windows.count += 1

    def row_counts(self):
        """What the pass has found so far."""
        return RowCounts(
            self.position, self.left_out[<int>INCOMPLETE], self.left_out[<int>INVALID],
            self.left_out[<int>WEIGHTLESS], <int>self.fractional,
        )

    cdef bint read(self, block_t *block) noexcept nogil:
        """Fill `block`, perhaps with no rows. Returns False at the end."""
        cdef Py_ssize_t start = self.position
        if start >= self.x.length:
            return False
        cdef uint8_t codes[BLOCK]
        cdef uint16_t picked[BLOCK]
        cdef uint16_t *picks = NULL
        cdef int i, count = block_at(start, self.x.length)
        cdef bint unusual = read_keys(&self.x, start, count, block.keys)
        self.position += count
        block.ahead = ahead_t(
            <size_t>self.x.data + (start + 2 * BLOCK) * self.x.stride,
            <size_t>self.labels.y.data + (start + 2 * BLOCK) * self.labels.y.stride,
            self.x.size if self.x.stride == self.x.size else 0,
            self.labels.y.size if self.labels.y.stride == self.labels.y.size else 0,
        )
        if self.windows.count:
            picks = picked
            picks[0] = 0
            count = pick(&self.windows, block.keys, count, picks, block.ahead)
            for i in range(count):
                block.keys[i] = block.keys[picks[i]]
        unusual |= read_labels(&self.labels, start, count, picks, codes, block.weights)
        block.count = count
        if unusual:
            self.clean(block, codes)
        else:
            widen_codes(codes, count, block.classes)
        if self.weighted and not self.fractional:
            self.fractional = any_fraction(block.weights, block.count)
        return True

    cdef void clean(self, block_t *block, const uint8_t *codes) noexcept nogil:
        """Remove the rows that are incomplete, invalid or of zero weight."""
        cdef int i, code, kept = 0
        for i in range(block.count):
            code = code_with_x(codes[i], &self.x, block.keys[i])
            if code > POSITIVE:
                self.left_out[code] += 1
                continue
            block.keys[kept], block.classes[kept] = block.keys[i], code
            if self.weighted:
                block.weights[kept] = block.weights[i]
            kept += 1
        block.count = kept
