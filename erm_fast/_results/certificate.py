"""A statement about a fit's true risk, and the error raised when none is valid."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from erm_fast._results.record import Record, require


class NotCertifiable(ValueError):
    """The `ValueError` raised when no valid statement exists.

    Its message says why, and what would help.

    Examples
    --------
    >>> fit = fit_threshold([1, 2], [0, 1], sample_weight=[0.5, 2])
    >>> fit.certificate()
    Traceback (most recent call last):
    erm_fast.NotCertifiable: Weights carry no certificate unless ...
    """


def rounded(value: float, *, up: bool, digits: int = 4) -> str:
    """Short text for a limit, rounded outwards so that the printed claim holds too."""
    context = Context(prec=digits, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    return f"{float(context.create_decimal(repr(float(value)))):.{digits}g}"


def confidence(delta: float) -> str:
    if delta < 1e-6:
        return f"1 - {delta!r}"
    # Fifteen digits, so that 3 × 0.05 reads as 0.15 and not as the float just above it.
    percent = Context(prec=9, rounding=ROUND_FLOOR).subtract(100, Decimal(f"{100 * delta:.15g}"))
    return f"{abs(float(percent)):.9g}%"


def sampling(n: int, n_dropped: int, *extra: str, kind: str = "rows") -> str:
    """The assumptions, as the end of a sentence."""
    rows = f"the {n:,} {kind} are independent draws from the population that the rule will meet"
    note = f"; it covers complete rows only ({n_dropped:,} dropped)" if n_dropped else ""
    *others, last = rows, *extra
    return f"if {', '.join(others)}{' and ' * bool(others)}{last}{note}"


def over_clusters(subject: str) -> str:
    """Says which mean is certified: that over rows is the same only for clusters of one size."""
    return f"mean over clusters of each cluster's {subject}"


class Certificate(Record):
    """With probability at least 1 − `delta`, the true risk lies from `lower` to `upper`.

    The true risk is the rule's mean loss on the population. The probability is over samples of `n`
    independent rows or clusters, and allows for the rule having been chosen on the sample. `str()`
    says it in a sentence, with its assumptions.

    Attributes
    ----------
    lower
        The lower limit. A one-sided `method` gives the least value that the loss can take.
    upper
        The upper limit.
    delta
        The chance that the limits may be wrong.
    method
        The name of the bound.
    n
        The rows or clusters that it rests on. Under count weights, the rows are their total.
    empirical_risk
        The rule's risk on the sample.

    Examples
    --------
    >>> certificate = fit_threshold(range(100), [0] * 60 + [1] * 40).certificate()
    >>> certificate
    Certificate(0 <= risk <= 0.07733, delta=0.05, method='ladder', n=100)
    """

    lower: float
    upper: float
    delta: float
    method: str
    n: int
    empirical_risk: float
    _subject: str
    _assumptions: str

    def _check(self) -> None:
        require(-math.inf < self.lower <= self.upper < math.inf, "the limits are out of order")
        require(0 < self.delta <= 1 and self.n > 0, "delta or n is out of range")

    def _at(self, delta: float) -> "Certificate":
        """The same limits at the level that holds once a choice among several is allowed for."""
        return replace(self, delta=delta)

    def _limits(self) -> tuple[str, str]:
        return rounded(self.lower, up=False), rounded(self.upper, up=True)

    def __repr__(self) -> str:
        lower, upper = self._limits()
        return (
            f"Certificate({lower} <= risk <= {upper}, delta={self.delta:.6g}, "
            f"method={self.method!r}, n={self.n})"
        )

    def __str__(self) -> str:
        lower, upper = self._limits()
        claim = f"between {lower} and {upper}" if self.lower else f"at most {upper}"
        if self.delta == 1:
            return (
                "Nothing is guaranteed, since delta adds up to 1 or more over the classes "
                "compared. Lower delta, or use split_delta=True. Taken alone, the chosen class's "
                f"{self._subject} would be {claim} ({self.empirical_risk:.4g} on the sample)."
            )
        return (
            f"With probability at least {confidence(self.delta)}, the true {self._subject} is "
            f"{claim} ({self.empirical_risk:.4g} on the sample), {self._assumptions}."
        )
