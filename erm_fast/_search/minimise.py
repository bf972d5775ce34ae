"""The best threshold of a sample, by whichever search suits its size."""

from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.rows import SampleSize, accept_sample
from erm_fast._inputs.scales import Scale
from erm_fast._inputs.sources import source_changed
from erm_fast._kernels import FOUND
from erm_fast._risk.objectives import Objective
from erm_fast._search import chunked, tuning
from erm_fast._search.goals import goal_of, tolerance_of
from erm_fast._search.in_memory import search_table
from erm_fast._search.key_ranges import write_found
from erm_fast._search.narrowing import search_narrowed
from erm_fast._utils.kernel_types import FoundRule
from erm_fast._utils.types import OPPOSITE, Direction


class Minimum(NamedTuple):
    column: int
    rule: FoundRule
    size: SampleSize
    dtype: np.dtype[Any]
    scale: Scale | None


def minimise(sample: BinarySample, objective: Objective, direction: Direction) -> Minimum:
    if (rule := _in_memory(sample, objective, direction)) is None:
        return _in_passes(sample, objective, direction)
    size = sample.accept(rule.all_row_counts(), sum(rule.counts))
    _require_rule(rule, objective)
    x = sample.rows.columns[0]
    return Minimum(0, rule, size, x.values.dtype, x.scale)


def _in_memory(
    sample: BinarySample, objective: Objective, direction: Direction
) -> FoundRule | None:
    """The compiled search's rule, or None if the sample does not suit it."""
    if sample.lazy is not None or not objective._prunes or len(sample.rows.columns) > 1:
        return None
    goal, n = goal_of(objective, direction, sample.weighted), sample.rows.y.n_rows
    if 0 < n <= tuning.IN_MEMORY_ROWS:
        (x,), y, weights, pair = sample.whole()
        return _kernels.search_column(x, y, weights, pair, goal) or sample.explain()
    if 0 < n <= tuning.NARROWED_ROWS and not sample.weighted:
        return search_narrowed(sample.whole(), goal, sample.n_threads)
    return None


def _in_passes(sample: BinarySample, objective: Objective, direction: Direction) -> Minimum:
    column, ranges, best, size = chunked.best_column(sample, objective, direction)
    write_found(found := np.zeros(1, FOUND), ranges, best)
    can_improve = best.loss or not objective._is_remembered
    rule = _kernels.found_rule(found, 0, sample.dtypes[column], sample.weighted)
    if sample.weighted:
        size = size._replace(total_weight=sum(rule.counts))
    if rule.threshold is None and direction != "auto" and can_improve:
        rival = chunked.best_column(sample, objective, OPPOSITE[direction]).best_cut
        margin = abs(best.loss) * tolerance_of(objective, sample.weighted)
        if rival.loss < best.loss - margin:
            rule = rule._replace(better_direction=OPPOSITE[direction])
    return Minimum(column, rule, size, sample.dtypes[column], sample.scales[column])


def minimise_table(sample: BinarySample, objective: Objective, direction: Direction) -> Minimum:
    """The first column whose best loss ties with the best of all, for an objective that prunes."""
    found, dtypes, scales = search_table(sample, objective, direction, best_only=True)
    tolerance = tolerance_of(objective, sample.weighted)
    bound = found["least"].min() * (1 + tolerance)
    column = int((found["least"] <= bound).argmax())
    rule = _kernels.found_rule(found, column, dtypes[column], sample.weighted)
    if (counts := rule.all_row_counts()).incomplete == counts.rows:
        sample.explain()
    size = accept_sample(counts, "X", omit=sample.omit, weighted=sample.weighted)
    _require_rule(rule, objective)
    if rule.threshold is None and direction != "auto":
        others = search_table(sample, objective, OPPOSITE[direction], best_only=True)
        if others.found["least"].min() < rule.loss * (1 - tolerance):
            rule = rule._replace(better_direction=OPPOSITE[direction])
    return Minimum(column, rule, size, dtypes[column], scales[column])


def _require_rule(rule: FoundRule, objective: Objective) -> None:
    if rule.direction == "undefined":
        raise objective._undefined()
    if rule.direction is None:
        raise source_changed()
