"""Lays buckets over a column's keys."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t

from erm_fast._kernels.common.columns cimport bit_length, column_t, read_keys
from erm_fast._kernels.sorted.split_rows cimport grid_t, widen_range, widened

cdef enum:
    SAMPLED_ROWS = 32  # these shape the first buckets
    LEAST_BUCKETS = 16
    MOST_BUCKETS = 4096
    MOST_LEVELS = 18  # each after the first narrows the keys by 4 bits or more


cdef inline int bucket_count(Py_ssize_t rows) noexcept nogil:
    return <int>max(<double>LEAST_BUCKETS, min(6 * sqrt(<double>rows), <double>MOST_BUCKETS))


cdef inline grid_t grid_of_keys(int64_t least, int64_t most, int buckets) noexcept nogil:
    cdef uint64_t span = <uint64_t>most - <uint64_t>least
    cdef int shift = max(bit_length(span) - bit_length(buckets), 0)
    shift += span >> shift >= <uint64_t>buckets
    return grid_t(<int>(span >> shift) + 1, least, most, shift, -1, 0, 0)


cdef inline grid_t grid_of_sample(const column_t *x, int buckets) noexcept nogil:
    """Of equal width in the keys, or in the values if that halves a sample more evenly."""
    cdef column_t sample = x[0]
    cdef int count = <int>min(x.length, <Py_ssize_t>SAMPLED_ROWS), i
    cdef int64_t keys[SAMPLED_ROWS]
    cdef int64_t least = INT64_MAX, most = INT64_MIN
    sample.stride *= x.length // count
    read_keys(&sample, 0, count, keys)
    widen_range(keys, count, &least, &most)
    cdef grid_t grid = grid_of_keys(least, most, buckets)
    if x.kind != b"f" or x.size < 4:
        return grid
    cdef int widen = 0 if x.size == 8 else 29, by_key = 0, by_value = 0
    cdef double low = widened(least, widen), high = widened(most, widen)
    cdef double scale = buckets / (high - low) if high > low else 0
    for i in range(count):
        by_key += keys[i] <= least // 2 + most // 2
        by_value += widened(keys[i], widen) <= low / 2 + high / 2
    # Keys are a logarithmic scale, which crowds the values of each sign together.
    cdef bint is_even = least <= 0 <= most or abs(2 * by_value - count) <= abs(2 * by_key - count)
    if is_even and 0 < scale < INFINITY:
        return grid_t(buckets, least, most, 0, widen, low, scale)
    return grid
