"""What a threshold can minimise, as a function of its confusion counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ._options import read_number
from ._types import Array


@dataclass(frozen=True, kw_only=True)
class Cost:
    """The objective (fp × false positives + fn × false negatives) / n.

    >>> import erm_fast
    >>> erm_fast.fit_threshold([1, 2, 3, 4], [1, 0, 0, 1], objective=Cost(fp=1, fn=5))
    ThresholdFit(always, errors=2, n=4)
    """

    __module__ = "erm_fast"
    fp: float = 1.0
    fn: float = 1.0

    def __post_init__(self) -> None:
        for name in ("fp", "fn"):
            object.__setattr__(self, name, read_number(f"Cost's {name}", vars(self)[name], least=0))
        if not (self.fp or self.fn):
            raise ValueError("Cost's fp and fn are both zero. At least one must be positive.")


@dataclass(frozen=True)
class FBeta:
    """The objective 1 − F, where F weighs recall `beta` times as much as precision.

    >>> import erm_fast
    >>> erm_fast.fit_threshold([1, 2, 3, 4], [0, 1, 0, 1], objective=FBeta(2))
    ThresholdFit(x >= 2, errors=1, n=4)
    """

    __module__ = "erm_fast"
    beta: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", read_number("beta", self.beta))
        if not 1e-50 <= self.beta <= 1e50:
            raise ValueError(f"beta must be positive, from 1e-50 to 1e50; got {self.beta!r}.")


CountLoss: TypeAlias = Callable[[Array, Array, Array, Array], Any]
Objective: TypeAlias = Literal["error", "balanced", "youden", "f1"] | Cost | FBeta | CountLoss
#: An objective as a fit remembers it. A callable is remembered as "custom".
Named: TypeAlias = Literal["error", "balanced", "custom"] | Cost | FBeta

_SPELLINGS: dict[str, Named] = {
    "error": "error",
    "balanced": "balanced",
    "youden": "balanced",
    "f1": FBeta(1),
}
_LINEAR, _RATES, _F_SCORE = range(3)


def name_of(objective: Objective) -> Named:
    if isinstance(objective, str) and objective in _SPELLINGS:
        return _SPELLINGS[objective]
    if isinstance(objective, Cost | FBeta):
        return objective
    if callable(objective) and not isinstance(objective, type):
        return "custom"
    raise ValueError(
        "objective must be 'error', 'balanced', 'youden', 'f1', Cost(fp=, fn=), FBeta(beta) or a "
        f"function of (tp, fp, fn, tn); got {objective!r}."
    )


def kernel_form(objective: Named, negatives: float, positives: float) -> tuple[int, float, float]:
    """The kernel's (form, a, b), for a loss that ranks rules as the objective does."""
    if objective == "balanced":
        if not (negatives and positives):
            raise ValueError("The balanced objective needs both classes, but y holds only one.")
        return _RATES, negatives, positives
    if isinstance(objective, FBeta):
        if not positives:
            raise ValueError("The F score needs the positive class, but y holds no positives.")
        form, a, b = _F_SCORE, 1.0, objective.beta**2
    else:
        assert isinstance(objective, Cost)
        form, a, b = _LINEAR, objective.fp, objective.fn
    # A power of two changes no ranking, and keeps products clear of overflow and underflow.
    shift = min(1000, 1016 - math.frexp(negatives + positives)[1]) - math.frexp(max(a, b))[1]
    return form, math.ldexp(a, shift), math.ldexp(b, shift)


def risk_of(objective: Named, tp: float, fp: float, fn: float, tn: float) -> float:
    total = tp + fp + fn + tn
    if objective == "error":
        return (fp + fn) / total
    if objective == "balanced":
        return (fp / (fp + tn) + fn / (fn + tp)) / 2
    if isinstance(objective, FBeta):
        _, a, b = kernel_form(objective, fp + tn, fn + tp)
        return (a * fp + b * fn) / (a * fp + b * fn + (a + b) * tp)
    assert isinstance(objective, Cost)
    cost = objective.fp * fp + objective.fn * fn
    if not math.isfinite(cost):
        raise ValueError("The total cost overflows. Scale the costs or the weights down.")
    return cost / total


def describe(objective: Named) -> str:
    if isinstance(objective, Cost):
        return f"mean cost ({objective.fp:g} a false positive, {objective.fn:g} a false negative)"
    if isinstance(objective, FBeta):
        return f"1 - F{objective.beta:g}"
    return {"error": "error rate", "balanced": "balanced error rate"}.get(objective, "custom loss")
