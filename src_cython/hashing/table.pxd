from libc.stdint cimport int64_t, uint16_t, uint32_t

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
    void find_homes(const table_t *, const int64_t *keys, int count, bucket_t **homes)
    int look_in_homes(
        const int64_t *keys, bucket_t **homes, int count, uint32_t *codes, uint16_t *unsure
    )
    int write_answers(const uint32_t *, int count, const char *, int size, uint32_t last, char *)
