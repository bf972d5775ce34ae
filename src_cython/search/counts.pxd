"""Counts a block of rows in the buckets of a level, and picks out those of some buckets."""

from libc.stdint cimport INT64_MAX, INT64_MIN, UINT16_MAX, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from erm_fast._kernels.common.columns cimport BLOCK, any_fraction, column_t, decode_keys
from erm_fast._kernels.common.labels cimport N_CODES, POSITIVE, code_with_x
from erm_fast._kernels.common.sums cimport sum_add, sum_t
from erm_fast._kernels.search.bucket_map cimport has_a_bucket_a_key
from erm_fast._kernels.search.loops cimport (
    bucket_map_t, find_slots, key_range_t, pick_slots, tally_slots,
)

ctypedef fused slot_t:
    uint16_t
    uint32_t


cdef struct block_t:
    const column_t *x  # the column that the rows come from
    const char *values  # contiguous, and in native byte order
    const uint8_t *codes  # each row's class, or why it is left out
    const double *weights  # NULL without weights
    int count  # of rows
    bint unusual  # whether a code may be other than a class


cdef struct counts_t:
    int n_buckets  # the arrays have room for one more, which takes the rows that are left out
    uint32_t *rows  # in each slot
    sum_t *sums  # the weight in each slot; NULL without weights
    key_range_t *extremes  # of each bucket's keys
    bint has_extremes  # whether those are set
    bint tracks  # whether each row widens them
    int64_t left_out[N_CODES]  # the rows with each code that is no class
    bint fractional  # whether a weight that is used is not whole


cdef struct choice_t:
    const uint16_t *segment_of  # each bucket's segment, counted from 1; 0 if it is not chosen
    int first  # the first bucket that is chosen
    int last  # and the last


cdef inline void clear_counts(counts_t *c, int n_buckets, bint tracks) noexcept nogil:
    cdef int b
    c.n_buckets = n_buckets
    c.tracks = tracks
    c.has_extremes = tracks
    memset(c.rows, 0, 2 * (<size_t>n_buckets + 1) * sizeof(uint32_t))
    if c.sums:
        memset(c.sums, 0, 2 * (<size_t>n_buckets + 1) * sizeof(sum_t))
    if tracks:
        for b in range(n_buckets + 1):
            c.extremes[b] = key_range_t(INT64_MAX, INT64_MIN)


cdef inline void start_counts(counts_t *c, const bucket_map_t *m) noexcept nogil:
    """Clear the counts for a map. If each key has a bucket, the extremes need no tracking."""
    cdef int b
    clear_counts(c, m.n_buckets, m.tracks)
    if has_a_bucket_a_key(m) and not c.tracks:
        c.has_extremes = True
        for b in range(m.n_buckets):
            c.extremes[b] = key_range_t(m.low + b, m.low + b)
        if m.is_open:
            c.extremes[0].low = INT64_MIN
            c.extremes[m.n_buckets - 1].high = INT64_MAX


cdef inline void leave_out(
    counts_t *c, const block_t *block, int start, int count, slot_t *slots
) noexcept nogil:
    """Move those of some rows that are not to be used into the extra bucket, and count them."""
    cdef int64_t keys[BLOCK]
    cdef int i, code
    decode_keys(block.x, block.values + start * block.x.size, count, keys)
    for i in range(count):
        code = code_with_x(block.codes[start + i], block.x, keys[i])
        if code > POSITIVE:
            c.left_out[code] += 1
            slots[start + i] = 2 * c.n_buckets


cdef inline void add_weights(counts_t *c, const block_t *block, const slot_t *slots) noexcept nogil:
    cdef sum_t *sums = c.sums
    cdef const double *weights = block.weights
    cdef int i
    for i in range(block.count):
        sum_add(sums + slots[i], weights[i])
    if not c.fractional and any_fraction(weights, block.count):
        for i in range(block.count):
            if slots[i] < <uint32_t>(2 * c.n_buckets) and any_fraction(weights + i, 1):
                c.fractional = True
                break


cdef inline void widen_extremes(
    key_range_t *extremes, const int64_t *keys, const slot_t *slots, int count
) noexcept nogil:
    cdef key_range_t *ends
    cdef Py_ssize_t i
    cdef int64_t key
    for i in range(count):
        key = keys[i]
        ends = extremes + (<size_t>slots[i] >> 1)
        ends.low = min(ends.low, key)
        ends.high = max(ends.high, key)


cdef inline bint are_known_values(
    const key_range_t *extremes, const int64_t *keys, const uint16_t *slots, int count
) noexcept nogil:
    """Whether each key is its bucket's least. With no stores, that is quicker than widening."""
    cdef const int64_t *lows = &extremes.low
    cdef Py_ssize_t i, j
    for i in range(count // 8):
        for j in range(8):
            if keys[8 * i + j] != lows[slots[8 * i + j] & ~<size_t>1]:
                return False
    return count % 8 == 0


cdef inline void count_block(
    counts_t *c, const bucket_map_t *m, const block_t *block, int strip, uint16_t *slots
) noexcept nogil:
    """Find and count each row's slot, `strip` rows at a time."""
    cdef int64_t keys[BLOCK]
    cdef const char *values
    cdef int start = 0, count
    cdef bint missing
    while start < block.count:
        count = min(strip, block.count - start)
        values = block.values + start * block.x.size
        missing = find_slots(m, block.x, values, block.codes + start, count, slots + start)
        if missing or block.unusual:
            leave_out(c, block, start, count, slots)
        tally_slots(c.rows, slots + start, count, values, block.x.size)
        start += strip
    if block.weights:
        add_weights(c, block, slots)
    if c.tracks:
        decode_keys(block.x, block.values, block.count, keys)
        # An empty bucket's least key is the greatest integer, which no float has as its key.
        if not (
            m.has_ties and block.x.kind == b"f"
            and are_known_values(c.extremes, keys, slots, block.count)
        ):
            widen_extremes(c.extremes, keys, slots, block.count)


cdef inline int pick_rows(
    const choice_t *choice, const uint16_t *slots, int count, uint16_t *picks, uint32_t *segments
) noexcept nogil:
    """List the rows in chosen buckets, and their segments. `picks` has 8 places to spare."""
    cdef const uint16_t *segment_of = choice.segment_of
    cdef int inside = pick_slots(slots, count, 2 * choice.first, 2 * choice.last + 1, picks)
    cdef uint16_t found[BLOCK]
    cdef uint16_t chosen[BLOCK + 8]
    cdef Py_ssize_t j
    for j in range(inside):
        found[j] = segment_of[<size_t>slots[picks[j]] >> 1]
    cdef int picked = pick_slots(found, inside, 1, UINT16_MAX, chosen)
    for j in range(picked):
        picks[j] = picks[chosen[j]]
        segments[j] = found[chosen[j]]
    return picked
