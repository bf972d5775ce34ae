"""A fitted rule, drawn over its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, Frame, Name, Table
from erm_fast._inputs.reading import as_query, column_or_table, on_scale
from erm_fast._inputs.sample import Sample
from erm_fast._inputs.target import classify, first_labels, list_labels, standard_pair
from erm_fast._results.fit import Fit
from erm_fast._results.geometry import Exceptions, Geometry
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import (
    add_legend_above,
    as_text,
    expect,
    literal,
    new_axes,
    set_text_ticks,
)
from erm_fast.plot._marks import Classes, Feature, draw_classes, draw_rows, next_pen
from erm_fast.plot._memorized import draw_rings, draw_spikes, heights
from erm_fast.plot._regions import draw_tree
from erm_fast.plot._rule_text import regression_text, rule_text
from erm_fast.plot._steps import trace


def fit_over_data(
    fit: Fit,
    x: Data,
    y: Data,
    *,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted rule over its rows, with the rule in words as the legend.

    A tree's positive leaves are shaded. If it reads three columns, the root's runs across, and
    each side of its cut has its own upright axis. Beyond 5,000 rows, a fixed random 5,000 are
    drawn, and the legend says so.

    Parameters
    ----------
    fit : Fit
        A threshold, stump, segment or tree fit; a box, memorizer or linear classifier on up to two
        columns; or a regression on one.
    x : array, series or dataframe
        With the columns that were fitted. Their names go on the axes.
    y : array
        Two labels, or the numbers of a regression.
    pos_label : optional
        The label that is drawn as positive. By default, the fit's own.
    nan_policy : {"raise", "omit"}
        "omit" drops each row that lacks a value.
    ax : matplotlib.axes.Axes, optional
        Each further rule on it gets a new colour and dash. They should read the same columns.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import erm_fast
    >>> x, y = [1, 2, 3], [0, 1, 1]
    >>> ax = fit_over_data(erm_fast.fit_threshold(x, y), x, y)
    >>> ax.get_xlabel(), ax.get_legend().get_texts()[-1].get_text()
    ('x', 'predict 1 when x >= 2')
    """
    wanted = "a threshold, stump, segment, tree, box, memorizer or linear fit"
    expect("fit", fit, Fit, wanted)
    if (shape := fit._geometry()) is None:
        raise TypeError(f"fit must be {wanted}; got {type(fit).__name__}.")
    check_shared(nan_policy, None)
    given, titles = _read_columns(x, shape)
    sample = Sample(x, y, None, nan_policy, None, read_x=lambda *_: Table(given, None))
    table, labels, _, _ = complete = sample.complete()
    # The rule refuses values that it cannot compare with its own.
    predicted = shape.predict([table[j] for j in shape.features])
    stored = shape.exceptions() if shape.exceptions else None
    features = []
    for k, j in enumerate(shape.features):
        marks = stored.extremes(k) if stored else _corners(shape, k)
        axis = Axis(table[j], shape.scale(k) or given[j].scale, marks)
        features.append(Feature(table[j], axis, titles[j]))
    target = labels.name
    if shape.is_regression:
        if pos_label is not None:
            raise ValueError("pos_label has no effect on a regression.")
        ax = _with_upright_title(ax, "y" if target is None else target)
        _regression(ax, fit, shape, features[0], labels.by_value().values)
        return add_legend_above(ax, ncols=1)
    if pos_label is None:
        pos_label = _any_positive(sample.rows.y, stored.default) if stored else shape.positive_label
    y = sample.rows.y
    binary = BinarySample(y.values, y, None, pos_label, nan_policy, None)
    classes = Classes(binary.pair, binary.positives(complete))
    if len(features) == 1 or shape.regions:
        _check_labels(stored.labels if stored else predicted, shape, classes.pair)
    ax = _with_upright_title(ax, "label" if target is None else target)
    if stored:
        _memorizer(ax, stored, features, classes)
    else:
        text = rule_text(shape, [feature.title for feature in features], classes.pair)
        _classifier(ax, shape, features, classes, literal(text))
    return add_legend_above(ax, ncols=1)


def _read_columns(x: Data, shape: Geometry) -> tuple[list[Column], list[str]]:
    """Every column and its title. Those that the rule reads are on its scales."""
    columns, names = column_or_table(x, "x", as_query)
    given = list(columns)
    width = shape.n_features
    points.require_same_table(Table(columns, names), "x", width, tuple(shape.names))
    if (count := len(shape.features)) > 2 - shape.is_regression and not shape.regions:
        raise ValueError(f"A fit on {count} columns cannot be drawn in a plane.")
    titles = names or shape.names or [f"x{j}" for j in range(width)]
    if width == 1 and not names:
        name = None if isinstance(columns, Frame) else given[0].name
        titles = [name] if name is not None else shape.names or ["x"]
    for k, j in enumerate(shape.features):
        given[j] = on_scale(given[j], shape.scale(k), given[j].title("x"))
    return given, [str(title) for title in titles]


