"""Figures of every threshold at once."""

import numpy as np
from matplotlib.axes import Axes

from erm_fast._learners.threshold.curve import ThresholdCurve
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._results.certificate import confidence
from erm_fast._utils.arguments import read_probability
from erm_fast.bounds._ladder import ladder
from erm_fast.plot._canvas import (
    BOUND,
    RULE,
    SAMPLE,
    add_legend,
    drawable,
    expect,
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

    `delta=None` leaves the band out.

    >>> import erm_fast
    >>> risk_curve(erm_fast.threshold_curve([1, 2, 3], [0, 1, 1])).get_ylabel()
    'error rate'
    """
    expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    cuts, risk = drawable(curve.thresholds), (curve.fp + curve.fn) / curve._mass()
    lines = None
    if _wants_band(delta, weights_are_counts):
        log_inv_delta = -np.log(read_probability("delta", delta))
        lines = ladder(curve._observations(weights_are_counts), log_inv_delta)
    ax = new_axes(ax, "threshold", "error rate")
    if lines is not None and delta is not None:
        upper, rest = (np.min([c * r + x for c, x in lines], axis=0) for r in (risk, 1 - risk))
        label = f"{confidence(delta)} band for the true error"
        band = np.maximum(1 - rest, 0), np.minimum(upper, 1)
        ax.fill_between(cuts, *band, step="post", color=BOUND, alpha=0.3, lw=0, label=label)
    ax.step(cuts, risk, where="post", color=SAMPLE, label="training error")
    best = int(risk.argmin())
    ax.plot(cuts[best : best + 1], risk[best], "o", color=RULE, label="least training error")
    ax.set_ylim(bottom=0)
    return add_legend(ax)


def _wants_band(delta: float | None, weights_are_counts: bool) -> bool:
    if delta is None and weights_are_counts:
        raise ValueError("weights_are_counts has no effect with delta=None.")
    return delta is not None


def roc(
    curve: ThresholdCurve,
    fit: ThresholdFit | None = None,
    *,
    delta: float | None = 0.05,
    weights_are_counts: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve, the point that `fit` chose, and a band that holds at every threshold at once.

    >>> import erm_fast
    >>> roc(erm_fast.threshold_curve([1, 2, 3], [0, 1, 1])).get_xlabel()
    'false-positive rate'
    """
    expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    expect("fit", fit, ThresholdFit | None, "a threshold fit")
    if not (curve.tp[-1] and curve.fp[-1]):
        raise ValueError("A ROC curve needs both classes, but y holds only one.")
    fpr, tpr = np.append(0, curve.fpr), np.append(0, curve.tpr)
    widths = None
    if _wants_band(delta, weights_are_counts) and delta is not None:
        widths = curve.band(delta, weights_are_counts=weights_are_counts)
    ax = new_axes(ax, "false-positive rate", "true-positive rate")
    if widths is not None and delta is not None:
        across, up = widths
        outline = np.append(fpr - across, fpr[::-1] + across), np.append(tpr + up, tpr[::-1] - up)
        corners = np.insert(np.clip(outline, 0, 1), [0, len(fpr)], [[0, 1], [0, 1]], axis=1)
        label = f"{confidence(delta)} simultaneous band"
        ax.fill(*corners, color=BOUND, alpha=0.3, lw=0, label=label)
    ax.plot([0, 1], [0, 1], ":", color="grey")
    ax.plot(fpr, tpr, color=SAMPLE, label="on the sample")
    if fit is not None:
        ax.plot(1 - fit.specificity, fit.recall, "o", color=RULE, label=fit._rule())
    ax.set_aspect("equal")
    return add_legend(ax, "lower right")
