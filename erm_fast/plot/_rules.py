"""A fitted rule, drawn over its rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from erm_fast._inputs.containers import Name, column_or_table
from erm_fast._inputs.features import on_scale, read_query
from erm_fast._inputs.labels import Classes, classify, list_labels, split_classes
from erm_fast._inputs.rows import complete_rows, read_rows
from erm_fast._results.fit import Fit
from erm_fast._results.geometry import Geometry
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import (
    BOUND,
    RULE,
    SAMPLE,
    add_legend,
    add_legend_above,
    expect,
    literal,
    new_axes,
    set_text_ticks,
)
from erm_fast.plot._steps import trace


class _Feature(NamedTuple):
    values: Array
    axis: Axis
    title: str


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
    shape = fit._geometry()
    # A rule that is one label almost everywhere, yet has no positive label, is a look-up table.
    if shape is None or (shape.almost_everywhere is not None and shape.positive_label is None):
        raise TypeError(f"fit must be {wanted}; got {type(fit).__name__}.")
    check_shared(nan_policy, None)
    given, names = column_or_table(x, "x", read_query)
    if len(given) != (width := shape.n_features):
        raise ValueError(f"x has {len(given)} columns, but the fitted sample had {width}.")
    _check_names(names or (), shape.names)
    if (count := len(shape.features)) > 2 - shape.is_regression:
        raise ValueError(f"A fit on {count} columns cannot be drawn in a plane.")
    for k, j in enumerate(shape.features):
        given[j] = on_scale(given[j], shape.scale(k), given[j].title("x"))
    rows = read_rows(given, x, "x", y, None)
    table, labels, _, _ = complete_rows(rows, "x", nan_policy)
    # The rule refuses values that it cannot compare with its own.
    shape.predict([table[j] for j in shape.features])
    features = []
    for k, j in enumerate(shape.features):
        corners = [corner[k] for corner in shape.box] if shape.box and count == 2 else []
        axis = Axis(table[j], shape.scale(k) or given[j].scale, corners)
        title = str(names[j]) if names else "x" if width == 1 else f"x{j}"
        features.append(_Feature(table[j], axis, title))
    if shape.is_regression:
        if pos_label is not None:
            raise ValueError("pos_label has no effect on a regression.")
        return _regression(ax, shape, features[0], labels, f"least {fit._measure().objective} loss")
    classes = split_classes(
        rows.y, labels, shape.positive_label if pos_label is None else pos_label
    )
    if count == 1:
        return _on_a_line(ax, shape, features[0], classes)
    return _in_a_plane(ax, shape, features, classes)


def _check_names(given: Sequence[Name], fitted: Sequence[Name]) -> None:
    if not given or not fitted or given == fitted:
        return
    problem = f"x has the columns {list(given)}, but the fitted sample had {list(fitted)}."
    if set(given) == set(fitted):
        raise ValueError(f"{problem} Select them in that order.")
    warn(f"{problem} They are paired by position. To rename an axis, use ax.set_xlabel.")


def _regression(ax: Axes | None, shape: Geometry, feature: _Feature, y: Array, label: str) -> Axes:
    x, axis, title = feature
    ax, ends = new_axes(ax, ylabel="y"), np.array([x.min(), x.max()])
    axis.label(ax.xaxis, title)
    ax.scatter(axis.place(x), y, s=10, alpha=0.5, color=SAMPLE, lw=0, label="rows")
    ax.plot(axis.place(ends), shape.predict([ends]), color=RULE, label=label)
    return add_legend(ax)


def _on_a_line(ax: Axes | None, shape: Geometry, feature: _Feature, classes: Classes) -> Axes:
    (x, axis, title), (pair, positive) = feature, classes
    predicted = shape.predict([x])
    flagged, foreign = classify(predicted, pair)
    # Where y names only the negative class differently, as 0 for -1, the picture is still right.
    is_named = flagged.any() or shape.positive_label == pair.tolist()[-1]
    if len(pair) == 2 and foreign.any() and not is_named:
        raise ValueError(
            f"fit predicts {list_labels(np.unique(predicted))}, but y holds {list_labels(pair)}. "
            "Give y in the labels that were fitted."
        )
    steps = trace(lambda at: classify(shape.predict([at]), pair)[0], shape.breakpoints, x, axis)
    ax = new_axes(ax, ylabel="label")
    axis.label(ax.xaxis, title)
    jitter = (np.arange(len(x)) * 0.618034 % 1 - 0.5) / 4
    ax.scatter(axis.place(x), positive + jitter, s=10, alpha=0.5, color=SAMPLE, lw=0, label="rows")
    ax.step(*steps, where="post", color=RULE, label="fitted rule")
    set_text_ticks(ax.yaxis, [0, 1][-len(pair) :], [str(label) for label in pair])
    return add_legend_above(ax)


def _in_a_plane(
    ax: Axes | None, shape: Geometry, features: list[_Feature], classes: Classes
) -> Axes:
    ax, (pair, positive) = new_axes(ax), classes
    for side, feature in zip((ax.xaxis, ax.yaxis), features, strict=True):
        feature.axis.label(side, feature.title)
    for label, members, colour in zip(
        pair[::-1], (positive, ~positive), (BOUND, SAMPLE), strict=False
    ):
        across, up = (axis.place(values[members]) for values, axis, _ in features)
        ax.scatter(across, up, s=12, alpha=0.7, color=colour, lw=0, label=literal(label))
    if line := shape.affine:
        grid = np.meshgrid(ax.get_xlim(), ax.get_ylim())
        origin = [feature.axis.origin or 0 for feature in features]
        scores = (np.dstack(grid) + np.array(origin, float)) @ line.coef + line.intercept
        if scores.min() < 0 < scores.max():
            ax.contour(*grid, scores, levels=[0], colors=RULE)
    if box := shape.box:
        (left, right), (bottom, top) = (
            feature.axis.place([low, high])
            for feature, low, high in zip(features, box.low, box.high, strict=True)
        )
        size = right - left, top - bottom
        ax.add_patch(Rectangle((left, bottom), *size, fill=False, color=RULE, label="fitted box"))
    return add_legend_above(ax)
