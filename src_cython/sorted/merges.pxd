from libc.stdint cimport INT64_MAX, int64_t

from erm_fast._kernels.common.columns cimport BLOCK


cdef struct merge_t:
    const int64_t *negatives  # their sorted keys
    const int64_t *positives  # likewise
    Py_ssize_t n0  # the number of negatives
    Py_ssize_t n1  # and of positives
    Py_ssize_t i  # the negatives merged so far
    Py_ssize_t j  # and the positives


cdef inline int merge_values(
    merge_t *merge, bint descending, int64_t *keys, int64_t *negatives, int64_t *positives
) noexcept nogil:
    """The next distinct keys, at most a block, and each class's rows up to and including each."""
    cdef const int64_t *first = merge.negatives
    cdef const int64_t *second = merge.positives
    cdef Py_ssize_t n0 = merge.n0, n1 = merge.n1, i = merge.i, j = merge.j, m = -1, positive
    # From the top, the bits of both the keys and their positions are flipped.
    cdef int64_t flip = -<int64_t>descending, key, last = 0, left, right
    while i + j < n0 + n1:
        left = first[(n0 & flip) + (i ^ flip)] ^ flip if i < n0 else INT64_MAX
        right = second[(n1 & flip) + (j ^ flip)] ^ flip if j < n1 else INT64_MAX
        positive = (right < left) | (i == n0)
        key = min(left, right)
        m += (key != last) | (m < 0)
        if m == BLOCK:
            break
        i += 1 - positive
        j += positive
        last = key
        keys[m] = key ^ flip
        negatives[m] = i
        positives[m] = j
    merge.i = i
    merge.j = j
    return min(m + 1, <Py_ssize_t>BLOCK)
