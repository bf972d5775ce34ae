"""The p-values of many columns, which share their shuffles where they can."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from erm_fast._kernels import least_rows
from erm_fast._learners.split.null import Null, Shuffling, narrowest, tie_level
from erm_fast._results.record import require
from erm_fast._utils import threads
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array
from erm_fast.bounds._splits import SplitTail

#: A column that needs its own count may stop once this many shuffles have reached its statistic.
_ENOUGH = 100
#: It stops later if there are few such columns, and never if there are at most this many.
_FULL_COLUMNS = 32


class Nulls(NamedTuple):
    """The `Null` of each column, end to end. The scores that complete columns share come first."""

    scores: Array
    counts: Array
    score_edges: Array  #: a column's own scores lie between two of these, unless they are equal
    cuts: Array
    cut_edges: Array

    @staticmethod
    def join(shared: Null, own: dict[int, Null], cuts: Sequence[Array], sizes: Array) -> "Nulls":
        lengths, parts = np.zeros(len(sizes), np.int64), [shared, *own.values()]
        lengths[list(own)] = [len(null.scores) for null in own.values()]
        return Nulls(
            np.concatenate([null.scores for null in parts]),
            np.concatenate([null.counts for null in parts]),
            narrowest(np.r_[len(shared.scores), lengths].cumsum()),
            narrowest(np.concatenate(cuts)),
            narrowest(np.r_[0, sizes].cumsum()),
        )

    def shared(self) -> Null:
        rows = slice(self.score_edges[0])
        return Null(self.scores[rows], narrowest(self.counts[rows]), self.cuts[:0])

    def of(self, j: int) -> Null:
        start, stop = self.score_edges[j : j + 2]
        rows = slice(start, stop) if start < stop else slice(self.score_edges[0])
        cuts = self.cuts[slice(*self.cut_edges[j : j + 2])]
        return Null(self.scores[rows], narrowest(self.counts[rows]), narrowest(cuts))

    def check(self, width: int) -> None:
        for items, edges in (self.scores, self.score_edges), (self.cuts, self.cut_edges):
            fits = edges.dtype.kind == "u" and len(edges) == width + 1 and edges[-1] == len(items)
            require(fits and (edges[1:] >= edges[:-1]).all(), "its scores or cuts are ragged")
        require(self.counts.dtype.kind == self.cuts.dtype.kind == "u", "its counts are wrong")
        require(len(self.scores) == len(self.counts), "its scores are ragged")


def column_pvalues(
    nulls: Nulls, statistics: Array, defined: Array, min_share: float, shuffling: Shuffling
) -> Array:
    """Each column's own p-value, or 1 if it is not defined."""
    levels, shared, repeats = tie_level(statistics), nulls.shared(), shuffling.repeats
    is_own = defined & (np.diff(nulls.score_edges) > 0)
    is_tied = defined & (np.diff(nulls.cut_edges) > 0) & ~is_own
    is_plain = defined & ~is_own & ~is_tied
    pvalues = np.ones(len(statistics))
    if is_plain.any():
        maxima = np.sort(shared.maxima(min_share, shuffling))
        pvalues[is_plain] = (1 + repeats - maxima.searchsorted(levels[is_plain])) / (1 + repeats)
    own, tied = np.flatnonzero(is_own), np.flatnonzero(is_tied)
    if count := len(own) + len(tied):
        enough = max(_ENOUGH, _FULL_COLUMNS * (repeats + 1) // count)
        workers = threads.thread_count(shuffling.n_threads, count * shared.size() * repeats)
        parts = [*(tied[k::workers] for k in range(min(workers, len(tied)))), *own[:, None]]
        tally = partial(_tally, nulls, levels, min_share, shuffling, enough)
        waves = threads.stream((partial(tally, part) for part in parts), workers, 8 * workers)
        with progress_line(shuffling.progress, "Columns", count) as advance:
            found = (result for wave in waves for result in wave)
            for part, result in zip(parts, found, strict=True):
                pvalues[part] = result
                advance(len(part))
    _bound_the_least(pvalues, nulls, levels, is_own, min_share, 1 / (1 + repeats))
    return pvalues


def _tally(
    nulls: Nulls, levels: Array, min_share: float, shuffling: Shuffling, enough: int, columns: Array
) -> Array:
    """Besag and Clifford's sequential p-values, for columns that have the same scores."""
    if len(columns) == 1:
        null = nulls.of(columns[0])
        cuts = null.searched(min_share)
        spans = np.array([[0, len(cuts)]], np.int64)
    else:
        null, cuts = nulls.shared(), nulls.cuts
        spans = nulls.cut_edges[columns[:, None] + [0, 1]].astype(np.int64)
    shuffles, cuts = null.shuffles(min_share, shuffling.seed)(), cuts.astype(np.uint32)
    reached, tried = np.zeros((2, len(columns)), np.int64)
    for start, stop in shuffling.parts(null.size()):
        shuffles.tally(start, stop, cuts, spans, levels[columns], enough, reached, tried)
    return np.where(reached < enough, (1 + reached) / (1 + tried), reached / tried)


def _bound_the_least(
    pvalues: Array, nulls: Nulls, levels: Array, is_own: Array, min_share: float, least: float
) -> None:
    """Where no shuffle reached the statistic, a bound on its exact p-value may be smaller."""
    shared_tail = None
    for j in np.flatnonzero(pvalues <= least).tolist():
        null = nulls.of(j)
        if is_own[j]:
            tail = _tail(null, min_share)
        else:
            tail = shared_tail = shared_tail or _tail(null, min_share)
        pvalues[j] = min(least, tail.chance(levels[j], null.cuts))


def _tail(null: Null, min_share: float) -> SplitTail:
    return SplitTail(null.standardised(), null.counts, int(least_rows(min_share, null.size())))
