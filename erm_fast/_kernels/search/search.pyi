from enum import IntEnum
from typing import Any, Protocol, final

from numpy import dtype

from erm_fast._utils.kernel_types import (
    Cut,
    GatheredRows,
    Goal,
    OrderStatistic,
    Pruned,
)
from erm_fast._utils.types import Array

__pyx_capi__: dict[str, object]

class Outcome(IntEnum):
    AT_LEAST = 0
    AT_MOST = 1
    ALWAYS = 2
    NEVER = 3
    UNDEFINED = 4
    BEATEN = 5
    UNSETTLED = 6

class _BucketTotals(Protocol):
    @property
    def counts(self) -> Array: ...
    @property
    def weights(self) -> Array | None: ...
    @property
    def extremes(self) -> Array | None: ...

def set_level_sizes(leaf: int, large: int) -> tuple[int, int]: ...

@final
class Search:
    def __init__(
        self,
        goal: Goal | OrderStatistic,
        totals: tuple[float, float],
        mass: float,
    ) -> None: ...
    @property
    def least(self) -> float: ...
    @property
    def bound(self) -> float: ...
    def prune(
        self, totals: _BucketTotals, parents: Array | None, most_rows: int
    ) -> Pruned | None: ...
    def finish(
        self, segments: Array, dtype: dtype[Any], pieces: list[GatheredRows]
    ) -> Search | None: ...
    def settle(self, dtype: dtype[Any], weighted: bool) -> Cut | None: ...
    def copy(self) -> Search: ...

def restore_search(progress: bytes) -> Search: ...
