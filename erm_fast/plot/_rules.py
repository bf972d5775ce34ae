"""A fitted rule, drawn over its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, Frame, Name, Table
from erm_fast._inputs.reading import as_query, column_or_table
from erm_fast._inputs.sample import Sample
from erm_fast._inputs.target import classify, first_labels, list_labels, standard_pair
from erm_fast._learners.memorizer.fit import Exceptions, MemorizerFit
from erm_fast._learners.tree.classes import match_classes
from erm_fast._learners.tree.result import TreeFit
from erm_fast._results.fit import Fit
from erm_fast._results.rule_model import Affine, RuleModel, Variable, breakpoints, cut_values
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.scales import Scale
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import (
    CURVES,
    add_legend_above,
    as_text,
    expect,
    literal,
    new_axes,
    set_text_ticks,
)
from erm_fast.plot._marks import Classes, Feature, draw_classes, draw_rows, next_pen
from erm_fast.plot._memorized import draw_rings, draw_spikes, heights
from erm_fast.plot._regions import draw_tree, panels_of, predicted_classes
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

    A tree's positive leaves are shaded; with three to eight classes, each leaf has the colour of
    its class. If it reads three columns, the root's runs across, and each side of its cut has its
    own upright axis. Beyond 5,000 rows, a fixed random 5,000 are drawn, and the legend says so.

    Parameters
    ----------
    fit : Fit
        A threshold, stump, segment or tree fit; a box, memorizer or linear classifier on up to two
        columns; or a regression on one.
    x : array, series or dataframe
        With the columns that were fitted. Their names go on the axes.
    y : array
        Two labels, a tree's classes, or the numbers of a regression.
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
    if (model := fit._model()) is None:
        raise TypeError(f"fit must be {wanted}; got {type(fit).__name__}.")
    check_shared(nan_policy, None)
    if (count := len(model.variables)) > 2 - model.is_regression and not panels_of(model):
        remedy = " plot.tree draws its nodes." * isinstance(fit, TreeFit)
        raise ValueError(f"A fit on {count} columns cannot be drawn in a plane.{remedy}")
    given, titles = _read_columns(x, model)
    sample = Sample(x, y, None, nan_policy, None, read_x=lambda *_: Table(given, None))
    table, labels, _, _ = complete = sample.complete()
    # The rule refuses values that it cannot compare with its own.
    predicted = fit._apply([Column(table[variable.position]) for variable in model.variables])
    stored = fit._exceptions() if isinstance(fit, MemorizerFit) else None
    features = []
    for k, variable in enumerate(model.variables):
        j, marks = variable.position, stored.extremes(k) if stored else _corners(model, k)
        axis = Axis(table[j], _scale(variable, table[j]) or given[j].scale, marks)
        features.append(Feature(table[j], axis, titles[j]))
    target = labels.name
    if model.is_regression:
        if pos_label is not None:
            raise ValueError("pos_label has no effect on a regression.")
        ax = _with_upright_title(ax, "y" if target is None else target)
        _regression(ax, fit, model, features[0], labels.by_value().values)
        return add_legend_above(ax, ncols=1)
    if isinstance(fit, TreeFit) and len(fit.classes) > 2:
        classes = _tree_classes(fit, labels, pos_label)
        ax = _with_upright_title(ax, "label" if target is None else target)
        _multiclass(ax, model, features, classes)
        return add_legend_above(ax, ncols=1)
    if pos_label is None:
        pos_label = _any_positive(sample.rows.y, stored.default) if stored else model.positive_label
    y = sample.rows.y
    binary = BinarySample(y.values, y, None, pos_label, nan_policy, None)
    classes = Classes(binary.pair, binary.positives(complete))
    if len(features) == 1 or panels_of(model):
        _check_labels(stored.labels if stored else predicted, model, classes.labels)
    ax = _with_upright_title(ax, "label" if target is None else target)
    if stored:
        _memorizer(ax, stored, features, classes)
    else:
        text = rule_text(model, [feature.title for feature in features], classes.labels)
        _classifier(ax, fit, model, features, classes, literal(text))
    return add_legend_above(ax, ncols=1)


def _read_columns(x: Data, model: RuleModel) -> tuple[list[Column], list[str]]:
    """Every column and its title. Those that the rule reads are on its scales."""
    columns, names = column_or_table(x, "x", as_query)
    given = list(columns)
    width = model.width
    points.require_same_table(Table(columns, names), "x", width, tuple(model.names))
    titles = names or model.names or [f"x{j}" for j in range(width)]
    if width == 1 and not names:
        name = None if isinstance(columns, Frame) else given[0].name
        titles = [name] if name is not None else model.names or ["x"]
    for variable in model.variables:
        column = given[variable.position]
        given[variable.position] = variable.read(column, column.title("x"))
    return given, [str(title) for title in titles]


def _check_labels(predicted: Array, model: RuleModel, pair: Array) -> None:
    flagged, foreign = classify(predicted, pair)
    # Where y names only the negative class differently, as 0 for -1, the picture is still right.
    is_named = flagged.any() or model.positive_label == pair.tolist()[-1]
    if len(pair) == 2 and foreign.any() and not is_named:
        raise ValueError(
            f"fit predicts {list_labels(np.unique(predicted))}, but y holds {list_labels(pair)}. "
            "Give y in the labels that were fitted."
        )


def _tree_classes(fit: TreeFit, y: Column, pos_label: Any) -> Classes:
    if pos_label is not None:
        raise ValueError(f"pos_label has no effect on a tree of {len(fit.classes)} classes.")
    classes = Classes(*match_classes(y, fit.classes))
    if len(classes.labels) > len(CURVES):
        raise ValueError(
            f"There are {len(classes.labels)} classes, and colours for {len(CURVES)}. plot.tree "
            "draws a tree of any number."
        )
    return classes


def _any_positive(y: Column, default: Array) -> Any:
    """A memorizer has no positive label, so the one that is not its default goes on top."""
    found = np.sort(first_labels(y))
    if standard_pair(found) is not None:
        return None
    return found[0] if classify(found, default)[0][-1] else found[-1]


def _scale(variable: Variable, values: Array) -> Scale | None:
    """With one more level, if some rows have the code of those that the rule does not know."""
    scale = variable.scale
    if scale is None or scale.levels is None or values.max() < len(scale.levels):
        return scale
    return Scale(np.array([*map(str, scale.levels), "(other)"]))


def _corners(model: RuleModel, k: int) -> list[Any]:
    """The values of the k-th feature at which a rule in the plane has an edge."""
    return [] if len(model.variables) == 1 else cut_values(model, k)


def _with_upright_title(ax: Axes | None, title: Name) -> Axes:
    ax = new_axes(ax, ylabel=str(title))
    as_text(ax.yaxis.label)
    return ax


def _regression(ax: Axes, fit: Fit, model: RuleModel, feature: Feature, y: Array) -> None:
    x, axis, title = feature
    style = {"label": literal(regression_text(fit, model, title, ax.get_ylabel())), **next_pen(ax)}
    axis.label(ax.xaxis, title)
    draw_rows(ax, axis.place(x), y)
    if isinstance(model.form, Affine):
        ends = np.array([x.min(), x.max()])
        ax.plot(axis.place(ends), fit._apply([Column(ends)]), **style)
    else:
        steps = trace(lambda at: fit._apply([Column(at)]), breakpoints(model), x, axis)
        ax.step(*steps, where="post", **style)


def _rows_on_a_line(ax: Axes, feature: Feature, classes: Classes) -> None:
    (x, axis, title), (labels, codes) = feature, classes
    axis.label(ax.xaxis, title)
    jitter = (np.arange(len(x)) * 0.6180339887498949 % 1 - 0.5) / 4
    draw_rows(ax, axis.place(x), codes + jitter)
    ticks = list(range(len(labels))) if len(labels) > 1 else [1]
    set_text_ticks(ax.yaxis, ticks, [str(label) for label in labels])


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
    draw_spikes(ax, stored, features[0].axis, pair := classes.labels)
    if heights(stored.default, pair)[0] < 0:
        strings = [str(label) for label in (*stored.default, *pair)]
        set_text_ticks(ax.yaxis, [-1, *[0, 1][-len(pair) :]], strings)


def _classifier(
    ax: Axes, fit: Fit, model: RuleModel, features: Sequence[Feature], classes: Classes, label: str
) -> None:
    def flags(at: Array) -> Array:
        return classify(fit._apply([Column(at)]), classes.labels)[0]

    if len(features) == 1:
        steps = trace(flags, breakpoints(model), features[0].values, features[0].axis)
        _rows_on_a_line(ax, features[0], classes)
        ax.step(*steps, where="post", label=label, **next_pen(ax))
    elif panels_of(model):
        draw_tree(ax, model, features, classes, label)
    else:
        _rows_in_a_plane(ax, features, classes)
        _boundary(ax, model, features, label)


def _multiclass(ax: Axes, model: RuleModel, features: Sequence[Feature], classes: Classes) -> None:
    if len(features) > 1:
        draw_tree(ax, model, features, classes, "a leaf, in the colour that it predicts")
        return
    codes, (x, axis, _) = predicted_classes(model, classes.labels), features[0]
    steps = trace(lambda at: codes[model.locate([Column(at)])], breakpoints(model), x, axis)
    _rows_on_a_line(ax, features[0], classes)
    ax.step(*steps, where="post", label="the tree's prediction", **next_pen(ax))


def _boundary(ax: Axes, model: RuleModel, features: Sequence[Feature], label: str) -> None:
    pen = next_pen(ax)
    if model.regions and (box := model.regions[0]).conditions:
        (left, right), (bottom, top) = (
            feature.axis.place([end.value for end in box.ends(k) if end])
            for k, feature in enumerate(features)
        )
        size = right - left, top - bottom
        ax.add_patch(Rectangle((left, bottom), *size, fill=False, label=label, **pen))
        return
    ax.plot([], [], label=label, **pen)  # a contour has no entry in a legend
    if isinstance(line := model.form, Affine):
        grid = np.meshgrid(ax.get_xlim(), ax.get_ylim())
        origin = [feature.axis.origin or 0 for feature in features]
        scores = (np.dstack(grid) + np.array(origin, float)) @ line.coef + line.intercept
        if scores.min() < 0 < scores.max():
            ax.contour(*grid, scores, levels=[0], colors=pen["color"], linestyles=pen["linestyle"])
