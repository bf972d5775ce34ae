"""Passes over a chunk: read its clean rows, count their classes in buckets, or copy some out."""

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, any_fraction, bit_length, block_at, column_t, open_column, read_keys,
)
from erm_fast._kernels.common.labels cimport (
    INCOMPLETE, INVALID, N_CODES, POSITIVE, WEIGHTLESS, code_with_x, labels_t, open_labels,
    read_labels,
)
from erm_fast._kernels.common.sums cimport sum_add, sum_t
from erm_fast._kernels.search.buckets cimport (
    CELLS, MAX_ATOMS, MAX_WINDOWS, add_buckets, ahead_t, bucket_map_t, count_outside, count_slots,
    pick, rank_keys, widen_codes, windows_t,
)

import numpy as np

from erm_fast._utils.kernel_types import ClassRows, OutsideCounts, RowCounts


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


cdef class BucketMap:
    """A monotone map of all keys to about as many buckets as the sorted `sample` has keys.

    `edges[b]` is the first key of bucket b + 1. The sample affects balance, never order.
    """
    cdef bucket_map_t map
    cdef readonly object sample, edges
    cdef Py_ssize_t n_buckets

    def __cinit__(self, sample):
        self.sample = sample
        rest = np.empty(len(sample) + 1, np.int64)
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

        starts_array = np.empty(2 * n + n_cells + 2 * m.n_atoms, np.int64)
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
        self.counts = np.zeros(2 * n_buckets, np.int64)
        self.rows, self.weighted = self.counts, weighted
        self.sums = np.zeros((2 * n_buckets if weighted else 0, 2))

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


def count_between(
    Reader reader not None, const int64_t[::1] edges not None, Totals totals not None,
    int64_t[:, ::1] extremes=None,
):
    """Add the reader's rows to `totals`, where `edges[b]` is the first key of bucket b + 1.

    `extremes[b]` is widened to bucket b's least and greatest key. O(log edges) a row.
    """
    cdef block_t block
    cdef uint32_t ranks[BLOCK]
    cdef Py_ssize_t n_edges = edges.shape[0]
    cdef int i
    require(0 < n_edges < 1 << 30, "too few or too many edges")
    totals.check(reader, n_edges + 1)
    cdef bint track = tracks_extremes(extremes, n_edges + 1)
    with nogil:
        while reader.read(&block):
            rank_keys(&edges[0], n_edges, block.keys, block.count, ranks)
            for i in range(block.count):
                block.classes[i] += 2 * ranks[i]
            totals.add(&block)
            if track:
                widen_extremes(&extremes[0, 0], &block)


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
    key_array = np.empty(capacity, np.int64)
    cdef int64_t[::1] keys = key_array
    cdef double[::1] weights = None
    if weighted:
        weights = weight_array = np.empty(capacity)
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


cdef class BucketReader(Reader):
    """Yields only the rows in some buckets, once they have been chosen."""
    cdef BucketMap buckets
    cdef const uint8_t[::1] chosen

    def choose(self, BucketMap buckets not None, const uint8_t[::1] chosen not None):
        require(self.buckets is None, "the buckets are chosen once")
        require(chosen.shape[0] == buckets.n_buckets, "one flag for each bucket")
        self.chosen, self.buckets = chosen, buckets

    cdef bint read(self, block_t *block) noexcept nogil:
        cdef int i, kept = 0
        cdef uint32_t slot
        if not Reader.read(self, block):
            return False
        if self.buckets is None:
            return True
        cdef const uint8_t *chosen = &self.chosen[0]
        add_buckets(&self.buckets.map, block.keys, block.count, block.classes, block.ahead)
        for i in range(block.count):
            slot = block.classes[i]
            if chosen[slot >> 1]:
                block.keys[kept], block.classes[kept] = block.keys[i], slot & 1
                if self.weighted:
                    block.weights[kept] = block.weights[i]
                kept += 1
        block.count = kept
        return True
