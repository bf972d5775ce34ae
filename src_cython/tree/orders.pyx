"""A table whose columns are sorted once, and subsets of its rows that keep those orders."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport BLOCK, block_at, column_t, open_column, read_keys
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.tree.lanes cimport (
    CLASS_SHIFT, MAX_CLASSES, MIXED_VALUE, NEW_VALUE, ROW_SHIFT, child_t, class_of, lanes_t,
    list_runs, row_of, run_size, set_lane,
)

import numpy as np


cdef extern from "tree/key_sort.h" nogil:
    ctypedef struct keyed_t:
        int64_t key
        uint32_t item
    void sort_by_key(keyed_t *items, keyed_t *spare, size_t count)


#: No loss or penalty is greater, so a few of them can be added.
cdef int64_t MAX_LOSS = <int64_t>1 << 60


@cython.final
cdef class SortedTable:
    """A sample for `TreeSearch`. Call `sort` on all columns first; threads may share that.

    `masks` holds each column's missing values, or None. A row's cost is a whole number, and a
    tree's loss is `(cost of its errors << shift) + penalty * splits`.
    """

    def __cinit__(
        self, list columns not None, list masks not None, list unordered not None,
        const uint8_t[::1] classes not None, int n_classes, const int64_t[::1] costs not None,
        int shift, int64_t penalty, int64_t slack,
    ):
        require(0 < classes.shape[0] <= 1 << (32 - ROW_SHIFT), "too few or too many rows")
        require(costs.shape[0] == classes.shape[0], "costs and classes differ in length")
        require(0 < len(columns) == len(masks) == len(unordered), "no columns, or unequal lists")
        require(2 <= n_classes <= MAX_CLASSES, "too few or too many classes")
        require(0 <= shift <= 60 and 0 <= slack < penalty <= MAX_LOSS, "a unit is out of range")
        self.n, self.n_classes = classes.shape[0], n_classes
        self.shift, self.penalty, self.slack = shift, penalty, slack
        self.columns, self.masks, self.memory = columns[:], masks[:], []
        self.views = <view_t *>self.allocate(2 * len(columns) * sizeof(view_t))
        for j, mask in enumerate(self.masks):
            for missing_first in range(1 if mask is None else 2):
                self.views[self.width] = view_t(j, unordered[j], missing_first)
                self.width += 1
        self.entries = <uint32_t *>self.allocate(<size_t>self.width * self.n * sizeof(uint32_t))
        self.is_sorted = np.zeros(self.width, np.uint8)
        self.read_rows(classes, costs)
        self.fill_steps()

    cdef char *allocate(self, size_t size) except NULL:
        cdef Memory memory = Memory()
        self.memory.append(memory)
        return memory.reserve(size)

    cdef int read_rows(self, const uint8_t[::1] classes, const int64_t[::1] costs) except -1:
        cdef uint32_t starts[MAX_CLASSES + 1]
        cdef int64_t total = 0, most = MAX_LOSS >> self.shift, cost
        cdef uint32_t row
        cdef int c
        cdef uint8_t *labels = <uint8_t *>self.allocate(self.n)
        self.costs = <int64_t *>self.allocate(self.n * sizeof(int64_t))
        self.gains = <int64_t *>self.allocate(self.n * sizeof(int64_t))
        self.by_class = <uint32_t *>self.allocate(self.n * sizeof(uint32_t))
        memcpy(labels, &classes[0], self.n)
        memset(starts, 0, sizeof(starts))
        for row in range(self.n):
            c, cost = labels[row], costs[row]
            if c >= self.n_classes or not 0 <= cost <= most - total:
                raise ValueError("a class or a cost is out of range")
            total += cost
            starts[c + 1] += 1
            self.costs[row] = cost
            self.gains[row] = cost * (2 * c - 1) if self.n_classes == 2 else cost
        for c in range(self.n_classes):
            starts[c + 1] += starts[c]
        for row in range(self.n):
            c = labels[row]
            self.by_class[starts[c]] = row << ROW_SHIFT | c << CLASS_SHIFT
            starts[c] += 1
        # Bytes of 0x7F must stand above any loss.
        self.bits = 16 if total < 0x7F7F else 32 if total < 0x7F7F7F7F else 64
        self.lanes = 256 // self.bits
        return 0

    cdef int fill_steps(self) except -1:
        cdef int64_t gains[MAX_CLASSES]
        cdef int count = steps_a_class(self.lanes), c, step, lane, last = -1
        cdef uint32_t i
        cdef bint is_left
        memset(gains, 0, sizeof(gains))
        for i in range(self.n):
            c = class_of(self.by_class[i])
            self.weighted |= c == last and gains[c] != self.gains[row_of(self.by_class[i])]
            gains[c], last = self.gains[row_of(self.by_class[i])], c
        cdef char *room = self.allocate((self.n_classes * count + 1) * sizeof(lanes_t))
        self.steps = <lanes_t *>(room + (0 - <size_t>room) % sizeof(lanes_t))
        for c in range(self.n_classes):
            for step in range(count):
                for lane in range(self.lanes):
                    is_left = lane >= step or lane == step - self.lanes - 1
                    set_lane(
                        self.steps + c * count + step, self.bits, lane,
                        is_left * (-1 if self.weighted else gains[c]),
                    )
        return 0

    def sort(self, Py_ssize_t start, Py_ssize_t stop):
        """Sort these columns."""
        require(0 <= start <= stop <= len(self.columns), "no such columns")
        cdef Memory memory = Memory()
        cdef char *room = memory.reserve(2 * <size_t>self.n * sizeof(keyed_t))
        cdef const uint8_t[::1] mask
        cdef const uint8_t *missing
        cdef column_t x
        cdef int view, j
        for view in range(self.width):
            j = self.views[view].column
            if not start <= j < stop or self.views[view].missing_first:
                continue
            _held = open_column(self.columns[j], &x)
            require(x.length == self.n, "x and y differ in length")
            missing = NULL
            if self.masks[j] is not None:
                mask = self.masks[j].view(np.uint8).copy()
                require(mask.shape[0] == self.n, "a mask and y differ in length")
                missing = &mask[0]
            with nogil:
                self.sort_view(view, &x, missing, room)
            self.is_sorted[view] = self.is_sorted[view + (missing != NULL)] = True

    cdef void sort_view(
        self, int view, const column_t *x, const uint8_t *missing, char *room
    ) noexcept nogil:
        """The sort is stable, so each value's rows come class by class, in the fewest runs."""
        cdef keyed_t *items = <keyed_t *>room
        cdef int64_t *keys = <int64_t *>(items + self.n)
        cdef uint32_t *entries = self.entries + <size_t>view * self.n
        cdef uint32_t n = self.n, present = 0, absent = 0, start = 0, i, entry
        while start < n:
            read_keys(x, start, block_at(start, n), keys + start)
            start += BLOCK
        for i in range(n):
            entry = self.by_class[i]
            if missing and missing[row_of(entry)]:
                entries[n + absent] = entry
                absent += 1
            else:
                items[present] = keyed_t(keys[row_of(entry)], entry)
                present += 1
        sort_by_key(items, items + n, present)
        start = 0
        for i in range(present):
            entries[i] = items[i].item
            if i + 1 == present or items[i + 1].key != items[i].key:
                flag_value(entries + start, i + 1 - start)
                start = i + 1
        if not missing:
            return
        # The next view starts with the missing rows. They lack NEW_VALUE there, so the first entry
        # of any subset tells whether it has some.
        flag_value(entries + n, absent)
        memcpy(entries + present, entries + n, absent * sizeof(uint32_t))
        entries[n] &= ~(<uint32_t>NEW_VALUE)
        memcpy(entries + n + absent, entries, present * sizeof(uint32_t))

    cdef void mark_sides(self, split_t split, uint8_t *sides) noexcept nogil:
        """Set the side of every row."""
        cdef const uint32_t *entries = self.entries + <size_t>split.view * self.n
        cdef uint32_t start = 0, stop, i
        cdef bint leads = True
        while row_of(entries[start]) != split.row:
            start += 1
        stop = start + 1
        while start and not entries[start] & NEW_VALUE:
            start -= 1
        while stop < self.n and not entries[stop] & NEW_VALUE:
            stop += 1
        if not self.views[split.view].unordered:
            start, stop = 0, start
        for i in range(self.n):
            leads &= not entries[i] & NEW_VALUE
            sides[row_of(entries[i])] = LEFT if leads or start <= i < stop else RIGHT


