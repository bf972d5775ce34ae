"""The best threshold of a sample: in one call if it is short and in memory, or else in passes."""

import math
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.rows import SampleSize, accept_sample, plain_weights
from erm_fast._inputs.target import code_labels
from erm_fast._kernels import FOUND, Outcome
from erm_fast._risk.objectives import Objective
from erm_fast._search import tuning
from erm_fast._search.every_cut import score_every_cut
from erm_fast._search.goals import first_best, goal_of, tied_bound, tolerance_of
from erm_fast._search.in_memory import search_table
from erm_fast._search.passes import start_searches
from erm_fast._search.sorting import distinct_values
from erm_fast._utils.kernel_types import FoundRule, Goal, OrderStatistic
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import TIE, Direction, make
from erm_fast._values.scales import Scale


class Minimum(NamedTuple):
    column: int
    rule: FoundRule
    size: SampleSize
    dtype: np.dtype[Any]
    scale: Scale | None


def minimise(sample: BinarySample, objective: Objective, direction: Direction) -> Minimum:
    """Of several columns, the first whose best loss ties with the best of all."""
    if not objective._prunes:
        return _score_every_column(sample, objective, direction)
    best = find_cut(sample, goal_of(objective, direction, sample.weighted))
    if best.rule.direction == "undefined":
        raise objective._undefined()
    return best


def find_cut(sample: BinarySample, goal: Goal | OrderStatistic) -> Minimum:
    """The rule's direction is "undefined" if the goal needs a class that the sample lacks."""
    columns, y, weights = sample.rows
    if sample.lazy is None and len(columns) == 1 and 0 < len(y.values) <= tuning.IN_MEMORY_ROWS:
        column, x = 0, columns[0]
        labels, pair = code_labels(y, sample.pair, x.masked)
        masses = None if weights is None else plain_weights(weights)
        rule = _kernels.search_column(x.values, labels, masses, pair, goal) or sample.explain()
        if rule.row_counts is None:
            size = make(SampleSize, (len(labels), 0, None, True))
        else:
            size = sample.accept(rule.row_counts, sum(rule.counts))
    else:
        column, rule, size = _in_passes(sample, goal)
        x = columns[column]
    if rule.direction is None:
        raise source_changed()
    return make(Minimum, (column, rule, size, x.values.dtype, x.scale))


def _in_passes(
    sample: BinarySample, goal: Goal | OrderStatistic
) -> tuple[int, FoundRule, SampleSize]:
    """The likeliest columns go first, and those that cannot match them are skipped."""
    width, tolerance = len(sample.dtypes), goal.tolerance if isinstance(goal, Goal) else 0.0
    least, rules, size = np.full(width, math.inf), {}, None
    for first in range(0, width, tuning.COLUMNS_A_PASS):
        columns = range(first, min(first + tuning.COLUMNS_A_PASS, width))
        searches, size = start_searches(sample, goal, columns, size)
        for each in sorted(searches, key=lambda each: each.search.least):
            if each.lower_bound() <= tied_bound(least.min(), tolerance):
                rules[each.column] = each.run()
                least[each.column] = each.search.least
    assert size is not None
    rule = rules[column := first_best(least, tolerance)]
    return column, rule, size._replace(total_weight=sum(rule.counts)) if sample.weighted else size


def _score_every_column(
    sample: BinarySample, objective: Objective, direction: Direction
) -> Minimum:
    found = np.zeros(len(sample.dtypes), FOUND)
    for column in range(len(found)):
        values, size = distinct_values(sample, column)
        score_every_cut(objective, direction, values, sample.weighted, found[column : column + 1])
        if found["outcome"][column] == Outcome.UNDEFINED:
            raise objective._undefined(float(found["least"][column]))
    column = first_best(found["least"], TIE)
    rule = _kernels.found_rule(found, column, sample.dtypes[column], sample.weighted)
    size = size._replace(total_weight=sum(rule.counts)) if sample.weighted else size
    return Minimum(column, rule, size, sample.dtypes[column], sample.scales[column])


def minimise_table(sample: BinarySample, objective: Objective, direction: Direction) -> Minimum:
    """As `minimise`, with whole columns to each thread, for an objective that prunes."""
    found, dtypes, scales = search_table(sample, objective, direction, best_only=True)
    column = first_best(found["least"], tolerance_of(objective, sample.weighted))
    rule = _kernels.found_rule(found, column, dtypes[column], sample.weighted)
    if (counts := rule.all_row_counts()).incomplete == counts.rows:
        sample.explain()
    size = accept_sample(counts, "X", omit=sample.omit, weighted=sample.weighted)
    if rule.direction == "undefined":
        raise objective._undefined()
    return Minimum(column, rule, size, dtypes[column], scales[column])
