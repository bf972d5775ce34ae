"""The named values that pass between Python and the kernels."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

from erm_fast._utils.types import Array


class RowCounts(NamedTuple):
    """What one pass over a sample found. The counts add up over chunks."""

    rows: int = 0
    incomplete: int = 0
    invalid: int = 0  #: with a third label, or a negative or infinite weight
    weightless: int = 0
    fractional: int = 0  #: above 0 if any weight is not whole
    #: Kernels leave the rest at 0.
    weight: float = 0.0  #: of the rows that are used
    missing_x: int = 0
    missing_y: int = 0
    missing_weights: int = 0

    @staticmethod
    def merge(parts: Sequence["RowCounts"]) -> "RowCounts":
        return RowCounts(*map(sum, zip(*parts, strict=True)))


class Confusion(NamedTuple):
    """A rule's counts or total weights; or arrays of them, with an entry for each rule."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any


class KernelLoss(NamedTuple):
    """A loss that ranks rules as an objective does."""

    formula: int  #: a `_kernels.Formula`
    a: float = 1.0
    b: float = 1.0


class Goal(NamedTuple):
    """What a search minimises, and over which rules. The constant rules are always allowed."""

    loss: KernelLoss
    at_least: bool
    at_most: bool
    tolerance: float  #: losses this close to the least, in proportion, are tied


Counted: TypeAlias = Literal["negatives", "positives", "rows"]


class OrderStatistic(NamedTuple):
    """The goal of passing as many rows as possible, with a limit on those that are `counted`.

    Its rule is stated as x >= t. At either end, the rule is constant and has one of its values.
    """

    counted: Counted
    from_bottom: bool  #: whether rows are passed from the least value up
    allowed: Callable[[int], int]  #: the limit, given how many rows are counted


class Cut(TypedDict):
    """The best rule on one column. It is made under a fit's own names, and so becomes its fields.

    A small search takes less time than copying them from one tuple to another would.
    """

    direction: Any  #: as a fit's; "undefined" if the loss is; or None if the search gave no rule
    threshold: Any  #: a rank, if the column has levels
    neighbor: Any
    tp: Any
    fp: Any
    fn: Any
    tn: Any
    n: int
    n_dropped: int
    _total_weight: float | None
    _whole_weights: bool
    empirical_risk: float  #: from a kernel, its own loss
    _dtype: str
    _scale: Any  #: the column's `Scale`, which kernels leave at None


#: A `Cut`'s counts, in the order of a `Confusion`.
cells_of = itemgetter("tp", "fp", "fn", "tn")


class Pruned(NamedTuple):
    """What is left of a level."""

    segments: Array  #: in order; their fields are those of `segment_t` in search/segments.pxd
    is_flat: bool  #: the risk curve is so flat that finer buckets would prune little


class GatheredRows(NamedTuple):
    x: Array
    slots: Array  #: twice each row's segment, plus its class
    weights: Array | None


class ClassRows(NamedTuple):
    """The keys of some rows, split by class."""

    negatives: Array
    positives: Array
    negative_weights: Array | None
    positive_weights: Array | None


class DistinctKeys(NamedTuple):
    """Sorted keys, and the mass of each class at each."""

    keys: Array
    neg: Array
    pos: Array


class CurveCounts(NamedTuple):
    thresholds: Array
    tp: Array
    fp: Array


class Numbering(NamedTuple):
    """The distinct values of a column, numbered in order of appearance."""

    numbers: Array  #: of each row's value
    first_rows: Array  #: at which each number appears


class GroupOrder(NamedTuple):
    places: Array  #: of each row, once the rows are in the order of their groups
    starts: Array  #: of each group in that order, and then the number of rows


#: Each row's code, in order of appearance or -1 where it is missing; the distinct strings; and
#: whether any is missing.
StringCodes: TypeAlias = tuple[Array, Array, bool]


class Boundary(NamedTuple):
    """A walk with at most `good[k]` good labels rejects its cut once it has `bad[k]` bad ones."""

    good: Array
    bad: Array


class ResampledCuts(NamedTuple):
    #: For each resample, how many of the sample's values its best rule flags. -k stands for the
    #: rule of the other direction that flags all but the first k.
    cuts: Array
    out_of_bag: Confusion  #: of those rules on the rows that each left out, added up
    #: Of shape (resamples, 2, 4): on each, the cells of its best rule and of the sample's own.
    counts: Array


class TiedBlocks(NamedTuple):
    """The blocks of tied values in a table's entries."""

    counts: Array  #: of each entry's blocks
    bounds: Array  #: for each block in turn, the rows below it, and the rows up to its end
    areas: Array  #: on request: under each entry's ROC curve for ">=", or -1 without both classes


class ShuffledGaps(NamedTuple):
    """For each shuffle of the clusters' labels."""

    #: The least and the greatest Youden's J of any rule, times the product of the class sizes.
    least: Any
    most: Any
    positives: Any  #: rows
    squares: Any  #: the sum of the positive clusters' squared sizes


class PairedCuts(NamedTuple):
    """The cuts of a piecewise-constant labelling. A cut c lies before value c."""

    pairs: Array
    prices: Array  #: what removing each pair adds to the loss
    unpaired: int  #: the cut that remains between different end labels, or -1


class RisingBins(NamedTuple):
    """The best ways to join blocks into bins of rising rate."""

    losses: Array  #: [j, k]: of k + 1 bins over the first j blocks; infinite if there is no way
    starts: Array  #: [k, : k + 1]: the first block of each of k + 1 bins over all the blocks


#: Each hypothesis's errors, and whether the predictions are irregular: whether some may be NaN, a
#: fraction, or an integer that is not small. A plain pair is quicker to make than a named one.
Mismatches: TypeAlias = tuple[Array, bool]


class Insertions(NamedTuple):
    added: int
    conflicts: int  #: keys already there with another code
    refused: int  #: keys that found no room


class StoredKeys(NamedTuple):
    keys: Array
    codes: Array


class FoundSplit(NamedTuple):
    """A split of the best tree, given by two of the rows that reach it."""

    column: int
    missing_first: bool  #: whether missing values go left with the lower values, or the level
    below: int  #: has the greatest value on the left; or the level that is set apart there
    above: int  #: has the least value on the right; or that level again
    left: "FoundSplit | None"  #: None for a leaf
    right: "FoundSplit | None"


class BestRoot(NamedTuple):
    """The best cut on one column, for the trees in which the same children split."""

    loss: int
    column: int
    rows_below: int
    row: int  #: holds the least value above the cut
    #: The columns on which each child may best split, or None if it is a leaf.
    left: list[int] | None
    right: list[int] | None


class Strip(NamedTuple):
    """The ranks along one column that the rectangle of greatest sum spans."""

    gain: int
    first: int
    last: int
    steps: int  #: the entries that the search read
