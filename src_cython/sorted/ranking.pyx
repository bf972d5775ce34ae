"""Counts at given ranks of two sorted classes, without merging them."""

from libc.stdint cimport int64_t

import numpy as np


cdef struct sorted_keys_t:
    const int64_t *first  # the key that ranks first
    Py_ssize_t length  # of the class
    Py_ssize_t step  # 1 to rank from the bottom, or -1 from the top


cdef inline sorted_keys_t rank_from(const int64_t[::1] keys, bint descending) noexcept:
    cdef sorted_keys_t ranked
    ranked.first = NULL
    ranked.length = keys.shape[0]
    ranked.step = -1 if descending else 1
    if ranked.length:
        ranked.first = &keys[ranked.length - 1 if descending else 0]
    return ranked


cdef inline int64_t key_at(sorted_keys_t keys, Py_ssize_t i) noexcept nogil:
    """From the top, the bits are flipped, so that the result rises with `i` either way."""
    return keys.first[i * keys.step] ^ -<int64_t>(keys.step < 0)


cdef inline Py_ssize_t end_of_ties(sorted_keys_t keys, Py_ssize_t i, int64_t key) noexcept nogil:
    """The first position from `i` on whose key is past `key`, in O(log ties) steps."""
    cdef Py_ssize_t stride = 1
    while i + stride <= keys.length and key_at(keys, i + stride - 1) <= key:
        i += stride
        stride *= 2
    while stride > 1:
        stride //= 2
        if i + stride <= keys.length and key_at(keys, i + stride - 1) <= key:
            i += stride
    return i


def cuts_at(
    const int64_t[::1] negatives not None, const int64_t[::1] positives not None, bint descending,
    const int64_t[:] ranks not None,
):
    """For each rank, the rows and the negatives up to the end of the block of ties that holds it.

    Each class's keys are sorted. `ranks` count from 1 and never fall. Each takes O(log) of its
    distance from the one before.
    """
    cdef sorted_keys_t a = rank_from(negatives, descending), b = rank_from(positives, descending)
    row_array = np.empty(ranks.shape[0], np.int64)
    negative_array = np.empty(ranks.shape[0], np.int64)
    cdef int64_t[::1] rows = row_array, negative_rows = negative_array
    cdef Py_ssize_t i = 0, j = 0, k, rank, low, high, middle
    cdef int64_t key
    with nogil:
        for k in range(ranks.shape[0]):
            rank = min(ranks[k], a.length + b.length)
            if rank > i + j:
                # Bisect for how many of the first `rank` rows are negatives.
                low, high = max(i, rank - b.length), min(a.length, rank - j)
                while low < high:
                    middle = (low + high) >> 1
                    if key_at(a, middle) <= key_at(b, rank - middle - 1):
                        low = middle + 1
                    else:
                        high = middle
                i, j = low, rank - low
                key = key_at(a, i - 1) if i else key_at(b, j - 1)
                if j:
                    key = max(key, key_at(b, j - 1))
                i, j = end_of_ties(a, i, key), end_of_ties(b, j, key)
            rows[k], negative_rows[k] = i + j, i
    return row_array, negative_array
