from erm_fast._utils.kernel_types import Goal, ResampledCuts, ShuffledGaps
from erm_fast._utils.types import Array

def resampled_cuts(
    tp: Array,
    fp: Array,
    bits: Array,
    goal: Goal,
    flags_below: bool = False,
    own: int = 0,
    clusters: Array | None = None,
) -> ResampledCuts: ...
def resampled_areas(tp: Array, fp: Array, bits: Array, clusters: Array) -> Array: ...
def shuffled_gaps(
    flagged: Array, clusters: Array, n_clusters: int, bits: Array
) -> ShuffledGaps: ...
