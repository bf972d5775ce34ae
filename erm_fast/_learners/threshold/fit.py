"""The exact best threshold on one score."""

from typing import Any

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.opening import require_in_memory
from erm_fast._inputs.sources import ArraySource
from erm_fast._learners.threshold.result import CutFields, ThresholdFit, cut_fields
from erm_fast._learners.threshold.rule import OPPOSITE, Rule
from erm_fast._risk.objectives import ERROR_RATE, Objective, ObjectiveLike, read_objective
from erm_fast._search import tuning
from erm_fast._search.key_ranges import Found
from erm_fast._search.minimise import minimise
from erm_fast._utils.arguments import check_choice, check_flag
from erm_fast._utils.types import TIE, Data, Direction, NanPolicy, Side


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
    if not goal._prunes:
        refuse_dask(x=x, y=y, sample_weight=sample_weight)
    shared = sample_weight, pos_label, nan_policy, n_threads
    sample = BinarySample(x, y, *shared)
    if goal is ERROR_RATE and direction == ">=" and sample_weight is None:
        source = sample.source
        if isinstance(source, ArraySource) and len(source.whole.y) <= tuning.SORT_AT_ONCE:
            return _fit_small(sample, source.whole, midpoint)
    fields = found_fields(sample, minimise(sample, goal, direction), goal, midpoint)
    return ThresholdFit(
        **fields, _better_direction=better_direction(sample, goal, direction, fields)
    )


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
    rule = Rule.at_cut(keys, len(below), False, dtype, sample.scales[0]).or_constant()
    better: Side | None = None
    if rule.threshold is None and counts.fp + counts.fn:
        # With the classes swapped, the same sweep scores the rules of the other direction.
        other = _kernels.fewest_errors(positives, negatives)
        better = "<=" if other.fp + other.fn < counts.fp + counts.fn else None
    return ThresholdFit(
        **cut_fields(rule.at_midpoint() if midpoint else rule, counts, size, sample.pair),
        _better_direction=better,
    )


def refuse_dask(**inputs: Data) -> None:
    require_in_memory("a callable objective", "The named objectives, Cost and FBeta do.", **inputs)


def read_options(direction: Direction, objective: ObjectiveLike, midpoint: bool) -> Objective:
    check_choice("direction", direction, (">=", "<=", "auto"))
    check_flag("midpoint", midpoint)
    return read_objective(objective)


def found_fields(
    sample: BinarySample, found: Found, objective: Objective, midpoint: bool
) -> CutFields:
    best, dtype = found.best_cut, sample.dtypes[found.column]
    scale = sample.scales[found.column]
    rule = Rule.at_cut(found.ranges.low, best.cut, best.flags_below, dtype, scale).or_constant()
    rule = rule.at_midpoint() if midpoint else rule
    return cut_fields(rule, best.confusion, found.size, sample.pair, objective, best.loss)


def better_direction(
    sample: BinarySample, objective: Objective, direction: Direction, fields: CutFields
) -> Side | None:
    """The other direction, if the rule is constant and a second search finds a lower risk there."""
    if fields["threshold"] is not None or direction == "auto":
        return None
    other, risk = OPPOSITE[direction], fields["empirical_risk"]
    if objective._is_remembered and not risk:
        return None
    rival = found_fields(sample, minimise(sample, objective, other), objective, False)
    return other if rival["empirical_risk"] < risk - abs(risk) * TIE else None
