"""Reads strings into codes and distinct levels, so that no row becomes a Python object."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport INT8_MAX, INT32_MAX, int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport BLOCK, block_at
from erm_fast._kernels.common.cpu cimport prefetch
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.hashing.arrow cimport array_t, schema_t, stream_t, view_t

import os

import numpy as np

cdef enum:
    WORD = 8  # bytes
    INLINE_BYTES = 12  # a string up to this long lies in its view
    KNOWN_OBJECTS = 64
    RECENT_BITS = 8
    RECENT = 1 << RECENT_BITS
    BATCH = 32  # rows that are hashed before any is looked up
    USUAL_BYTES = 64  # strings up to this long all take the same steps

# Random and odd, so that no set of strings can be slow by design.
cdef uint64_t HEAD_FACTOR = int.from_bytes(os.urandom(8)) | 1
cdef uint64_t TAIL_FACTOR = int.from_bytes(os.urandom(8)) | 1
cdef const char *MASK_BYTES = b"\xff" * 16 + b"\x00" * 16
cdef const char *ZEROS = MASK_BYTES + 16
cdef object empty = np.empty, INT8 = np.dtype(np.int8), OBJECT = np.dtype(object)


cdef struct string_t:
    const char *bytes
    int64_t length
    uint64_t head, tail  # its first and last word, which with the length settle up to 16 bytes

cdef struct slot_t:
    string_t string
    int64_t code  # -1 if the slot is empty

cdef struct short_t:
    uint64_t first, second  # the two words of a short string, padded with zeros, or of its view
    int32_t length  # -1 in an empty place
    int32_t code

cdef struct rows_t:
    const char *data  # the bytes that offsets or fixed widths count from
    const char *end  # of those bytes
    const char **buffers  # that views point into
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


cdef inline const char *either(int64_t mask, size_t if_set, size_t otherwise) noexcept nogil:
    """One of two addresses. The lengths of labels are too mixed for a branch."""
    return <const char *>(if_set & mask | otherwise & ~mask)


cdef inline bint is_null(rows_t rows, int64_t row) noexcept nogil:
    return rows.valid != NULL and not rows.valid[row >> 3] >> (row & 7) & 1


cdef inline string_t string_at(const place_t *places, rows_t rows, int64_t i) noexcept nogil:
    cdef string_t s
    cdef char padded[WORD]
    cdef const char *readable
    cdef int64_t is_apart
    if place_t is view_t:
        s.length = places[i].length
        is_apart = -<int64_t>(s.length > INLINE_BYTES)
        s.bytes = either(
            is_apart, <size_t>rows.buffers[places[i].buffer & is_apart] + places[i].offset,
            <size_t>(places + i) + sizeof(int32_t),
        )
        readable = s.bytes
    else:
        if place_t is char:
            s.length = rows.width
            s.bytes = rows.data + i * rows.width
        else:
            s.length = places[i + 1] - places[i]
            s.bytes = rows.data + places[i]
        readable = s.bytes
        if rows.end - s.bytes < WORD:
            memset(padded, 0, WORD)
            if s.length:
                memcpy(padded, s.bytes, s.length)
            readable = padded
    cdef int64_t spare = WORD - s.length, is_short = -<int64_t>(spare > 0)
    cdef uint64_t mask = word_at(MASK_BYTES + WORD + (spare & is_short))
    s.head = word_at(readable) & mask
    s.tail = word_at(readable - (spare & ~is_short)) & mask
    return s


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
        return short_t(
            word_at(start) & word_at(MASK_BYTES + 2 * WORD - length),
            word_at(start + WORD) & word_at(MASK_BYTES + 3 * WORD - length), length, 0,
        )


cdef inline size_t recent_place(short_t s, uint64_t factor) noexcept nogil:
    return (s.first + 3 * s.second) * factor >> (64 - RECENT_BITS)


cdef inline int64_t code_recent(
    const short_t *recent, const place_t *places, rows_t rows, int64_t row, int64_t stop,
    int32_t *codes,
) noexcept nogil:
    """Code rows for as long as they are recent short strings. Returns the first that is not."""
    cdef uint64_t factor = HEAD_FACTOR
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


cdef inline uint64_t middle_word(const string_t *s, int64_t at) noexcept nogil:
    """The word at that offset, or 0 if the head and the tail leave nothing there."""
    return word_at(either(-<int64_t>(at < s.length - WORD), <size_t>s.bytes + at, <size_t>ZEROS))


cdef inline uint64_t hash_of(const string_t *s, int64_t usual) noexcept nogil:
    """It runs on to the `usual` length, which keeps the loop predictable and changes nothing."""
    cdef uint64_t h = 0, word
    cdef int64_t at = (max(s.length, usual) - 1) // WORD * WORD - WORD
    while at >= WORD:
        word = middle_word(s, at)
        h = ((h ^ h >> 32) + word) * HEAD_FACTOR
        at -= WORD
    h = ((h ^ h >> 32) + s.head + s.length) * HEAD_FACTOR
    return ((h ^ h >> 32) + s.tail) * TAIL_FACTOR


cdef inline bint are_equal(const string_t *known, const string_t *s, int64_t usual) noexcept nogil:
    cdef uint64_t differences = (known.head ^ s.head) | (known.tail ^ s.tail)
    if differences | <uint64_t>(known.length ^ s.length):
        return False
    cdef int64_t at = WORD, stop = max(s.length, usual) - WORD
    while at < stop:
        differences |= middle_word(known, at) ^ middle_word(s, at)
        at += WORD
    return not differences


@cython.final
@cython.internal
cdef class Coder:
    """Numbers strings in order of appearance. Their bytes must outlive it."""
    cdef Memory memory
    cdef slot_t *slots  # a hash table, at most a quarter full
    cdef int bits  # of a slot's number
    cdef int64_t count, done  # the distinct strings, and the rows, so far
    cdef int64_t usual  # the greatest length so far, of those up to USUAL_BYTES
    cdef bint has_missing
    cdef object codes  # int8 until the strings are too many
    cdef char *out  # the memory of `codes`
    cdef bint is_wide

    cdef int start(self, Py_ssize_t n) except -1:
        require(n < INT32_MAX, "too many rows")
        self.adopt(empty(n, INT8))
        # In a sparse table, a few strings seldom share a slot.
        return self.resize(6 if n < 4096 else 10)

    cdef int adopt(self, codes) except -1:
        cdef Py_buffer view
        PyObject_GetBuffer(codes, &view, PyBUF_C_CONTIGUOUS)
        self.codes = codes
        self.out = <char *>view.buf
        self.is_wide = view.itemsize > 1
        PyBuffer_Release(&view)
        return 0

    cdef int resize(self, int bits) except -1:
        cdef Memory _old = self.memory
        cdef const slot_t *old = self.slots
        cdef size_t i, n_old = <size_t>1 << self.bits if old != NULL else 0
        self.memory = Memory.__new__(Memory)
        self.slots = <slot_t *>self.memory.filled(sizeof(slot_t) << bits, 255)
        self.bits = bits
        for i in range(n_old):
            if old[i].code >= 0:
                self.slot_for(&old[i].string, hash_of(&old[i].string, 0))[0] = old[i]
        return 0

    cdef inline slot_t *slot_for(self, const string_t *s, uint64_t hash_) noexcept nogil:
        """The one that holds it, or else the empty one where it belongs."""
        cdef size_t i = hash_ >> (64 - self.bits)
        while self.slots[i].code >= 0 and not are_equal(&self.slots[i].string, s, self.usual):
            i = (i + 1) & ((<size_t>1 << self.bits) - 1)
        return self.slots + i

    cdef int64_t add(self, slot_t *slot, const string_t *s) except -1 nogil:
        """Put a new string in its empty slot. Returns its code."""
        slot[0] = slot_t(s[0], self.count)
        if s.length <= USUAL_BYTES:
            self.usual = max(self.usual, s.length)
        self.count += 1
        if 4 * self.count > <int64_t>1 << self.bits:
            with gil:
                self.resize(self.bits + 2)
        return self.count - 1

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
        cdef size_t i
        cdef string_t s
        for i in range(<size_t>1 << self.bits):
            if self.slots[i].code >= 0:
                s = self.slots[i].string
                if as_text:
                    levels[self.slots[i].code] = s.bytes[:s.length].decode("utf-8")
                else:
                    levels[self.slots[i].code] = s.bytes[:s.length]
        return levels


cdef int code_batch(
    Coder coder, const place_t *places, rows_t rows, int64_t start, int count, int32_t *codes
) except -1 nogil:
    """Code some rows by the table, whose slots are all asked for before any is read."""
    cdef string_t strings[BATCH]
    cdef uint64_t hashes[BATCH]
    cdef int64_t usual = coder.usual
    cdef slot_t *slot
    cdef Py_ssize_t i
    for i in range(count):
        if not is_null(rows, start + i):
            strings[i] = string_at(places, rows, start + i)
            hashes[i] = hash_of(strings + i, usual)
            prefetch(coder.slots + (hashes[i] >> (64 - coder.bits)))
    for i in range(count):
        if is_null(rows, start + i):
            codes[i] = -1
        else:
            slot = coder.slot_for(strings + i, hashes[i])
            codes[i] = <int32_t>(slot.code if slot.code >= 0 else coder.add(slot, strings + i))
    return 0


cdef int code_rows(
    Coder coder, const place_t *places, rows_t rows, int64_t start, int64_t stop
) except -1 nogil:
    cdef int32_t codes[BLOCK]
    # Labels are a few short strings, which a small cache finds in a third of the table's time.
    cdef short_t recent[RECENT]
    cdef short_t s
    cdef int64_t row, end
    cdef int count, batch
    memset(recent, 255, sizeof(recent))
    while start < stop:
        count = block_at(start, stop)
        end = start + count
        row = code_recent(recent, places, rows, start, end, codes)
        while row < end:
            batch = min(end - row, <int64_t>BATCH)
            code_batch(coder, places, rows, row, batch, codes + (row - start))
            if codes[row - start] >= 0:
                s = short_at(places, rows, row)
                s.code = codes[row - start]
                if s.length >= 0:
                    recent[recent_place(s, HEAD_FACTOR)] = s
            row += batch
            row = code_recent(recent, places, rows, row, end, codes + (row - start))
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
