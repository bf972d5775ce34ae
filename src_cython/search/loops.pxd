from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from erm_fast._kernels.common.columns cimport column_t


cdef extern from "search/loops.h" nogil:
    enum:
        MAX_LEAF_ROWS, STRIP
    ctypedef struct bucket_map_t:
        int n_buckets, shift
        bint by_value, by_odds, is_open, has_ties, tracks
        int64_t low, high
        double origin, scale
    ctypedef struct key_range_t:
        int64_t low, high
    ctypedef struct masses_t:
        double neg, pos
    ctypedef struct edges_t:
        int64_t *rank
        double *neg_below
        double *pos_below
        double *neg_above
        double *pos_above
    int widen_range(const column_t *, const char *, int, int64_t *, key_range_t, key_range_t *)
    int64_t odds_key(int size, int64_t key)
    bint find_slots(
        const bucket_map_t *, const column_t *, const char *, const uint8_t *, int, uint16_t *
    )
    int rank_slots(const column_t *, const uint8_t *codes, uint16_t *slots, int64_t *bucket_keys)
    void rank_keys(const int64_t *edges, uint32_t, const int64_t *keys, int, uint32_t *ranks)
    void tally_slots(uint32_t *rows, const uint16_t *slots, int, const char *values, int size)
    void tally_wide_slots(uint32_t *rows, const uint32_t *slots, int)
    int pick_slots(const uint16_t *, int count, int first, int last, uint16_t *picks)
    int total_rows(const uint32_t *, int, const masses_t *, const masses_t *, const edges_t *)
    int lower_least(const double *losses, int count, double *least)
    int mark_range(const column_t *, const char *, int, key_range_t, uint16_t *marks)
