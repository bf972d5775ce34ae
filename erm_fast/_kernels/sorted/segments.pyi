from erm_fast._utils.kernel_types import (
    PairedCuts,
)
from erm_fast._utils.types import Array

def pair_cuts(neg: Array, pos: Array, first_label: bool, last_label: bool) -> PairedCuts: ...
