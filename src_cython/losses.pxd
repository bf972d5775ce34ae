cdef extern from "losses.h" nogil:
    ctypedef struct loss_t:
        int formula
        double a, b
    double loss_at(loss_t, double tp, double fp, double fn, double tn)
    bint fit_loss(loss_t *, double negatives, double positives, int mass_bits)
