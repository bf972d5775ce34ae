"""One cut of a numeric or a survival outcome."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np

from erm_fast._inputs import points
from erm_fast._learners.split.null import (
    REPEATS,
    DeferredNull,
    Null,
    counted_rows,
    pvalue_of,
    read_shuffling,
    require_counts,
)
from erm_fast._learners.split.scores import ScoreKind
from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Fit, Limits, Measure
from erm_fast._results.record import require
from erm_fast._results.rule_model import Region, Regions, RuleModel, Variable, intervals
from erm_fast._utils.types import ORDERED, Array, Data
from erm_fast._values.exact import on_side
from erm_fast._values.scales import (
    SavedScale,
    lies_on,
    load_scale,
    one_value,
    order_note,
    show_on,
    to_rank,
)

_NULL_FIELDS = "_distinct_scores", "_score_counts", "_cuts"
_LOSSES = {"values": "squared", "ranks": "squared rank", "logrank": "squared log-rank score"}


class SplitFit(AxisParallel, Fit):
    """The cut that divides the rows into a low group, and a high one with x >= `threshold`.

    Its `empirical_risk` is the mean squared error in the scores. That loss is unbounded, so it has
    a p-value and no certificate. It keeps the scores, unpaired with x, and is saved with them.

    Attributes
    ----------
    threshold
        The least value of the high group, or with `midpoint` a value halfway across the gap.
    neighbor
        The greatest value of the low group, which is what R's maxstat calls the cut.
    statistic
        How many standard deviations a group's total score lies from what chance would give. The
        search inflates it, so judge it by `pvalue`.
    counts
        The rows in the low and in the high group; with weights, their totals.
    hazard_ratio
        Cox's, of the high group against the low, with Efron's ties; or None for numbers. The
        search exaggerates it: `report_split` corrects that. It is 0 or infinite if one group has
        every event at which both were at risk, and NaN if there is no such event.
    scores
        What was split: "values", "ranks" or "logrank".
    min_share
        The least share of the rows that a group could have.

    Examples
    --------
    >>> fit = fit_split([1, 2, 3, 4], [1.0, 2.0, 7.0, 9.0])
    >>> fit.counts, fit.means, fit.predict([0, 10])
    ((2, 2), (1.5, 8.0), array([1.5, 8. ]))
    """

    threshold: Any
    neighbor: Any
    statistic: float
    counts: tuple[int | float, ...]
    hazard_ratio: Any
    scores: ScoreKind
    min_share: float
    _means: tuple[float, ...]
    _scale: SavedScale
    _null: Any  #: a `Null`, or a `DeferredNull`

    @property
    def means(self) -> tuple[float, ...] | None:
        """The mean of y in the low and in the high group, or None for survival."""
        return self._means or None

    def is_high(self, x: Data) -> Any:
        """The mask of the rows in the high group. Lazy for Dask input.

        Parameters
        ----------
        x
            The new values. None may be missing.
        """
        return points.apply(self._is_high, x, np.dtype(bool))

    def predict(self, x: Data) -> Any:
        """The mean of y in each row's group. Lazy for Dask input.

        Parameters
        ----------
        x
            The new values. None may be missing.
        """
        require_means(self.scores)
        return points.apply(self._predict, x, np.dtype(float))

    def pvalue(
        self,
        repeats: int = REPEATS,
        seed: int = 0,
        *,
        weights_are_counts: bool = False,
        progress: bool = False,
        n_threads: int | None = None,
    ) -> float:
        """The chance of a cut this good if x were independent of the outcome, censoring included.

        Each shuffle of the scores is searched again, so it pays for the choice of the cut. It does
        not pay for a choice of column, as `SplitTable.pvalues` does.

        Parameters
        ----------
        repeats
            The number of shuffles. The least p-value is 1 / (`repeats` + 1).
        seed
            Fixes the shuffles.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        progress
            Shows a progress bar.
        n_threads
            The most threads to use.

        Examples
        --------
        >>> fit_split(range(40), [0] * 20 + [1] * 20).pvalue(999)
        0.001
        """
        shuffling = read_shuffling(repeats, seed, progress, n_threads)
        require_counts(self._total_weight, self._whole_weights, weights_are_counts)
        return pvalue_of(self.statistic, self._sorted_null().maxima(self.min_share, shuffling))

    def __repr__(self) -> str:
        effect = f"hazard_ratio={self.hazard_ratio or 0:.4g}"
        if self._means:
            effect = "means=({:.6g}, {:.6g})".format(*self._means)
        return f"SplitFit({self._rule('x')}, {effect}, n={self.n})"

    def _rule(self, variable: str, sign: str = ">=") -> str:
        scale = load_scale(self._scale)
        return f"{variable} {sign} {show_on(self.threshold, scale)}{order_note(scale)}"

    @cached_property
    def _cut(self) -> Any:
        """The threshold, as a rank if there are levels."""
        return to_rank(self.threshold, load_scale(self._scale))

    def _is_high(self, x: Data) -> Array:
        values = points.read_points(x, np.array([self._cut]), load_scale(self._scale))
        return on_side(values, ">=", self._cut)

    def _predict(self, x: Data) -> Array:
        return np.take(self._means, self._is_high(x).view(np.uint8))

    def _model(self) -> RuleModel:
        require_means(self.scores)
        sides = zip(intervals(np.array([self._cut])), self._means, strict=True)
        return RuleModel(
            [Variable(0, self._cut.dtype, load_scale(self._scale))],
            Regions([Region(conditions, np.float64(mean)) for conditions, mean in sides]),
            is_regression=True,
        )

    def _sorted_null(self) -> Null:
        return self._null.null if isinstance(self._null, DeferredNull) else self._null

    def _measure(self) -> Measure:
        return Measure(_LOSSES[self.scores], None)

    def _methods(self) -> tuple[str, ...]:
        return ("none",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        raise NotCertifiable(
            "Squared error is unbounded, so no sample limits its mean. pvalue() tests whether the "
            "groups differ, and report_split corrects their difference for the search."
        )

    @classmethod
    def _saved_types(cls) -> dict[str, Any]:
        plain = {name: hint for name, hint in cls._types.items() if name != "_null"}
        return plain | dict.fromkeys(_NULL_FIELDS, Array)

    def _saved_values(self) -> dict[str, Any]:
        return super()._saved_values() | dict(zip(_NULL_FIELDS, self._sorted_null(), strict=True))

    @classmethod
    def _from_saved(cls, values: dict[str, Any]) -> Self:
        null = Null(*map(values.pop, _NULL_FIELDS))
        return cls(**values, _null=null)

    def _check(self) -> None:
        super()._check()
        scale = load_scale(self._scale)
        for value in self.threshold, self.neighbor:
            known = isinstance(value, np.generic | str | bytes) and lies_on(one_value(value), scale)
            require(known, "its threshold is of the wrong type")
        neighbor = to_rank(self.neighbor, scale)
        require(neighbor.dtype.kind in ORDERED, "its values have no order")
        require(neighbor.dtype == self._cut.dtype and neighbor < self._cut, "its cut is wrong")
        require(0 <= self.min_share <= 0.5, "its min_share is out of range")
        require(0 <= self.statistic < math.inf, "its statistic is out of range")
        require(self.empirical_risk >= 0, "its risk is negative")
        adds_up = len(self.counts) == 2 and math.isclose(sum(self.counts), self._mass())
        require(adds_up and min(self.counts) >= 0, "its counts are wrong")
        if self.scores == "logrank":
            is_ratio = type(self.hazard_ratio) in (int, float) and not self.hazard_ratio < 0
            require(is_ratio and not self._means, "its hazard ratio is wrong")
        else:
            are_means = len(self._means) == 2 and all(map(math.isfinite, self._means))
            require(are_means and self.hazard_ratio is None, "its means are wrong")
        total = counted_rows(self.n, self._total_weight, self._whole_weights)
        self._sorted_null().check(total, self.min_share)


def require_means(scores: ScoreKind) -> None:
    if scores == "logrank":
        raise TypeError(
            "A split predicts each group's mean, which a censored outcome does not have. is_high "
            "gives each row's group, and report_split their survival."
        )
