# The first level of the search of a long column, in passes that threads can share.

from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint16_t, uint32_t

from columns cimport BLOCK, block_at, column_t, fetch
from labels cimport labels_t, read_labels
from slots cimport count_in_strips, find_slots, pick_slots, shape_first_map, slot_map_t


cdef struct raw_block_t:
    int count
    const char *values
    uint8_t codes[BLOCK]
    int64_t scratch[BLOCK]


@cython.final
cdef class SlottedRows:
    """An unweighted sample, with a slot for each row: twice its bucket, plus its class.

    No slot is stored. A pass gives up if it meets a row that is incomplete or invalid.
    """
    cdef column_t x
    cdef labels_t labels
    cdef slot_map_t map
    cdef object held

    def __cinit__(self, x, y, pair, int n_buckets):
        self.held = open_column(x, &self.x), open_labels(y, None, pair, &self.labels)
        require(0 < self.x.length == self.labels.y.length <= UINT32_MAX, "x and y do not match")
        require(2 <= n_buckets <= 1 << 15, "too few or too many buckets")
        self.map = shape_first_map(&self.x, n_buckets)

    cdef bint read(self, Py_ssize_t start, Py_ssize_t stop, raw_block_t *block) noexcept nogil:
        """Returns whether there are rows, and their labels are sound."""
        block.count = block_at(start, stop)
        block.values = fetch(&self.x, start, block.count, NULL, <char *>block.scratch)
        return start < stop and not read_labels(
            &self.labels, start, block.count, NULL, block.codes, NULL
        )

    def count(self, Py_ssize_t start, Py_ssize_t stop):
        """The rows from `start` to `stop` in each slot, or None."""
        require(0 <= start <= stop <= self.x.length, "no such rows")
        counts = zeros(2 * self.map.n_buckets, np.uint32)
        cdef uint32_t[::1] rows = counts
        cdef raw_block_t block
        with nogil:
            while self.read(start, stop, &block) and not count_in_strips(
                &self.map, &self.x, block.values, block.codes, block.count, &rows[0]
            ):
                start += block.count
        return counts if start == stop else None

    def gather(self, Py_ssize_t start, Py_ssize_t stop, int first, int last, x, uint8_t[::1] y):
        """Copy those in the slots from `first` to `last`. Returns whether they just fill `x`."""
        cdef column_t out
        _held = open_column(x, &out)
        require(0 <= start <= stop <= self.x.length, "no such rows")
        require(0 <= first <= last < 2 * self.map.n_buckets, "no such slots")
        require(
            x.flags.carray and y is not None and out.length == len(y) and out.size == self.x.size,
            "the output does not match",
        )
        cdef uint16_t slots[BLOCK]
        cdef uint16_t picks[BLOCK + 8]
        cdef Py_ssize_t filled = 0
        cdef raw_block_t block
        cdef int picked, j
        with nogil:
            while self.read(start, stop, &block) and not find_slots(
                &self.map, &self.x, block.values, block.codes, block.count, slots
            ):
                picked = pick_slots(slots, block.count, first, last, picks)
                if filled + picked > out.length:
                    break
                fetch(&self.x, start, picked, picks, <char *>out.data + filled * out.size)
                for j in range(picked):
                    y[filled + j] = slots[picks[j]] & 1
                start, filled = start + block.count, filled + picked
        return start == stop and filled == out.length
