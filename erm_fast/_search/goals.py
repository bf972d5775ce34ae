"""An objective and a direction, in the kernels' terms."""

from functools import lru_cache

from erm_fast._risk.objectives import Objective
from erm_fast._utils.kernel_types import Goal
from erm_fast._utils.types import TIE, Array, Direction


def tolerance_of(objective: Objective, weighted: bool) -> float:
    return 0.0 if objective._is_count and not weighted else TIE


@lru_cache(maxsize=64)
def goal_of(objective: Objective, direction: Direction, weighted: bool) -> Goal:
    tolerance = tolerance_of(objective, weighted)
    return Goal(objective._kernel_loss(), direction != "<=", direction != ">=", tolerance)


def tied_bound(least: float, tolerance: float) -> float:
    """The greatest loss that ties with the least."""
    return least + abs(least) * tolerance if tolerance else least


def first_best(losses: Array, tolerance: float) -> int:
    """The position of the first loss that ties with the least."""
    return int((losses <= tied_bound(losses.min().item(), tolerance)).argmax())
