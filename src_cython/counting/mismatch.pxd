from libc.stdint cimport int64_t

from erm_fast._kernels.common.sums cimport sum_t


cdef extern from "counting/mismatch.h" nogil:
    ctypedef struct matrix_t:
        const char *data
        const char *labels
        const char *mask
        Py_ssize_t lines, length, stride
        const double *weights
        int64_t *counts
        sum_t *sums
        bint across
        int size
        char kind
    bint mismatch(const matrix_t *)
