"""What a threshold can minimise: one class for each function of the confusion counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

from erm_fast._kernels import Formula, loss_of
from erm_fast._utils.arguments import read_number
from erm_fast._utils.kernel_types import Confusion, KernelLoss
from erm_fast._utils.types import Array
from erm_fast.bounds._ladder import ladder_lower, ladder_upper
from erm_fast.bounds._thresholds import balanced_width, cost_limit, fbeta_limit


class RiskLimits(NamedTuple):
    lower: float
    upper: float


class Objective(ABC):
    """Its members start with an underscore because `Cost` and `FBeta` are public."""

    #: What `fit.objective` and a saved record call it, unless it has parameters.
    _name: ClassVar[str]
    #: The method that its certificate reports.
    _method: ClassVar[str] = "ladder"
    #: Whether it has a `_kernel_loss`. If not, every cut is scored with `_risk`, in memory.
    _prunes: ClassVar[bool] = True
    #: Whether its kernel loss is a whole number on unweighted rows, and so is compared exactly.
    _is_count: ClassVar[bool] = False
    #: Whether a fit still knows `_risk` once it is saved.
    _is_remembered: ClassVar[bool] = True

    @abstractmethod
    def _risk(self, counts: Confusion) -> Any:
        """The risk of a rule. An objective that does not prune gets arrays, an entry a rule."""

    @abstractmethod
    def _words(self) -> str:
        """What the risk measures, as in "the least ..."."""

    def _kernel_loss(self, negatives: float, positives: float) -> KernelLoss:
        """For a sample with these class totals. Raises ValueError where the risk is undefined."""
        raise NotImplementedError

    def _limits(self, counts: Confusion, n: int, log_inv_delta: float) -> RiskLimits | None:
        """Limits on the true risk that hold for every threshold at once, if any are known."""
        return None

    def _greatest_risk(self) -> float:
        return 1.0

    def _label(self) -> Any:
        """The value of `fit.objective`."""
        return self._name

    def _to_json(self) -> Any:
        return self._name

    @classmethod
    def _from_json(cls, data: dict[str, Any]) -> Self | None:
        """The inverse of `_to_json`, for an objective with parameters. None for another's data."""
        return None


def _require_both_classes(name: str, negatives: float, positives: float) -> None:
    if not (negatives and positives):
        raise ValueError(f"The {name} objective needs both classes, but y holds only one.")


def _scaled(formula: Formula, a: float, b: float, mass: float) -> KernelLoss:
    # A power of two changes no ranking, and keeps products clear of overflow and underflow.
    shift = min(1000, 1016 - math.frexp(mass)[1]) - math.frexp(max(a, b))[1]
    return KernelLoss(formula, math.ldexp(a, shift), math.ldexp(b, shift))


class ErrorRate(Objective):
    _name = "error"
    _is_count = True
    _ERRORS = KernelLoss(Formula.LINEAR, 1.0, 1.0)

    def _risk(self, counts: Confusion) -> float:
        return (counts.fp + counts.fn) / sum(counts)

    def _words(self) -> str:
        return "error rate"

    def _kernel_loss(self, negatives: float, positives: float) -> KernelLoss:
        return self._ERRORS

    def _limits(self, counts: Confusion, n: int, log_inv_delta: float) -> RiskLimits:
        sample = counts.fp + counts.fn, n, log_inv_delta
        return RiskLimits(ladder_lower(*sample), ladder_upper(*sample))


class BalancedError(Objective):
    """The mean of the two classes' error rates, which is (1 − J)/2 for Youden's J."""

    _name = _method = "balanced"

    def _risk(self, counts: Confusion) -> float:
        tp, fp, fn, tn = counts
        return (fp / (fp + tn) + fn / (fn + tp)) / 2

    def _words(self) -> str:
        return "balanced error rate"

    def _kernel_loss(self, negatives: float, positives: float) -> KernelLoss:
        _require_both_classes(self._name, negatives, positives)
        return KernelLoss(Formula.RATES, negatives, positives)

    def _limits(self, counts: Confusion, n: int, log_inv_delta: float) -> RiskLimits:
        risk = self._risk(counts)
        width = balanced_width(counts.fp + counts.tn, counts.tp + counts.fn, log_inv_delta)
        return RiskLimits(max(risk - width, 0), min(risk + width, 1))


@dataclass(frozen=True, kw_only=True)
class Cost(Objective):
    """The objective (fp × false positives + fn × false negatives) / n.

    >>> fit_threshold([1, 2, 3, 4], [1, 0, 0, 1], objective=Cost(fp=1, fn=5))
    ThresholdFit(always, errors=2, n=4)
    """

    fp: float = 1.0
    fn: float = 1.0

    def __post_init__(self) -> None:
        for name in ("fp", "fn"):
            object.__setattr__(self, name, read_number(f"Cost's {name}", vars(self)[name], least=0))
        if not (self.fp or self.fn):
            raise ValueError("Cost's fp and fn are both zero. At least one must be positive.")

    def _risk(self, counts: Confusion) -> float:
        cost = self.fp * counts.fp + self.fn * counts.fn
        if not math.isfinite(cost):
            raise ValueError("The total cost overflows. Scale the costs or the weights down.")
        return cost / sum(counts)

    def _words(self) -> str:
        return f"mean cost ({self.fp:g} a false positive, {self.fn:g} a false negative)"

    def _kernel_loss(self, negatives: float, positives: float) -> KernelLoss:
        return _scaled(Formula.LINEAR, self.fp, self.fn, negatives + positives)

    def _limits(self, counts: Confusion, n: int, log_inv_delta: float) -> RiskLimits:
        return RiskLimits(0, cost_limit(counts.fp, counts.fn, n, log_inv_delta, self.fp, self.fn))

    def _greatest_risk(self) -> float:
        return max(self.fp, self.fn)

    def _label(self) -> Self:
        return self

    def _to_json(self) -> dict[str, Any]:
        return {"cost": [self.fp, self.fn]}

    @classmethod
    def _from_json(cls, data: dict[str, Any]) -> Self | None:
        match data:
            case {"cost": [fp, fn]}:
                return cls(fp=fp, fn=fn)
        return None


