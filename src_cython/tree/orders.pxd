cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from erm_fast._kernels.common.columns cimport column_t
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.tree.lanes cimport MAX_CLASSES, child_t, lanes_t

cdef enum:
    LEFT = 0
    RIGHT = 1
    NO_VIEW = -1


# One order of the rows. A column with missing values has two, one with them at each end.
cdef struct view_t:
    int column  # its place in the table
    bint unordered  # whether a split is one value against the rest
    bint missing_first  # whether missing values lead, and so are on the left of every split


cdef struct split_t:
    int view  # or NO_VIEW
    uint32_t row  # one with the least value on the right, or with the level on the left


@cython.final
cdef class SortedTable:
    cdef uint32_t n  # rows
    cdef int width  # views
    cdef int n_classes
    cdef view_t *views
    cdef uint32_t *entries  # n for each view, as lanes.h describes them
    cdef int64_t *costs  # of an error on each row
    cdef int64_t *gains  # the same, but negated for the first of two classes
    cdef bint weighted  # whether costs differ within a class
    cdef int shift  # a loss is the cost of the errors, shifted up by this, plus the penalties
    cdef int64_t penalty  # for each split
    cdef int64_t slack  # losses that differ by no more are tied
    cdef int bits, lanes  # the width of a lane, and how many there are
    cdef lanes_t *steps  # for each class, one for each set of lanes where a row can be on the left
    cdef uint32_t *by_class  # an entry for each row, in the order of the classes
    cdef list columns, masks, memory
    cdef uint8_t[::1] is_sorted  # for each view

    cdef char *allocate(self, size_t size) except NULL
    cdef int read_rows(self, const uint8_t[::1] classes, const int64_t[::1] costs) except -1
    cdef int fill_steps(self) except -1
    cdef void sort_view(
        self, int view, const column_t *x, const uint8_t *missing, char *room
    ) noexcept nogil
    cdef void mark_sides(self, split_t split, uint8_t *sides) noexcept nogil


@cython.final
cdef class Subset:
    cdef SortedTable table
    cdef uint32_t n  # rows
    cdef uint32_t *entries  # n for each view
    cdef uint8_t *varies  # whether each view has a split here that no earlier view stands for
    cdef int64_t masses[MAX_CLASSES]  # the cost of each class
    cdef int64_t mass  # and of all
    cdef child_t *children  # for each view, once `prepare_scans` has been called
    cdef Memory entry_memory, run_memory, view_memory, child_memory

    cdef void take_all(self) noexcept nogil
    cdef int take(self, Subset parent, const uint8_t *sides, int side, uint32_t n) except -1 nogil
    cdef void describe(self) noexcept nogil
    cdef int prepare_scans(self) except -1 nogil
    cdef int64_t loss_with(self, int leaves) noexcept nogil
    cdef int64_t best_split(self, bint gini, split_t *split) noexcept nogil
    cdef int64_t scan(self, int view, bint gini, int64_t enough, uint32_t *row) noexcept nogil


cdef inline const uint32_t *entries_of(Subset rows, int view) noexcept nogil:
    return rows.entries + <size_t>view * rows.n


cdef inline int steps_a_class(int lanes) noexcept nogil:
    """Step t is for lanes t and above, so step `lanes` is for none. Then one for each alone."""
    return 2 * lanes + 1
