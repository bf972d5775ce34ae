"""A tree's leaves, as rectangles over its rows."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from erm_fast._inputs.column import Column
from erm_fast._results.rule_model import Compare, In, IsMissing, Region, RuleModel
from erm_fast._results.rule_text import where
from erm_fast._utils.types import Array
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import CURVES
from erm_fast.plot._marks import Classes, Feature, draw_classes, next_pen
from erm_fast.plot._rule_text import flagged_regions

_TWIN_ID = "right-of-the-root"


class Panel(NamedTuple):
    up: int  #: which of the features is upright
    leaves: Sequence[int]
    note: str = ""


def panels_of(model: RuleModel) -> list[Panel]:
    """None if the rule is no tree, or if a side of its root reads two more features."""
    regions, variables = model.regions, model.variables
    if not regions or not regions[-1].conditions:
        return []
    if len(variables) == 2:
        return [Panel(int(variables[0].position < variables[1].position), range(len(regions)))]
    left = [i for i, r in enumerate(regions) if _same(r.conditions[0], regions[0].conditions[0])]
    sides = {"left": left, "right": range(len(left), len(regions))}
    read = [{c.k for i in side for c in regions[i].conditions} - {0} for side in sides.values()]
    if len(variables) != 3 or any(len(others) != 1 for others in read):
        return []
    return [
        Panel(others.pop(), leaves, f", {name} of the cut")
        for others, (name, leaves) in zip(read, sides.items(), strict=True)
    ]


def _same(first: Any, second: Any) -> bool:
    return type(first) is type(second) and all(map(np.array_equal, first, second))


def draw_tree(
    ax: Axes, model: RuleModel, features: Sequence[Feature], classes: Classes, label: str
) -> None:
    """Two features keep the table's order, as for any other rule in the plane.

    Of three, the root's runs across, and each side of its cut has its own upright axis.
    """
    panels, pen = panels_of(model), next_pen(ax)
    along, axes = (1 - panels[0].up, [ax]) if len(panels) == 1 else (0, [ax, _twin(ax)])
    reached = model.locate([Column(feature.values) for feature in features])
    base = features[along]
    base.axis.label(ax.xaxis, base.title)
    across = base.axis.place(base.values)
    for side, panel in zip(axes, panels, strict=True):
        values, axis, title = features[panel.up]
        note, root = panel.note, model.regions[panel.leaves[0]].conditions[0]
        if note and not isinstance(root, Compare):  # a level has no left and right
            note = f", if {where(model, Region((root,), None), [f.title for f in features])}"
        axis.label(side.yaxis, title + note)
        draw_classes(side, across, axis.place(values), classes, np.isin(reached, panel.leaves))
    fills: list[Any]
    if len(classes.labels) > 2:
        tint, pen["color"] = to_rgba("black", 0), "0.3"
        fills = [to_rgba(CURVES[k], 0.16) for k in predicted_classes(model, classes.labels)]
    else:
        tint = to_rgba(pen["color"], 0.13)
        fills = [tint if flagged else "none" for flagged in flagged_regions(model, classes.labels)]
    style = {"edgecolor": pen["color"], "linestyle": pen["linestyle"], "linewidth": 1.3}
    for side, panel in zip(axes, panels, strict=True):
        for number in panel.leaves:
            leaf, fill = model.regions[number], fills[number]
            for (left, far), (bottom, top) in product(
                _spans(leaf, along, base.axis, ax.get_xlim()),
                _spans(leaf, panel.up, features[panel.up].axis, side.get_ylim()),
            ):
                # Added as a plain artist, it leaves the view as the rows set it.
                side.add_artist(
                    Rectangle((left, bottom), far - left, top - bottom, facecolor=fill, **style)
                )
    ax.fill([], [], facecolor=tint, label=label, gid=pen["gid"], **style)


def predicted_classes(model: RuleModel, labels: Array) -> Array:
    """The place among the labels of each leaf's prediction."""
    return np.array([(labels == leaf.value).argmax() for leaf in model.regions])


def _twin(ax: Axes) -> Axes:
    for sibling in ax.get_shared_x_axes().get_siblings(ax):
        if sibling.get_gid() == _TWIN_ID and sibling.bbox.bounds == ax.bbox.bounds:
            return sibling
    twin = ax.twinx()
    twin.set_gid(_TWIN_ID)
    twin.spines[["top", "left", "bottom"]].set_visible(False)
    return twin


def _spans(leaf: Region, k: int, axis: Axis, view: tuple[float, float]) -> list[list[float]]:
    """The stretches of the k-th feature that the leaf holds. An open end lies well out of view."""
    margin = max(view) - min(view)
    beyond = min(view) - margin, max(view) + margin
    spans = [
        [
            far if end is None else float(np.clip(_position(end, axis), *beyond))
            for end, far in zip(leaf.ends(k), beyond, strict=True)
        ]
    ]
    for condition in leaf.on(k):
        if isinstance(condition, IsMissing) and not condition.negated:
            return []
        if isinstance(condition, In):
            half = 0.5 * (condition.values.dtype.kind in "biu")
            edges = np.add.outer(np.sort(axis.place(condition.values)), [-half, half]).ravel()
            edges = np.r_[beyond[0], edges, beyond[1]] if condition.negated else edges
            both = product(spans, edges.reshape(-1, 2).tolist())
            spans = [[max(a, c), min(b, d)] for (a, b), (c, d) in both]
            spans = [[low, high] for low, high in spans if low + half <= high]
    return spans


def _position(end: Compare, axis: Axis) -> float:
    position = float(axis.place([end.value])[0])
    # Nothing lies between two levels, so the edge goes where it is clear.
    if axis.has_levels or end.value.dtype == bool:
        position += -0.5 if end.sign in (">=", "<") else 0.5
    return position
