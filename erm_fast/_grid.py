"""The best threshold of a finite set."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._counting import grid_confusions, read_thresholds
from ._cut import ThresholdFit, count_fields, rule_fields
from ._finite import BOUNDED_METHODS, error_variance, finite_limits
from ._fit import Limits
from ._gate.binary import BinarySample
from ._gate.exact import native
from ._options import check_choice
from ._record import require
from ._types import TIE, Data, Direction, NanPolicy, Side


@dataclass(frozen=True, eq=False, repr=False, init=False)
class GridFit(ThresholdFit):
    """A `ThresholdFit` whose threshold is `thresholds[index]`, the best of `size` rules.

    >>> fit = fit_grid([1, 2, 3, 4], [0, 0, 1, 1], [0.5, 2.5, 4.5])
    >>> fit.index, fit.size
    (1, 3)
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
    direction: Direction = ">=",
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> GridFit:
    """The threshold of least error among `thresholds`. Ties go as in `fit_threshold`.

    Its default certificate holds for any grid, even one built from the data. The finite-class
    methods ("binomial", "hoeffding", "kl", "bentkus", "bernstein") need a grid fixed in advance.

    >>> fit_grid([1, 2, 3, 4], [0, 0, 1, 1], [0.5, 2.5, 4.5])
    GridFit(x >= 2.5, errors=0, n=4)
    """
    check_choice("direction", direction, (">=", "<=", "auto"))
    grid = read_thresholds(thresholds)
    sides: list[Side] = [">=", "<="] if direction == "auto" else [direction]
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads)
    confusions, extent = grid_confusions(sample, grid, sides)
    tp, fp, fn, _ = confusions
    tied = np.flatnonzero(fp + fn <= (fp + fn).min() * (1 + TIE * sample.weighted))
    tied = tied[tied // len(grid) == tied[0] // len(grid)]
    best = int(tied[(tp + fp)[tied].argmin()])
    side, index = divmod(best, len(grid))
    return GridFit._new(
        **count_fields(confusions[:, best].tolist(), extent, sample.pair, "error"),
        **rule_fields(sides[side], grid[index], None, native(grid.dtype)),
        index=index,
        size=len(tp),
    )
