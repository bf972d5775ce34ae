"""P-values for the best cut of a score, under the null that the labels are independent of it."""

import math
import sys
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast._kernels import absorbed_mass
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array
from erm_fast.bounds._walks import Walk

#: The greatest product of the class sizes for which a p-value is exact.
MAX_EXACT_PAIRS = 10**8
#: The cuts at which a larger sample's evidence is weighed.
_WEIGHED_CUTS = 2000

#: Of a false positive and a false negative. None stands for Youden's J.
Costs: TypeAlias = tuple[float, float] | None
Adjustment: TypeAlias = Literal["holm", "fdr"]


class PValue(NamedTuple):
    value: float
    is_exact: bool  #: if not, it is valid but conservative


def search_pvalue(tn: Array, fn: Array, costs: Costs = None, two_sided: bool = True) -> PValue:
    """From the rows of each class that every cut leaves unflagged, rising from none to all."""
    n0, n1 = int(tn[-1]), int(fn[-1])
    if not (n0 and n1):
        return PValue(1.0, True)
    if n0 * n1 > MAX_EXACT_PAIRS:
        gains = tn / n0 - fn / n1
        ranks = np.geomspace(1, len(tn), _WEIGHED_CUTS // 4).astype(int)
        spread = np.linspace(0, len(tn) - 1, _WEIGHED_CUTS // 2).astype(int)
        cuts = np.concatenate([ranks - 1, -ranks, spread, [gains.argmax(), gains.argmin()]])
        cuts = np.unique(cuts % len(tn))
        return PValue(_from_evidence(n0, n1, tn[cuts], fn[cuts], two_sided), False)
    fp_cost, fn_cost = _costs(costs, n0, n1)
    least = (fp_cost * (n0 - tn) + fn_cost * fn).min()
    if two_sided:
        least = min(least, (fp_cost * tn + fn_cost * (n1 - fn)).min())
    mass = absorbed_mass(n0, n1, tn + fn, fp_cost, fn_cost, least, two_sided)
    return PValue(mass, True)


def rule_pvalue(counts: Confusion, costs: Costs, two_sided: bool, cuts: Array | None) -> float:
    """From the counts of the chosen rule, and the rising numbers of rows that a cut can leave out.

    None allows a cut after every row, which is conservative if values are tied.
    """
    tp, fp, fn, tn = counts
    n0, n1 = fp + tn, tp + fn
    if not (n0 and n1):
        return 1.0
    if n0 * n1 > MAX_EXACT_PAIRS:
        return _from_evidence(n0, n1, np.array([tn]), np.array([fn]), two_sided)
    fp_cost, fn_cost = _costs(costs, n0, n1)
    loss = fp_cost * fp + fn_cost * fn
    return absorbed_mass(n0, n1, cuts, fp_cost, fn_cost, loss, two_sided)


def _costs(costs: Costs, n0: int, n1: int) -> tuple[float, float]:
    return (n1, n0) if costs is None else (costs[0] / max(costs), costs[1] / max(costs))


def _from_evidence(n0: int, n1: int, tn: Array, fn: Array, two_sided: bool) -> float:
    """Under the null both constant rules are best, so walks from the ends find little evidence."""
    if two_sided:
        tn, fn = np.append(tn, n0 - tn), np.append(fn, n1 - fn)
    upwards, downwards = (
        Walk(n0, n1).log_evidence(tn, fn),
        Walk(n1, n0).log_evidence(n1 - fn, n0 - tn),
    )
    evidence = max(upwards.max(), downwards.max(), 0)
    return min(max((4 if two_sided else 2) * math.exp(-evidence), sys.float_info.min), 1.0)


def adjusted(pvalues: Array, adjustment: Adjustment) -> Array:
    """Holm's step-down values, or Benjamini and Hochberg's step-up ones."""
    order, count = pvalues.argsort(), len(pvalues)
    ranks, result = np.arange(1, count + 1), np.empty(count)
    if adjustment == "holm":
        result[order] = np.maximum.accumulate(pvalues[order] * ranks[::-1])
    else:
        result[order[::-1]] = np.minimum.accumulate((pvalues[order] * count / ranks)[::-1])
    return np.minimum(result, 1)
