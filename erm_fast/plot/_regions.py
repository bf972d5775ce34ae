"""A tree's leaves, as rectangles over its rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from erm_fast._inputs.exact import on_side
from erm_fast._results.geometry import Condition, Geometry, Region
from erm_fast.plot._axis import Axis
from erm_fast.plot._marks import Classes, Feature, draw_classes, next_pen

_TWIN_ID = "right-of-the-root"


class _Panel(NamedTuple):
    ax: Axes
    up: int  #: which of the features is upright
    rows: Any  #: a mask, or True for all
    leaves: Sequence[Region]
    note: str = ""


def draw_tree(
    ax: Axes, shape: Geometry, features: Sequence[Feature], classes: Classes, label: str
) -> None:
    """Two features keep the table's order, as for any other rule in the plane.

    Of three, the root's runs across, and each side of its cut has its own upright axis.
    """
    regions, pen = shape.regions, next_pen(ax)
    if len(features) == 2:
        along = int(shape.features[1] < shape.features[0])
        panels = [_Panel(ax, 1 - along, True, regions)]
    else:
        along, right = 0, on_side(features[0].values, ">=", regions[0].conditions[0].value)
        panels = [
            _Panel(ax, 1, ~right, regions[:2], ", left of the cut"),
            _Panel(_twin(ax), 2, right, regions[2:], ", right of the cut"),
        ]
    base = features[along]
    base.axis.label(ax.xaxis, base.title)
    across = base.axis.place(base.values)
    for panel in panels:
        values, axis, title = features[panel.up]
        axis.label(panel.ax.yaxis, title + panel.note)
        draw_classes(panel.ax, across, axis.place(values), classes, panel.rows)
    tint = to_rgba(pen["color"], 0.13)
    style = {"edgecolor": pen["color"], "linestyle": pen["linestyle"], "linewidth": 1.3}
    for panel in panels:
        for leaf in panel.leaves:
            left, far = _span(leaf, along, base.axis, ax.get_xlim())
            bottom, top = _span(leaf, panel.up, features[panel.up].axis, panel.ax.get_ylim())
            fill = tint if leaf.flagged else "none"
            # Added as a plain artist, it leaves the view as the rows set it.
            panel.ax.add_artist(
                Rectangle((left, bottom), far - left, top - bottom, facecolor=fill, **style)
            )
    ax.fill([], [], facecolor=tint, label=label, gid=pen["gid"], **style)


def _twin(ax: Axes) -> Axes:
    for sibling in ax.get_shared_x_axes().get_siblings(ax):
        if sibling.get_gid() == _TWIN_ID and sibling.bbox.bounds == ax.bbox.bounds:
            return sibling
    twin = ax.twinx()
    twin.set_gid(_TWIN_ID)
    twin.spines[["top", "left", "bottom"]].set_visible(False)
    return twin


def _span(leaf: Region, k: int, axis: Axis, view: tuple[float, float]) -> list[float]:
    """An open end lies well out of view."""
    margin = max(view) - min(view)
    beyond = min(view) - margin, max(view) + margin
    return [
        far if end is None else float(np.clip(_position(end, axis), *beyond))
        for end, far in zip(leaf.ends(k), beyond, strict=True)
    ]


def _position(end: Condition, axis: Axis) -> float:
    position = float(axis.place([end.value])[0])
    # Nothing lies between two levels, so the edge goes where it is clear.
    if axis.has_levels or end.value.dtype == bool:
        position += -0.5 if end.sign in (">=", "<") else 0.5
    return position
