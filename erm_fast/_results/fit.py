"""What every fit has: its sample's size, its risk, and a certificate on request."""

import copy
import math
import sys
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self, TypedDict

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.rows import SampleSize
from erm_fast._results.certificate import Certificate, NotCertifiable, sampling
from erm_fast._results.record import Record, require
from erm_fast._results.rule_model import RuleModel
from erm_fast._risk.objectives import ERROR_RATE, Objective
from erm_fast._utils.arguments import check_choice, check_flag, read_probability
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array


class Limits(NamedTuple):
    lower: float
    upper: float
    method: str
    assumptions: tuple[str, ...] = ()


class Measure(NamedTuple):
    """What a risk measures. Only fits that agree on both parts can be compared."""

    objective: object  #: None if it is not known
    loss_range: tuple[float, float] | None


class Sampled(Record, saved=False):
    """A result that remembers how much data it rests on."""

    n: int
    n_dropped: int
    _total_weight: float | None
    _whole_weights: bool

    def _mass(self) -> float:
        return self.n if self._total_weight is None else self._total_weight

    def _size(self) -> SampleSize:
        return SampleSize(self.n, self.n_dropped, self._total_weight, self._whole_weights)

    def _observations(self, weights_are_counts: bool) -> int:
        return observations(self._size(), weights_are_counts)

    def _units(self) -> str:
        """What `_observations` counts."""
        return "rows"

    def _check_counts(self, counts: Confusion) -> None:
        require(
            min(counts) >= 0 and math.isclose(sum(counts), self._mass()), "its counts are wrong"
        )
        require(not self._whole_weights or all(c == int(c) for c in counts), "a count is not whole")

    def _check(self) -> None:
        require(0 < self.n <= 2**53 and self.n_dropped >= 0, "its row counts are out of range")
        require(0 < self._mass() < math.inf, "its total weight is out of range")
        require(not self._whole_weights or self._mass() >= self.n, "its weights are not counts")


