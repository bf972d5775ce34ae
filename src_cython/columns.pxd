from libc.stdint cimport int64_t, uint16_t, uint64_t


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
    int bit_length(uint64_t)
    int block_at(Py_ssize_t start, Py_ssize_t stop)
    bint is_missing(const column_t *, int64_t key)
    const char *fetch(const column_t *, Py_ssize_t, int, const uint16_t *, char *)
    bint decode_keys(const column_t *, const char *, int, int64_t *)
    double float_of_key(int size, int64_t key)
    void store_key(const column_t *, Py_ssize_t row, int64_t key)
    bint any_fraction(const double *, int)
