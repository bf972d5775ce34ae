"""A memorizer: one label everywhere, but for the points that it stores."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from erm_fast._inputs.target import classify
from erm_fast._learners.memorizer.fit import Exceptions
from erm_fast._utils.types import Array
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import literal
from erm_fast.plot._marks import next_pen, some_of


def _legend(points: Exceptions, drawn: int) -> str:
    count = len(points.labels)
    stored = f"{count:,} stored point{'s' * (count != 1)}"
    note = f" ({drawn:,} drawn)" * (drawn < count)
    return literal(f"predict {points.default[0]}, except at {stored}{note}")


def heights(labels: Array, pair: Array) -> Array:
    """1 for the positive label and 0 for the negative. A default that is neither lies below."""
    positive, foreign = classify(labels, pair)
    return positive - foreign.astype(int)


def draw_spikes(ax: Axes, points: Exceptions, axis: Axis, pair: Array) -> None:
    shown, pen = some_of(len(points.labels)), next_pen(ax)
    across, up = axis.place(points.columns[0][shown]), heights(points.labels[shown], pair)
    default = heights(points.default, pair)[0]
    ax.axhline(default, label=_legend(points, len(shown)), **pen)
    # Many spikes fade, so that the rows show through them.
    alpha = float(np.clip(40 / max(len(shown), 1), 0.02, 0.8))
    ax.vlines(across, default, up, color=pen["color"], linewidth=0.8, alpha=alpha, zorder=0.5)
    ax.plot(across, up, "o", color=pen["color"], markersize=3)


def draw_rings(ax: Axes, points: Exceptions, axes: Sequence[Axis]) -> None:
    shown, pen = some_of(len(points.labels)), next_pen(ax)
    places = [axis.place(c[shown]) for axis, c in zip(axes, points.columns, strict=True)]
    size, width = (7, 1.0) if len(shown) <= 500 else (3, 0.3)
    pen.update(linestyle="none", marker="o", markerfacecolor="none", zorder=1)
    ax.plot(
        *places,
        **pen,
        markersize=size,
        markeredgewidth=width,
        label=_legend(points, len(shown)),
    )
