"""Turns a cut between two keys into a rule on the caller's own values."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy import float64

from erm_fast._kernels import from_keys, to_keys
from erm_fast._utils.types import Array
from erm_fast._values.scales import Scale

RuleDirection: TypeAlias = Literal[">=", "<=", "always", "never"]


class Rule(NamedTuple):
    """Positive when x `direction` `threshold`. `neighbor` is the nearest value left unflagged.

    On a `scale` with levels, both are ranks.
    """

    direction: RuleDirection
    threshold: Any
    neighbor: Any
    dtype: np.dtype[Any]
    scale: Scale | None = None


def middle_of(threshold: Any, neighbor: Any) -> Any:
    """As `halfway`, for one cut. Python's own numbers are quicker than arrays of one."""
    if type(threshold) is float64 and math.isfinite(total := float(threshold) + float(neighbor)):
        middle = total / 2 + 0.0
        return threshold if middle == float(neighbor) else float64(middle)
    if threshold.dtype.kind in "iu":
        half = abs(gap := int(neighbor) - int(threshold)) // 2
        return type(threshold)(int(threshold) + (half if gap > 0 else -half))
    return halfway(np.array([threshold]), np.array([neighbor]))[0]


def halfway(thresholds: Array, neighbors: Array) -> Array:
    """The values nearest the middles that still put the `neighbors` on the other side."""
    dtype = thresholds.dtype
    if dtype.kind == "f":
        near, far = thresholds.astype(np.float64), neighbors.astype(np.float64)
        # Whichever of the sum and the halves is exact, the middle is rounded once.
        with np.errstate(all="ignore"):
            middles = np.where(np.isinf(near + far), near / 2 + far / 2, (near + far) / 2)
            middles = middles.astype(dtype) + dtype.type(0)
        return np.where(np.isfinite(middles) & (middles != neighbors), middles, thresholds)
    near, far = to_keys(thresholds), to_keys(neighbors)
    gaps = (np.maximum(near, far) - np.minimum(near, far)).view(np.uint64)
    halves = (gaps // np.uint64(2)).view(np.int64)
    return from_keys(np.where(far > near, near + halves, near - halves), dtype)
