"""The least risk of any rule, under any objective.

Every objective rises with both kinds of error, so by the Neyman-Pearson lemma a best rule flags
the points where P(y = +1 | x) is highest. Those rules form one path, from "never" to "always".
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erm_fast._risk.objectives import Objective
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array

#: Each round narrows the search eightfold, so these reach the precision of a double.
_ROUNDS, _POINTS = 16, 17


class Frontier(NamedTuple):
    """The path of the best rules."""

    #: Positions along it, with both ends and every corner among them.
    knots: Array
    #: For positions, the rows P(not flagged, y = -1) and P(not flagged, y = +1).
    passed: Callable[[Array], Array]


class Criterion(NamedTuple):
    """An objective, and whether its positive class is the label -1."""

    objective: Objective
    is_swapped: bool

    def risk(self, masses: Confusion) -> float:
        """For masses in which +1 is positive."""
        return float(self.objective._risk(Confusion(*masses[::-1]) if self.is_swapped else masses))


def least_risk(frontier: Frontier, criterion: Criterion) -> float:
    points, least = frontier.knots, np.inf
    totals = frontier.passed(points).max(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        passed = np.clip(frontier.passed(points), 0, totals)
        (tn, fn), (fp, tp) = passed, totals - passed
        risks = [criterion.risk(Confusion(*cells)) for cells in zip(tp, fp, fn, tn, strict=True)]
        best = int(np.argmin(risks))
        least = min(least, risks[best])
        around = points[max(best - 1, 0) : best + 2]
        points = np.linspace(around[0], around[-1], _POINTS)
    return float(least)
