"""Turns a cut between two keys into a rule on the caller's own values."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast._kernels import from_keys, to_keys
from erm_fast._utils.types import Array, make
from erm_fast._values.exact import next_value
from erm_fast._values.scales import Scale, levels_of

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

    def at_midpoint(self) -> "Rule":
        if self.threshold is None:
            return self
        direction, near, far, dtype, scale = self
        # Doubles and integers are Python's own numbers, which are quicker than arrays of one.
        if dtype.char == "d" and math.isfinite(total := float(near) + float(far)):
            middle = np.float64(total / 2 + 0.0)
            middle = near if middle == far else middle
        elif dtype.kind in "iu":
            half = abs(gap := int(far) - int(near)) // 2
            middle = dtype.type(int(near) + (half if gap > 0 else -half))
        else:
            middle = halfway(np.array([near]), np.array([far]))[0]
        return make(Rule, (direction, middle, far, dtype, scale))

    def up_to_neighbor(self) -> "Rule":
        """The rule that flags every value strictly past the neighbour."""
        threshold = next_value(self.neighbor, upward=self.direction == ">=")
        if (levels := levels_of(self.scale)) is not None and threshold == len(levels):
            threshold = None
        if threshold is None:
            return Rule("never", None, None, self.dtype, self.scale)
        return self._replace(threshold=threshold)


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
