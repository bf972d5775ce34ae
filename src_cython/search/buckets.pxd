from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t


cdef extern from "search/buckets.h" nogil:
    enum:
        CELLS
        MAX_ATOMS
    ctypedef struct bucket_map_t:
        int64_t low, high
        int64_t atoms[MAX_ATOMS]
        int drop, cell_bits, n_atoms
        uint32_t cells[CELLS]
    void count_slots(int64_t *, const uint32_t *, int)
    enum:
        MAX_WINDOWS
    ctypedef struct windows_t:
        int64_t low[MAX_WINDOWS]
        int64_t high[MAX_WINDOWS]
        int count
    ctypedef struct ahead_t:
        size_t x, y
        int x_step, y_step
    int pick(const windows_t *, const int64_t *, int, uint16_t *, ahead_t)
    int count_outside(int64_t, int64_t, const int64_t *, const uint32_t *, int, int64_t *)
    void rank_keys(const int64_t *, uint32_t, const int64_t *, int, uint32_t *)
    void add_buckets(const bucket_map_t *, const int64_t *, int, uint32_t *, ahead_t)
    int widen_codes(const uint8_t *, int, uint32_t *)
