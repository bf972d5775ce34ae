"""The figure that goes with a report."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from erm_fast._inputs.exact import show
from erm_fast._inputs.scales import load_scale, to_rank
from erm_fast._reporting.report import Report
from erm_fast._reporting.split_report import SplitReport
from erm_fast._results.certificate import confidence
from erm_fast._utils.types import Array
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
from erm_fast.plot._curves import draw_risk, roc
from erm_fast.plot._split import split_report

#: A marker with no more values than this gets a bar for each.
_FEW_VALUES = 25
#: A marker's view leaves out this share of the rows at each end, if that doubles its detail.
_OUTLIERS = 0.005
#: The share of a panel that lies below its legend.
_DATA_HEIGHT = 0.74


def report(report: Report | SplitReport, *, ax: Sequence[Axes] | None = None) -> Array:
    """Three panels: both classes with the cut-off, the ROC curve, and the objective.

    A split's report has two: the statistic at each cut, and the Kaplan–Meier curves or the rows.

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
    _draw_classes(report, axis, new_axes(axes[0], ylabel="share of the class"))
    options = {"delta": report.delta, "label": report.name, "weights_are_counts": weighted}
    roc(curve, fit, ax=axes[1], **options)  # type: ignore[arg-type]
    objective = "youden" if fit.objective == "balanced" else fit.objective
    draw_risk(curve, axis, objective, report.delta, "on the sample", weighted, axes[2])  # type: ignore[arg-type]
    _draw_cut(report, axis, axes[0])
    axis.label(axes[0].xaxis, report.name)
    axis.label(axes[2].xaxis, f"threshold on {report.name}")
    axes[2].set_xlim(axes[0].get_xlim())
    for panel in axes[0::2]:
        bottom, top = panel.get_ylim()
        panel.set_ylim(bottom, bottom + (top - bottom) / _DATA_HEIGHT)
        add_legend(panel, "upper right")
    return axes


def _draw_classes(report: Report, axis: Axis, ax: Axes) -> None:
    curve, labels = report.curve, report.fit._labels
    places = axis.place(curve._ranks())
    classes = [np.diff(flagged, prepend=0) for flagged in (curve.fp, curve.tp)]
    edges = _bin_edges(places, classes, axis, report)
    for rows, label, colour in zip(classes, labels, (SAMPLE, RULE), strict=True):
        shares = np.histogram(places, edges, weights=rows / rows.sum())[0]
        words = literal(
            f"{label if isinstance(label, str) else show(label)} (n = {rows.sum():,.0f})"
        )
        ax.stairs(shares, edges, fill=True, color=colour, alpha=0.35, label=words)
        ax.stairs(shares, edges, color=colour)
    hidden = (places < edges[0]) | (places > edges[-1])
    if hidden.any():
        count = sum(rows[hidden].sum() for rows in classes)
        as_text(
            ax.set_title(f"{count:,.0f} outlying rows are out of view", loc="right", size="small")
        )
    reach = (edges[-1] - edges[0]) * (0.02 if hidden.any() else 0.09)
    ax.set_xlim(edges[0] - reach, edges[-1] + reach)


def _bin_edges(places: Array, classes: list[Array], axis: Axis, report: Report) -> Array:
    order = places.argsort(kind="stable")
    rising = places[order]
    steps = np.diff(np.unique(rising[:: max(len(rising) // 1000, 1)]))
    if not len(steps):
        return rising[0] + np.array([-0.5, 0.5]) * axis.pad
    if (width := (rising[-1] - rising[0]) / steps.min()) < _FEW_VALUES:
        return rising[0] + steps.min() * (np.arange(round(width) + 2) - 0.5)
    # Each class counts equally, so that a rare one stays in view.
    shares = sum(rows[order].cumsum() / rows.sum() for rows in classes) / 2
    low, high = rising[np.searchsorted(shares, [_OUTLIERS, 1 - _OUTLIERS])]
    if not 0 < 2 * (high - low) < rising[-1] - rising[0]:
        low, high = rising[0], rising[-1]
    count = int(np.clip(2.5 * min(rows.sum() for rows in classes) ** 0.4, 10, 80))
    # Bins of a whole number of steps keep rounded values from making a comb.
    width = np.ceil((high - low) / count / steps.min()) * steps.min()
    # One edge lies at the cut, so that no bar holds rows from both sides.
    cut = low if report.fit.threshold is None else axis.place([report.fit._cut()])[0]
    edge = cut + steps.min() / (2 if report.fit.direction == "<=" else -2)
    first, last = np.floor((low - edge) / width), np.floor((high - edge) / width)
    return edge + width * np.arange(first, last + 2)


def _draw_cut(report: Report, axis: Axis, ax: Axes) -> None:
    fit, scale = report.fit, load_scale(report.fit._scale)
    view = ax.get_xlim()
    if fit.threshold is None:
        ax.plot([], [], " ", label=f"best rule: {fit.direction}")
    else:
        cut = float(axis.place([fit._cut()])[0])
        if axis.has_levels:  # nothing lies between two levels, so the line goes where it is clear
            cut += 0.5 if fit.direction == "<=" else -0.5
        ax.axvline(cut, ymax=_DATA_HEIGHT, color="black", label=literal(fit._rule(report.name)))
        view = min(view[0], cut - axis.pad / 8), max(view[1], cut + axis.pad / 8)
    words: str | None = f"{confidence(report.delta)} set for the best cut-off"
    for ends in report.cutoff_set.ranges if report.cutoff_set else ():
        low, high = (
            edge if end is None else axis.place([to_rank(end, scale)])[0]
            for end, edge in zip(ends, view, strict=True)
        )
        ax.axvspan(
            low, high, ymax=_DATA_HEIGHT, color="black", alpha=0.1, lw=0, zorder=0, label=words
        )
        words = None
    ax.set_xlim(view)
