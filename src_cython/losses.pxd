cdef extern from "losses.h" nogil:
    ctypedef struct loss_t:
        int formula
        double a, b
    double loss_at(loss_t, double tp, double fp, double fn, double tn)
