"""Each class's rows in ranges of values, and the cuts between them that are tried."""

from typing import NamedTuple

import numpy as np

from erm_fast._inputs.rows import SampleSize
from erm_fast._kernels import running_totals
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._utils.types import Array

#: Covers the rounding of a share of the total, so that 0.07 of 100 rows is 7.
ROUNDING = 1e-13


class Blocks(NamedTuple):
    """`low` and `high` are a block's least and greatest key, or the number of its level."""

    low: Array
    high: Array
    rows: Array  #: of shape (m, 2): the negatives and the positives
    mass: Array  #: the same, as total weights if there are any

    @staticmethod
    def of(totals: BucketTotals, low: Array, high: Array) -> "Blocks":
        rows = totals.counts.reshape(-1, 2)
        return Blocks(low, high, rows, rows if totals.weights is None else mass_of(totals))

    def size(self) -> int:
        return len(self.low)

    def take(self, places: Array) -> "Blocks":
        low, high, rows = (column.take(places, axis=0) for column in self[:3])
        # Without weights the two are one array, which saves a third of the memory.
        return Blocks(
            low, high, rows, rows if self.mass is self.rows else self.mass.take(places, 0)
        )

    def without(self, places: Array) -> "Blocks":
        return self.take(np.delete(np.arange(self.size()), places))

    def merged(self, other: "Blocks") -> "Blocks":
        """With the blocks of `other`, which lie between these."""
        places = self.low.searchsorted(other.low)

        def merge(mine: Array, theirs: Array) -> Array:
            return np.insert(mine, places, theirs, axis=0)

        low, high, rows = map(merge, self[:3], other[:3])
        mass = rows if self.mass is self.rows else merge(self.mass, other.mass)
        return Blocks(low, high, rows, mass)

    def filled(self) -> "Blocks":
        return self.take(np.flatnonzero(both(self.rows)))


class Tally(NamedTuple):
    """A column's rows: those that are binned by value, and those with bins of their own."""

    size: SampleSize
    ordinary: Blocks  #: none is empty
    special: Array  #: the mass of each class, for each code
    missing: Array  #: the mass of each class


def mass_of(totals: BucketTotals) -> Array:
    return (totals.counts if totals.weights is None else totals.weights).reshape(-1, 2)


def both(classes: Array) -> Array:
    """The negatives and the positives together."""
    return np.asarray(classes[:, 0] + classes[:, 1])


def quantile_blocks(mass: Array, grid: int) -> Array:
    """The blocks that hold the quantiles 0, 1/grid, 2/grid, ...; all, if no more than `grid`."""
    if len(mass) <= grid:
        return np.arange(len(mass))
    below = running_totals(both(mass).astype(np.float64))
    places = np.arange(grid) / grid * (1 + ROUNDING) * below[-1]
    return np.unique(below[1:-1].searchsorted(places, side="right"))


def candidate_starts(mass: Array, grid: int) -> Array:
    """The blocks at which a bin may start. Those of `quantile_blocks` must be single values."""
    if len(mass) <= grid:
        return np.arange(max(len(mass), 1))
    held, sizes = quantile_blocks(mass, grid), both(mass)
    # A value that fills a whole step of the grid may be cut off on both sides.
    heavy = held[sizes[held] >= sizes.sum() / grid * (1 - ROUNDING)]
    return np.union1d(np.append(0, held), heavy[heavy < len(mass) - 1] + 1)
