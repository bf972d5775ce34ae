cimport cython
from libc.stdint cimport int64_t, uint32_t

from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.tree.lanes cimport MAX_LANES, lanes_t
from erm_fast._kernels.tree.orders cimport Subset, split_t

cdef enum:
    PLAN_NODES = 7


# A tree's splits above its last level. Node i has the children 2i + 1 and 2i + 2. A node with no
# view stands for the best stump or leaf on its rows, which is quick to find again.
cdef struct plan_t:
    split_t nodes[PLAN_NODES]


cdef struct answer_t:
    int64_t loss  # the plan's tree loses no more
    int64_t sides[2]  # the loss of each child
    plan_t plan


# A root cut that has been tried. Each pair holds the left child and then the right.
cdef struct point_t:
    int view
    uint32_t start, stop  # the places on the left, besides any leading missing values
    int64_t mass  # the cost of the rows on the left
    int64_t lower[2]  # no child loses less
    int64_t upper[2]  # and some child loses no more
    plan_t *plans  # of those two children; NULL at depth 2
    int64_t *floors[2]  # above depth 2: no child with its root on each view loses less
    lanes_t *stumps  # at depth 2: a pair for each view, of its best stumps' costs; or NULL
    int lane  # its own among those
    point_t *next  # among the roots that may be the best


# Root cuts of one view that are not yet tried or ruled out.
cdef struct interval_t:
    point_t *ends[2]  # the cuts that were tried on each side
    uint32_t start, stop  # the places where they may lie
    int64_t bound  # no tree with such a root loses less
    bint busy  # whether a task holds it
    interval_t *next  # in the order of the view


# Root cuts of one view to try at once, in rising order.
cdef struct task_t:
    int view
    uint32_t missing  # how many leading rows are on the left of every level
    int n_points  # set to 0 if the intervals turn out to hold nothing of use
    point_t *points
    int n_intervals
    interval_t *intervals[MAX_LANES]
    int shares[MAX_LANES]  # how many of the points lie in each
    int64_t upper_bounds[MAX_LANES]  # only a loss below this matters there
    bint is_last[2]  # for one point: whether its interval has no other cut on each side


@cython.final
cdef class Frontier:
    cdef Subset rows
    cdef int depth
    cdef int64_t floor  # no tree loses less
    cdef int64_t *floors  # nor any with its root on each view
    cdef int64_t ceiling  # only trees that lose less are sought
    cdef bint settles_ties  # whether the first of the best roots is sought, and not just any
    cdef int64_t best  # the least loss found, or else the ceiling
    cdef point_t *leader  # the root that has it
    cdef point_t *contenders  # all that were once as good
    cdef point_t *ends  # the two cuts that leave a side empty
    cdef interval_t **intervals  # the first of each view
    cdef int64_t *priorities  # the least bound of each view's free intervals
    cdef uint32_t *cuts  # room for a place a row
    cdef int n_tasks  # taken and not yet given back
    cdef list blocks  # memory that never moves, so that a task can use it without a lock
    cdef Memory cut_memory
    cdef Py_ssize_t n_blocks  # in use
    cdef char *free  # the unused part of the last of those
    cdef size_t n_free  # its size

    cdef char *allocate(self, size_t size) except NULL nogil
    cdef int reset(self, Subset rows, int depth) except -1 nogil
    cdef point_t *new_points(self, int count) except NULL nogil
    cdef int open(self, int64_t floor, int64_t *floors, int64_t ceiling, bint ties) except -1 nogil
    cdef interval_t *new_interval(self, point_t *low, point_t *high) except NULL nogil
    cdef int64_t upper_bound(self, int view, uint32_t place) noexcept nogil
    cdef int64_t bound(self, int view, const interval_t *interval) noexcept nogil
    cdef void tidy(self, int view) noexcept nogil
    cdef int take(self, task_t *task) except -1 nogil
    cdef int take_cuts(self, task_t *task) except -1 nogil
    cdef int take_levels(self, task_t *task) except -1 nogil
    cdef uint32_t list_cuts(self, int view, interval_t *interval, uint32_t *cuts) noexcept nogil
    cdef int give(self, const task_t *task) except -1 nogil
    cdef int divide(self, interval_t *interval, point_t *points, int count) except -1 nogil
    cdef bint answer(self, answer_t *answer) noexcept nogil
    cdef int64_t lower_bound(self) noexcept nogil
    cdef double open_share(self) noexcept nogil


cdef void clear_plan(plan_t *plan) noexcept nogil
cdef void attach(plan_t *plan, int side, const plan_t *child) noexcept nogil
cdef void detach(const plan_t *plan, int side, plan_t *child) noexcept nogil
