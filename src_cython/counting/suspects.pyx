"""A glance at each hypothesis, for signs that its predictions are not coded as y's labels are."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, any_fraction, block_at, column_t, decode_weights, fetch, open_buffer,
    open_column,
)

cdef enum:
    HEAD = 32  # the rows on which every hypothesis is judged
    MAX_CLASSES = 20  # as in the closer look
    WITNESSES = 256  # the rows not labelled 1, on which one gets a second chance


cdef inline void read_doubles(
    const column_t *column, Py_ssize_t start, int count, double *out
) noexcept nogil:
    cdef int64_t scratch[BLOCK]
    decode_weights(column, fetch(column, start, count, NULL, <char *>scratch), count, out)


cdef int find_witnesses(const column_t *y, Py_ssize_t *rows, double *labels) noexcept nogil:
    cdef double block[BLOCK]
    cdef Py_ssize_t start = 0
    cdef int i, count, found = 0
    while start < y.length and found < WITNESSES:
        count = block_at(start, y.length)
        read_doubles(y, start, count, block)
        for i in range(count):
            if block[i] != 1 and found < WITNESSES:
                rows[found] = start + i
                labels[found] = block[i]
                found += 1
        start += count
    return found


cdef bint holds_another(const column_t *guesses, double a, double b, double c) noexcept nogil:
    """Whether any value is not 1 or one of these labels."""
    cdef double block[BLOCK]
    cdef Py_ssize_t start = 0
    cdef int i, count, found = 0
    while start < guesses.length and not found:
        count = block_at(start, guesses.length)
        read_doubles(guesses, start, count, block)
        for i in range(count):
            found += (block[i] != 1) & (block[i] != a) & (block[i] != b) & (block[i] != c)
        start += count
    return found > 0


cdef list with_fractions(const Py_buffer *view, column_t guesses):
    """The hypotheses that hold any fraction."""
    cdef uint8_t[::1] found = bytearray(view.shape[0])
    cdef double block[BLOCK]
    cdef Py_ssize_t start = 0, k
    cdef int i, count
    with nogil:
        # A block of rows at a time, since the hypotheses may share cache lines.
        while start < guesses.length:
            count = block_at(start, guesses.length)
            for k in range(view.shape[0]):
                guesses.data = <const char *>view.buf + k * view.strides[0]
                read_doubles(&guesses, start, count, block)
                for i in range(count):
                    block[i] = fabs(block[i])
                found[k] |= any_fraction(block, count)
            start += count
    return [k for k in range(view.shape[0]) if found[k]]


def find_suspects(predictions, y, Py_ssize_t first, bint as_numbers, bint is_irregular):
    """The rows of (K, n) predictions that deserve a closer look, numbered from `first`.

    Two codings of two classes share at most the label 1, so a hypothesis is cleared by being right
    about another. With `as_numbers`, values far from 0 and 1, or mostly off by one, are suspect.
    If the count found the predictions irregular, every row is searched for a fraction.
    """
    cdef column_t labels, guesses
    cdef Buffer _held = open_column(y, &labels), matrix = open_buffer(predictions)
    require(matrix.view.ndim == 2 and matrix.view.shape[1] == labels.length, "the shapes differ")
    require(labels.kind in b"biuf" and matrix.form.kind in b"biuf", "these are not numbers")
    guesses = matrix.form
    guesses.length = labels.length
    guesses.stride = matrix.view.strides[1]
    cdef double truth[HEAD]
    cdef double guess[HEAD]
    cdef double witness_labels[WITNESSES]
    cdef Py_ssize_t witness_rows[WITNESSES]
    cdef int i, head = min(labels.length, <Py_ssize_t>HEAD), n_witnesses = -1
    cdef list suspects = []
    if not head:
        return suspects
    if is_irregular and guesses.kind == b"f":
        suspects = [first + index for index in with_fractions(&matrix.view, guesses)]
    read_doubles(&labels, 0, head, truth)
    cdef double second = truth[0], other
    cdef bint has_third = False, is_binary = True
    for i in range(head):
        if second == truth[0]:
            second = truth[i]
        has_third |= truth[i] != truth[0] and truth[i] != second
        is_binary &= not fabs(truth[i]) > 1
    cdef Py_ssize_t k
    cdef bint is_shifted
    cdef int right, far, above, below
    for k in range(matrix.view.shape[0]):
        guesses.data = <const char *>matrix.view.buf + k * matrix.view.strides[0]
        read_doubles(&guesses, 0, head, guess)
        right = far = above = below = 0
        for i in range(head):
            right += (guess[i] == truth[i]) & (truth[i] != 1)
            far += fabs(guess[i]) > 2
            above += guess[i] == truth[i] + 1
            below += guess[i] == truth[i] - 1
        is_shifted = has_third and 2 * max(above, below) > head
        if as_numbers and (far > 0 and head > MAX_CLASSES if is_binary else is_shifted):
            suspects.append(first + k)
        elif not (right or has_third):
            if n_witnesses < 0:
                n_witnesses = find_witnesses(&labels, witness_rows, witness_labels)
            for i in range(n_witnesses):
                read_doubles(&guesses, witness_rows[i], 1, guess)
                if guess[0] == witness_labels[i]:
                    break
            else:
                other = witness_labels[0] if n_witnesses else 1
                if holds_another(&guesses, truth[0], second, other):
                    suspects.append(first + k)
    return suspects
