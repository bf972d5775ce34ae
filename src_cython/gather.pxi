# Copies out the rows that must be sorted, split by class.

from libc.stdint cimport int64_t, uint16_t, uint32_t

from columns cimport BLOCK
from buckets cimport count_outside, pick, rank_keys, windows_t

from erm_fast._utils.kernel_types import ClassRows, OutsideCounts


def gather(Reader reader not None, Py_ssize_t expected, const int64_t[:, ::1] ranges=None):
    """Read until about `expected` rows are held, and return them.

    Call again while `reader.position` is short of the end. `ranges` holds sorted lows in its
    first row and highs in its second; with it, only keys inside a range are taken.
    """
    require(expected >= 0, "a negative size")
    cdef Py_ssize_t capacity = expected + BLOCK + 1, front = 0, back = capacity - 1
    cdef bint filtered = ranges is not None, weighted = reader.weighted
    if filtered:
        require(ranges.shape[0] == 2 and 0 < ranges.shape[1] < 1 << 30, "bad ranges")
    key_array = empty(capacity, INT64)
    cdef int64_t[::1] keys = key_array
    cdef double[::1] weights = None
    if weighted:
        weights = weight_array = empty(capacity)
    cdef block_t block
    cdef uint32_t ranks[BLOCK]
    cdef int i
    with nogil:
        while back - front >= BLOCK and reader.read(&block):
            if filtered:
                rank_keys(&ranges[0, 0], ranges.shape[1], block.keys, block.count, ranks)
            for i in range(block.count):
                if filtered and (ranks[i] == 0 or block.keys[i] > ranges[1, ranks[i] - 1]):
                    continue
                # Negatives grow from the front and positives from the back. Writing both places
                # and advancing one spares a branch on the class, which cannot be predicted.
                keys[front] = keys[back] = block.keys[i]
                if weighted:
                    weights[front] = weights[back] = block.weights[i]
                front += 1 - block.classes[i]
                back -= block.classes[i]
    by_class = (weight_array[:front], weight_array[back + 1:]) if weighted else (None, None)
    return ClassRows(key_array[:front], key_array[back + 1:], by_class[0], by_class[1])


cdef class WindowReader(Reader):
    """Checks and counts every row of an unweighted sample, but yields only one window's."""
    cdef windows_t window
    cdef int64_t outside[4]

    def __cinit__(self, x, y, weights, pair, windows):
        require(self.windows.count == 1 and not self.weighted, "one window and no weights")
        self.window, self.windows.count = self.windows, 0

    def outside_counts(self):
        below, positives_below, above, positives_above = self.outside
        return OutsideCounts(
            below - positives_below, positives_below, above - positives_above, positives_above
        )

    cdef bint read(self, block_t *block) noexcept nogil:
        cdef uint16_t picks[BLOCK]
        cdef int i
        if not Reader.read(self, block):
            return False
        count_outside(
            self.window.low[0], self.window.high[0], block.keys, block.classes, block.count,
            self.outside,
        )
        block.count = pick(&self.window, block.keys, block.count, picks, block.ahead)
        for i in range(block.count):
            block.keys[i], block.classes[i] = block.keys[picks[i]], block.classes[picks[i]]
        return True
