from enum import IntEnum
from typing import Any, Self, final

from numpy import dtype

from erm_fast._utils.kernel_types import (
    FoundRule,
    Goal,
    OutsideCounts,
)
from erm_fast._utils.types import Array

class Outcome(IntEnum):
    AT_LEAST = 0
    AT_MOST = 1
    ALWAYS = 2
    NEVER = 3
    UNDEFINED = 4
    BEATEN = 5
    UNSETTLED = 6

FOUND: dtype[Any]

def set_leaf_rows(rows: int) -> int: ...
def search_column(
    x: Array,
    y: Array,
    weights: Array | None,
    pair: Array,
    goal: Goal,
    outside: OutsideCounts | None = None,
) -> FoundRule | None: ...
def search_columns(
    x: Array,
    y: Array,
    weights: Array | None,
    pair: Array,
    goal: Goal,
    out: Array,
    best_only: bool,
) -> bool: ...
def search_groups(
    x: Array,
    y: Array,
    weights: Array | None,
    pair: Array,
    goal: Goal,
    out: Array,
    starts: Array,
) -> bool: ...
def found_rule(found: Array, index: int, dtype: dtype[Any], weighted: bool) -> FoundRule: ...

@final
class SlottedRows:
    def __new__(cls, x: Array, y: Array, pair: Array, n_buckets: int) -> Self: ...
    def count(self, start: int, stop: int) -> Array | None: ...
    def gather(self, start: int, stop: int, first: int, last: int, x: Array, y: Array) -> bool: ...
