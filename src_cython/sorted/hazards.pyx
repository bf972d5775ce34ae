"""Cox's hazard ratio between the two sides of a cut, with Efron's handling of tied times."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require

import numpy as np

cdef enum:
    LANES = 2  # sums that are kept apart, so that the compiler may vectorise them
    MOST_STEPS = 200

# No step of Newton's method up to this length, in the log of the ratio, can overshoot for good.
cdef double LONGEST_STEP = 0.8
# The error after a step is about its square.
cdef double LAST_STEP = 1e-6


cdef void add_chances(
    const double *odds, int64_t count, double ratio, double *mean, double *variance
) noexcept nogil:
    """The moments of the high side's events. `odds` is padded with infinities."""
    cdef double chances[LANES]
    cdef double squares[LANES]
    cdef double chance
    cdef const double *end = odds + count
    cdef int lane
    for lane in range(LANES):
        chances[lane], squares[lane] = 0, 0
    while odds < end:
        for lane in range(LANES):
            chance = ratio / (ratio + odds[lane])
            chances[lane] += chance
            squares[lane] += chance * chance
        odds += LANES
    mean[0] = chances[0] + chances[1]
    variance[0] = mean[0] - (squares[0] + squares[1])


cdef double solve(double *odds, int64_t count, int64_t observed) noexcept nogil:
    """The ratio r at which the chances r / (r + odds) add up to `observed`."""
    cdef double ratio = 1, expected, variance, step
    cdef int lane
    for lane in range(LANES):
        odds[count + lane] = INFINITY
    for _ in range(MOST_STEPS):
        add_chances(odds, count, ratio, &expected, &variance)
        step = (observed - expected) / variance
        step = max(-LONGEST_STEP, min(step, LONGEST_STEP))
        # This is close enough to exp(step), and is the same on every platform.
        ratio *= (2 + step) / (2 - step)
        if fabs(step) < LAST_STEP:
            break
    return ratio


@cython.final
cdef class RiskSets:
    """Who is at risk at each time. A row's code is twice the rank of its time, plus its event."""

    def __cinit__(self, const int64_t[::1] codes not None, const int64_t[::1] counts):
        cdef Py_ssize_t n = codes.shape[0], row
        cdef int64_t greatest = 0, count
        require(counts is None or counts.shape[0] == n, "the counts do not match the rows")
        for row in range(n):
            require(0 <= codes[row] < 2 * n + 2, "a code is out of range")
            require(counts is None or 0 < counts[row] <= INT32_MAX, "a count is out of range")
            greatest = max(greatest, codes[row])
        self.codes, self.counts = codes, counts
        self.totals = np.zeros((greatest | 1) + 1, np.int64)
        for row in range(n):
            count = 1 if counts is None else counts[row]
            self.totals[codes[row]] += count
            self.events += count * (codes[row] & 1)
        require(self.events <= INT32_MAX, "there are too many events")

    cdef size_t room(self) noexcept nogil:
        """The bytes in which `tally` and `hazard_ratio` work."""
        return self.totals.shape[0] * sizeof(int64_t) + (self.events + LANES) * sizeof(double)

    cdef void tally(
        self, Py_ssize_t start, int count, const int64_t *keys, int64_t threshold, char *room
    ) noexcept nogil:
        """Count the next rows, of which those with keys from `threshold` up are the high side."""
        cdef int64_t *highs = <int64_t *>room
        cdef const int64_t *codes = &self.codes[start]
        cdef int i
        if start == 0:
            memset(highs, 0, self.totals.shape[0] * sizeof(int64_t))
        if self.counts is None:
            for i in range(count):
                highs[codes[i]] += keys[i] >= threshold
        else:
            for i in range(count):
                highs[codes[i]] += (keys[i] >= threshold) * self.counts[start + i]

    cdef double hazard_ratio(self, char *room) noexcept nogil:
        """That of the high side against the low, once every row is in the tally.

        Only events at which both sides are at risk count. If one side has them all, the likelihood
        is monotone, and the ratio is 0 or infinite. If there are none, it is NaN.
        """
        cdef Py_ssize_t size = self.totals.shape[0], time
        cdef const int64_t *highs = <int64_t *>room
        cdef const int64_t *totals = &self.totals[0]
        cdef double *odds = <double *>(highs + size)
        cdef int64_t at_risk = 0, high = 0, terms = 0, observed = 0, events, high_events, k
        for time in range(size // 2 - 1, -1, -1):
            events, high_events = totals[2 * time + 1], highs[2 * time + 1]
            at_risk += totals[2 * time] + events
            high += highs[2 * time] + high_events
            if high == 0 or high == at_risk:
                continue
            observed += high_events
            # The first term is written even with no event, which spares a branch.
            odds[terms] = <double>(at_risk - high) / high
            # Efron: each of the tied events takes an equal share of them all out of the risk set.
            for k in range(1, events):
                odds[terms + k] = (
                    (<double>(at_risk - high) * events - <double>k * (events - high_events))
                    / (<double>high * events - <double>k * high_events)
                )
            terms += events
        if observed == 0 or observed == terms:
            return NAN if terms == 0 else INFINITY if observed else 0
        return solve(odds, terms, observed)
