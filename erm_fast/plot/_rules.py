"""A fitted rule, drawn over its rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from erm_fast._inputs.containers import column_or_table
from erm_fast._inputs.labels import Classes, split_classes
from erm_fast._inputs.rows import complete_rows, read_rows
from erm_fast._results.fit import Fit
from erm_fast._results.geometry import Geometry
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast.plot._canvas import (
    BOUND,
    RULE,
    SAMPLE,
    add_legend,
    add_legend_above,
    drawable,
    expect,
    new_axes,
)


def fit_over_data(
    fit: Fit,
    x: Data,
    y: Data,
    *,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    ax: Axes | None = None,
) -> Axes:
    """A threshold, stump or segment fit, or a box or linear fit on up to two columns, and its rows.

    >>> import erm_fast
    >>> x, y = [1, 2, 3], [0, 1, 1]
    >>> fit_over_data(erm_fast.fit_threshold(x, y), x, y).get_xlabel()
    'x'
    """
    wanted = "a threshold, stump, segment, box or linear fit"
    expect("fit", fit, Fit, wanted)
    if (shape := fit._geometry()) is None:
        raise TypeError(f"fit must be {wanted}; got {type(fit).__name__}.")
    check_shared(nan_policy, None)
    given, names = column_or_table(x, "x")
    rows = read_rows(given, x, "x", y, None)
    table, labels, _, _ = complete_rows(rows, "x", nan_policy)
    if len(table) != (width := shape.n_features):
        raise ValueError(f"x has {len(table)} columns, but the fitted sample had {width}.")
    columns = [table[j] for j in shape.features]
    titles = [str(names[j]) if names else "x" if width == 1 else f"x{j}" for j in shape.features]
    if len(columns) > 2 - shape.is_regression:
        raise ValueError(f"A fit on {len(columns)} columns cannot be drawn in a plane.")
    if shape.is_regression:
        if pos_label is not None:
            raise ValueError("pos_label has no effect on a regression.")
        ax, ends = new_axes(ax, titles[0], "y"), np.array([columns[0].min(), columns[0].max()])
        ax.scatter(columns[0], labels, s=10, alpha=0.5, color=SAMPLE, lw=0, label="rows")
        label = f"least {fit._measure().objective} loss"
        ax.plot(ends, shape.predict([ends]), color=RULE, label=label)
        return add_legend(ax)
    classes = split_classes(
        rows.y, labels, shape.positive_label if pos_label is None else pos_label
    )
    if len(columns) == 1:
        return _on_a_line(new_axes(ax, titles[0], "label"), shape, columns[0], classes)
    return _in_a_plane(new_axes(ax, titles[0], titles[1]), shape, columns, classes)


def _on_a_line(ax: Axes, shape: Geometry, x: Array, classes: Classes) -> Axes:
    pair, positive = classes
    jitter = (np.arange(len(x)) * 0.618034 % 1 - 0.5) / 4
    ax.scatter(drawable(x), positive + jitter, s=10, alpha=0.5, color=SAMPLE, lw=0, label="rows")
    points = np.unique(x)
    flagged = shape.predict([points]) == pair[-1]
    ax.step(drawable(points), flagged, where="post", color=RULE, label="fitted rule")
    ax.set_yticks([0, 1][-len(pair) :], [str(label) for label in pair])
    return add_legend_above(ax)


def _in_a_plane(ax: Axes, shape: Geometry, columns: list[Array], classes: Classes) -> Axes:
    pair, positive = classes
    for label, members, colour in zip(
        pair[::-1], (positive, ~positive), (BOUND, SAMPLE), strict=False
    ):
        across, up = (drawable(column[members]) for column in columns)
        ax.scatter(across, up, s=12, alpha=0.7, color=colour, lw=0, label=str(label))
    if line := shape.affine:
        grid = np.meshgrid(np.linspace(*ax.get_xlim(), 2), np.linspace(*ax.get_ylim(), 2))
        ax.contour(*grid, np.dstack(grid) @ line.coef + line.intercept, levels=[0], colors=RULE)
    if box := shape.box:
        (left, bottom), (right, top) = ([drawable(value) for value in corner] for corner in box)
        size = right - left, top - bottom
        ax.add_patch(Rectangle((left, bottom), *size, fill=False, color=RULE, label="fitted box"))
    return add_legend_above(ax)
