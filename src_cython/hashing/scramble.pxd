from libc.stdint cimport uint64_t

cimport erm_fast._kernels.common.cpu


cdef extern from "hashing/table.h" nogil:
    uint64_t scramble(uint64_t)
