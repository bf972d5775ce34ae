from collections.abc import Iterable
from typing import Self, final

from typing_extensions import disjoint_base

from erm_fast._utils.kernel_types import (
    ClassRows,
    OutsideCounts,
    RowCounts,
)
from erm_fast._utils.types import Array

@disjoint_base
class Reader:
    def __new__(
        cls,
        x: Array,
        y: Array,
        weights: Array | None,
        pair: Array,
        windows: Iterable[tuple[int, int]] = ...,
    ) -> Self: ...
    @property
    def position(self) -> int: ...
    def row_counts(self) -> RowCounts: ...

@final
class WindowReader(Reader):
    def outside_counts(self) -> OutsideCounts: ...

@final
class BucketMap:
    def __new__(cls, sample: Array) -> Self: ...
    @property
    def sample(self) -> Array: ...
    @property
    def edges(self) -> Array: ...

@final
class BucketReader(Reader):
    def choose(self, buckets: BucketMap, chosen: Array) -> None: ...

@final
class Totals:
    def __new__(cls, n_buckets: int, weighted: bool) -> Self: ...
    @property
    def counts(self) -> Array: ...
    def weights(self) -> Array | None: ...

def count_buckets(
    reader: Reader, buckets: BucketMap, totals: Totals, extremes: Array | None = None
) -> None: ...
def count_between(
    reader: Reader, edges: Array, totals: Totals, extremes: Array | None = None
) -> None: ...
def gather(reader: Reader, expected: int, ranges: Array | None = None) -> ClassRows: ...
