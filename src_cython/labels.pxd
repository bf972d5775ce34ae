from libc.stdint cimport int64_t, uint8_t, uint16_t

from columns cimport column_t


cdef extern from "labels.h" nogil:
    enum:
        NEGATIVE, POSITIVE, INCOMPLETE, WEIGHTLESS, INVALID, N_CODES
    ctypedef struct labels_t:
        column_t y, weights
        bint weighted
        char pair_bits[16]
        int64_t pair_keys[2]
    int read_labels(const labels_t *, Py_ssize_t, int, const uint16_t *, uint8_t *, double *)
    int code_with_x(int, const column_t *, int64_t)
