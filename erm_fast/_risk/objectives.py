"""What a threshold can minimise: one class for each function of the confusion counts."""

import contextlib
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from erm_fast._kernels import Formula, loss_of
from erm_fast._utils.arguments import read_number
from erm_fast._utils.kernel_types import Confusion, KernelLoss
from erm_fast._utils.types import Array
from erm_fast.bounds._ladder import ladder, ladder_lower, ladder_upper
from erm_fast.bounds._permutation import Costs
from erm_fast.bounds._rates import extreme_rules, fbeta_band_limit
from erm_fast.bounds._thresholds import balanced_width, cost_limit, fbeta_limit


class RiskLimits(NamedTuple):
    lower: Any
    upper: Any


class UndefinedRisk(ValueError):
    """The sample has no best rule, as when it lacks a class that the objective needs."""


class Objective(ABC):
    """Its members start with an underscore because `Cost` and `FBeta` are public."""

    #: What `fit.objective` and a saved record call it, unless it has parameters.
    _name: ClassVar[str]
    #: The methods of its certificate, the default first.
    _methods: ClassVar[tuple[str, ...]] = ("ladder",)
    #: Whether it has a `_kernel_loss`. If not, every cut is scored with `_risk`, in memory.
    _prunes: ClassVar[bool] = True
    #: Whether its kernel loss is a whole number on unweighted rows, and so is compared exactly.
    _is_count: ClassVar[bool] = False
    #: Whether it adds up a cost for each error, as a cut-off set and a p-value need.
    _is_linear: ClassVar[bool] = False
    #: Whether a fit still knows `_risk` once it is saved.
    _is_remembered: ClassVar[bool] = True

    @abstractmethod
    def _risk(self, counts: Sequence[Any]) -> Any:
        """The risk of a rule, from the cells of its `Confusion`; or, for arrays, of many."""

    @abstractmethod
    def _words(self) -> str:
        """What the risk measures, as in "the least ..."."""

    def _short_words(self) -> str:
        """For an axis."""
        return self._words()

    def _goal_words(self) -> str:
        """What the best rule has, as a paper would put it."""
        return f"the least {self._words()}"

    def _kernel_loss(self) -> KernelLoss:
        """A loss that ranks rules as the risk does."""
        raise NotImplementedError

    def _undefined(self, least: float = math.nan) -> UndefinedRisk:
        """The refusal of a sample on which the `least` risk is not finite."""
        return UndefinedRisk(
            f"The {self._name} objective needs both classes, but y holds only one."
        )

    def _limits(self, counts: Confusion, log_inv_delta: float, method: str) -> RiskLimits | None:
        """Limits on the true risk that hold for every threshold at once, if any are known."""
        return None

    def _band(self, counts: Confusion, log_inv_delta: float) -> RiskLimits | None:
        """Such limits on both sides, for the counts of many thresholds."""
        return None

    def _corner_band(self, counts: Confusion, log_inv_delta: float) -> RiskLimits:
        """For a risk that is also monotone in the prevalence."""
        risks = np.array([self._risk(rule) for rule in extreme_rules(counts, log_inv_delta)])
        return RiskLimits(np.fmin.reduce(risks), np.fmax.reduce(risks))

    def _costs(self) -> Costs:
        """For an objective that `_is_linear`, the costs of its errors. None means Youden's."""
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


class ErrorRate(Objective):
    _name = "error"
    _is_count = _is_linear = True

    def _costs(self) -> Costs:
        return 1.0, 1.0

    def _kernel_loss(self) -> KernelLoss:
        return KernelLoss(Formula.LINEAR)

    def _risk(self, counts: Sequence[Any]) -> Any:
        tp, fp, fn, tn = counts
        return (fp + fn) / (tp + fp + fn + tn)

    def _words(self) -> str:
        return "error rate"

    def _limits(self, counts: Confusion, log_inv_delta: float, method: str) -> RiskLimits:
        sample = counts.fp + counts.fn, sum(counts), log_inv_delta
        return RiskLimits(ladder_lower(*sample), ladder_upper(*sample))

    def _band(self, counts: Confusion, log_inv_delta: float) -> RiskLimits:
        risk, lines = (
            self._risk(counts),
            ladder(int(sum(cell[0] for cell in counts)), log_inv_delta),
        )
        upper, rest = (np.min([c * r + x for c, x in lines], axis=0) for r in (risk, 1 - risk))
        return RiskLimits(np.maximum(1 - rest, 0), np.minimum(upper, 1))


