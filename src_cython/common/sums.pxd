cimport erm_fast._kernels.common.cpu


cdef extern from "common/sums.h" nogil:
    ctypedef struct sum_t:
        double rounded, lost
    void sum_add(sum_t *sum, double term)
    double sum_value(const sum_t *sum)
