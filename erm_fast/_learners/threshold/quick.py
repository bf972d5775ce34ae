"""A short cut for two columns of numbers: reading input in general costs more than a small search.

It gives the fit that the general route would, or leaves the sample to that route.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.containers import check_indexes
from erm_fast._inputs.labels import standard_pair
from erm_fast._inputs.libraries import NUMBER_CODES, plain_numbers
from erm_fast._kernels import search_column
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._risk.objectives import Objective, ObjectiveLabel, read_objective
from erm_fast._search import tuning
from erm_fast._search.goals import goal_of
from erm_fast._utils.arguments import check_choice, check_shared
from erm_fast._utils.kernel_types import Goal
from erm_fast._utils.types import DIRECTIONS, Data, Direction

_NUMBERS = [np.dtype(code) for code in NUMBER_CODES]
_DTYPE_NAMES = {dtype: dtype.str[1:] for dtype in _NUMBERS}
_ZERO_AND_ONE = {dtype: standard_pair(np.array([0, 1], dtype)) for dtype in _NUMBERS}
#: Copying every key at once is quicker than adding them.
_WHOLE_SAMPLE = dict.fromkeys(ThresholdFit._types) | ThresholdFit._defaults
_WHOLE_SAMPLE |= {"n_dropped": 0, "_whole_weights": True}


class _Options(NamedTuple):
    objective: Objective
    label: ObjectiveLabel
    goal: Goal


@lru_cache(maxsize=64, typed=True)
def _read_options(
    direction: Direction, objective: Any, nan_policy: str, n_threads: Any
) -> _Options:
    check_choice("direction", direction, DIRECTIONS)
    check_shared(nan_policy, n_threads)
    chosen = read_objective(objective)
    return _Options(chosen, chosen._label(), goal_of(chosen, direction, False))


def quick_fit(
    x: Data, y: Data, direction: Direction, objective: Any, nan_policy: str, n_threads: Any
) -> ThresholdFit | None:
    """For numbers with no gaps, labels 0 and 1, and an objective that prunes."""
    if not type(x) is type(y) is np.ndarray:
        arrays = [data if type(data) is np.ndarray else plain_numbers(data) for data in (x, y)]
        if arrays[0] is None or arrays[1] is None:
            return None
        check_indexes(x=x, y=y)
        x, y = arrays
    dtype, labels = _DTYPE_NAMES.get(x.dtype), _ZERO_AND_ONE.get(y.dtype)
    if dtype is None or labels is None or not x.ndim == y.ndim == 1 or callable(objective):
        return None
    if not 0 < (n := len(x)) == len(y) <= tuning.IN_MEMORY_ROWS:
        return None
    try:
        options = _read_options(direction, objective, nan_policy, n_threads)
    except TypeError:  # an option cannot be hashed, and the general route will say why it is wrong
        return None
    found = search_column(x, y, None, labels, options.goal)
    if found is None or found.row_counts or found.direction in ("undefined", None):
        return None
    counts, fields = found.counts, _WHOLE_SAMPLE.copy()
    fields["n"], fields["_labels"], fields["_dtype"] = n, labels, dtype
    fields["objective"], fields["empirical_risk"] = options.label, options.objective._risk(counts)
    fields["direction"] = found.direction
    fields["threshold"], fields["neighbor"] = found.threshold, found.neighbor
    fields["tp"], fields["fp"], fields["fn"], fields["tn"] = counts
    return ThresholdFit._as_given(fields)
