cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.tree.frontier cimport Frontier, plan_t, point_t, task_t
from erm_fast._kernels.tree.lanes cimport batch_t
from erm_fast._kernels.tree.orders cimport SortedTable, Subset

cdef enum:
    MAX_DEPTH = 4


@cython.final
cdef class Solver:
    cdef SortedTable table
    cdef object poll  # called now and then with the rows scanned since; raises to stop the search
    cdef int64_t scanned  # rows since then
    cdef Frontier frontier  # for the nodes that it solves
    cdef Subset rows  # for the children of the nodes that it helps with
    cdef Solver below  # solves those children; None at depth 2
    cdef uint8_t *sides  # of each row
    cdef uint16_t *codes  # of each row, for a batch
    cdef Memory side_memory, code_memory

    cdef int count(self, int64_t rows) except -1 nogil
    cdef int64_t solve(
        self, Subset rows, int depth, int64_t floor, int64_t *floors, int64_t ceiling, plan_t *plan
    ) except -1 nogil
    cdef int64_t try_ends(self, Frontier frontier, int64_t floor) except -1 nogil
    cdef int exhaust(self, Frontier frontier) except -1 nogil
    cdef int run(self, Frontier frontier, task_t *task) except -1 nogil
    cdef int run_deep(self, Subset rows, int depth, task_t *task) except -1 nogil
    cdef int run_lanes(self, Subset rows, task_t *task) except -1 nogil
    cdef void code_rows(self, Subset rows, task_t *task, batch_t *batch) noexcept nogil
    cdef int64_t code_span(
        self, const uint32_t *entries, uint32_t start, uint32_t stop, int step
    ) noexcept nogil


cdef void set_ends(Frontier frontier, int64_t loss, const plan_t *plan) noexcept nogil
