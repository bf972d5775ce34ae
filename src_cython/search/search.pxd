cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t

from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.search.counts cimport counts_t
from erm_fast._kernels.search.goal cimport progress_t, rule_t
from erm_fast._kernels.search.loops cimport edges_t
from erm_fast._kernels.search.segments cimport rows_t


cdef struct found_t:
    rule_t rule  # the best
    double least  # the least loss, which the rule's ties with
    int64_t rows  # of the sample
    int64_t incomplete  # of those, the rows with a missing value
    int64_t weightless  # and those of weight 0
    int64_t fractional  # above 0 if a weight is not whole
    int64_t positive_rows  # among those that are used


# What grows as a search goes on: its segments, and the survivors of its first two levels.
cdef enum:
    STACK, FIRST_ROWS, SECOND_ROWS, N_ROOMS


cdef struct room_t:
    char *data  # NULL if it has no bytes
    size_t size  # in bytes


@cython.final
cdef class Search:
    cdef progress_t progress  # all that is pickled
    cdef found_t found  # the result of `run`
    cdef object order_statistic  # the goal, if it is one
    # The current level. Its arrays lie in `workspace`.
    cdef counts_t counts  # of its rows
    cdef edges_t edges  # between its buckets
    cdef double *losses[2]  # of each side's rule at each edge
    cdef double *lower_bounds[2]  # for each side, in each bucket
    cdef uint32_t *kept  # the buckets that survive
    cdef int n_kept  # their number
    cdef int64_t survivors  # their rows, less those known to be tied
    cdef uint16_t *segment_of  # for a copy_t
    cdef uint32_t *cursors  # likewise
    cdef uint16_t *slots  # of each row
    cdef rows_t sample  # the caller fills its codes and weights, which lie here too
    cdef Py_ssize_t n_segments  # on the stack
    cdef Memory workspace
    cdef room_t rooms[N_ROOMS]  # for a short sample, these lie in the workspace too
    cdef dict grown  # the Memory of each room that does not

    cdef int aim(self, goal) except -1
    cdef int prepare(self, Py_ssize_t n, bint weighted) except -1
    cdef int run(self, int mass_bits, double ceiling) except -1 nogil


cdef dict as_cut(const found_t *found, dtype, bint weighted, bint with_ends)
