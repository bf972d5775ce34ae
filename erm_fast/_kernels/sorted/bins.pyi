from erm_fast._utils.kernel_types import (
    RisingBins,
)
from erm_fast._utils.types import Array

def rising_bins(neg: Array, pos: Array, max_bins: int, least_mass: float) -> RisingBins: ...
