"""An estimate with its limits."""

import math
from collections.abc import Iterator
from typing import Any

from erm_fast._results.certificate import rounded
from erm_fast._results.record import Record, require
from erm_fast._utils.arguments import read_probability
from erm_fast.bounds._rates import Span


class Interval(Record):
    """An estimate, and limits on the true value. It unpacks as `estimate, lower, upper`.

    Attributes
    ----------
    estimate
        The value on the sample, or NaN if the sample does not define it.
    lower, upper
        The limits, which `value in interval` includes. For a cut-off they are values of the
        marker, or None where there is no limit.
    approximate
        True if the limits rest on a large-sample argument, and False if they are guaranteed.

    Examples
    --------
    >>> fit = fit_threshold(range(100), [0] * 50 + [1] * 50)
    >>> sensitivity = fit.intervals(prevalence=0.1)["sensitivity"]
    >>> sensitivity, 0.9 in sensitivity
    (Interval(1, 0.8654 to 1), True)
    """

    estimate: Any
    lower: Any
    upper: Any
    approximate: bool = False

    def __init__(self, estimate: Any, lower: Any, upper: Any, approximate: bool = False) -> None:
        super().__init__(estimate=estimate, lower=lower, upper=upper, approximate=approximate)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.estimate, self.lower, self.upper))

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, str):
            raise TypeError("An interval does not know the order of strings. Compare their ranks.")
        above = self.lower is None or self.lower <= value
        return bool(above and (self.upper is None or value <= self.upper))

    def __repr__(self) -> str:
        estimate, lower, upper = map(str, self)
        if type(self.lower) is type(self.upper) is float:
            estimate = f"{self.estimate:.4g}"
            lower, upper = rounded(self.lower, up=False), rounded(self.upper, up=True)
        return f"Interval({estimate}, {lower} to {upper}{', approximate' * self.approximate})"

    def _check(self) -> None:
        if type(self.lower) is type(self.upper) is float:
            require(type(self.estimate) in (int, float), "its estimate is no number")
            float(self.estimate)  # refuses an integer that is too large to print
            require(self.lower <= self.upper, "its limits are out of order")


def as_intervals(spans: dict[str, Span]) -> dict[str, Interval]:
    return {name: Interval(*map(float, span)) for name, span in spans.items()}  # type: ignore[arg-type]


def read_prevalence(prevalence: float | None) -> float | None:
    return None if prevalence is None else read_probability("prevalence", prevalence)


def normal_interval(estimate: float, error: float, delta: float, least: float) -> Interval:
    """`estimate` plus or minus the usual multiple of its standard `error`, within [least, 1]."""
    from scipy.special import ndtri_exp

    reach = -float(ndtri_exp(math.log(read_probability("delta", delta)) - math.log(2))) * error
    return Interval(estimate, max(estimate - reach, least), min(estimate + reach, 1.0), True)
