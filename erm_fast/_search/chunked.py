"""The search of a sample in passes over its chunks: on Dask, or too long for one thread."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice

from erm_fast._inputs.binary import BinarySample
from erm_fast._risk.objectives import Objective
from erm_fast._search import selectors, tuning
from erm_fast._search.every_cut import score_every_cut
from erm_fast._search.first_pass import distinct_values, first_pass
from erm_fast._search.goals import tolerance_of
from erm_fast._search.key_ranges import Found
from erm_fast._search.refine import RowStore, refine
from erm_fast._search.window import SelectorMaker, search_window
from erm_fast._utils.types import Direction


def select_cut(sample: BinarySample, make_selector: SelectorMaker) -> Found:
    """The cut that a selector picks on a sample of one column."""
    if quick := search_window(sample, make_selector):
        return quick
    ranges, size = next(first_pass(sample))
    select = make_selector(ranges, size)
    return Found(0, *refine(RowStore(sample, 0, size.n), ranges, select, select(ranges)), size)


def best_column(sample: BinarySample, objective: Objective, direction: Direction) -> Found:
    """The first column whose best loss ties with the best of all."""
    make_selector = partial(selectors.least_loss, objective, direction)
    if objective._prunes and len(sample.dtypes) == 1:
        return select_cut(sample, make_selector)
    leaders = _Leaders(tolerance_of(objective, sample.weighted))
    if objective._prunes:
        candidates = _search_promising(sample, make_selector, leaders)
    else:
        candidates = _score_every_column(sample, objective, direction)
    for candidate in candidates:
        leaders.add(candidate)
    return leaders.tied[0]


class _Leaders:
    """The columns that may yet win, in order. Each has a lower loss than those before it."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance, self.bound = tolerance, math.inf
        self.tied: list[Found] = []

    def add(self, found: Found) -> None:
        loss = found.best_cut.lower_bound
        self.bound = min(self.bound, loss + abs(loss) * self.tolerance)
        rivals, self.tied = sorted([*self.tied, found], key=lambda rival: rival.column), []
        for rival in rivals:
            loss = rival.best_cut.lower_bound
            if loss <= self.bound and (not self.tied or loss < self.tied[-1].best_cut.lower_bound):
                self.tied.append(rival)


def _score_every_column(
    sample: BinarySample, objective: Objective, direction: Direction
) -> Iterator[Found]:
    for column in range(len(sample.dtypes)):
        ranges, size = distinct_values(sample, column)
        best = score_every_cut(objective, direction, ranges, sample.weighted)
        if not math.isfinite(best.lower_bound):
            raise objective._undefined(best.lower_bound)
        yield Found(column, ranges, best, size)


def _search_promising(
    sample: BinarySample, make_selector: SelectorMaker, leaders: _Leaders
) -> Iterator[Found]:
    """Resolve the likeliest columns first, and skip those that cannot match the `leaders`."""
    columns, select = enumerate(first_pass(sample)), None
    while group := list(islice(columns, tuning.COLUMNS_A_PASS)):
        select = select or make_selector(*group[0][1])
        rough = [Found(column, ranges, select(ranges), size) for column, (ranges, size) in group]
        for column, ranges, best_cut, size in sorted(rough, key=lambda best: best.best_cut.loss):
            if best_cut.lower_bound <= leaders.bound:
                rows = RowStore(sample, column, size.n)
                yield Found(column, *refine(rows, ranges, select, best_cut), size)
