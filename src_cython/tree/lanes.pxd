from libc.stdint cimport int64_t, uint16_t, uint32_t

cimport erm_fast._kernels.common.cpu


cdef extern from "tree/lanes.h" nogil:
    enum:
        MAX_CLASSES, MAX_LANES, CODE_BYTES, NEW_VALUE, MIXED_VALUE, CLASS_SHIFT, ROW_SHIFT
    ctypedef struct lanes_t:
        pass
    ctypedef struct batch_t:
        int bits, classes
        bint weighted
        const int64_t *gains
        const lanes_t *steps
        const uint16_t *codes
        lanes_t masses[2]
        lanes_t leaves[2]
        lanes_t least[2]
    ctypedef struct child_t:
        const uint32_t *entries
        uint32_t n
        bint unordered
        void *runs
    uint32_t row_of(uint32_t entry)
    int class_of(uint32_t entry)
    int64_t get_lane(const lanes_t *, int bits, int lane)
    void set_lane(lanes_t *, int bits, int lane, int64_t value)
    size_t run_size(int bits)
    size_t list_runs(const child_t *, int bits, int classes, const int64_t *gains)
    void scan_child(batch_t *, const child_t *, lanes_t *stumps)
