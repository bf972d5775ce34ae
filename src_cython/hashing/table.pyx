"""Exact lookup of keys, and digests that stand for whole rows.

A full bucket of the table overflows into the next, wrapping within its group. Threads that own
different groups can therefore fill one table without locks.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, bit_length, block_at, column_t, open_buffer, open_column, read_keys,
)
from erm_fast._kernels.common.cpu cimport prefetch
from erm_fast._kernels.hashing.scramble cimport scramble

import numpy as np

from erm_fast._utils.kernel_types import Insertions, StoredKeys


cdef enum:
    GROUP = 256  # buckets; a table has a power of two below this, or a multiple of it


cdef struct insertions_t:
    int64_t added  # new keys
    int64_t conflicts  # keys already there with another code
    int64_t refused  # keys that found no room


cdef inline bucket_t *next_of(const table_t *table, const bucket_t *bucket) noexcept nogil:
    cdef size_t wrap = min(table.size, <uint32_t>GROUP) - 1, place = bucket - table.buckets
    return table.buckets + ((place & ~wrap) | ((place + 1) & wrap))


cdef void table_find(
    const table_t *table, const int64_t *keys, int count, uint32_t *codes
) noexcept nogil:
    cdef bucket_t *homes[BLOCK + AHEAD]
    cdef uint16_t unsure[BLOCK]
    cdef const bucket_t *bucket
    cdef int i, j, _step
    find_homes(table, keys, count, homes)
    for j in range(look_in_homes(keys, homes, count, codes, unsure)):
        i = unsure[j]
        bucket = homes[i]
        for _step in range(GROUP):
            bucket = next_of(table, bucket)
            codes[i] = code_in(bucket, keys[i])
            if codes[i] >= bucket.filled // SPILLED:
                break


cdef inline void insert_key(
    const table_t *table, bucket_t *bucket, int64_t key, uint32_t code, insertions_t *tally
) noexcept nogil:
    """From its home `bucket`. A key keeps its first code."""
    cdef uint32_t known, filled
    cdef int _step
    for _step in range(GROUP):
        known = code_in(bucket, key)
        if known:
            tally.conflicts += known != code
            return
        filled = bucket.filled
        if filled < WAYS:
            bucket.keys[filled] = key
            bucket.codes[filled] = code
            bucket.filled = filled + 1
            tally.added += 1
            return
        bucket.filled = WAYS | SPILLED
        bucket = next_of(table, bucket)
    tally.refused += 1


cdef insertions_t table_insert(
    const table_t *table, const int64_t *keys, const uint32_t *codes, int count, uint64_t first,
    uint64_t stop, insertions_t tally,
) noexcept nogil:
    """Insert the keys whose homes lie in [first, stop). Returns `tally` with them added."""
    cdef bucket_t *homes[BLOCK + AHEAD]
    cdef uint16_t rows[BLOCK]
    cdef bucket_t *home
    cdef const bucket_t *least = table.buckets + first
    cdef Py_ssize_t i, owned = 0
    find_homes(table, keys, count, homes)
    for i in range(count):
        home = homes[i]
        homes[owned] = home
        rows[owned] = i
        owned += <size_t>home - <size_t>least < (stop - first) * sizeof(bucket_t)
    for i in range(min(owned, <Py_ssize_t>AHEAD)):
        prefetch(homes[i])
    for i in range(owned):
        prefetch(homes[i + AHEAD])
        insert_key(table, homes[i], keys[rows[i]], codes[rows[i]], &tally)
    return tally


@cython.binding(False)
cdef class HashTable:
    """Maps up to `capacity` keys to codes from 1 up, in about 32 bytes a key of NumPy's memory."""
    cdef table_t table  # points into `memory`
    cdef readonly object memory  # an array of bytes

    def __cinit__(self, Py_ssize_t capacity, uint64_t seed):
        require(0 < capacity < 2147483647, "the capacity is out of range")
        cdef Py_ssize_t size = (capacity + 1) // 2
        size = size // GROUP * GROUP if size >= GROUP else 1 << (bit_length(size) - 1)
        self.memory = np.zeros((size + 1) * sizeof(bucket_t), np.uint8)
        cdef size_t address = <size_t>open_buffer(self.memory).view.buf
        self.table.buckets = <bucket_t *>(address + sizeof(bucket_t) - address % sizeof(bucket_t))
        self.table.size = size
        seed = scramble(seed + 1)
        self.table.factors[0] = <uint32_t>seed | <uint32_t>0x80000001
        self.table.factors[1] = <uint32_t>(seed >> 32) | <uint32_t>0x80000001
        assert sizeof(bucket_t) == 64, "a bucket does not fill a cache line"

    def insert(self, x, codes, int64_t first_code, Py_ssize_t share, Py_ssize_t shares):
        """Store one thread's share of the keys.

        A row's code is its key in `codes`, less `first_code`, plus 1.
        """
        cdef column_t points, labels
        _held = open_column(x, &points), open_column(codes, &labels)
        require(points.length == labels.length, "keys and codes differ in length")
        require(0 <= share < shares, "bad share")
        cdef uint64_t groups = (self.table.size + GROUP - 1) // GROUP
        cdef uint32_t first = groups * share // shares * GROUP
        cdef uint32_t stop = groups * (share + 1) // shares * GROUP
        cdef int64_t keys[BLOCK]
        cdef int64_t label_keys[BLOCK]
        cdef uint32_t block_codes[BLOCK]
        cdef insertions_t tally = insertions_t(0, 0, 0)
        cdef Py_ssize_t start = 0
        cdef int i, count
        with nogil:
            while start < points.length:
                count = block_at(start, points.length)
                read_keys(&points, start, count, keys)
                read_keys(&labels, start, count, label_keys)
                for i in range(count):
                    block_codes[i] = <uint32_t>(<uint64_t>label_keys[i] - <uint64_t>first_code + 1)
                tally = table_insert(&self.table, keys, block_codes, count, first, stop, tally)
                start += count
        return Insertions(tally.added, tally.conflicts, tally.refused)

    def find(self, answers, x, out):
        """Set out[i] to answers[code of x[i]], where 0 is the code of an absent key.

        Codes past the last answer get the last; with no answers, the codes themselves are
        written, as uint32. Returns whether any value is missing.
        """
        cdef column_t points, results, labels
        cdef Buffer _held = open_column(x, &points), written = open_column(out, &results)
        require(points.length == results.length, "the output does not match")
        require(results.stride == results.size or results.length < 2, "the output has gaps")
        require(not written.view.readonly, "the output is read-only")
        labels.data = NULL
        labels.length = 1
        labels.size = sizeof(uint32_t)
        if answers is not None:
            _held_answers = open_column(answers, &labels)
            require(labels.length > 0, "there are no answers")
            require(labels.stride == labels.size or labels.length < 2, "the answers have gaps")
        require(labels.size == results.size, "the output does not match")
        cdef uint32_t last = min(labels.length - 1, <Py_ssize_t>UINT32_MAX)
        cdef bint missing = False
        cdef int64_t keys[BLOCK]
        cdef uint32_t codes[BLOCK]
        cdef Py_ssize_t start = 0
        cdef char *place
        cdef int count
        with nogil:
            while start < points.length:
                count = block_at(start, points.length)
                missing |= read_keys(&points, start, count, keys)
                table_find(&self.table, keys, count, codes)
                place = <char *>results.data + start * results.size
                if labels.data == NULL:
                    memcpy(place, codes, count * sizeof(uint32_t))
                else:
                    write_answers(codes, count, labels.data, labels.size, last, place)
                start += count
        return missing

    def items(self, Py_ssize_t count):
        """The `count` stored keys and their codes, in no fixed order."""
        key_array = np.empty(count, np.int64)
        code_array = np.empty(count, np.uint32)
        cdef int64_t[::1] keys = key_array
        cdef uint32_t[::1] codes = code_array
        cdef Py_ssize_t found = 0
        cdef uint64_t place
        cdef uint32_t way
        with nogil:
            for place in range(self.table.size):
                for way in range(min(self.table.buckets[place].filled, <uint32_t>WAYS)):
                    if found < count:
                        keys[found] = self.table.buckets[place].keys[way]
                        codes[found] = self.table.buckets[place].codes[way]
                    found += 1
        require(found == count, "the table holds another number of keys")
        return StoredKeys(key_array, code_array)


def mix_column(x, uint64_t[::1] digests not None):
    """Fold one column into each row's digest."""
    cdef column_t points
    cdef Buffer _held = open_column(x, &points)
    require(points.length == digests.shape[0], "the digests do not match")
    cdef int64_t keys[BLOCK]
    cdef Py_ssize_t start = 0
    cdef int i, count
    with nogil:
        while start < points.length:
            count = block_at(start, points.length)
            read_keys(&points, start, count, keys)
            for i in range(count):
                digests[start + i] = scramble(scramble(digests[start + i]) + <uint64_t>keys[i])
            start += count
