"""The figure that goes with a report."""

from collections.abc import Sequence
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from erm_fast._reporting.cutoff_set import CutoffSet
from erm_fast._reporting.report_result import Report
from erm_fast._reporting.report_text import rule_text
from erm_fast._reporting.split_report import SplitReport
from erm_fast._results.certificate import confidence
from erm_fast._utils.types import Array
from erm_fast._values.exact import show
from erm_fast._values.scales import load_scale, to_rank
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import (
    RULE,
    SAMPLE,
    add_legend,
    as_text,
    expect,
    literal,
    new_axes,
)
from erm_fast.plot._curves import draw_risk, draw_roc
from erm_fast.plot._histogram import Histogram
from erm_fast.plot._split import split_report

#: The share of a panel that its legend leaves free.
_DATA_HEIGHT = 0.74


def report(report: Report | SplitReport, *, ax: Sequence[Axes] | None = None) -> Array:
    """Three panels: both classes with the cut-off, the ROC curve, and the objective.

    A skewed marker gets a log axis. Clustered rows get no bands, which need independent ones.
    A split's report has two panels: the statistic at each cut, and the Kaplan–Meier curves or rows.

    Parameters
    ----------
    report
        The result of `erm_fast.report` or `erm_fast.report_split`.
    ax
        An axes for each panel. By default there is a new figure.

    Returns
    -------
    Array
        The axes.

    Examples
    --------
    >>> import erm_fast
    >>> axes = report(erm_fast.report(range(100), [0] * 60 + [1] * 40, name="dose"))
    >>> axes[0].get_xlabel(), axes[2].get_ylabel()
    ('dose', "Youden's J")
    """
    if isinstance(report, SplitReport):
        return split_report(report, ax)
    expect("report", report, Report, "the result of erm_fast.report or report_split")
    if ax is None:
        ax = plt.subplots(1, 3, figsize=(13, 4.2), layout="constrained")[1]
    axes = np.ravel(np.asarray(ax, object))
    if len(axes) != 3:
        raise ValueError(f"ax must hold three axes, one for each panel; got {len(axes)}.")
    fit, curve, weighted = report.fit, report.curve, report.fit._total_weight is not None
    axis = Axis(curve._ranks(), load_scale(curve._scale))
    histogram = Histogram(curve, axis)
    histogram.set_scale(new_axes(axes[0], ylabel="share of the class"))
    _draw_classes(report, histogram, axis, axes[0])
    _draw_cut(report, axis, axes[0])
    delta = None if report.n_clusters else report.delta
    widths = None if delta is None else curve.band(delta, weights_are_counts=weighted)
    draw_roc(curve, fit, report.delta, widths, report.auc, report.name, axes[1])
    objective: Any = "youden" if fit.objective == "balanced" else fit.objective
    mark = "the fixed rule" if report._is_fixed() else "best on the sample"
    counted = weighted and delta is not None
    draw_risk(curve, axis, objective, delta, "on the sample", counted, axes[2], fit, mark)
    histogram.set_scale(axes[2])
    note = " (log scale)" * histogram.is_skewed
    axis.label(axes[0].xaxis, report.name + note)
    axis.label(axes[2].xaxis, f"threshold on {report.name}{note}")
    axes[2].set_xlim(axes[0].get_xlim())
    _add_legend_above(axes[0])
    if objective == "youden":
        _add_legend_under_one(axes[2])
    else:
        _add_legend_above(axes[2])
    return axes


def _add_legend_above(ax: Axes) -> None:
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, bottom + (top - bottom) / _DATA_HEIGHT)
    add_legend(ax, "upper right")


def _add_legend_under_one(ax: Axes) -> None:
    """J's axis ends at 1, so where its band comes near that, the legend goes below."""
    bottom = ax.get_ylim()[0]
    heights = [
        np.asarray(path.vertices)[:, 1].max()
        for band in ax.collections
        for path in band.get_paths()
    ]
    top = max([*heights, np.max(ax.lines[0].get_ydata())])
    has_room = top <= bottom + (1 - bottom) * _DATA_HEIGHT
    ax.set_ylim(bottom if has_room else 1 - (1 - bottom) / _DATA_HEIGHT, 1)
    add_legend(ax, "upper right" if has_room else "lower right")


def _draw_classes(report: Report, histogram: Histogram, axis: Axis, ax: Axes) -> None:
    fit, places = report.fit, histogram.places
    cut = None if fit.threshold is None else float(axis.place([fit._cut()])[0])
    edges = histogram.edges(cut, report.curve._place(fit.tp + fit.fp), ax)
    for rows, label, colour in zip(histogram.classes, fit._labels, (SAMPLE, RULE), strict=True):
        shares = np.histogram(places, edges, weights=rows / rows.sum())[0]
        text = literal(
            f"{label if isinstance(label, str) else show(label)} (n = {rows.sum():,.0f})"
        )
        ax.stairs(shares, edges, fill=True, color=colour, alpha=0.35, label=text)
        ax.stairs(shares, edges, color=colour)
    hidden = (places < edges[0]) | (places > edges[-1])
    if hidden.any():
        count = sum(rows[hidden].sum() for rows in histogram.classes)
        as_text(
            ax.set_title(f"{count:,.0f} outlying rows are out of view", loc="right", size="small")
        )
    # A cut that was given may lie beyond the data.
    ends = [edges[0], edges[-1], *([] if cut is None else [cut])]
    scale = ax.xaxis.get_transform()
    low, high = scale.transform(np.array([min(ends), max(ends)]))
    reach = (high - low) * (0.02 if hidden.any() else 0.05)
    ax.set_xlim(*scale.inverted().transform(np.array([low - reach, high + reach])))


def _draw_cut(report: Report, axis: Axis, ax: Axes) -> None:
    fit, scale, view = report.fit, load_scale(report.fit._scale), ax.get_xlim()
    if fit.threshold is None:
        ax.plot([], [], " ", label=f"best rule: {fit.direction}")
    else:
        cut = float(axis.place([fit._cut()])[0])
        if axis.has_levels:  # nothing lies between two levels, so the line goes where it is clear
            cut += 0.5 if fit.direction in ("<=", ">") else -0.5
        text = literal(rule_text(fit, report.name))
        ax.axvline(cut, ymax=_DATA_HEIGHT, color="black", label=text)
    label, ranges = _region(report)
    for i, ends in enumerate(ranges):
        low, high = (
            edge if end is None else axis.place([to_rank(end, scale)])[0]
            for end, edge in zip(ends, view, strict=True)
        )
        name = None if i else label
        ax.axvspan(low, high, ymax=_DATA_HEIGHT, color="k", alpha=0.1, lw=0, zorder=0, label=name)
    ax.set_xlim(view)


def _region(report: Report) -> tuple[str, list[tuple[Any, Any]]]:
    """The label and the ranges of where the best cut-off may lie."""
    level = confidence(report.delta)
    if report.cutoff_set:
        parts = cast(Sequence[CutoffSet], report.cutoff_set._parts or [report.cutoff_set])
        sides = " and ".join(part._direction or report.curve.direction for part in parts)
        return f"{level} set for the best cut-off (for {sides})", report.cutoff_set._shown_ranges()
    if report.bootstrap:
        _, low, high = report.bootstrap.interval(report.delta)
        return f"approx. {level} interval for the best cut-off", [(low, high)]
    return "", []
