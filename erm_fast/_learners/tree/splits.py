"""One split of a fitted tree: as its user sees it, and as conditions of the rule model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from erm_fast._inputs.column import Name
from erm_fast._learners.tree.nodes import SplitKind
from erm_fast._results.rule_model import COMPLEMENT, Compare, Condition, In, IsMissing, Sign
from erm_fast._utils.types import Array


@dataclass(frozen=True)
class TreeSplit:
    """One split of a `TreeFit`.

    Attributes
    ----------
    feature : int
        The column's position.
    feature_name : str, int or None
        Its name, if the table was a dataframe.
    direction : {">=", "<=", "==", "missing"}
        The lower values go left, and the threshold itself goes right for ">=" and left for "<=".
        For "==", one level goes left and all others right. For "missing", just the missing values
        go right.
    threshold
        In the column's own dtype, or one of its levels. None for "missing".
    missing_left : bool or None
        Whether missing values go left. None unless the tree was fitted with `nan_policy="learn"`.

    Examples
    --------
    >>> split = fit_tree([[1], [2], [3]], [0, 1, 0]).root
    >>> split.feature, split.direction, int(split.threshold)
    (0, '>=', 2)
    """

    feature: int
    feature_name: Name | None
    direction: SplitKind
    threshold: Any
    missing_left: bool | None = None


def conditions_of(
    k: int, kind: SplitKind, cut: Array, missing_left: bool | None
) -> tuple[Condition, Condition]:
    """Of the left and of the right, on the k-th variable."""
    left, right = missing_left is True, missing_left is False
    if kind == "missing":
        return IsMissing(k, negated=True), IsMissing(k)
    if kind == "==" or cut.dtype == bool:
        level = cut if kind == "==" else np.array([False])
        return In(k, level, False, left), In(k, level, True, right)
    sign: Sign = "<" if kind == ">=" else "<="
    return Compare(k, sign, cut[0], left), Compare(k, COMPLEMENT[sign], cut[0], right)
