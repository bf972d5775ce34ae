from libc.stdint cimport int64_t, uint8_t

from erm_fast._kernels.common.columns cimport column_t
from erm_fast._kernels.common.losses cimport loss_t
from erm_fast._kernels.search.workspace cimport masses_t, workspace_t


cdef extern from "search/search.h" nogil:
    ctypedef struct goal_t:
        loss_t loss
        int sides[2]
        double tolerance
    ctypedef struct rows_t:
        column_t x
        const uint8_t *codes
        const double *weights
        int mass_bits
    ctypedef struct rule_t:
        int64_t outcome, threshold, neighbor
        double tp, fp, fn, tn, loss
    ctypedef struct found_t:
        rule_t rule
        double least
        int64_t rows, incomplete, weightless, fractional, positive_rows, other_is_better
    ctypedef struct search_t:
        workspace_t work
        goal_t goal
        rows_t sample
        int leaf_rows
        masses_t below, above
        found_t found
        size_t survivors
        bint overflowed
    bint start_search(search_t *, double least, double ceiling)
    bint finish_search(search_t *)
