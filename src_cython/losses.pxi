# The losses that the search can prune for, as Python sees them.

from losses cimport loss_at, loss_t

cdef extern from "losses.h":
    cpdef enum Formula:
        LINEAR, RATES, F_SCORE, MATTHEWS, CORNER


cdef loss_t read_loss(loss) except *:
    return loss_t(loss.formula, loss.a, loss.b)


def loss_of(loss, counts):
    """The `KernelLoss` of a rule with this `Confusion`."""
    return loss_at(read_loss(loss), counts.tp, counts.fp, counts.fn, counts.tn)
