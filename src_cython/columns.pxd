from libc.stdint cimport int64_t, uint16_t, uint32_t


cdef extern from "columns.h" nogil:
    enum:
        BLOCK
    ctypedef struct column_t:
        const char *data
        Py_ssize_t length, stride
        int size
        bint swapped
        char kind
        int64_t least, most
    const char *fetch(const column_t *, Py_ssize_t, int, const uint16_t *, char *)
    bint decode_keys(const column_t *, const char *, int, int64_t *)
    bint decode_classes(int, const char *, int, const char *, uint32_t *)
    bint decode_weights(const column_t *, const char *, int, double *)
    bint any_fraction(const double *, int)
