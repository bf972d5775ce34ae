from enum import IntEnum
from typing import Any, Self, final

from numpy import dtype

from erm_fast._kernels.sorted.hazards import RiskSets
from erm_fast._utils.types import Array

class SplitOutcome(IntEnum):
    SPLIT = 0
    NO_CUT = 1
    MISSING_X = 2
    CONSTANT_SCORES = 3
    UNUSABLE_SCORES = 4

SPLITS: dtype[Any]

def least_rows(min_share: float, rows: float) -> float: ...

@final
class SplitSearch:
    def __new__(
        cls,
        scores: Array,
        weights: Array | None,
        min_share: float,
        whole: bool,
        values: Array | None,
        risk_sets: RiskSets | None,
    ) -> Self: ...
    @property
    def state(self) -> int: ...
    def column(
        self, x: Array
    ) -> tuple[int, Any, Any, float, float, float, float, float, float, float]: ...
    def columns(self, x: Array) -> Array: ...
