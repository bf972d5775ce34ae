"""One thread's search for the least loss of a tree on some rows."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport llabs
from libc.string cimport memset

from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.tree.frontier cimport (
    Frontier, answer_t, clear_plan, plan_t, point_t, task_t,
)
from erm_fast._kernels.tree.lanes cimport (
    CODE_BYTES, MAX_LANES, batch_t, class_of, get_lane, lanes_t, row_of, scan_child, set_lane,
)
from erm_fast._kernels.tree.orders cimport (
    LEFT, RIGHT, SortedTable, Subset, entries_of, steps_a_class,
)

cdef enum:
    # A few milliseconds of scans.
    POLL_ROWS = 1 << 22
    # What a scan costs before its first row, in rows.
    SCAN_OVERHEAD = 32


cdef void set_ends(Frontier frontier, int64_t loss, const plan_t *plan) noexcept nogil:
    """Where one side has all the rows, its child is the best tree of one level fewer."""
    cdef point_t *end
    cdef int side
    for side in range(2):
        end = frontier.ends + 1 - side
        end.lower[side] = end.upper[side] = loss
        if end.plans:
            end.plans[side] = plan[0]
    frontier.ends[0].floors[RIGHT] = frontier.ends[1].floors[LEFT]


@cython.final
cdef class Solver:
    """For trees of up to `depth` levels. Each level has its own, so that they share no memory."""

    def __cinit__(self, SortedTable table not None, int depth, poll):
        self.table, self.poll = table, poll
        self.frontier, self.rows = Frontier(), Subset(table)
        self.below = Solver(table, depth - 1, poll) if depth > 2 else None
        self.side_memory, self.code_memory = Memory(), Memory()
        self.sides = <uint8_t *>self.side_memory.reserve(table.n)
        self.codes = <uint16_t *>self.code_memory.reserve(table.n * sizeof(uint16_t))

    cdef int count(self, int64_t rows) except -1 nogil:
        self.scanned += rows
        if self.scanned >= POLL_ROWS:
            with gil:
                self.poll(self.scanned)
            self.scanned = 0
        return 0

    cdef int64_t solve(
        self, Subset rows, int depth, int64_t floor, int64_t *floors, int64_t ceiling, plan_t *plan
    ) except -1 nogil:
        """The least loss, with its `plan`, if that is below the ceiling; or else a lower bound.

        No tree loses less than `floor`, nor less than a view's entry in `floors` if its root is on
        that view. Those entries are raised to what the search proves.
        """
        cdef int64_t best = ceiling, shallow, leaf = rows.loss_with(1)
        cdef answer_t answer
        cdef int view
        if leaf < best:
            best = leaf
            clear_plan(plan)
        # Each level takes a split, and few splits may be affordable.
        cdef int levels = <int>max(min(depth, (best - 1) // self.table.penalty), 2)
        floor = max(floor, min(leaf, rows.loss_with(1 << levels) + self.table.penalty))
        if best > floor:
            self.frontier.reset(rows, levels)
            shallow = self.try_ends(self.frontier, min(floor, best))
            if shallow < best:
                best = shallow
                clear_plan(plan)
                if levels > 2:
                    plan[0] = self.frontier.ends[1].plans[LEFT]
            self.frontier.open(floor, floors if levels == depth else NULL, best, False)
            self.exhaust(self.frontier)
            if self.frontier.answer(&answer):
                best, plan[0] = answer.loss, answer.plan
        else:
            best = min(floor, ceiling)
        for view in range(self.table.width):
            floors[view] = max(floors[view], best)
        return best

    cdef int64_t try_ends(self, Frontier frontier, int64_t floor) except -1 nogil:
        """Returns the least loss with one level fewer."""
        cdef int64_t loss = frontier.rows.loss_with(1)
        cdef plan_t plan
        cdef task_t task
        if frontier.depth > 2:
            loss = self.below.solve(
                frontier.rows, frontier.depth - 1, floor, frontier.ends[1].floors[LEFT], loss + 1,
                &plan,
            )
        else:
            frontier.rows.prepare_scans()
            task.view, task.n_intervals, task.n_points, task.points = 0, 0, 2, frontier.ends
            self.run_lanes(frontier.rows, &task)
            if task.n_points:
                loss = frontier.ends[1].lower[LEFT]
        set_ends(frontier, loss, &plan)
        return loss

    cdef int exhaust(self, Frontier frontier) except -1 nogil:
        cdef task_t task
        while frontier.take(&task):
            self.run(frontier, &task)
            frontier.give(&task)
        return 0

    cdef int run(self, Frontier frontier, task_t *task) except -1 nogil:
        """Fill in the task's points. It only reads the frontier, so it needs no lock."""
        if frontier.depth == 2:
            return self.run_lanes(frontier.rows, task)
        return self.run_deep(frontier.rows, frontier.depth, task)

    cdef int run_deep(self, Subset rows, int depth, task_t *task) except -1 nogil:
        """Solve both children of one cut, starting from what the interval's ends know."""
        cdef const uint32_t *entries = entries_of(rows, task.view)
        cdef point_t *point = task.points
        cdef const point_t *fewer
        cdef const point_t *more
        cdef int64_t added, dropped, other, ceiling, found
        cdef uint32_t sizes[2]
        cdef uint32_t i
        cdef int side, view
        for i in range(rows.n):
            side = LEFT if i < task.missing or point.start <= i < point.stop else RIGHT
            self.sides[row_of(entries[i])] = side
            if side == LEFT:
                point.mass += self.table.costs[row_of(entries[i])]
        sizes[LEFT] = task.missing + point.stop - point.start
        sizes[RIGHT] = rows.n - sizes[LEFT]
        for side in range(2):
            fewer, more = task.intervals[0].ends[side], task.intervals[0].ends[1 - side]
            added = llabs(point.mass - fewer.mass) << self.table.shift
            dropped = llabs(point.mass - more.mass) << self.table.shift
            point.lower[side] = max(fewer.lower[side], more.lower[side] - dropped)
            point.upper[side], point.plans[side] = more.upper[side], more.plans[side]
            if fewer.upper[side] + added < more.upper[side]:
                point.upper[side], point.plans[side] = fewer.upper[side] + added, fewer.plans[side]
            for view in range(self.table.width):
                point.floors[side][view] = max(
                    fewer.floors[side][view], more.floors[side][view] - dropped
                )
        for side in range(2):
            # A child that reaches its ceiling rules out this cut, and all that give it more rows.
            more = point if task.is_last[1 - side] else task.intervals[0].ends[1 - side]
            other = self.table.penalty + more.lower[1 - side]
            ceiling = min(point.upper[side], task.upper_bounds[0] - other)
            if ceiling <= point.lower[side]:
                continue
            self.rows.take(rows, self.sides, side, sizes[side])
            self.count(<int64_t>rows.n * self.table.width)
            found = self.below.solve(
                self.rows, depth - 1, point.lower[side], point.floors[side], ceiling,
                point.plans + side,
            )
            point.lower[side] = found
            if found < ceiling:
                point.upper[side] = found
        return 0

    cdef int run_lanes(self, Subset rows, task_t *task) except -1 nogil:
        """Find both best stumps of every cut, in one scan of each view that may matter."""
        cdef int64_t allowed[MAX_LANES][2]
        cdef int64_t penalty = self.table.penalty, spare, loss
        cdef int bits = self.table.bits, shift = self.table.shift, i, side, view
        cdef bint scanned = False
        cdef lanes_t unrecorded[2]
        cdef lanes_t *stumps = task.points.stumps
        cdef batch_t batch
        for i in range(task.n_intervals):
            for side in range(2):
                spare = task.upper_bounds[i] - 1 - 2 * penalty
                spare -= task.intervals[i].ends[1 - side].lower[1 - side]
                allowed[i][side] = spare >> shift if spare >= 0 else -1
        if stumps:
            memset(stumps, 0x7F, 2 * self.table.width * sizeof(lanes_t))
        for view in range(self.table.width):
            if not rows.varies[view] or not may_matter(task, view, bits, allowed):
                continue
            if not scanned:
                self.code_rows(rows, task, &batch)
                scanned = True
            scan_child(&batch, rows.children + view, stumps + 2 * view if stumps else unrecorded)
            self.count(rows.n + SCAN_OVERHEAD)
        if not scanned:
            task.n_points = 0
        for i in range(task.n_points):
            for side in range(2):
                loss = min(
                    get_lane(batch.leaves + side, bits, i) << shift,
                    (get_lane(batch.least + side, bits, i) << shift) + penalty,
                )
                task.points[i].lower[side] = task.points[i].upper[side] = loss
        return 0

    cdef void code_rows(self, Subset rows, task_t *task, batch_t *batch) noexcept nogil:
        """Start a batch: tell each row in which lanes it is on the left."""
        cdef const uint32_t *entries = entries_of(rows, task.view)
        cdef int bits = self.table.bits, lanes = self.table.lanes, i
        cdef bint by_level = task.n_intervals and self.table.views[task.view].unordered
        cdef int64_t mass = 0, missing_mass = 0
        cdef uint32_t done = 0
        cdef const point_t *point
        batch.bits, batch.classes, batch.weighted = bits, self.table.n_classes, self.table.weighted
        batch.gains, batch.steps, batch.codes = self.table.gains, self.table.steps, self.codes
        memset(batch.masses, 0, sizeof(batch.masses))
        memset(batch.least, 0x7F, sizeof(batch.least))
        if by_level:
            missing_mass, done = self.code_span(entries, 0, task.missing, 0), task.missing
        for i in range(task.n_points):
            point = task.points + i
            if by_level:
                self.code_span(entries, done, point.start, lanes)
                mass = self.code_span(entries, point.start, point.stop, lanes + 1 + i)
                mass += missing_mass
            else:
                mass += self.code_span(entries, done, point.stop, i)
            done = point.stop
            set_lane(batch.masses + LEFT, bits, i, mass)
            set_lane(batch.masses + RIGHT, bits, i, rows.mass - mass)
        self.code_span(entries, done, rows.n, lanes)
        # The spare lanes hold real cuts too, so that no sum overflows.
        mass = missing_mass if by_level else mass
        for i in range(task.n_points, lanes):
            set_lane(batch.masses + LEFT, bits, i, mass)
            set_lane(batch.masses + RIGHT, bits, i, rows.mass - mass)

    cdef inline int64_t code_span(
        self, const uint32_t *entries, uint32_t start, uint32_t stop, int step
    ) noexcept nogil:
        """Give these rows one step, and return their cost."""
        cdef const int64_t *costs = self.table.costs
        cdef uint16_t *codes = self.codes
        cdef int size = sizeof(lanes_t) // CODE_BYTES
        cdef int stride = size * steps_a_class(self.table.lanes)
        cdef int64_t mass = 0
        cdef uint32_t i, entry
        for i in range(start, stop):
            entry = entries[i]
            codes[row_of(entry)] = class_of(entry) * stride + step * size
            mass += costs[row_of(entry)]
        return mass


cdef inline bint may_matter(
    const task_t *task, int view, int bits, int64_t allowed[][2]
) noexcept nogil:
    """Whether a stump on this view is within what is `allowed` at an end of some interval."""
    cdef const point_t *end
    cdef int64_t cost
    cdef int i, side
    for i in range(task.n_intervals):
        for side in range(2):
            end = task.intervals[i].ends[side]
            cost = get_lane(end.stumps + 2 * view + side, bits, end.lane) if end.stumps else 0
            if cost <= allowed[i][side]:
                return True
    return not task.n_intervals
