"""Narrows a table of ranges until the best cut lies between two single values."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.sources import ArraySource, unchanged
from erm_fast._search import passes, tuning
from erm_fast._search.key_ranges import CutSelector, KeyRanges
from erm_fast._search.passes import Finer, Selection
from erm_fast._utils.kernel_types import BestCut, ClassRows
from erm_fast._utils.types import Array

T = TypeVar("T")


def refine(
    rows: "RowStore", ranges: KeyRanges, select: CutSelector, best_cut: BestCut
) -> tuple[KeyRanges, BestCut]:
    """Resolve every range that `select` keeps. `best_cut` is its choice on `ranges`."""
    if ranges.low is ranges.high:
        return ranges, best_cut
    before, batching, first = rows.n, False, rows.held is None
    while True:
        unpruned, ranges = ranges, ranges.thin(best_cut.keep)
        live = np.flatnonzero(ranges.pending)
        if not len(live):
            return ranges, select(ranges)
        sizes = ranges.pending[live]
        survivors = int(sizes.sum())
        if survivors <= tuning.SORT_SURVIVORS:
            ranges = rows.sweep(ranges, live, select)
        elif not batching and _worth_counting(len(live), survivors, before, rows.batch):
            ranges = rows.count(ranges, live)
        elif sizes.max() > rows.batch:
            ranges = rows.count(ranges, live[sizes > rows.batch])
        elif first and rows.n <= rows.batch:
            # Little was pruned, as on a flat risk curve, and sorting all spares a splice.
            ranges = rows.sweep(unpruned, np.arange(len(unpruned.low)), select)
        else:
            batching = True
            ranges = rows.sweep(ranges, live[np.cumsum(sizes) <= rows.batch], select)
        before, best_cut, first = survivors, select(ranges), False


def _worth_counting(n_ranges: int, survivors: int, before: int, batch: int) -> bool:
    if n_ranges > tuning.MAX_BUCKETS:
        return False
    return n_ranges <= tuning.FEW_RANGES or 2 * survivors <= before or survivors > 8 * batch


class RowStore:
    """The rows of one column: the source at first, then a copy of the survivors if few."""

    def __init__(self, sample: BinarySample, column: int, n: int) -> None:
        self.source, self.column, self.n = sample.source, column, n
        self.held: list[Chunk] | None = None
        # Holding a row takes a fraction of the memory that sorting it does.
        self.batch, self.most_held = tuning.BATCH_ROWS, 4 * tuning.BATCH_ROWS
        self.n_threads: int | None = 1
        if isinstance(self.source, ArraySource):
            self.n_threads = sample.n_threads
            # A bounded number of batches keeps the worst case at O(n log n).
            self.batch = max(self.batch, n // 64)
            share = n * sample.dtypes[column].itemsize // tuning.BYTES_A_HELD_ROW
            self.most_held = min(max(share, 4 * tuning.SORT_SURVIVORS), self.batch)

    def _reduce(
        self,
        task: Callable[[Chunk], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], Any] = unchanged,
    ) -> Any:
        if self.held is None:
            return self.source.reduce(task, merge, finish)
        return finish(merge([task(chunk) for chunk in self.held]))

    def hold(self, pieces: list[ClassRows], rows: int) -> None:
        self.held, self.column, self.n = passes.as_chunks(pieces), 0, max(rows, 1)

    def count(self, ranges: KeyRanges, chosen: Array) -> KeyRanges:
        selection = Selection.of(ranges, chosen)
        if self.held is None and ranges.pending.sum() == selection.rows <= self.most_held:
            gather = partial(passes.gather, self.column, selection, self.n)
            self.hold(self._reduce(gather, passes.join), selection.rows)
        edges, inside = passes.subdivide(ranges, chosen)
        task = partial(Finer.of, self.column, edges, selection.windows)
        finer: Finer = self._reduce(task, Finer.merge)
        return ranges.replace(chosen, finer.ranges(inside))

    def sweep(self, ranges: KeyRanges, chosen: Array, select: CutSelector) -> KeyRanges:
        selection = Selection.of(ranges, chosen)
        finish = partial(_sweep, ranges, chosen, select, self.n_threads)
        task = partial(passes.gather, self.column, selection, self.n)
        swept: KeyRanges = self._reduce(task, passes.join, finish)
        return swept


def _sweep(
    ranges: KeyRanges,
    chosen: Array,
    select: CutSelector,
    n_threads: int | None,
    pieces: list[ClassRows],
) -> KeyRanges:
    """Runs where the rows are, and returns only the few cuts that may yet win."""
    ranges = ranges.replace(chosen, passes.sort_pieces(pieces, n_threads))
    return ranges.thin(select(ranges).keep)
