from erm_fast._utils.kernel_types import (
    Mismatches,
)
from erm_fast._utils.types import Array

def count_mismatches(
    predictions: Array, y: Array, weights: Array | None, mask: Array | None = None
) -> Mismatches: ...
def counts_in_place(predictions: Array, counts_all: bool) -> bool: ...
