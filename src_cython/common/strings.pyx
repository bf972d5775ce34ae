"""Strings, read as codes or compared where they lie, so that no row becomes a Python object."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.unicode cimport PyUnicode_Compare
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.text cimport (
    OFFSETS_32, OFFSETS_64, VIEW_BYTES, VIEWS, arrow_array_t, arrow_schema_t, arrow_stream_t,
    is_null, text_at, text_t,
)
from erm_fast._kernels.common.words cimport differ_words, words_t

import numpy as np

from erm_fast._utils.kernel_types import LabelCodes

cdef dict TEXT_LAYOUTS = {
    b"u": OFFSETS_32, b"z": OFFSETS_32, b"U": OFFSETS_64, b"Z": OFFSETS_64,
    b"vu": VIEWS, b"vz": VIEWS,
}

cdef enum:
    RUN_ROWS = 64
    PATTERN_BYTES = 16


# A short label as two masked words, so that a comparison needs no branch.
cdef struct pattern_t:
    uint64_t words[2]  # its bytes, after its length if it is compared with views
    uint64_t masks[2]  # all ones in those bytes
    int64_t length  # -1 if the label is too long, or not yet known


cdef pattern_t pattern_of(text_t label, int layout) noexcept nogil:
    cdef pattern_t pattern
    cdef int skip = 4 if layout == VIEWS else 0
    cdef int32_t length = <int32_t>label.length
    memset(&pattern, 0, sizeof(pattern))
    pattern.length = -1
    if 0 <= label.length <= PATTERN_BYTES - skip:
        memcpy(pattern.words, &length, skip)
        memcpy(<char *>pattern.words + skip, label.bytes, length)
        memset(pattern.masks, 255, skip + length)
        pattern.length = length
    return pattern


cdef inline bint matches(const pattern_t *pattern, text_t text, int layout) noexcept nogil:
    cdef uint64_t words[2]
    memcpy(words, text.bytes, sizeof(words))
    return 0 == (
        (words[0] ^ pattern.words[0]) & pattern.masks[0]
        | (words[1] ^ pattern.words[1]) & pattern.masks[1]
        | <uint64_t>(0 if layout == VIEWS else text.length ^ pattern.length)
    )


cdef inline bint code_short_run(
    arrow_array_t chunk, int layout, int64_t start, pattern_t first, pattern_t second,
    int8_t *codes,
) noexcept nogil:
    """Code rows from each of which a whole pattern can be read. Returns whether all are known."""
    cdef const char *views = <const char *>chunk.buffers[1] + chunk.offset * VIEW_BYTES
    # Stores to `codes` could alias the chunk's buffers, and stores to this cannot.
    cdef int8_t run[RUN_ROWS]
    cdef int is_second, null, known = 1
    cdef text_t text
    cdef int64_t i
    for i in range(RUN_ROWS):
        if layout == VIEWS:
            text = text_t(views + (start + i) * VIEW_BYTES, 0)
        else:
            text = text_at(&chunk, layout, start + i)
        is_second = matches(&second, text, layout)
        null = is_null(&chunk, start + i)
        known &= matches(&first, text, layout) + is_second + null > 0
        run[i] = is_second | -null
    memcpy(codes + start, run, sizeof(run))
    return known


cdef inline bint same_text(text_t first, text_t second) noexcept nogil:
    return first.length == second.length and (
        first.length == 0 or memcmp(first.bytes, second.bytes, first.length) == 0
    )


cdef inline int64_t code_one_by_one(
    arrow_array_t chunk, int layout, int64_t start, int64_t stop, const text_t *labels,
    int8_t *codes,
) noexcept nogil:
    """Returns the row of the first string that is neither label, or else `stop`."""
    cdef text_t text
    cdef int64_t row
    cdef int guess
    for row in range(start, stop):
        if is_null(&chunk, row):
            codes[row] = -1
            continue
        text = text_at(&chunk, layout, row)
        # Try the likelier label first, chosen without a branch.
        guess = text.length == labels[1].length
        if same_text(text, labels[guess]):
            codes[row] = guess
        elif same_text(text, labels[1 - guess]):
            codes[row] = 1 - guess
        else:
            return row
    return stop


cdef inline int64_t code_rows(
    arrow_array_t chunk, int layout, int64_t row, const text_t *labels, int8_t *codes
) noexcept nogil:
    cdef pattern_t first = pattern_of(labels[0], layout), second = pattern_of(labels[1], layout)
    # The rows before this one can be matched against the patterns.
    cdef int64_t roomy = 0 if first.length < 0 or second.length < 0 else chunk.length
    cdef int64_t room = 0, stop
    while layout != VIEWS and roomy > 0 and room < PATTERN_BYTES:
        roomy -= 1
        room += text_at(&chunk, layout, roomy).length
    while row < chunk.length:
        stop = min(row + RUN_ROWS, chunk.length)
        if row + RUN_ROWS <= roomy and code_short_run(chunk, layout, row, first, second, codes):
            row = stop
            continue
        row = code_one_by_one(chunk, layout, row, stop, labels, codes)
        if row < stop:
            break
    return row


cdef int64_t code_text(
    const arrow_array_t *chunk, int layout, int64_t row, const text_t *labels, int8_t *codes
) noexcept nogil:
    """From `row` on, set the code of each label, 0 or 1, or -1 for a null.

    Returns the row of the first string that is neither label, or else the chunk's length.
    """
    # With the layout a constant, each gets loops of its own.
    if layout == OFFSETS_32:
        return code_rows(chunk[0], OFFSETS_32, row, labels, codes)
    if layout == OFFSETS_64:
        return code_rows(chunk[0], OFFSETS_64, row, labels, codes)
    return code_rows(chunk[0], VIEWS, row, labels, codes)


cdef arrow_stream_t *open_stream(capsule, int *layout) except NULL:
    """Sets the `layout` of its strings, or -1 if it holds other data."""
    cdef arrow_stream_t *stream = <arrow_stream_t *>PyCapsule_GetPointer(
        capsule, b"arrow_array_stream"
    )
    cdef arrow_schema_t schema
    require(stream.release != NULL and not stream.get_schema(stream, &schema), "a bad stream")
    layout[0] = TEXT_LAYOUTS.get(<bytes>schema.format, -1)
    schema.release(&schema)
    return stream


def code_arrow_text(capsule, Py_ssize_t n):
    """The `LabelCodes` of an Arrow stream of `n` strings; None for other data or a third string."""
    cdef int layout
    cdef arrow_stream_t *stream = open_stream(capsule, &layout)
    if layout < 0:
        return None
    result = LabelCodes(np.empty(n, np.int8), [])
    words = []
    cdef int8_t[::1] codes = result.codes
    cdef arrow_array_t chunk
    cdef text_t labels[2]
    cdef text_t text
    cdef int64_t done = 0, row
    labels[0] = text_t(NULL, -1)
    labels[1] = text_t(NULL, -1)
    while done < n:
        require(not stream.get_next(stream, &chunk) and chunk.release != NULL, "a short stream")
        try:
            require(chunk.length <= n - done, "a long stream")
            row = 0
            while True:
                with nogil:
                    row = code_text(&chunk, layout, row, labels, &codes[done])
                if row == chunk.length:
                    break
                if len(words) == 2:
                    return None
                # A copy, since the label must outlive its chunk.
                text = text_at(&chunk, layout, row)
                word = text.bytes[:text.length]
                labels[len(words)] = text_t(<const char *>word, text.length)
                words.append(word)
                result.first_rows.append(done + row)
            done += chunk.length
        finally:
            chunk.release(&chunk)
    return result


def code_object_text(array, blank):
    """As `code_arrow_text`, for an array of objects. None, NaN and `blank` are missing."""
    cdef Py_buffer view
    require(array.dtype == object and array.ndim == 1, "not a column of objects")
    # A typed memoryview of objects cannot be read-only.
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    try:
        return code_objects(<const char *>view.buf, view.shape[0], view.strides[0], blank)
    finally:
        PyBuffer_Release(&view)


cdef object code_objects(const char *data, Py_ssize_t n, Py_ssize_t stride, blank):
    result = LabelCodes(np.empty(n, np.int8), [])
    cdef int8_t[::1] codes = result.codes
    cdef PyObject *address
    cdef Py_ssize_t i
    first = result  # which no item is
    second = result
    for i in range(n):
        memcpy(&address, data + i * stride, sizeof(address))
        # Without the GIL, threads would queue to count their references to these two.
        if (address == <PyObject *>first) | (address == <PyObject *>second):
            codes[i] = address == <PyObject *>second
            continue
        # Owned at once, as in NumPy's own indexing. NumPy has no lock to take against a writer.
        item = None if address == NULL else <object>address
        if type(item) is str:
            if first is result:
                first = item
                result.first_rows.append(i)
            codes[i] = item != first
            if codes[i] and second is result:
                second = item
                result.first_rows.append(i)
            if codes[i] and item != second:
                return None
        elif item is None or item is blank or (type(item) is float and item != item):
            codes[i] = -1
        else:
            return None
    return result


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
