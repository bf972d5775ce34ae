"""Figures that teach: how risk moves with the class, the sample size and the loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from erm_fast._learners.srm import SRMResult
from erm_fast._results.certificate import confidence
from erm_fast._risk.losses import absolute, hinge, logistic, sign_error, squared
from erm_fast.plot._canvas import (
    BOUND,
    RULE,
    SAMPLE,
    TRUTH,
    add_legend,
    expect,
    literal,
    new_axes,
)
from erm_fast.simulate import Experiment


def srm_tradeoff(result: SRMResult, *, ax: Axes | None = None) -> Axes:
    """Draw each class's training risk, its certified upper limit, and the gap between them.

    The gap is the complexity term: the price of a richer class. The chosen class is marked.

    Parameters
    ----------
    result
        What `erm_fast.srm` returned.
    ax
        The axes to draw on; by default new ones.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import erm_fast
    >>> srm_tradeoff(erm_fast.srm(erm_fast.segment_path([1, 2, 3], [0, 1, 1]))).get_ylabel()
    'risk'
    """
    expect("result", result, SRMResult, "the result of srm")
    risk, upper = np.array([(c.empirical_risk, c.upper) for c in result.certificates]).T
    ax = new_axes(ax, "class, simplest first", "risk")
    ax.plot(upper, ".-", color=BOUND, label="certificate: their sum")
    ax.plot(risk, ".-", color=SAMPLE, label="training risk")
    ax.plot(upper - risk, ".-", color=TRUTH, label="complexity term")
    ax.plot(result.index, upper[result.index], "o", color=RULE, ms=8, label="chosen class")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if risk.min() >= 0:
        ax.set_ylim(bottom=0)
    return add_legend(ax)


def learning_curves(experiment: Experiment, *, ax: Axes | None = None) -> Axes:
    """Draw the mean training risk, true risk and certified upper limit against the sample size.

    The two risks are shaded over the middle 80% of the repeats. A dotted line marks the least risk
    of any rule.

    Parameters
    ----------
    experiment
        What `erm_fast.simulate.run` returned.
    ax
        The axes to draw on; by default new ones.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import erm_fast
    >>> from erm_fast import simulate
    >>> found = simulate.run(simulate.Ramp(), erm_fast.fit_threshold, [10, 100], repeats=3)
    >>> learning_curves(found).get_xscale()
    'log'
    """
    expect("experiment", experiment, Experiment, "the result of simulate.run")
    ax, sizes = new_axes(ax, "sample size n", "risk"), experiment.sizes
    if not np.isnan(experiment.upper).all():
        label = f"{confidence(experiment.delta)} certificate"
        ax.plot(sizes, experiment.mean_upper, ".-", color=BOUND, label=label)
    for risks, colour, label in (
        (experiment.true_risk, TRUTH, "true risk"),
        (experiment.training_risk, SAMPLE, "training risk"),
    ):
        ax.plot(sizes, risks.mean(axis=1), ".-", color=colour, label=label)
        ax.fill_between(
            sizes, *np.quantile(risks, [0.1, 0.9], axis=1), color=colour, alpha=0.15, lw=0
        )
    ax.axhline(experiment.bayes_risk, ls=":", color="black", label="Bayes risk")
    ax.set_xscale("log")
    return add_legend(ax)


def margin_losses(losses: Sequence[Any] | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw losses against the margin: a score times its label of −1 or +1.

    Parameters
    ----------
    losses
        Functions called as `loss(y, h)`. By default `sign_error`, `hinge`, `logistic`, `squared`
        and `absolute`.
    ax
        The axes to draw on; by default new ones.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> len(margin_losses().lines)
    5
    """
    if losses is None:
        losses = sign_error, hinge, logistic, squared, absolute
    ax, margins = new_axes(ax, "margin y·h", "loss"), np.linspace(-2, 3, 1001)
    for loss in losses:
        name = getattr(loss, "name", getattr(loss, "__name__", "custom"))
        style = "--" if loss == absolute else "-"
        ax.plot(margins, loss(np.ones_like(margins), margins), style, label=literal(name))
    ax.set_ylim(-0.1, 4)
    return add_legend(ax, "upper center")
