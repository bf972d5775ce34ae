from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from erm_fast._kernels.common.columns cimport column_t
from erm_fast._kernels.common.labels cimport labels_t


cdef extern from "tree/tree_rows.h" nogil:
    enum:
        MAX_CODES, SAMPLES_A_BUCKET, COST_BITS
    ctypedef struct tree_rows_t:
        uint32_t n
        bint weighted
        int64_t *gains
        uint8_t *classes
        int64_t dearest
        int unit_exponent
    ctypedef struct coded_column_t:
        column_t x
        int buckets
        uint8_t mixed[MAX_CODES]
        uint32_t sizes[MAX_CODES]
        uint8_t *codes
    ctypedef struct bucket_tally_t:
        uint32_t rows[MAX_CODES]
        uint32_t strangers[MAX_CODES]
    ctypedef struct keyed_t:
        pass
    bint price_rows(tree_rows_t *, const labels_t *, const double *, const int *)
    int sample_rows(const tree_rows_t *, int, uint32_t *)
    void shape_buckets(coded_column_t *, const uint32_t *, int count, int most)
    void code_block(const coded_column_t *, const uint8_t *, Py_ssize_t, int, bucket_tally_t *)


cdef extern from "tree/tree_bounds.h" nogil:
    enum:
        LEFT, RIGHT, COARSE_SHIFT, COARSE_SLACK
    ctypedef struct grid_t:
        pass
    ctypedef struct pair_work_t:
        grid_t grids[2]
    ctypedef struct edge_bounds_t:
        int32_t lower[2][MAX_CODES]
        int32_t reached[2][MAX_CODES]
    ctypedef struct allowance_t:
        pass
    ctypedef struct survivors_t:
        int32_t farthest
    void fill_grids(
        pair_work_t *, const tree_rows_t *, const coded_column_t *, const coded_column_t *
    )
    void lower_bounds(
        const grid_t *, const coded_column_t *, const coded_column_t *, edge_bounds_t *
    )
    int64_t bucket_bound(const coded_column_t *, const edge_bounds_t *, int)
    void find_survivors(
        const grid_t *, const coded_column_t *, const coded_column_t *, const allowance_t *,
        survivors_t *,
    )


cdef extern from "tree/prefix_tree.h" nogil:
    enum:
        NODE_SLOTS
    ctypedef struct prefixes_t:
        pass
    ctypedef struct prefix_tree_t:
        int64_t *slots
        prefixes_t *nodes
        size_t width
    size_t prefix_tree_width(size_t slots)


cdef extern from "tree/tree_sweep.h" nogil:
    enum:
        LEFT_SPLITS, RIGHT_SPLITS, N_SHAPES
    ctypedef struct sweep_t:
        const tree_rows_t *rows
        const coded_column_t *root
        allowance_t allowance
        uint32_t *order
        uint32_t *cuts
        int64_t *best_gains[2]
        uint32_t *picks
        uint32_t *slots
        keyed_t *sorted
        prefix_tree_t tree
    ctypedef struct sort_size_t:
        size_t rows, largest
    ctypedef struct best_root_t:
        int64_t loss
        uint32_t place, row
    sort_size_t open_buckets(sweep_t *, const edge_bounds_t *, int64_t)
    void list_cuts(sweep_t *)
    size_t lay_out_picks(sweep_t *, const coded_column_t *, const survivors_t *)
    size_t pick_places(sweep_t *, const coded_column_t *, int side, const survivors_t *)
    uint32_t assign_slots(sweep_t *, const coded_column_t *, int side, const survivors_t *)
    bint survives(const sweep_t *, int side, int bucket, const survivors_t *)
    void sweep_side(sweep_t *, int side, const survivors_t *)
    void choose_cuts(const sweep_t *, int64_t, double, best_root_t *)
