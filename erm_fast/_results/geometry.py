"""The shape of a fitted rule: what a figure draws, and what a closed-form risk integrates."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from erm_fast._utils.types import Array


class Box(NamedTuple):
    low: Array
    high: Array


class Affine(NamedTuple):
    coef: Array
    intercept: float


class Geometry(NamedTuple):
    """A rule describes itself in as many of these terms as apply to it."""

    #: The columns of the table that was fitted, and those of them that the rule reads.
    n_features: int
    features: Sequence[int]
    #: The predictions for those columns.
    predict: Callable[[Sequence[Array]], Array]
    is_regression: bool = False
    positive_label: Any = None
    #: For a rule that reads one column, the values at which its prediction can change.
    breakpoints: Sequence[Any] = ()
    #: The rule is positive inside this box, or where this function is at least 0.
    box: Box | None = None
    affine: Affine | None = None
    #: The label of all points but finitely many.
    almost_everywhere: Any = None
