from enum import IntEnum

from erm_fast._utils.kernel_types import TiedBlocks
from erm_fast._utils.types import Array

class TieSearch(IntEnum):
    NO_TIES = 0
    PROBED_TIES = 1
    ALL_TIES = 2

def tied_blocks(
    x: Array,
    y: Array,
    weights: Array | None,
    pair: Array,
    starts: Array,
    searches: Array,
    with_areas: bool,
) -> TiedBlocks: ...
