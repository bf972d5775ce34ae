"""The search of rows in memory: of one column, of many columns, and of many groups."""

cimport cython
from cpython.object cimport PyObject, PyTypeObject
from libc.math cimport INFINITY, frexp
from libc.stdint cimport INT32_MAX, UINT32_MAX, int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport llabs

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, bit_length, block_at, column_t, fetch, form_of, open_column, scalars_of,
)
from erm_fast._kernels.common.labels cimport INVALID, labels_t, open_labels, read_labels
from erm_fast._kernels.common.losses cimport read_loss
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.common.tiles cimport transpose_tile
from erm_fast._kernels.search.search cimport (
    finish_search, found_t, goal_t, rule_t, search_t, start_search,
)
from erm_fast._kernels.search.slots cimport (
    MAX_LEAF_ROWS, count_in_strips, find_slots, pick_slots, shape_first_map, slot_map_t,
)
from erm_fast._kernels.search.workspace cimport lay_out_counts, lay_out_survivors, workspace_t

import numpy as np

from erm_fast._utils.kernel_types import Confusion, FoundRule, RowCounts


cdef extern from "Python.h":
    ctypedef object (*newfunc)(PyTypeObject *, object, PyObject *)
    void *PyType_GetSlot(PyTypeObject *, int)
    int Py_tp_new

cdef extern from "search/search.h":
    cpdef enum Outcome:
        AT_LEAST, AT_MOST, ALWAYS, NEVER, UNDEFINED, BEATEN, UNSETTLED

cdef enum:
    TILE_BYTES = 1 << 22
    MAX_TILE_COLUMNS = 64
    # Below this many rows, room for every row to survive is cheaper than asking again.
    FEW_ROWS = 1 << 12

cdef tuple DIRECTIONS = (">=", "<=", "always", "never", "undefined", None, None)
cdef newfunc new_tuple = <newfunc>PyType_GetSlot(<PyTypeObject *>tuple, Py_tp_new)
cdef int leaf_rows = MAX_LEAF_ROWS


cdef object found_dtype():
    """The dtype of a found_t, with the fields of its rule among its own."""
    cdef found_t entry
    nested = np.asarray(<found_t[:1]>&entry).dtype
    flat = np.dtype([
        field
        for name, form in nested.descr
        for field in (form if name == "rule" else [(name, form)])
    ])
    if flat.itemsize != sizeof(found_t):
        raise ImportError("search.pxd does not declare found_t as search.h does")
    return flat


FOUND = found_dtype()


cdef inline object named(kind, tuple values):
    """`kind(*values)` for a NamedTuple, without its constructor's Python frame."""
    return new_tuple(<PyTypeObject *>kind, (values,), NULL)


def set_leaf_rows(int rows):
    """Make a search of a few rows go through many levels, for tests. Returns the old value."""
    global leaf_rows
    require(0 <= rows <= MAX_LEAF_ROWS, "too many rows for a leaf")
    previous, leaf_rows = leaf_rows, rows
    return previous


