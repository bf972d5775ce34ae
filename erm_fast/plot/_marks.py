"""The marks of a fit over its data: rows that stay legible, and a new pen for each rule."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from erm_fast._utils.types import Array
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import BOUND, CURVES, RULE, SAMPLE, TRUTH, literal

#: More dots than this only hide each other.
MAX_DOTS = 5000
_COLOURS = RULE, TRUTH, "#CC79A7", "#000000", "#56B4E9"
_DASHES = "-", "--", ":", "-."
_RULE_ID = "fitted-rule-"


class Classes(NamedTuple):
    labels: Array  #: the negative, if it is known, and the positive; or more than two
    codes: Array  #: the mask of the positive rows; or each row's place among more labels


class Feature(NamedTuple):
    values: Array
    axis: Axis
    title: str


def next_pen(ax: Axes) -> dict[str, Any]:
    """The style of one more rule. Dashes let a rule show through a later one that covers it."""
    drawn = sum((artist.get_gid() or "").startswith(_RULE_ID) for artist in ax.get_children())
    return {
        "color": _COLOURS[drawn % len(_COLOURS)],
        "linestyle": _DASHES[drawn % len(_DASHES)],
        "gid": f"{_RULE_ID}{drawn}",
    }


def some_of(n: int) -> Array:
    """The rows to draw: all of a few, and the same random ones of many."""
    if n <= MAX_DOTS:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, MAX_DOTS, replace=False))


def _counted(label: object, drawn: int, n: int) -> str:
    return literal(label if drawn == n else f"{label} ({drawn:,} of {n:,} drawn)")


def draw_rows(ax: Axes, across: Array, up: Array) -> None:
    shown = some_of(len(across))
    label = _counted("rows", len(shown), len(across))
    _scatter(ax, across, up, shown, color=SAMPLE, label=label, **_dot_style(len(across)))


def draw_classes(ax: Axes, across: Array, up: Array, classes: Classes, where: Any = True) -> None:
    """Each class's rows in its colour. The legend counts those that are not `where` too."""
    (labels, codes), shown = classes, np.zeros(len(across), bool)
    shown[some_of(len(across))] = True
    if len(labels) > 2:
        marks = zip(labels, [codes == k for k in range(len(labels))], CURVES, strict=False)
    else:
        marks = zip(labels[::-1], [codes, ~codes], (BOUND, SAMPLE), strict=False)
    for label, members, colour in marks:
        here, size = members & where, int(members.sum())
        label = _counted(label, int(members[shown].sum()), size)
        # The rarer class goes on top.
        style = {"color": colour, "label": label, "zorder": 1.5 - size / len(across) / 4}
        _scatter(ax, across[here], up[here], shown[here], **style, **_dot_style(len(across)))


def _dot_style(n: int) -> dict[str, float]:
    return {"s": 16, "alpha": 0.8} if n <= 1000 else {"s": 6, "alpha": 0.5}


def _scatter(ax: Axes, across: Array, up: Array, shown: Array, **style: Any) -> None:
    """The view takes in the rows that are not shown, too. A second rule shares the first's rows."""
    dots = np.column_stack([across[shown], up[shown]])
    if any(np.array_equal(dots, drawn.get_offsets()) for drawn in ax.collections if len(dots)):
        return
    if len(across):
        ax.update_datalim([(across.min(), up.min()), (across.max(), up.max())])
    ax.scatter(*dots.T, lw=0, **style)
