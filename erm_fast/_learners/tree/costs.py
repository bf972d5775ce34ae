"""What an objective charges for each kind of error, as a tree adds it up over its leaves."""

import math
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from erm_fast._risk.objectives import Cost, Objective, read_objective
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import TIE

TreeObjective: TypeAlias = Literal["error", "balanced", "youden"] | Cost

_MAX_RATIO = 1e200
_WITH_TIES = 1 + Fraction(TIE)


def read_tree_objective(objective: TreeObjective) -> Objective:
    if isinstance(objective, str) and objective in ("error", "balanced", "youden"):
        return read_objective(objective)
    if isinstance(objective, Cost):
        return objective
    raise ValueError(
        'objective must be "error", "balanced", "youden" or Cost(fp=, fn=), since a tree needs a '
        f"loss that adds up over its leaves; got {objective!r}."
    )


class Costs(NamedTuple):
    """Of a false positive and a false negative, up to a common factor."""

    fp: float
    fn: float

    @staticmethod
    def of(objective: Objective, negatives: float, positives: float) -> "Costs":
        """On a sample whose classes have these masses."""
        return Costs(*(objective._costs() or (positives, negatives)))

    def loss(self, fp: float, fn: float) -> Fraction:
        """A fraction, since a cost times a weight can be beyond any float."""
        return Fraction(self.fp) * Fraction(fp) + Fraction(self.fn) * Fraction(fn)

    def rule_loss(self, counts: Confusion) -> Fraction:
        return self.loss(counts.fp, counts.fn)

    def flags(self, negatives: float, positives: float) -> bool:
        """Whether a leaf with these masses does better to predict positive."""
        return beats(self.loss(negatives, 0), self.loss(0, positives))

    def positive_share(self, negatives: float, positives: float) -> float:
        """The share of a leaf's cost that its positives hold; 0 if it has none."""
        whole = self.loss(negatives, positives)
        return float(self.loss(0, positives) / whole) if whole else 0.0

    def require_comparable(self) -> None:
        """The search for a child holds both on one scale, where the lesser must not vanish."""
        if max(self) > _MAX_RATIO * min(self):
            raise ValueError(
                f"One kind of error costs over {_MAX_RATIO:g} times as much as the other, which a "
                'tree of depth 2 cannot add up. Bring the costs closer. Under "balanced", scale '
                "one class's weights, which changes no tree."
            )

    def prices(self, cap_exponent: int) -> list[tuple[float, int]]:
        """Each cost over 2**cap_exponent, as `math.frexp` would give it."""
        return [(fraction, power - cap_exponent) for fraction, power in map(math.frexp, self)]


def beats(loss: Fraction, other: Fraction) -> bool:
    """Whether `loss` is less than `other` by more than a tie."""
    return loss * _WITH_TIES < other
