from libc.math cimport INFINITY, frexp, ldexp

cimport erm_fast._kernels.common.cpu


cdef extern from "common/losses.h" nogil:
    cpdef enum Formula:
        LINEAR, RATES, F_SCORE, MATTHEWS, CORNER
    ctypedef struct loss_t:
        int formula
        double a, b
    double loss_at(loss_t, double tp, double fp, double fn, double tn)
    ctypedef struct cells_t:
        const double *tp
        const double *fp
        const double *fn
        const double *tn
    int score_all(loss_t, cells_t, int count, double *losses)
    double least_of(const double *losses, int count, double least)


cdef loss_t read_loss(loss) except *


cdef inline bint fit_loss "fit_loss"(
    loss_t *loss, double negatives, double positives, int mass_bits
) noexcept nogil:
    """Ready a loss for a sample whose mass is below 2^mass_bits. Returns whether it is defined."""
    cdef int bits, shift
    if not 0 < negatives + positives < INFINITY:
        return False
    if loss.formula != LINEAR and loss.formula != F_SCORE:
        loss.a = negatives
        loss.b = positives
        return negatives > 0 and positives > 0
    if loss.formula == F_SCORE or loss.a != 1 or loss.b != 1:
        # A power of two changes no ranking, and keeps products clear of overflow and underflow.
        frexp(max(loss.a, loss.b), &bits)
        shift = (1000 if mass_bits < 16 else 1016 - mass_bits) - bits
        loss.a = ldexp(loss.a, shift)
        loss.b = ldexp(loss.b, shift)
    return loss.formula == LINEAR or positives > 0