class Fit(Sampled, saved=False):
    """The base of every fit: the rule that a learner chose, and its loss on the sample.

    Risk is mean loss. The empirical risk is that on the sample, and the true risk that on the
    population. A fit is frozen, compares by value, and saves with `to_dict` or pickle.

    Attributes
    ----------
    n
        The rows used. A row of zero weight is not counted.
    n_dropped
        The rows left out by `nan_policy="omit"`.
    empirical_risk
        The rule's objective on the sample, such as its error rate.

    Examples
    --------
    >>> fit = fit_threshold([1, 2, 3, 4], [0, 1, 0, 1])
    >>> isinstance(fit, Fit), fit.n, fit.empirical_risk
    (True, 4, 0.25)
    """

    empirical_risk: float
    #: The fraction of δ that it may spend: less than 1 if it is one of several to choose from.
    _share: float = 1.0
    #: What the rule is applied to, which its certificate assumes was not fitted to the rows.
    _inputs: ClassVar[str | None] = "scores"

    def certificate(
        self, delta: float = 0.05, *, method: str = "auto", weights_are_counts: bool = False
    ) -> Certificate:
        """Give limits that hold the true risk with probability at least 1 − `delta`.

        They allow for the rule having been chosen on this sample, and for the choice of an entry
        from a table or of a winner by `srm`. They assume that the rows are independent draws from
        the population that the rule will meet, that the scores were not fitted to them, and that
        `delta` and `method` were fixed before the data were seen.

        Parameters
        ----------
        delta
            The chance that the limits may be wrong.
        method
            The bound to use. "auto" is this fit's default; its class lists any others.
        weights_are_counts
            Declares that a weight of k stands for k independent rows. A weighted fit is certified
            only then.

        Returns
        -------
        Certificate
            The limits. `str()` says them in a sentence.

        Raises
        ------
        NotCertifiable
            If no valid statement exists.

        Examples
        --------
        >>> fit = fit_threshold(range(100), [0] * 60 + [1] * 40)
        >>> round(fit.certificate(0.05).upper, 3)
        0.077
        """
        delta, methods = read_probability("delta", delta), self._methods()
        check_choice("method", method, ("auto", *methods))
        n = self._observations(weights_are_counts)
        level = share_of(delta, self._share)
        limits = self._limits(n, level or math.ulp(0), methods[0] if method == "auto" else method)
        if not level:
            loss_range = self._measure().loss_range
            assert loss_range is not None
            limits = Limits(*loss_range, "vacuous")
        unfitted = [f"the {self._inputs} were not fitted to them"] if self._inputs else []
        return Certificate(
            lower=limits.lower,
            upper=limits.upper,
            delta=delta,
            method=limits.method,
            n=n,
            empirical_risk=self.empirical_risk,
            _subject=self._subject(),
            _assumptions=sampling(
                n, self.n_dropped, *unfitted, *limits.assumptions, kind=self._units()
            ),
        )

    def _with_share(self, fraction: float) -> Self:
        """This fit as one of several to choose from, among which it has that fraction of δ."""
        if not (share := share_of(self._share, fraction)):
            raise NotCertifiable("This fit's share of delta is below the least float.")
        twin = copy.copy(self)
        vars(twin)["_share"] = share
        return twin

    def _log_level(self, delta: float) -> float:
        """The logarithm of its share of `delta`, which cannot underflow."""
        return math.log(delta) + math.log(self._share)

    def _methods(self) -> tuple[str, ...]:
        """The methods that apply, the default first."""
        raise NotImplementedError

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        raise NotImplementedError

    def _subject(self) -> str:
        """What the risk measures, in words."""
        return self._objective()._words()

    def _measure(self) -> Measure:
        objective = self._objective()
        return Measure(objective._label(), (0.0, objective._greatest_risk()))

    def _remember_loss(self, function: object) -> Self:
        """Keep the function that scored this fit, for `srm` to compare. It is never saved."""
        vars(self)["_loss_function"] = function
        return self

    def _remembered_loss(self) -> object:
        return vars(self).get("_loss_function")

    def _objective(self) -> Objective:
        """The function of the confusion counts by which the rule is scored as a classifier."""
        return ERROR_RATE

    def _model(self) -> RuleModel | None:
        """None for a fit that holds no rule."""
        return None

    def _apply(self, columns: Sequence[Column]) -> Array:
        """The rule's predictions, given the columns from its model's `read`."""
        raise NotImplementedError

    def _check(self) -> None:
        super()._check()
        require(math.isfinite(self.empirical_risk), "its risk is not finite")
        require(0 < self._share <= 1, "its share of delta is out of range")

    def _check_errors(self, errors: float) -> None:
        require(0 <= errors <= self._mass() * (1 + 1e-9), "its errors are out of range")
        require(not self._whole_weights or errors == int(errors), "its errors are not whole")
        if self._measure().objective == "error":
            rate = errors / self._mass()
            require(math.isclose(rate, self.empirical_risk), "its errors and risk disagree")


def share_of(delta: float, fraction: float) -> float:
    level = delta * fraction
    # A product this small has few digits, and may have been rounded far upwards.
    return math.nextafter(level, 0) if level < sys.float_info.min and fraction < 1 else level


def observations(size: SampleSize, weights_are_counts: bool) -> int:
    """The number of independent rows, on which any guarantee rests."""
    check_flag("weights_are_counts", weights_are_counts)
    if size.total_weight is None:
        if weights_are_counts:
            raise ValueError("weights_are_counts has no effect: this fit had no sample_weight.")
        return size.n
    if not weights_are_counts:
        raise NotCertifiable(
            "Weights carry no certificate unless each counts independent rows: a rare, huge "
            "weight can be missing from the sample. If they do, pass weights_are_counts=True."
        )
    if not size.whole_weights or size.total_weight >= 2**53:
        raise NotCertifiable(
            "These weights are not counts, which are whole numbers with a sum below 2**53. "
            "Certify the rule on an unweighted sample instead."
        )
    return int(size.total_weight)


class SampleFields(TypedDict):
    n: int
    n_dropped: int
    _total_weight: float | None
    _whole_weights: bool


class ErrorFields(SampleFields):
    errors: int | float
    empirical_risk: float


def sample_fields(size: SampleSize) -> SampleFields:
    return {
        "n": size.n,
        "n_dropped": size.n_dropped,
        "_total_weight": size.total_weight,
        "_whole_weights": size.whole_weights,
    }


def error_fields(size: SampleSize, errors: float) -> ErrorFields:
    """The fields of a classifier that minimises plain error."""
    errors = int(errors) if size.total_weight is None else float(errors)
    return {**sample_fields(size), "errors": errors, "empirical_risk": min(errors / size.mass, 1.0)}


def check_labels(labels: Array) -> None:
    require(len(labels) == len(np.unique(labels)) and len(labels) in (1, 2), "its labels are wrong")
