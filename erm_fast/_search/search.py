"""Narrows a table of spans until the best cut lies between two single values."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._gate.binary import BinarySample, Chunk
from .._gate.sources import ArraySource, unchanged
from .._types import Array
from . import passes, tuning
from .passes import Finer, Piece, Selection
from .spans import Judge, Spans, Verdict

T = TypeVar("T")


def search(rows: "RowStore", spans: Spans, judge: Judge, verdict: Verdict) -> tuple[Spans, Verdict]:
    """Resolve every span that `judge` keeps. `verdict` is its verdict on `spans`."""
    if spans.low is spans.high:
        return spans, verdict
    before, batching, first = rows.n, False, rows.held is None
    while True:
        unpruned, spans = spans, spans.thin(verdict.keep)
        live = np.flatnonzero(spans.pending)
        if not len(live):
            return spans, judge(spans)
        sizes = spans.pending[live]
        survivors = int(sizes.sum())
        if survivors <= tuning.SORT_SURVIVORS:
            spans = rows.sweep(spans, live, judge)
        elif not batching and _worth_counting(len(live), survivors, before, rows.batch):
            spans = rows.count(spans, live)
        elif sizes.max() > rows.batch:
            spans = rows.count(spans, live[sizes > rows.batch])
        elif first and rows.n <= rows.batch:
            # Little was pruned, as on a flat risk curve, and sorting all spares a splice.
            spans = rows.sweep(unpruned, np.arange(len(unpruned.low)), judge)
        else:
            batching = True
            spans = rows.sweep(spans, live[np.cumsum(sizes) <= rows.batch], judge)
        before, verdict, first = survivors, judge(spans), False


def _worth_counting(n_spans: int, survivors: int, before: int, batch: int) -> bool:
    if n_spans > tuning.MOST_BUCKETS:
        return False
    return n_spans <= tuning.FEW_SPANS or 2 * survivors <= before or survivors > 8 * batch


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

    def hold(self, pieces: list[Piece], rows: int) -> None:
        self.held, self.column, self.n = passes.as_chunks(pieces), 0, max(rows, 1)

    def count(self, spans: Spans, chosen: Array) -> Spans:
        selection = Selection.of(spans, chosen)
        if self.held is None and spans.pending.sum() == selection.rows <= self.most_held:
            gather = partial(passes.gather, self.column, selection, self.n)
            self.hold(self._reduce(gather, passes.join), selection.rows)
        edges, inside = passes.subdivide(spans, chosen)
        task = partial(Finer.of, self.column, edges, selection.windows)
        finer: Finer = self._reduce(task, Finer.merge)
        return spans.replace(chosen, finer.spans(inside))

    def sweep(self, spans: Spans, chosen: Array, judge: Judge) -> Spans:
        selection = Selection.of(spans, chosen)
        finish = partial(_sweep, spans, chosen, judge, self.n_threads)
        task = partial(passes.gather, self.column, selection, self.n)
        swept: Spans = self._reduce(task, passes.join, finish)
        return swept


def _sweep(
    spans: Spans, chosen: Array, judge: Judge, n_threads: int | None, pieces: list[Piece]
) -> Spans:
    """Runs where the rows are, and returns only the few cuts that may yet win."""
    spans = spans.replace(chosen, passes.sort_pieces(pieces, n_threads))
    return spans.thin(judge(spans).keep)
