# The search of rows in memory: of one column, of many columns, and of many groups.

cimport search
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, frexp
from libc.stdint cimport INT32_MAX, int64_t, uint8_t
from libc.stdlib cimport llabs

from columns cimport BLOCK, bit_length, block_at, column_t
from labels cimport INVALID, labels_t, read_labels
from search cimport finish_search, found_t, search_t, start_search
from slots cimport MAX_LEAF_ROWS, prepare_slots
from tiles cimport turn_tile
from workspace cimport lay_out_counts, lay_out_survivors, workspace_t

from erm_fast._utils.kernel_types import Confusion, FoundRule, RowCounts

cdef extern from "search.h":
    cpdef enum Outcome:
        AT_LEAST, AT_MOST, ALWAYS, NEVER, UNDEFINED, BEATEN, UNSETTLED

cdef enum:
    TILE_BYTES = 1 << 22
    MAX_TILE_COLUMNS = 64
    # Below this many rows, room for every row to survive is cheaper than asking again.
    FEW_ROWS = 1 << 12

#: The dtype of a found_t.
FOUND = np.dtype(
    [(name, "i8") for name in ("outcome", "threshold", "neighbor")]
    + [(name, "f8") for name in ("tp", "fp", "fn", "tn", "loss", "least")]
    + [(name, "i8") for name in ("rows", "incomplete", "weightless", "fractional")]
    + [(name, "i8") for name in ("positive_rows", "other_is_better")]
)
cdef tuple DIRECTIONS = (">=", "<=", "always", "never", "undefined", None, None)
prepare_slots()


def set_leaf_rows(int rows):
    """Make a search of a few rows go through many levels, for tests. Returns the old value."""
    require(0 <= rows <= MAX_LEAF_ROWS, "too many rows for a leaf")
    previous, search.leaf_rows = search.leaf_rows, rows
    return previous


cdef struct memory_t:
    char *data
    size_t size


cdef char *reserve(memory_t *memory, size_t size) except NULL nogil:
    """At least `size` bytes, of no set content. Python allocates them, so tracemalloc sees them."""
    if size > memory.size or memory.data == NULL:
        with gil:
            PyMem_Free(memory.data)
            memory.data, memory.size = <char *>PyMem_Malloc(size), size
            if memory.data == NULL:
                raise MemoryError(f"The search could not allocate {size:,} bytes.")
    return memory.data


@cython.final
@cython.internal
cdef class Searcher:
    """One thread's workspace, and the `Goal` of its searches."""
    cdef search_t state
    cdef memory_t codes, weights, counts, survivors, x_tile, y_tile

    def __dealloc__(self):
        PyMem_Free(self.codes.data)
        PyMem_Free(self.weights.data)
        PyMem_Free(self.counts.data)
        PyMem_Free(self.survivors.data)
        PyMem_Free(self.x_tile.data)
        PyMem_Free(self.y_tile.data)

    cdef int prepare(self, goal, Py_ssize_t n, int size, bint weighted) except -1:
        """Set the goal, and make room for samples of up to `n` values of `size` bytes."""
        require(0 < n < INT32_MAX, "too few or too many rows")
        cdef search.goal_t *aim = &self.state.goal
        aim.loss, aim.tolerance = read_loss(field(goal, 0)), field(goal, 3)
        aim.sides[0], aim.sides[1] = <bint>field(goal, 1), <bint>field(goal, 2)
        require(aim.sides[0] or aim.sides[1], "no direction is allowed")
        reserve(&self.codes, n)
        if weighted:
            reserve(&self.weights, n * sizeof(double))
        cdef workspace_t *work = &self.state.work
        reserve(&self.counts, lay_out_counts(work, NULL, n, weighted))
        lay_out_counts(work, self.counts.data, n, weighted)
        if n < FEW_ROWS:
            reserve(&self.survivors, lay_out_survivors(work, NULL, n, n, size, weighted))
        return 0

    cdef bint read(self, const labels_t *labels, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        """Decode the labels of `n` rows from `first`. Returns False if one is invalid."""
        cdef uint8_t *codes = <uint8_t *>self.codes.data
        cdef double *weights = <double *>self.weights.data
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
        s.sample.x = x
        for _ in range(2):
            if not start_search(s, least, ceiling):
                break
            size = lay_out_survivors(&s.work, NULL, x.length, s.survivors, x.size, weighted)
            reserve(&self.survivors, size)
            lay_out_survivors(&s.work, self.survivors.data, x.length, s.survivors, x.size, weighted)
            if finish_search(s):
                break
            least = s.found.least
        return 0

    cdef int run_and_compare(self, column_t x) except -1 nogil:
        """As `run`. If a constant rule wins, see whether the other direction would beat it."""
        cdef search_t *s = &self.state
        self.run(x, INFINITY)
        cdef found_t found = s.found
        cdef search.goal_t goal = s.goal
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
    cdef search.rule_t rule = found.rule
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
    cdef int64_t[::1] words = array.view(INT64)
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


cdef int turn_round(matrix_columns_t *tile, Py_ssize_t width, memory_t *memory) except -1 nogil:
    """Copy `width` columns that share cache lines, so that each line is read only once."""
    # An odd number of cache lines keeps the columns out of each other's way in the cache.
    cdef Py_ssize_t pitch = (tile.first.length * tile.first.size + 63) // 64 * 64 | 64
    if width > 1 and llabs(tile.step) < llabs(tile.first.stride):
        turn_tile(&tile.first, tile.step, width, reserve(memory, width * pitch), pitch)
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
            turn_round(&x_tile, width, &searcher.x_tile)
            if not shared:
                y_tile.first, y_tile.step = column_at(ys, start), ys.step
                turn_round(&y_tile, width, &searcher.y_tile)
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
