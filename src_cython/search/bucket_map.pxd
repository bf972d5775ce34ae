"""Shapes the map from values to buckets."""

from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from erm_fast._kernels.common.columns cimport (
    BLOCK, bit_length, block_at, column_t, fetch, float_of_key,
)
from erm_fast._kernels.common.labels cimport POSITIVE
from erm_fast._kernels.search.loops cimport (
    MAX_LEAF_ROWS, bucket_map_t, key_range_t, odds_key, widen_range,
)


cdef enum:
    MAX_BUCKETS = (1 << 15) - 1  # with one more for the rows left out, a slot has 16 bits
    MAX_ROW_BUCKETS = 1 << 12  # of a level in memory, so that its counts stay in the L1 cache
    DOUBLED_FROM = 64  # levels of this many rows,
    DOUBLED_BELOW = 1 << 12  # and fewer than this, get twice the buckets
    NOISE_FACTOR = 4  # labels that look like noise get this many times the buckets
    SAMPLE_ROWS = 128  # that shape the first level in memory
    JUDGED_KEYS = 16  # that choose between the kinds of map


cdef inline int buckets_for(Py_ssize_t n) noexcept nogil:
    """From 2√n to 4√n, which keeps a bucket small beside the noise in the risk curve."""
    cdef int wanted = 2 << (bit_length(n) + 1) // 2
    # In a short sample, each segment that survives costs as much as many buckets.
    if DOUBLED_FROM <= n < DOUBLED_BELOW:
        wanted *= 2
    # With one fewer, the edges fill whole vectors.
    return min(max(wanted, <int>MAX_LEAF_ROWS), <int>MAX_ROW_BUCKETS) - 1


cdef inline bint is_even_in_value(
    int size, key_range_t range_, const int64_t *keys, int count
) noexcept nogil:
    """Whether a range's middle value splits some keys more evenly than its middle key."""
    if range_.low <= 0 <= range_.high:
        return True  # most keys here belong to tiny values
    cdef double middle = float_of_key(size, range_.low) / 2 + float_of_key(size, range_.high) / 2
    cdef int64_t middle_key = range_.low // 2 + range_.high // 2
    cdef int by_value = -count, by_key = -count, i
    for i in range(count):
        by_value += 2 * (float_of_key(size, keys[i]) < middle)
        by_key += 2 * (keys[i] < middle_key)
    return by_value * by_value <= by_key * by_key


