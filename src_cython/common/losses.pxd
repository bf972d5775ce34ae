cimport erm_fast._kernels.common.cpu


cdef extern from "common/losses.h" nogil:
    ctypedef struct loss_t:
        int formula
        double a, b
    double loss_at(loss_t, double tp, double fp, double fn, double tn)
    bint fit_loss(loss_t *, double negatives, double positives, int mass_bits)
    ctypedef struct cells_t:
        const double *tp
        const double *fp
        const double *fn
        const double *tn
    int score_all(loss_t, cells_t, int count, double *losses)
    double least_of(const double *losses, int count, double least)


cdef loss_t read_loss(loss) except *
