"""Says what a bin holds."""

from itertools import groupby, pairwise
from typing import Any

import numpy as np

from erm_fast._utils.types import Array
from erm_fast._values.scales import Scale, show_on

#: How many levels a label lists.
_LISTED = 6
#: Text that could be mistaken for a label's own words, unless it is quoted.
_OWN_WORDS = ("", "missing", "no values", "unseen")
_TRENDS = {"": "", "+": ", increasing", "-": ", decreasing", "+-": ", peak", "-+": ", valley"}


def value(item: Any, scale: Scale | None) -> str:
    if isinstance(item, str):
        is_clear = item not in _OWN_WORDS and item == item.strip() and item.isprintable()
        if is_clear and ", " not in item and not item.startswith("special: "):
            return str(item)
    return show_on(item, scale)


def intervals(cuts: Array, scale: Scale | None, *, has_special: bool) -> list[str]:
    if not len(cuts):
        return ["other values" if has_special else "all values"]
    if cuts.dtype == bool:
        return ["False", "True"]
    ends = [show_on(cut, scale) for cut in cuts]
    return [f"< {ends[0]}", *(f"[{a}, {b})" for a, b in pairwise(ends)), f">= {ends[-1]}"]


def level_list(levels: Array, scale: Scale | None, is_ordered: bool) -> str:
    if is_ordered and len(levels) > 2:
        return f"{value(levels[0], scale)} to {value(levels[-1], scale)}"
    listed = (levels if is_ordered else np.sort(levels))[:_LISTED]
    rest = f" and {len(levels) - _LISTED:,} more" * (len(levels) > _LISTED)
    return ", ".join(value(level, scale) for level in listed) + rest or "no values"


def trend(rates: Array) -> str:
    """Of the bins that have rows."""
    steps = np.diff(rates[~np.isnan(rates)])
    runs = "".join(move for move, _ in groupby("+" if step > 0 else "-" for step in steps if step))
    return _TRENDS.get(runs, ", irregular")
