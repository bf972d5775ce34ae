"""The best threshold of a sample: in one call if it is short and in memory, or else in passes."""

import math

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.rows import SampleSize, plain_weights
from erm_fast._inputs.target import code_labels
from erm_fast._kernels import FOUND, Outcome, found_cut, search_column
from erm_fast._risk.objectives import Objective
from erm_fast._search import tuning
from erm_fast._search.every_cut import score_every_cut
from erm_fast._search.goals import first_best, goal_of, tied_bound, tolerance_of
from erm_fast._search.in_memory import search_table
from erm_fast._search.passes import start_searches
from erm_fast._search.sorting import distinct_values
from erm_fast._utils.kernel_types import Cut, Goal, OrderStatistic, RowCounts, cells_of
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import TIE, Direction


def minimise(sample: BinarySample, objective: Objective, direction: Direction) -> tuple[int, Cut]:
    """The first column whose best loss ties with the best of all, and its cut."""
    if not objective._prunes:
        return _score_every_column(sample, objective, direction)
    best = find_cut(sample, goal_of(objective, direction, sample.weighted))
    if best[1]["direction"] == "undefined":
        raise objective._undefined()
    return best


def find_cut(sample: BinarySample, goal: Goal | OrderStatistic) -> tuple[int, Cut]:
    """The direction is "undefined" if the goal needs a class that the sample lacks."""
    rows = sample.rows
    columns, y = rows.columns, rows.y
    if sample.lazy is None and len(columns) == 1 and 0 < len(y.values) <= tuning.IN_MEMORY_ROWS:
        column, x = 0, columns[0]
        labels, pair = code_labels(y, sample.pair, x.masked)
        weights = plain_weights(rows.weights) if sample.weighted else None
        cut = search_column(x.values, labels, weights, pair, goal) or sample.explain()
        if sample.weighted or cut["n_dropped"]:
            _accept(sample, cut)
    else:
        column, cut = _in_passes(sample, goal)
        x = columns[column]
    if cut["direction"] is None:
        raise source_changed()
    cut["_scale"] = x.scale
    return column, cut


def _accept(sample: BinarySample, cut: Cut) -> None:
    """Refuse a sample in memory, unless it may leave out the rows that its search did."""
    rows, dropped = sample.rows.size(), cut["n_dropped"]
    sample.accept(RowCounts(rows, dropped, 0, rows - dropped - cut["n"]), sum(cells_of(cut)))


def size_of(cut: Cut) -> SampleSize:
    return SampleSize(cut["n"], cut["n_dropped"], cut["_total_weight"], cut["_whole_weights"])


def _with_rows(cut: Cut, size: SampleSize) -> Cut:
    """For a search that left the counting of rows to an earlier pass."""
    cut["n"], cut["n_dropped"], _, cut["_whole_weights"] = size
    return cut


def _in_passes(sample: BinarySample, goal: Goal | OrderStatistic) -> tuple[int, Cut]:
    """The likeliest columns go first, and those that cannot match them are skipped."""
    width, tolerance = len(sample.dtypes), goal.tolerance if isinstance(goal, Goal) else 0.0
    least, cuts, size = np.full(width, math.inf), {}, None
    for first in range(0, width, tuning.COLUMNS_A_PASS):
        columns = range(first, min(first + tuning.COLUMNS_A_PASS, width))
        searches, size = start_searches(sample, goal, columns, size)
        for each in sorted(searches, key=lambda each: each.search.least):
            if each.lower_bound() <= tied_bound(least.min(), tolerance):
                cuts[each.column] = each.run()
                least[each.column] = each.search.least
    assert size is not None
    column = first_best(least, tolerance)
    return column, _with_rows(cuts[column], size)


def _score_every_column(
    sample: BinarySample, objective: Objective, direction: Direction
) -> tuple[int, Cut]:
    found = np.zeros(len(sample.dtypes), FOUND)
    for column in range(len(found)):
        values, size = distinct_values(sample, column)
        score_every_cut(objective, direction, values, sample.weighted, found[column : column + 1])
        if found["outcome"][column] == Outcome.UNDEFINED:
            raise objective._undefined(float(found["least"][column]))
    column = first_best(found["least"], TIE)
    cut = found_cut(found, column, sample.dtypes[column], sample.weighted)
    cut["_scale"] = sample.scales[column]
    return column, _with_rows(cut, size)


def minimise_table(
    sample: BinarySample, objective: Objective, direction: Direction
) -> tuple[int, Cut]:
    """As `minimise`, with whole columns to each thread, for an objective that prunes."""
    found, dtypes, scales = search_table(sample, objective, direction, best_only=True)
    column = first_best(found["least"], tolerance_of(objective, sample.weighted))
    cut = found_cut(found, column, dtypes[column], sample.weighted)
    _accept(sample, cut)
    if cut["direction"] == "undefined":
        raise objective._undefined()
    cut["_scale"] = scales[column]
    return column, cut
