"""A threshold's predictions, in the pass that also looks for missing values."""

from libc.stdint cimport int64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport BLOCK, block_at, column_t, fetch, open_column


def label_above(x, int64_t last_below, pair, out):
    """Set out[i] to pair[key of x[i] > last_below]. Returns whether any value is missing."""
    cdef column_t values, labels, answers
    _held = open_column(x, &values), open_column(pair, &labels), open_column(out, &answers)
    require(out.dtype == pair.dtype and labels.length == 2, "the pair must be two labels")
    require(answers.length == values.length and out.flags.writeable, "the output does not match")
    require(out.flags.c_contiguous and pair.flags.c_contiguous, "the arrays are not contiguous")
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
