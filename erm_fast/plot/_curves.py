"""Figures of every threshold at once."""

import math

import numpy as np
from matplotlib.axes import Axes

from erm_fast._inputs.scales import load_scale, to_ranks
from erm_fast._learners.threshold.curve import ThresholdCurve
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._results.certificate import confidence
from erm_fast._utils.arguments import read_probability
from erm_fast._utils.caller import warn
from erm_fast._utils.types import TIE
from erm_fast.bounds._ladder import ladder
from erm_fast.plot._axis import Axis
from erm_fast.plot._canvas import (
    BOUND,
    RULE,
    SAMPLE,
    add_legend,
    expect,
    literal,
    new_axes,
)


def risk_curve(
    curve: ThresholdCurve,
    *,
    delta: float | None = 0.05,
    weights_are_counts: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Training error against the threshold, in a band that holds every true error at once.

    The line runs a little past the data at the end where no row is flagged, to show the rule
    "never". `delta=None` leaves the band out.

    >>> import erm_fast
    >>> risk_curve(erm_fast.threshold_curve([1, 2, 3], [0, 1, 1])).get_ylabel()
    'error rate'
    """
    expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    delta, lines = _read_delta(delta, weights_are_counts), None
    if delta is not None:
        lines = ladder(curve._observations(weights_are_counts), -math.log(delta))
    scale = load_scale(curve._scale)
    thresholds = to_ranks(curve.thresholds, scale)
    axis = Axis(thresholds, scale)
    cuts = axis.place(thresholds)
    never = cuts[0] + (axis.pad if curve.direction == ">=" else -axis.pad)
    cuts = np.append(never, cuts)
    risk = np.append(curve.tp[-1], curve.fp + curve.fn) / curve._mass()
    ax = new_axes(ax, ylabel="error rate")
    axis.label(ax.xaxis, "threshold")
    if lines is not None and delta is not None:
        upper, rest = (np.min([c * r + x for c, x in lines], axis=0) for r in (risk, 1 - risk))
        label = f"{confidence(delta)} band for the true error"
        band = np.maximum(1 - rest, 0), np.minimum(upper, 1)
        ax.fill_between(cuts, *band, step="post", color=BOUND, alpha=0.3, lw=0, label=label)
    ax.step(cuts, risk, where="post", color=SAMPLE, label="training error")
    # As in fit_threshold, a tie goes to the rule that flags the fewest rows.
    best = int(np.argmax(risk <= risk.min() * (1 + TIE * (curve._total_weight is not None))))
    ax.plot(cuts[best : best + 1], risk[best], "o", color=RULE, label="least training error")
    if best == 0:
        ax.annotate("never", (never, risk[0]), (0, -14), textcoords="offset points", ha="center")
    ax.set_ylim(bottom=0)
    return add_legend(ax)


def _read_delta(delta: float | None, weights_are_counts: bool) -> float | None:
    if delta is None and weights_are_counts:
        raise ValueError("weights_are_counts has no effect with delta=None.")
    return None if delta is None else read_probability("delta", delta)


def roc(
    curve: ThresholdCurve,
    fit: ThresholdFit | None = None,
    *,
    delta: float | None = 0.05,
    weights_are_counts: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve, the point that `fit` chose, and a band that holds at every threshold at once.

    If `fit` has the other direction, the curve is drawn for that direction.

    >>> import erm_fast
    >>> roc(erm_fast.threshold_curve([1, 2, 3], [0, 1, 1])).get_xlabel()
    'false-positive rate'
    """
    expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    expect("fit", fit, ThresholdFit | None, "a threshold fit")
    if not (curve.tp[-1] and curve.fp[-1]):
        raise ValueError("A ROC curve needs both classes, but y holds only one.")
    fp, tp, name = np.append(0, curve.fp), np.append(0, curve.tp), "on the sample"
    if fit is not None and {fit.direction, curve.direction} == {">=", "<="}:
        # Each rule of one direction flags the rows that a rule of the other leaves.
        fp, tp = np.append(curve.tn[::-1], fp[-1]), np.append(curve.fn[::-1], tp[-1])
        name += f", for x {fit.direction} t"
    fpr, tpr = fp / fp[-1], tp / tp[-1]
    delta, widths = _read_delta(delta, weights_are_counts), None
    if delta is not None:
        widths = curve.band(delta, weights_are_counts=weights_are_counts)
    ax = new_axes(ax, "false-positive rate", "true-positive rate")
    if widths is not None and delta is not None:
        across, up = widths
        outline = np.append(fpr - across, fpr[::-1] + across), np.append(tpr + up, tpr[::-1] - up)
        corners = np.insert(np.clip(outline, 0, 1), [0, len(fpr)], [[0, 1], [0, 1]], axis=1)
        label = f"{confidence(delta)} simultaneous band"
        ax.fill(*corners, color=BOUND, alpha=0.3, lw=0, label=label)
    ax.plot([0, 1], [0, 1], ":", color="grey")
    ax.plot(fpr, tpr, color=SAMPLE, label=name)
    if fit is not None:
        point, label = (1 - fit.specificity, fit.recall), fit._rule()
        if not (np.hypot(fpr - point[0], tpr - point[1]) < 1e-9).any():
            label += ", on its own sample"
            warn(
                "fit's point is off the curve, as it shows the rates on fit's own sample. To put "
                "it on the curve, give both the same x, y, sample_weight and pos_label."
            )
        ax.plot(*point, "o", color=RULE, label=literal(label))
    ax.set_aspect("equal")
    return add_legend(ax, "lower right")