def _check_labels(predicted: Array, shape: Geometry, pair: Array) -> None:
    flagged, foreign = classify(predicted, pair)
    # Where y names only the negative class differently, as 0 for -1, the picture is still right.
    is_named = flagged.any() or shape.positive_label == pair.tolist()[-1]
    if len(pair) == 2 and foreign.any() and not is_named:
        raise ValueError(
            f"fit predicts {list_labels(np.unique(predicted))}, but y holds {list_labels(pair)}. "
            "Give y in the labels that were fitted."
        )


def _any_positive(y: Column, default: Array) -> Any:
    """A memorizer has no positive label, so the one that is not its default goes on top."""
    found = np.sort(first_labels(y))
    if standard_pair(found) is not None:
        return None
    return found[0] if classify(found, default)[0][-1] else found[-1]


def _corners(shape: Geometry, k: int) -> list[Any]:
    """The values of the k-th feature at which a rule in the plane has an edge."""
    if len(shape.features) == 1:
        return []
    cuts = [c.value for region in shape.regions for c in region.conditions if c.k == k]
    return [corner[k] for corner in shape.box] if shape.box else cuts


def _with_upright_title(ax: Axes | None, title: Name) -> Axes:
    ax = new_axes(ax, ylabel=str(title))
    as_text(ax.yaxis.label)
    return ax


def _regression(ax: Axes, fit: Fit, shape: Geometry, feature: Feature, y: Array) -> None:
    (x, axis, title), line = feature, shape.affine
    assert line is not None
    ends, text = np.array([x.min(), x.max()]), regression_text(fit, line, title, ax.get_ylabel())
    axis.label(ax.xaxis, title)
    draw_rows(ax, axis.place(x), y)
    ax.plot(axis.place(ends), shape.predict([ends]), label=literal(text), **next_pen(ax))


def _rows_on_a_line(ax: Axes, feature: Feature, classes: Classes) -> None:
    (x, axis, title), (pair, positive) = feature, classes
    axis.label(ax.xaxis, title)
    jitter = (np.arange(len(x)) * 0.6180339887498949 % 1 - 0.5) / 4
    draw_rows(ax, axis.place(x), positive + jitter)
    set_text_ticks(ax.yaxis, [0, 1][-len(pair) :], [str(label) for label in pair])


def _rows_in_a_plane(ax: Axes, features: Sequence[Feature], classes: Classes) -> None:
    for side, feature in zip((ax.xaxis, ax.yaxis), features, strict=True):
        feature.axis.label(side, feature.title)
    across, up = (axis.place(values) for values, axis, _ in features)
    draw_classes(ax, across, up, classes)


def _memorizer(ax: Axes, stored: Exceptions, features: Sequence[Feature], classes: Classes) -> None:
    if len(features) == 2:
        _rows_in_a_plane(ax, features, classes)
        draw_rings(ax, stored, [feature.axis for feature in features])
        return
    _rows_on_a_line(ax, features[0], classes)
    draw_spikes(ax, stored, features[0].axis, pair := classes.pair)
    if heights(stored.default, pair)[0] < 0:
        words = [str(label) for label in (*stored.default, *pair)]
        set_text_ticks(ax.yaxis, [-1, *[0, 1][-len(pair) :]], words)


def _classifier(
    ax: Axes, shape: Geometry, features: Sequence[Feature], classes: Classes, label: str
) -> None:
    def flags(at: Array) -> Array:
        return classify(shape.predict([at]), classes.pair)[0]

    if len(features) == 1:
        steps = trace(flags, shape.breakpoints, features[0].values, features[0].axis)
        _rows_on_a_line(ax, features[0], classes)
        ax.step(*steps, where="post", label=label, **next_pen(ax))
    elif shape.regions:
        draw_tree(ax, shape, features, classes, label)
    else:
        _rows_in_a_plane(ax, features, classes)
        _boundary(ax, shape, features, label)


def _boundary(ax: Axes, shape: Geometry, features: Sequence[Feature], label: str) -> None:
    pen = next_pen(ax)
    if box := shape.box:
        (left, right), (bottom, top) = (
            feature.axis.place([low, high])
            for feature, low, high in zip(features, box.low, box.high, strict=True)
        )
        size = right - left, top - bottom
        ax.add_patch(Rectangle((left, bottom), *size, fill=False, label=label, **pen))
        return
    ax.plot([], [], label=label, **pen)  # a contour has no entry in a legend
    if line := shape.affine:
        grid = np.meshgrid(ax.get_xlim(), ax.get_ylim())
        origin = [feature.axis.origin or 0 for feature in features]
        scores = (np.dstack(grid) + np.array(origin, float)) @ line.coef + line.intercept
        if scores.min() < 0 < scores.max():
            ax.contour(*grid, scores, levels=[0], colors=pen["color"], linestyles=pen["linestyle"])
