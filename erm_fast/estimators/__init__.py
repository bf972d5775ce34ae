"""scikit-learn estimators for two classes. Needs the [sklearn] extra."""

from erm_fast._utils.extras import require_extra
from erm_fast._utils.public import publish

require_extra("estimators", module="sklearn", package="scikit-learn", extra="sklearn")

from erm_fast.estimators._segments import SegmentClassifier
from erm_fast.estimators._stump import StumpClassifier
from erm_fast.estimators._threshold import ExactThresholdClassifier
from erm_fast.estimators._tree import TreeClassifier
from erm_fast.estimators._woe import WoEEncoder

__all__ = [
    "ExactThresholdClassifier",
    "SegmentClassifier",
    "StumpClassifier",
    "TreeClassifier",
    "WoEEncoder",
]
publish(__name__)
