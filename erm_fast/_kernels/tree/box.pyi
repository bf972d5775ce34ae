from collections.abc import Callable

from erm_fast._utils.kernel_types import Strip
from erm_fast._utils.types import Array

MAX_GAIN: int

def best_strip(
    ranks: Array,
    heights: Array,
    upwards: Array,
    gains: Array,
    check_in: Callable[[int, float], int],
) -> Strip | None: ...
