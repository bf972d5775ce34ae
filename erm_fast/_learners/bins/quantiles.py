"""Counts an ordered column in blocks that are single values at its quantiles, without sorting it.

One pass counts the rows in buckets. A second copies out and sorts the few buckets that hold a
quantile. If those are many rows, they are first counted again in finer buckets.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._inputs.column import Column
from erm_fast._inputs.target import BOOLEANS
from erm_fast._learners.bins.blocks import Blocks, Tally, both, mass_of
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._search import levels, tuning
from erm_fast._search.sorting import sort_chunk
from erm_fast._utils.kernel_types import GatheredRows
from erm_fast._utils.sources import ArraySource, source_changed
from erm_fast._utils.types import Array

#: At most this share of the rows is sorted, or else this many.
SORTED_SHARE, SORTED_ROWS = 1 / 25, 20_000

#: Given the blocks of ordinary values, the positions of those that must be single values.
Wanted = Callable[[Blocks], Array]


class _FirstLevel(NamedTuple):
    level: _kernels.Level
    filled: Array  #: its buckets that have rows
    low: Array  #: their least keys


def count_ordered(column: Column, labelled: Labelled, special: Array, wanted: Wanted) -> Tally:
    """`special` holds the keys of the codes that are set aside."""
    missing = None if (mask := column.missing()) is None else labelled.count_codes(mask, 2)
    del mask
    source = labelled.source_of(column.values, column.masked)
    level = _first_level(column)
    totals = _count(source, level)
    size = labelled.accept_totals(missing or totals)
    blocks = _blocks(totals)
    filled = np.flatnonzero(both(blocks.rows))
    blocks = blocks.take(filled)
    first = _FirstLevel(level, filled, blocks.low)
    del totals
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
        finer = _split(source, first, blocks.take(chosen))
        blocks = blocks.without(chosen).merged(finer)
    coded = np.zeros((len(special), 2), blocks.mass.dtype)
    coded[inside] = blocks.mass[places]
    absent = np.zeros(2, coded.dtype) if missing is None else mass_of(missing)[1]
    return Tally(size, ordinary, coded, absent)


def _first_level(column: Column) -> _kernels.Level:
    n = len(column.values)
    drawn = column.part(levels.drawn_rows(n, levels.SAMPLE_ROWS))
    missing = drawn.missing()
    values = drawn.values if missing is None else drawn.values[~missing]
    # There are many quantiles, and the bucket of each is gathered.
    n_buckets = tuning.bucket_count(9 * n)
    return _kernels.first_level(values, np.zeros(len(values), np.uint8), n_buckets, True)


def _count(source: ArraySource[Chunk], level: _kernels.Level) -> BucketTotals:
    task = partial(levels.count, [level], [0])
    totals: BucketTotals = source.reduce(task, levels.merge_columns, cost=2)[0]
    return totals


def _blocks(totals: BucketTotals) -> Blocks:
    assert totals.extremes is not None
    return Blocks.of(totals, *totals.extremes.T)


def _split(source: ArraySource[Chunk], first: _FirstLevel, chosen: Blocks) -> Blocks:
    """Narrower blocks over the rows of the chosen ones."""
    n_chosen = int(chosen.rows.sum())
    sorts = n_chosen <= max(SORTED_ROWS, source.whole.size() * SORTED_SHARE)
    edges = levels.divide(np.column_stack([chosen.low, chosen.high]), 1 if sorts else None)
    within = np.zeros(first.level.n_buckets, bool)
    within[first.filled[first.low.searchsorted(chosen.low, side="right") - 1]] = True
    level = first.level.refine(edges, within)
    ends = (edges.searchsorted(keys, side="right") for keys in (chosen.low, chosen.high))
    inside = levels.spans(level.n_buckets, *ends) > 0
    if sorts:
        task = partial(levels.gather, level, 0, inside.astype(np.uint16))
        finer = _distinct(source.reduce(task, levels.join, cost=2))
    else:
        finer = _blocks(_count(source, level)).take(np.flatnonzero(inside)).filled()
    if finer.rows.sum() != n_chosen:
        raise source_changed()
    return finer


def _distinct(pieces: list[GatheredRows]) -> Blocks:
    """A block for each key of one segment's rows, whose slots are their classes."""
    if not pieces:
        raise source_changed()
    x, slots, weights = zip(*pieces, strict=True)
    joined = None if weights[0] is None else np.concatenate(weights)
    chunk = Chunk([np.concatenate(x)], np.concatenate(slots) > 0, joined, BOOLEANS)
    by_class, _ = sort_chunk(chunk, 0, 1)
    keys, *counts = _kernels.merge_classes(by_class.negatives, by_class.positives, None, None)
    rows = np.column_stack(counts).astype(np.int64)
    mass = rows if joined is None else np.column_stack(_kernels.merge_classes(*by_class)[1:])
    return Blocks(keys, keys, rows, mass)
