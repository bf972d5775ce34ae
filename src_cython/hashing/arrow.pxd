# The layouts that Arrow's C data and stream interfaces fix.

from libc.stdint cimport int32_t, int64_t


cdef struct schema_t:
    const char *format
    const char *name
    const char *metadata
    int64_t flags, n_children
    schema_t **children
    schema_t *dictionary
    void (*release)(schema_t *) noexcept nogil
    void *private_data

cdef struct array_t:
    int64_t length, null_count, offset, n_buffers, n_children
    const void **buffers
    array_t **children
    array_t *dictionary
    void (*release)(array_t *) noexcept nogil
    void *private_data

cdef struct stream_t:
    int (*get_schema)(stream_t *, schema_t *) noexcept nogil
    int (*get_next)(stream_t *, array_t *) noexcept nogil
    const char *(*get_last_error)(stream_t *) noexcept nogil
    void (*release)(stream_t *) noexcept nogil
    void *private_data

cdef struct view_t:
    int32_t length
    char prefix[4]  # a string of up to 12 bytes lies here, and runs on over the next two fields
    int32_t buffer, offset