cdef inline void flag_value(uint32_t *entries, uint32_t count) noexcept nogil:
    """For the entries of one value, in the order of their classes."""
    cdef uint32_t i
    if count > 1 and class_of(entries[0]) != class_of(entries[count - 1]):
        for i in range(count):
            entries[i] |= MIXED_VALUE
    if count:
        entries[0] |= NEW_VALUE


@cython.final
cdef class Subset:
    """The rows that reach one node. It is filled again for each node, so its memory is reused."""

    def __cinit__(self, SortedTable table not None):
        self.table = table
        self.entry_memory, self.run_memory = Memory(), Memory()
        self.view_memory, self.child_memory = Memory(), Memory()
        self.varies = <uint8_t *>self.view_memory.reserve(table.width)
        self.children = <child_t *>self.child_memory.reserve(table.width * sizeof(child_t))

    cdef void take_all(self) noexcept nogil:
        self.n, self.entries = self.table.n, self.table.entries
        self.describe()

    cdef int take(self, Subset parent, const uint8_t *sides, int side, uint32_t n) except -1 nogil:
        """The parent's n rows that are on this side."""
        cdef size_t size = (<size_t>self.table.width * n + 1) * sizeof(uint32_t), i
        cdef size_t length = parent.n
        if size > self.entry_memory.size:
            self.entry_memory.reserve(size + size // 4)
        self.n, self.entries = n, <uint32_t *>self.entry_memory.data
        cdef uint32_t *kept = self.entries
        cdef const uint32_t *entries
        cdef uint32_t entry, dropped, carried
        cdef int view
        for view in range(self.table.width):
            entries, carried = entries_of(parent, view), 0
            for i in range(length):
                dropped = sides[row_of(entries[i])] ^ side
                entry = entries[i] | carried
                kept[0] = entry
                kept += dropped ^ 1
                carried = entry & dropped  # a dropped row hands NEW_VALUE on
        assert kept == self.entries + <size_t>self.table.width * n
        self.describe()
        return 0

    cdef void describe(self) noexcept nogil:
        cdef const uint32_t *entries = self.entries
        cdef const int64_t *costs = self.table.costs
        cdef int64_t mass = 0
        cdef uint32_t i
        cdef int view
        memset(self.masses, 0, self.table.n_classes * sizeof(int64_t))
        for i in range(self.n):
            self.masses[class_of(entries[i])] += costs[row_of(entries[i])]
            mass += costs[row_of(entries[i])]
        self.mass = mass
        for view in range(self.table.width):
            entries, i = entries_of(self, view), 1
            while i < self.n and not entries[i] & NEW_VALUE:
                i += 1
            self.varies[view] = i < self.n and not (
                self.table.views[view].missing_first and entries[0] & NEW_VALUE
            )

    cdef int prepare_scans(self) except -1 nogil:
        cdef size_t each = run_size(self.table.bits)
        cdef size_t size = <size_t>self.table.width * (self.n + 1) * each
        if size > self.run_memory.size:
            self.run_memory.reserve(size + size // 4)
        cdef char *runs = self.run_memory.data
        cdef child_t *child
        cdef int view
        for view in range(self.table.width):
            if self.varies[view]:
                child = self.children + view
                child.entries, child.n, child.runs = entries_of(self, view), self.n, runs
                child.unordered = self.table.views[view].unordered
                runs += each * list_runs(
                    child, self.table.bits, self.table.n_classes, self.table.gains
                )
        return 0

    cdef int64_t loss_with(self, int leaves) noexcept nogil:
        """No tree of so few leaves loses less, since it misses every other class."""
        cdef int64_t masses[MAX_CLASSES]
        cdef int64_t missed = self.mass
        cdef int c, largest
        if leaves >= self.table.n_classes:
            return 0
        memcpy(masses, self.masses, self.table.n_classes * sizeof(int64_t))
        for _ in range(leaves):
            largest = 0
            for c in range(self.table.n_classes):
                if masses[c] > masses[largest]:
                    largest = c
            missed -= masses[largest]
            masses[largest] = 0
        return missed << self.table.shift

    cdef int64_t best_split(self, bint gini, split_t *split) noexcept nogil:
        """The least loss with one split at most, and the split that the tie rule takes.

        With `gini`, the split of least impurity instead, if there is any split.
        """
        cdef int64_t leaf = INT64_MAX if gini else self.loss_with(1), least = INT64_MAX, loss
        cdef int64_t slack = 0 if gini else self.table.slack
        cdef int view, first = NO_VIEW
        split.view = NO_VIEW
        if leaf <= self.table.penalty:
            return leaf
        for view in range(self.table.width):
            if self.varies[view] and (loss := self.scan(view, gini, -1, NULL)) < least:
                # No earlier view ties with one that gains more than the slack on them all.
                if loss < least - slack:
                    first = view
                least = loss
        if least >= leaf:
            return leaf
        while not self.varies[first] or (
            self.scan(first, gini, least + slack, &split.row) > least + slack
        ):
            first += 1
        split.view = first
        return least

    cdef int64_t scan(self, int view, bint gini, int64_t enough, uint32_t *row) noexcept nogil:
        """The least loss of a split on one view. `row` gives one that loses `enough` or less.

        That is the lowest; but for two classes, the highest that flags its right, if any does.
        """
        cdef const uint32_t *entries = entries_of(self, view)
        cdef const int64_t *costs = self.table.costs
        cdef int64_t left[MAX_CLASSES]
        cdef int64_t missing[MAX_CLASSES]
        cdef int64_t least = INT64_MAX, loss, most_left, most_right
        cdef int64_t penalty = self.table.penalty
        cdef int classes = self.table.n_classes, shift = self.table.shift, c
        cdef bint unordered = self.table.views[view].unordered, found = False
        cdef uint32_t i, n = self.n
        memset(left, 0, classes * sizeof(int64_t))
        memset(missing, 0, classes * sizeof(int64_t))
        cdef bint in_missing = not entries[0] & NEW_VALUE
        for i in range(n if unordered else n - 1):
            left[class_of(entries[i])] += costs[row_of(entries[i])]
            if i + 1 < n and not entries[i + 1] & NEW_VALUE:
                continue
            if gini:
                loss = impurity(left, self.masses, classes, shift)
            else:
                most_left = most_right = 0
                for c in range(classes):
                    most_left = max(most_left, left[c])
                    most_right = max(most_right, self.masses[c] - left[c])
                loss = ((self.mass - most_left - most_right) << shift) + penalty
            least = min(least, loss)
            if loss <= enough and (
                not found or classes == 2 and not unordered and left[0] > left[1]
            ):
                row[0], found = row_of(entries[i if unordered else i + 1]), True
            if unordered:
                if in_missing:
                    memcpy(missing, left, classes * sizeof(int64_t))
                memcpy(left, missing, classes * sizeof(int64_t))
                in_missing = False
        return least


cdef int64_t impurity(
    const int64_t *left, const int64_t *whole, int classes, int shift
) noexcept nogil:
    """Gini's, times the mass, summed over both sides."""
    cdef double total = 0, mass, squares, part
    cdef int side, c
    for side in range(2):
        mass = squares = 0
        for c in range(classes):
            part = <double>(left[c] if side == LEFT else whole[c] - left[c])
            mass += part
            squares += part * part
        if mass:
            total += max(mass - squares / mass, 0.0)
    return <int64_t>(total * <double>(<int64_t>1 << shift))
