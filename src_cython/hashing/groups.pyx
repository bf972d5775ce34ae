"""Numbers the distinct values of a column, and puts rows in the order of their groups."""

from libc.stdint cimport (
    INT64_MIN, int8_t, int16_t, int32_t, INT32_MAX, int64_t, uint32_t, uint64_t,
)

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, bit_length, block_at, column_t, open_column, read_keys,
)
from erm_fast._kernels.common.tiles cimport place_rows
from erm_fast._kernels.hashing.scramble cimport scramble

import numpy as np

from erm_fast._utils.kernel_types import GroupOrder, Numbering


cdef inline size_t probe(
    const uint32_t *table, int bits, const int64_t *known, int64_t key, uint64_t seed
) noexcept nogil:
    """The place that holds the key's number + 1, or else the empty one where it belongs."""
    cdef size_t place = scramble(<uint64_t>key + seed) >> (64 - bits)
    while table[place] and known[table[place] - 1] != key:
        place = (place + 1) & ((<size_t>1 << bits) - 1)
    return place


def number_values(array, uint64_t seed):
    """The `Numbering` of a column's values.

    The table grows with the keys, so it stays in the cache where a `HashTable` would not.
    """
    cdef column_t column
    cdef Buffer _held = open_column(array, &column)
    require(column.length < INT32_MAX, "too many rows")
    code_array = np.empty(column.length, np.uint32)
    key_array = np.empty(0, np.int64)
    row_array = np.empty(0, np.int64)
    cdef uint32_t[::1] codes = code_array, table
    cdef int64_t[::1] known, first_rows
    cdef int64_t keys[BLOCK]
    cdef Py_ssize_t start = 0, found = 0, i
    cdef size_t place
    cdef int bits, count
    while start < column.length:
        bits = bit_length(found + BLOCK) + 3
        table = np.zeros(<size_t>1 << bits, np.uint32)
        key_array = np.resize(key_array, <size_t>1 << (bits - 2))
        row_array = np.resize(row_array, len(key_array))
        known = key_array
        first_rows = row_array
        with nogil:
            for i in range(found):
                table[probe(&table[0], bits, &known[0], known[i], seed)] = i + 1
            while start < column.length and found + BLOCK <= known.shape[0]:
                count = block_at(start, column.length)
                read_keys(&column, start, count, keys)
                for i in range(count):
                    place = probe(&table[0], bits, &known[0], keys[i], seed)
                    if not table[place]:
                        known[found] = keys[i]
                        first_rows[found] = start + i
                        found += 1
                        table[place] = found
                    codes[start + i] = table[place] - 1
                start += count
    return Numbering(code_array, row_array[:found])


ctypedef fused code_t:
    int8_t
    int16_t
    int32_t
    int64_t


cdef bint look_up(
    const column_t *codes, const code_t *mapping, int64_t size, code_t *out
) noexcept nogil:
    """Returns False at a code that is too large."""
    cdef int64_t keys[BLOCK]
    # The key of an unsigned 64-bit integer is shifted down.
    cdef int64_t shift = INT64_MIN if codes.kind == b"u" and codes.size == 8 else 0, code
    cdef Py_ssize_t start = 0
    cdef int i, count
    while start < codes.length:
        count = block_at(start, codes.length)
        read_keys(codes, start, count, keys)
        for i in range(count):
            code = max(keys[i] ^ shift, <int64_t>0)
            if code >= size:
                return False
            out[start + i] = mapping[code]
        start += count
    return True


def recode(codes, mapping):
    """`mapping[codes]` for integers, with no wide copy of the codes. A negative one counts as 0."""
    cdef column_t column, table, out
    result = np.zeros(len(codes), mapping.dtype)
    _held = open_column(codes, &column), open_column(result, &out)
    _held_table = open_column(np.require(mapping, None, "CA"), &table)
    require(column.kind in b"iu" and table.kind in b"iu" and not table.swapped, "not integers")
    cdef bint fits = True
    with nogil:
        if not table.length:
            pass  # every code stands for a missing value
        elif table.size == 1:
            fits = look_up(&column, <const int8_t *>table.data, table.length, <int8_t *>out.data)
        elif table.size == 2:
            fits = look_up(&column, <const int16_t *>table.data, table.length, <int16_t *>out.data)
        elif table.size == 4:
            fits = look_up(&column, <const int32_t *>table.data, table.length, <int32_t *>out.data)
        else:
            fits = look_up(&column, <const int64_t *>table.data, table.length, <int64_t *>out.data)
    require(fits, "a code is out of range")
    return result


def order_groups(
    const uint32_t[::1] codes not None, const int64_t[::1] ranks not None, Py_ssize_t n_groups
):
    """A stable order of the rows by group, where rows of code c are in group ranks[c]."""
    cdef Py_ssize_t n = codes.shape[0], i
    require(n < INT32_MAX and n_groups > 0, "too many rows, or no group")
    place_array = np.empty(n, np.uint32)
    start_array = np.zeros(n_groups + 2, np.int64)
    cdef uint32_t[::1] places = place_array
    cdef int64_t[::1] starts = start_array
    cdef uint32_t code
    cdef uint64_t group = 0
    with nogil:
        for i in range(n):
            code = codes[i]
            group = ranks[code] if code < ranks.shape[0] else n_groups
            if group >= <uint64_t>n_groups:
                break
            places[i] = group
            starts[group + 2] += 1
    require(group < <uint64_t>n_groups, "a code or a rank is out of range")
    with nogil:
        # starts[g + 1] is group g's cursor, and so it ends as the start of the next.
        for i in range(n_groups):
            starts[i + 2] += starts[i + 1]
        for i in range(n):
            group = places[i]
            places[i] = starts[group + 1]
            starts[group + 1] += 1
    assert starts[n_groups] == n, "the groups do not hold every row"
    return GroupOrder(place_array, start_array[:n_groups + 1])


def put_in_order(array, places not None):
    """A copy in which row i lies at places[i]."""
    cdef column_t column, copy
    cdef const uint32_t[::1] targets = places
    result = np.empty(len(array), array.dtype)
    _held = open_column(array, &column), open_column(result, &copy)
    require(0 < column.length == targets.shape[0], "the places do not match")
    require(places.max() < column.length, "a place is out of range")
    with nogil:
        place_rows(&column, &targets[0], <char *>copy.data)
    return result
