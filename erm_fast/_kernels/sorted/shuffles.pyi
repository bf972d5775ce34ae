from typing import Self, final

from erm_fast._utils.types import Array

SHUFFLE_BATCH: int

@final
class Shuffles:
    def __new__(cls, scores: Array, factors: Array, seed: int) -> Self: ...
    def maxima(self, start: int, stop: int) -> Array: ...
    def tally(
        self,
        start: int,
        stop: int,
        cuts: Array,
        spans: Array,
        levels: Array,
        enough: int,
        reached: Array,
        tried: Array,
    ) -> None: ...
