"""Figures of every threshold at once."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._reporting import auc
from erm_fast._reporting.curve import NamedObjective, ThresholdCurve, read_named
from erm_fast._reporting.report_text import rule_text
from erm_fast._results.certificate import confidence
from erm_fast._results.interval import Interval
from erm_fast._results.text import limits_text
from erm_fast._utils.arguments import read_optional_delta
from erm_fast._utils.caller import warn
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array
from erm_fast._values.scales import load_scale
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import CURVES, add_legend, expect, literal, new_axes

#: A longer curve is drawn through the extremes of this many stretches, which no eye can tell.
_STRETCHES = 1500
_BAND_OPACITY = 0.18


class _Style(NamedTuple):
    colour: str
    label: str
    is_first: bool


def _next_style(ax: Axes, curve: ThresholdCurve, label: str | None, unnamed: str) -> _Style:
    """A colour and a label that the curves already on the axes do not have."""
    earlier = [line.get_label() for line in ax.lines if line.get_gid() == "curve"]
    if label is None:
        name = curve._name()
        label = unnamed if name is None else str(name)
        if any(str(other).startswith(literal(label)) for other in earlier):
            label += f" ({len(earlier) + 1})"
    return _Style(CURVES[len(earlier) % len(CURVES)], label, not earlier)


def risk_curve(
    curve: ThresholdCurve,
    *,
    objective: NamedObjective = "error",
    delta: float | None = 0.05,
    label: str | None = None,
    weights_are_counts: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """An objective against the threshold, in a band that holds every true value at once.

    The line runs a little past the data at the end where no row is flagged, to show the rule
    "never". The best rule is marked, unless the curve was given no direction and its score clearly
    points the other way.

    Parameters
    ----------
    curve
        The result of `threshold_curve`.
    objective
        A named objective, a `Cost` or an `FBeta`. "youden" draws J itself, and the others their
        risk. "mcc" and "closest_topleft" have no band, and the legend says so.
    delta
        The chance that the band fails anywhere. None leaves it out.
    label
        The curve's name in the legend. By default it is the series' own.
    weights_are_counts
        Declares that a weight of k stood for k independent rows.
    ax
        The axes to draw on. Each curve there gets its own colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import erm_fast
    >>> risk_curve(erm_fast.threshold_curve([1, 2, 3], [0, 1, 1])).get_ylabel()
    'error rate'
    """
    expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    axis = Axis(curve._ranks(), load_scale(curve._scale))
    ax = draw_risk(curve, axis, objective, delta, label, weights_are_counts, ax)
    axis.label(ax.xaxis, "threshold")
    return add_legend(ax)


def draw_risk(
    curve: ThresholdCurve,
    axis: Axis,
    objective: NamedObjective,
    delta: float | None,
    label: str | None,
    weights_are_counts: bool,
    ax: Axes | None,
    fit: ThresholdFit | None = None,
    mark: str = "best on the sample",
) -> Axes:
    """It marks the cut of `fit`, or else the best rule."""
    chosen, delta = read_named(objective), read_optional_delta(delta, weights_are_counts)
    risks, best = curve._risks(chosen), curve._best_rules(chosen)[0]
    if fit is not None:
        best = curve._place(fit.tp + fit.fp)
    shown, band = np.union1d(_outline(risks), best), None
    if delta is not None:
        curve._observations(weights_are_counts)
        counts = Confusion(*(cell[shown] for cell in curve._counts()))
        band = chosen._band(counts, -math.log(delta))
    cuts = axis.place(curve._ranks()[np.maximum(shown - 1, 0)])
    cuts[0] += axis.pad if curve.direction == ">=" else -axis.pad
    is_youden = isinstance(objective, str) and objective == "youden"

    def height(risk: Any) -> Any:
        return 1 - 2 * risk if is_youden else risk

    ax = new_axes(ax, ylabel="Youden's J" if is_youden else chosen._short_words())
    style = _next_style(ax, curve, label, "on the sample")
    if band is not None and delta is not None:
        text = f"{confidence(delta)} band for the true value" if style.is_first else None
        limits = height(band.lower), height(band.upper)
        ax.fill_between(
            cuts, *limits, step="post", color=style.colour, alpha=_BAND_OPACITY, lw=0, label=text
        )
    elif delta is not None and style.is_first:
        ax.plot([], [], " ", label="no band is known")
    ax.step(
        cuts,
        height(risks[shown]),
        where="post",
        color=style.colour,
        gid="curve",
        label=literal(style.label),
    )
    point = cuts[shown == best], height(risks[best : best + 1])
    if fit is not None and fit.threshold is not None:
        _mark(ax, axis.place([fit._cut()]), point[1], style, mark)
    elif curve._is_contradicted():
        ax.plot([], [], " ", label='low values do better: pass direction="<="')
    else:
        _mark(ax, *point, style, mark if style.is_first else None)
        if best == 0:
            place = float(cuts[0]), float(point[1][0])
            ax.annotate("never", place, (0, -14), textcoords="offset points", ha="center")
    # The axis ends at a perfect rule. Setting a limit would stop a later curve from widening it.
    ax.update_datalim([(cuts[-1], height(0))])
    ax.lines[-1].sticky_edges.y.append(height(0))
    ax.autoscale_view()
    return ax


def _mark(ax: Axes, x: Any, y: Any, style: _Style, label: str | None) -> None:
    ax.plot(x, y, "o", color=style.colour, mec="black", zorder=3, clip_on=False, label=label)


def _outline(values: Array) -> Array:
    """The places of enough values to draw them all."""
    if len(values) <= 4 * _STRETCHES:
        return np.arange(len(values))
    length = len(values) // _STRETCHES
    starts = np.arange(0, len(values) - length + 1, length)
    stretches = values[: len(starts) * length].reshape(-1, length)
    extremes = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    # The ends of a score are sparse, so there every value can be seen.
    ends = np.arange(length), np.arange(len(values) - length, len(values))
    return np.unique(np.concatenate([starts, *extremes, *ends]))


def roc(
    curve: ThresholdCurve,
    fit: ThresholdFit | None = None,
    *,
    delta: float | None = 0.05,
    label: str | None = None,
    weights_are_counts: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve in a band that holds at every threshold at once, and its area with limits.

    Parameters
    ----------
    curve
        The result of `threshold_curve`.
    fit
        A rule to mark. If it has the other direction, the curve is drawn for that direction.
    delta
        The chance that the band fails anywhere, and about the chance that the area's limits miss.
        None leaves both out.
    label
        The curve's name in the legend. By default it is the series' own.
    weights_are_counts
        Declares that a weight of k stood for k independent rows.
    ax
        The axes to draw on. Each curve there gets its own colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import erm_fast
    >>> roc(erm_fast.threshold_curve([1, 2, 3], [0, 1, 1])).get_xlabel()
    'false-positive rate'
    """
    expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    expect("fit", fit, ThresholdFit | None, "a threshold fit")
    if not (curve.tp[-1] and curve.fp[-1]):
        raise ValueError("A ROC curve needs both classes, but y holds only one.")
    delta, widths, area = read_optional_delta(delta, weights_are_counts), None, None
    if delta is not None:
        widths = curve.band(delta, weights_are_counts=weights_are_counts)
        if min(curve.tp[-1], curve.fp[-1]) > 1:
            area = curve.auc_interval(delta, weights_are_counts=weights_are_counts)
    return draw_roc(curve, fit, delta, widths, area, label, ax)


