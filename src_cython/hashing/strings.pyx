"""Reads strings into codes and distinct levels, so that no row becomes a Python object."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport INT8_MAX, INT32_MAX, int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport BLOCK, block_at
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.hashing.arrow cimport array_t, schema_t, stream_t, view_t

import os

import numpy as np

cdef enum:
    WORD = 8  # bytes
    INLINE_BYTES = 12  # a string up to this long lies in its view
    KNOWN_OBJECTS = 512
    RECENT_BITS = 8
    RECENT = 1 << RECENT_BITS
    MAX_WORDS = 8  # of a string are read with no branch on its length
    MAX_BYTES = MAX_WORDS * WORD

# Random and odd, so that no set of labels collides in every process.
cdef uint64_t FACTORS[MAX_WORDS]
FACTORS[:] = [int.from_bytes(os.urandom(8)) | 1 for _ in range(MAX_WORDS)]
cdef const char *MASK_BYTES = b"\xff" * 64 + b"\x00" * 64
cdef int64_t NO_SIZE = 0
cdef object empty = np.empty, INT8 = np.dtype(np.int8), OBJECT = np.dtype(object)


cdef struct string_t:
    const char *bytes
    int64_t length
    int64_t room  # the bytes that may be read from its start

cdef struct entry_t:
    int64_t length  # of a distinct string
    uint64_t words[MAX_WORDS]  # its start, padded with zeros
    const char *bytes  # all of it

cdef struct short_t:
    uint64_t first, second  # the two words of a short string, padded with zeros, or of its view
    int32_t length  # -1 in an empty place
    int32_t code

cdef struct rows_t:
    const char *data  # the bytes that offsets or fixed widths count from
    const char *end  # of those bytes, or of the views
    const char **buffers  # that views point into
    const int64_t *sizes  # of those buffers
    const uint8_t *valid  # a bit a row, or NULL if none is null
    int64_t width  # of fixed strings

# Where a row's string is found: by an offset, by a view, or (char) by a fixed width.
ctypedef fused place_t:
    int32_t
    int64_t
    view_t
    char


cdef inline uint64_t word_at(const char *data) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, data, WORD)
    return word


cdef inline size_t either(int64_t mask, size_t if_set, size_t otherwise) noexcept nogil:
    """The lengths of labels are too mixed for a branch."""
    return otherwise ^ ((otherwise ^ if_set) & mask)


cdef inline bint is_null(rows_t rows, int64_t row) noexcept nogil:
    return rows.valid != NULL and not rows.valid[row >> 3] >> (row & 7) & 1


cdef inline string_t string_at(const place_t *places, rows_t rows, int64_t i) noexcept nogil:
    cdef string_t s
    cdef int64_t is_apart
    cdef size_t in_view, buffer
    if place_t is view_t:
        s.length = places[i].length
        is_apart = -<int64_t>(s.length > INLINE_BYTES)
        buffer = places[i].buffer & is_apart
        in_view = <size_t>(places + i) + sizeof(int32_t)
        s.bytes = <const char *>either(
            is_apart, <size_t>rows.buffers[buffer] + places[i].offset, in_view
        )
        s.room = either(is_apart, rows.sizes[buffer] - places[i].offset, <size_t>rows.end - in_view)
    else:
        if place_t is char:
            s.length = rows.width
            s.bytes = rows.data + i * rows.width
        else:
            s.length = places[i + 1] - places[i]
            s.bytes = rows.data + places[i]
        s.room = rows.end - s.bytes
    return s


cdef inline uint64_t masked_word(const char *start, int64_t length, int j) noexcept nogil:
    """Word `j` of a string of up to MAX_BYTES, with zeros past its end."""
    return word_at(start + j * WORD) & word_at(MASK_BYTES + MAX_BYTES - length + j * WORD)


cdef inline short_t short_at(const place_t *places, rows_t rows, int64_t i) noexcept nogil:
    """With the length -2, which matches nothing, unless two words settle the string."""
    cdef const char *start
    cdef int64_t length
    if place_t is view_t:
        start = <const char *>(places + i)
        length = places[i].length if places[i].length <= INLINE_BYTES else -2
        return short_t(word_at(start), word_at(start + WORD), length, 0)
    else:
        if place_t is char:
            start, length = rows.data + i * rows.width, rows.width
        else:
            start, length = rows.data + places[i], places[i + 1] - places[i]
        if length > 2 * WORD or rows.end - start < 2 * WORD:
            return short_t(0, 0, -2, 0)
        return short_t(masked_word(start, length, 0), masked_word(start, length, 1), length, 0)


cdef inline size_t recent_place(short_t s, uint64_t factor) noexcept nogil:
    return (s.first + 3 * s.second) * factor >> (64 - RECENT_BITS)


cdef inline int64_t code_recent(
    const short_t *recent, const place_t *places, rows_t rows, int64_t row, int64_t stop,
    int32_t *codes,
) noexcept nogil:
    """Code rows for as long as they are recent short strings. Returns the first that is not."""
    cdef uint64_t factor = FACTORS[0]
    cdef const short_t *known
    cdef short_t s
    cdef int64_t i
    for i in range(row, stop):
        s = short_at(places, rows, i)
        known = recent + recent_place(s, factor)
        # A view's first word holds its length.
        if known.first != s.first or known.second != s.second or (
            place_t is not view_t and known.length != s.length
        ):
            return i
        codes[i - row] = known.code
    return stop


cdef inline uint64_t term(uint64_t word, int j) noexcept nogil:
    """A hash is a sum of these, which need not wait for each other. Padding adds nothing."""
    return (word ^ word >> 32) * FACTORS[j]


cdef inline entry_t entry_of(string_t s) noexcept nogil:
    cdef entry_t entry
    memset(entry.words, 0, MAX_BYTES)
    if s.length:
        memcpy(entry.words, s.bytes, min(s.length, <int64_t>MAX_BYTES))
    entry.length = s.length
    entry.bytes = s.bytes
    return entry


cdef inline uint64_t hash_of(const entry_t *entry) noexcept nogil:
    cdef uint64_t h = entry.length * FACTORS[1]
    cdef int64_t at = MAX_BYTES
    cdef int j
    for j in range(MAX_WORDS):
        h += term(entry.words[j], j)
    while at < entry.length:
        h = term(h + word_at(entry.bytes + min(at, entry.length - WORD)), 0)
        at += WORD
    return h


@cython.final
@cython.internal
cdef class Coder:
    """Numbers strings in order of appearance. Their bytes must outlive it."""
    cdef Memory memory  # behind the next two
    cdef entry_t *entries  # by code
    cdef int32_t *slots  # a hash table of codes, at most an eighth full; -1 where it is empty
    cdef int bits  # of a slot's number
    cdef int64_t count, done  # the distinct strings, and the rows, so far
    cdef int64_t longest  # of the strings so far
    cdef bint has_missing
    cdef object codes  # int8 until the strings are too many
    cdef char *out  # the memory of `codes`
    cdef bint is_wide

    cdef int start(self, Py_ssize_t n) except -1:
        require(n < INT32_MAX, "too many rows")
        self.adopt(empty(n, INT8))
        # In a sparse table, a few strings seldom share a slot.
        return self.resize(6 if n < 4096 else 11)

    cdef int adopt(self, codes) except -1:
        cdef Py_buffer view
        PyObject_GetBuffer(codes, &view, PyBUF_C_CONTIGUOUS)
        self.codes = codes
        self.out = <char *>view.buf
        self.is_wide = view.itemsize > 1
        PyBuffer_Release(&view)
        return 0

    cdef int resize(self, int bits) except -1:
        cdef Memory larger = Memory.__new__(Memory)
        cdef size_t n_slots = <size_t>1 << bits, i
        self.slots = <int32_t *>larger.reserve(n_slots * (sizeof(int32_t) + sizeof(entry_t) // 8))
        memset(self.slots, 255, n_slots * sizeof(int32_t))
        if self.count:
            memcpy(self.slots + n_slots, self.entries, self.count * sizeof(entry_t))
        self.entries = <entry_t *>(self.slots + n_slots)
        self.memory = larger
        self.bits = bits
        cdef int32_t code
        for code in range(self.count):
            i = hash_of(self.entries + code) >> (64 - bits)
            while self.slots[i] >= 0:
                i = (i + 1) & (n_slots - 1)
            self.slots[i] = code
        return 0

    cdef int32_t code(self, string_t s) except -1 nogil:
        """The code of any string, known or new."""
        cdef entry_t entry = entry_of(s)
        cdef size_t slot = hash_of(&entry) >> (64 - self.bits)
        cdef const entry_t *known
        while self.slots[slot] >= 0:
            known = self.entries + self.slots[slot]
            if known.length == s.length and not (
                s.length and memcmp(known.bytes, s.bytes, s.length)
            ):
                return self.slots[slot]
            slot = (slot + 1) & ((<size_t>1 << self.bits) - 1)
        self.entries[self.count] = entry
        self.slots[slot] = <int32_t>self.count
        self.longest = max(self.longest, s.length)
        self.count += 1
        if 8 * self.count == <int64_t>1 << self.bits:
            with gil:
                self.resize(self.bits + 1)
        return <int32_t>self.count - 1

    cdef int store(self, const int32_t *codes, int count) except -1 nogil:
        if self.count > INT8_MAX and not self.is_wide:
            with gil:
                self.adopt(self.codes.astype(np.int32))
        cdef int8_t *narrow = <int8_t *>self.out + self.done
        cdef int i
        if self.is_wide:
            memcpy(<int32_t *>self.out + self.done, codes, count * sizeof(int32_t))
        else:
            for i in range(count):
                narrow[i] = <int8_t>codes[i]
        self.done += count
        return 0

    cdef object levels(self, bint as_text):
        levels = empty(self.count, OBJECT)
        cdef const entry_t *s
        cdef Py_ssize_t code
        for code in range(self.count):
            s = self.entries + code
            levels[code] = s.bytes[:s.length].decode("utf-8") if as_text else s.bytes[:s.length]
        return levels


cdef inline int64_t code_known(
    Coder coder, const place_t *places, rows_t rows, int64_t row, int64_t stop, int n_words,
    int32_t *codes,
) noexcept nogil:
    """Code rows for as long as they are known strings of `n_words`. Returns the first that is not.
    """
    cdef const int32_t *slots = coder.slots
    cdef const entry_t *entries = coder.entries
    cdef int shift = 64 - coder.bits, j
    cdef size_t last = (<size_t>1 << coder.bits) - 1, slot
    cdef uint64_t h, differences
    cdef string_t s
    cdef int64_t i
    cdef int32_t code
    for i in range(row, stop):
        if is_null(rows, i):
            codes[i - row] = -1
            continue
        s = string_at(places, rows, i)
        if s.room < n_words * WORD or s.length > n_words * WORD:
            return i
        h = s.length * FACTORS[1]
        for j in range(n_words):
            h += term(masked_word(s.bytes, s.length, j), j)
        slot = h >> shift
        while True:
            code = slots[slot]
            if code < 0:
                return i
            differences = entries[code].length ^ s.length
            for j in range(n_words):
                differences |= entries[code].words[j] ^ masked_word(s.bytes, s.length, j)
            if not differences:
                break
            slot = (slot + 1) & last
        codes[i - row] = code
    return stop


cdef int code_rows(
    Coder coder, const place_t *places, rows_t rows, int64_t start, int64_t stop
) except -1 nogil:
    cdef int32_t codes[BLOCK]
    # Labels are a few short strings, which a small cache finds in half of the table's time.
    cdef short_t recent[RECENT]
    cdef short_t s
    cdef int64_t row, end
    cdef int count
    memset(recent, 255, sizeof(recent))
    while start < stop:
        count = block_at(start, stop)
        end = start + count
        row = code_recent(recent, places, rows, start, end, codes)
        while row < end:
            codes[row - start] = -1
            if not is_null(rows, row):
                s = short_at(places, rows, row)
                s.code = codes[row - start] = coder.code(string_at(places, rows, row))
                if s.length >= 0:
                    recent[recent_place(s, FACTORS[0])] = s
            row += 1
            # A constant number of words unrolls each loop.
            if coder.longest <= 2 * WORD:
                row = code_known(coder, places, rows, row, end, 2, codes + (row - start))
            elif coder.longest <= 4 * WORD:
                row = code_known(coder, places, rows, row, end, 4, codes + (row - start))
            else:
                row = code_known(coder, places, rows, row, end, MAX_WORDS, codes + (row - start))
        if rows.valid != NULL:
            # What lies under a null may have matched.
            for row in range(start, end):
                codes[row - start] |= -<int32_t>is_null(rows, row)
                coder.has_missing |= codes[row - start] < 0
        coder.store(codes, count)
        start += count
    return 0


@cython.final
@cython.internal
cdef class ArrowChunk:
    cdef array_t array

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)


cdef int code_chunk(Coder coder, const array_t *chunk, char layout) except -1 nogil:
    """`layout` is the first letter of Arrow's format."""
    cdef const void *places = chunk.buffers[1]
    cdef int64_t start = chunk.offset, stop = chunk.offset + chunk.length
    cdef rows_t rows
    rows.valid = <const uint8_t *>chunk.buffers[0] if chunk.null_count else NULL
    rows.buffers = <const char **>chunk.buffers + 2
    rows.data = rows.buffers[0]
    if layout == b"v":
        rows.end = <const char *>(<const view_t *>places + stop)
        # The last buffer holds the sizes of those after the views.
        rows.sizes = <const int64_t *>chunk.buffers[chunk.n_buffers - 1]
        if chunk.n_buffers < 4:
            rows.sizes = &NO_SIZE
        return code_rows(coder, <const view_t *>places, rows, start, stop)
    if layout == b"U" or layout == b"Z":
        rows.end = rows.data + (<const int64_t *>places)[stop]
        return code_rows(coder, <const int64_t *>places, rows, start, stop)
    rows.end = rows.data + (<const int32_t *>places)[stop]
    return code_rows(coder, <const int32_t *>places, rows, start, stop)


