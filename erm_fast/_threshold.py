"""The exact best threshold on one score."""

from typing import Any

import numpy as np

from . import _kernels
from ._cut import ThresholdFit, count_fields, rule_at, rule_between, rule_fields
from ._gate.binary import BinarySample, Chunk
from ._gate.sources import ArraySource
from ._objectives import Named, Objective, name_of
from ._options import check_choice, check_flag
from ._search import tuning
from ._search.minimise import Best, minimise
from ._types import Data, Direction, NanPolicy


def fit_threshold(
    x: Data,
    y: Data,
    *,
    direction: Direction = ">=",
    objective: Objective = "error",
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

    `objective` is "error", "balanced" (or "youden"), "f1", a `Cost`, an `FBeta`, or a function
    from arrays (tp, fp, fn, tn) to a loss per candidate. Time is about O(n), and O(n log n) at
    worst. `x`, `y` and `sample_weight` may be memory maps or Dask collections.

    >>> fit_threshold([0.1, 0.4, 0.35, 0.8], [0, 1, 0, 1])
    ThresholdFit(x >= 0.4, errors=0, n=4)
    """
    named = read_options(direction, objective, midpoint)
    streams = named != "custom"
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads, streams=streams)
    if named == "error" and direction == ">=" and sample_weight is None:
        source = sample.source
        if isinstance(source, ArraySource) and len(source.whole.y) <= tuning.SORT_AT_ONCE:
            return _fit_small(sample, source.whole, midpoint)
    best = minimise(sample, named, objective, direction)
    return ThresholdFit._new(**cut_fields(sample, best, named, midpoint))


def _fit_small(sample: BinarySample, chunk: Chunk, midpoint: bool) -> ThresholdFit:
    """The default call on a few rows, where building a table of spans would double the time."""
    reader, dtype = chunk.reader(0), sample.dtypes[0]
    negatives, positives, _, _ = _kernels.gather(reader, len(chunk.y))
    extent = sample.extent((len(chunk.y), *reader.notes()), 0.0)
    negatives.sort()
    positives.sort()
    tn, fn = _kernels.fewest_errors(negatives, positives)
    confusion = len(positives) - fn, len(negatives) - tn, fn, tn
    if 0 < tn + fn < extent.n:
        # The value just above the best cut holds a positive, and the one below it a negative.
        rule = rule_between(np.array((negatives[tn - 1], positives[fn])), False, dtype, midpoint)
    else:
        rule = rule_fields("never" if tn + fn else "always", None, None, dtype)
    return ThresholdFit._new(**count_fields(confusion, extent, sample.pair, "error"), **rule)


def read_options(direction: Direction, objective: Objective, midpoint: bool) -> Named:
    check_choice("direction", direction, (">=", "<=", "auto"))
    check_flag("midpoint", midpoint)
    return name_of(objective)


def cut_fields(sample: BinarySample, best: Best, named: Named, midpoint: bool) -> dict[str, Any]:
    column, spans, verdict, extent = best
    fields = count_fields(verdict.confusion, extent, sample.pair, named, verdict.loss)
    fields.update(rule_at(spans, verdict, sample.dtypes[column], midpoint))
    return fields
