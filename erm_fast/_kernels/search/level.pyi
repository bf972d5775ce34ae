from typing import Any, Self, final

from numpy import dtype

from erm_fast._utils.kernel_types import ClassRows, GatheredRows, RowCounts
from erm_fast._utils.types import Array

def first_level(x: Array, classes: Array, n_buckets: int, tracks: bool) -> Level: ...

@final
class Level:
    def __new__(
        cls,
        edges: Array | None,
        shape: tuple[bytes, dtype[Any]] | None = None,
        within: Array | None = None,
    ) -> Self: ...
    @property
    def n_buckets(self) -> int: ...
    def refine(self, edges: Array, chosen: Array) -> Level: ...
    def count(
        self, x: Array, y: Array, weights: Array | None, pair: Array, counts: Counts
    ) -> None: ...
    def gather(
        self, x: Array, y: Array, weights: Array | None, pair: Array, segment_of: Array
    ) -> list[GatheredRows]: ...
    def key_ranges(self, buckets: Array) -> Array: ...

@final
class Counts:
    def __new__(cls, level: Level, weighted: bool) -> Self: ...
    def totals(self) -> tuple[Array, Array | None, RowCounts, Array | None]: ...

def split_classes(
    x: Array, y: Array, weights: Array | None, pair: Array
) -> tuple[ClassRows, RowCounts]: ...
