from libc.stdint cimport int64_t

from erm_fast._kernels.common.columns cimport column_t


cdef extern from "counting/flags.h" nogil:
    bint label_by_key(const column_t *, const char *, int, int64_t, const char *, int, char *)
