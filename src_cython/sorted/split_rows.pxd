from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

cimport erm_fast._kernels.common.cpu


cdef extern from "sorted/split_rows.h" nogil:
    ctypedef struct scores_t:
        const double *values
        const double *shares
        double origin, root, unit, unit_mass, centre
    ctypedef struct grid_t:
        int buckets
        int64_t least, most
        int shift, widen
        double low, scale
    ctypedef struct wide_t:
        int64_t whole, fraction
    ctypedef struct sides_t:
        int64_t threshold
        double low_centre, high_centre
        int64_t neighbor
        wide_t low, both, squares
    int64_t term_of(const scores_t *, Py_ssize_t row)
    int64_t mass_of(const scores_t *, Py_ssize_t row)
    int fill_terms(const scores_t *, Py_ssize_t start, int count, int64_t *terms, int64_t *total)
    int widen_range(const int64_t *keys, int count, int64_t *least, int64_t *most)
    double widened(int64_t key, int widen)
    int32_t bucket_of_key(const grid_t *, int64_t key)
    int fill_slots(const grid_t *, const int64_t *keys, const int64_t *terms, int, uint16_t *)
    int fill_fingerprints(const int64_t *keys, int count, uint32_t *)
    int add_sides(const scores_t *, Py_ssize_t start, const int64_t *keys, int count, sides_t *)
