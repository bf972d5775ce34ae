"""The root cuts of one node that may still be the best, and the order in which to try them.

More rows never lower a child's least loss, and raise it by at most their own cost. So no cut
between two tried ones beats the left child of the lower plus the right child of the higher, and a
cut that loses by some margin rules out its neighbours until that much cost has changed sides.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport memset

from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.tree.lanes cimport MAX_LANES, NEW_VALUE, lanes_t, row_of
from erm_fast._kernels.tree.orders cimport LEFT, NO_VIEW, RIGHT, Subset, entries_of, split_t

cdef enum:
    BLOCK_BYTES = 1 << 16
    # Past this many blocks, new cuts do without the record of their stumps, which only prunes.
    MAX_BLOCKS = 256


cdef void clear_plan(plan_t *plan) noexcept nogil:
    cdef int i
    for i in range(PLAN_NODES):
        plan.nodes[i] = split_t(NO_VIEW, 0)


cdef void attach(plan_t *plan, int side, const plan_t *child) noexcept nogil:
    plan.nodes[1 + side] = child.nodes[0]
    plan.nodes[3 + 2 * side] = child.nodes[1]
    plan.nodes[4 + 2 * side] = child.nodes[2]


cdef void detach(const plan_t *plan, int side, plan_t *child) noexcept nogil:
    clear_plan(child)
    child.nodes[0] = plan.nodes[1 + side]
    child.nodes[1] = plan.nodes[3 + 2 * side]
    child.nodes[2] = plan.nodes[4 + 2 * side]


cdef inline bint precedes(int view, uint32_t place, const point_t *point) noexcept nogil:
    return view < point.view or view == point.view and place < point.stop


@cython.final
cdef class Frontier:
    """Call `reset`, fill in the `ends`, and `open`. Then `take` tasks and `give` them back."""

    def __cinit__(self):
        self.blocks, self.cut_memory = [], Memory()

    cdef char *allocate(self, size_t size) except NULL nogil:
        """It lasts until the next `reset`."""
        if size > self.n_free:
            with gil:
                if self.n_blocks == len(self.blocks):
                    self.blocks.append(Memory())
                self.n_free = max(size, <size_t>BLOCK_BYTES)
                self.free = (<Memory>self.blocks[self.n_blocks]).reserve(self.n_free)
                self.n_blocks += 1
        self.free += size
        self.n_free -= size
        return self.free - size

    cdef int reset(self, Subset rows, int depth) except -1 nogil:
        if self.rows is not rows:
            with gil:
                self.rows = rows
        self.depth, self.n_tasks, self.n_blocks, self.n_free = depth, 0, 0, 0
        self.cuts = <uint32_t *>self.cut_memory.reserve((rows.table.n + 1) * sizeof(uint32_t))
        self.intervals = <interval_t **>self.allocate(rows.table.width * sizeof(void *))
        self.priorities = <int64_t *>self.allocate(rows.table.width * sizeof(int64_t))
        self.ends = self.new_points(2)
        self.ends[1].stop, self.ends[1].mass = rows.n, rows.mass
        return 0

    cdef point_t *new_points(self, int count) except NULL nogil:
        cdef size_t width = self.rows.table.width
        cdef point_t *points = <point_t *>self.allocate(count * sizeof(point_t))
        cdef lanes_t *stumps = NULL
        cdef int i, side
        memset(points, 0, count * sizeof(point_t))
        if self.depth == 2 and self.n_blocks < MAX_BLOCKS:
            stumps = <lanes_t *>self.allocate(2 * width * sizeof(lanes_t))
        for i in range(count):
            points[i].stumps, points[i].lane = stumps, i
            if self.depth == 2:
                continue
            points[i].plans = <plan_t *>self.allocate(2 * sizeof(plan_t))
            for side in range(2):
                clear_plan(points[i].plans + side)
                points[i].floors[side] = <int64_t *>self.allocate(width * sizeof(int64_t))
                memset(points[i].floors[side], 0, width * sizeof(int64_t))
        return points

    cdef int open(self, int64_t floor, int64_t *floors, int64_t ceiling, bint ties) except -1 nogil:
        """`floors` may be NULL. If not, the search raises them as it learns more."""
        cdef int view, width = self.rows.table.width
        if floors == NULL:
            floors = <int64_t *>self.allocate(width * sizeof(int64_t))
            memset(floors, 0, width * sizeof(int64_t))
        self.floor, self.floors, self.settles_ties = floor, floors, ties
        self.ceiling = self.best = ceiling
        self.leader = self.contenders = NULL
        for view in range(width):
            self.intervals[view] = NULL
            if self.rows.varies[view]:
                self.intervals[view] = self.new_interval(self.ends, self.ends + 1)
                if self.rows.table.views[view].unordered:
                    self.intervals[view].start = 0
            self.tidy(view)
        return 0

    cdef interval_t *new_interval(self, point_t *low, point_t *high) except NULL nogil:
        cdef interval_t *interval = <interval_t *>self.allocate(sizeof(interval_t))
        interval.ends[LEFT], interval.ends[RIGHT] = low, high
        interval.start, interval.stop = low.stop + 1, high.stop
        interval.bound = self.rows.table.penalty + low.lower[LEFT] + high.lower[RIGHT]
        interval.busy, interval.next = False, NULL
        return interval

    cdef int64_t upper_bound(self, int view, uint32_t place) noexcept nogil:
        """A root there matters only if it loses less. One before the leader need only tie."""
        if self.settles_ties and self.leader and precedes(view, place, self.leader):
            return min(self.best + self.rows.table.slack + 1, self.ceiling)
        return self.best

    cdef int64_t bound(self, int view, const interval_t *interval) noexcept nogil:
        return max(interval.bound, self.floors[view], self.floor)

    cdef void tidy(self, int view) noexcept nogil:
        """Drop a view's intervals that are ruled out, and set its priority."""
        cdef interval_t **link = self.intervals + view
        cdef interval_t *interval
        cdef int64_t least = INT64_MAX
        while link[0]:
            interval = link[0]
            if not interval.busy:
                if (
                    interval.start >= interval.stop
                    or self.bound(view, interval) >= self.upper_bound(view, interval.start)
                ):
                    link[0] = interval.next
                    continue
                least = min(least, interval.bound)
            link = &interval.next
        self.priorities[view] = max(least, self.floors[view])

    cdef int take(self, task_t *task) except -1 nogil:
        """Whether there is a task, which is on the view of the least bound."""
        cdef int view, first
        while True:
            first = 0
            for view in range(self.rows.table.width):
                if self.priorities[view] < self.priorities[first]:
                    first = view
            if self.priorities[first] == INT64_MAX:
                return False
            self.tidy(first)
            if self.priorities[first] == INT64_MAX:
                continue
            task.view, task.missing, task.n_points, task.n_intervals = first, 0, 0, 0
            if self.rows.table.views[first].unordered:
                self.take_levels(task)
            else:
                self.take_cuts(task)
            self.tidy(first)
            if task.n_points:
                self.n_tasks += 1
                return True

    cdef int take_cuts(self, task_t *task) except -1 nogil:
        """At depth 2, share the lanes among intervals. Deeper, halve the one of least bound."""
        cdef int lanes = self.rows.table.lanes if self.depth == 2 else 1, i, j, neediest
        cdef interval_t *interval = self.intervals[task.view]
        cdef uint32_t *cuts = self.cuts
        cdef uint32_t counts[MAX_LANES]
        cdef double need, most
        cdef int64_t wanted = INT64_MAX
        while self.depth > 2 and interval:
            if not interval.busy:
                wanted = min(wanted, interval.bound)
            interval = interval.next
        interval = self.intervals[task.view]
        while interval and task.n_intervals < lanes:
            if not interval.busy and interval.bound <= wanted:
                i = task.n_intervals
                counts[i] = self.list_cuts(task.view, interval, cuts)
                if counts[i]:
                    cuts += counts[i]
                    interval.busy = True
                    task.intervals[i], task.shares[i] = interval, 1
                    task.upper_bounds[i] = self.upper_bound(task.view, interval.start)
                    task.n_intervals += 1
            interval = interval.next
        task.n_points = task.n_intervals
        # An interval needs more cuts the further its two bounds are apart.
        while task.n_points < lanes:
            neediest, most = -1, 0
            for i in range(task.n_intervals):
                need = (task.upper_bounds[i] - task.intervals[i].bound) / (task.shares[i] + 1.0)
                if <uint32_t>task.shares[i] < counts[i] and need > most:
                    neediest, most = i, need
            if neediest < 0:
                break
            task.shares[neediest] += 1
            task.n_points += 1
        if not task.n_points:
            return 0
        task.points = self.new_points(task.n_points)
        task.is_last[LEFT], task.is_last[RIGHT] = counts[0] <= 2, counts[0] == 1
        cdef point_t *point = task.points
        cuts = self.cuts
        for i in range(task.n_intervals):
            for j in range(task.shares[i]):
                point.view = task.view
                point.stop = cuts[(j + 1) * (counts[i] + 1) // (task.shares[i] + 1) - 1]
                point += 1
            cuts += counts[i]
        return 0

    cdef uint32_t list_cuts(self, int view, interval_t *interval, uint32_t *cuts) noexcept nogil:
        """Narrow an interval to the cuts that its ends do not rule out, and count them."""
        cdef const uint32_t *entries = entries_of(self.rows, view)
        cdef const int64_t *costs = self.rows.table.costs
        cdef const point_t *low = interval.ends[LEFT]
        cdef const point_t *high = interval.ends[RIGHT]
        cdef int64_t upper_bound = self.upper_bound(view, interval.start) - self.rows.table.penalty
        cdef int shift = self.rows.table.shift
        cdef uint32_t start = low.stop, last = high.stop, count = 0, place
        cdef int64_t margin = low.lower[LEFT] + low.lower[RIGHT] - upper_bound
        while margin >= 0 and start < interval.stop:
            margin -= costs[row_of(entries[start])] << shift
            start += 1
        margin = high.lower[LEFT] + high.lower[RIGHT] - upper_bound
        while margin >= 0 and last >= interval.start:
            last -= 1
            margin -= costs[row_of(entries[last])] << shift
        for place in range(max(start, interval.start), min(last + 1, interval.stop)):
            cuts[count] = place
            count += entries[place] & NEW_VALUE
        interval.start = interval.stop
        if count:
            interval.start, interval.stop = cuts[0], cuts[count - 1] + 1
        return count

    cdef int take_levels(self, task_t *task) except -1 nogil:
        """The next levels that hold enough cost to matter. They come off the last interval."""
        cdef const uint32_t *entries = entries_of(self.rows, task.view)
        cdef const int64_t *costs = self.rows.table.costs
        cdef int lanes = self.rows.table.lanes if self.depth == 2 else 1, i
        cdef uint32_t n = self.rows.n, start, stop
        cdef uint32_t starts[MAX_LANES]
        cdef uint32_t stops[MAX_LANES]
        cdef int64_t missing_mass = 0, mass
        cdef interval_t *interval = self.intervals[task.view]
        while interval.next:
            interval = interval.next
        task.upper_bounds[0] = self.upper_bound(task.view, interval.start)
        cdef int64_t margin = (
            self.ends.lower[RIGHT] + self.rows.table.penalty - task.upper_bounds[0]
        )
        while not entries[task.missing] & NEW_VALUE:
            missing_mass += costs[row_of(entries[task.missing])]
            task.missing += 1
        stop = max(interval.start, task.missing)
        while stop < n and task.n_points < lanes:
            start, mass = stop, missing_mass
            while stop < n and (stop == start or not entries[stop] & NEW_VALUE):
                mass += costs[row_of(entries[stop])]
                stop += 1
            if mass << self.rows.table.shift > margin:
                starts[task.n_points], stops[task.n_points] = start, stop
                task.n_points += 1
        if not task.n_points:
            interval.start = n
            return 0
        interval.next = self.new_interval(self.ends, self.ends + 1)
        interval.next.start = interval.stop = stop
        interval.busy = task.is_last[LEFT] = task.is_last[RIGHT] = True
        task.n_intervals, task.intervals[0], task.shares[0] = 1, interval, task.n_points
        task.points = self.new_points(task.n_points)
        for i in range(task.n_points):
            task.points[i].view = task.view
            task.points[i].start, task.points[i].stop = starts[i], stops[i]
        return 0

    cdef int give(self, const task_t *task) except -1 nogil:
        cdef point_t *point
        cdef interval_t *interval
        cdef int64_t loss
        cdef int i
        for i in range(task.n_points):
            point = task.points + i
            loss = self.rows.table.penalty + point.upper[LEFT] + point.upper[RIGHT]
            if loss < self.upper_bound(task.view, point.stop):
                point.next = self.contenders
                self.contenders = point
                if loss <= self.best:
                    self.best, self.leader = loss, point
        point = task.points
        for i in range(task.n_intervals):
            interval = task.intervals[i]
            interval.busy = False
            if task.n_points and not self.rows.table.views[task.view].unordered:
                self.divide(interval, point, task.shares[i])
                point += task.shares[i]
            else:
                interval.start = interval.stop
        self.tidy(task.view)
        self.n_tasks -= 1
        return 0

    cdef int divide(self, interval_t *interval, point_t *points, int count) except -1 nogil:
        """Put the parts that are not ruled out after the interval, and leave it empty."""
        cdef interval_t *last = interval
        cdef interval_t *part
        cdef point_t *low = interval.ends[LEFT]
        cdef point_t *high
        cdef int64_t least = INT64_MAX, bound
        cdef int view = points.view, i
        for i in range(count + 1):
            high = points + i if i < count else interval.ends[RIGHT]
            bound = self.rows.table.penalty + low.lower[LEFT] + high.lower[RIGHT]
            least = min(least, bound)
            if bound < self.upper_bound(view, low.stop):
                part = self.new_interval(low, high)
                part.start = max(part.start, interval.start)
                part.stop = min(part.stop, interval.stop)
                part.next = last.next
                last.next = part
                last = part
            low = high
        # Later tasks skip children that cannot matter here, but might on other rows.
        if interval.ends[LEFT] == self.ends and interval.ends[RIGHT] == self.ends + 1:
            self.floors[view] = max(self.floors[view], least)
        interval.start = interval.stop
        return 0

    cdef bint answer(self, answer_t *answer) noexcept nogil:
        """Whether a tree below the ceiling was found. If so, it is put in `answer`."""
        cdef const point_t *first = self.leader
        cdef const point_t *point = self.contenders
        cdef int64_t tied = self.best + self.rows.table.slack - self.rows.table.penalty
        cdef int side
        if not first:
            return False
        while point and self.settles_ties:
            if point.upper[LEFT] + point.upper[RIGHT] <= tied:
                if precedes(point.view, point.stop, first):
                    first = point
            point = point.next
        cdef uint32_t place = first.stop - self.rows.table.views[first.view].unordered
        answer.loss = self.rows.table.penalty + first.upper[LEFT] + first.upper[RIGHT]
        clear_plan(&answer.plan)
        answer.plan.nodes[0] = split_t(first.view, row_of(entries_of(self.rows, first.view)[place]))
        for side in range(2):
            answer.sides[side] = first.upper[side]
            if first.plans:
                attach(&answer.plan, side, first.plans + side)
        return True

    cdef int64_t lower_bound(self) noexcept nogil:
        """No tree loses less, even if the search has not ended."""
        cdef int64_t least = self.best
        cdef const interval_t *interval
        cdef int view
        for view in range(self.rows.table.width):
            interval = self.intervals[view]
            while interval:
                least = min(least, self.bound(view, interval))
                interval = interval.next
        return least

    cdef double open_share(self) noexcept nogil:
        """Of all the places for a root cut."""
        cdef double places = 0
        cdef const interval_t *interval
        cdef int view
        for view in range(self.rows.table.width):
            interval = self.intervals[view]
            while interval:
                if self.bound(view, interval) < self.upper_bound(view, interval.start):
                    places += interval.stop - interval.start
                interval = interval.next
        return places / self.rows.n / self.rows.table.width
