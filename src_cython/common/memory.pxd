cimport cython


@cython.final
cdef class Memory:
    cdef char *data  # NULL until some is reserved
    cdef size_t size  # in bytes

    cdef char *reserve(self, size_t size) except NULL nogil
    cdef char *filled(self, size_t size, int byte) except NULL nogil
