"""The best standardised sum over the cuts, for each of many shuffles of the scores.

The k-th shuffle depends only on the scores, the seed and k, so threads can share them out.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from erm_fast._kernels.common.checks cimport require

import numpy as np

cdef enum:
    BATCH = 16  # shuffles that follow on from one another

SHUFFLE_BATCH = BATCH


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t next_bits(uint64_t *state) noexcept nogil:
    """Steele, Lea and Flood's SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    return mix(state[0])


cdef inline uint32_t below(uint32_t limit, uint32_t bits, uint64_t *state) noexcept nogil:
    """Exactly uniform, by Lemire's method, which seldom needs more than the given bits."""
    cdef uint64_t product = <uint64_t>bits * limit
    while <uint32_t>product < limit and <uint32_t>product < (<uint32_t>0 - limit) % limit:
        product = (next_bits(state) >> 32) * limit
    return product >> 32


cdef inline double draw(
    double *deck, uint32_t place, uint32_t n, uint32_t bits, uint64_t *state
) noexcept nogil:
    """One step of Fisher and Yates's shuffle."""
    cdef double *other = deck + place + below(n - place, bits, state)
    cdef double score = other[0]
    other[0] = deck[place]
    deck[place] = score
    return score


@cython.final
cdef class Shuffles:
    """The statistic of a cut above m rows is the sum of their `scores`, times `factors[m - 1]`."""

    cdef const double[::1] scores, factors
    cdef double[::1] deck  # the scores in their latest order
    cdef double[::1] path  # the latest statistic of each cut, by the rows below it
    cdef uint64_t seed, state

    def __cinit__(
        self, const double[::1] scores not None, const double[::1] factors not None, uint64_t seed
    ):
        require(0 < factors.shape[0] < scores.shape[0] <= INT32_MAX, "the cuts do not fit the rows")
        self.scores, self.factors, self.seed = scores, factors, seed
        self.deck, self.path = np.empty(scores.shape[0]), np.zeros(factors.shape[0] + 1)

    cdef double shuffle(self, int64_t number) noexcept nogil:
        """Fill `path`, and return its maximum. Within a batch, the numbers must come in order."""
        cdef uint32_t n = self.scores.shape[0], steps = self.factors.shape[0], pair, i
        cdef double *deck = &self.deck[0]
        cdef double *path = &self.path[1]
        cdef const double *factors = &self.factors[0]
        if number % BATCH == 0:
            memcpy(deck, &self.scores[0], n * sizeof(double))
            self.state = mix(self.seed + mix(number))
        cdef uint64_t state = self.state, bits
        cdef double total = 0, most = 0, first, second
        for pair in range(steps // 2):
            i, bits = 2 * pair, next_bits(&state)
            total += draw(deck, i, n, <uint32_t>bits, &state)
            first = fabs(total) * factors[i]
            total += draw(deck, i + 1, n, bits >> 32, &state)
            second = fabs(total) * factors[i + 1]
            path[i], path[i + 1] = first, second
            most = max(most, max(first, second))
        if steps % 2:
            i, bits = steps - 1, next_bits(&state)
            path[i] = fabs(total + draw(deck, i, n, <uint32_t>bits, &state)) * factors[i]
            most = max(most, path[i])
        self.state = state
        return most

    def maxima(self, int64_t start, int64_t stop):
        """The greatest statistic of each shuffle from `start`, the first of a batch, to `stop`."""
        require(0 <= start <= stop and start % BATCH == 0, "the shuffles must start a batch")
        result = np.empty(stop - start)
        cdef double[::1] maxima = result
        cdef int64_t number
        with nogil:
            for number in range(start, stop):
                maxima[number - start] = self.shuffle(number)
        return result

    def tally(
        self, int64_t start, int64_t stop, const uint32_t[::1] cuts not None,
        const int64_t[:, ::1] spans not None, const double[::1] levels not None, int64_t enough,
        int64_t[::1] reached not None, int64_t[::1] tried not None,
    ):
        """For each test, count the shuffles in which one of its `cuts[span]` reaches its level.

        A test stops once `reached` is `enough`, and `tried` then holds the shuffles that it took.
        """
        cdef Py_ssize_t tests = levels.shape[0], count = 0, test, i, kept
        require(0 <= start <= stop and start % BATCH == 0, "the shuffles must start a batch")
        require(
            spans.shape[0] == reached.shape[0] == tried.shape[0] == tests and spans.shape[1] == 2,
            "the tests are ragged",
        )
        cdef int64_t[::1] running = np.empty(tests, np.int64)
        cdef int64_t number, cut, end
        for test in range(tests):
            if reached[test] >= enough:
                continue
            require(0 <= spans[test, 0] <= spans[test, 1] <= cuts.shape[0], "a span is wrong")
            for cut in range(spans[test, 0], spans[test, 1]):
                require(cuts[cut] < self.path.shape[0], "a cut is out of range")
            running[count] = test
            count += 1
        cdef const double *path = &self.path[0]
        cdef double most, level
        with nogil:
            for number in range(start, stop):
                if not count:
                    break
                most, kept = self.shuffle(number), 0
                for i in range(count):
                    test = running[i]
                    level = levels[test]
                    if most >= level:
                        cut, end = spans[test, 0], spans[test, 1]
                        while cut < end and path[cuts[cut]] < level:
                            cut += 1
                        reached[test] += cut < end
                    tried[test] = number + 1
                    running[kept] = test
                    kept += reached[test] < enough
                count = kept
