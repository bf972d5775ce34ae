"""Counts an ordered column in blocks that are single values at its quantiles, without sorting it.

One pass counts the rows in buckets. A second copies out and sorts the few buckets that hold a
quantile. If those are many rows, they are first counted again in finer buckets.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._inputs.column import Column
from erm_fast._inputs.sources import ArraySource, source_changed
from erm_fast._learners.bins.blocks import Blocks, Tally, mass_of
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._search import passes, tuning
from erm_fast._search.first_pass import drawn_rows
from erm_fast._search.key_ranges import KeyRanges
from erm_fast._search.passes import Finer
from erm_fast._utils.kernel_types import ClassRows
from erm_fast._utils.types import Array

#: At most this share of the rows is sorted, or else `tuning.SORT_SURVIVORS` of them.
SORTED_SHARE = 1 / 25

#: Given the blocks of ordinary values, the positions of those that must be single values.
Wanted = Callable[[Blocks], Array]


def count_ordered(column: Column, labelled: Labelled, special: Array, wanted: Wanted) -> Tally:
    """`special` holds the keys of the codes that are set aside."""
    missing = None if (gaps := column.missing()) is None else labelled.count_codes(gaps, 2)
    del gaps
    source = labelled.source_of(column.values, column.masked)
    buckets = _shape_buckets(column)
    first = source.reduce(partial(_count, buckets), Finer.merge, cost=2)
    size = labelled.accept_totals(missing or first.counted)
    blocks = Blocks.of(*first).filled()
    del first
    while True:
        # The block in which each code would lie, for those that are `inside` one.
        places = blocks.high.searchsorted(special)
        inside = places < blocks.size()
        inside[inside] = blocks.low[places[inside]] <= special[inside]
        places, mixed = places[inside], blocks.low < blocks.high
        # A block that may hold a code counts as ordinary until it has been split.
        others = np.delete(np.arange(blocks.size()), places[~mixed[places]])
        ordinary = blocks if len(others) == blocks.size() else blocks.take(others)
        is_wanted = np.zeros(blocks.size(), bool)
        is_wanted[others[wanted(ordinary)]] = is_wanted[places] = True
        if not len(chosen := np.flatnonzero(is_wanted & mixed)):
            break
        finer = _split(source, buckets, blocks, chosen)
        blocks = blocks.without(chosen).merged(finer)
    coded = np.zeros((len(special), 2), blocks.mass.dtype)
    coded[inside] = blocks.mass[places]
    absent = np.zeros(2, coded.dtype) if missing is None else mass_of(missing)[1]
    return Tally(size, ordinary, coded, absent)


def _shape_buckets(column: Column) -> _kernels.BucketMap:
    n = len(column.values)
    drawn = column.part(drawn_rows(n, 2 * tuning.bucket_count(n)))
    gaps = drawn.missing()
    keys = _kernels.to_keys(drawn.values if gaps is None else drawn.values[~gaps])
    return _kernels.BucketMap(np.sort(keys))


def _count(buckets: _kernels.BucketMap, chunk: Chunk) -> Finer:
    n_buckets, reader = len(buckets.edges) + 1, chunk.reader(0)
    totals = _kernels.Totals(n_buckets, chunk.weights is not None)
    extremes = passes.no_extremes(n_buckets)
    _kernels.count_buckets(reader, buckets, totals, extremes)
    return Finer(BucketTotals.of(totals, reader.row_counts()), extremes[:, 0], extremes[:, 1])


def _split(
    source: ArraySource[Chunk], buckets: _kernels.BucketMap, blocks: Blocks, chosen: Array
) -> Blocks:
    """Narrower blocks over the rows of the chosen ones."""
    neg, pos = blocks.rows[chosen].T
    ranges = KeyRanges(blocks.low[chosen], blocks.high[chosen], neg, pos, neg + pos)
    n, n_chosen = source.whole.size(), int(ranges.pending.sum())
    flags = np.zeros(len(buckets.edges) + 1, np.uint8)
    flags[buckets.edges.searchsorted(ranges.low, side="right")] = True

    def gather(chunk: Chunk) -> list[ClassRows]:
        reader = _kernels.BucketReader(chunk.columns[0], chunk.y, chunk.weights, chunk.pair)
        reader.choose(buckets, flags)
        ends = np.array([ranges.low, ranges.high])
        return passes.drain(reader, chunk.size(), n_chosen, n, ends)

    if n_chosen <= max(tuning.SORT_SURVIVORS, n * SORTED_SHARE):
        finer = _distinct(source.reduce(gather, passes.join, cost=2))
    else:
        edges, inside = passes.subdivide(ranges, np.arange(len(chosen)))
        counted = source.reduce(partial(Finer.of, 0, edges, []), Finer.merge, cost=4)
        finer = Blocks.of(*counted).take(np.flatnonzero(inside)).filled()
    if finer.rows.sum() != n_chosen:
        raise source_changed()
    return finer


def _distinct(pieces: list[ClassRows]) -> Blocks:
    """A block for each key."""
    weighted = pieces[0].negative_weights is not None
    # This comes first, since unweighted keys may be sorted where they lie.
    weights = passes.sort_pieces(pieces, 1) if weighted else None
    counts = passes.sort_pieces(
        [ClassRows(p.negatives, p.positives, None, None) for p in pieces], 1
    )
    rows = np.column_stack([counts.neg, counts.pos]).astype(np.int64)
    mass = rows if weights is None else np.column_stack([weights.neg, weights.pos])
    return Blocks(counts.low, counts.low, rows, mass)
