"""The search of rows in memory: of one column, of many columns, and of many groups."""

cimport cython
from libc.math cimport INFINITY, frexp
from libc.stdint cimport int64_t
from libc.stdlib cimport llabs

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport BLOCK, bit_length, block_at, column_t, open_column
from erm_fast._kernels.common.labels cimport INVALID, labels_t, open_labels, read_labels
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.common.tiles cimport transpose_tile
from erm_fast._kernels.search.search cimport Search, as_cut, found_t
from erm_fast._kernels.search.segments cimport rows_t

import numpy as np

cdef enum:
    TILE_BYTES = 1 << 22
    MAX_TILE_COLUMNS = 64
    INVALID_ROWS = -1
    BRIEF_ROWS = 512  # a search of fewer is not worth releasing the GIL for


cdef object found_dtype():
    """The dtype of a found_t, with the fields of its rule among its own."""
    cdef found_t entry
    nested = np.asarray(<found_t[:1]>&entry).dtype
    return np.dtype([
        field
        for name, form in nested.descr
        for field in (form if name == "rule" else [(name, form)])
    ])


FOUND = found_dtype()


cdef Search search_for(goal, Py_ssize_t n, bint weighted):
    cdef Search search = Search.__new__(Search)
    search.aim(goal)
    search.prepare(n, weighted)
    return search


cdef int read_classes(
    rows_t *rows, const labels_t *labels, Py_ssize_t first, Py_ssize_t n
) noexcept nogil:
    """Decode the labels and weights of `n` rows from `first`.

    Returns a number of bits that their mass stays below, or INVALID_ROWS.
    """
    cdef double heaviest = 1
    cdef Py_ssize_t start = 0, i
    cdef int unusual = 0, bits = 1
    while start < n:
        unusual |= read_labels(
            labels, first + start, block_at(start, n), NULL, rows.codes + start,
            rows.weights + start if labels.weighted else NULL,
        )
        if labels.weighted:
            for i in range(start, start + block_at(start, n)):
                heaviest = max(heaviest, rows.weights[i])
        start += BLOCK
    if unusual & 1 << INVALID:
        return INVALID_ROWS
    rows.unusual = unusual != 0
    if labels.weighted:
        frexp(heaviest, &bits)
    return bits + bit_length(n)


cdef inline int run_one(Search search, const labels_t *labels, Py_ssize_t first) except -1 nogil:
    """Search the sample, whose labels start at row `first`. Returns whether those are valid."""
    cdef int mass_bits = read_classes(&search.sample, labels, first, search.sample.x.length)
    if mass_bits != INVALID_ROWS:
        search.run(mass_bits, INFINITY)
    return mass_bits != INVALID_ROWS


@cython.binding(False)
def search_column(x, y, weights, pair, goal):
    """The `Cut` on one column, or None if a label or a weight is invalid."""
    cdef column_t column
    cdef labels_t labels
    _held = open_column(x, &column), open_labels(y, weights, pair, &labels)
    require(column.length == labels.y.length, "x and y differ in length")
    cdef Search search = search_for(goal, column.length, labels.weighted)
    cdef bint valid
    search.sample.x = column
    if column.length < BRIEF_ROWS:
        valid = run_one(search, &labels, 0)
    else:
        with nogil:
            valid = run_one(search, &labels, 0)
    if not valid:
        return None
    cdef bint with_ends = search.progress.goal.is_order_statistic
    return as_cut(&search.found, x.dtype, labels.weighted, with_ends)


def found_cut(found, Py_ssize_t index, dtype, bint weighted):
    """An entry of an array of FOUND, as a `Cut` on values of that dtype."""
    cdef found_t *entries
    _held = open_found(found, len(found), &entries)
    require(0 <= index < len(found), "no such entry")
    return as_cut(entries + index, dtype, weighted, False)


cdef object open_found(array, Py_ssize_t length, found_t **entries):
    require(array.dtype == FOUND and array.shape == (length,), "the output does not match")
    cdef int64_t[::1] words = array.view(np.int64)
    require(length > 0, "there is nothing to search")
    entries[0] = <found_t *>&words[0]
    return words


cdef struct matrix_columns_t:
    column_t first  # the first column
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
        tile.first.data = memory.data
        tile.first.stride = tile.first.size
        tile.step = pitch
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
    cdef Search search = search_for(goal, n, labels.weighted)
    cdef Memory x_memory = Memory(), y_memory = Memory()
    cdef double ceiling = INFINITY
    cdef int mass_bits = 0
    cdef Py_ssize_t row_bytes = xs.first.size + (0 if shared else labels.y.size)
    cdef Py_ssize_t tile = max(min(TILE_BYTES // (n * row_bytes), <Py_ssize_t>MAX_TILE_COLUMNS), 1)
    with nogil:
        if shared:
            mass_bits = read_classes(&search.sample, &labels, 0, n)
        while mass_bits != INVALID_ROWS and start < k:
            width = min(tile, k - start)
            x_tile = matrix_columns_t(column_at(xs, start), xs.step)
            transpose(&x_tile, width, x_memory)
            if not shared:
                y_tile = matrix_columns_t(column_at(ys, start), ys.step)
                transpose(&y_tile, width, y_memory)
            for j in range(width):
                if not shared:
                    labels.y = column_at(y_tile, j)
                    mass_bits = read_classes(&search.sample, &labels, 0, n)
                    if mass_bits == INVALID_ROWS:
                        break
                search.sample.x = column_at(x_tile, j)
                search.run(mass_bits, ceiling)
                found[start + j] = search.found
                if best_only:
                    ceiling = min(ceiling, search.found.least)
            start += width
    return mass_bits != INVALID_ROWS


cdef inline column_t column_at(matrix_columns_t matrix, Py_ssize_t j) noexcept nogil:
    matrix.first.data += j * matrix.step
    return matrix.first


def search_groups(x, y, weights, pair, goal, out, const int64_t[::1] starts not None):
    """As `search_columns`, for the rows from starts[g] up to starts[g + 1] of one column."""
    cdef column_t column
    cdef labels_t labels
    cdef found_t *found
    cdef Py_ssize_t k = starts.shape[0] - 1, longest = 0, g
    _held = open_column(x, &column), open_labels(y, weights, pair, &labels)
    _out = open_found(out, k, &found)
    require(column.length == labels.y.length, "x and y differ in length")
    for g in range(k):
        require(0 <= starts[g] < starts[g + 1] <= column.length, "a group is empty or out of range")
        longest = max(longest, starts[g + 1] - starts[g])
    cdef Search search = search_for(goal, longest, labels.weighted)
    cdef bint valid = True
    search.sample.x = column
    with nogil:
        for g in range(k):
            search.sample.x.data = column.data + starts[g] * column.stride
            search.sample.x.length = starts[g + 1] - starts[g]
            valid = run_one(search, &labels, starts[g])
            if not valid:
                break
            found[g] = search.found
    return valid
