"""Applies a threshold to new values, in one pass."""

from functools import partial
from typing import Any

import numpy as np
from numpy import empty

from erm_fast import _kernels
from erm_fast._inputs.target import BOOLEANS, label_rows
from erm_fast._utils import threads
from erm_fast._utils.types import MAX_KEY, MIN_KEY, ORDERED, Array
from erm_fast._values.exact import place_cuts


class Labeller:
    """Gives `labels[1]` to the values of one dtype that lie on the `sign` side of `cut`.

    The sign is a comparison, or "always" or "never". The dtype must be comparable with the cut.
    """

    def __init__(self, dtype: np.dtype[Any], sign: str, cut: Any, labels: Array) -> None:
        last_below, flags_below = MAX_KEY, sign in ("<=", "<", "always")
        if cut is not None:
            cut_is_below = sign in ("<=", ">")
            ceiling, exact, beyond = place_cuts(np.array([cut]), dtype, cut_is_below)
            if not beyond[0]:
                last_below = int(_kernels.to_keys(ceiling)[0]) - (not (cut_is_below and exact[0]))
        if last_below < MIN_KEY:
            last_below, flags_below = MAX_KEY, not flags_below
        # The kernel writes numbers. Other labels are filled in afterwards.
        is_plain = len(labels) == 2 and labels.dtype.kind in ORDERED
        pair = (labels if is_plain else BOOLEANS)[[1, 0] if flags_below else [0, 1]]
        self._task, self._dtype = partial(_kernels.label_above, last_below, pair), pair.dtype
        self._labels = None if is_plain else labels

    def label(self, values: Array) -> Array | None:
        """None if a value is NaN or NaT."""
        out = empty(len(values), self._dtype)
        if threads.any_part(self._task, values, out, None, 0.25):
            return None
        return out if self._labels is None else label_rows(out, self._labels)