cdef inline bint are_saturated(
    const column_t *x, key_range_t range_, const int64_t *keys, int count, int n_buckets
) noexcept nogil:
    """Whether these look like a confident model's probabilities, which crowd towards 0 and 1."""
    if x.kind != b"f" or x.size < 4 or range_.low < 0:
        return False
    if not 0.5 < float_of_key(x.size, range_.high) <= 1:
        return False
    cdef int crowded = 0, step = count // (2 * JUDGED_KEYS) + 1, i
    cdef double value, inset
    for i in range(count // step):
        value = float_of_key(x.size, keys[i * step])
        inset = value * (1 - value)
        crowded += (inset > 0) & (inset * n_buckets < 1)
    return 4 * crowded >= count // step


cdef inline bint are_mostly_tied(const int64_t *keys, int count) noexcept nogil:
    """Whether at most half of some keys are distinct, as far as a small hash can tell."""
    cdef uint8_t seen[4 * BLOCK]
    cdef int distinct = 0, i
    cdef uint64_t place
    memset(seen, 0, sizeof(seen))
    for i in range(count):
        place = (<uint64_t>(keys[i] ^ keys[i] >> 32) * 0x9E3779B97F4A7C15ULL >> 32) % sizeof(seen)
        distinct += 1 - seen[place]
        seen[place] = 1
    return 2 * distinct <= count


cdef inline bint looks_like_noise(
    const int64_t *keys, const uint8_t *codes, Py_ssize_t step, int count
) noexcept nogil:
    """Whether both classes are common, and Kendall's test on some pairs finds no trend."""
    # In floats, which every processor can compare in vectors.
    cdef float values[BLOCK]
    cdef int classes[BLOCK]
    cdef int positives = 0, trend = 0, pairs = 0, i, lag, gain
    for i in range(count):
        values[i] = keys[i] // 2 - keys[0] // 2
        classes[i] = codes[i * step] == POSITIVE
        positives += classes[i]
    for lag in range(1, 5):
        for i in range(count - lag):
            gain = classes[i + lag] - classes[i]
            trend += gain & -<int>(values[i + lag] > values[i])
            trend -= gain & -<int>(values[i + lag] < values[i])
            pairs += gain & 1
    return 8 * min(positives, count - positives) >= count and trend * trend < 12 * pairs


cdef inline bucket_map_t map_over(
    const column_t *x, key_range_t range_, const int64_t *keys, int count, int n_buckets,
    int margin, bint may_use_values,
) noexcept nogil:
    """At most `n_buckets`, judged on some keys. They reach `margin` 32nds beyond the range."""
    cdef bucket_map_t m
    cdef double low, width, largest = DBL_MAX if x.size == 8 else FLT_MAX
    memset(&m, 0, sizeof(m))
    m.n_buckets = n_buckets
    m.is_open = margin > 0
    if may_use_values and x.kind == b"f" and x.size >= 4:
        low = float_of_key(x.size, range_.low)
        width = float_of_key(x.size, range_.high) - low
        m.origin = low - width / 32 * margin
        m.scale = n_buckets / (width + width / 16 * margin) if width > 0 else 0
        # Slots are found in the precision of the values, which must hold both numbers.
        m.by_value = (
            4 / largest < m.scale < largest and fabs(m.origin) < largest
            and is_even_in_value(x.size, range_, keys, min(count, <int>JUDGED_KEYS))
        )
        if m.by_value:
            return m
    cdef int64_t reach = (<uint64_t>range_.high - <uint64_t>range_.low) // 32 * margin + m.is_open
    m.low = max(range_.low, INT64_MIN + reach) - reach
    m.high = min(range_.high, INT64_MAX - reach) + reach
    cdef uint64_t keys_across = <uint64_t>m.high - <uint64_t>m.low
    m.shift = bit_length(keys_across // <uint64_t>n_buckets)
    m.n_buckets = (keys_across >> m.shift) + 1
    return m


cdef inline bint has_a_bucket_a_key(const bucket_map_t *m) noexcept nogil:
    return not (m.by_value or m.by_odds or m.shift)


cdef inline bucket_map_t map_from_sample(
    const column_t *x, const uint8_t *codes, Py_ssize_t step, int n_buckets, int margin
) noexcept nogil:
    """From every `step`th row, at most a block. With `codes`, it looks for ties and for noise."""
    cdef int64_t scratch[BLOCK]
    cdef int64_t keys[BLOCK]
    cdef int floats = x.kind == b"f", count = (x.length + step - 1) // step
    cdef key_range_t finite = key_range_t(x.least + floats, x.most - floats)
    cdef key_range_t range_ = key_range_t(INT64_MAX, INT64_MIN)
    cdef column_t spread = x[0]
    spread.stride *= step
    widen_range(x, fetch(&spread, 0, count, NULL, <char *>scratch), count, keys, finite, &range_)
    if range_.low > range_.high:
        range_ = key_range_t(0, 0)
    cdef bint tied = codes != NULL and are_mostly_tied(keys, count)
    if codes != NULL and not tied and looks_like_noise(keys, codes, step, count):
        n_buckets = min((n_buckets + 1) * NOISE_FACTOR - 1, <int>MAX_BUCKETS)
    cdef bint by_odds = are_saturated(x, range_, keys, count, n_buckets)
    if by_odds:
        range_ = key_range_t(odds_key(x.size, range_.low), odds_key(x.size, range_.high))
    cdef bucket_map_t m = map_over(x, range_, keys, count, n_buckets, margin, not by_odds)
    m.by_odds = by_odds
    m.is_open |= floats  # the range leaves out the infinities
    m.has_ties = tied
    m.tracks = tied and not has_a_bucket_a_key(&m)
    return m


cdef inline bucket_map_t map_from_rows(const column_t *x, bint may_use_values) noexcept nogil:
    """Over the exact range of some contiguous rows."""
    cdef int64_t keys[BLOCK]
    cdef key_range_t every = key_range_t(INT64_MIN, INT64_MAX)
    cdef key_range_t range_ = key_range_t(INT64_MAX, INT64_MIN)
    # Backwards, so that the keys left over to judge on are a full block.
    cdef Py_ssize_t start = (x.length - 1) // BLOCK * BLOCK
    while start >= 0:
        widen_range(x, x.data + start * x.size, block_at(start, x.length), keys, every, &range_)
        start -= BLOCK
    cdef int count = block_at(0, x.length)
    return map_over(x, range_, keys, count, buckets_for(x.length), 0, may_use_values)
