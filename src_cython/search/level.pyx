"""A level of the search, for passes over chunks: count a chunk's rows, or copy some of them out."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, any_fraction, block_at, column_t, decode_keys, fetch, form_of, open_column,
    store_key,
)
from erm_fast._kernels.common.cpu cimport prefetch
from erm_fast._kernels.common.labels cimport (
    INCOMPLETE, INVALID, POSITIVE, WEIGHTLESS, code_with_x, labels_t, open_labels, read_labels,
)
from erm_fast._kernels.common.sums cimport sum_t
from erm_fast._kernels.search.bucket_map cimport MAX_BUCKETS, has_a_bucket_a_key, map_from_sample
from erm_fast._kernels.search.counts cimport (
    add_weights, block_t, choice_t, clear_counts, count_block, counts_t, leave_out, pick_rows,
    start_counts, widen_extremes,
)
from erm_fast._kernels.search.loops cimport (
    STRIP, bucket_map_t, find_slots, key_range_t, mark_range, pick_slots, rank_keys,
    tally_wide_slots,
)

import numpy as np

from erm_fast._utils.kernel_types import ClassRows, GatheredRows, RowCounts

cdef enum:
    PIECE_ROWS = 1 << 14  # gathered into one set of arrays
    NARROW = 8  # a choice is narrow if it spans this many times fewer buckets than there are

cdef uint8_t NO_CODES[BLOCK]


cdef struct filter_t:
    choice_t choice  # of a first level's buckets; its `segment_of` is NULL to take every row
    bint is_narrow  # whether rows are first tested against `keys`, which is quicker than a slot
    key_range_t keys  # from the first chosen bucket to the last


cdef struct reader_t:
    column_t x  # the chunk's values
    labels_t labels  # its labels and weights
    Py_ssize_t position  # the next row to read
    block_t block  # the rows last read, which point into the arrays below or into x
    int64_t scratch[BLOCK]  # their values, if those had to be copied
    uint8_t codes[BLOCK]  # their classes
    double weights[BLOCK]  # their weights
    uint32_t segments[BLOCK]  # their segments, if they were chosen by bucket


cdef object open_reader(x, y, weights, pair, reader_t *r):
    held = open_column(x, &r.x), open_labels(y, weights, pair, &r.labels)
    require(r.x.length == r.labels.y.length, "x and y differ in length")
    r.position = 0
    r.block = block_t(&r.x, NULL, &r.codes[0], NULL, 0, False)
    if r.labels.weighted:
        r.block.weights = r.weights
    return held


cdef bint read_block(reader_t *r, const bucket_map_t *m, const filter_t *f) noexcept nogil:
    """Read the next rows, or those that pass a filter on the map. Returns False at the end."""
    cdef uint16_t slots[BLOCK]
    cdef uint16_t near[BLOCK + 8]
    cdef uint16_t chosen[BLOCK + 8]
    cdef uint16_t *picks = NULL
    cdef Py_ssize_t start = r.position, i
    cdef int count = block_at(start, r.x.length)
    cdef bint missing = False
    if count == 0:
        return False
    r.position += count
    r.block.values = fetch(&r.x, start, count, NULL, <char *>r.scratch)
    if r.labels.y.stride == 1:
        for i in range(BLOCK // 64):
            prefetch(<void *>(<size_t>r.labels.y.data + start + 2 * BLOCK + 64 * i))
    if f != NULL and f.choice.segment_of != NULL:
        picks = chosen
        if f.is_narrow:
            mark_range(&r.x, r.block.values, count, f.keys, slots)
            count = pick_slots(slots, count, 1, 1, near)
            r.block.values = fetch(&r.x, start, count, near, <char *>r.scratch)
        missing = find_slots(m, &r.x, r.block.values, NO_CODES, count, slots)
        count = pick_rows(&f.choice, slots, count, picks, r.segments)
        for i in range(count if f.is_narrow else 0):
            picks[i] = near[picks[i]]
        r.block.values = fetch(&r.x, start, count, picks, <char *>r.scratch)
    r.block.count = count
    r.block.unusual = read_labels(&r.labels, start, count, picks, r.codes, r.weights) | missing
    return True


cdef object row_counts_of(counts_t *c, rows):
    cdef const int64_t *out = c.left_out
    return RowCounts(
        rows, out[<int>INCOMPLETE], out[<int>INVALID], out[<int>WEIGHTLESS], <int>c.fractional
    )


def first_level(x, const uint8_t[::1] classes not None, int n_buckets, bint tracks):
    """A level of about `n_buckets`, shaped on a sample of at most 512 values and their classes.

    With `tracks`, its counts have each bucket's extremes even if few values are tied.
    """
    cdef column_t column
    cdef Buffer _held = open_column(x, &column)
    require(column.length == classes.shape[0] <= BLOCK, "the sample is ragged or too large")
    require(2 <= n_buckets <= MAX_BUCKETS, "too few or too many buckets")
    cdef const uint8_t *codes = NULL
    if column.length:
        codes = &classes[0]
    cdef bucket_map_t m = map_from_sample(&column, codes, 1, n_buckets, 1)
    if m.shift and 4 * m.n_buckets < 3 * n_buckets:
        # By key, their width is a power of two, and the next one down is nearer.
        m = map_from_sample(&column, codes, 1, min(2 * n_buckets, <int>MAX_BUCKETS), 1)
    m.tracks |= tracks
    return Level(None, ((<char *>&m)[:sizeof(m)], x.dtype.newbyteorder("=")), None)


@cython.final
cdef class Level:
    """Buckets that divide all keys. It never changes, so threads and workers can share it.

    With `edges`, `edges[b]` is the first key of bucket b + 1, and a row costs O(log edges). The
    other two arguments come from `first_level` and `refine`.
    """
    cdef readonly Py_ssize_t n_buckets
    cdef bucket_map_t map  # of the first level, if there is one
    cdef filter_t within  # the buckets of that map outside which rows are skipped, if any
    cdef const int64_t *edges  # NULL for a first level
    cdef tuple arguments, held

    def __cinit__(self, edges, shape=None, within=None):
        cdef const int64_t[::1] keys = edges
        self.arguments = edges, shape, within
        require(shape is not None or edges is not None and within is None, "there are no buckets")
        if shape is not None:
            require(len(shape[0]) == sizeof(self.map), "not a map")
            memcpy(&self.map, <char *><bytes?>shape[0], sizeof(self.map))
            self.n_buckets = self.map.n_buckets
        self.held = keys, within is None or self.open_filter(within, &self.within)
        if edges is not None:
            require(0 < keys.shape[0] < (1 << 30) - 2, "too few or too many edges")
            self.edges = &keys[0]
            self.n_buckets = keys.shape[0] + 1

    def __reduce__(self):
        return Level, self.arguments

    def refine(self, edges, chosen):
        """A level with those edges, for the rows in the `chosen` buckets of this one."""
        _, shape, within = self.arguments
        # Only the first level's map is quick enough to be worth asking.
        return Level(edges, shape, within if self.edges else chosen.astype(np.uint16))

    cdef object open_filter(self, segment_of, filter_t *f):
        cdef const uint16_t[::1] table = segment_of
        require(table.shape[0] == self.n_buckets, "one entry for each bucket")
        chosen = np.flatnonzero(segment_of)
        require(len(chosen) > 0, "no bucket is chosen")
        f.choice = choice_t(&table[0], chosen[0], chosen[len(chosen) - 1])
        f.is_narrow = not self.edges and NARROW * (f.choice.last - f.choice.first) < self.n_buckets
        if f.is_narrow:
            ranges = self.key_ranges(np.array([f.choice.first, f.choice.last], np.int64))
            f.keys = key_range_t(ranges[0, 0], ranges[1, 1])
        return table

    cdef object open(self, x, y, weights, pair, reader_t *r):
        shape = self.arguments[1]
        require(shape is None or x.dtype.newbyteorder("=") == shape[1], "x has another dtype")
        return open_reader(x, y, weights, pair, r)

    def count(self, x, y, weights, pair, Counts counts not None):
        """Add a chunk's rows to this level's `counts`."""
        cdef reader_t r
        _held = self.open(x, y, weights, pair, &r)
        cdef counts_t *c = &counts.counts
        require(counts.level is self and r.labels.weighted == (c.sums != NULL), "other counts")
        cdef uint16_t slots[BLOCK]
        with nogil:
            while read_block(&r, &self.map, &self.within):
                counts.make_room(r.block.count)
                if self.edges:
                    self.count_between(c, &r.block)
                else:
                    count_block(c, &self.map, &r.block, STRIP, slots)
        counts.rows_read += r.x.length

    cdef void count_between(self, counts_t *c, const block_t *block) noexcept nogil:
        cdef int64_t keys[BLOCK]
        cdef uint32_t slots[BLOCK]
        cdef bint missing = decode_keys(block.x, block.values, block.count, keys)
        cdef int i
        rank_keys(self.edges, self.n_buckets - 1, keys, block.count, slots)
        for i in range(block.count):
            slots[i] = 2 * slots[i] + block.codes[i]
        if missing or block.unusual:
            leave_out(c, block, 0, block.count, slots)
        tally_wide_slots(c.rows, slots, block.count)
        if block.weights:
            add_weights(c, block, slots)
        if c.tracks:
            widen_extremes(c.extremes, keys, slots, block.count)

    def gather(self, x, y, weights, pair, segment_of):
        """The chunk's rows in some buckets, as a list of `GatheredRows`.

        `segment_of` has each bucket's segment, counted from 1, or 0 if its rows are not wanted.
        """
        cdef reader_t r
        cdef filter_t wanted
        _held = self.open(x, y, weights, pair, &r), self.open_filter(segment_of, &wanted)
        require(segment_of.max() <= MAX_BUCKETS, "too many segments")
        cdef Py_ssize_t capacity = min(r.x.length, <Py_ssize_t>PIECE_ROWS) + BLOCK, filled
        piece = GatheredRows(
            np.empty(capacity, x.dtype.newbyteorder("=")), np.empty(capacity, np.uint16),
            None if weights is None else np.empty(capacity),
        )
        cdef column_t values
        cdef Buffer _values = open_column(piece.x, &values)
        cdef uint16_t[::1] slots = piece.slots
        cdef double[::1] kept_weights = piece.weights
        pieces = []
        while r.position < r.x.length:
            filled = 0
            with nogil:
                while filled + BLOCK <= capacity and read_block(
                    &r, &self.map, &self.within if self.edges else &wanted
                ):
                    filled += self.keep_rows(
                        &r, wanted.choice.segment_of, <char *>values.data + filled * values.size,
                        &slots[filled], &kept_weights[filled] if r.labels.weighted else NULL,
                    )
            if filled:
                pieces.append(GatheredRows(*[a if a is None else a[:filled].copy() for a in piece]))
        return pieces

    cdef int keep_rows(
        self, reader_t *r, const uint16_t *segment_of, char *values, uint16_t *slots,
        double *weights,
    ) noexcept nogil:
        """Copy those of the rows last read that are complete and wanted. Returns their number."""
        cdef int64_t keys[BLOCK]
        cdef uint16_t picks[BLOCK]
        cdef int count = r.block.count, kept = 0, i
        if self.edges or r.block.unusual:
            decode_keys(&r.x, r.block.values, count, keys)
            if self.edges:
                rank_keys(self.edges, self.n_buckets - 1, keys, count, r.segments)
            for i in range(count):
                if self.edges:
                    r.segments[i] = segment_of[r.segments[i]]
                if code_with_x(r.codes[i], &r.x, keys[i]) > POSITIVE:
                    r.segments[i] = 0
        for i in range(count):
            picks[kept] = i
            slots[kept] = 2 * r.segments[i] - 2 + r.codes[i]
            kept += r.segments[i] != 0
        if weights:
            for i in range(kept):
                weights[i] = r.weights[picks[i]]
        cdef column_t read = column_t(r.block.values, count, r.x.size, r.x.size, False, 0, 0, 0)
        fetch(&read, 0, kept, picks, values)
        return kept

    def key_ranges(self, const int64_t[::1] buckets not None):
        """The least and the greatest key that a first level could put in each of some buckets."""
        require(self.edges == NULL, "not a first level")
        cdef column_t x = form_of(self.arguments[1][1])
        cdef int64_t values[BLOCK]
        cdef uint16_t slots[BLOCK]
        x.data = <const char *>values
        if x.kind != b"f" and x.size < 8:
            x.most = 1 if x.kind == b"b" else (<int64_t>1 << 8 * x.size - (x.kind == b"i")) - 1
            x.least = -x.most - 1 if x.kind == b"i" else 0
        result = np.empty((buckets.shape[0], 2), np.int64)
        cdef int64_t[:, ::1] ends = result
        cdef uint64_t top = x.most, bottom = x.least, width = top - bottom, trial
        # Bit by bit, how far each low end lies below the greatest key, and each high end above
        # the least.
        cdef uint64_t inward[BLOCK]
        cdef Py_ssize_t start = 0, i
        cdef int bit, count
        with nogil:
            while start < buckets.shape[0]:
                count = min(buckets.shape[0] - start, BLOCK // 2)
                memset(inward, 0, sizeof(inward))
                for bit in range(8 * x.size - 1, -1, -1):
                    trial = <uint64_t>1 << bit
                    for i in range(count):
                        store_key(&x, 2 * i, top - min(inward[2 * i] + trial, width))
                        store_key(&x, 2 * i + 1, bottom + min(inward[2 * i + 1] + trial, width))
                    find_slots(&self.map, &x, x.data, NO_CODES, 2 * count, slots)
                    for i in range(count):
                        inward[2 * i] += trial * (slots[2 * i] >> 1 >= buckets[start + i])
                        inward[2 * i + 1] += trial * (slots[2 * i + 1] >> 1 <= buckets[start + i])
                for i in range(count):
                    ends[start + i, 0] = top - min(inward[2 * i], width)
                    ends[start + i, 1] = bottom + min(inward[2 * i + 1], width)
                start += count
        return result


@cython.final
cdef class Counts:
    """Each class's rows and weight in a level's buckets, as `Level.count` adds them up."""
    cdef Level level
    cdef counts_t counts  # points into the next three arrays
    cdef object rows, sums, extremes
    cdef object spilled  # rows that the 32-bit counters have handed over
    cdef int64_t unspilled  # the rows in those counters
    cdef int64_t rows_read

    def __cinit__(self, Level level not None, bint weighted):
        cdef Py_ssize_t size = level.n_buckets + 1
        cdef bint is_first = level.edges == NULL
        cdef bint tracks = level.map.tracks if is_first else level.within.choice.segment_of != NULL
        cdef bint has_extremes = tracks or is_first and has_a_bucket_a_key(&level.map)
        self.level = level
        self.spilled = np.int64(0)
        self.rows = np.empty(2 * size, np.uint32)
        self.sums = np.empty((2 * size if weighted else 1, 2))
        self.extremes = np.empty((size if has_extremes else 1, 2), np.int64)
        cdef uint32_t[::1] rows = self.rows
        cdef double[:, ::1] sums = self.sums
        cdef int64_t[:, ::1] extremes = self.extremes
        self.counts.rows = &rows[0]
        self.counts.sums = <sum_t *>&sums[0, 0] if weighted else NULL
        self.counts.extremes = <key_range_t *>&extremes[0, 0]
        if is_first:
            start_counts(&self.counts, &level.map)
        else:
            clear_counts(&self.counts, level.n_buckets, tracks)

    cdef inline int make_room(self, int rows) except -1 nogil:
        if self.unspilled + rows > UINT32_MAX:
            with gil:
                self.spilled = self.spilled + self.rows.astype(np.int64)
                self.rows.fill(0)
            self.unspilled = 0
        self.unspilled += rows
        return 0

    def totals(self):
        """The fields of a `BucketTotals`."""
        cdef Py_ssize_t m = self.level.n_buckets
        rows = self.rows.astype(np.int64)
        rows += self.spilled
        weights = self.sums[:2 * m, 0] + self.sums[:2 * m, 1] if self.counts.sums else None
        extremes = self.extremes[:m] if self.counts.has_extremes else None
        return rows[:2 * m], weights, row_counts_of(&self.counts, self.rows_read), extremes


def split_classes(x, y, weights, pair):
    """The `ClassRows` of a chunk's complete rows, in one array, and its `RowCounts`."""
    cdef reader_t r
    _held = open_reader(x, y, weights, pair, &r)
    cdef Py_ssize_t front = 0, back = r.x.length
    cdef bint weighted = r.labels.weighted, unusual
    key_array = np.empty(back + 1, np.int64)
    weight_array = np.empty(back + 1 if weighted else 0)
    cdef int64_t[::1] out = key_array
    cdef double[::1] out_weights = weight_array
    cdef int64_t keys[BLOCK]
    cdef counts_t found
    cdef int i, code
    memset(&found, 0, sizeof(found))
    with nogil:
        while read_block(&r, NULL, NULL):
            unusual = decode_keys(&r.x, r.block.values, r.block.count, keys) | r.block.unusual
            for i in range(r.block.count):
                code = code_with_x(r.codes[i], &r.x, keys[i]) if unusual else r.codes[i]
                if unusual and code > POSITIVE:
                    found.left_out[code] += 1
                    r.weights[i] = 0
                    continue
                # Negatives grow from the front and positives from the back. Writing both places
                # and advancing one spares a branch on the class, which cannot be predicted.
                out[front] = keys[i]
                out[back] = keys[i]
                if weighted:
                    out_weights[front] = r.weights[i]
                    out_weights[back] = r.weights[i]
                front += 1 - code
                back -= code
            if weighted and not found.fractional:
                found.fractional = any_fraction(r.weights, r.block.count)
    by_class = (weight_array[:front], weight_array[back + 1:]) if weighted else (None, None)
    rows = ClassRows(key_array[:front], key_array[back + 1:], by_class[0], by_class[1])
    return rows, row_counts_of(&found, r.x.length)
