from libc.stdint cimport int64_t

cimport erm_fast._kernels.common.cpu


cdef extern from "common/text.h" nogil:
    ctypedef struct arrow_schema_t:
        const char *format
        void (*release)(arrow_schema_t *) noexcept
    ctypedef struct arrow_array_t:
        int64_t length, offset
        const void **buffers
        void (*release)(arrow_array_t *) noexcept
    ctypedef struct arrow_stream_t:
        int (*get_schema)(arrow_stream_t *, arrow_schema_t *) noexcept
        int (*get_next)(arrow_stream_t *, arrow_array_t *) noexcept
        void (*release)(arrow_stream_t *) noexcept
    enum:
        OFFSETS_32, OFFSETS_64, VIEWS, VIEW_BYTES
    ctypedef struct text_t:
        const char *bytes
        int64_t length
    text_t text_at(const arrow_array_t *, int layout, int64_t row)
    bint is_null(const arrow_array_t *, int64_t row)
