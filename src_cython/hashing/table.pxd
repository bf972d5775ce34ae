from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

cimport erm_fast._kernels.common.cpu


cdef extern from "hashing/table.h" nogil:
    enum:
        WAYS, SPILLED, AHEAD
    ctypedef struct bucket_t:
        int64_t keys[WAYS]
        uint32_t codes[WAYS]
        uint32_t filled
    ctypedef struct table_t:
        bucket_t *buckets
        uint32_t size
        uint32_t factors[2]
    uint32_t code_in(const bucket_t *, int64_t key)
    void find_homes(const table_t *, const int64_t *keys, int count, uint64_t *homes)
    int look_in_homes(
        const table_t *, const int64_t *keys, const uint64_t *homes, int count, uint32_t *codes,
        uint16_t *unsure,
    )