@dataclass(frozen=True)
class FBeta(Objective):
    """The objective 1 − F, where F weighs recall `beta` times as much as precision.

    >>> fit_threshold([1, 2, 3, 4], [0, 1, 0, 1], objective=FBeta(2))
    ThresholdFit(x >= 2, errors=1, n=4)
    """

    beta: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", read_number("beta", self.beta))
        if not 1e-50 <= self.beta <= 1e50:
            raise ValueError(f"beta must be positive, from 1e-50 to 1e50; got {self.beta!r}.")

    def _risk(self, counts: Confusion) -> float:
        tp, fp, fn, tn = counts
        _, a, b = self._kernel_loss(fp + tn, fn + tp)
        return (a * fp + b * fn) / (a * fp + b * fn + (a + b) * tp)

    def _words(self) -> str:
        return f"1 - F{self.beta:g}"

    def _kernel_loss(self, negatives: float, positives: float) -> KernelLoss:
        if not positives:
            raise ValueError("The F score needs the positive class, but y holds no positives.")
        return _scaled(Formula.F_SCORE, 1.0, self.beta**2, negatives + positives)

    def _limits(self, counts: Confusion, n: int, log_inv_delta: float) -> RiskLimits:
        tp, fp, fn, _ = counts
        return RiskLimits(0, 1 - fbeta_limit(tp, fp, fn, n, log_inv_delta, self.beta))

    def _label(self) -> Self:
        return self

    def _to_json(self) -> dict[str, Any]:
        return {"fbeta": self.beta}

    @classmethod
    def _from_json(cls, data: dict[str, Any]) -> Self | None:
        return cls(data["fbeta"]) if "fbeta" in data else None


class MatthewsLoss(Objective):
    """(1 − MCC)/2. A constant rule has a correlation of 0."""

    _name = "mcc"

    def _risk(self, counts: Confusion) -> float:
        return loss_of(self._kernel_loss(counts.fp + counts.tn, counts.tp + counts.fn), counts)

    def _words(self) -> str:
        return "Matthews loss (1 - MCC)/2"

    def _kernel_loss(self, negatives: float, positives: float) -> KernelLoss:
        _require_both_classes(self._name, negatives, positives)
        return KernelLoss(Formula.MATTHEWS, negatives, positives)


class CornerDistance(Objective):
    """FPR² + FNR²: the squared distance from the top-left corner of the ROC plot."""

    _name = "closest_topleft"

    def _risk(self, counts: Confusion) -> float:
        return loss_of(self._kernel_loss(counts.fp + counts.tn, counts.tp + counts.fn), counts)

    def _words(self) -> str:
        return "squared distance from the ROC plot's top-left corner"

    def _kernel_loss(self, negatives: float, positives: float) -> KernelLoss:
        _require_both_classes(self._name, negatives, positives)
        return KernelLoss(Formula.CORNER, negatives, positives)

    def _greatest_risk(self) -> float:
        return 2.0


CountLoss: TypeAlias = Callable[[Array, Array, Array, Array], Any]


@dataclass(frozen=True)
class Custom(Objective):
    """The caller's own function. A fit keeps the rule that it chose, and not the function."""

    _name = "custom"
    _prunes = _is_remembered = False
    function: CountLoss | None = None

    def _risk(self, counts: Confusion) -> Any:
        assert self.function is not None
        return self.function(*(cell.copy() for cell in counts))

    def _words(self) -> str:
        return "callable objective"


#: The names that `fit.objective` can hold, and those that callers can give.
_Name: TypeAlias = Literal["error", "balanced", "mcc", "closest_topleft"]
ObjectiveLabel: TypeAlias = _Name | Literal["custom"] | Cost | FBeta
ObjectiveLike: TypeAlias = _Name | Literal["youden", "f1"] | Cost | FBeta | CountLoss

ERROR_RATE = ErrorRate()
_BY_NAME: dict[str, Objective] = {
    "error": ERROR_RATE,
    "balanced": BalancedError(),
    "youden": BalancedError(),
    "f1": FBeta(1),
    "mcc": MatthewsLoss(),
    "closest_topleft": CornerDistance(),
}


def read_objective(objective: ObjectiveLike) -> Objective:
    if isinstance(objective, str) and objective in _BY_NAME:
        return _BY_NAME[objective]
    if isinstance(objective, Objective):
        return objective
    if callable(objective) and not isinstance(objective, type):
        return Custom(objective)
    raise ValueError(
        f"objective must be {', '.join(map(repr, _BY_NAME))}, Cost(fp=, fn=), FBeta(beta) or a "
        f"function of (tp, fp, fn, tn); got {objective!r}."
    )


def objective_of(label: ObjectiveLabel) -> Objective:
    """The objective behind a `fit.objective`."""
    return Custom() if label == "custom" else read_objective(label)


def objective_from_json(data: dict[str, Any]) -> Objective | None:
    return next(filter(None, (kind._from_json(data) for kind in Objective.__subclasses__())), None)
