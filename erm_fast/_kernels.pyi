from collections.abc import Iterable
from enum import IntEnum
from typing import Any, Protocol, Self, final

from numpy import dtype
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from erm_fast._utils.kernel_types import (
    BestCut,
    ClassRows,
    Confusion,
    DistinctKeys,
    Insertions,
    KernelLoss,
    Mismatches,
    OutsideCounts,
    PairedCuts,
    RowCounts,
    StoredKeys,
)

_Array = NDArray[Any]

class _KeyRanges(Protocol):
    @property
    def low(self) -> _Array: ...
    @property
    def high(self) -> _Array: ...
    @property
    def neg(self) -> _Array: ...
    @property
    def pos(self) -> _Array: ...
    @property
    def pending(self) -> _Array: ...

class Formula(IntEnum):
    LINEAR = 0
    RATES = 1
    F_SCORE = 2
    MATTHEWS = 3
    CORNER = 4

def loss_of(loss: KernelLoss, counts: Confusion) -> float: ...
def allow_avx2(allowed: bool) -> bool: ...
def to_keys(array: _Array) -> _Array: ...
def from_keys(keys: _Array, dtype: dtype[Any]) -> _Array: ...
def first_two(array: _Array) -> list[int]: ...

@final
class Buffer:
    def __new__(cls, array: _Array) -> Self: ...

@disjoint_base
class Reader:
    def __new__(
        cls,
        x: _Array,
        y: _Array,
        weights: _Array | None,
        pair: _Array,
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
    def __new__(cls, sample: _Array) -> Self: ...
    @property
    def sample(self) -> _Array: ...
    @property
    def edges(self) -> _Array: ...

@final
class Totals:
    def __new__(cls, n_buckets: int, weighted: bool) -> Self: ...
    @property
    def counts(self) -> _Array: ...
    def weights(self) -> _Array | None: ...

def count_buckets(reader: Reader, buckets: BucketMap, totals: Totals) -> None: ...
def count_between(
    reader: Reader, edges: _Array, totals: Totals, extremes: _Array | None = None
) -> None: ...
def gather(reader: Reader, expected: int, ranges: _Array | None = None) -> ClassRows: ...
def merge_classes(
    negatives: _Array,
    positives: _Array,
    negative_weights: _Array | None,
    positive_weights: _Array | None,
) -> DistinctKeys: ...
def fewest_errors(negatives: _Array, positives: _Array) -> Confusion: ...
def running_totals(terms: _Array) -> _Array: ...
def best_cut(
    ranges: _KeyRanges,
    *,
    loss: KernelLoss,
    weighted: bool,
    at_least: bool,
    at_most: bool,
    tolerance: float,
) -> BestCut: ...
def pair_cuts(neg: _Array, pos: _Array, first_label: bool, last_label: bool) -> PairedCuts: ...
def count_mismatches(predictions: _Array, y: _Array, weights: _Array | None) -> Mismatches: ...

@final
class HashTable:
    def __new__(cls, capacity: int, seed: int) -> Self: ...
    @property
    def memory(self) -> _Array: ...
    def insert(
        self, x: _Array, codes: _Array, first_code: int, share: int, shares: int
    ) -> Insertions: ...
    def find(self, x: _Array, out: _Array, answers: _Array | None) -> bool: ...
    def items(self, count: int) -> StoredKeys: ...

def mix_column(x: _Array, digests: _Array) -> None: ...
