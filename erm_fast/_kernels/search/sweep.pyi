from typing import Protocol

from erm_fast._utils.kernel_types import (
    BestCut,
    Goal,
)
from erm_fast._utils.types import Array

class _KeyRanges(Protocol):
    @property
    def low(self) -> Array: ...
    @property
    def high(self) -> Array: ...
    @property
    def neg(self) -> Array: ...
    @property
    def pos(self) -> Array: ...
    @property
    def pending(self) -> Array: ...

def best_cut(goal: Goal, mass_bits: int, weighted: bool, ranges: _KeyRanges) -> BestCut: ...
