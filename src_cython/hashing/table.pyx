"""Exact lookup of keys, and digests that stand for whole rows."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, bit_length, block_at, column_t, open_column, read_keys,
)
from erm_fast._kernels.hashing.scramble cimport scramble

import numpy as np

from erm_fast._utils.kernel_types import Insertions, StoredKeys


ctypedef fused answer_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef class HashTable:
    """Maps up to `capacity` keys to codes from 1 up, in about 32 bytes a key of NumPy's memory."""
    cdef table_t table
    cdef readonly object memory

    def __cinit__(self, Py_ssize_t capacity, uint64_t seed):
        require(0 < capacity < 2147483647, "the capacity is out of range")
        cdef Py_ssize_t size = (capacity + 1) // 2
        size = size // GROUP * GROUP if size >= GROUP else 1 << (bit_length(size) - 1)
        self.memory = np.zeros((size + 1) * sizeof(bucket_t), np.uint8)
        cdef uint8_t[::1] memory = self.memory
        cdef size_t misalignment = <size_t>&memory[0] % sizeof(bucket_t)
        self.table.buckets = <bucket_t *>&memory[sizeof(bucket_t) - misalignment]
        self.table.size, self.table.seed = size, seed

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
                table_insert(&self.table, keys, block_codes, count, first, stop, &tally)
                start += count
        return Insertions(tally.added, tally.conflicts, tally.refused)

    def find(self, x, answer_t[::1] out not None, const answer_t[::1] answers):
        """Set out[i] to answers[code of x[i]], where 0 is the code of an absent key.

        Codes past the last answer get the last; with no answers, the codes themselves are
        written. Returns whether any value is missing.
        """
        cdef column_t points
        cdef Buffer _held = open_column(x, &points)
        require(points.length == out.shape[0], "the output does not match")
        cdef bint missing = False, translate = answers is not None
        require(not translate or answers.shape[0] > 0, "there are no answers")
        cdef int64_t keys[BLOCK]
        cdef uint32_t codes[BLOCK]
        cdef Py_ssize_t start = 0, last = answers.shape[0] - 1 if translate else 0
        cdef int i, count
        with nogil:
            while start < points.length:
                count = block_at(start, points.length)
                missing |= read_keys(&points, start, count, keys)
                table_find(&self.table, keys, count, codes)
                for i in range(count):
                    if translate:
                        out[start + i] = answers[min(<Py_ssize_t>codes[i], last)]
                    else:
                        out[start + i] = <answer_t>codes[i]
                start += count
        return missing

    def items(self, Py_ssize_t count):
        """The `count` stored keys and their codes, in no fixed order."""
        key_array, code_array = np.empty(count, np.int64), np.empty(count, np.uint32)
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
