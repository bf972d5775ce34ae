"""Drives the search through passes over chunks: on Dask, or on arrays too long for one thread."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.rows import SampleSize
from erm_fast._kernels import Level, Search
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._search import levels, tuning
from erm_fast._utils.kernel_types import Cut, Goal, OrderStatistic, Pruned
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import Array
from erm_fast._values.exact import native

#: The most segments that 16-bit slots can number, and the most buckets that a pass divides.
_MOST = (1 << 15) - 1


class _Survivors(NamedTuple):
    """Some segments of a level that has been counted and pruned."""

    level: Level
    segments: Array
    filled: Array  #: the mask of the level's buckets that have rows
    extremes: Array | None  #: of each bucket
    is_flat: bool

    @staticmethod
    def of(level: Level, totals: BucketTotals, pruned: Pruned | None) -> "_Survivors":
        if pruned is None:
            raise source_changed()
        filled = np.logical_or(totals.counts[0::2], totals.counts[1::2])
        return _Survivors(level, pruned.segments, filled, totals.extremes, pruned.is_flat)

    def rows(self) -> Array:
        """That each segment needs gathered."""
        return np.where(self.segments["is_tied"], 0, self.segments["count"])

    def segment_of(self) -> Array:
        untied = self.segments[self.segments["is_tied"] == 0]
        return levels.spans(len(self.filled), untied["first"], untied["last"])


class ColumnSearch:
    """The search of one column, from the totals of its first level."""

    def __init__(
        self,
        sample: BinarySample,
        column: int,
        goal: Goal | OrderStatistic,
        first: tuple[Level, BucketTotals],
        size: SampleSize,
    ) -> None:
        level, totals = first
        self.source, self.weighted, self.column = sample.source, sample.weighted, column
        self.dtype = native(sample.dtypes[column])
        self.most_held, self.batch = _limits(sample, self.dtype, size.n)
        self.search = Search(goal, totals.class_masses(), size.mass)
        self.first: _Survivors | None = None  #: None if the goal is not defined on the sample
        if self.search.least >= 0:
            self.first = _Survivors.of(level, totals, self.search.prune(totals, None, self.batch))

    def lower_bound(self) -> float:
        return math.inf if self.first is None else float(self.first.segments["lower_bound"].min())

    def run(self) -> Cut:
        rule = None
        while rule is None:
            if self.first is not None:
                self._resolve(self.first, math.inf)
            rule = self.search.settle(self.dtype, self.weighted)
        return rule

    def _resolve(self, survivors: _Survivors, before: float) -> None:
        """Search these segments. The last count left `before` rows."""
        if (total := int(survivors.rows().sum())) > self.most_held and not survivors.is_flat:
            buckets = np.count_nonzero(survivors.segment_of() * survivors.filled)
            is_cheap = buckets * levels.FEWEST_PARTS <= tuning.FINER_BUCKETS
            if is_cheap or (2 * total <= before and buckets <= _MOST):
                return self._resolve(self._count(survivors), total)
        rest = survivors.segments
        while len(rest := rest[rest["lower_bound"] <= self.search.bound]):
            rows = survivors._replace(segments=rest[:_MOST]).rows()
            fit = int(rows.cumsum().searchsorted(self.batch, side="right"))
            batch, rest = survivors._replace(segments=rest[: fit or 1]), rest[fit or 1 :]
            if fit:
                self._finish(batch)
            else:  # one bucket is more than a batch
                self._resolve(self._count(batch), math.inf)
        return None

    def _count(self, survivors: _Survivors) -> _Survivors:
        """Count their rows in finer buckets, and prune those."""
        level, segments, filled, extremes, _ = survivors
        segment_of = survivors.segment_of() * filled
        buckets = np.flatnonzero(segment_of)
        ranges = level.key_ranges(buckets) if extremes is None else extremes[buckets]
        edges = levels.divide(ranges)
        finer, parents = level.refine(edges, segment_of > 0), segments.copy()
        untied = parents["is_tied"] == 0
        for field, end in (("first", 0), ("last", 1)):
            keys = ranges[buckets.searchsorted(parents[field][untied]), end]
            parents[field][untied] = edges.searchsorted(keys, side="right")
        task = partial(levels.count, [finer], [self.column])
        (totals,) = self.source.reduce(task, levels.merge_columns, cost=2)
        return _Survivors.of(finer, totals, self.search.prune(totals, parents, self.batch))

    def _finish(self, batch: _Survivors) -> None:
        """Gather their rows, and search them where they meet."""
        finish = partial(self.search.finish, batch.segments, self.dtype)
        if batch.rows().any():
            segment_of = batch.segment_of().astype(np.uint16)
            task = partial(levels.gather, batch.level, self.column, segment_of)
            search = self.source.reduce(task, levels.join, finish)
        else:
            search = finish([])
        if search is None:
            raise source_changed()
        self.search = search


def _limits(sample: BinarySample, dtype: np.dtype[Any], n: int) -> tuple[int, int]:
    """The most survivors that are gathered without another count, and the most in a batch."""
    size = dtype.itemsize + 8 * sample.weighted
    # A row is gathered and then copied, with two slots and two codes between them.
    row_bytes = 2 * size + 6
    batch = tuning.BATCH_BYTES // row_bytes
    if sample.lazy is not None:
        return batch, batch
    # A bounded number of batches keeps the worst case at O(n log n).
    batch = max(min(int(n * tuning.BATCH_SHARE), batch), n // 64, tuning.HELD_ROWS)
    held = max(int(n * size * tuning.HELD_SHARE) // row_bytes, tuning.HELD_ROWS)
    return min(held, batch), min(batch, 1 << 30)


def start_searches(
    sample: BinarySample, goal: Goal | OrderStatistic, columns: range, size: SampleSize | None
) -> tuple[list[ColumnSearch], SampleSize]:
    """Count and prune each column's first level in one pass, which also checks the sample.

    Losses can be compared among searches that were given the same `size`.
    """
    firsts = levels.first_levels(sample.source, columns)
    task = partial(levels.count, firsts, columns)
    counted = sample.source.reduce(task, levels.merge_columns, cost=len(columns))
    sizes = [sample.accept(totals.row_counts, sum(totals.class_masses())) for totals in counted]
    size = size or sizes[0]
    by_column = zip(columns, zip(firsts, counted, strict=True), strict=True)
    return [ColumnSearch(sample, column, goal, first, size) for column, first in by_column], size
