"""The rectangle of greatest sum, by branch and bound on its left and right sides.

A node allows each side a range of ranks. It lists, from bottom to top, only the rows that these
ranges leave undecided, with a summary of the decided rows between them, as in Barbay, Chan, Navarro
and Pérez-Lantero's quadratic algorithm. Halving a range so shortens the list. The bound takes the
undecided positives and leaves out the undecided negatives.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.memory cimport Memory

from erm_fast._utils.kernel_types import Strip

#: The most that the sizes of the gains may add up to.
MAX_GAIN = 1 << 60
# The sum of a run that cannot exist. Two of these and all the gains still fit in 64 bits.
cdef int64_t NEVER = -(<int64_t>3 << 60)

cdef enum:
    # Entries read between calls of `check_in`: a few milliseconds.
    STEPS_A_CALL = 1 << 20
    # Two levels halve both ranges, so the lists along one path hold at most 5.5 entries a row.
    ENTRIES_A_ROW = 6
    # One for the head of each list on a path, and one that a pass writes past its end.
    SPARE_ENTRIES = 160


# An undecided row, and the decided rows up to the next. A gap lies between two distinct heights.
cdef struct entry_t:
    int64_t rank  # the row's, from left to right
    int64_t gain  # the row's
    int64_t total  # of the decided rows
    int64_t prefix  # their greatest sum from the start to a gap
    int64_t suffix  # their greatest sum from a gap to the end


cdef struct side_t:
    int32_t first  # the least rank that it may take
    int32_t last  # the greatest


cdef struct node_t:
    side_t left  # of the rectangle's least rank
    side_t right  # of its greatest
    entry_t *entries  # the first is a head, which has no row
    Py_ssize_t length  # of `entries`
    int64_t closed  # the greatest sum between two gaps that have no undecided row between them
    int64_t bound  # no rectangle of the node has a greater sum
    int64_t widest  # the greatest sum with both sides as far out as they go


cdef inline void narrow(const node_t *parent, node_t *child) noexcept nogil:
    """List and bound a child whose sides are set. Its entries may overwrite its parent's."""
    cdef const entry_t *entry = parent.entries
    cdef const entry_t *end = entry + parent.length
    cdef entry_t *out = child.entries
    cdef int64_t least = child.left.first, most = child.right.last
    cdef int64_t inner_least = child.left.last, inner_most = child.right.first
    cdef int64_t total = entry.total, prefix = entry.prefix, suffix = entry.suffix
    cdef int64_t closed = parent.closed, rank, gain, within, undecided
    out.rank = -1
    out.gain = 0
    entry += 1
    # Masks take the place of branches, which would be mispredicted half the time.
    while entry < end:
        rank = entry.rank
        within = -<int64_t>((least <= rank) & (rank <= most))
        undecided = within & -<int64_t>((rank < inner_least) | (inner_most < rank))
        gain = entry.gain & within
        out.total = total
        out.prefix = prefix
        out.suffix = suffix
        out[1].rank = rank
        out[1].gain = gain
        out -= undecided
        total = (total + gain) & ~undecided
        prefix = prefix & ~undecided | NEVER & undecided
        suffix = (suffix + gain) & ~undecided | NEVER & undecided
        closed = max(closed, suffix + entry.prefix)
        prefix = max(prefix, total + entry.prefix)
        suffix = max(suffix + entry.total, entry.suffix)
        total += entry.total
        entry += 1
    out.total = total
    out.prefix = prefix
    out.suffix = suffix
    child.length = out - child.entries + 1
    child.closed = closed
    find_bounds(child)


cdef inline void find_bounds(node_t *node) noexcept nogil:
    """Two runs of Kadane's scan: with the undecided positives, and with every undecided row."""
    cdef int64_t bound = node.closed, widest = node.closed, hopeful = NEVER, plain = NEVER
    cdef const entry_t *entry
    cdef Py_ssize_t i
    for i in range(node.length):
        entry = node.entries + i
        hopeful += max(entry.gain, <int64_t>0)
        bound = max(bound, hopeful + entry.prefix)
        hopeful = max(hopeful + entry.total, entry.suffix)
        plain += entry.gain
        widest = max(widest, plain + entry.prefix)
        plain = max(plain + entry.total, entry.suffix)
    node.bound = bound
    node.widest = widest


