from typing import Any

from numpy import dtype

from erm_fast._utils.kernel_types import Cut, Goal, OrderStatistic
from erm_fast._utils.types import Array

FOUND: dtype[Any]

def search_column(
    x: Array, y: Array, weights: Array | None, pair: Array, goal: Goal | OrderStatistic
) -> Cut | None: ...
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
def found_cut(found: Array, index: int, dtype: dtype[Any], weighted: bool) -> Cut: ...
