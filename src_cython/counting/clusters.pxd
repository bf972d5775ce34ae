from libc.stdint cimport uint8_t, uint32_t, uint64_t

cimport erm_fast._kernels.common.cpu


cdef extern from "counting/clusters.h" nogil:
    enum:
        LANES
        MAX_RUN
        MAX_RUNS
    int pack_lines(const uint8_t **, const uint8_t *, size_t, uint8_t, uint64_t *)
    int pack_across(const uint8_t *, Py_ssize_t, const uint8_t *, size_t, uint8_t, uint64_t *)
    void sum_runs(const uint64_t *, const uint32_t *, int, int, uint32_t *, uint32_t *)
