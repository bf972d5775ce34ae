from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef extern from "hashing/table.h" nogil:
    enum:
        WAYS
        GROUP
    ctypedef struct bucket_t:
        int64_t keys[WAYS]
        uint32_t codes[WAYS]
        uint32_t filled
    ctypedef struct table_t:
        bucket_t *buckets
        uint64_t size, seed
    ctypedef struct insertions_t:
        int64_t added, conflicts, refused
    void table_find(const table_t *, const int64_t *, int, uint32_t *)
    void table_insert(
        const table_t *, const int64_t *, const uint32_t *, int, uint32_t, uint32_t, insertions_t *
    )
