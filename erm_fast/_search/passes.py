"""Passes over the pending ranges alone: count them finer, or copy their rows out and sort them."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._inputs.target import BOOLEANS
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._search import tuning
from erm_fast._search.key_ranges import KeyRanges
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import ClassRows, RowCounts
from erm_fast._utils.types import MAX_KEY, MIN_KEY, Array

Windows = list[tuple[int, int]]


class Selection(NamedTuple):
    """Some ranges, as the ends of each run of them, and up to four windows round those."""

    ends: Array
    windows: Windows
    rows: int

    @staticmethod
    def of(ranges: KeyRanges, chosen: Array) -> "Selection":
        breaks = np.flatnonzero(chosen[1:] - chosen[:-1] > 1)
        first, last = chosen[np.append(0, breaks + 1)], chosen[np.append(breaks, -1)]
        ends = np.array([ranges.low[first], ranges.high[last]])
        # Each window slows the scan of every row, so only a heavy gap is worth one.
        mass = np.cumsum(ranges.neg + ranges.pos)
        gaps = mass[first[1:] - 1] - mass[last[:-1]]
        widest = sorted(i for i in np.argsort(gaps)[-3:].tolist() if gaps[i] > mass[-1] / 32)
        lows = ends[0, [0, *(i + 1 for i in widest)]].tolist()
        highs = ends[1, [*widest, -1]].tolist()
        windows = [] if len(chosen) == len(mass) else list(zip(lows, highs, strict=True))
        return Selection(ends, windows, int(ranges.pending[chosen].sum()))


def gather(column: int, selection: Selection, n: int, chunk: Chunk) -> list[ClassRows]:
    """The chunk's rows in the selection. The whole source has about `n` rows."""
    inexact = selection.ends.shape[1] > max(len(selection.windows), 1)
    reader = chunk.reader(column, selection.windows)
    return drain(reader, chunk.size(), selection.rows, n, selection.ends if inexact else None)


def drain(
    reader: _kernels.Reader, length: int, wanted: int, n: int, ranges: Array | None = None
) -> list[ClassRows]:
    """All that a reader of `length` rows yields, where `wanted` rows in `n` are expected."""
    expected, pieces = min(int(1.05 * wanted * length / n) + 64, length), []
    while reader.position < length:
        pieces.append(_kernels.gather(reader, expected, ranges))
        expected = min(max(wanted // 8, 64), length)
    return pieces


def join(parts: Sequence[list[ClassRows]]) -> list[ClassRows]:
    return [piece for part in parts for piece in part]


class Gathered(NamedTuple):
    """Rows copied out by a pass that also checked the sample."""

    pieces: list[ClassRows]
    row_counts: RowCounts

    @staticmethod
    def merge(parts: Sequence["Gathered"]) -> "Gathered":
        pieces, row_counts = zip(*parts, strict=True)
        return Gathered(join(pieces), RowCounts.merge(row_counts))


def class_sizes(pieces: Sequence[ClassRows]) -> tuple[int, int]:
    return sum(len(p.negatives) for p in pieces), sum(len(p.positives) for p in pieces)


def as_chunks(pieces: Sequence[ClassRows]) -> list[Chunk]:
    """Gathered rows as a sample of their own, in which keys stand for values."""
    return [
        Chunk([keys], np.broadcast_to(label, len(keys)), weights, BOOLEANS)
        for piece in pieces
        for keys, weights, label in zip(piece[:2], piece[2:], BOOLEANS, strict=True)
    ]


def sort_pieces(pieces: Sequence[ClassRows], n_threads: int | None) -> KeyRanges:
    """One range for each distinct key. NumPy's vectorised sort is hard to beat."""
    weighted = pieces[0].negative_weights is not None
    if len(pieces) == 1 and not weighted and len(pieces[0].negatives) < tuning.SORT_AT_ONCE:
        negatives, positives, negative_weights, positive_weights = pieces[0]
        negatives.sort()
        positives.sort()
    else:
        smaller = min(class_sizes(pieces))
        jobs = [partial(_sort_class, pieces, label) for label in (0, 1)]
        by_class = threads.run(jobs, threads.thread_count(n_threads, 8 * smaller))
        (negatives, negative_weights), (positives, positive_weights) = by_class
    keys, neg, pos = _kernels.merge_classes(
        negatives, positives, negative_weights, positive_weights
    )
    return KeyRanges(keys, keys, neg, pos, np.zeros(len(keys), np.int64))


def _sort_class(pieces: Sequence[ClassRows], label: int) -> tuple[Array, Array | None]:
    keys = np.concatenate([piece[label] for piece in pieces])
    if pieces[0].negative_weights is None:
        keys.sort()
        return keys, None
    order = keys.argsort()
    weights = np.concatenate([piece[2 + label] for piece in pieces])
    return keys.take(order), weights.take(order)


def subdivide(ranges: KeyRanges, chosen: Array) -> tuple[Array, Array]:
    """Edges that split each chosen range evenly, and the mask of the buckets inside them."""
    ways = min(max(tuning.FINER_BUCKETS // len(chosen) - 1, 8), 1024)
    low = ranges.low[chosen].view(np.uint64)[:, None]
    width = ranges.high[chosen].view(np.uint64)[:, None] - low
    steps = np.arange(ways, dtype=np.uint64) * (width // np.uint64(ways) + np.uint64(1))
    offsets = np.hstack([np.minimum(steps, width), width + np.uint64(1)])
    edges = (low + offsets).view(np.int64).ravel()
    inside = np.arange(len(edges) + 1) % (ways + 1) > 0
    return (edges[:-1], inside[:-1]) if ranges.high[chosen[-1]] == MAX_KEY else (edges, inside)


def no_extremes(n_buckets: int) -> Array:
    """The least and the greatest key of each bucket, before any row is counted."""
    return np.tile(np.array([MAX_KEY, MIN_KEY]), (n_buckets, 1))


class Finer(NamedTuple):
    """Counts between given edges, with each bucket's least and greatest key."""

    counted: BucketTotals
    low: Array
    high: Array

    @staticmethod
    def of(column: int, edges: Array, windows: Windows, chunk: Chunk) -> "Finer":
        totals = _kernels.Totals(len(edges) + 1, chunk.weights is not None)
        extremes = no_extremes(len(edges) + 1)
        _kernels.count_between(chunk.reader(column, windows), edges, totals, extremes)
        return Finer(BucketTotals.of(totals, RowCounts()), extremes[:, 0], extremes[:, 1])

    @staticmethod
    def merge(parts: Sequence["Finer"]) -> "Finer":
        counted, lows, highs = zip(*parts, strict=True)
        return Finer(
            BucketTotals.merge(counted), reduce(np.minimum, lows), reduce(np.maximum, highs)
        )

    def ranges(self, inside: Array) -> KeyRanges:
        counts, weights, _ = self.counted
        return KeyRanges.of_buckets(self.low, self.high, counts * np.repeat(inside, 2), weights)
