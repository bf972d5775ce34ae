cdef extern from "sums.h" nogil:
    ctypedef struct sum_t:
        double rounded, lost
    void sum_add(sum_t *sum, double term)
    double sum_value(const sum_t *sum)