@cython.final
@cython.internal
cdef class Search:
    cdef const int32_t *below  # the number of rows below each rank
    cdef const entry_t *end  # of the room for lists
    cdef int64_t floor  # a rectangle of a lesser sum is of no use
    cdef int64_t best  # the greatest sum so far, or NEVER
    cdef int32_t left  # its rectangle's least rank
    cdef int32_t right  # and its greatest
    cdef int64_t steps  # the entries read so far
    cdef int64_t next_call  # the steps at which to check in
    cdef double settled  # the share of the tree of nodes that is done with
    cdef object check_in

    cdef inline bint comes_first(self, int64_t total, int32_t left, int32_t right) noexcept nogil:
        if total != self.best:
            return total > self.best
        return right < self.right or right == self.right and left > self.left

    cdef inline void offer(self, const node_t *node) noexcept nogil:
        if self.comes_first(node.widest, node.left.first, node.right.last):
            self.best = node.widest
            self.left = node.left.first
            self.right = node.right.last

    cdef inline int32_t median(self, int32_t first, int32_t last) noexcept nogil:
        """The rank of the middle row among those from `first` to `last`."""
        cdef int64_t row = (<int64_t>self.below[first] + self.below[last + 1]) // 2
        cdef int32_t middle
        while first < last:
            middle = first + (last - first) // 2
            if self.below[middle + 1] <= row:
                first = middle + 1
            else:
                last = middle
        return first

    cdef int visit(self, node_t *node, entry_t *free, double share) except -1 nogil:
        """Search a node that has been offered. `free` is where its descendants' lists may go."""
        cdef side_t left = node.left, right = node.right
        cdef int32_t on_left = self.below[left.last] - self.below[left.first]
        cdef int32_t on_right = self.below[right.last + 1] - self.below[right.first + 1]
        if (
            on_left == on_right == 0
            or node.bound < self.floor
            or not self.comes_first(node.bound, left.last, right.first)
        ):
            self.settled += share
            return 0
        self.steps += 2 * node.length
        if self.steps >= self.next_call:
            self.next_call = self.steps + STEPS_A_CALL
            with gil:
                self.floor = self.check_in(self.best, self.settled)
        cdef node_t inner = node[0], outer = node[0]
        if on_left >= on_right:
            outer.left.last = self.median(left.first, left.last - 1)
            inner.left.first = outer.left.last + 1
            inner.right.first = max(right.first, inner.left.first)
        else:
            outer.right.first = self.median(right.first + 1, right.last)
            inner.right.last = outer.right.first - 1
            inner.left.last = min(left.last, inner.right.last)
        inner.entries = free
        narrow(node, &inner)
        assert free + inner.length < self.end
        narrow(node, &outer)
        self.offer(&inner)
        free += inner.length
        if inner.bound + inner.widest >= outer.bound + outer.widest:
            self.visit(&inner, free, share / 2)
            return self.visit(&outer, inner.entries, share / 2)
        self.visit(&outer, free, share / 2)
        return self.visit(&inner, free, share / 2)


def best_strip(
    const int32_t[::1] ranks not None, const int32_t[::1] heights not None,
    const int32_t[::1] upwards not None, const int64_t[::1] gains not None, check_in,
):
    """The left and right sides of the rectangle of greatest sum, or None if it is below the floor.

    `ranks` and `heights` number each row's values from 0, with no gap, and `upwards` lists the rows
    by height. Among equals it takes the least right side, and then the greatest left.
    `check_in(best, settled)` is called every few milliseconds, and returns the floor or raises.
    """
    cdef Py_ssize_t n = ranks.shape[0], i, row
    require(heights.shape[0] == upwards.shape[0] == gains.shape[0] == n, "the rows are ragged")
    require(0 < n < INT32_MAX, "there are no rows, or too many")
    cdef Memory counts = Memory(), lists = Memory()
    cdef int32_t *below = <int32_t *>counts.filled((n + 1) * sizeof(int32_t), 0)
    cdef Py_ssize_t room = ENTRIES_A_ROW * n + SPARE_ENTRIES
    cdef entry_t *entries = <entry_t *>lists.reserve(room * sizeof(entry_t))
    cdef int64_t mass = 0, limit = MAX_GAIN, gain, rank, height = -1
    cdef int32_t last = 0
    cdef bint is_sound = True
    with nogil:
        entries[0] = entry_t(-1, 0, 0, 0, 0)
        for i in range(n):
            row = upwards[i]
            is_sound = 0 <= row < n
            if is_sound:
                rank = ranks[row]
                gain = gains[row]
                is_sound = 0 <= rank < n and mass - limit <= gain <= limit - mass
            if not is_sound:
                break
            mass += max(gain, -gain)
            below[rank + 1] += 1
            last = max(last, <int32_t>rank)
            entries[i + 1] = entry_t(rank, gain, 0, 0, 0)
            if heights[row] == height:
                entries[i].prefix = NEVER
                entries[i].suffix = NEVER
            height = heights[row]
        for i in range(last + 1):
            is_sound = is_sound and below[i + 1] > 0
            below[i + 1] += below[i]
    require(is_sound, "a row, a rank or the sum of the gains is out of range")
    cdef Search search = Search()
    search.below = below
    search.end = entries + room
    search.best = NEVER
    search.floor = check_in(0, 0.0)
    search.next_call = STEPS_A_CALL
    search.check_in = check_in
    cdef node_t root = node_t(side_t(0, last), side_t(0, last), entries, n + 1, 0, 0, 0)
    with nogil:
        find_bounds(&root)
        search.offer(&root)
        search.visit(&root, entries + n + 1, 1)
    if search.best < search.floor:
        return None
    return Strip(search.best, search.left, search.right, search.steps)
