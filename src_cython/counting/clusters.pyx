"""The losses of many hypotheses, summed within each cluster of rows."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport Buffer, open_buffer
from erm_fast._kernels.common.memory cimport Memory

import numpy as np


@cython.final
cdef class ClusteredRows:
    """Rows with their clusters' `numbers`, or -1 for none. Clusters of one size are counted
    together, so numbering them by size is quickest."""

    cdef int32_t[::1] numbers  # a copy, which no other thread can change
    cdef uint32_t[::1] rows  # those of the first cluster, then of the next
    cdef int64_t[::1] starts  # of each cluster in `rows`, and the end
    cdef Py_ssize_t count  # of the clusters

    def __cinit__(self, numbers, Py_ssize_t count):
        require(0 < count <= len(numbers) < INT32_MAX, "there are no clusters, or too many rows")
        self.numbers = np.array(numbers, np.int32)
        self.rows = np.zeros(len(numbers) + ROWS_AHEAD, np.uint32)
        self.starts = np.zeros(count + 2, np.int64)
        self.count = count
        cdef Py_ssize_t n = self.numbers.shape[0], i
        cdef const int32_t *number = &self.numbers[0]
        cdef uint32_t *rows = &self.rows[0]
        cdef int64_t *starts = &self.starts[0]
        for i in range(n):
            require(-1 <= number[i] < count, "a cluster is out of range")
            if number[i] >= 0:
                starts[number[i] + 2] += 1
        for i in range(count):
            require(starts[i + 2] > 0, "a cluster is empty")
            starts[i + 2] += starts[i + 1]
        # starts[c + 1] is cluster c's cursor, and so it ends as the start of the next.
        for i in range(n):
            if number[i] >= 0:
                rows[starts[number[i] + 1]] = i
                starts[number[i] + 1] += 1

    def add_losses(
        self, const double[:, ::1] losses not None, const int64_t[::1] rows not None,
        double[:, ::1] sums not None,
    ):
        """Add losses[k, i] to sums[k, c], where c is the cluster of rows[i]."""
        cdef Py_ssize_t n = rows.shape[0], k, i
        require(losses.shape[1] == n, "the losses do not match")
        require(sums.shape[0] == losses.shape[0] and sums.shape[1] == self.count, "wrong sums")
        cdef int32_t[::1] clusters = np.empty(n, np.int32)
        for i in range(n):
            k = rows[i]
            require(0 <= k < self.numbers.shape[0] and self.numbers[k] >= 0, "a row has no cluster")
            clusters[i] = self.numbers[k]
        with nogil:
            for k in range(losses.shape[0]):
                for i in range(n):
                    sums[k, clusters[i]] += losses[k, i]

    def count_errors(self, list blocks not None, labels, bint each):
        """Compare blocks of (k, n) predictions, of one byte each, with labels of their dtype.

        With `each`, returns every hypothesis's error rate in every cluster, as (K, clusters).
        Otherwise returns the sums of those rates and of their squares, as (2, K).
        """
        cdef Py_ssize_t n = self.numbers.shape[0], size = 0, first, j
        require(labels.shape == (n,) and labels.itemsize == 1, "the labels do not match")
        cdef uint8_t cap = 1 if labels.dtype == bool else 255
        cdef const uint8_t[::1] truth = np.minimum(labels.view(np.uint8), np.uint8(cap))
        cdef list held = []
        cdef Buffer block
        cdef bint is_across = False
        for values in blocks:
            require(values.shape[1:] == (n,) and values.dtype == labels.dtype, "a block is wrong")
            is_across = len(blocks) == 1 and values.strides[0] == 1 < values.strides[1]
            is_across &= len(values) > 1  # one hypothesis is quicker to copy
            held.append(open_buffer(values if is_across else with_adjacent_rows(values)))
            size += len(values)
        cdef Memory pointers = Memory(), packed = Memory()
        cdef const uint8_t **lines = <const uint8_t **>pointers.reserve(
            (size + LANES) * sizeof(void *)
        )
        cdef uint64_t *words = NULL
        if not is_across:
            words = <uint64_t *>packed.reserve(n * sizeof(uint64_t))
        cdef errors_t errors = errors_t(words, NULL, &truth[0], 0, n, 0, cap)
        cdef Py_ssize_t k = 0, step = MAX_ACROSS if is_across else LANES
        for block in held:
            errors.stride = block.view.strides[1]
            for j in range(block.view.shape[0]):
                lines[k] = <const uint8_t *>block.view.buf + j * block.view.strides[0]
                k += 1
        for j in range(LANES):
            lines[size + j] = &truth[0]
        result = np.zeros((size, self.count)) if each else np.zeros((2, size))
        cdef double[:, ::1] out = result
        with nogil:
            for j in range((size + step - 1) // step):
                first = j * step
                errors.first = lines[first]
                errors.width = min(size - first, step)
                if not is_across:
                    pack_lines(lines + first, &truth[0], n, cap, words)
                if each:
                    self.write_rates(&errors, &out[first, 0])
                else:
                    self.sum_rates(&errors, &out[0, first], &out[1, first])
        return result

    cdef inline int64_t size_of(self, Py_ssize_t cluster) noexcept nogil:
        return self.starts[cluster + 1] - self.starts[cluster]

    cdef void find_rates(
        self, const errors_t *errors, Py_ssize_t cluster, double *rates
    ) noexcept nogil:
        cdef uint32_t counts[MAX_ACROSS]
        cdef uint32_t squares[MAX_ACROSS]
        cdef int64_t start = self.starts[cluster], stop = self.starts[cluster + 1]
        cdef double rows = stop - start
        cdef int j, size, runs
        for j in range(errors.width):
            rates[j] = 0
        while start < stop:
            size = min(stop - start, <int64_t>MAX_RUN)
            runs = min((stop - start) // size, <int64_t>MAX_RUNS)
            sum_runs(errors, &self.rows[start], runs, size, counts, squares)
            for j in range(errors.width):
                rates[j] += counts[j]
            start += runs * size
        for j in range(errors.width):
            rates[j] /= rows

    cdef void write_rates(self, const errors_t *errors, double *out) noexcept nogil:
        cdef double rates[MAX_ACROSS]
        cdef Py_ssize_t cluster, j
        for cluster in range(self.count):
            self.find_rates(errors, cluster, rates)
            for j in range(errors.width):
                out[j * self.count + cluster] = rates[j]

    cdef void sum_rates(
        self, const errors_t *errors, double *totals, double *total_squares
    ) noexcept nogil:
        cdef uint32_t counts[MAX_ACROSS]
        cdef uint32_t squares[MAX_ACROSS]
        cdef double rates[MAX_ACROSS]
        cdef Py_ssize_t cluster = 0
        cdef int64_t size
        cdef int j, runs
        for j in range(errors.width):
            totals[j] = 0
            total_squares[j] = 0
        while cluster < self.count:
            size = self.size_of(cluster)
            runs = 1
            if size > MAX_RUN:
                self.find_rates(errors, cluster, rates)
                for j in range(errors.width):
                    totals[j] += rates[j]
                    total_squares[j] += rates[j] * rates[j]
            else:
                while (
                    runs < MAX_RUNS and cluster + runs < self.count
                    and self.size_of(cluster + runs) == size
                ):
                    runs += 1
                sum_runs(errors, &self.rows[self.starts[cluster]], runs, size, counts, squares)
                for j in range(errors.width):
                    totals[j] += counts[j] / <double>size
                    total_squares[j] += squares[j] / <double>(size * size)
            cluster += runs


cdef with_adjacent_rows(values):
    return values if values.strides[1] == 1 else np.ascontiguousarray(values)
