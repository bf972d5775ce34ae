"""A region in words. No value is rounded."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from erm_fast._results.rule_model import Ends, In, IsMissing, Region, RuleModel, Variable
from erm_fast._utils.types import Array
from erm_fast._values.scales import Scale, from_ranks, order_note, show_on


def where(model: RuleModel, region: Region, titles: Sequence[str]) -> str:
    """Such as "(age < 30 or missing) and job != 'clerk'". `titles` name the model's variables."""
    return " and ".join(phrases(model, region, titles))


def phrases(model: RuleModel, region: Region, titles: Sequence[str]) -> list[str]:
    """What the region asks of each variable that it limits, to be joined by "and"."""
    limited = dict.fromkeys(condition.k for condition in region.conditions)
    found = []
    for k in limited:
        conditions = region.on(k)
        if any(isinstance(c, IsMissing) and not c.negated for c in conditions):
            found.append(f"{titles[k]} is missing")
            continue
        parts = _present(region, k, model.variables[k], titles[k])
        text = " and ".join(parts) or f"{titles[k]} is not missing"
        if all(condition.or_missing for condition in conditions):
            text = f"({text}) or missing" if len(parts) > 1 else f"{text} or missing"
            text = f"({text})" if len(limited) > 1 else text
        found.append(text)
    return found


def _present(region: Region, k: int, variable: Variable, title: str) -> list[str]:
    """What it asks of a value that is present."""
    conditions, scale = region.on(k), variable.scale
    tests = [condition for condition in conditions if isinstance(condition, In)]
    if listed := [test.values for test in tests if not test.negated]:
        kept = np.logical_and.reduce([condition.holds(listed[0]) for condition in conditions])
        return [_membership(title, listed[0][kept], scale, negated=False)]
    parts = [_range(title, ends, scale)] if any(ends := region.ends(k)) else []
    if tests:
        others = np.unique(np.concatenate([test.values for test in tests]))
        parts.append(_membership(title, others, scale, negated=True))
    return parts


def _show(value: Any, scale: Scale | None) -> str:
    return show_on(from_ranks(value, scale), scale)


def _range(title: str, ends: Ends, scale: Scale | None) -> str:
    low, high = ends
    if low and high and (low.sign, high.sign) == (">=", "<=") and low.value == high.value:
        return f"{title} == {_show(low.value, scale)}"
    start = f"{_show(low.value, scale)} {low.sign.replace('>', '<')} " if low and high else ""
    last = high or low
    assert last is not None
    return f"{start}{title} {last.sign} {_show(last.value, scale)}{order_note(scale)}"


def _membership(title: str, codes: Array, scale: Scale | None, *, negated: bool) -> str:
    values = from_ranks(codes, scale)
    if len(values) == 1 and values.dtype == bool:
        return title if values[0] != negated else f"not {title}"
    shown = [show_on(value, scale) for value in values]
    if len(shown) == 1:
        return f"{title} {'!=' if negated else '=='} {shown[0]}"
    return f"{title} {'not in' if negated else 'in'} ({', '.join(shown)})"
