"""Applies a threshold to new values, in one pass."""

from functools import partial
from typing import Any

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.exact import place_cuts
from erm_fast._inputs.target import BOOLEANS, label_rows
from erm_fast._utils import threads
from erm_fast._utils.types import MAX_KEY, MIN_KEY, ORDERED, Array


def label_by_rule(values: Array, sign: str, cut: Any, labels: Array) -> Array | None:
    """The label of each value, which must be comparable with `cut`. None if one is NaN or NaT.

    `sign` is ">=", ">", "<=" or "<"; or, with no cut, "always" or "never".
    """
    last_below, flags_below = MAX_KEY, sign in ("<=", "<", "always")
    if cut is not None:
        cut_is_below = sign in ("<=", ">")
        ceiling, exact, beyond = place_cuts(np.array([cut]), values.dtype, cut_is_below)
        if not beyond[0]:
            last_below = int(_kernels.to_keys(ceiling)[0]) - (not (cut_is_below and exact[0]))
    if last_below < MIN_KEY:
        last_below, flags_below = MAX_KEY, not flags_below
    is_plain = len(labels) == 2 and labels.dtype.kind in ORDERED
    pair = labels if is_plain else BOOLEANS
    pair = pair[[1, 0] if flags_below else [0, 1]]
    out = np.empty(len(values), pair.dtype)
    workers = threads.thread_count(None, len(values) // 4)
    parts = threads.split(len(values), workers)
    jobs = [partial(_kernels.label_above, values[p], last_below, pair, out[p]) for p in parts]
    if any(threads.run(jobs, workers)):
        return None
    return out if is_plain else label_rows(out, labels)
