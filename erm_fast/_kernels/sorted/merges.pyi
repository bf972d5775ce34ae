from typing import Any

from numpy import dtype

from erm_fast._utils.kernel_types import (
    CurveCounts,
    DistinctKeys,
)
from erm_fast._utils.types import Array

def merge_classes(
    negatives: Array,
    positives: Array,
    negative_weights: Array | None,
    positive_weights: Array | None,
) -> DistinctKeys: ...
def merge_curve(
    negatives: Array, positives: Array, descending: bool, dtype: dtype[Any]
) -> CurveCounts: ...
def running_totals(terms: Array) -> Array: ...
