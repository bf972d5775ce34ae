"""Exact empirical risk minimisation, with a valid statement of how the rule does on new data.

>>> import erm_fast
>>> fit = erm_fast.fit_threshold([0.1, 0.4, 0.35, 0.8], [0, 1, 0, 1])
>>> fit
ThresholdFit(x >= 0.4, errors=0, n=4)
"""

import importlib
import importlib.util
from types import ModuleType
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if importlib.util.find_spec("erm_fast._kernels") is None:
    raise ImportError(
        f"erm_fast's compiled kernels are missing from {__path__[0]}. In a clone, run "
        "'pip install .' there first, or start Python from another folder."
    )

from . import bounds, losses
from ._box import BoxFit, fit_box
from ._certificate import Certificate, NotCertifiable
from ._control import ControlledFit, Guarantee, control_threshold
from ._counting import count_errors, count_threshold_errors
from ._curve import ThresholdCurve, threshold_curve
from ._cut import ThresholdFit
from ._finite import FiniteClassFit, finite_class
from ._fit import Fit
from ._grid import GridFit, fit_grid
from ._linear import LinearFit, fit_linear
from ._memorizer import MemorizerFit, fit_memorizer
from ._objectives import Cost, FBeta
from ._record import from_dict
from ._segments import SegmentFit, fit_segments, segment_path
from ._selection import SelectionFit, select_best
from ._srm import SRMResult, srm
from ._stump import StumpFit, fit_stump
from ._threshold import fit_threshold

__all__ = [
    "BoxFit",
    "Certificate",
    "ControlledFit",
    "Cost",
    "FBeta",
    "FiniteClassFit",
    "Fit",
    "GridFit",
    "Guarantee",
    "LinearFit",
    "MemorizerFit",
    "NotCertifiable",
    "SRMResult",
    "SegmentFit",
    "SelectionFit",
    "StumpFit",
    "ThresholdCurve",
    "ThresholdFit",
    "bounds",
    "control_threshold",
    "count_errors",
    "count_threshold_errors",
    "finite_class",
    "fit_box",
    "fit_grid",
    "fit_linear",
    "fit_memorizer",
    "fit_segments",
    "fit_stump",
    "fit_threshold",
    "from_dict",
    "losses",
    "segment_path",
    "select_best",
    "srm",
    "threshold_curve",
]

if TYPE_CHECKING:
    from . import estimators as estimators
    from . import plot as plot
    from . import simulate as simulate
else:

    def __getattr__(name: str) -> ModuleType:
        # Loaded on first use, since two of them need an extra.
        if name in ("estimators", "plot", "simulate"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
