"""The search for the best tree. Threads share the cuts of its root."""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock,
)
from libc.stdint cimport INT64_MAX, int64_t, uint32_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.tree.frontier cimport (
    Frontier, answer_t, attach, clear_plan, detach, plan_t, task_t,
)
from erm_fast._kernels.tree.lanes cimport row_of
from erm_fast._kernels.tree.orders cimport (
    LEFT, NO_VIEW, SortedTable, Subset, entries_of, split_t,
)
from erm_fast._kernels.tree.solver cimport MAX_DEPTH, Solver, set_ends

import time

from erm_fast._utils.kernel_types import FoundSplit

#: How long a thread with no task waits for another to finish one.
cdef double NAP_SECONDS = 1e-4


@cython.final
cdef class TreeSearch:
    """While `deepen` returns True, let any number of threads `work`. Then ask for the `tree`.

    `poll` is called every few milliseconds, and stops a thread by raising. It must then stop the
    others too. `tree` and `lower_bound` still answer, with the best that is known.
    """
    cdef SortedTable table
    cdef Subset rows  # all of them
    cdef int depth
    cdef object poll
    cdef Solver solver  # for the work that threads do not share
    cdef Frontier frontier
    cdef int reached  # the depth that the frontier is for; 1 before it is opened
    cdef int64_t stump  # the least loss with one split at most
    cdef answer_t best  # of the depths that are finished
    cdef answer_t greedy
    cdef bint finished
    cdef PyThread_type_lock lock  # on the frontier; never awaited with the GIL held

    def __cinit__(self, SortedTable table not None, int depth, poll):
        require(1 <= depth <= MAX_DEPTH, "the depth is out of range")
        require(all(table.is_sorted), "some columns are not sorted")
        self.lock = PyThread_allocate_lock()
        if not self.lock:
            raise MemoryError
        self.table, self.depth, self.poll, self.reached = table, depth, poll, 1
        self.rows, self.frontier = Subset(table), Frontier()
        self.solver = Solver(table, depth + 1, poll)
        with nogil:
            self.rows.take_all()
        clear_plan(&self.best.plan)
        self.best.loss, self.greedy.loss = self.rows.loss_with(1), INT64_MAX

    def __dealloc__(self):
        if self.lock:
            PyThread_free_lock(self.lock)

    def grow_greedily(self):
        """Know a tree that is as good as the one of least Gini impurity, split by split."""
        with nogil:
            self.greedy.loss = grow(self.solver, self.rows, self.depth, &self.greedy.plan)

    def deepen(self):
        """Open the search of the next depth, if there is one."""
        cdef bint is_last = self.reached + 1 == self.depth
        cdef int64_t ceiling
        if self.finished:
            return False
        if self.reached > 1:
            require(not self.frontier.open_share(), "the last depth is not finished")
            if not self.frontier.answer(&self.best) and self.reached == self.depth:
                clear_plan(&self.best.plan)
        self.finished = self.reached == self.depth
        if self.finished:
            return False
        cdef Frontier frontier = Frontier()
        with nogil:
            frontier.reset(self.rows, self.reached + 1)
            if self.reached == 1:
                self.stump = self.best.loss = self.solver.try_ends(frontier, 0)
            else:
                set_ends(frontier, self.best.loss, &self.best.plan)
            ceiling = self.best.loss
            if is_last:
                ceiling = tie_ceiling(self.table, min(ceiling, self.greedy.loss), self.stump)
            frontier.open(self.floor(frontier.depth), NULL, ceiling, is_last)
        self.frontier, self.reached = frontier, frontier.depth
        return True

    cdef int64_t floor(self, int depth) noexcept nogil:
        return min(self.rows.loss_with(1), self.rows.loss_with(1 << depth) + self.table.penalty)

    def least_work(self):
        """Roughly the rows that the open depth will scan, if it prunes well."""
        cdef object width = self.table.width
        return self.table.n * width**2 * (8 * width) ** max(self.reached - 2, 0)

    def work(self):
        """Try root cuts until none is left."""
        require(self.reached > 1, "no depth is open")
        cdef Frontier frontier = self.frontier
        cdef Solver solver = Solver(self.table, frontier.depth, self.poll)
        cdef task_t task
        cdef bint has_task = False, is_over = False
        with nogil:
            while not is_over:
                PyThread_acquire_lock(self.lock, WAIT_LOCK)
                try:
                    if has_task:
                        frontier.give(&task)
                    has_task = frontier.take(&task)
                    is_over = not frontier.n_tasks
                finally:
                    PyThread_release_lock(self.lock)
                if has_task:
                    solver.run(frontier, &task)
                elif not is_over:
                    with gil:
                        self.poll(0)
                        time.sleep(NAP_SECONDS)

    def progress(self):
        """The depth that is being searched, and the share of its root cuts that are settled."""
        cdef Frontier frontier = self.frontier
        cdef double share = 1
        if self.reached > 1:
            with nogil:
                PyThread_acquire_lock(self.lock, WAIT_LOCK)
                share = frontier.open_share()
                PyThread_release_lock(self.lock)
        return self.reached, 1 - share

    def lower_bound(self):
        """No tree loses less. No thread may be at work."""
        if self.reached < max(self.depth, 2):
            return self.floor(self.depth)
        return max(self.floor(self.depth), self.frontier.lower_bound())

    def tree(self, bint settle_ties):
        """The root's `FoundSplit`, or None for a leaf. No thread may be at work.

        Only a finished search can `settle_ties` below the root, which searches again, and polls.
        """
        require(self.finished or not settle_ties, "the search is not finished")
        cdef answer_t best = self.best, latest
        if not self.finished:
            if self.reached > 1 and self.frontier.answer(&latest):
                best = latest
            if self.greedy.loss < best.loss:
                best = self.greedy
        return build(self.solver, self.rows, self.depth, &best, settle_ties)


