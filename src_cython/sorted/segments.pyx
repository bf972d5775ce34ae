"""The price of every pair of cuts in a piecewise-constant labelling, in one linear pass."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.sums cimport sum_add, sum_t, sum_value

import numpy as np

from erm_fast._utils.kernel_types import PairedCuts


def pair_cuts(
    const double[::1] neg not None, const double[::1] pos not None, bint first_label,
    bint last_label,
):
    """Dissolve the runs of equal majority between two fixed end labels.

    A run worth no more than either neighbour is flipped into them, which removes the two
    `cuts` at its ends at the price of its worth. The dearest j pairs are the best 2j cuts,
    where among equal prices the later pair ranks higher.
    """
    cdef Py_ssize_t m = neg.shape[0], i, top = 0, found = 0, runs = 1
    require(pos.shape[0] == m, "the classes differ in length")
    cdef int64_t[::1] starts = np.empty(m + 3, np.int64)
    cdef double[:, ::1] sums = np.empty((m + 3, 2))
    cdef sum_t *worth = <sum_t *>&sums[0, 0]
    cut_array = np.empty((m // 2 + 2, 2), np.int64)
    price_array = np.empty(m // 2 + 2)
    cdef int64_t[:, ::1] cuts = cut_array
    cdef double[::1] prices = price_array
    cdef sum_t total = sum_t(0, 0)
    cdef double margin, same, price
    cdef int label = first_label, changes
    with nogil:
        worth[0] = total
        for i in range(m):
            margin = pos[i] - neg[i]
            changes = (margin != 0) & ((margin > 0) != label)
            label ^= changes
            starts[runs] = i
            runs += changes
            same = 1 - changes
            total = sum_t(total.rounded * same, total.lost * same)
            sum_add(&total, fabs(margin))
            worth[runs - 1] = total
        if label != last_label:
            starts[runs] = m
            runs += 1
        # The stack of runs, in place, falls in worth from the bottom up. The first and the last
        # run hold the end labels, so they count as priceless.
        for i in range(1, runs):
            top += 1
            starts[top] = starts[i]
            worth[top] = worth[i]
            while top >= 2:
                price = sum_value(&worth[top - 1])
                if i < runs - 1 and price > sum_value(&worth[top]):
                    break
                cuts[found, 0] = starts[top - 1]
                cuts[found, 1] = starts[top]
                prices[found] = price
                found += 1
                sum_add(&worth[top - 2], sum_value(&worth[top]) - price)
                top -= 2
    return PairedCuts(cut_array[:found], price_array[:found], starts[1] if top else -1)
