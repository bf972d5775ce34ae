"""The figure that goes with a split report."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from erm_fast._reporting.split_report import SplitReport
from erm_fast._reporting.split_text import pvalue_text
from erm_fast._utils.types import Array
from erm_fast._values.scales import load_scale
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import BOUND, RULE, SAMPLE, add_legend_above, literal, new_axes

#: Beyond this many, a group's rows are thinned evenly, and its censored times left unmarked.
_MOST_ROWS, _MOST_MARKS = 5000, 300
#: Fewer cuts than this are each marked.
_FEW_CUTS = 60


def split_report(report: SplitReport, ax: Sequence[Axes] | None) -> Array:
    if ax is None:
        ax = plt.subplots(1, 2, figsize=(10.5, 4.4), layout="constrained")[1]
    axes = np.ravel(np.asarray(ax, object))
    if len(axes) != 2:
        raise ValueError(f"ax must hold two axes, one for each panel; got {len(axes)}.")
    _draw_statistics(report, new_axes(axes[0], ylabel="standardised statistic"))
    if report._events is None:
        _draw_rows(report, new_axes(axes[1], ylabel="outcome"))
    else:
        _draw_survival(report, new_axes(axes[1], "time", "survival"))
    for panel in axes:
        add_legend_above(panel, ncols=1)
    return axes


def _draw_statistics(report: SplitReport, ax: Axes) -> None:
    fit, (cuts, statistics) = report.fit, report._path
    axis = Axis(report._x[cuts], load_scale(fit._scale), [fit._cut])
    ax.plot(axis.place(report._x[cuts]), statistics, ".-"[len(cuts) >= _FEW_CUTS :], color="black")
    text = f"{fit._rule(report.name)}, p {pvalue_text(report.pvalue, report.repeats)}"
    ax.axvline(axis.place([fit._cut])[0], color=RULE, label=literal(text))
    if report.critical_value < math.inf:
        text = f"needed for p <= {report.delta:g}, given the search"
        ax.axhline(report.critical_value, color=BOUND, linestyle="--", label=text)
    ax.set_ylim(bottom=0)
    axis.label(ax.xaxis, f"threshold on {report.name}")


def _group_label(report: SplitReport, side: int, figure: str) -> str:
    rule = report.fit._rule(report.name, ">=" if side else "<")
    return literal(f"{rule} (n = {report.fit.counts[side]:,.0f}, {figure})")


def _draw_survival(report: SplitReport, ax: Axes) -> None:
    for side, (group, colour) in enumerate(zip(report._groups(), (SAMPLE, RULE), strict=True)):
        times, survival, censored = group.survival_curve()
        events = group.event_count()
        text = _group_label(report, side, f"{events:,} event{'s' * (events != 1)}")
        ax.step(np.r_[0, times], np.r_[1, survival], where="post", color=colour, label=text)
        if np.count_nonzero(censored) <= _MOST_MARKS:
            ax.plot(times[censored], survival[censored], "|", color=colour, markersize=5)
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.03)


def _draw_rows(report: SplitReport, ax: Axes) -> None:
    fit = report.fit
    axis = Axis(report._x, load_scale(fit._scale))
    step, cut = -(-len(report._x) // (2 * _MOST_ROWS)), axis.place([fit._cut])[0]
    if axis.has_levels:  # nothing lies between two levels, so the line goes where it is clear
        cut -= 0.5
    ends = axis.place(report._x[[0, -1]])
    for side, (group, colour) in enumerate(zip(report._groups(), (SAMPLE, RULE), strict=True)):
        places, values = axis.place(group.x[::step]), group.y[::step].astype(np.float64)
        ax.plot(places, values, ".", color=colour, alpha=0.4, markeredgewidth=0)
        mean = fit._means[side]
        text = _group_label(report, side, f"mean {mean:.4g}")
        ax.plot([ends[side], cut], [mean, mean], color=colour, linewidth=2.5, label=text)
    ax.axvline(cut, color="black", linewidth=0.8)
    axis.label(ax.xaxis, report.name + f" (one row in {step:,} is drawn)" * (step > 1))
