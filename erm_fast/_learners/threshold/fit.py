"""The exact best threshold on one score."""

from typing import Any

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.sources import ArraySource
from erm_fast._learners.threshold.result import CutFields, ThresholdFit, cut_fields
from erm_fast._learners.threshold.rule import Rule
from erm_fast._risk.objectives import ERROR_RATE, Objective, ObjectiveLike, read_objective
from erm_fast._search import tuning
from erm_fast._search.key_ranges import Found
from erm_fast._search.minimise import minimise
from erm_fast._utils.arguments import check_choice, check_flag
from erm_fast._utils.types import Data, Direction, NanPolicy


def fit_threshold(
    x: Data,
    y: Data,
    *,
    direction: Direction = ">=",
    objective: ObjectiveLike = "error",
    midpoint: bool = False,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ThresholdFit:
    """The rule "positive when x >= t" that minimises the objective, over every possible t.

    `direction` may be "<=", or "auto" for the better of the two. The constant rules are always
    candidates. Among equal optima, ">=" and the constants win over "<=", and then the rule that
    flags the fewest rows. `midpoint=True` moves the threshold halfway to its neighbour.

    `objective` is a name such as "error", "youden" or "f1" (docs/reference.md lists them), a
    `Cost`, an `FBeta`, or a function from arrays (tp, fp, fn, tn) to a loss per candidate. Time is
    about O(n), and O(n log n) at worst. The data may be memory maps or Dask collections.

    >>> fit_threshold([0.1, 0.4, 0.35, 0.8], [0, 1, 0, 1])
    ThresholdFit(x >= 0.4, errors=0, n=4)
    """
    goal = read_options(direction, objective, midpoint)
    shared = sample_weight, pos_label, nan_policy, n_threads
    sample = BinarySample(x, y, *shared, streams=goal._prunes)
    if goal is ERROR_RATE and direction == ">=" and sample_weight is None:
        source = sample.source
        if isinstance(source, ArraySource) and len(source.whole.y) <= tuning.SORT_AT_ONCE:
            return _fit_small(sample, source.whole, midpoint)
    return ThresholdFit(**found_fields(sample, minimise(sample, goal, direction), goal, midpoint))


def _fit_small(sample: BinarySample, chunk: Chunk, midpoint: bool) -> ThresholdFit:
    """The default call on a few rows, where building a table of ranges would double the time."""
    reader, dtype = chunk.reader(0), sample.dtypes[0]
    negatives, positives, _, _ = _kernels.gather(reader, len(chunk.y))
    size = sample.accept(reader.row_counts(), 0.0)
    negatives.sort()
    positives.sort()
    counts = _kernels.fewest_errors(negatives, positives)
    # The value just below the best cut holds a negative, and the one above it a positive.
    below = negatives[max(counts.tn - 1, 0) : counts.tn]
    keys = np.concatenate((below, positives[counts.fn : counts.fn + 1]))
    rule = Rule.at_cut(keys, len(below), False, dtype).or_constant()
    return ThresholdFit(
        **cut_fields(rule.at_midpoint() if midpoint else rule, counts, size, sample.pair)
    )


def read_options(direction: Direction, objective: ObjectiveLike, midpoint: bool) -> Objective:
    check_choice("direction", direction, (">=", "<=", "auto"))
    check_flag("midpoint", midpoint)
    return read_objective(objective)


def found_fields(
    sample: BinarySample, found: Found, objective: Objective, midpoint: bool
) -> CutFields:
    best, dtype = found.best_cut, sample.dtypes[found.column]
    rule = Rule.at_cut(found.ranges.low, best.cut, best.flags_below, dtype).or_constant()
    rule = rule.at_midpoint() if midpoint else rule
    return cut_fields(rule, best.confusion, found.size, sample.pair, objective, best.loss)
