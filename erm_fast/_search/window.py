"""A one-pass search, for when a small sample can say where the best cut must lie.

That is so for a guaranteed rate, and when the best rule makes few errors. The pass only counts
the rows on each side of a narrow window, and copies out those inside it. If the counts then fail
to rule out both sides, the general search runs instead.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import _kernels
from .._gate.binary import BinarySample, Chunk, Notes
from .._gate.rows import Extent
from .._gate.sources import ArraySource
from . import passes, tuning
from .search import RowStore, search
from .spans import Judge, Spans, Verdict
from .survey import drawn_rows, merge_gathered

JudgeMaker = Callable[[Spans, Extent], Judge]


def search_window(
    sample: BinarySample, make_judge: JudgeMaker
) -> tuple[Spans, Verdict, Extent] | None:
    """The search's result for a one-column sample, or None if this route does not settle it."""
    source = sample.source
    if not isinstance(source, ArraySource) or sample.weighted or len(sample.dtypes) > 1:
        return None
    if (n := source.whole.size()) < tuning.WINDOW_FROM:
        return None
    rows = RowStore(sample, 0, n)
    if (guess := _guess_window(source.whole, make_judge, rows.most_held)) is None:
        return None
    low, high, wanted = guess
    found: tuple[list[passes.Piece], Notes]
    found = source.reduce(partial(_split, low, high, wanted, n), merge_gathered)
    pieces, (*notes, below, positives_below, above, positives_above) = found
    extent = sample.extent(tuple(notes), 0.0)
    inside = passes.class_sizes(pieces)
    if not sum(inside):
        return None
    counts = [below - positives_below, positives_below, *inside]
    counts += [above - positives_above, positives_above]
    ends = [-(2**63), low, min(high + 1, 2**63 - 1)], [max(low - 1, -(2**63)), high, 2**63 - 1]
    spans = Spans.of_buckets(np.array(ends[0]), np.array(ends[1]), np.array(counts), None)
    judge = make_judge(spans, extent)
    rows.hold(pieces, sum(inside))
    if spans.pending[middle := int(below > 0)]:
        spans = rows.count(spans, np.array([middle]))
    verdict = judge(spans)
    if (below and verdict.keep[0]) or (above and verdict.keep[-1]):
        return None
    return *search(rows, spans, judge, verdict), extent


def _split(
    low: int, high: int, wanted: int, n: int, chunk: Chunk
) -> tuple[list[passes.Piece], Notes]:
    reader = _kernels.WindowReader(chunk.columns[0], chunk.y, None, chunk.pair, [(low, high)])
    pieces = passes.drain(reader, chunk.size(), wanted, n)
    return pieces, (chunk.size(), *reader.notes(), *reader.counts())


def _guess_window(whole: Chunk, make_judge: JudgeMaker, most: int) -> tuple[int, int, int] | None:
    """(low key, high key, rows expected) of a window that settles a sample, with room to spare."""
    n = whole.size()
    drawn = drawn_rows(n, tuning.bucket_count(n))
    reader = _kernels.Reader(whole.columns[0][drawn], whole.y[drawn], None, whole.pair)
    values = passes.sort_pieces([_kernels.gather(reader, len(drawn))], 1)
    values = values._replace(neg=values.neg * (n // len(drawn)), pos=values.pos * (n // len(drawn)))
    try:
        judge = make_judge(values, Extent(n, 0, None, True))
        cut = judge(values).cut
    except ValueError:  # the sample lacks a class, which the whole may yet have
        return None
    reach = int(min(tuning.WINDOW_REACH, most / n / 2.1) * len(drawn))
    inner = _around(cut, reach, values)
    wanted = int(values.neg[inner].sum() + values.pos[inner].sum())
    if not 0 < wanted <= most or not _settles(
        values, judge, _around(cut, -(-reach * 2 // 3), values)
    ):
        return None
    low = int(values.low[inner.start]) if inner.start else -(2**63)
    high = int(values.low[inner.stop - 1]) if inner.stop < len(values.low) else 2**63 - 1
    return low, high, wanted


def _around(cut: int, reach: int, values: Spans) -> slice:
    return slice(max(cut - reach, 0), min(cut + reach, len(values.low)))


def _settles(values: Spans, judge: Judge, inner: slice) -> bool:
    """Whether the judge rules out all values outside `inner`, knowing only their totals."""
    keep = np.zeros(len(values.low), bool)
    keep[inner] = True
    coarse = values.thin(keep)
    outer = [0] * (inner.start > 0) + [-1] * (inner.stop < len(keep))
    coarse.pending[outer] = 1
    return not judge(coarse).keep[outer].any()
