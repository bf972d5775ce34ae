cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class RiskSets:
    cdef const int64_t[::1] codes  # of each row: twice the rank of its time, plus its event
    cdef const int64_t[::1] counts  # how many subjects each row stands for; None for one each
    cdef int64_t[::1] totals  # the subjects with each code
    cdef int64_t events  # in all

    cdef size_t room(self) noexcept nogil
    cdef void tally(
        self, Py_ssize_t start, int count, const int64_t *keys, int64_t threshold, char *room
    ) noexcept nogil
    cdef double hazard_ratio(self, char *room) noexcept nogil
