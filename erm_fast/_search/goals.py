"""An objective and a direction, in the kernels' terms."""

from functools import lru_cache

from erm_fast._risk.objectives import Objective
from erm_fast._utils.kernel_types import Goal
from erm_fast._utils.types import TIE, Direction


def tolerance_of(objective: Objective, weighted: bool) -> float:
    return 0.0 if objective._is_count and not weighted else TIE


@lru_cache(maxsize=64)
def goal_of(objective: Objective, direction: Direction, weighted: bool) -> Goal:
    tolerance = tolerance_of(objective, weighted)
    return Goal(objective._kernel_loss(), direction != "<=", direction != ">=", tolerance)
