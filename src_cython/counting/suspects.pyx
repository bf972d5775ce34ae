"""A glance at each hypothesis, for signs that its predictions are not coded as y's labels are."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint16_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, any_fraction, block_at, column_t, decode_weights, fetch, open_buffer,
    open_column,
)
from erm_fast._kernels.common.cpu cimport prefetch

cdef enum:
    HEAD = 32  # the rows on which every hypothesis is judged
    MAX_CLASSES = 20  # as in the closer look
    WITNESSES = 256  # the rows not labelled 1, on which one may be right
    AHEAD = 16  # hypotheses between asking for a head and reading it


cdef struct matrix_t:
    column_t first  # the first hypothesis's predictions
    Py_ssize_t count  # of hypotheses
    Py_ssize_t step  # bytes from one to the next


cdef inline column_t hypothesis(const matrix_t *m, Py_ssize_t k) noexcept nogil:
    cdef column_t column = m.first
    column.data += k * m.step
    return column


cdef inline column_t example(const matrix_t *m, Py_ssize_t row) noexcept nogil:
    """What each hypothesis predicts for it."""
    cdef column_t column = m.first
    column.data += row * column.stride
    column.length = m.count
    column.stride = m.step
    return column


cdef inline void read_doubles(
    column_t column, Py_ssize_t start, int count, const uint16_t *picks, double *out
) noexcept nogil:
    cdef int64_t scratch[BLOCK]
    decode_weights(&column, fetch(&column, start, count, picks, <char *>scratch), count, out)


cdef bint holds_another(column_t guesses, double a, double b, double c) noexcept nogil:
    """Whether any value is not 1 or one of these labels."""
    cdef double block[BLOCK]
    cdef Py_ssize_t start = 0
    cdef int i, count, found = 0
    while start < guesses.length and not found:
        count = block_at(start, guesses.length)
        read_doubles(guesses, start, count, NULL, block)
        for i in range(count):
            found += (block[i] != 1) & (block[i] != a) & (block[i] != b) & (block[i] != c)
        start += count
    return found > 0


cdef list with_fractions(const matrix_t *m):
    cdef uint8_t[::1] found = bytearray(m.count)
    cdef double block[BLOCK]
    cdef Py_ssize_t start = 0, k
    cdef int i, count
    with nogil:
        # A block of rows at a time, since the hypotheses may share cache lines.
        while start < m.first.length:
            count = block_at(start, m.first.length)
            for k in range(m.count):
                read_doubles(hypothesis(m, k), start, count, NULL, block)
                for i in range(count):
                    block[i] = fabs(block[i])
                found[k] |= any_fraction(block, count)
            start += count
    return [k for k in range(m.count) if found[k]]


cdef list with_odd_heads(const matrix_t *m, const double *truth, int head, bint is_binary):
    """The hypotheses with a value far from two classes, or mostly off by one from more."""
    cdef double guess[HEAD]
    cdef list found = []
    cdef Py_ssize_t k
    cdef int i, far, above, below
    for k in range(m.count):
        prefetch(<void *>(<size_t>m.first.data + (k + AHEAD) * m.step))
        read_doubles(hypothesis(m, k), 0, head, NULL, guess)
        far = above = below = 0
        if is_binary:
            for i in range(head):
                far |= fabs(guess[i]) > 2
        else:
            for i in range(head):
                above += guess[i] == truth[i] + 1
                below += guess[i] == truth[i] - 1
        if far or 2 * max(above, below) > head:
            found.append(k)
    return found


cdef list never_right(const matrix_t *m, column_t y, double first_label, double second_label):
    """The hypotheses that are right about no label but 1, and hold a value that is no label."""
    cdef double truth[HEAD]
    cdef double guesses[BLOCK]
    cdef uint16_t left[BLOCK]
    cdef list found = []
    cdef Py_ssize_t start = 0, row
    cdef int i, count, kept, tried
    cdef double label, other = 1
    while start < m.count:
        count = block_at(start, m.count)
        for i in range(count):
            left[i] = i
        row = tried = 0
        # Each row clears most of those that are left, so few predictions are read.
        while count and row < y.length and tried < WITNESSES:
            if row % HEAD == 0:
                read_doubles(y, row, min(y.length - row, <Py_ssize_t>HEAD), NULL, truth)
            label = truth[row % HEAD]
            if label != 1:
                other = other if tried else label
                tried += 1
                read_doubles(example(m, row), start, count, left, guesses)
                kept = 0
                for i in range(count):
                    left[kept] = left[i]
                    kept += guesses[i] != label
                count = kept
            row += 1
        for i in range(count):
            if holds_another(hypothesis(m, start + left[i]), first_label, second_label, other):
                found.append(start + left[i])
        start += BLOCK
    return found


@cython.binding(False)
def find_suspects(predictions, y, Py_ssize_t first, bint as_numbers, bint is_irregular):
    """The rows of (K, n) predictions that deserve a closer look, numbered from `first`.

    Two codings of two classes share at most the label 1, so a hypothesis is cleared by being right
    about another. With `as_numbers`, values far from 0 and 1, or mostly off by one, are suspect.
    `is_irregular` is as in `Mismatches`, and True if the predictions have not been counted.
    """
    cdef column_t labels
    cdef Buffer _held = open_column(y, &labels), matrix = open_buffer(predictions)
    require(matrix.view.ndim == 2 and matrix.view.shape[1] == labels.length, "the shapes differ")
    require(labels.kind in b"biuf" and matrix.form.kind in b"biuf", "these are not numbers")
    cdef matrix_t m = matrix_t(matrix.form, matrix.view.shape[0], matrix.view.strides[0])
    m.first.data = <const char *>matrix.view.buf
    m.first.length = labels.length
    m.first.stride = matrix.view.strides[1]
    cdef double truth[HEAD]
    cdef int i, head = min(labels.length, <Py_ssize_t>HEAD)
    if not head:
        return []
    read_doubles(labels, 0, head, NULL, truth)
    cdef double second = truth[0]
    cdef bint has_third = False, is_binary = True, are_floats = m.first.kind == b"f"
    for i in range(head):
        if second == truth[0]:
            second = truth[i]
        has_third |= (truth[i] != truth[0]) & (truth[i] != second)
        is_binary &= not fabs(truth[i]) > 1
    cdef list found = [] if has_third else never_right(&m, labels, truth[0], second)
    if is_irregular and are_floats:
        found += with_fractions(&m)
    cdef bint may_be_scores = head > MAX_CLASSES and (is_irregular or are_floats)
    if as_numbers and (may_be_scores if is_binary else has_third):
        found += with_odd_heads(&m, truth, head, is_binary)
    return [first + k for k in found]
