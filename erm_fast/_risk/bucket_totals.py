"""Each class's rows and weight in buckets of keys, added up over chunks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array


class BucketTotals(NamedTuple):
    """Slot 2b is the negatives of bucket b, and slot 2b + 1 its positives.

    Weights may overflow here. The sample is refused once its total is known.
    """

    counts: Array
    weights: Array | None
    row_counts: RowCounts
    extremes: Array | None  #: of shape (buckets, 2): no key lies outside these

    @staticmethod
    def of(counts: _kernels.Counts) -> "BucketTotals":
        with np.errstate(invalid="ignore"):
            return BucketTotals(*counts.totals())

    @staticmethod
    def between(edges: Array, chunk: Chunk) -> "BucketTotals":
        """Of a chunk's first column. Each edge is the least key of a bucket."""
        level = _kernels.Level(edges)
        counts = _kernels.Counts(level, chunk.weights is not None)
        level.count(chunk.columns[0], chunk.y, chunk.weights, chunk.pair, counts)
        return BucketTotals.of(counts)

    @staticmethod
    def merge(parts: Sequence["BucketTotals"]) -> "BucketTotals":
        counts, weights, _, extremes = parts[0]
        for part in parts[1:]:
            counts = counts + part.counts
            if weights is not None:
                with np.errstate(over="ignore", invalid="ignore"):
                    weights = weights + part.weights
            if extremes is not None and part.extremes is not None:
                lows = np.minimum(extremes[:, 0], part.extremes[:, 0])
                extremes = np.maximum(extremes, part.extremes)
                extremes[:, 0] = lows
        row_counts = RowCounts.merge([part.row_counts for part in parts])
        return BucketTotals(counts, weights, row_counts, extremes)

    def class_masses(self) -> tuple[float, float]:
        """Of the negatives and of the positives."""
        mass = self.counts if self.weights is None else self.weights
        with np.errstate(over="ignore", invalid="ignore"):
            return float(mass[0::2].sum()), float(mass[1::2].sum())
