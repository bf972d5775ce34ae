"""Turns a cut between two keys into a rule on the caller's own values."""

from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast._inputs.exact import next_value
from erm_fast._inputs.scales import Scale, levels_of
from erm_fast._kernels import from_keys
from erm_fast._utils.types import Array, Side

RuleDirection: TypeAlias = Literal[">=", "<=", "always", "never"]
OPPOSITE: dict[str, Side] = {">=": "<=", "<=": ">="}


class Rule(NamedTuple):
    """Positive when x `direction` `threshold`. `neighbor` is the nearest value left unflagged.

    On a `scale` with levels, both are ranks.
    """

    direction: RuleDirection
    threshold: Any
    neighbor: Any
    dtype: np.dtype[Any]
    scale: Scale | None = None

    @staticmethod
    def at_cut(
        keys: Array, cut: int, flags_below: bool, dtype: np.dtype[Any], scale: Scale | None = None
    ) -> "Rule":
        """The rule that cuts before `keys[cut]`. At either end, one of its values is None."""
        values = from_keys(keys[max(cut - 1, 0) : cut + 1], dtype)
        below, above = values[0] if cut else None, values[-1] if cut < len(keys) else None
        if flags_below:
            return Rule("<=", below, above, dtype, scale)
        return Rule(">=", above, below, dtype, scale)

    def or_constant(self) -> "Rule":
        """The constant rule, if this one flags all of the sample or none."""
        if self.threshold is None:
            return Rule("never", None, None, self.dtype, self.scale)
        return Rule("always", None, None, self.dtype, self.scale) if self.neighbor is None else self

    def at_midpoint(self) -> "Rule":
        if self.threshold is None:
            return self
        return self._replace(threshold=_halfway(self.threshold, self.neighbor))

    def up_to_neighbor(self) -> "Rule":
        """The rule that flags every value strictly past the neighbour."""
        threshold = next_value(self.neighbor, upward=self.direction == ">=")
        if (levels := levels_of(self.scale)) is not None and threshold == len(levels):
            threshold = None
        return self._replace(threshold=threshold).or_constant()


def _halfway(threshold: Any, neighbor: Any) -> Any:
    """The value nearest the middle that still puts `neighbor` on the other side."""
    dtype = threshold.dtype
    if dtype.kind == "f":
        if np.isinf(threshold) or np.isinf(neighbor):
            return threshold
        with np.errstate(under="ignore"):
            middle = dtype.type(float((Fraction(float(threshold)) + Fraction(float(neighbor))) / 2))
        return threshold if middle == neighbor else middle + dtype.type(0)
    whole = np.dtype(np.int64) if dtype.kind in "Mm" else dtype
    near, far = np.array([threshold, neighbor]).view(whole).tolist()
    half = abs(far - near) // 2
    return np.array([near + half if far > near else near - half], whole).view(dtype)[0]
