"""The best threshold over all columns of a sample."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from .._gate.binary import BinarySample
from .._gate.rows import Extent
from .._objectives import Named
from .._types import Direction
from . import judges, tuning
from .search import RowStore, search
from .spans import Spans, Verdict
from .survey import distinct_values, survey
from .window import search_window


class Best(NamedTuple):
    column: int
    spans: Spans
    verdict: Verdict
    extent: Extent


def minimise(sample: BinarySample, named: Named, objective: Any, direction: Direction) -> Best:
    """The first column whose best loss ties with the best of all."""
    leaders: list[Best] = []
    if named == "custom":
        found = _score_every_cut(sample, objective, direction)
    elif quick := search_window(sample, partial(judges.built_in, named, direction)):
        return Best(0, *quick)
    else:
        found = _search_promising(sample, named, direction, leaders)
    for best in found:
        leaders.append(best)
        if len(leaders) > 1:
            bound = _bound(leaders, named)
            leaders[:] = _first_of_each_loss([b for b in leaders if b.verdict.floor <= bound])
    return leaders[0]


def _bound(leaders: list[Best], named: Named) -> float:
    least = min(best.verdict.floor for best in leaders)
    return least + abs(least) * judges.tolerance_of(named, leaders[0].extent)


def _first_of_each_loss(tied: list[Best]) -> list[Best]:
    """In column order, leaving out any that an earlier column matches: it cannot win."""
    kept: list[Best] = []
    for best in sorted(tied, key=lambda best: best.column):
        if not kept or best.verdict.floor < kept[-1].verdict.floor:
            kept.append(best)
    return kept


def _score_every_cut(sample: BinarySample, loss: Any, direction: Direction) -> Iterator[Best]:
    for column in range(len(sample.dtypes)):
        spans, extent = distinct_values(sample, column)
        yield Best(column, spans, judges.custom(loss, direction, spans, extent), extent)


def _search_promising(
    sample: BinarySample, named: Named, direction: Direction, leaders: list[Best]
) -> Iterator[Best]:
    """Resolve the likeliest columns first, and skip those that cannot match the `leaders`."""
    surveyed, judge = enumerate(survey(sample)), None
    while group := list(islice(surveyed, tuning.COLUMNS_A_PASS)):
        judge = judge or judges.built_in(named, direction, *group[0][1])
        rough = [Best(column, spans, judge(spans), extent) for column, (spans, extent) in group]
        for column, spans, verdict, extent in sorted(rough, key=lambda best: best.verdict.loss):
            if not leaders or verdict.floor <= _bound(leaders, named):
                rows = RowStore(sample, column, extent.n)
                yield Best(column, *search(rows, spans, judge, verdict), extent)
