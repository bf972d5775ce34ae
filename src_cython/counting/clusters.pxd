from libc.stdint cimport uint8_t, uint32_t, uint64_t

cimport erm_fast._kernels.common.cpu


cdef extern from "counting/clusters.h" nogil:
    enum:
        LANES
        MAX_ACROSS
        MAX_RUN
        MAX_RUNS
        ROWS_AHEAD
    ctypedef struct errors_t:
        const uint64_t *words
        const uint8_t *first
        const uint8_t *labels
        Py_ssize_t stride
        Py_ssize_t n
        int width
        uint8_t cap
    int pack_lines(const uint8_t **, const uint8_t *, size_t, uint8_t, uint64_t *)
    void sum_runs(const errors_t *, const uint32_t *, int, int, uint32_t *, uint32_t *)
