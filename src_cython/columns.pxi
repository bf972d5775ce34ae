# One-dimensional NumPy arrays of any dtype and layout, read as order-preserving keys.

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from columns cimport BLOCK, column_t, decode_keys, fetch


cdef class Buffer:
    """Holds an array's memory. A typed memoryview cannot: the dtype is known only at run time."""
    cdef Py_buffer view
    cdef bint held
    cdef char kind
    cdef bint swapped

    def __cinit__(self, array not None):
        dtype = array.dtype
        self.kind = ord(dtype.kind)
        self.swapped = not dtype.isnative
        require(self.kind in b"biufMm", "a kernel needs numbers or times")
        PyObject_GetBuffer(array, &self.view, PyBUF_STRIDES)
        self.held = True
        require(self.view.itemsize in (1, 2, 4, 8), "a kernel needs values of at most 64 bits")

    def __dealloc__(self):
        if self.held:
            PyBuffer_Release(&self.view)


cdef Buffer open_column(array, column_t *column):
    """Describe `array` in `column`, which is valid while the result is alive."""
    cdef Buffer buffer = Buffer(array)
    require(buffer.view.ndim == 1, "a column has one dimension")
    column.data = <const char *>buffer.view.buf
    column.length, column.stride = buffer.view.shape[0], buffer.view.strides[0]
    column.size, column.kind, column.swapped = buffer.view.itemsize, buffer.kind, buffer.swapped
    column.least, column.most = INT64_MIN, INT64_MAX
    if column.kind == b"f":
        column.most = (
            0x7C00 if column.size == 2 else 0x7F800000 if column.size == 4
            else <int64_t>0x7FF << 52
        )
        column.least = -column.most
    elif column.kind in b"Mm":
        column.least = INT64_MIN + 1
    return buffer


cdef inline int block_at(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return <int>min(<Py_ssize_t>BLOCK, stop - start)


cdef inline bint is_missing(const column_t *column, int64_t key) noexcept nogil:
    return key < column.least or key > column.most


cdef inline bint read_keys(
    const column_t *column, Py_ssize_t start, int count, int64_t *keys
) noexcept nogil:
    """Returns whether any value is missing."""
    cdef int64_t scratch[BLOCK]
    return decode_keys(column, fetch(column, start, count, NULL, <char *>scratch), count, keys)


def to_keys(array):
    """The key of every value."""
    cdef column_t column
    cdef Buffer _held = open_column(array, &column)
    result = empty(column.length, INT64)
    cdef int64_t[::1] keys = result
    cdef Py_ssize_t start = 0
    with nogil:
        while start < column.length:
            read_keys(&column, start, block_at(start, column.length), &keys[start])
            start += BLOCK
    return result


def first_two(array):
    """The rows of the first two different values that are not missing; fewer if there are none."""
    cdef column_t column
    cdef Buffer _held = open_column(array, &column)
    cdef int64_t keys[BLOCK]
    cdef int64_t first_key = 0
    cdef Py_ssize_t start = 0, first = -1, second = -1
    cdef int i, count
    with nogil:
        while start < column.length and second < 0:
            count = block_at(start, column.length if start else min(column.length, 32))
            read_keys(&column, start, count, keys)
            for i in range(count):
                if first >= 0 and keys[i] == first_key or is_missing(&column, keys[i]):
                    continue
                if first >= 0:
                    second = start + i
                    break
                first, first_key = start + i, keys[i]
            start += count
    return [] if first < 0 else [first] if second < 0 else [first, second]


def from_keys(const int64_t[:] keys not None, dtype):
    """The inverse of `to_keys`, in native byte order. A key out of range wraps round."""
    cdef column_t column
    result = empty(keys.shape[0], dtype if dtype.isnative else dtype.newbyteorder("="))
    cdef Buffer _held = open_column(result, &column)
    cdef uint64_t bits, sign = <uint64_t>1 << (8 * column.size - 1)
    cdef Py_ssize_t i
    with nogil:
        for i in range(column.length):
            bits = keys[i]
            if column.kind == b"f":
                bits = (0 - bits) | sign if keys[i] < 0 else bits
            elif column.kind == b"u" and column.size == 8:
                bits ^= sign
            if column.size == 8:
                (<uint64_t *>column.data)[i] = bits
            elif column.size == 4:
                (<uint32_t *>column.data)[i] = <uint32_t>bits
            elif column.size == 2:
                (<uint16_t *>column.data)[i] = <uint16_t>bits
            else:
                (<uint8_t *>column.data)[i] = bits != 0 if column.kind == b"b" else <uint8_t>bits
    return result
