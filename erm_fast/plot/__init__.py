"""Matplotlib figures. Each takes `ax=None` and returns the axes. Needs the [plot] extra."""

from erm_fast._utils.extras import require_extra
from erm_fast._utils.public import publish

require_extra("plot", module="matplotlib", package="matplotlib", extra="plot")

from erm_fast.plot._bins import bins
from erm_fast.plot._curves import risk_curve, roc
from erm_fast.plot._learning import learning_curves, margin_losses, srm_tradeoff
from erm_fast.plot._report import report
from erm_fast.plot._rules import fit_over_data
from erm_fast.plot._tree import tree

__all__ = [
    "bins",
    "fit_over_data",
    "learning_curves",
    "margin_losses",
    "report",
    "risk_curve",
    "roc",
    "srm_tradeoff",
    "tree",
]
publish(__name__)