@cython.binding(False)
def code_arrow_strings(capsule, Py_ssize_t n):
    """The `StringCodes` of an Arrow stream of `n` strings or byte strings."""
    cdef stream_t *stream = <stream_t *>PyCapsule_GetPointer(capsule, b"arrow_array_stream")
    cdef schema_t schema
    require(stream.release != NULL and not stream.get_schema(stream, &schema), "a bad stream")
    cdef char layout = schema.format[0], kind = schema.format[layout == b"v"]
    schema.release(&schema)
    require(kind in b"uUzZ", "not a stream of strings")
    cdef Coder coder = Coder.__new__(Coder)
    cdef ArrowChunk chunk
    cdef list held = []
    coder.start(n)
    while coder.done < n:
        chunk = ArrowChunk.__new__(ArrowChunk)
        held.append(chunk)
        require(not stream.get_next(stream, &chunk.array), "a bad stream")
        require(chunk.array.release != NULL, "a short stream")
        require(chunk.array.length <= n - coder.done, "a long stream")
        if chunk.array.length:
            with nogil:
                code_chunk(coder, &chunk.array, layout)
    return coder.codes, coder.levels(kind in b"uU"), coder.has_missing


def code_fixed_strings(array):
    """The `StringCodes` of a contiguous array of NumPy's own strings, with levels of its dtype."""
    require(array.dtype.kind in "US" and array.ndim == 1, "not a column of strings")
    cdef const uint8_t[::1] data = array.view(np.uint8)
    require(data.shape[0] > 0, "there is nothing to read")
    cdef rows_t rows
    rows.data = <const char *>&data[0]
    rows.end = rows.data + data.shape[0]
    rows.valid = NULL
    rows.width = array.itemsize
    cdef int64_t n = len(array)
    cdef Coder coder = Coder.__new__(Coder)
    coder.start(n)
    with nogil:
        code_rows(coder, rows.data, rows, 0, n)
    levels = np.frombuffer(b"".join(coder.levels(False)), array.dtype)
    return coder.codes, levels, False


