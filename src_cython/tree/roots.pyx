"""The search for the root of the best two-level tree. Losses are in whole units of cost."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport BLOCK, block_at, open_column
from erm_fast._kernels.common.labels cimport POSITIVE, labels_t, open_labels
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.tree cimport tree
from erm_fast._kernels.tree.tree cimport (
    LEFT, MAX_CODES, RIGHT, bucket_tally_t, coded_column_t, edge_bounds_t, pair_work_t,
)

import numpy as np

from erm_fast._utils.kernel_types import BestRoot


cdef pair_work_t *new_pair_work(Memory memory) except NULL nogil:
    cdef pair_work_t *work = <pair_work_t *>memory.reserve(sizeof(pair_work_t))
    memset(work.grids, 0, sizeof(work.grids))
    return work


@cython.final
cdef class TreeTable:
    """Columns coded in up to `buckets` buckets, and bounds on the trees rooted in each.

    `prices` holds, for each class, the (fraction, exponent) whose ldexp is the share of the cap
    that a row of weight 1 costs. Call `code_rows` on all rows, and then `bound_pairs` on all pairs.
    Threads may share either step.
    """
    cdef tree.tree_rows_t rows
    cdef coded_column_t *columns
    cdef edge_bounds_t *bounds
    cdef Py_ssize_t width, coded
    cdef list held
    cdef uint8_t[::1] claimed
    cdef Memory gains, classes, codes, column_memory, bound_memory
    #: False if a label or a weight is invalid, or no row is left. Nothing else then works.
    cdef readonly bint valid

    def __cinit__(self, list columns not None, y, weights, pair, prices, int buckets):
        cdef labels_t labels
        cdef double fractions[2]
        cdef int exponents[2]
        cdef uint32_t picks[MAX_CODES * tree.SAMPLES_A_BUCKET]
        cdef int count = 0
        cdef Py_ssize_t j, d = len(columns)
        _labels = open_labels(y, weights, pair, &labels)
        cdef Py_ssize_t n = labels.y.length
        require(0 < n < INT32_MAX and d > 0, "too few or too many rows or columns")
        require(0 < buckets < MAX_CODES, "too few or too many buckets")
        (fractions[0], exponents[0]), (fractions[1], exponents[1]) = prices
        require(0 < fractions[0] < 1 and 0 < fractions[1] < 1, "a price is out of range")
        self.gains, self.classes, self.codes = Memory(), Memory(), Memory()
        self.column_memory, self.bound_memory = Memory(), Memory()
        self.columns = <coded_column_t *>self.column_memory.filled(d * sizeof(coded_column_t), 0)
        self.bounds = new_bounds(self.bound_memory, d)
        self.held = [open_column(columns[j], &self.columns[j].x) for j in range(d)]
        self.codes.reserve(d * n)
        for j in range(d):
            require(self.columns[j].x.length == n, "x and y differ in length")
            self.columns[j].codes = <uint8_t *>self.codes.data + j * n
        self.width, self.rows.n, self.rows.weighted = d, n, labels.weighted
        self.rows.gains = <int64_t *>self.gains.reserve(n * sizeof(int64_t))
        self.rows.classes = <uint8_t *>self.classes.reserve(n)
        self.claimed = np.zeros(self.n_blocks, np.uint8)
        with nogil:
            if tree.price_rows(&self.rows, &labels, fractions, exponents):
                count = tree.sample_rows(&self.rows, buckets * tree.SAMPLES_A_BUCKET, picks)
            for j in range(d if count else 0):
                tree.shape_buckets(self.columns + j, picks, count, buckets)
        self.valid = count > 0

    @property
    def n_blocks(self):
        return (self.rows.n + BLOCK - 1) // BLOCK

    @property
    def cap(self):
        """In units. No row costs more."""
        return (<object>1) << self.rows.unit_exponent

    @property
    def dearest(self):
        """The greatest cost of a row, in units."""
        return self.rows.dearest

    def used_rows(self):
        """The mask of the rows that are not left out."""
        require(self.valid, "the sample is invalid")
        result = np.empty(self.rows.n, np.uint8)
        cdef uint8_t[::1] used = result
        cdef uint8_t *out = &used[0]
        cdef const uint8_t *classes = self.rows.classes
        cdef Py_ssize_t i
        for i in range(used.shape[0]):
            out[i] = classes[i] <= POSITIVE
        return result.view(bool)

    def code_rows(self, Py_ssize_t start, Py_ssize_t stop):
        """Code these blocks of rows, in every column."""
        require(self.valid and 0 <= start <= stop <= self.n_blocks, "no such blocks")
        cdef Py_ssize_t block, j, first
        cdef int b
        # The buckets' sizes later say how much room their rows need.
        for block in range(start, stop):
            require(not self.claimed[block], "a block is coded twice")
            self.claimed[block] = True
        cdef Memory memory = Memory()
        cdef bucket_tally_t *tallies = <bucket_tally_t *>memory.filled(
            self.width * sizeof(bucket_tally_t), 0
        )
        with nogil:
            # Block by block, since the columns may share cache lines.
            for block in range(start, stop):
                first = block * BLOCK
                for j in range(self.width):
                    tree.code_block(
                        self.columns + j, self.rows.classes, first, block_at(first, self.rows.n),
                        tallies + j,
                    )
        for j in range(self.width):
            for b in range(self.columns[j].buckets):
                self.columns[j].sizes[b] += tallies[j].rows[b]
                self.columns[j].mixed[b] |= tallies[j].strangers[b] > 0
        self.coded += stop - start

    cdef int require_coded(self) except -1:
        return require(self.valid and self.coded == self.n_blocks, "some rows are not coded")

    def bound_pairs(self, Py_ssize_t start, Py_ssize_t stop):
        """Take in these pairs of columns, counted as (0, 0), (1, 0), (1, 1), (2, 0) and so on."""
        self.require_coded()
        require(0 <= start <= stop <= self.width * (self.width + 1) // 2, "no such pairs")
        cdef Memory work_memory = Memory(), bound_memory = Memory()
        cdef const coded_column_t *columns = self.columns
        cdef edge_bounds_t *found
        cdef pair_work_t *work
        cdef Py_ssize_t j = 0, k = start
        with nogil:
            work, found = new_pair_work(work_memory), new_bounds(bound_memory, self.width)
            for _ in range(start, stop):
                while k > j:
                    j, k = j + 1, k - j - 1
                tree.fill_grids(work, &self.rows, columns + j, columns + k)
                tree.lower_bounds(&work.grids[0], columns + k, columns + j, found + k)
                tree.lower_bounds(&work.grids[1], columns + j, columns + k, found + j)
                k += 1
        keep_least(self.bounds, found, j + 1)

    def reached(self):
        """A loss that some tree is sure to reach."""
        self.require_coded()
        cdef int64_t least = INT32_MAX
        cdef Py_ssize_t j
        cdef int e
        for j in range(self.width):
            for e in range(self.columns[j].buckets):
                least = min(
                    least,
                    <int64_t>self.bounds[j].reached[<int>LEFT][e]
                    + self.bounds[j].reached[<int>RIGHT][e],
                )
        return (least + tree.COARSE_SLACK) << tree.COARSE_SHIFT

    def lower_bound(self, Py_ssize_t column):
        """A loss that no tree with its root on this column can beat."""
        self.require_coded()
        require(0 <= column < self.width, "no such column")
        cdef int64_t least = INT32_MAX
        cdef int a
        for a in range(self.columns[column].buckets):
            least = min(least, tree.bucket_bound(self.columns + column, self.bounds + column, a))
        return least << tree.COARSE_SHIFT


cdef edge_bounds_t *new_bounds(Memory memory, Py_ssize_t width) except NULL nogil:
    """Each starts above any coarse loss."""
    return <edge_bounds_t *>memory.filled(width * sizeof(edge_bounds_t), 0x3F)


cdef void keep_least(edge_bounds_t *bounds, const edge_bounds_t *others, Py_ssize_t width) noexcept:
    cdef int32_t *kept = <int32_t *>bounds
    cdef const int32_t *given = <const int32_t *>others
    cdef size_t i
    for i in range(width * sizeof(edge_bounds_t) // sizeof(int32_t)):
        kept[i] = min(kept[i], given[i])


@cython.final
cdef class RootSweep:
    """One thread's search of the trees rooted on `column` that lose `ceiling` or less.

    Call `try_children` on all columns, and then `best_roots`.
    """
    cdef TreeTable table
    cdef tree.sweep_t sweep
    cdef pair_work_t *work
    cdef Py_ssize_t column
    cdef int64_t ceiling
    #: Whether each child column survived, on each side of each bucket of the root.
    cdef uint8_t[:, :, ::1] survived
    cdef Memory pair_memory, order, cuts, best_gains, picks, slots, sorted, tree_slots, nodes

    def __cinit__(self, TreeTable table not None, Py_ssize_t column, int64_t ceiling):
        table.require_coded()
        require(0 <= column < table.width, "no such column")
        require(0 <= ceiling <= <int64_t>1 << tree.COST_BITS, "the ceiling is out of range")
        self.table, self.column, self.ceiling = table, column, ceiling
        self.survived = np.zeros((table.width, 2, MAX_CODES), np.uint8)
        self.pair_memory, self.order, self.cuts = Memory(), Memory(), Memory()
        self.best_gains, self.picks, self.slots = Memory(), Memory(), Memory()
        self.sorted, self.tree_slots, self.nodes = Memory(), Memory(), Memory()
        cdef tree.sweep_t *s = &self.sweep
        s.rows, s.root = &table.rows, table.columns + column
        cdef tree.sort_size_t size = tree.open_buckets(
            s, table.bounds + column, ceiling >> tree.COARSE_SHIFT
        )
        cdef size_t n = s.rows.n, most_cuts = size.rows + MAX_CODES
        s.order = <uint32_t *>self.order.reserve(n * sizeof(uint32_t))
        s.slots = <uint32_t *>self.slots.reserve(n * sizeof(uint32_t))
        s.cuts = <uint32_t *>self.cuts.reserve(most_cuts * sizeof(uint32_t))
        s.best_gains[0] = <int64_t *>self.best_gains.reserve(2 * most_cuts * sizeof(int64_t))
        s.best_gains[1] = s.best_gains[0] + most_cuts
        self.make_room_to_sort(size.largest)
        self.work = new_pair_work(self.pair_memory)
        with nogil:
            tree.list_cuts(s)

    cdef int make_room_to_sort(self, size_t rows) except -1 nogil:
        self.sweep.sorted = <tree.keyed_t *>self.sorted.reserve(2 * rows * sizeof(tree.keyed_t))
        return 0

    cdef int try_side(self, Py_ssize_t k, int side, const tree.survivors_t *found) except -1 nogil:
        cdef tree.sweep_t *s = &self.sweep
        cdef const coded_column_t *child = self.table.columns + k
        cdef size_t picks = tree.lay_out_picks(s, child, found)
        s.picks = <uint32_t *>self.picks.reserve(picks * sizeof(uint32_t))
        self.make_room_to_sort(tree.pick_places(s, child, side, found))
        cdef size_t width = tree.prefix_tree_width(tree.assign_slots(s, child, side, found))
        s.tree.width = width
        s.tree.slots = <int64_t *>self.tree_slots.reserve(width * tree.NODE_SLOTS * sizeof(int64_t))
        s.tree.nodes = <tree.prefixes_t *>self.nodes.reserve(2 * width * sizeof(tree.prefixes_t))
        tree.sweep_side(s, side, found)
        cdef int a
        for a in range(s.root.buckets):
            self.survived[k, side, a] = tree.survives(s, side, a, found)
        return 0

    def try_children(self, Py_ssize_t start, Py_ssize_t stop):
        """Let either child split on any of these columns."""
        require(0 <= start <= stop <= self.table.width, "no such columns")
        cdef tree.sweep_t *s = &self.sweep
        cdef const coded_column_t *child
        cdef tree.survivors_t found[2]
        cdef Py_ssize_t k
        cdef int side
        with nogil:
            for k in range(start, stop):
                child = self.table.columns + k
                tree.fill_grids(self.work, s.rows, child, s.root)
                tree.find_survivors(&self.work.grids[0], s.root, child, &s.allowance, found)
                for side in range(2):
                    if found[side].farthest:
                        self.try_side(k, side, found + side)

    cdef list candidates(self, int side, uint32_t row):
        """The child columns that survived where the root cuts just below this row."""
        cdef int a = self.sweep.root.codes[row] >> 1
        cdef Py_ssize_t k
        return [k for k in range(self.table.width) if self.survived[k, side, a]]

    def best_roots(self, double tolerance):
        """A `BestRoot` for each shape of tree that is within the ceiling."""
        require(0 <= tolerance <= 1, "the tolerance is out of range")
        cdef tree.best_root_t best[tree.N_SHAPES]
        cdef int shape
        with nogil:
            tree.choose_cuts(&self.sweep, self.ceiling, tolerance, best)
        return [
            BestRoot(
                best[shape].loss, self.column, best[shape].place, best[shape].row,
                None if shape == tree.RIGHT_SPLITS else self.candidates(LEFT, best[shape].row),
                None if shape == tree.LEFT_SPLITS else self.candidates(RIGHT, best[shape].row),
            )
            for shape in range(tree.N_SHAPES)
            if best[shape].place
        ]
