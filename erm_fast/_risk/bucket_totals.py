"""Each class's rows and weight in buckets of keys, added up over chunks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array


class BucketTotals(NamedTuple):
    """Slot 2b is the negatives of bucket b, and slot 2b + 1 its positives."""

    counts: Array
    weights: Array | None
    row_counts: RowCounts

    @staticmethod
    def of(totals: _kernels.Totals, row_counts: RowCounts) -> "BucketTotals":
        with np.errstate(invalid="ignore"):  # an overflow is refused once the total is known
            return BucketTotals(totals.counts, totals.weights(), row_counts)

    @staticmethod
    def between(edges: Array, chunk: Chunk) -> "BucketTotals":
        """Of a chunk's first column. Each edge is the least key of a bucket."""
        totals, reader = _kernels.Totals(len(edges) + 1, chunk.weights is not None), chunk.reader(0)
        _kernels.count_between(reader, edges, totals)
        return BucketTotals.of(totals, reader.row_counts())

    @staticmethod
    def merge(parts: Sequence["BucketTotals"]) -> "BucketTotals":
        counts, weights, _ = parts[0]
        for part in parts[1:]:
            counts = counts + part.counts
            if weights is not None:
                with np.errstate(over="ignore", invalid="ignore"):
                    weights = weights + part.weights
        return BucketTotals(counts, weights, RowCounts.merge([part.row_counts for part in parts]))
