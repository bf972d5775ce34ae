"""How many rows a guarantee needs, and how far the ERM can be from the best in its class."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import kl, least_integer, log_cdf
from erm_fast.bounds._finite import LossRange, hoeffding_epsilon
from erm_fast.bounds._vc import classical_epsilon, hypergeometric_upper


def hoeffding_sample_size(
    epsilon: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """The rows that bring every hypothesis's sample risk within `epsilon` of its true risk.

    It is w²·ln(2·size/δ)/(2ε²), where w is the width of `loss_range`, for independent rows.

    Parameters
    ----------
    epsilon
        The greatest gap allowed, in the loss's units.
    delta
        The chance that the statement may be wrong.
    size
        How many hypotheses there are. They must be fixed before the sample is seen.
    log_size
        The natural logarithm of `size`, in its place.
    loss_range
        The least and the greatest value that one row's loss can take.

    Returns
    -------
    int or ndarray
        The number of rows.

    Examples
    --------
    >>> hoeffding_sample_size(0.05, 0.05, size=1000)
    2120
    """
    exponent = read.log_inv_delta(delta, size, log_size) + math.log(2)
    with np.errstate(over="ignore"):
        ratio = read.width_of(loss_range) / read.positive("epsilon", epsilon)
        return read.whole(np.maximum(ratio**2 * exponent / 2, 1))


def kl_sample_size(
    risk: ArrayLike,
    upper: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """The rows at which a sample risk of `risk` certifies a true risk of at most `upper`.

    It inverts `kl_upper`, and assumes independent rows.

    Parameters
    ----------
    risk
        The mean loss that you expect to see on the sample.
    upper
        The bound that you want to certify. It must exceed `risk`.
    delta
        The chance that the statement may be wrong.
    size
        How many hypotheses there are. They must be fixed before the sample is seen.
    log_size
        The natural logarithm of `size`, in its place.
    loss_range
        The least and the greatest value that one row's loss can take.

    Returns
    -------
    int or ndarray
        The number of rows.

    Examples
    --------
    >>> kl_sample_size(0.1, 0.125, 0.05)
    986
    """
    rate = read.to_unit(risk, loss_range)
    gap = read.to_unit(upper, loss_range, "upper") - rate
    if np.any(gap <= 0):
        raise ValueError("upper must be greater than risk.")
    with np.errstate(divide="ignore"):
        return read.whole(np.maximum(read.log_inv_delta(delta, size, log_size) / kl(rate, gap), 1))


def pac_sample_size(
    epsilon: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    vc_dim: ArrayLike | None = None,
) -> Any:
    """The rows at which any rule with no training errors has a true error of at most `epsilon`.

    It assumes independent rows. Such a rule is sure to exist only if one in the class is perfect,
    which is called the realisable case.

    Parameters
    ----------
    epsilon
        The greatest true error rate allowed.
    delta
        The chance that the statement may be wrong.
    size
        How many hypotheses there are. They must be fixed before the sample is seen.
    log_size
        The natural logarithm of `size`, in its place.
    vc_dim
        The VC dimension of an infinite class, in place of `size`; see `vc_upper`.

    Returns
    -------
    int or ndarray
        The number of rows.

    Examples
    --------
    >>> pac_sample_size(0.01, 0.05)
    299
    """
    epsilon = read.fraction("epsilon", epsilon)
    if vc_dim is None:
        return kl_sample_size(0, epsilon, delta, size=size, log_size=log_size)

    def rows(epsilon: float, log_inv_delta: float, vc_dim: float) -> float:
        return _least_rows(lambda n: hypergeometric_upper(0, n, log_inv_delta, vc_dim) <= epsilon)

    dimension = _vc_alone(vc_dim, size, log_size)
    return read.whole(read.each(rows, epsilon, read.log_inv_delta(delta), dimension))


def excess_risk(
    n: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    vc_dim: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """How far the true risk of the best rule on the sample can exceed the best in its class.

    It is twice the width within which every rule's sample risk lies of its true risk.

    Parameters
    ----------
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.
    size
        How many hypotheses there are. They must be fixed before the sample is seen.
    log_size
        The natural logarithm of `size`, in its place.
    vc_dim
        The VC dimension of an infinite class, in place of `size`; see `vc_upper`. The loss must
        then take only the two values in `loss_range`.
    loss_range
        The least and the greatest value that one row's loss can take.

    Returns
    -------
    float or ndarray
        The excess, in the loss's units. It is never more than the width of `loss_range`.

    Examples
    --------
    >>> round(excess_risk(1000, 0.05, size=500), 4)
    0.1407
    """
    if vc_dim is None:
        width = hoeffding_epsilon(n, delta, size=size, log_size=log_size)
    else:
        dimension = _vc_alone(vc_dim, size, log_size)
        width = read.each(
            classical_epsilon, read.count("n", n), read.log_inv_delta(delta, 2), dimension
        )
    return read.plain(read.width_of(loss_range) * np.minimum(2 * width, 1))


def agnostic_sample_size(
    epsilon: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    vc_dim: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """The rows at which `excess_risk` is at most `epsilon`, however noisy the labels are.

    It assumes independent rows.

    Parameters
    ----------
    epsilon
        How far the learned rule's true risk may exceed the best in its class.
    delta
        The chance that the statement may be wrong.
    size
        How many hypotheses there are. They must be fixed before the sample is seen.
    log_size
        The natural logarithm of `size`, in its place.
    vc_dim
        The VC dimension of an infinite class, in place of `size`; see `vc_upper`. The loss must
        then take only the two values in `loss_range`.
    loss_range
        The least and the greatest value that one row's loss can take.

    Returns
    -------
    int or ndarray
        The number of rows.

    Examples
    --------
    >>> agnostic_sample_size(0.1, 0.05, size=1000)
    2120
    """
    half = read.positive("epsilon", epsilon) / 2
    if vc_dim is None:
        return hoeffding_sample_size(
            half, delta, size=size, log_size=log_size, loss_range=loss_range
        )

    def rows(width: float, log_inv_delta: float, vc_dim: float) -> float:
        return _least_rows(lambda n: classical_epsilon(n, log_inv_delta, vc_dim) <= width)

    width, dimension = half / read.width_of(loss_range), _vc_alone(vc_dim, size, log_size)
    return read.whole(read.each(rows, width, read.log_inv_delta(delta, 2), dimension))


def box_sample_size(epsilon: ArrayLike, delta: ArrayLike, *, dim: ArrayLike) -> Any:
    """The rows at which the box of `fit_box` has a true error of at most `epsilon`.

    It assumes independent rows, whose labels were made by some box with no noise.

    Parameters
    ----------
    epsilon
        The greatest true error rate allowed.
    delta
        The chance that the statement may be wrong.
    dim
        The number of columns.

    Returns
    -------
    int or ndarray
        The number of rows.

    Examples
    --------
    >>> box_sample_size(0.05, 0.05, dim=2)
    153
    """

    def rows(epsilon: float, log_inv_delta: float, dim: float) -> float:
        return _least_rows(lambda n: log_cdf(2 * dim - 1, n, epsilon) <= -log_inv_delta)

    arguments = read.fraction("epsilon", epsilon), read.log_inv_delta(delta), read.count("dim", dim)
    return read.whole(read.each(rows, *arguments))


def _vc_alone(vc_dim: ArrayLike, size: ArrayLike, log_size: ArrayLike | None) -> Any:
    if log_size is not None or np.any(np.asarray(size) != 1):
        raise ValueError("Give only one of size, log_size and vc_dim.")
    return read.count("vc_dim", vc_dim, 0)


def _least_rows(suffices: Callable[[float], Any]) -> float:
    high = 1
    while not suffices(float(high)):
        high *= 2
        if high > read.MAX_ROWS // 8:
            return math.inf
    return least_integer(lambda n: suffices(float(n)), high // 2, high)
