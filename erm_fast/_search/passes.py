"""Passes over the pending spans alone: count them finer, or copy their rows out and sort them."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .. import _kernels, _threads
from .._gate.binary import Chunk, Notes
from .._types import Array
from . import tuning
from .spans import Spans

#: Negative keys, positive keys, and the weights of each.
Piece = tuple[Array, Array, Array | None, Array | None]
Windows = list[tuple[int, int]]

_MOST = 2**63 - 1
_PAIR = np.array((False, True))


class Selection(NamedTuple):
    """Some spans, as the key ranges that they cover and up to four windows round those."""

    ranges: Array
    windows: Windows
    rows: int

    @staticmethod
    def of(spans: Spans, chosen: Array) -> "Selection":
        breaks = np.flatnonzero(chosen[1:] - chosen[:-1] > 1)
        first, last = chosen[np.append(0, breaks + 1)], chosen[np.append(breaks, -1)]
        ranges = np.array([spans.low[first], spans.high[last]])
        # Each window slows the scan of every row, so only a heavy gap is worth one.
        mass = np.cumsum(spans.neg + spans.pos)
        gaps = mass[first[1:] - 1] - mass[last[:-1]]
        widest = sorted(i for i in np.argsort(gaps)[-3:].tolist() if gaps[i] > mass[-1] / 32)
        lows = ranges[0, [0, *(i + 1 for i in widest)]].tolist()
        highs = ranges[1, [*widest, -1]].tolist()
        windows = [] if len(chosen) == len(mass) else list(zip(lows, highs, strict=True))
        return Selection(ranges, windows, int(spans.pending[chosen].sum()))


def gather(column: int, selection: Selection, n: int, chunk: Chunk) -> list[Piece]:
    """The chunk's rows in the selection. The whole source has about `n` rows."""
    inexact = selection.ranges.shape[1] > max(len(selection.windows), 1)
    reader = chunk.reader(column, selection.windows)
    return drain(reader, chunk.size(), selection.rows, n, selection.ranges if inexact else None)


def drain(
    reader: _kernels.Reader, length: int, wanted: int, n: int, ranges: Array | None = None
) -> list[Piece]:
    """All that a reader of `length` rows yields, where `wanted` rows in `n` are expected."""
    expected, pieces = min(int(1.05 * wanted * length / n) + 64, length), []
    while reader.position < length:
        pieces.append(_kernels.gather(reader, expected, ranges))
        expected = min(max(wanted // 8, 64), length)
    return pieces


def join(parts: Sequence[list[Piece]]) -> list[Piece]:
    return [piece for part in parts for piece in part]


def class_sizes(pieces: Sequence[Piece]) -> tuple[int, int]:
    return sum(len(piece[0]) for piece in pieces), sum(len(piece[1]) for piece in pieces)


def as_chunks(pieces: Sequence[Piece]) -> list[Chunk]:
    """Gathered rows as a sample of their own, in which keys stand for values."""
    return [
        Chunk([keys], np.broadcast_to(label, len(keys)), weights, _PAIR)
        for piece in pieces
        for keys, weights, label in zip(piece[:2], piece[2:], _PAIR, strict=True)
    ]


def sort_pieces(pieces: Sequence[Piece], n_threads: int | None) -> Spans:
    """One span for each distinct key. NumPy's vectorised sort is hard to beat."""
    if len(pieces) == 1 and pieces[0][2] is None and len(pieces[0][0]) < tuning.SORT_AT_ONCE:
        negatives, positives, negative_weights, positive_weights = pieces[0]
        negatives.sort()
        positives.sort()
    else:
        smaller = min(class_sizes(pieces))
        jobs = [partial(_sort_class, pieces, label) for label in (0, 1)]
        by_class = _threads.run(jobs, _threads.thread_count(n_threads, 8 * smaller))
        (negatives, negative_weights), (positives, positive_weights) = by_class
    keys, neg, pos = _kernels.merge_classes(
        negatives, positives, negative_weights, positive_weights
    )
    return Spans(keys, keys, neg, pos, np.zeros(len(keys), np.int64))


def _sort_class(pieces: Sequence[Piece], label: int) -> tuple[Array, Array | None]:
    keys = np.concatenate([piece[label] for piece in pieces])
    if pieces[0][2] is None:
        keys.sort()
        return keys, None
    order = keys.argsort()
    weights = np.concatenate([piece[2 + label] for piece in pieces])
    return keys.take(order), weights.take(order)


def subdivide(spans: Spans, chosen: Array) -> tuple[Array, Array]:
    """Edges that split each chosen span evenly, and the mask of the buckets inside those spans."""
    ways = min(max(tuning.FINER_BUCKETS // len(chosen) - 1, 8), 1024)
    low = spans.low[chosen].view(np.uint64)[:, None]
    width = spans.high[chosen].view(np.uint64)[:, None] - low
    steps = np.arange(ways, dtype=np.uint64) * (width // np.uint64(ways) + np.uint64(1))
    offsets = np.hstack([np.minimum(steps, width), width + np.uint64(1)])
    edges = (low + offsets).view(np.int64).ravel()
    inside = np.arange(len(edges) + 1) % (ways + 1) > 0
    return (edges[:-1], inside[:-1]) if spans.high[chosen[-1]] == _MOST else (edges, inside)


class Counted(NamedTuple):
    counts: Array
    weights: Array | None
    notes: Notes

    @staticmethod
    def of(totals: _kernels.Totals, notes: Notes) -> "Counted":
        with np.errstate(invalid="ignore"):  # an overflow is refused once the total is known
            return Counted(totals.counts, totals.weights(), notes)

    @staticmethod
    def merge(parts: Sequence["Counted"]) -> "Counted":
        counts, weights, _ = parts[0]
        for part in parts[1:]:
            counts = counts + part.counts
            if weights is not None:
                with np.errstate(over="ignore", invalid="ignore"):
                    weights = weights + part.weights
        return Counted(counts, weights, add_notes([part.notes for part in parts]))


def add_notes(notes: Sequence[Notes]) -> Notes:
    return tuple(map(sum, zip(*notes, strict=True)))


class Finer(NamedTuple):
    """Counts between given edges, with each bucket's least and greatest key."""

    counted: Counted
    low: Array
    high: Array

    @staticmethod
    def of(column: int, edges: Array, windows: Windows, chunk: Chunk) -> "Finer":
        totals = _kernels.Totals(len(edges) + 1, chunk.weights is not None)
        extremes = np.empty((len(edges) + 1, 2), np.int64)
        extremes[:, 0], extremes[:, 1] = _MOST, -_MOST - 1
        _kernels.count_between(chunk.reader(column, windows), edges, totals, extremes)
        return Finer(Counted.of(totals, ()), extremes[:, 0], extremes[:, 1])

    @staticmethod
    def merge(parts: Sequence["Finer"]) -> "Finer":
        counted, lows, highs = zip(*parts, strict=True)
        return Finer(Counted.merge(counted), reduce(np.minimum, lows), reduce(np.maximum, highs))

    def spans(self, inside: Array) -> Spans:
        counts, weights, _ = self.counted
        return Spans.of_buckets(self.low, self.high, counts * np.repeat(inside, 2), weights)
