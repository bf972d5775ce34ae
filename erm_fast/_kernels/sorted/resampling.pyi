from erm_fast._utils.kernel_types import (
    Goal,
    ResampledCuts,
)
from erm_fast._utils.types import Array

def resampled_cuts(
    tp: Array, fp: Array, bits: Array, goal: Goal, flags_below: bool = False
) -> ResampledCuts: ...
