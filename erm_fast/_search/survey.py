"""The first pass: a table of spans for each column, and the check of the sample."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from .. import _kernels, _threads
from .._gate.binary import BinarySample, Chunk, Notes
from .._gate.rows import Extent
from .._gate.sources import ArraySource
from .._types import Array
from . import passes, tuning
from .passes import Counted, add_notes
from .spans import Spans

_LEAST, _MOST = np.array([-(2**63)]), np.array([2**63 - 1])


def survey(sample: BinarySample) -> Iterator[tuple[Spans, Extent]]:
    """Each column's spans in turn, a bounded group of columns to a pass."""
    source, width = sample.source, len(sample.dtypes)
    if isinstance(source, ArraySource) and source.whole.size() <= tuning.SORT_AT_ONCE:
        for column in range(width):
            yield distinct_values(sample, column)
        return
    for first in range(0, width, tuning.COLUMNS_A_PASS):
        columns = range(first, min(first + tuning.COLUMNS_A_PASS, width))
        maps = _shape_buckets(sample, columns)
        counted: list[Counted] = source.reduce(
            partial(_count_buckets, columns, maps), _merge_columns, cost=len(columns)
        )
        for buckets, (counts, weights, notes) in zip(maps, counted, strict=True):
            low = np.concatenate([_LEAST, buckets.edges])
            high = np.concatenate([buckets.edges - 1, _MOST])
            spans = Spans.of_buckets(low, high, counts, weights)
            yield spans, sample.extent(notes, spans.weight() if sample.weighted else 0.0)


def distinct_values(sample: BinarySample, column: int = 0) -> tuple[Spans, Extent]:
    """One span for every distinct value of an in-memory sample."""
    source = sample.source
    assert isinstance(source, ArraySource)
    n = source.whole.size()
    if n < 2 * _threads.MIN_JOB:
        pieces, notes = _gather_all(column, source.whole)
    else:
        pieces, notes = source.reduce(partial(_gather_all, column), merge_gathered, cost=2)
    spans = passes.sort_pieces(pieces, sample.n_threads)
    return spans, sample.extent(notes, spans.weight() if sample.weighted else 0.0)


def _gather_all(column: int, chunk: Chunk) -> tuple[list[passes.Piece], Notes]:
    reader, n = chunk.reader(column), len(chunk.y)
    return [_kernels.gather(reader, n)], (n, *reader.notes())


def merge_gathered(
    parts: Sequence[tuple[list[passes.Piece], Notes]],
) -> tuple[list[passes.Piece], Notes]:
    return passes.join([part[0] for part in parts]), add_notes([part[1] for part in parts])


def _shape_buckets(sample: BinarySample, columns: range) -> list[_kernels.BucketMap]:
    # Only a sample in memory knows its length beforehand.
    size = None if isinstance(sample.source, ArraySource) else tuning.MOST_BUCKETS // 4
    draws, n = sample.source.peek(partial(_draw, columns, size))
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
) -> list[Counted]:
    totals = [_kernels.Totals(len(m.edges) + 1, chunk.weights is not None) for m in maps]
    notes: list[list[Notes]] = [[] for _ in maps]
    # Columns that share cache lines take turns on a tile of rows while it is in the cache.
    stride = abs(chunk.columns[columns[0]].strides[0])
    n = chunk.size()
    step = tuning.TILE_ROWS if len(maps) > 1 and stride > 8 else max(n, 1)
    for start in range(0, max(n, 1), step):
        tile = chunk.part(slice(start, start + step)) if step < n else chunk
        for column, buckets, total, noted in zip(columns, maps, totals, notes, strict=True):
            reader = tile.reader(column)
            _kernels.count_buckets(reader, buckets, total)
            noted.append((tile.size(), *reader.notes()))
    return [Counted.of(t, add_notes(noted)) for t, noted in zip(totals, notes, strict=True)]


def _merge_columns(parts: Sequence[list[Counted]]) -> list[Counted]:
    return [Counted.merge(column) for column in zip(*parts, strict=True)]
