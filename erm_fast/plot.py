"""Matplotlib figures. Each takes `ax=None` and returns the axes. Needs the [plot] extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _loss
from ._box import BoxFit
from ._certificate import confidence
from ._curve import ThresholdCurve
from ._cut import ThresholdFit
from ._extras import missing_extra
from ._fit import Fit
from ._gate.labels import split_classes
from ._gate.rows import complete_rows, read_rows
from ._gate.sources import column_or_table
from ._linear import LinearFit
from ._options import check_shared, read_probability
from ._segments import SegmentFit
from ._srm import SRMResult
from ._stump import StumpFit
from ._types import Array, Data, NanPolicy
from .bounds._lines import ladder
from .simulate import Experiment

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.patches import Rectangle
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise missing_extra("plot", "matplotlib", "plot") from error

__all__ = ["fit_over_data", "learning_curves", "margin_losses", "risk_curve", "roc", "srm_tradeoff"]

_SAMPLE, _BOUND, _TRUTH, _RULE = "#0072B2", "#E69F00", "#009E73", "#D55E00"


def _axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = plt.subplots(figsize=(6.4, 4), layout="constrained")[1] if ax is None else ax
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _finish(ax: Axes, loc: Any = "best") -> Axes:
    ax.legend(loc=loc, framealpha=0.9, edgecolor="none")
    return ax


def _legend_above(ax: Axes) -> Axes:
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax


def _expect(name: str, value: object, kind: Any, wanted: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}; got {type(value).__name__}.")


def _drawable(values: Any) -> Any:
    return values.astype(np.float64) if values.dtype.kind in "bm" else values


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
    _expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    cuts, risk = _drawable(curve.thresholds), (curve.fp + curve.fn) / curve._mass()
    lines = None
    if _wants_band(delta, weights_are_counts):
        budget = -np.log(read_probability("delta", delta))
        lines = ladder(curve._observations(weights_are_counts), budget)
    ax = _axes(ax, "threshold", "error rate")
    if lines is not None and delta is not None:
        upper, rest = (np.min([c * r + x for c, x in lines], axis=0) for r in (risk, 1 - risk))
        label = f"{confidence(delta)} band for the true error"
        band = np.maximum(1 - rest, 0), np.minimum(upper, 1)
        ax.fill_between(cuts, *band, step="post", color=_BOUND, alpha=0.3, lw=0, label=label)
    ax.step(cuts, risk, where="post", color=_SAMPLE, label="training error")
    best = int(risk.argmin())
    ax.plot(cuts[best : best + 1], risk[best], "o", color=_RULE, label="least training error")
    ax.set_ylim(bottom=0)
    return _finish(ax)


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
    _expect("curve", curve, ThresholdCurve, "the result of threshold_curve")
    _expect("fit", fit, ThresholdFit | None, "a threshold fit")
    if not (curve.tp[-1] and curve.fp[-1]):
        raise ValueError("A ROC curve needs both classes, but y holds only one.")
    fpr, tpr = np.append(0, curve.fpr), np.append(0, curve.tpr)
    widths = None
    if _wants_band(delta, weights_are_counts) and delta is not None:
        widths = curve.band(delta, weights_are_counts=weights_are_counts)
    ax = _axes(ax, "false-positive rate", "true-positive rate")
    if widths is not None and delta is not None:
        across, up = widths
        outline = np.append(fpr - across, fpr[::-1] + across), np.append(tpr + up, tpr[::-1] - up)
        corners = np.insert(np.clip(outline, 0, 1), [0, len(fpr)], [[0, 1], [0, 1]], axis=1)
        label = f"{confidence(delta)} simultaneous band"
        ax.fill(*corners, color=_BOUND, alpha=0.3, lw=0, label=label)
    ax.plot([0, 1], [0, 1], ":", color="grey")
    ax.plot(fpr, tpr, color=_SAMPLE, label="on the sample")
    if fit is not None:
        ax.plot(1 - fit.specificity, fit.recall, "o", color=_RULE, label=fit._rule())
    ax.set_aspect("equal")
    return _finish(ax, "lower right")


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
    kinds = ThresholdFit | SegmentFit | BoxFit | LinearFit
    _expect("fit", fit, kinds, "a threshold, stump, segment, box or linear fit")
    check_shared(nan_policy, None)
    given, names = column_or_table(x, "x")
    rows = read_rows(given, x, "x", y, None)
    columns, labels, _, _ = complete_rows(rows, "x", nan_policy)
    regression = isinstance(fit, LinearFit) and fit.errors is None
    width = len(fit.coef) if isinstance(fit, LinearFit) else getattr(fit, "n_features", 1)
    if len(columns) != width:
        raise ValueError(f"x has {len(columns)} columns, but the fitted sample had {width}.")
    titles = [
        str(name) for name in names or (["x"] if width == 1 else map("x{}".format, range(width)))
    ]
    if isinstance(fit, StumpFit):
        columns, titles = [columns[fit.feature]], [titles[fit.feature]]
    if len(columns) > 2 - regression:
        raise ValueError(f"A fit on {len(columns)} columns cannot be drawn in a plane.")
    if isinstance(fit, LinearFit) and regression:
        if pos_label is not None:
            raise ValueError("pos_label has no effect on a regression.")
        ax, ends = _axes(ax, titles[0], "y"), np.array([columns[0].min(), columns[0].max()])
        ax.scatter(columns[0], labels, s=10, alpha=0.5, color=_SAMPLE, lw=0, label="rows")
        ax.plot(ends, fit.predict(ends), color=_RULE, label=f"least {fit.loss} loss")
        return _finish(ax)
    if pos_label is None and not isinstance(fit, SegmentFit):
        pos_label = vars(fit)["_labels"][-1]
    pair, positive = split_classes(rows.y, labels, pos_label)
    if len(columns) == 1:
        return _on_a_line(_axes(ax, titles[0], "label"), fit, columns[0], positive, pair)
    return _in_a_plane(_axes(ax, titles[0], titles[1]), fit, columns, positive, pair)


def _on_a_line(ax: Axes, fit: Any, x: Array, positive: Array, pair: Array) -> Axes:
    jitter = (np.arange(len(x)) * 0.618034 % 1 - 0.5) / 4
    ax.scatter(_drawable(x), positive + jitter, s=10, alpha=0.5, color=_SAMPLE, lw=0, label="rows")
    points = np.unique(x)
    predicted = fit._label(points) if isinstance(fit, StumpFit) else fit.predict(points)
    ax.step(
        _drawable(points), predicted == pair[-1], where="post", color=_RULE, label="fitted rule"
    )
    ax.set_yticks([0, 1][-len(pair) :], [str(label) for label in pair])
    return _legend_above(ax)


def _in_a_plane(ax: Axes, fit: Any, columns: list[Array], positive: Array, pair: Array) -> Axes:
    for label, members, colour in zip(
        pair[::-1], (positive, ~positive), (_BOUND, _SAMPLE), strict=False
    ):
        across, up = (_drawable(column[members]) for column in columns)
        ax.scatter(across, up, s=12, alpha=0.7, color=colour, lw=0, label=str(label))
    if isinstance(fit, LinearFit):
        grid = np.meshgrid(np.linspace(*ax.get_xlim(), 2), np.linspace(*ax.get_ylim(), 2))
        scores = fit.decision_function(np.column_stack([axis.ravel() for axis in grid]))
        ax.contour(*grid, scores.reshape(2, 2), levels=[0], colors=_RULE)
    elif fit.low is not None:
        (left, bottom), (right, top) = ([_drawable(v) for v in c] for c in (fit.low, fit.high))
        size = right - left, top - bottom
        ax.add_patch(Rectangle((left, bottom), *size, fill=False, color=_RULE, label="fitted box"))
    return _legend_above(ax)


def srm_tradeoff(result: SRMResult, *, ax: Axes | None = None) -> Axes:
    """Training risk, the complexity term and their sum, against the class.

    >>> import erm_fast
    >>> srm_tradeoff(erm_fast.srm(erm_fast.segment_path([1, 2, 3], [0, 1, 1]))).get_ylabel()
    'risk'
    """
    _expect("result", result, SRMResult, "the result of srm")
    risk, upper = np.array([(c.empirical_risk, c.upper) for c in result.certificates]).T
    ax = _axes(ax, "class, simplest first", "risk")
    ax.plot(upper, ".-", color=_BOUND, label="certificate: their sum")
    ax.plot(risk, ".-", color=_SAMPLE, label="training risk")
    ax.plot(upper - risk, ".-", color=_TRUTH, label="complexity term")
    ax.plot(result.index, upper[result.index], "o", color=_RULE, ms=8, label="chosen class")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_ylim(bottom=0)
    return _finish(ax)


def learning_curves(experiment: Experiment, *, ax: Axes | None = None) -> Axes:
    """Mean training risk, true risk and certificate against n, shaded over the middle 80% of runs.

    >>> import erm_fast
    >>> from erm_fast import simulate
    >>> found = simulate.run(simulate.Ramp(), erm_fast.fit_threshold, [10, 100], repeats=3)
    >>> learning_curves(found).get_xscale()
    'log'
    """
    _expect("experiment", experiment, Experiment, "the result of simulate.run")
    ax, sizes = _axes(ax, "sample size n", "risk"), experiment.sizes
    if not np.isnan(experiment.upper).all():
        label = f"{confidence(experiment.delta)} certificate"
        ax.plot(sizes, experiment.mean_upper, ".-", color=_BOUND, label=label)
    for risks, colour, label in (
        (experiment.true_risk, _TRUTH, "true risk"),
        (experiment.training_risk, _SAMPLE, "training risk"),
    ):
        ax.plot(sizes, risks.mean(axis=1), ".-", color=colour, label=label)
        ax.fill_between(
            sizes, *np.quantile(risks, [0.1, 0.9], axis=1), color=colour, alpha=0.15, lw=0
        )
    ax.axhline(experiment.bayes_risk, ls=":", color="black", label="Bayes risk")
    ax.set_xscale("log")
    return _finish(ax)


def margin_losses(losses: Sequence[Any] | None = None, *, ax: Axes | None = None) -> Axes:
    """Losses against the margin y·h: by default 0-1, hinge, logistic, squared and absolute.

    >>> len(margin_losses().lines)
    5
    """
    if losses is None:
        losses = _loss.sign_error, _loss.hinge, _loss.logistic, _loss.squared, _loss.absolute
    ax, margins = _axes(ax, "margin y·h", "loss"), np.linspace(-2, 3, 1001)
    for loss in losses:
        name = getattr(loss, "name", getattr(loss, "__name__", "custom"))
        style = "--" if loss == _loss.absolute else "-"
        ax.plot(margins, loss(np.ones_like(margins), margins), style, label=name)
    ax.set_ylim(-0.1, 4)
    return _finish(ax, "upper center")