def code_object_strings(array, blank):
    """The `StringCodes` of an array of objects, in which None, NaN and `blank` are missing.

    Returns None unless the others are all exactly `str`, or all exactly `bytes`.
    """
    cdef Py_buffer view
    require(array.dtype == OBJECT and array.ndim == 1, "not a column of objects")
    # A typed memoryview of objects cannot be read-only.
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    try:
        return code_objects(<const char *>view.buf, view.shape[0], view.strides[0], blank)
    finally:
        PyBuffer_Release(&view)


cdef object code_objects(const char *data, Py_ssize_t n, Py_ssize_t stride, blank):
    cdef Coder coder = Coder.__new__(Coder)
    cdef dict places = {}
    cdef int32_t codes[BLOCK]
    # Rows often share a few objects, and an address is quicker to look up than a string.
    cdef PyObject *known[KNOWN_OBJECTS]
    cdef int32_t known_codes[KNOWN_OBJECTS]
    cdef PyObject *address
    cdef size_t slot
    cdef int i, count
    memset(known, 255, sizeof(known))
    coder.start(n)
    kind = None
    while coder.done < n:
        count = block_at(coder.done, n)
        for i in range(count):
            memcpy(&address, data + (coder.done + i) * stride, sizeof(address))
            slot = (<uint64_t><size_t>address * <uint64_t>0x9E3779B97F4A7C15 >> 32) % KNOWN_OBJECTS
            if known[slot] != address:
                # Owned at once, as in NumPy's own indexing, which has no lock against a writer.
                item = None if address == NULL else <object>address
                if kind is None and (type(item) is str or type(item) is bytes):
                    kind = type(item)
                if type(item) is kind:
                    code = places.get(item)
                    if code is None:
                        code = places[item] = len(places)
                    known_codes[slot] = code
                elif item is None or item is blank or (type(item) is float and item != item):
                    known_codes[slot] = -1
                    coder.has_missing = True
                else:
                    return None
                known[slot] = address
            codes[i] = known_codes[slot]
        coder.count = len(places)
        coder.store(codes, count)
    return coder.codes, np.fromiter(places, OBJECT, len(places)), coder.has_missing
