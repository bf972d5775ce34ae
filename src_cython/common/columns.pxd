cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cimport erm_fast._kernels.common.cpu


cdef extern from "common/columns.h" nogil:
    enum:
        BLOCK
    ctypedef struct column_t:
        const char *data
        Py_ssize_t length, stride
        int size
        bint swapped
        char kind
        int64_t least, most
    int bit_length(uint64_t)
    int block_at(Py_ssize_t start, Py_ssize_t stop)
    bint is_missing(const column_t *, int64_t key)
    const char *fetch(const column_t *, Py_ssize_t, int, const uint16_t *, char *)
    bint decode_keys(const column_t *, const char *, int, int64_t *)
    double float_of_key(int size, int64_t key)
    uint64_t bits_of_key(char kind, int size, int64_t key)
    bint decode_weights(const column_t *, const char *, int, double *)
    bint any_fraction(const double *, int)


@cython.final
cdef class Form:
    cdef column_t column  # of this dtype, with no rows
    cdef object native  # the dtype in this machine's byte order
    cdef str name  # as a fit saves it

    cdef object value_of(self, int64_t key)


@cython.final
cdef class Buffer:
    cdef Py_buffer view  # the array's memory and shape
    cdef bint held  # whether `view` must be released
    cdef column_t form  # a column of its dtype, with no rows

    cdef int hold(self, array) except -1


cdef Form form_for(dtype)
cdef column_t form_of(dtype) except *
cdef Buffer open_buffer(array)
cdef Buffer open_column(array, column_t *column)


cdef inline bint read_keys(
    const column_t *column, Py_ssize_t start, int count, int64_t *keys
) noexcept nogil:
    """Returns whether any value is missing."""
    cdef int64_t scratch[BLOCK]
    return decode_keys(column, fetch(column, start, count, NULL, <char *>scratch), count, keys)


cdef inline void store_key(const column_t *column, Py_ssize_t row, int64_t key) noexcept nogil:
    """Set a row of a contiguous column, in native byte order."""
    cdef uint64_t bits = bits_of_key(column.kind, column.size, key)
    if column.size == 8:
        (<uint64_t *>column.data)[row] = bits
    elif column.size == 4:
        (<uint32_t *>column.data)[row] = <uint32_t>bits
    elif column.size == 2:
        (<uint16_t *>column.data)[row] = <uint16_t>bits
    else:
        (<uint8_t *>column.data)[row] = <uint8_t>bits
