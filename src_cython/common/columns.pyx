"""One-dimensional NumPy arrays of any dtype and layout, read as order-preserving keys."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from erm_fast._kernels.common.checks cimport require

import numpy as np

cdef object empty = np.empty, float64 = np.float64
# An entry is never replaced, so no thread can free one that another has just looked up.
cdef dict forms = {}


@cython.final
cdef class Form:
    """What kernels know of a dtype. Looking that up is quicker than asking it."""

    def __cinit__(self, dtype):
        require(dtype.kind in "biufMm", "a kernel needs numbers or times")
        require(dtype.itemsize in (1, 2, 4, 8), "a kernel needs values of at most 64 bits")
        cdef column_t c = column_t(
            NULL, 0, 0, dtype.itemsize, not dtype.isnative, ord(dtype.kind), INT64_MIN, INT64_MAX
        )
        if c.kind == b"f":
            c.most = 0x7C00 if c.size == 2 else 0x7F800000 if c.size == 4 else <int64_t>0x7FF << 52
            c.least = -c.most
        elif c.kind in b"Mm":
            c.least = INT64_MIN + 1
        self.column = c
        self.name = dtype.str[1:]
        # By name, since equal dtypes such as long and long long share this form.
        self.native = np.dtype(self.name)

    cdef object value_of(self, int64_t key):
        """NumPy's scalar. A key out of range wraps round."""
        cdef column_t column = self.column
        if column.kind == b"f" and column.size == 8:
            return float64(float_of_key(8, key))
        cdef Py_buffer view
        values = empty(1, self.native)
        PyObject_GetBuffer(values, &view, PyBUF_STRIDES)
        column.data = <const char *>view.buf
        store_key(&column, 0, key)
        PyBuffer_Release(&view)
        return values[0]


cdef Form form_for(dtype):
    known = forms.get(dtype)
    return <Form>(forms.setdefault(dtype, Form(dtype)) if known is None else known)


cdef column_t form_of(dtype) except *:
    """A column of no rows."""
    return form_for(dtype).column


@cython.final
cdef class Buffer:
    """Holds an array's memory. A typed memoryview cannot: the dtype is known only at run time."""

    cdef int hold(self, array) except -1:
        self.form = form_of(array.dtype)
        PyObject_GetBuffer(array, &self.view, PyBUF_STRIDES)
        self.held = True
        return require(self.view.itemsize == self.form.size, "the buffer belies its dtype")

    def __dealloc__(self):
        if self.held:
            PyBuffer_Release(&self.view)


cdef Buffer open_buffer(array):
    cdef Buffer buffer = Buffer.__new__(Buffer)
    buffer.hold(array)
    return buffer


cdef Buffer open_column(array, column_t *column):
    """Describe `array` in `column`, which is valid while the result is alive."""
    cdef Buffer buffer = open_buffer(array)
    require(buffer.view.ndim == 1, "a column has one dimension")
    column[0] = buffer.form
    column.data = <const char *>buffer.view.buf
    column.length = buffer.view.shape[0]
    column.stride = buffer.view.strides[0]
    return buffer


def to_keys(array):
    """The key of every value."""
    cdef column_t column
    cdef Buffer _held = open_column(array, &column)
    result = np.empty(column.length, np.int64)
    cdef int64_t[::1] keys = result
    cdef Py_ssize_t start = 0
    with nogil:
        while start < column.length:
            read_keys(&column, start, block_at(start, column.length), &keys[start])
            start += BLOCK
    return result


@cython.binding(False)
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
                first = start + i
                first_key = keys[i]
            start += count
    return [] if first < 0 else [first] if second < 0 else [first, second]


def from_keys(const int64_t[:] keys not None, dtype):
    """The inverse of `to_keys`, in native byte order. A key out of range wraps round."""
    cdef column_t column
    result = np.empty(keys.shape[0], dtype if dtype.isnative else dtype.newbyteorder("="))
    cdef Buffer _held = open_column(result, &column)
    cdef Py_ssize_t i
    with nogil:
        for i in range(column.length):
            store_key(&column, i, keys[i])
    return result
