"""The first pass: a table of ranges for each column, and the check of the sample."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.rows import SampleSize
from erm_fast._inputs.sources import ArraySource
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._search import passes, tuning
from erm_fast._search.key_ranges import KeyRanges, SampleRanges
from erm_fast._search.passes import Gathered
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import ClassRows, RowCounts
from erm_fast._utils.types import MAX_KEY, MIN_KEY, Array


def first_pass(sample: BinarySample) -> Iterator[SampleRanges]:
    """Each column's ranges in turn, a bounded group of columns to a pass."""
    source, width = sample.source, len(sample.dtypes)
    if isinstance(source, ArraySource) and source.whole.size() <= tuning.SORT_AT_ONCE:
        for column in range(width):
            yield distinct_values(sample, column)
        return
    for first in range(0, width, tuning.COLUMNS_A_PASS):
        columns = range(first, min(first + tuning.COLUMNS_A_PASS, width))
        maps = _shape_buckets(sample, columns)
        counted: list[BucketTotals] = source.reduce(
            partial(_count_buckets, columns, maps), _merge_columns, cost=len(columns)
        )
        for buckets, (counts, weights, row_counts) in zip(maps, counted, strict=True):
            low, high = np.append(MIN_KEY, buckets.edges), np.append(buckets.edges - 1, MAX_KEY)
            ranges = KeyRanges.of_buckets(low, high, counts, weights)
            yield _checked(sample, ranges, row_counts)


def distinct_values(sample: BinarySample, column: int = 0) -> SampleRanges:
    """One range for every distinct value of an in-memory sample."""
    source = sample.source
    assert isinstance(source, ArraySource)
    n = source.whole.size()
    if n < 2 * threads.MIN_JOB:
        pieces, row_counts = _gather_all(column, source.whole)
    else:
        pieces, row_counts = source.reduce(partial(_gather_all, column), Gathered.merge, cost=2)
    return _checked(sample, passes.sort_pieces(pieces, sample.n_threads), row_counts)


class SortedClasses(NamedTuple):
    rows: ClassRows
    size: SampleSize


def sorted_classes(sample: BinarySample) -> SortedClasses:
    """The keys of each class of an unweighted sample in memory, in the one copy that is made."""
    assert isinstance(sample.source, ArraySource)
    (rows,), row_counts = _gather_all(0, sample.source.whole)
    size = sample.accept(row_counts, 0.0)
    smaller = min(len(rows.negatives), len(rows.positives))
    workers = threads.thread_count(sample.n_threads, 8 * smaller)
    threads.run([rows.negatives.sort, rows.positives.sort], workers)
    return SortedClasses(rows, size)


def _checked(sample: BinarySample, ranges: KeyRanges, row_counts: RowCounts) -> SampleRanges:
    weight = ranges.weight() if sample.weighted else 0.0
    return SampleRanges(ranges, sample.accept(row_counts, weight))


def _gather_all(column: int, chunk: Chunk) -> Gathered:
    reader = chunk.reader(column)
    return Gathered([_kernels.gather(reader, chunk.size())], reader.row_counts())


def _shape_buckets(sample: BinarySample, columns: range) -> list[_kernels.BucketMap]:
    # Only a sample in memory knows its length beforehand.
    size = None if isinstance(sample.source, ArraySource) else tuning.MAX_BUCKETS // 4
    draws, n = sample.source.peek(partial(_draw, columns, size), tuning.PEEKED_CHUNKS)
    maps = []
    for drawn in zip(*draws, strict=True):
        keys = np.concatenate(drawn)
        keys = keys[:: max(len(keys) // tuning.bucket_count(n), 1)]
        maps.append(_kernels.BucketMap(np.sort(keys)))
    return maps


@cache
def _positions(size: int) -> Array:
    """Fractions, one in each of `size` equal cells, jittered so that no period fools them."""
    index = np.arange(size, dtype=np.float64)
    return (index + (index * index * math.sqrt(2)) % 1) / size


def drawn_rows(n: int, size: int) -> Array:
    """A power of two, up to `size`, of well-spread rows."""
    return (_positions(min(size, 1 << n.bit_length() >> 1)) * (n - 1)).astype(np.intp)


def _draw(columns: range, size: int | None, chunk: Chunk) -> list[Array]:
    rows = drawn_rows(chunk.size(), size or tuning.bucket_count(chunk.size()))
    drawn = (chunk.columns[column][rows] for column in columns)
    return [_kernels.to_keys(values[values == values]) for values in drawn]


def _count_buckets(
    columns: range, maps: Sequence[_kernels.BucketMap], chunk: Chunk
) -> list[BucketTotals]:
    totals = [_kernels.Totals(len(m.edges) + 1, chunk.weights is not None) for m in maps]
    row_counts: list[list[RowCounts]] = [[] for _ in maps]
    # Columns that share cache lines take turns on a tile of rows while it is in the cache.
    stride = abs(chunk.columns[columns[0]].strides[0])
    n = chunk.size()
    step = tuning.TILE_ROWS if len(maps) > 1 and stride > 8 else max(n, 1)
    for start in range(0, max(n, 1), step):
        tile = chunk.part(slice(start, start + step)) if step < n else chunk
        for column, buckets, total, found in zip(columns, maps, totals, row_counts, strict=True):
            reader = tile.reader(column)
            _kernels.count_buckets(reader, buckets, total)
            found.append(reader.row_counts())
    return [
        BucketTotals.of(t, RowCounts.merge(found))
        for t, found in zip(totals, row_counts, strict=True)
    ]


def _merge_columns(parts: Sequence[list[BucketTotals]]) -> list[BucketTotals]:
    return [BucketTotals.merge(column) for column in zip(*parts, strict=True)]
