"""A finite class known only by its numbers, and the certificates of every finite class."""

import math
from typing import Any

from erm_fast import bounds
from erm_fast._inputs.rows import SampleSize
from erm_fast._results.fit import Fit, Limits, Measure, sample_fields
from erm_fast._results.record import require
from erm_fast._utils.arguments import read_integer, read_loss_range, read_number
from erm_fast.bounds._arguments import from_unit
from erm_fast.bounds._betting import Histogram, betting_limit, least_favourable

BOUNDED_METHODS = ("bentkus", "hoeffding", "kl", "betting")


def finite_limits(
    method: str,
    risk: float,
    n: int,
    delta: float,
    log_size: float,
    loss_range: tuple[float, float],
    variance: float = math.inf,
    histogram: Histogram | None = None,
) -> Limits:
    """The limits for a hypothesis that has a share exp(-log_size) of δ."""
    low, high = loss_range
    fixed = ("the hypotheses were fixed before those rows were seen",)
    options: dict[str, Any] = {"log_size": log_size, "loss_range": loss_range}
    if log_size == math.inf or (method == "bernstein" and n < 2):
        return Limits(low, high, method, fixed)
    if method == "hoeffding":
        width = bounds.hoeffding_epsilon(n, delta, **options)
        return Limits(max(risk - width, low), min(risk + width, high), method, fixed)
    if method == "binomial":
        upper = bounds.binomial_upper(round(risk * n), n, delta, log_size=log_size)
    elif method == "betting":
        width = high - low
        losses = histogram or least_favourable((risk - low) / width, variance / width / width, n)
        upper = from_unit(betting_limit(losses, n, log_size - math.log(delta)), loss_range)
    elif method == "bernstein":
        upper = bounds.bernstein_upper(risk, n, delta, variance=variance, **options)
    else:
        upper = (bounds.kl_upper if method == "kl" else bounds.bentkus_upper)(
            risk, n, delta, **options
        )
    return Limits(low, upper, method, fixed)


def error_variance(risk: float, n: int) -> float:
    """The sample variance of a 0-1 loss."""
    return risk * (1 - risk) * n / max(n - 1, 1)


class FiniteClassFit(Fit):
    """A result that was computed elsewhere, as bare numbers. It holds no rule.

    Its certificate's methods are "bentkus", which is the default, "hoeffding", "kl" and "betting".
    The last gains nothing here, since it does not know how little the loss varies.

    Attributes
    ----------
    log_size
        The natural logarithm of the number of hypotheses.
    loss_range
        The least and the greatest value that one row's loss can take.

    Examples
    --------
    >>> round(finite_class(0.1, 1000, size=20).log_size, 3)
    2.996
    """

    log_size: float
    loss_range: tuple[float, ...]
    _inputs = "predictions"

    def __repr__(self) -> str:
        return (
            f"FiniteClassFit(empirical_risk={self.empirical_risk:.6g}, "
            f"log_size={self.log_size:.6g}, n={self.n})"
        )

    def _subject(self) -> str:
        return "risk"

    def _measure(self) -> Measure:
        return Measure(None, read_loss_range(self.loss_range))

    def _methods(self) -> tuple[str, ...]:
        return BOUNDED_METHODS

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        return finite_limits(
            method, self.empirical_risk, n, delta, self.log_size, read_loss_range(self.loss_range)
        )

    def _check(self) -> None:
        super()._check()
        low, high = read_loss_range(self.loss_range)
        require(0 <= self.log_size < math.inf, "its size is out of range")
        require(low <= self.empirical_risk <= high, "its risk is out of range")


def finite_class(
    empirical_risk: float,
    n: int,
    *,
    size: int | None = None,
    log_size: float | None = None,
    loss_range: tuple[float, float] = (0, 1),
) -> FiniteClassFit:
    """Make a fit for the best of several hypotheses that were scored elsewhere.

    A hypothesis is any rule or model. The certificate assumes only independent rows, hypotheses
    fixed before those rows were seen, and a loss within `loss_range`.

    Parameters
    ----------
    empirical_risk
        The chosen hypothesis's mean loss on the sample.
    n
        The number of rows.
    size
        How many hypotheses were tried. Give this or `log_size`.
    log_size
        The natural logarithm of `size`, in its place.
    loss_range
        The least and the greatest value that one row's loss can take.

    Returns
    -------
    FiniteClassFit
        A fit to certify, or to give to `srm`.

    Examples
    --------
    >>> round(finite_class(0.162, 1000, size=500).certificate().upper, 3)
    0.212
    """
    if (size is None) == (log_size is None):
        raise ValueError("Give exactly one of size and log_size: how many hypotheses were tried.")
    if size is not None:
        read_number("size", min(size, 2**53) if type(size) is int else size, least=1)
        log_size = math.log(size)
    n, risk = (
        read_integer("n", n, least=1, most=2**53),
        read_number("empirical_risk", empirical_risk),
    )
    low, high = read_loss_range(loss_range)
    if not low <= risk <= high:
        raise ValueError(f"empirical_risk={risk!r} lies outside loss_range=({low:g}, {high:g}).")
    return FiniteClassFit(
        **sample_fields(SampleSize(n, 0, None, True)),
        empirical_risk=risk,
        log_size=read_number("log_size", log_size, least=0),
        loss_range=(low, high),
    )