cdef int64_t tie_ceiling(SortedTable table, int64_t reached, int64_t stump) noexcept nogil:
    """Admits the trees that tie with one that is known, but none that ties with a stump."""
    return min(reached + table.slack + 1, stump - table.slack)


cdef uint32_t mark(Solver solver, Subset rows, split_t split) noexcept nogil:
    """Set the solver's sides, and count the rows on the left."""
    cdef uint32_t i, count = 0
    solver.table.mark_sides(split, solver.sides)
    for i in range(rows.n):
        count += solver.sides[row_of(rows.entries[i])] == LEFT
    return count


cdef int64_t grow(Solver solver, Subset rows, int depth, plan_t *plan) except -1 nogil:
    """The greedy tree's loss, once its last splits are exact and its useless ones pruned."""
    cdef split_t split
    cdef plan_t child
    cdef int64_t stump = rows.best_split(False, &split), loss = solver.table.penalty
    cdef int side
    clear_plan(plan)
    if depth == 1 or stump <= loss:
        return stump
    rows.best_split(True, &split)
    if split.view == NO_VIEW:
        return stump
    cdef uint32_t count = mark(solver, rows, split)
    for side in range(2):
        solver.rows.take(rows, solver.sides, side, count if side == LEFT else rows.n - count)
        loss += grow(solver.below, solver.rows, depth - 1, &child)
        attach(plan, side, &child)
    if loss < stump:
        plan.nodes[0] = split
    return min(loss, stump)


cdef int settle(Solver solver, Subset rows, int depth, answer_t *answer) except -1 nogil:
    """Given the least loss, find the tree that the tie rule takes."""
    cdef split_t split
    cdef int64_t ceiling = tie_ceiling(solver.table, answer.loss, rows.best_split(False, &split))
    clear_plan(&answer.plan)
    if answer.loss < ceiling:
        solver.frontier.reset(rows, depth)
        solver.try_ends(solver.frontier, answer.loss)
        solver.frontier.open(answer.loss, NULL, ceiling, True)
        solver.exhaust(solver.frontier)
        solver.frontier.answer(answer)
    return 0


cdef object build(Solver solver, Subset rows, int depth, const answer_t *answer, bint settle_ties):
    """The tree of an answer's plan. A plan made for other rows may have splits of no use here."""
    cdef split_t split = answer.plan.nodes[0]
    cdef answer_t child
    cdef uint32_t count = 0, size
    cdef int side
    children = [None, None]
    if split.view != NO_VIEW:
        count = mark(solver, rows, split)
        for side in range(2):
            size = count if side == LEFT else rows.n - count
            if not size:
                continue
            child.loss = answer.sides[side] if settle_ties else 0
            detach(&answer.plan, side, &child.plan)
            with nogil:
                solver.rows.take(rows, solver.sides, side, size)
                if settle_ties and depth > 2:
                    settle(solver.below, solver.rows, depth - 1, &child)
            children[side] = build(solver.below, solver.rows, depth - 1, &child, settle_ties)
            if size == rows.n:
                return children[side]
    if children == [None, None]:
        with nogil:
            rows.best_split(False, &split)
        if split.view == NO_VIEW:
            return None
        count = mark(solver, rows, split)
    cdef const uint32_t *entries = entries_of(rows, split.view)
    view = solver.table.views[split.view]
    beside = (split.row,) * 2 if view.unordered else (
        row_of(entries[count - 1]), row_of(entries[count])
    )
    return FoundSplit(view.column, view.missing_first, *beside, *children)
