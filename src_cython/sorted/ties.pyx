"""The blocks of tied values in each entry of a table, and its area under the ROC curve."""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, block_at, column_t, is_missing, open_column, read_keys,
)
from erm_fast._kernels.common.labels cimport POSITIVE, labels_t, open_labels, read_labels
from erm_fast._kernels.common.memory cimport Memory

import numpy as np

from erm_fast._utils.kernel_types import TiedBlocks


cdef extern from "tree/key_sort.h" nogil:
    ctypedef struct keyed_t:
        int64_t key
        uint32_t item
    void sort_by_key(keyed_t *items, keyed_t *spare, size_t count)


cpdef enum TieSearch:
    NO_TIES, PROBED_TIES, ALL_TIES

cdef enum:
    # A probe looks at this many rows and a sixteenth of all, up to the most.
    LEAST_PROBED = 32
    MOST_PROBED = 255


cdef bint repeats_a_value(column_t x) noexcept nogil:
    """Whether two of a few evenly spaced rows are equal."""
    cdef int64_t keys[BLOCK]
    cdef uint8_t slots[16 * (MOST_PROBED + 1)]  # one more than a place in `keys`, or 0
    cdef int count = min(x.length, LEAST_PROBED + x.length // 16, <Py_ssize_t>MOST_PROBED), i
    cdef int bits = 10 if count <= 64 else 12
    cdef uint64_t slot
    x.stride *= x.length // count
    read_keys(&x, 0, count, keys)
    memset(slots, 0, 1 << bits)
    for i in range(count):
        if is_missing(&x, keys[i]):
            continue
        slot = <uint64_t>keys[i] * 0x9E3779B97F4A7C15ULL >> (64 - bits)
        while slots[slot]:
            if keys[slots[slot] - 1] == keys[i]:
                return True
            slot = (slot + 1) & ((1 << bits) - 1)
        slots[slot] = i + 1
    return False


@cython.final
@cython.internal
cdef class Scanner:
    """Sorts one entry at a time, and collects the blocks of all."""
    cdef Memory memory  # behind `items` and `masses`
    cdef keyed_t *items  # the entry's usable rows, sorted
    cdef double *masses  # by item: its weight, with a minus sign for a negative
    cdef Py_ssize_t count  # of the items
    cdef int64_t[::1] bounds  # the first `filled` are in use
    cdef Py_ssize_t filled

    def __cinit__(self):
        self.memory = Memory()
        self.bounds = np.empty(64, np.int64)

    cdef int sort(self, column_t *x, labels_t *labels, Py_ssize_t first) except -1 nogil:
        """The labels of `x` start at row `first`."""
        cdef int64_t keys[BLOCK]
        cdef uint8_t codes[BLOCK]
        cdef double weights[BLOCK]
        cdef Py_ssize_t n = x.length, start = 0, count = 0
        cdef int size, i
        self.items = <keyed_t *>self.memory.reserve(n * (2 * sizeof(keyed_t) + sizeof(double)))
        self.masses = <double *>(self.items + 2 * n)
        while start < n:
            size = block_at(start, n)
            read_keys(x, start, size, keys)
            read_labels(labels, first + start, size, NULL, codes, weights)
            for i in range(size):
                self.items[count] = keyed_t(keys[i], <uint32_t>count)
                self.masses[count] = (weights[i] if labels.weighted else 1) * (2 * codes[i] - 1)
                count += codes[i] <= POSITIVE and not is_missing(x, keys[i])
            start += BLOCK
        sort_by_key(self.items, self.items + n, count)
        self.count = count
        return 0

    cdef int collect(self) except -1 nogil:
        """Add the blocks of more than one row. The weights must be counts."""
        cdef Py_ssize_t i
        cdef int64_t start = 0, stop = 0
        if self.filled + 2 * self.count > self.bounds.shape[0]:
            with gil:
                self.bounds = np.resize(self.bounds, 2 * (self.filled + self.count))
        for i in range(self.count):
            stop += <int64_t>abs(self.masses[self.items[i].item])
            if i + 1 == self.count or self.items[i + 1].key != self.items[i].key:
                self.bounds[self.filled] = start
                self.bounds[self.filled + 1] = stop
                self.filled += 2 * (stop - start > 1)
                start = stop
        return 0

    cdef double area(self) noexcept nogil:
        """With high values as positive. -1 without both classes."""
        cdef double n0 = 0, n1 = 0, negatives = 0, positives = 0, below = 0, area = 0, mass
        cdef Py_ssize_t i
        for i in range(self.count):
            n0 += max(-self.masses[i], 0)
            n1 += max(self.masses[i], 0)
        if n0 == 0 or n1 == 0:
            return -1
        for i in range(self.count):
            mass = self.masses[self.items[i].item]
            negatives += max(-mass, 0)
            positives += max(mass, 0)
            if i + 1 == self.count or self.items[i + 1].key != self.items[i].key:
                area += positives / n1 * ((below + negatives / 2) / n0)
                below += negatives
                negatives = 0
                positives = 0
        return min(area, 1)


def tied_blocks(
    x, y, weights, pair, const int64_t[::1] starts not None,
    const uint8_t[::1] searches not None, bint with_areas,
):
    """The `TiedBlocks` of the runs between `starts`, in each row of the (k, n) array `x`.

    `y` is (n,), or (k, n) to give each its own labels. `searches` has each entry's `TieSearch`.
    """
    cdef column_t column, run
    cdef labels_t labels
    cdef Py_ssize_t runs = starts.shape[0] - 1, k = len(x), j, g, entry, before
    require(x.ndim == 2 and k > 0 and y.shape in (x.shape, x.shape[1:]), "x and y differ in shape")
    first_labels = y[0] if y.ndim > 1 else y
    _held = open_column(x[0], &column), open_labels(first_labels, weights, pair, &labels)
    cdef Py_ssize_t x_step = x.strides[0], y_step = y.strides[0] if y.ndim > 1 else 0
    require(runs > 0 and searches.shape[0] == k * runs, "the searches do not match the entries")
    for g in range(runs):
        require(0 <= starts[g] < starts[g + 1] <= column.length < INT32_MAX, "a run is wrong")
    count_array, area_array = np.zeros(k * runs, np.int64), np.zeros(k * runs)
    cdef int64_t[::1] counts = count_array
    cdef double[::1] areas = area_array
    cdef Scanner scanner = Scanner()
    cdef bint is_tied
    with nogil:
        for j in range(k):
            if j:
                column.data += x_step
                labels.y.data += y_step
            for g in range(runs):
                entry = j * runs + g
                run = column
                run.data += starts[g] * column.stride
                run.length = starts[g + 1] - starts[g]
                is_tied = searches[entry] == ALL_TIES or (
                    searches[entry] == PROBED_TIES and repeats_a_value(run)
                )
                if is_tied or with_areas:
                    scanner.sort(&run, &labels, starts[g])
                if is_tied:
                    before = scanner.filled
                    scanner.collect()
                    counts[entry] = (scanner.filled - before) // 2
                if with_areas:
                    areas[entry] = scanner.area()
    return TiedBlocks(count_array, np.array(scanner.bounds)[:scanner.filled], area_array)
