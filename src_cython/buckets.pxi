# Buckets of about equal mass, shaped from a sample, and the pass that counts classes in them.

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t

from buckets cimport CELLS, MAX_ATOMS, add_buckets, bucket_map_t, count_slots
from columns cimport bit_length
from sums cimport sum_add, sum_t


cdef class BucketMap:
    """A monotone map of all keys to about as many buckets as the sorted `sample` has keys.

    `edges[b]` is the first key of bucket b + 1. The sample affects balance, never order.
    """
    cdef bucket_map_t map
    cdef readonly object sample, edges
    cdef Py_ssize_t n_buckets

    def __cinit__(self, sample):
        self.sample = sample
        rest = empty(len(sample) + 1, INT64)
        require(len(sample) < 1 << 22, "the sample is too large")
        self.shape_cells(rest[:self.take_atoms(sample, rest)])

    def __reduce__(self):
        return BucketMap, (self.sample,)

    cdef Py_ssize_t take_atoms(self, const int64_t[::1] sample, int64_t[::1] rest) except -1:
        """Set the heavily tied keys aside, and copy the others, at least one, to `rest`."""
        cdef Py_ssize_t n = sample.shape[0], start = 0, kept = 0, i
        # Over a short range, every key gets a bucket of its own anyway.
        cdef bint wide = n > 0 and <uint64_t>sample[n - 1] - <uint64_t>sample[0] >= CELLS - 2
        rest[0] = 0
        for i in range(n):
            rest[kept] = sample[i]
            kept += 1
            if i + 1 == n or sample[i + 1] != sample[i]:
                if wide and (i + 1 - start) * (MAX_ATOMS + 1) > n and sample[i] < INT64_MAX:
                    self.map.atoms[self.map.n_atoms] = sample[i]
                    self.map.n_atoms += 1
                    kept -= i + 1 - start
                start = i + 1
        return max(kept, 1)

    cdef int shape_cells(self, const int64_t[::1] sample) except -1:
        cdef bucket_map_t *m = &self.map
        cdef Py_ssize_t n = sample.shape[0], outliers = n // 1024, i, cell, total = 0
        # One key of margin keeps the sample's own extremes out of the open-ended buckets.
        m.low = max(sample[outliers], INT64_MIN + 1) - 1
        m.high = min(sample[n - 1 - outliers], INT64_MAX - 1) + 1
        require(m.low < m.high, "the sample is not sorted")
        cdef uint64_t width = <uint64_t>m.high - <uint64_t>m.low, offset
        m.drop = max(bit_length(width) - 32, 0)
        m.cell_bits = max(bit_length(width >> m.drop) - bit_length(CELLS - 1), 0)
        cdef Py_ssize_t n_cells = (width >> m.drop >> m.cell_bits) + 1
        for i in range(n):
            if m.low <= sample[i] <= m.high:
                m.cells[(<uint64_t>sample[i] - <uint64_t>m.low) >> m.drop >> m.cell_bits] += 1

        starts_array = empty(2 * n + n_cells + 2 * m.n_atoms, INT64)
        cdef int64_t[::1] starts = starts_array
        cdef int split_bits, shift
        for cell in range(n_cells):
            split_bits = min(bit_length(max(m.cells[cell], 1) - 1), m.cell_bits)
            shift = m.cell_bits - split_bits
            m.cells[cell] = total << 5 | shift
            for i in range(1 << split_bits):
                offset = ((<uint64_t>cell << m.cell_bits) + (<uint64_t>i << shift)) << m.drop
                if offset <= width:
                    starts[total] = <int64_t>(<uint64_t>m.low + offset)
                    total += 1
        for i in range(m.n_atoms):
            starts[total], starts[total + 1] = m.atoms[i], m.atoms[i] + 1
            total += 2
        self.n_buckets, self.edges = total, starts_array[1:total]
        if m.n_atoms:
            self.edges.sort(kind="stable")
        return 0


cdef class Totals:
    """Rows and weight per slot. Slot 2b is the negatives of bucket b, and 2b + 1 its positives."""
    cdef readonly object counts
    cdef int64_t[::1] rows
    cdef double[:, ::1] sums
    cdef bint weighted

    def __cinit__(self, Py_ssize_t n_buckets, bint weighted):
        self.counts = zeros(2 * n_buckets, INT64)
        self.rows, self.weighted = self.counts, weighted
        self.sums = zeros((2 * n_buckets if weighted else 0, 2))

    def weights(self):
        """The weight in each slot, or None when the rows have no weights."""
        if not self.weighted:
            return None
        sums = np.asarray(self.sums)
        return sums[:, 0] + sums[:, 1]

    cdef int check(self, Reader reader, Py_ssize_t n_buckets) except -1:
        return require(
            self.rows.shape[0] == 2 * n_buckets and self.weighted == reader.weighted,
            "the totals do not fit this pass",
        )

    cdef inline void add(self, const block_t *block) noexcept nogil:
        """Add a block whose `classes` have been turned into slots."""
        cdef int i, count = block.count
        cdef sum_t *sums
        count_slots(&self.rows[0], block.classes, count)
        if self.weighted:
            sums = <sum_t *>&self.sums[0, 0]
            for i in range(count):
                sum_add(sums + block.classes[i], block.weights[i])


cdef bint tracks_extremes(int64_t[:, ::1] extremes, Py_ssize_t n_buckets) except -1:
    if extremes is None:
        return False
    require(extremes.shape[0] == n_buckets and extremes.shape[1] == 2, "bad extremes")
    return True


cdef inline void widen_extremes(int64_t *extremes, const block_t *block) noexcept nogil:
    """For a block whose `classes` have been turned into slots."""
    cdef int64_t *ends
    cdef int i
    for i in range(block.count):
        ends = extremes + 2 * (block.classes[i] >> 1)
        ends[0], ends[1] = min(ends[0], block.keys[i]), max(ends[1], block.keys[i])


def count_buckets(
    Reader reader not None, BucketMap buckets not None, Totals totals not None,
    int64_t[:, ::1] extremes=None,
):
    """Add the reader's rows to `totals`. O(1) a row.

    `extremes[b]` is widened to bucket b's least and greatest key.
    """
    cdef block_t block
    totals.check(reader, buckets.n_buckets)
    cdef bint track = tracks_extremes(extremes, buckets.n_buckets)
    with nogil:
        while reader.read(&block):
            add_buckets(&buckets.map, block.keys, block.count, block.classes, block.ahead)
            totals.add(&block)
            if track:
                widen_extremes(&extremes[0, 0], &block)
