"""Shapes the levels that passes count, and runs a level's kernels on a chunk."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._kernels import Level
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._search import tuning
from erm_fast._utils.kernel_types import GatheredRows
from erm_fast._utils.sources import Source
from erm_fast._utils.types import MAX_KEY, Array

#: The rows that shape a first level: one of a kernel's blocks.
SAMPLE_ROWS = 512
#: A range of keys is divided in at least and at most so many parts.
FEWEST_PARTS, MOST_PARTS = 8, 1024


@cache
def _positions(size: int) -> Array:
    """Fractions, one in each of `size` equal cells, jittered so that no period fools them."""
    index = np.arange(size, dtype=np.float64)
    return (index + (index * index * math.sqrt(2)) % 1) / size


def drawn_rows(n: int, size: int) -> Array:
    """A power of two, up to `size`, of well-spread rows."""
    return (_positions(min(size, 1 << n.bit_length() >> 1)) * (n - 1)).astype(np.intp)


def draw(source: Source[Chunk], columns: range, size: int) -> tuple[list[Array], Array, int]:
    """At most `size` rows of some columns, their classes, and about how many rows there are."""
    draws, n = source.peek(partial(_draw, columns, size), tuning.PEEKED_CHUNKS)
    *values, classes = (np.concatenate(drawn) for drawn in zip(*draws, strict=True))
    step = max(-(-len(classes) // size), 1)
    return [column[::step] for column in values], classes[::step].astype(np.uint8), n


def _draw(columns: range, size: int, chunk: Chunk) -> list[Array]:
    rows = drawn_rows(chunk.size(), size)
    return [*(chunk.columns[column][rows] for column in columns), chunk.y[rows] == chunk.pair[1]]


def first_levels(source: Source[Chunk], columns: range) -> list[Level]:
    values, classes, n = draw(source, columns, SAMPLE_ROWS)
    return [_kernels.first_level(x, classes, tuning.bucket_count(n), False) for x in values]


def divide(ranges: Array, parts: int | None = None) -> Array:
    """Edges that set each (low, high) range of keys apart, and divide it evenly."""
    parts = parts or min(max(tuning.FINER_BUCKETS // len(ranges), FEWEST_PARTS), MOST_PARTS)
    low, high = ranges.view(np.uint64).T[:, :, None]
    width, one = high - low, np.uint64(1)
    steps = np.arange(parts, dtype=np.uint64) * (width // np.uint64(parts) + one)
    edges = (low + np.hstack([np.minimum(steps, width), width + one])).view(np.int64).ravel()
    edges = edges[:-1] if ranges[-1, 1] == MAX_KEY else edges
    return edges[np.append(True, edges[1:] != edges[:-1])]


def spans(size: int, first: Array, last: Array) -> Array:
    """For each of `size` buckets, the number of the span that holds it, counted from 1, or 0."""
    steps, numbers = np.zeros(size + 1, np.int32), np.arange(1, len(first) + 1)
    steps[first] = numbers
    steps[last + 1] -= numbers
    return steps[:-1].cumsum(dtype=np.int32)


def count(levels: Sequence[Level], columns: Sequence[int], chunk: Chunk) -> list[BucketTotals]:
    """Each column's totals in its own level."""
    counts = [_kernels.Counts(level, chunk.weights is not None) for level in levels]
    # Columns that share cache lines take turns on a tile of rows while it is in the cache.
    is_tiled = len(levels) > 1 and abs(chunk.columns[columns[0]].strides[0]) > 8
    step = tuning.TILE_ROWS if is_tiled else max(chunk.size(), 1)
    for start in range(0, chunk.size(), step):
        values, y, weights, pair = chunk.part(slice(start, start + step)) if is_tiled else chunk
        for level, column, counted in zip(levels, columns, counts, strict=True):
            level.count(values[column], y, weights, pair, counted)
    return [BucketTotals.of(counted) for counted in counts]


def merge_columns(parts: Sequence[list[BucketTotals]]) -> list[BucketTotals]:
    return [BucketTotals.merge(column) for column in zip(*parts, strict=True)]


def gather(level: Level, column: int, segment_of: Array, chunk: Chunk) -> list[GatheredRows]:
    return level.gather(chunk.columns[column], chunk.y, chunk.weights, chunk.pair, segment_of)


def join(parts: Sequence[list[GatheredRows]]) -> list[GatheredRows]:
    return [piece for part in parts for piece in part]