def draw_roc(
    curve: ThresholdCurve,
    fit: ThresholdFit | None,
    delta: float | None,
    widths: tuple[float, float] | None,
    area: Interval | None,
    label: str | None,
    ax: Axes | None,
) -> Axes:
    """The band's `widths` and the `area` are at `delta`."""
    fp, tp, turned = np.append(0, curve.fp), np.append(0, curve.tp), ""
    if fit is not None and {fit.direction[0], curve.direction[0]} == {">", "<"}:
        # Each rule of one direction flags the rows that a rule of the other leaves.
        fp, tp = np.append(curve.tn[::-1], fp[-1]), np.append(curve.fn[::-1], tp[-1])
        turned = f", for x {fit.direction} t"
        area = area and Interval(1 - area.estimate, 1 - area.upper, 1 - area.lower, True)
    fpr, tpr = fp / fp[-1], tp / tp[-1]
    ax = new_axes(ax, "false-positive rate", "true-positive rate")
    style, shown = _next_style(ax, curve, label, "on the sample"), _corners(fpr, tpr)
    if style.is_first:
        ax.plot([0, 1], [0, 1], ":", color="grey")
    if widths is not None and delta is not None:
        name = f"{confidence(delta)} simultaneous band" if style.is_first else None
        outline = _roc_band(fpr[shown], tpr[shown], *widths)
        ax.fill(*outline, color=style.colour, alpha=_BAND_OPACITY, lw=0, label=name)
    text = literal(f"{style.label}{turned}, AUC {auc.area(tp, fp):.3f}")
    if area is not None and delta is not None:
        text += f"\n(approx. {confidence(delta)}: {limits_text('auc', area)})"
    ax.plot(fpr[shown], tpr[shown], color=style.colour, gid="curve", label=text)
    if fit is not None:
        variable = label or (curve._name() if fit._variable() == "x" else None)
        point = 1 - fit.specificity, fit.recall
        rule = rule_text(fit, fit._variable() if variable is None else str(variable))
        if not (np.hypot(fpr - point[0], tpr - point[1]) < 1e-9).any():
            rule += ", on its own sample"
            warn(
                "fit's point is off the curve, as it shows the rates on fit's own sample. To put "
                "it on the curve, give both the same x, y, sample_weight and pos_label."
            )
        _mark(ax, *point, style, literal(rule))
    ax.set_aspect("equal")
    return add_legend(ax, "lower right")


def _corners(fpr: Array, tpr: Array) -> Array:
    """The places of the points on either side of even steps along the curve."""
    if len(fpr) <= 4 * _STRETCHES:
        return np.arange(len(fpr))
    after = (fpr + tpr).searchsorted(np.linspace(0, 2, 2 * _STRETCHES))
    return np.union1d(after - 1, [*after, len(fpr) - 1]).clip(0, len(fpr) - 1)


def _roc_band(fpr: Array, tpr: Array, across: float, up: float) -> Array:
    outline = np.append(fpr - across, fpr[::-1] + across), np.append(tpr + up, tpr[::-1] - up)
    return np.insert(np.clip(outline, 0, 1), [0, len(fpr)], [[0, 1], [0, 1]], axis=1)
