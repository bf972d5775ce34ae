"""The shape of a fitted rule: what a figure draws, and what a closed-form risk integrates."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from erm_fast._inputs.scales import Scale, from_ranks, levels_of, order_note, show_on
from erm_fast._utils.types import Array


class Box(NamedTuple):
    low: Array
    high: Array


class Affine(NamedTuple):
    coef: Array
    intercept: float


class Condition(NamedTuple):
    """Compares the k-th of a geometry's `features` with a value, which is a rank for levels."""

    k: int
    sign: str  #: "<", "<=", ">=" or ">"
    value: Any


class Ends(NamedTuple):
    low: Condition | None
    high: Condition | None


class Region(NamedTuple):
    """The points that meet every condition, and whether the rule flags them."""

    conditions: tuple[Condition, ...]
    flagged: bool

    def ends(self, k: int) -> Ends:
        """Along the k-th feature. A later condition on the same side is the tighter one."""
        last = {c.sign[0]: c for c in self.conditions if c.k == k}
        return Ends(last.get(">"), last.get("<"))

    def phrases(self, names: Sequence[str], scales: Sequence[Scale | None]) -> list[str]:
        """Its range along each feature that it limits, given all their names and scales."""
        phrases = []
        for k in dict.fromkeys(condition.k for condition in self.conditions):
            ends, scale = [end for end in self.ends(k) if end is not None], scales[k]
            values = [show_on(from_ranks(end.value, scale), scale) for end in ends]
            start = f"{values[0]} {ends[0].sign.replace('>', '<')} " if len(ends) == 2 else ""
            phrases.append(f"{start}{names[k]} {ends[-1].sign} {values[-1]}{order_note(scale)}")
        return phrases


class Exceptions(NamedTuple):
    """The points, in order, whose label is not the one that all others get."""

    columns: list[Array]
    labels: Array
    default: Array  #: of one label

    def extremes(self, k: int) -> list[Any]:
        return [self.columns[k].min(), self.columns[k].max()] if len(self.labels) else []


class Geometry(NamedTuple):
    """A rule describes itself in as many of these terms as apply to it.

    A feature with declared levels is described in ranks, which count its levels from 0: `predict`
    takes ranks, and `breakpoints`, `box` and `regions` hold them. To get a caller's table in those
    terms, read it with `column_or_table(x, name, features.read_query)` and pass the column of the
    k-th feature through `features.on_scale(column, geometry.scale(k), name)`.
    """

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
    #: The levels or the time zone of each of `features`. It may be empty if all are plain.
    scales: Sequence[Scale | None] = ()
    #: The names of all `n_features` columns, if they had any.
    names: Sequence[str | int] = ()
    #: A tree's leaves, from left to right. Each one's first condition is the root's.
    regions: Sequence[Region] = ()
    #: Given y's two labels, the negative first: the ranges in which a rule on a line is positive.
    positive_ranges: Callable[[Array], Sequence[Region]] | None = None
    #: Lists the points that are not labelled `almost_everywhere`, if any can be.
    exceptions: Callable[[], Exceptions] | None = None

    def scale(self, k: int) -> Scale | None:
        """The scale of the k-th of `features`."""
        return self.scales[k] if self.scales else None

    def levels(self, k: int) -> Array | None:
        """The level of each rank of the k-th of `features`, if it has levels."""
        return levels_of(self.scale(k))
