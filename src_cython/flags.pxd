from libc.stdint cimport int64_t

from columns cimport column_t


cdef extern from "flags.h" nogil:
    bint label_by_key(const column_t *, const char *, int, int64_t, const char *, int, char *)
