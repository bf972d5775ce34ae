from collections.abc import Iterable
from enum import IntEnum
from typing import Any, Protocol, Self, final

from numpy import dtype
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from erm_fast._utils.kernel_types import (
    BestCut,
    Boundary,
    ClassRows,
    Confusion,
    CurveCounts,
    DistinctKeys,
    FoundRule,
    Goal,
    GroupOrder,
    Insertions,
    KernelLoss,
    LabelCodes,
    Mismatches,
    Numbering,
    OutsideCounts,
    PairedCuts,
    ResampledCuts,
    RisingBins,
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

class Outcome(IntEnum):
    AT_LEAST = 0
    AT_MOST = 1
    ALWAYS = 2
    NEVER = 3
    UNDEFINED = 4
    BEATEN = 5
    UNSETTLED = 6

FOUND: dtype[Any]

def set_leaf_rows(rows: int) -> int: ...
def search_column(
    x: _Array,
    y: _Array,
    weights: _Array | None,
    pair: _Array,
    goal: Goal,
    outside: OutsideCounts | None = None,
) -> FoundRule | None: ...
def search_columns(
    x: _Array,
    y: _Array,
    weights: _Array | None,
    pair: _Array,
    goal: Goal,
    out: _Array,
    best_only: bool,
) -> bool: ...
def search_groups(
    x: _Array,
    y: _Array,
    weights: _Array | None,
    pair: _Array,
    goal: Goal,
    out: _Array,
    starts: _Array,
) -> bool: ...
def found_rule(found: _Array, index: int, dtype: dtype[Any], weighted: bool) -> FoundRule: ...
def number_values(array: _Array, seed: int) -> Numbering: ...
def order_groups(codes: _Array, ranks: _Array, n_groups: int) -> GroupOrder: ...
def put_in_order(array: _Array, places: _Array) -> _Array: ...
def label_above(x: _Array, last_below: int, pair: _Array, out: _Array) -> bool: ...
def code_arrow_text(capsule: object, n: int) -> LabelCodes | None: ...
def code_object_text(array: _Array, blank: object) -> LabelCodes | None: ...
def loss_of(loss: KernelLoss, counts: Confusion) -> Any: ...
def allow_avx2(allowed: bool) -> bool: ...
def to_keys(array: _Array) -> _Array: ...
def from_keys(keys: _Array, dtype: dtype[Any]) -> _Array: ...
def first_two(array: _Array) -> list[int]: ...

@final
class SlottedRows:
    def __new__(cls, x: _Array, y: _Array, pair: _Array, n_buckets: int) -> Self: ...
    def count(self, start: int, stop: int) -> _Array | None: ...
    def gather(
        self, start: int, stop: int, first: int, last: int, x: _Array, y: _Array
    ) -> bool: ...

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
class BucketReader(Reader):
    def choose(self, buckets: BucketMap, chosen: _Array) -> None: ...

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
def merge_curve(
    negatives: _Array, positives: _Array, descending: bool, dtype: dtype[Any]
) -> CurveCounts: ...
def running_totals(terms: _Array) -> _Array: ...
def best_cut(goal: Goal, mass_bits: int, weighted: bool, ranges: _KeyRanges) -> BestCut: ...
def absorbed_mass(
    n0: int,
    n1: int,
    cuts: _Array | None,
    fp_cost: float,
    fn_cost: float,
    loss: float,
    two_sided: bool,
) -> float: ...
def rejected_runs(
    bad: _Array, good: _Array, firsts: _Array, lasts: _Array, boundary: Boundary
) -> _Array: ...
def resampled_cuts(tp: _Array, fp: _Array, bits: _Array, goal: Goal) -> ResampledCuts: ...
def pair_cuts(neg: _Array, pos: _Array, first_label: bool, last_label: bool) -> PairedCuts: ...
def count_with_extremes(
    reader: Reader, buckets: BucketMap, totals: Totals, extremes: _Array
) -> None: ...
def rising_bins(neg: _Array, pos: _Array, max_bins: int, least_mass: float) -> RisingBins: ...
def merge_ranks(
    negatives: _Array, positives: _Array, descending: bool, losses: _Array, cuts: bytearray
) -> None: ...
def shuffle_ties(losses: _Array, cuts: bytearray, seed: int) -> None: ...
def running_counts(flags: _Array, skipped: _Array) -> _Array: ...
def count_mismatches(
    predictions: _Array, y: _Array, weights: _Array | None, mask: _Array | None = None
) -> Mismatches: ...
def log_wealth(gaps: _Array, bets: _Array) -> _Array: ...
def differ_objects(
    array: _Array, labels: list[str], blank: object, wrong: _Array
) -> bool | None: ...

@final
class ArrowWords:
    def __new__(cls, capsule: object) -> Self: ...
    def differ(self, labels: ArrowWords, wrong: _Array) -> bool: ...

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
