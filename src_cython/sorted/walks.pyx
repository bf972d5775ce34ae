"""Walks along the sorted labels: the chance of as good a cut, and the cuts that are ruled out."""

from libc.stdint cimport INT32_MAX, int64_t, uint8_t

from erm_fast._kernels.common.checks cimport require

import numpy as np

# A state of less mass is absorbed, which errs on the safe side and keeps clear of subnormals.
cdef double LEAST_MASS = 1e-300
# Losses this close, in proportion, count as equal, which is the safe side too.
cdef double SAME_LOSS = 1e-12


def absorbed_mass(
    int n0, int n1, const int64_t[::1] cuts, double fp_cost, double fn_cost, double loss,
    bint two_sided,
):
    """The chance that, with the labels shuffled, some cut has at most this loss.

    `cuts` holds the rising numbers of rows that can lie below a cut. None allows them all.
    """
    require(0 < n0 and 0 < n1 and <int64_t>n0 + n1 < INT32_MAX, "a class is empty or too large")
    cdef double[:, ::1] masses = np.zeros((2, n1 + 3))
    # mass[j]: the chance that the rows so far hold j positives, and no cut was as good.
    cdef double *mass = &masses[0, 1]
    cdef double *after = &masses[1, 1]
    cdef double absorbed = 0, share, bound = loss + loss * SAME_LOSS
    cdef int n = n0 + n1, low = 0, high = 0, rows, j
    cdef Py_ssize_t next_cut = 0
    cdef bint is_cut = True
    with nogil:
        mass[0] = 1
        for rows in range(n + 1):
            if cuts is not None:
                while next_cut < cuts.shape[0] and cuts[next_cut] < rows:
                    next_cut += 1
                is_cut = next_cut < cuts.shape[0] and cuts[next_cut] == rows
            while low <= high and (
                mass[low] < LEAST_MASS
                or is_cut and fp_cost * (n0 - rows + low) + fn_cost * low <= bound
            ):
                absorbed += mass[low]
                low += 1
            while low <= high and (
                mass[high] < LEAST_MASS
                or is_cut and two_sided and fp_cost * (rows - high) + fn_cost * (n1 - high) <= bound
            ):
                absorbed += mass[high]
                high -= 1
            if low > high or rows == n:
                break
            mass[low - 1] = 0
            mass[high + 1] = 0
            low = max(low, rows + 1 - n0)
            high = min(high + 1, n1)
            share = 1.0 / (n - rows)
            for j in range(low, high + 1):
                after[j] = (mass[j] * (n0 - rows + j) + mass[j - 1] * (n1 - j + 1)) * share
            mass, after = after, mass
    return 1.0 if low > high else min(absorbed, 1.0)


cdef inline Py_ssize_t first_reaching(
    const int64_t[::1] rising, Py_ssize_t start, int64_t target
) noexcept nogil:
    """The first position from `start` that holds at least `target`, or the length."""
    cdef Py_ssize_t stop = start, step = 1, middle
    while stop < rising.shape[0] and rising[stop] < target:
        start = stop + 1
        stop = min(stop + step, rising.shape[0])
        step = 2 * step
    while start < stop:
        middle = (start + stop) >> 1
        if rising[middle] < target:
            start = middle + 1
        else:
            stop = middle
    return start


def rejected_runs(
    const int64_t[::1] bad not None, const int64_t[::1] good not None,
    const int64_t[::1] firsts not None, const int64_t[::1] lasts not None, boundary,
):
    """For each run of cuts, whether the walk upwards from every one reaches the `Boundary`.

    `bad` and `good` are the running totals of those labels at each cut.
    """
    cdef const int64_t[::1] most_good = boundary.good, least_bad = boundary.bad
    cdef Py_ssize_t m = bad.shape[0], runs = firsts.shape[0], run, cut, k
    require(good.shape[0] == m and lasts.shape[0] == runs, "the totals or the runs are ragged")
    require(most_good.shape[0] == least_bad.shape[0], "the boundary is ragged")
    for run in range(runs):
        require(0 <= firsts[run] <= lasts[run] < m, "a run is out of range")
    result = np.zeros(runs, bool)
    cdef uint8_t[::1] rejected = result
    cdef int64_t met
    with nogil:
        for run in range(runs):
            k = 0
            cut = lasts[run]
            while k < least_bad.shape[0]:
                cut = first_reaching(bad, cut, bad[lasts[run]] + least_bad[k])
                if cut == m:
                    break
                met = good[cut] - good[firsts[run]]
                if met <= most_good[k]:
                    rejected[run] = True
                    break
                k = first_reaching(most_good, k, met)
    return result
