"""Threads narrow a long column to the few rows round its best cut, for the compiled search."""

from functools import partial, reduce
from itertools import accumulate, pairwise

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._inputs.exact import native
from erm_fast._inputs.target import BOOLEANS
from erm_fast._search import tuning
from erm_fast._search.key_ranges import KeyRanges
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import FoundRule, Goal, OutsideCounts
from erm_fast._utils.types import Array


def search_narrowed(chunk: Chunk, goal: Goal, n_threads: int | None) -> FoundRule | None:
    """The best cut of an unweighted column, in two passes.

    None if a row has a fault, if too many survive, or if the best rule is constant.
    """
    x, n = chunk.columns[0], chunk.size()
    rows = _kernels.SlottedRows(x, chunk.y, chunk.pair, tuning.narrowing_buckets(n))
    # Heavy ties and pure noise leave too many, and a few rows are enough to show it.
    pilot = rows.count(0, int(n * tuning.PILOT_SHARE))
    if not _surviving_span(pilot, goal, 3 * tuning.NARROWED_SHARE):
        return None
    workers = threads.thread_count(n_threads, n)
    parts = threads.split(n, workers)
    counted = threads.run([partial(rows.count, p.start, p.stop) for p in parts], workers)
    by_part = [counts for counts in counted if counts is not None]
    counts = reduce(np.add, by_part) if len(by_part) == len(parts) else None
    if counts is None or not (span := _surviving_span(counts, goal, tuning.NARROWED_SHARE)):
        return None
    sizes = [int(part[span.start : span.stop].sum()) for part in by_part]
    values, classes = np.empty(sum(sizes), native(x.dtype)), np.empty(sum(sizes), np.uint8)
    jobs = [
        partial(rows.gather, p.start, p.stop, span.start, span.stop - 1, values[a:b], classes[a:b])
        for p, (a, b) in zip(parts, pairwise(accumulate(sizes, initial=0)), strict=True)
    ]
    if not all(threads.run(jobs, workers)):
        return None
    below, above = counts[: span.start], counts[span.stop :]
    outside = OutsideCounts(*(side[c::2].sum() for side in (below, above) for c in (0, 1)))
    rule = _kernels.search_column(values, classes.view(bool), None, BOOLEANS, goal, outside)
    return None if rule is None or rule.threshold is None else rule


def _surviving_span(counts: Array | None, goal: Goal, most: float) -> range | None:
    """The slots round the best cut, if they hold at most that share of the rows."""
    if counts is None or not (counts[0::2].any() and counts[1::2].any()):
        return None
    # Each bucket stands as the range of its two slots, so that its inside is unknown.
    low, n = np.arange(0, len(counts), 2), int(counts.sum())
    ranges = KeyRanges.of_buckets(low, low + 1, counts.astype(np.int64), None)
    kept = ranges.low[_kernels.best_cut(goal, n.bit_length(), False, ranges).keep]
    if not len(kept):
        return None
    span = range(kept[0], kept[-1] + 2)
    return span if counts[span.start : span.stop].sum() <= most * n else None
