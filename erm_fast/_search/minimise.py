"""The best threshold over all columns of a sample."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from erm_fast._inputs.binary import BinarySample
from erm_fast._risk.objectives import Objective
from erm_fast._search import selectors, tuning
from erm_fast._search.first_pass import distinct_values, first_pass
from erm_fast._search.key_ranges import Found
from erm_fast._search.refine import RowStore, refine
from erm_fast._search.window import search_window
from erm_fast._utils.types import Direction


def minimise(sample: BinarySample, objective: Objective, direction: Direction) -> Found:
    """The first column whose best loss ties with the best of all."""
    leaders: list[Found] = []
    if not objective._prunes:
        found = _score_every_cut(sample, objective, direction)
    elif quick := search_window(sample, partial(selectors.least_loss, objective, direction)):
        return quick
    else:
        found = _search_promising(sample, objective, direction, leaders)
    for best in found:
        leaders.append(best)
        if len(leaders) > 1:
            bound = _bound(leaders, objective)
            leaders[:] = _first_of_each_loss(
                [b for b in leaders if b.best_cut.lower_bound <= bound]
            )
    return leaders[0]


def _bound(leaders: list[Found], objective: Objective) -> float:
    least = min(best.best_cut.lower_bound for best in leaders)
    return least + abs(least) * selectors.tolerance_of(objective, leaders[0].size)


def _first_of_each_loss(tied: list[Found]) -> list[Found]:
    """In column order, leaving out any that an earlier column matches: it cannot win."""
    kept: list[Found] = []
    for best in sorted(tied, key=lambda best: best.column):
        if not kept or best.best_cut.lower_bound < kept[-1].best_cut.lower_bound:
            kept.append(best)
    return kept


def _score_every_cut(
    sample: BinarySample, objective: Objective, direction: Direction
) -> Iterator[Found]:
    for column in range(len(sample.dtypes)):
        ranges, size = distinct_values(sample, column)
        yield Found(
            column, ranges, selectors.score_every_cut(objective, direction, ranges, size), size
        )


def _search_promising(
    sample: BinarySample, objective: Objective, direction: Direction, leaders: list[Found]
) -> Iterator[Found]:
    """Resolve the likeliest columns first, and skip those that cannot match the `leaders`."""
    columns, select = enumerate(first_pass(sample)), None
    while group := list(islice(columns, tuning.COLUMNS_A_PASS)):
        select = select or selectors.least_loss(objective, direction, *group[0][1])
        rough = [Found(column, ranges, select(ranges), size) for column, (ranges, size) in group]
        for column, ranges, best_cut, size in sorted(rough, key=lambda best: best.best_cut.loss):
            if not leaders or best_cut.lower_bound <= _bound(leaders, objective):
                rows = RowStore(sample, column, size.n)
                yield Found(column, *refine(rows, ranges, select, best_cut), size)
