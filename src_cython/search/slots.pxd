from libc.stdint cimport uint8_t, uint16_t, uint32_t

from erm_fast._kernels.common.columns cimport column_t


cdef extern from "search/slots.h" nogil:
    enum:
        MAX_LEAF_ROWS
    ctypedef struct slot_map_t:
        int n_buckets
    slot_map_t shape_first_map(const column_t *, int n_buckets)
    bint find_slots(
        const slot_map_t *, const column_t *, const char *, const uint8_t *, int, uint16_t *
    )
    bint count_in_strips(
        const slot_map_t *, const column_t *, const char *, const uint8_t *, int, uint32_t *rows
    )
    int pick_slots(const uint16_t *, int count, int first, int last, uint16_t *picks)
