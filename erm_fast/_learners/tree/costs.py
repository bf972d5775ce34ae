"""What an objective charges for an error on each class, as a tree adds it up over its leaves."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from erm_fast._risk.objectives import Cost, Objective, read_objective
from erm_fast._utils.types import TIE

TreeObjective: TypeAlias = Literal["error", "balanced", "youden"] | Cost
#: A cost times a weight can be beyond any float.
Exact: TypeAlias = int | Fraction
#: The rows of each class, or their total weight.
Masses: TypeAlias = Sequence[float]

_PER_TIE = round(1 / TIE)


def read_tree_objective(objective: TreeObjective) -> Objective:
    if isinstance(objective, str) and objective in ("error", "balanced", "youden"):
        return read_objective(objective)
    if isinstance(objective, Cost):
        return objective
    raise ValueError(
        'objective must be "error", "balanced", "youden" or Cost(fp=, fn=), since a tree needs a '
        f"loss that adds up over its leaves; got {objective!r}."
    )


def exact(number: float) -> Exact:
    return number if isinstance(number, int) else Fraction(number)


def beats(loss: Exact, other: Exact) -> bool:
    """Whether `loss` is less than `other` by more than a tie."""
    return loss * (_PER_TIE + 1) < other * _PER_TIE


def binary_exponent(number: Exact) -> int:
    """An e for which the number, which is above 0, lies strictly between 2**(e-1) and 2**(e+1)."""
    return number.numerator.bit_length() - number.denominator.bit_length()


class Costs(NamedTuple):
    """A loss is the cost of the errors. Of two classes, the negative comes first."""

    each: tuple[Exact, ...]  #: of an error on one row of each class
    divisor: Exact  #: turns a loss into a risk

    @staticmethod
    def of(objective: Objective, masses: Masses) -> "Costs":
        """On a sample whose classes have these masses."""
        if isinstance(objective, Cost):
            return Costs((exact(objective.fp), exact(objective.fn)), sum(map(exact, masses)))
        if objective._label() == "error":
            return Costs((1,) * len(masses), sum(map(exact, masses)))
        if not all(masses):
            raise objective._undefined()
        return Costs(tuple(1 / Fraction(mass) for mass in masses), len(masses))

    def stakes(self, masses: Masses) -> list[Exact]:
        """What it costs to miss each class."""
        return [cost * exact(mass) for cost, mass in zip(self.each, masses, strict=True)]

    def prediction(self, masses: Masses) -> int:
        """The first class whose stake ties with the greatest."""
        most = max(stakes := self.stakes(masses))
        return next(k for k, stake in enumerate(stakes) if not beats(stake, most))

    def loss(self, leaves: Iterable[Masses]) -> Exact:
        return sum(sum(stakes) - max(stakes) for stakes in map(self.stakes, leaves))

    def shares(self, masses: Masses) -> list[float]:
        """Each class's share of the stakes. The prediction's is greater than any other."""
        stakes, chosen = self.stakes(masses), self.prediction(masses)
        shares = [float(Fraction(stake, sum(stakes) or 1)) for stake in stakes]
        if len(shares) == 2:
            positive = shares[1] if chosen else min(shares[1], 0.5 - 2**-53)
            return [1 - positive, positive]
        below = math.nextafter(shares[chosen], 0)
        return [share if k == chosen else min(share, below) for k, share in enumerate(shares)]

    def prices(self, exponent: int) -> list[tuple[float, int]]:
        """Each cost over 2**exponent, as `math.frexp` would give it. None may be 0."""
        prices = []
        for cost in self.each:
            rough = binary_exponent(cost)
            fraction, power = math.frexp(cost / Fraction(2) ** rough)
            prices.append((fraction, power + rough - exponent))
        return prices
