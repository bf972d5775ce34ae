from collections.abc import Callable
from typing import Self, final

from erm_fast._kernels.tree.orders import SortedTable

__pyx_capi__: dict[str, object]

@final
class Solver:
    def __new__(cls, table: SortedTable, depth: int, poll: Callable[[int], object]) -> Self: ...
