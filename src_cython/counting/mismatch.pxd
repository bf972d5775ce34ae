from libc.stdint cimport int64_t

from erm_fast._kernels.common.sums cimport sum_t


cdef extern from "counting/mismatch.h" nogil:
    enum:
        FEW
    ctypedef struct matrix_t:
        const char *data
        const char *labels
        const char *mask
        Py_ssize_t lines, length, stride
        const double *weights
        int64_t *counts
        sum_t *sums
        bint across
    bint mismatch_bool(const matrix_t *)
    bint mismatch_8(const matrix_t *)
    bint mismatch_16(const matrix_t *)
    bint mismatch_32(const matrix_t *)
    bint mismatch_64(const matrix_t *)
    bint mismatch_float(const matrix_t *)
    bint mismatch_double(const matrix_t *)