class BalancedError(Objective):
    """The mean of the two classes' error rates, which is (1 − J)/2 for Youden's J."""

    _name = "balanced"
    _methods = ("balanced",)
    _is_linear = True

    def _kernel_loss(self) -> KernelLoss:
        return KernelLoss(Formula.RATES)

    def _risk(self, counts: Sequence[Any]) -> Any:
        tp, fp, fn, tn = counts
        return (fp / (fp + tn) + fn / (fn + tp)) / 2

    def _words(self) -> str:
        return "balanced error rate"

    def _goal_words(self) -> str:
        return "the greatest Youden's J"

    def _limits(self, counts: Confusion, log_inv_delta: float, method: str) -> RiskLimits:
        risk = self._risk(counts)
        width = balanced_width(counts.fp + counts.tn, counts.tp + counts.fn, log_inv_delta)
        return RiskLimits(max(risk - width, 0), min(risk + width, 1))

    def _band(self, counts: Confusion, log_inv_delta: float) -> RiskLimits:
        risk, (tp, fp, fn, tn) = self._risk(counts), (cell[0] for cell in counts)
        width = balanced_width(fp + tn, tp + fn, log_inv_delta)
        return RiskLimits(np.maximum(risk - width, 0), np.minimum(risk + width, 1))


@dataclass(frozen=True, kw_only=True)
class Cost(Objective):
    """The objective (fp × false positives + fn × false negatives) / n.

    Parameters
    ----------
    fp, fn
        The cost of one false positive, and of one false negative. Neither may be negative.

    Examples
    --------
    >>> fit_threshold([1, 2, 3, 4], [1, 0, 0, 1], objective=Cost(fp=1, fn=5))
    ThresholdFit(always, errors=2, n=4)
    """

    fp: float = 1.0
    fn: float = 1.0
    _is_linear = True
    _band = Objective._corner_band

    def __post_init__(self) -> None:
        for name in ("fp", "fn"):
            object.__setattr__(self, name, read_number(f"Cost's {name}", vars(self)[name], least=0))
        if not (self.fp or self.fn):
            raise ValueError("Cost's fp and fn are both zero. At least one must be positive.")

    def _risk(self, counts: Sequence[Any]) -> Any:
        _, fp, fn, _ = counts
        cost = self.fp * fp + self.fn * fn
        if (cost.max(initial=0) if isinstance(cost, np.ndarray) else cost) == math.inf:
            raise ValueError("The total cost overflows. Scale the costs or the weights down.")
        return cost / sum(counts)

    def _kernel_loss(self) -> KernelLoss:
        return KernelLoss(Formula.LINEAR, self.fp, self.fn)

    def _words(self) -> str:
        return f"mean cost ({self.fp:g} a false positive, {self.fn:g} a false negative)"

    def _short_words(self) -> str:
        return "mean cost"

    def _limits(self, counts: Confusion, log_inv_delta: float, method: str) -> RiskLimits:
        return RiskLimits(
            0, cost_limit(counts.fp, counts.fn, sum(counts), log_inv_delta, self.fp, self.fn)
        )

    def _costs(self) -> Costs:
        return self.fp, self.fn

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

    Parameters
    ----------
    beta
        A positive number. `FBeta(1)` is the objective "f1".

    Examples
    --------
    >>> fit_threshold([1, 2, 3, 4], [0, 1, 0, 1], objective=FBeta(2))
    ThresholdFit(x >= 2, errors=1, n=4)
    """

    beta: float
    _methods = ("bands", "ladder")
    _band = Objective._corner_band

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", read_number("beta", self.beta))
        if not 1e-50 <= self.beta <= 1e50:
            raise ValueError(f"beta must be positive, from 1e-50 to 1e50; got {self.beta!r}.")

    def _risk(self, counts: Sequence[Any]) -> Any:
        return loss_of(self._kernel_loss(), counts)

    def _kernel_loss(self) -> KernelLoss:
        return KernelLoss(Formula.F_SCORE, 1.0, self.beta**2)

    def _undefined(self, least: float = math.nan) -> UndefinedRisk:
        return UndefinedRisk("The F score needs the positive class, but y holds no positives.")

    def _words(self) -> str:
        return f"1 - F{self.beta:g}"

    def _goal_words(self) -> str:
        return f"the greatest F{self.beta:g} score"

    def _limits(self, counts: Confusion, log_inv_delta: float, method: str) -> RiskLimits:
        if method == "bands":
            return RiskLimits(0, 1 - fbeta_band_limit(counts, log_inv_delta, self.beta))
        tp, fp, fn, _ = counts
        return RiskLimits(0, 1 - fbeta_limit(tp, fp, fn, sum(counts), log_inv_delta, self.beta))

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

    def _kernel_loss(self) -> KernelLoss:
        return KernelLoss(Formula.MATTHEWS)

    def _risk(self, counts: Sequence[Any]) -> Any:
        return loss_of(self._kernel_loss(), counts)

    def _words(self) -> str:
        return "Matthews loss (1 - MCC)/2"

    def _goal_words(self) -> str:
        return "the greatest Matthews correlation"


class CornerDistance(Objective):
    """FPR² + FNR²: the squared distance from the top-left corner of the ROC plot."""

    _name = "closest_topleft"

    def _kernel_loss(self) -> KernelLoss:
        return KernelLoss(Formula.CORNER)

    def _risk(self, counts: Sequence[Any]) -> Any:
        return loss_of(self._kernel_loss(), counts)

    def _words(self) -> str:
        return "squared distance from the ROC plot's top-left corner"

    def _short_words(self) -> str:
        return "squared distance from the corner"

    def _greatest_risk(self) -> float:
        return 2.0


CountLoss: TypeAlias = Callable[[Array, Array, Array, Array], Any]

_FLOAT_COUNTS = (
    "The counts that objective gets are arrays of floats, so that their products cannot overflow. "
    "Where it needs integers, as to index a table, convert them with .astype(int)."
)


@dataclass(frozen=True)
class Custom(Objective):
    """The caller's own function. A fit keeps the rule that it chose, and not the function."""

    _name = "custom"
    _prunes = _is_remembered = False
    function: CountLoss | None = None

    def _risk(self, counts: Sequence[Any]) -> Any:
        assert self.function is not None
        try:
            # A product of four int64 counts would wrap round from 55,109 rows.
            return self.function(*(cell.astype(np.float64) for cell in counts))
        except (TypeError, IndexError) as error:
            kind = TypeError if isinstance(error, TypeError) else IndexError
            raise kind(f"objective failed: {error}. {_FLOAT_COUNTS}") from error
        except Exception as error:
            error.add_note(_FLOAT_COUNTS)
            raise

    def _words(self) -> str:
        return "callable objective"

    def _undefined(self, least: float = math.nan) -> UndefinedRisk:
        return UndefinedRisk(
            f"objective returned {least} as a least loss. Return inf to rule a candidate out, and "
            "a finite loss for at least one; the constant rules can make a ratio 0/0."
        )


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
        _refuse_metric(objective)
        return Custom(objective)
    raise ValueError(
        f"objective must be {', '.join(map(repr, _BY_NAME))}, Cost(fp=, fn=), FBeta(beta) or a "
        f"function of (tp, fp, fn, tn); got {objective!r}."
    )


def _refuse_metric(objective: Any) -> None:
    """In scikit-learn, such an argument is a scorer or a function of (y_true, y_pred)."""
    function = objective.func if isinstance(objective, partial) else objective
    is_metric = str(getattr(function, "__module__", "")).startswith("sklearn.metrics")
    try:
        # A compiled function may have no signature.
        with contextlib.suppress(ValueError):
            inspect.signature(objective, follow_wrapped=False).bind("tp", "fp", "fn", "tn")
    except TypeError:
        is_metric = True
    if is_metric:
        raise TypeError(
            "objective must be a loss of the counts (tp, fp, fn, tn), not a metric of "
            f"(y_true, y_pred) or a scorer; got {getattr(objective, '__name__', objective)}. "
            'Use a name such as "f1", "balanced" or "mcc", or FBeta(beta) or Cost(fp=, fn=).'
        )


def objective_of(label: ObjectiveLabel) -> Objective:
    """The objective behind a `fit.objective`."""
    return Custom() if label == "custom" else read_objective(label)


def objective_from_json(data: dict[str, Any]) -> Objective | None:
    return next(filter(None, (kind._from_json(data) for kind in Objective.__subclasses__())), None)
