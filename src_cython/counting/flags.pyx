"""A threshold's predictions, in the pass that also looks for missing values."""

cimport cython
from libc.stdint cimport int64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, block_at, column_t, fetch, open_column,
)


@cython.binding(False)
def label_above(int64_t last_below, pair, x, out):
    """Set out[i] to pair[key of x[i] > last_below]. Returns whether any value is missing."""
    cdef column_t values, labels, answers
    cdef Buffer _x = open_column(x, &values), _pair = open_column(pair, &labels)
    cdef Buffer written = open_column(out, &answers)
    require(labels.length == 2 and labels.size == answers.size, "the pair must be two labels")
    require(answers.length == values.length, "the output does not match")
    require(not written.view.readonly, "the output does not match")
    require(
        labels.stride == labels.size and (answers.stride == answers.size or answers.length < 2),
        "the arrays are not contiguous",
    )
    cdef int64_t scratch[BLOCK]
    cdef Py_ssize_t start = 0
    cdef bint missing = False
    cdef int count
    with nogil:
        while start < values.length:
            count = block_at(start, values.length)
            missing |= label_by_key(
                &values, fetch(&values, start, count, NULL, <char *>scratch), count, last_below,
                labels.data, labels.size, <char *>answers.data + start * labels.size,
            )
            start += count
    return missing
