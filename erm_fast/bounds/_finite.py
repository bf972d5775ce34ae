"""Bounds for a finite class: one tail inequality, then the union bound."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast._utils.types import Array
from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import (
    OUTWARD,
    bentkus_limit,
    clopper_pearson,
    complement,
    kl,
    kl_limit,
    log_cdf,
)

LossRange = tuple[float, float]


def hoeffding_epsilon(
    n: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """The width ε = (b − a)·√((ln 2|H| + ln 1/δ)/(2n)): every risk is within ε of its estimate.

    Parameters
    ----------
    n : int or array-like
        The number of rows.
    delta : float or array-like
        The chance that the statement fails.
    size : int or array-like, default 1
        The number of hypotheses, |H|.
    log_size : float or array-like, optional
        ln |H|, in place of `size`.
    loss_range : (float, float), default (0, 1)
        The least and greatest loss, a and b, that any row could have.

    Returns
    -------
    float or ndarray
        The width, in the units of the loss.

    Notes
    -----
    The rows must be independent, and the hypotheses fixed before they were seen.

    Examples
    --------
    >>> round(hoeffding_epsilon(1000, 0.05, size=500), 4)
    0.0704
    """
    exponent = read.log_inv_delta(delta, size, log_size) + math.log(2)
    return read.plain(read.width_of(loss_range) * np.sqrt(exponent / (2 * read.count("n", n))))


def hoeffding_tail(
    n: ArrayLike,
    epsilon: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """2|H|·exp(−2nε²/(b − a)²), capped at 1: the chance that any estimate is off by over ε.

    Parameters
    ----------
    n : int or array-like
        The number of rows.
    epsilon : float or array-like
        The gap between an estimate and its true risk.
    size : int or array-like, default 1
        The number of hypotheses, |H|.
    log_size : float or array-like, optional
        ln |H|, in place of `size`.
    loss_range : (float, float), default (0, 1)
        The least and greatest loss, a and b, that any row could have.

    Returns
    -------
    float or ndarray
        A limit on that chance.

    Notes
    -----
    The rows must be independent, and the hypotheses fixed before they were seen.

    Examples
    --------
    >>> round(hoeffding_tail(1000, 0.05), 4)
    0.0135
    """
    with np.errstate(over="ignore", under="ignore"):
        gap = read.non_negative("epsilon", epsilon) / read.width_of(loss_range)
        exponent = read.class_log_size(size, log_size) - 2 * read.count("n", n) * gap**2
        return read.plain(np.minimum(2 * np.exp(exponent), 1))


def binomial_upper(
    errors: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
) -> Any:
    """The exact (Clopper–Pearson) upper limit of an error rate: the tightest for 0-1 loss.

    Parameters
    ----------
    errors : int or array-like
        The rows that the hypothesis gets wrong.
    n : int or array-like
        The number of rows.
    delta : float or array-like
        The chance that the statement fails.
    size : int or array-like, default 1
        The number of hypotheses, |H|.
    log_size : float or array-like, optional
        ln |H|, in place of `size`.

    Returns
    -------
    float or ndarray
        The true error rate is at most this.

    Notes
    -----
    The rows must be independent, and the hypotheses fixed before they were seen.

    Examples
    --------
    >>> round(binomial_upper(10, 100, 0.05), 6)
    0.163718
    """
    log_inv_delta = read.log_inv_delta(delta, size, log_size)
    return read.plain(clopper_pearson(*read.errors_of(errors, n), log_inv_delta))


def binomial_lower(
    errors: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
) -> Any:
    """The exact lower limit of an error rate. With `binomial_upper`, split δ between the two.

    Parameters
    ----------
    errors : int or array-like
        The rows that the hypothesis gets wrong.
    n : int or array-like
        The number of rows.
    delta : float or array-like
        The chance that the statement fails.
    size : int or array-like, default 1
        The number of hypotheses, |H|.
    log_size : float or array-like, optional
        ln |H|, in place of `size`.

    Returns
    -------
    float or ndarray
        The true error rate is at least this.

    Notes
    -----
    The rows must be independent, and the hypotheses fixed before they were seen.

    Examples
    --------
    >>> round(binomial_lower(10, 100, 0.05), 4)
    0.0553
    """
    errors, n = read.errors_of(errors, n)
    return read.plain(
        complement(binomial_upper(n - errors, n, delta, size=size, log_size=log_size))
    )


def occam_upper(errors: ArrayLike, n: ArrayLike, delta: ArrayLike, *, prior: ArrayLike) -> Any:
    """The exact upper limit for a hypothesis of mass `prior`, under a prior fixed in advance.

    Parameters
    ----------
    errors : int or array-like
        The rows that the hypothesis gets wrong.
    n : int or array-like
        The number of rows.
    delta : float or array-like
        The chance that the statement fails.
    prior : float or array-like
        The hypothesis's mass. The masses of all hypotheses must sum to at most 1.

    Returns
    -------
    float or ndarray
        The true error rate is at most this.

    Notes
    -----
    The rows must be independent, and the hypotheses and their prior fixed before they were seen.

    Examples
    --------
    >>> round(occam_upper(10, 100, 0.05, prior=0.5), 4)
    0.1762
    """
    indexes: list[Any] = [getattr(given, "index", None) for given in (errors, n, prior)]
    labelled = [index for index in indexes if hasattr(index, "equals")]
    if not all(index.equals(labelled[0]) for index in labelled):
        raise ValueError(
            "errors, n and prior have different pandas indexes, so a hypothesis could get "
            "another's mass. Align them, or pass .to_numpy() to pair them by position."
        )
    mass = read.numbers("prior", prior, lambda p: (p > 0) & (p <= 1), "above 0 and at most 1")
    return binomial_upper(errors, n, delta, log_size=-np.log(mass))


def kl_upper(
    risk: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """The u that solves n·kl(risk, u) = ln(|H|/δ): an upper limit for any bounded loss.

    Parameters
    ----------
    risk : float or array-like
        The mean loss on the sample.
    n : int or array-like
        The number of rows.
    delta : float or array-like
        The chance that the statement fails.
    size : int or array-like, default 1
        The number of hypotheses, |H|.
    log_size : float or array-like, optional
        ln |H|, in place of `size`.
    loss_range : (float, float), default (0, 1)
        The least and greatest loss, a and b, that any row could have.

    Returns
    -------
    float or ndarray
        The true mean loss is at most this.

    Notes
    -----
    The rows must be independent, and the hypotheses fixed before they were seen.

    Examples
    --------
    >>> round(kl_upper(0.1, 1000, 0.05), 6)
    0.124808
    """
    rate, log_inv_delta = read.to_unit(risk, loss_range), read.log_inv_delta(delta, size, log_size)
    return read.from_unit(kl_limit(rate, read.count("n", n), log_inv_delta), loss_range)


def bentkus_upper(
    risk: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """The Hoeffding–Bentkus upper limit for any bounded loss, never above `kl_upper`.

    Parameters
    ----------
    risk : float or array-like
        The mean loss on the sample.
    n : int or array-like
        The number of rows.
    delta : float or array-like
        The chance that the statement fails.
    size : int or array-like, default 1
        The number of hypotheses, |H|.
    log_size : float or array-like, optional
        ln |H|, in place of `size`.
    loss_range : (float, float), default (0, 1)
        The least and greatest loss, a and b, that any row could have.

    Returns
    -------
    float or ndarray
        The true mean loss is at most this.

    Notes
    -----
    The rows must be independent, and the hypotheses fixed before they were seen.

    Examples
    --------
    >>> round(bentkus_upper(0.1, 1000, 0.05), 6)
    0.121643
    """
    rate, log_inv_delta = read.to_unit(risk, loss_range), read.log_inv_delta(delta, size, log_size)
    return read.from_unit(bentkus_limit(rate, read.count("n", n), log_inv_delta), loss_range)


def bernstein_upper(
    risk: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    variance: ArrayLike,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: LossRange = (0, 1),
) -> Any:
    """Maurer and Pontil's empirical Bernstein limit.

    Parameters
    ----------
    risk : float or array-like
        The mean loss on the sample.
    n : int or array-like
        The number of rows.
    delta : float or array-like
        The chance that the statement fails.
    variance : float or array-like
        Of the losses on the sample, with divisor n − 1. It needs n ≥ 2.
    size : int or array-like, default 1
        The number of hypotheses, |H|.
    log_size : float or array-like, optional
        ln |H|, in place of `size`.
    loss_range : (float, float), default (0, 1)
        The least and greatest loss, a and b, that any row could have.

    Returns
    -------
    float or ndarray
        The true mean loss is at most this.

    Notes
    -----
    The rows must be independent, and the hypotheses fixed before they were seen.

    Examples
    --------
    >>> round(bernstein_upper(0.1, 1000, 0.05, variance=0.01), 6)
    0.117205
    """
    n, exponent = read.count("n", n, 2), read.log_inv_delta(delta, size, log_size) + math.log(2)
    spread = np.sqrt(read.non_negative("variance", variance)) / read.width_of(loss_range)
    slack = spread * np.sqrt(2 * exponent / n) + 7 * exponent / (3 * (n - 1))
    return read.from_unit((read.to_unit(risk, loss_range) + slack) * OUTWARD, loss_range)


def log_bentkus_tail(total: Any, n: Any, mean: float) -> Any:
    """Limits ln P(n independent losses in [0, 1], of mean at least `mean`, sum to ≤ `total`)."""
    rate = np.minimum(total / n, mean)
    # Twenty losses of 0.05 add up to 1.0000000000000002, which must not count as 2.
    whole = np.ceil(total * (1 - 1e-15))
    return np.minimum(-n * kl(rate, mean - rate) / OUTWARD, 1 + log_cdf(whole, n, mean))


def paired_bets(n: float) -> Array:
    """Stakes on a difference of losses: they halve down to the least gap that n rows can show."""
    return 0.7 / 2.0 ** np.arange(max(1, (int(n).bit_length() - 1) // 2 - 1))
