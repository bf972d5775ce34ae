"""A one-pass search, for when a small sample can say where the best cut must lie.

That is so for a guaranteed rate, and when the best rule makes few errors. The pass only counts
the rows on each side of a narrow window, and copies out those inside it. If the counts then fail
to rule out both sides, the general search runs instead.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.rows import SampleSize
from erm_fast._inputs.sources import ArraySource
from erm_fast._search import passes, tuning
from erm_fast._search.first_pass import drawn_rows
from erm_fast._search.key_ranges import CutSelector, Found, KeyRanges
from erm_fast._search.passes import Gathered
from erm_fast._search.refine import RowStore, refine
from erm_fast._utils.kernel_types import OutsideCounts
from erm_fast._utils.types import MAX_KEY, MIN_KEY

SelectorMaker = Callable[[KeyRanges, SampleSize], CutSelector]


class _Window(NamedTuple):
    low: int
    high: int
    expected_rows: int


class _Split(NamedTuple):
    inside: Gathered
    outside: OutsideCounts

    @staticmethod
    def merge(parts: Sequence["_Split"]) -> "_Split":
        inside, outside = zip(*parts, strict=True)
        return _Split(Gathered.merge(inside), OutsideCounts(*map(sum, zip(*outside, strict=True))))


def search_window(sample: BinarySample, make_selector: SelectorMaker) -> Found | None:
    """The search's result for a one-column sample, or None if this route does not settle it."""
    source = sample.source
    if not isinstance(source, ArraySource) or sample.weighted or len(sample.dtypes) > 1:
        return None
    if (n := source.whole.size()) < tuning.WINDOW_FROM:
        return None
    rows = RowStore(sample, 0, n)
    if (guess := _guess_window(source.whole, make_selector, rows.most_held)) is None:
        return None
    split: _Split = source.reduce(partial(_split, guess, n), _Split.merge)
    size = sample.accept(split.inside.row_counts, 0.0)
    pieces, (low, high, _) = split.inside.pieces, guess
    inside = passes.class_sizes(pieces)
    if not sum(inside):
        return None
    counts = [*split.outside[:2], *inside, *split.outside[2:]]
    below, above = sum(counts[:2]), sum(counts[-2:])
    ends = [MIN_KEY, low, min(high + 1, MAX_KEY)], [max(low - 1, MIN_KEY), high, MAX_KEY]
    ranges = KeyRanges.of_buckets(np.array(ends[0]), np.array(ends[1]), np.array(counts), None)
    select = make_selector(ranges, size)
    rows.hold(pieces, sum(inside))
    if ranges.pending[middle := int(below > 0)]:
        ranges = rows.count(ranges, np.array([middle]))
    best_cut = select(ranges)
    if (below and best_cut.keep[0]) or (above and best_cut.keep[-1]):
        return None
    return Found(0, *refine(rows, ranges, select, best_cut), size)


def _split(window: _Window, n: int, chunk: Chunk) -> _Split:
    ends = [(window.low, window.high)]
    reader = _kernels.WindowReader(chunk.columns[0], chunk.y, None, chunk.pair, ends)
    pieces = passes.drain(reader, chunk.size(), window.expected_rows, n)
    return _Split(Gathered(pieces, reader.row_counts()), reader.outside_counts())


def _guess_window(whole: Chunk, make_selector: SelectorMaker, most: int) -> _Window | None:
    """A window that settles a sample, with room to spare."""
    n = whole.size()
    drawn = drawn_rows(n, tuning.bucket_count(n))
    reader = _kernels.Reader(whole.columns[0][drawn], whole.y[drawn], None, whole.pair)
    values = passes.sort_pieces([_kernels.gather(reader, len(drawn))], 1)
    values = values._replace(neg=values.neg * (n // len(drawn)), pos=values.pos * (n // len(drawn)))
    try:
        select = make_selector(values, SampleSize(n, 0, None, True))
        cut = select(values).cut
    except ValueError:  # the sample lacks a class, which the whole may yet have
        return None
    reach = int(min(tuning.WINDOW_REACH, most / n / 2.1) * len(drawn))
    inner = _around(cut, reach, values)
    wanted = int(values.neg[inner].sum() + values.pos[inner].sum())
    if not 0 < wanted <= most or not _settles(
        values, select, _around(cut, -(-reach * 2 // 3), values)
    ):
        return None
    low = int(values.low[inner.start]) if inner.start else MIN_KEY
    high = int(values.low[inner.stop - 1]) if inner.stop < len(values.low) else MAX_KEY
    return _Window(low, high, wanted)


def _around(cut: int, reach: int, values: KeyRanges) -> slice:
    return slice(max(cut - reach, 0), min(cut + reach, len(values.low)))


def _settles(values: KeyRanges, select: CutSelector, inner: slice) -> bool:
    """Whether the selector rules out all values outside `inner`, knowing only their totals."""
    keep = np.zeros(len(values.low), bool)
    keep[inner] = True
    coarse = values.thin(keep)
    outer = [0] * (inner.start > 0) + [-1] * (inner.stop < len(keep))
    coarse.pending[outer] = 1
    return not select(coarse).keep[outer].any()
