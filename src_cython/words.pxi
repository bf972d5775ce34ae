# Predictions that are words, compared with their labels without being copied.

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_Compare
from libc.stdint cimport int8_t, int64_t
from libc.string cimport memcpy

from text cimport arrow_array_t, arrow_stream_t
from words cimport differ_words, words_t


@cython.final
@cython.internal
cdef class ArrowChunk:
    cdef arrow_array_t array

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)


@cython.final
cdef class ArrowWords:
    """Holds the chunks of an Arrow stream of strings."""
    cdef list chunks
    cdef int layout
    cdef Py_ssize_t length

    def __cinit__(self, capsule):
        cdef arrow_stream_t *stream = open_stream(capsule, &self.layout)
        self.chunks = []
        require(self.layout >= 0, "not a stream of strings")
        cdef ArrowChunk chunk
        while True:
            chunk = ArrowChunk.__new__(ArrowChunk)
            require(not stream.get_next(stream, &chunk.array), "a bad stream")
            if chunk.array.release == NULL:
                break
            if chunk.array.length:
                self.chunks.append(chunk)
                self.length += chunk.array.length

    def differ(self, ArrowWords labels not None, int8_t[::1] wrong not None):
        """Set 1 where a word is not its label, 0 where it is, and -1 at a null; say if any is."""
        require(self.length == labels.length == wrong.shape[0], "the lengths do not match")
        cdef words_t ours = words_t(NULL, 0, self.layout), theirs = words_t(NULL, 0, labels.layout)
        cdef Py_ssize_t done = 0, i = 0, j = 0
        cdef int64_t count
        cdef bint has_null = False
        while done < self.length:
            ours.chunk = &(<ArrowChunk>self.chunks[i]).array
            theirs.chunk = &(<ArrowChunk>labels.chunks[j]).array
            count = min(ours.chunk.length - ours.row, theirs.chunk.length - theirs.row)
            with nogil:
                has_null |= differ_words(ours, theirs, count, &wrong[done])
            done, ours.row, theirs.row = done + count, ours.row + count, theirs.row + count
            if ours.row == ours.chunk.length:
                i, ours.row = i + 1, 0
            if theirs.row == theirs.chunk.length:
                j, theirs.row = j + 1, 0
        return has_null


def differ_objects(array, list labels not None, blank, int8_t[::1] wrong not None):
    """As `ArrowWords.differ`, for an array of objects, where None, NaN and `blank` are missing.

    Returns None on meeting anything else that is not a str. Each label must be a str.
    """
    cdef Py_buffer view
    require(array.dtype == object and array.ndim == 1, "not a column of objects")
    require(len(array) == len(labels) == wrong.shape[0], "the lengths do not match")
    cdef PyObject *address
    cdef Py_ssize_t i
    cdef bint has_null = False
    # A typed memoryview of objects cannot be read-only.
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    try:
        for i in range(wrong.shape[0]):
            memcpy(&address, <const char *>view.buf + i * view.strides[0], sizeof(address))
            item = None if address == NULL else <object>address
            if type(item) is str:
                wrong[i] = PyUnicode_Compare(item, labels[i]) != 0
            elif item is None or item is blank or (type(item) is float and item != item):
                wrong[i], has_null = -1, True
            else:
                return None
    finally:
        PyBuffer_Release(&view)
    return has_null
