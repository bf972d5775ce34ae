"""Finds out, with no sort, that all of a column's values differ."""

from libc.stdint cimport int64_t, uint32_t

from erm_fast._kernels.common.columns cimport BLOCK, bit_length
from erm_fast._kernels.sorted.split_rows cimport fill_fingerprints

cdef enum:
    HASHED_ROWS = 1 << 15  # beyond this, two fingerprints too often match by chance


cdef inline int hash_bits(Py_ssize_t rows) noexcept nogil:
    return bit_length(rows) + 3


cdef inline bint meets_again(
    uint32_t *seen, int bits, const int64_t *keys, int count
) noexcept nogil:
    """Add the keys' fingerprints to a hash table, and say whether one was there already."""
    cdef uint32_t fingerprints[BLOCK]
    cdef uint32_t slot, last = (<uint32_t>1 << bits) - 1
    cdef int i
    fill_fingerprints(keys, count, fingerprints)
    for i in range(count):
        slot = fingerprints[i] >> (32 - bits)
        while seen[slot]:
            if seen[slot] == fingerprints[i]:
                return True
            slot = (slot + 1) & last
        seen[slot] = fingerprints[i]
    return False