@cython.final
@cython.internal
cdef class Searcher:
    """One thread's workspace, and the `Goal` of its searches."""
    cdef search_t state
    cdef Memory first_level  # the counts, and then `weights` and `codes`
    cdef Memory survivors
    cdef double *weights  # NULL without them
    cdef uint8_t *codes

    cdef int prepare(self, goal, Py_ssize_t n, int size, bint weighted) except -1:
        """Set the goal, and make room for samples of up to `n` values of `size` bytes."""
        require(0 < n < INT32_MAX, "too few or too many rows")
        cdef goal_t *aim = &self.state.goal
        aim.loss = read_loss(goal.loss)
        aim.tolerance = goal.tolerance
        aim.sides[<int>AT_LEAST] = <bint>goal.at_least
        aim.sides[<int>AT_MOST] = <bint>goal.at_most
        require(aim.sides[0] or aim.sides[1], "no direction is allowed")
        self.state.leaf_rows = leaf_rows
        self.first_level = Memory.__new__(Memory)
        self.survivors = Memory.__new__(Memory)
        cdef workspace_t *work = &self.state.work
        cdef size_t count_bytes = lay_out_counts(work, NULL, n, weighted)
        cdef size_t weight_bytes = n * sizeof(double) if weighted else 0
        cdef char *memory = self.first_level.reserve(count_bytes + weight_bytes + n)
        lay_out_counts(work, memory, n, weighted)
        self.weights = <double *>(memory + count_bytes) if weighted else NULL
        self.codes = <uint8_t *>(memory + count_bytes + weight_bytes)
        if n < FEW_ROWS:
            self.survivors.reserve(lay_out_survivors(work, NULL, n, n, size, weighted))
        return 0

    cdef bint read(self, const labels_t *labels, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        """Decode the labels of `n` rows from `first`. Returns False if one is invalid."""
        cdef uint8_t *codes = self.codes
        cdef double *weights = self.weights
        cdef double heaviest = 1
        cdef Py_ssize_t start = 0, i
        cdef int count, bits = 1
        while start < n:
            count = block_at(start, n)
            if read_labels(
                labels, first + start, count, NULL, codes + start,
                weights + start if labels.weighted else NULL,
            ) & 1 << INVALID:
                return False
            start += BLOCK
        if labels.weighted:
            for i in range(n):
                if weights[i] > heaviest:
                    heaviest = weights[i]
            frexp(heaviest, &bits)
        cdef search_t *s = &self.state
        s.sample.codes, s.sample.weights = codes, weights
        outside = s.below.neg + s.below.pos + s.above.neg + s.above.pos
        s.sample.mass_bits = bits + bit_length(n + <int64_t>outside)
        return True

    cdef int run(self, column_t x, double ceiling) except -1 nogil:
        """Search a column against the labels last read, leaving the answer in `state.found`."""
        cdef search_t *s = &self.state
        cdef bint weighted = s.sample.weights != NULL
        cdef double least = INFINITY
        cdef size_t size
        cdef bint settled
        s.sample.x = x
        for _ in range(2):
            if not start_search(s, least, ceiling):
                break
            size = lay_out_survivors(&s.work, NULL, x.length, s.survivors, x.size, weighted)
            self.survivors.reserve(size)
            lay_out_survivors(&s.work, self.survivors.data, x.length, s.survivors, x.size, weighted)
            settled = finish_search(s)
            if s.overflowed:
                raise AssertionError("The search outgrew its workspace. This is a bug in erm_fast.")
            if settled:
                break
            least = s.found.least
        return 0

    cdef int run_and_compare(self, column_t x) except -1 nogil:
        """As `run`. If a constant rule wins, see whether the other direction would beat it."""
        cdef search_t *s = &self.state
        self.run(x, INFINITY)
        cdef found_t found = s.found
        cdef goal_t goal = s.goal
        cdef bint constant = found.rule.outcome == ALWAYS or found.rule.outcome == NEVER
        if constant and found.rule.loss > 0 and goal.sides[0] != goal.sides[1]:
            s.goal.sides[0], s.goal.sides[1] = goal.sides[1], goal.sides[0]
            self.run(x, INFINITY)
            found.other_is_better = s.found.rule.outcome <= AT_MOST and (
                s.found.rule.loss < found.rule.loss * (1 - goal.tolerance)
            )
            s.found, s.goal = found, goal
        return 0


@cython.binding(False)
def search_column(x, y, weights, pair, goal, outside=None):
    """The `FoundRule` on one column, or None if a label or a weight is invalid.

    `outside` is the `OutsideCounts` of any more rows, which are known not to touch the best cut.
    """
    cdef column_t column
    cdef labels_t labels
    _held = open_column(x, &column), open_labels(y, weights, pair, &labels)
    require(column.length == labels.y.length, "x and y differ in length")
    cdef Searcher searcher = Searcher.__new__(Searcher)
    cdef bint valid
    searcher.prepare(goal, column.length, column.size, labels.weighted)
    cdef search_t *s = &searcher.state
    if outside is not None:
        s.below.neg, s.below.pos, s.above.neg, s.above.pos = outside
    with nogil:
        valid = searcher.read(&labels, 0, column.length)
        if valid:
            searcher.run_and_compare(column)
    if not valid:
        return None
    return as_found_rule(&s.found, x.dtype, labels.weighted, DIRECTIONS[s.goal.sides[0]])


def found_rule(found, Py_ssize_t index, dtype, bint weighted):
    """An entry of an array of FOUND, as a `FoundRule` on values of that dtype."""
    cdef found_t *entries
    _held = open_found(found, len(found), &entries)
    require(0 <= index < len(found), "no such entry")
    return as_found_rule(entries + index, dtype, weighted, None)


cdef object as_found_rule(const found_t *found, dtype, bint weighted, other_direction):
    cdef rule_t rule = found.rule
    require(AT_LEAST <= rule.outcome <= UNSETTLED, "no such outcome")
    threshold = neighbor = None
    if rule.outcome <= AT_MOST:
        threshold, neighbor = scalars_of(rule.threshold, rule.neighbor, form_of(dtype), dtype)
    if weighted:
        counts = rule.tp, rule.fp, rule.fn, rule.tn
    else:
        counts = <int64_t>rule.tp, <int64_t>rule.fp, <int64_t>rule.fn, <int64_t>rule.tn
    row_counts = None
    if weighted or found.incomplete:
        row_counts = RowCounts(found.rows, found.incomplete, 0, found.weightless, found.fractional)
    return named(FoundRule, (
        DIRECTIONS[rule.outcome], threshold, neighbor, named(Confusion, counts), rule.loss,
        other_direction if found.other_is_better else None, row_counts,
    ))


cdef object open_found(array, Py_ssize_t length, found_t **entries):
    require(array.dtype == FOUND and array.shape == (length,), "the output does not match")
    cdef int64_t[::1] words = array.view(np.int64)
    require(length > 0, "there is nothing to search")
    entries[0] = <found_t *>&words[0]
    return words


cdef struct matrix_columns_t:
    column_t first
    Py_ssize_t step  # bytes from one column to the next


cdef object open_matrix(array, matrix_columns_t *columns):
    """A (k, n) array, as k columns of n rows."""
    require(array.ndim == 2 and len(array) > 0, "a matrix has two dimensions, and a column")
    columns.step = array.strides[0]
    return open_column(array[0], &columns.first)


cdef int transpose(matrix_columns_t *tile, Py_ssize_t width, Memory memory) except -1 nogil:
    """Copy `width` columns that share cache lines, so that each line is read only once."""
    # An odd number of cache lines keeps the columns out of each other's way in the cache.
    cdef Py_ssize_t pitch = (tile.first.length * tile.first.size + 63) // 64 * 64 | 64
    if width > 1 and llabs(tile.step) < llabs(tile.first.stride):
        transpose_tile(&tile.first, tile.step, width, memory.reserve(width * pitch), pitch)
        tile.first.data, tile.first.stride, tile.step = memory.data, tile.first.size, pitch
    return 0


def search_columns(x, y, weights, pair, goal, out, bint best_only):
    """Search each row of the (k, n) array `x`, into `out`, an array of FOUND.

    `y` is (n,), or (k, n) to give each its own labels. With `best_only`, a column that cannot tie
    with an earlier one is BEATEN. Returns False if a label or a weight is invalid.
    """
    cdef matrix_columns_t xs, ys, x_tile, y_tile
    cdef labels_t labels
    cdef found_t *found
    cdef bint shared = y.ndim == 1
    cdef Py_ssize_t k = len(x), start = 0, width, j
    _held = (
        open_matrix(x, &xs), open_labels(y if shared else y[0], weights, pair, &labels),
        open_found(out, k, &found), shared or open_matrix(y, &ys),
    )
    cdef Py_ssize_t n = xs.first.length
    require(n == labels.y.length and (shared or len(y) == k), "x and y differ in shape")
    cdef Searcher searcher = Searcher.__new__(Searcher)
    cdef Memory x_memory = Memory(), y_memory = Memory()
    cdef double ceiling = INFINITY
    cdef bint valid
    searcher.prepare(goal, n, xs.first.size, labels.weighted)
    cdef Py_ssize_t row_bytes = xs.first.size + (0 if shared else labels.y.size)
    cdef Py_ssize_t tile = max(min(TILE_BYTES // (n * row_bytes), <Py_ssize_t>MAX_TILE_COLUMNS), 1)
    with nogil:
        valid = not shared or searcher.read(&labels, 0, n)
        while valid and start < k:
            width = min(tile, k - start)
            x_tile.first, x_tile.step = column_at(xs, start), xs.step
            transpose(&x_tile, width, x_memory)
            if not shared:
                y_tile.first, y_tile.step = column_at(ys, start), ys.step
                transpose(&y_tile, width, y_memory)
            for j in range(width):
                if not shared:
                    labels.y = column_at(y_tile, j)
                    valid = searcher.read(&labels, 0, n)
                    if not valid:
                        break
                if best_only:
                    searcher.run(column_at(x_tile, j), ceiling)
                    ceiling = min(ceiling, searcher.state.found.least)
                else:
                    searcher.run_and_compare(column_at(x_tile, j))
                found[start + j] = searcher.state.found
            start += width
    return valid


cdef inline column_t column_at(matrix_columns_t matrix, Py_ssize_t j) noexcept nogil:
    matrix.first.data += j * matrix.step
    return matrix.first


def search_groups(x, y, weights, pair, goal, out, const int64_t[::1] starts not None):
    """As `search_columns`, for the rows from starts[g] up to starts[g + 1] of one column."""
    cdef column_t column, group
    cdef labels_t labels
    cdef found_t *found
    cdef Py_ssize_t k = starts.shape[0] - 1, longest = 0, g
    _held = open_column(x, &column), open_labels(y, weights, pair, &labels)
    _out = open_found(out, k, &found)
    require(column.length == labels.y.length, "x and y differ in length")
    for g in range(k):
        require(0 <= starts[g] < starts[g + 1] <= column.length, "a group is empty or out of range")
        longest = max(longest, starts[g + 1] - starts[g])
    cdef Searcher searcher = Searcher.__new__(Searcher)
    cdef bint valid = True
    searcher.prepare(goal, longest, column.size, labels.weighted)
    with nogil:
        for g in range(k):
            group = column
            group.data += starts[g] * column.stride
            group.length = starts[g + 1] - starts[g]
            valid = searcher.read(&labels, starts[g], group.length)
            if not valid:
                break
            searcher.run_and_compare(group)
            found[g] = searcher.state.found
    return valid


cdef struct raw_block_t:
    int count
    const char *values
    uint8_t codes[BLOCK]
    int64_t scratch[BLOCK]


@cython.final
cdef class SlottedRows:
    """An unweighted sample, with a slot for each row: twice its bucket, plus its class.

    No slot is stored. A pass gives up if it meets a row that is incomplete or invalid.
    """
    cdef column_t x
    cdef labels_t labels
    cdef slot_map_t map
    cdef object held

    def __cinit__(self, x, y, pair, int n_buckets):
        self.held = open_column(x, &self.x), open_labels(y, None, pair, &self.labels)
        require(0 < self.x.length == self.labels.y.length <= UINT32_MAX, "x and y do not match")
        require(2 <= n_buckets <= 1 << 15, "too few or too many buckets")
        self.map = shape_first_map(&self.x, n_buckets)

    cdef bint read(self, Py_ssize_t start, Py_ssize_t stop, raw_block_t *block) noexcept nogil:
        """Returns whether there are rows, and their labels are sound."""
        block.count = block_at(start, stop)
        block.values = fetch(&self.x, start, block.count, NULL, <char *>block.scratch)
        return start < stop and not read_labels(
            &self.labels, start, block.count, NULL, block.codes, NULL
        )

    def count(self, Py_ssize_t start, Py_ssize_t stop):
        """The rows from `start` to `stop` in each slot, or None."""
        require(0 <= start <= stop <= self.x.length, "no such rows")
        counts = np.zeros(2 * self.map.n_buckets, np.uint32)
        cdef uint32_t[::1] rows = counts
        cdef raw_block_t block
        with nogil:
            while self.read(start, stop, &block) and not count_in_strips(
                &self.map, &self.x, block.values, block.codes, block.count, &rows[0]
            ):
                start += block.count
        return counts if start == stop else None

    def gather(self, Py_ssize_t start, Py_ssize_t stop, int first, int last, x, uint8_t[::1] y):
        """Copy those in the slots from `first` to `last`. Returns whether they just fill `x`."""
        cdef column_t out
        _held = open_column(x, &out)
        require(0 <= start <= stop <= self.x.length, "no such rows")
        require(0 <= first <= last < 2 * self.map.n_buckets, "no such slots")
        require(
            x.flags.carray and y is not None and out.length == len(y) and out.size == self.x.size,
            "the output does not match",
        )
        cdef uint16_t slots[BLOCK]
        cdef uint16_t picks[BLOCK + 8]
        cdef Py_ssize_t filled = 0
        cdef raw_block_t block
        cdef int picked, j
        with nogil:
            while self.read(start, stop, &block) and not find_slots(
                &self.map, &self.x, block.values, block.codes, block.count, slots
            ):
                picked = pick_slots(slots, block.count, first, last, picks)
                if filled + picked > out.length:
                    break
                fetch(&self.x, start, picked, picks, <char *>out.data + filled * out.size)
                for j in range(picked):
                    y[filled + j] = slots[picks[j]] & 1
                start, filled = start + block.count, filled + picked
        return start == stop and filled == out.length
