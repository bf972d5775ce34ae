"""The caller's own thresholds, at which the test of a precision or a mean loss may start."""

from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._risk.counting import read_cut_values
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import at_narrower_width, native, place_cuts, require_comparable
from erm_fast._values.scales import Scale

MAX_CANDIDATES = 10**5


class Candidates(NamedTuple):
    """Distinct thresholds, the strictest first, without those that accept no value at all."""

    keys: Array  #: of the same rules in the scores' dtype
    exact: Array  #: whether the key is the threshold itself, so that a score can equal it
    repeats: Array
    given: int  #: how many share δ


def read_candidates(
    candidates: Data, name: str, dtype: np.dtype[Any], scale: Scale | None, flags_below: bool
) -> Candidates | None:
    """Thresholds for the column `name`, which has that dtype and scale."""
    if candidates is None:
        return None
    values = read_cut_values(candidates, "candidates", scale)
    if len(values) > MAX_CANDIDATES:
        raise ValueError(
            f"candidates is limited to {MAX_CANDIDATES:,} values, since they share delta. "
            "A few are enough: the test goes on from any that passes."
        )
    like = np.zeros(0, dtype)
    require_comparable(values, "candidates", like, name)
    distinct, repeats = np.unique(at_narrower_width(values, like)[0], return_counts=True)
    ceiling, exact, beyond = place_cuts(distinct, dtype, flags_below)
    keys = _kernels.to_keys(ceiling)
    if flags_below:
        stays = exact | beyond
        floor = _kernels.from_keys(keys - ~stays, native(dtype))
        # Below the least value, a key wraps round or becomes NaN or NaT.
        keys, kept = _kernels.to_keys(floor), np.flatnonzero(stays | (floor < ceiling))
    else:
        kept = np.flatnonzero(~beyond)[::-1]
    return Candidates(keys[kept], exact[kept], repeats[kept], len(values))
