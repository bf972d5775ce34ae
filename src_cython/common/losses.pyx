"""The losses that the search can prune for, as Python sees them."""

from libc.math cimport NAN, frexp

from erm_fast._kernels.common.checks cimport require

import numpy as np


cdef loss_t read_loss(loss) except *:
    """A `KernelLoss`, as C holds it."""
    cdef loss_t result
    result.formula = loss.formula
    result.a = loss.a
    result.b = loss.b
    require(LINEAR <= result.formula <= CORNER, "no such formula")
    return result


cdef double own_loss(loss_t loss, double tp, double fp, double fn, double tn) noexcept:
    cdef int mass_bits
    frexp(tp + fp + fn + tn, &mass_bits)
    return loss_at(loss, tp, fp, fn, tn) if fit_loss(&loss, fp + tn, tp + fn, mass_bits) else NAN


def loss_of(loss, counts):
    """The `KernelLoss` of a `Confusion` of numbers or of arrays; NaN where it is undefined."""
    cdef loss_t formula = read_loss(loss)
    tp, fp, fn, tn = counts
    if not isinstance(tp, np.ndarray):
        return own_loss(formula, tp, fp, fn, tn)
    cdef const double[:, ::1] c = np.array(counts, np.float64)
    cdef double[::1] losses = np.empty(c.shape[1])
    cdef Py_ssize_t i
    for i in range(c.shape[1]):
        losses[i] = own_loss(formula, c[0, i], c[1, i], c[2, i], c[3, i])
    return losses.base
