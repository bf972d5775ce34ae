"""Exact empirical risk minimisation, with a valid statement of how the rule does on new data.

>>> import erm_fast
>>> fit = erm_fast.fit_threshold([0.1, 0.4, 0.35, 0.8], [0, 1, 0, 1])
>>> fit
ThresholdFit(x >= 0.4, errors=0, n=4)
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

__version__ = "0.3.0"

from erm_fast import _compat, bounds, losses
from erm_fast._learners.bins.evaluation import BinEvaluation
from erm_fast._learners.bins.fit import fit_bins
from erm_fast._learners.bins.result import BinFit
from erm_fast._learners.box.fit import fit_box
from erm_fast._learners.box.result import BoxFit
from erm_fast._learners.finite_class import FiniteClassFit, finite_class
from erm_fast._learners.linear.fit import LinearFit, fit_linear
from erm_fast._learners.memorizer.fit import MemorizerFit, fit_memorizer
from erm_fast._learners.segments import SegmentFit, fit_segments, segment_path
from erm_fast._learners.selection import SelectionFit, select_best
from erm_fast._learners.split.fit import fit_split
from erm_fast._learners.split.outcome import Survival
from erm_fast._learners.split.result import SplitFit
from erm_fast._learners.split.table import fit_splits
from erm_fast._learners.split.table_result import SplitTable
from erm_fast._learners.srm import SRMResult, srm
from erm_fast._learners.threshold.fit import fit_threshold
from erm_fast._learners.threshold.grid import GridFit, fit_grid
from erm_fast._learners.threshold.guarantee import ControlledFit, Guarantee, control_threshold
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._learners.threshold.risk import ControlledRisk, control_risk
from erm_fast._learners.threshold.stump import StumpFit, fit_stump
from erm_fast._learners.threshold.table import fit_thresholds
from erm_fast._learners.threshold.table_result import ThresholdTable
from erm_fast._learners.threshold.uncertified import UncertifiedFit
from erm_fast._learners.tree.fit import fit_tree
from erm_fast._learners.tree.result import TreeFit
from erm_fast._learners.tree.splits import TreeSplit
from erm_fast._reporting.auc_comparison import AucComparison, compare_auc
from erm_fast._reporting.bootstrap import Bootstrap
from erm_fast._reporting.curve import ThresholdCurve, threshold_curve
from erm_fast._reporting.cutoff_set import CutoffSet
from erm_fast._reporting.grey_zone import GreyZone, grey_zone
from erm_fast._reporting.published import evaluate
from erm_fast._reporting.report import report
from erm_fast._reporting.report_result import Report
from erm_fast._reporting.reported_fit import ReportedFit
from erm_fast._reporting.split_report import SplitReport, report_split
from erm_fast._results.certificate import Certificate, NotCertifiable
from erm_fast._results.evaluation import Evaluation
from erm_fast._results.fit import Fit
from erm_fast._results.interval import Interval
from erm_fast._results.multiclass import MulticlassEvaluation
from erm_fast._results.record import from_dict
from erm_fast._risk.counting import count_errors, count_threshold_errors
from erm_fast._risk.objectives import Cost, FBeta
from erm_fast._utils.public import publish

__all__ = [
    "AucComparison",
    "BinEvaluation",
    "BinFit",
    "Bootstrap",
    "BoxFit",
    "Certificate",
    "ControlledFit",
    "ControlledRisk",
    "Cost",
    "CutoffSet",
    "Evaluation",
    "FBeta",
    "FiniteClassFit",
    "Fit",
    "GreyZone",
    "GridFit",
    "Guarantee",
    "Interval",
    "LinearFit",
    "MemorizerFit",
    "MulticlassEvaluation",
    "NotCertifiable",
    "Report",
    "ReportedFit",
    "SRMResult",
    "SegmentFit",
    "SelectionFit",
    "SplitFit",
    "SplitReport",
    "SplitTable",
    "StumpFit",
    "Survival",
    "ThresholdCurve",
    "ThresholdFit",
    "ThresholdTable",
    "TreeFit",
    "TreeSplit",
    "UncertifiedFit",
    "bounds",
    "compare_auc",
    "control_risk",
    "control_threshold",
    "count_errors",
    "count_threshold_errors",
    "evaluate",
    "finite_class",
    "fit_bins",
    "fit_box",
    "fit_grid",
    "fit_linear",
    "fit_memorizer",
    "fit_segments",
    "fit_split",
    "fit_splits",
    "fit_stump",
    "fit_threshold",
    "fit_thresholds",
    "fit_tree",
    "from_dict",
    "grey_zone",
    "losses",
    "report",
    "report_split",
    "segment_path",
    "select_best",
    "srm",
    "threshold_curve",
]
publish(__name__)
_compat.alias_moved_modules()

if TYPE_CHECKING:
    from erm_fast import estimators as estimators
    from erm_fast import plot as plot
    from erm_fast import simulate as simulate
else:

    def __getattr__(name: str) -> ModuleType:
        # Loaded on first use, since two of them need an extra.
        if name in ("estimators", "plot", "simulate"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
