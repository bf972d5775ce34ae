"""The box of greatest gain on one or two columns. A row gains its weight, or loses it."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._utils import threads
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array

#: A pair of columns costs about as much as this many simple passes.
_PASSES_A_PAIR = 64
_TICKS_A_PAIR = 100


class Found(NamedTuple):
    features: tuple[int, ...]  #: the columns that the box limits; none if it is empty
    inside: Array  #: the mask of its rows


class Ranked(NamedTuple):
    upwards: Array  #: the rows, by rising value
    ranks: Array  #: each row's, among the distinct values


class _Run(NamedTuple):
    gain: int
    first: int
    last: int


def errors_of(inside: Array, positive: Array, weights: Array | None) -> float:
    wrong = inside != positive
    return int(np.count_nonzero(wrong)) if weights is None else _total(weights[wrong])


def _total(weights: Array) -> float:
    """Sorted first, so that the order of the rows cannot show in the rounding."""
    return float(np.sort(weights).sum())


def best_box(
    columns: Sequence[Array],
    positive: Array,
    weights: Array | None,
    max_columns: int,
    n_threads: int | None,
    progress: bool,
) -> Found:
    search = partial(_search, columns, max_columns, n_threads, progress)
    if weights is None:
        return search(np.where(positive, np.int64(1), np.int64(-1)))
    errors = _total(weights[positive])
    while True:
        ceiling = errors
        found = search(_whole_gains(weights, ceiling) * np.where(positive, 1, -1))
        errors = errors_of(found.inside, positive, weights)
        # If the errors are far below the ceiling, the rounding was too coarse for them.
        if not 0 < errors < ceiling / 1024:
            return found


def _whole_gains(weights: Array, ceiling: float) -> Array:
    """Whole numbers in proportion to the weights, given a box that errs by `ceiling`.

    The best box errs on no row that weighs more than that, so such a weight can be capped.
    """
    capped = np.minimum(weights, 2 * ceiling)
    power = math.frexp(_kernels.MAX_GAIN / 4)[1] - math.frexp(_total(capped))[1]
    with np.errstate(under="ignore"):
        return np.maximum(np.rint(np.ldexp(capped, power)), 1).astype(np.int64)


def rank(column: Array) -> Ranked:
    kind = np.int32 if len(column) < 2**31 else np.int64
    upwards = column.argsort()
    rising, ranks = column[upwards], np.zeros(len(column), kind)
    ranks[upwards[1:]] = np.cumsum(rising[1:] != rising[:-1], dtype=kind)
    return Ranked(upwards.astype(kind), ranks)


def _best_run(column: Ranked, gains: Array) -> _Run:
    """The ranks of greatest gain: among equals the least last, and then the greatest first."""
    totals = np.zeros(column.ranks[column.upwards[-1]] + 2, np.int64)
    np.add.at(totals[1:], column.ranks, gains)
    below = totals.cumsum()
    ending = below[1:] - np.minimum.accumulate(below[:-1])
    last = int(ending.argmax())
    return _Run(int(ending[last]), last - int(below[last::-1].argmin()), last)


def _within(column: Ranked, first: int, last: int) -> Array:
    return (column.ranks >= first) & (column.ranks <= last)


def _search(
    columns: Sequence[Array], max_columns: int, n_threads: int | None, progress: bool, gains: Array
) -> Found:
    width, ranked = len(columns), []
    found, gain = Found((), np.zeros(len(gains), bool)), 0
    with progress_line(progress and max_columns == 1, "fit_box", width) as advance:
        for j, column in enumerate(map(rank, columns)):
            if max_columns == 2:
                ranked.append(column)
            if (width, max_columns) != (2, 2) and (run := _best_run(column, gains)).gain > gain:
                found, gain = Found((j,), _within(column, run.first, run.last)), run.gain
            advance()
    if max_columns == 1:
        return found
    with progress_line(progress, "fit_box", math.comb(width, 2) * _TICKS_A_PAIR) as advance:
        best = _PairSearch(ranked, gains, gain, advance).run(n_threads)
    if best is None:
        return found
    pair, strip = best
    in_strip, heights = _within(ranked[pair[0]], strip.first, strip.last), ranked[pair[1]]
    run = _best_run(heights, gains * in_strip)
    return Found(pair, in_strip & _within(heights, run.first, run.last))


class _PairSearch:
    """Pairs share their best gain to prune by. A tie goes to the first, whichever ends first."""

    def __init__(
        self, ranked: list[Ranked], gains: Array, to_beat: int, advance: Callable[..., object]
    ) -> None:
        self.ranked, self.gains, self.advance = ranked, gains, advance
        self.gain = to_beat
        self.leader: tuple[int, ...] = ()
        self.best: tuple[tuple[int, int], _Run] | None = None
        self.lock, self.is_over = threading.Lock(), False

    def run(self, n_threads: int | None) -> tuple[tuple[int, int], _Run] | None:
        width = len(self.ranked)
        jobs = (partial(self._search, pair) for pair in combinations(range(width), 2))
        work = math.comb(width, 2) * len(self.gains) * _PASSES_A_PAIR
        try:
            for _ in threads.stream(jobs, threads.thread_count(n_threads, work), wave=256):
                pass
        finally:
            self.is_over = True  # after Ctrl-C, this stops the other threads
        return self.best

    def _search(self, pair: tuple[int, int]) -> None:
        shown = 0

        def check_in(gain: int, settled: float) -> int:
            nonlocal shown
            if self.is_over:
                raise CancelledError
            with self.lock:
                if gain > self.gain or (gain == self.gain and pair < self.leader):
                    self.gain, self.leader = gain, pair
                self.advance((ticks := int(settled * _TICKS_A_PAIR)) - shown)
                shown = ticks
                return self.gain + (self.leader < pair)

        across, up = (self.ranked[j] for j in pair)
        strip = _kernels.best_strip(across.ranks, up.ranks, up.upwards, self.gains, check_in)
        check_in(0 if strip is None else strip.gain, 1)
        with self.lock:
            if strip is not None and self.leader == pair:
                self.best = pair, _Run(strip.gain, strip.first, strip.last)
