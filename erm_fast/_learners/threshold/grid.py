"""The best threshold of a finite set."""

import math
from typing import Any

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._learners.finite_class import BOUNDED_METHODS, error_variance, finite_limits
from erm_fast._learners.threshold.result import ThresholdFit, as_cut, fit_fields
from erm_fast._learners.threshold.rule import Rule
from erm_fast._results.fit import Limits
from erm_fast._results.record import require
from erm_fast._risk.counting import count_grid, read_thresholds
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import TIE, Data, Direction, NanPolicy, Side
from erm_fast._values.exact import native


class GridFit(ThresholdFit):
    """A `ThresholdFit` whose threshold is the best of a given list.

    Its default certificate, "ladder", holds for any grid, even one built from the data. The methods
    "binomial", "bentkus", "hoeffding", "kl" and "bernstein" need a grid fixed in advance.

    Attributes
    ----------
    index
        The position of `threshold` in the list.
    size
        The rules tried: one for each threshold, or two under `direction="auto"`.

    Examples
    --------
    >>> fit = fit_grid([1, 2, 3, 4], [0, 0, 1, 1], [0.5, 2.5, 4.5])
    >>> fit.index, fit.size
    (1, 6)
    """

    index: int
    size: int

    def _methods(self) -> tuple[str, ...]:
        return "ladder", "binomial", *BOUNDED_METHODS, "bernstein"

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        if method == "ladder":
            return super()._limits(n, delta, method)
        risk = self.empirical_risk
        variance = error_variance(risk, n)
        return finite_limits(method, risk, n, delta, math.log(self.size), (0, 1), variance)

    def _check(self) -> None:
        super()._check()
        require(0 <= self.index < self.size and self.objective == "error", "its grid is wrong")


def fit_grid(
    x: Data,
    y: Data,
    thresholds: Data,
    *,
    direction: Direction = "auto",
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> GridFit:
    """Find the threshold of least error in a given list.

    Ties go as in `fit_threshold`, and then to the first in the list. The constant rules are not
    added to the candidates.

    Parameters
    ----------
    x
        Ordered values of shape (n,): numbers, times or declared levels.
    y
        Labels of two classes, of shape (n,).
    thresholds
        The candidates, in any order.
    direction
        "auto" takes the better side, and a certificate covers that choice. ">=" makes high values
        positive, and "<=" low ones.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use.

    Returns
    -------
    GridFit
        The rule, its counts and its place in the list.

    Examples
    --------
    >>> fit_grid([1, 2, 3, 4], [0, 0, 1, 1], [0.5, 2.5, 4.5])
    GridFit(x >= 2.5, errors=0, n=4)
    """
    check_choice("direction", direction, (">=", "<=", "auto"))
    sides: list[Side] = [">=", "<="] if direction == "auto" else [direction]
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads)
    grid = read_thresholds(thresholds, sample)
    counts, size = count_grid(sample, grid, sides)
    tp, fp, fn, _ = counts
    tied = np.flatnonzero(fp + fn <= (fp + fn).min() * (1 + TIE * sample.weighted))
    tied = tied[tied // len(grid) == tied[0] // len(grid)]
    best = int(tied[(tp + fp)[tied].argmin()])
    side, index = divmod(best, len(grid))
    rule = Rule(sides[side], grid[index], None, native(grid.dtype), sample.scales[0])
    chosen = Confusion(*(cell[best] for cell in counts))
    fields = fit_fields(as_cut(rule, chosen, size), sample.pair)
    return GridFit(**fields, index=index, size=len(tp))
