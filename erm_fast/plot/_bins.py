"""The rate in each bin of a scorecard's column."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from erm_fast._learners.bins.result import BinFit
from erm_fast.plot._canvas import (
    BOUND,
    SAMPLE,
    add_legend_above,
    as_text,
    expect,
    new_axes,
    set_text_ticks,
)


def bins(fit: BinFit, *, delta: float | None = 0.05, ax: Axes | None = None) -> Axes:
    """Each bin's event rate and its limits, beside its share of the rows and its WoE.

    Parameters
    ----------
    fit : BinFit
        From `fit_bins`.
    delta : float or None
        The limits are those of `fit.to_frame(delta)`, where it has any. None leaves them out.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import erm_fast
    >>> ax = bins(erm_fast.fit_bins(range(100), [0] * 50 + [1] * 50))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['< 50', '>= 50']
    """
    expect("fit", fit, BinFit, "the result of fit_bins")
    limits = None if delta is None else fit._rate_limits(delta)
    weighted = fit._total_weight is not None
    ax = new_axes(ax, xlabel="weighted event rate" if weighted else "event rate")
    rates, places, n_ordinary = fit.rates, np.arange(len(fit.rates)), len(fit.cuts) + 1
    ax.plot(rates, places, "o", color=SAMPLE, clip_on=False, zorder=3, label="rate")
    if fit._is_ordered:
        ax.plot(rates[:n_ordinary], places[:n_ordinary], color=SAMPLE, lw=1)
    if delta is not None and limits is not None:
        shown = ~np.isnan(limits.lower + rates)
        if shown.any():
            lower, upper = limits.lower[shown], limits.upper[shown]
            label = f"{100 * (1 - delta):.10g}% limits"
            ax.hlines(places[shown], lower, upper, color=BOUND, lw=3, label=label)
    ax.axvline(fit._base_rate(), color="0.5", ls=":", label="all rows")
    if len(places) > n_ordinary:
        ax.axhline(n_ordinary - 0.5, color="0.85", lw=1)
    ax.set_xlim(0, min(ax.get_xlim()[1], 1))
    ax.set_ylim(len(places) - 0.5, -0.5)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    set_text_ticks(ax.yaxis, places, fit.labels)
    as_text(ax.set_ylabel("x" if fit.name is None else str(fit.name)))
    side = ax.secondary_yaxis("right")
    figures = zip(fit.counts / fit._mass(), fit.woe, strict=True)
    side.set_yticks(places, [f"{share:.1%}, {woe:+.2f}" for share, woe in figures])
    side.set_ylabel(f"share of the {'weight' if weighted else 'rows'}, WoE")
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)
    return add_legend_above(ax)
