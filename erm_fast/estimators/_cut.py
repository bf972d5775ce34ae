"""Chooses the cut on a model's scores for rows that it has not seen."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._learners.threshold.direction import rank_statistic, require_rising
from erm_fast._learners.threshold.fit import fit_threshold
from erm_fast._learners.threshold.guarantee import control_threshold
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._risk.objectives import ObjectiveLike
from erm_fast._utils.types import Array, Side
from erm_fast.estimators._arguments import rows_worth
from erm_fast.estimators._clearance import fit_clear_of_ties

#: Each guarantee, and the classes that it cannot do without: 0 is negative, and 1 positive.
TARGETS = {"max_fpr": (0,), "min_recall": (1,), "min_precision": (1,), "max_flag_rate": ()}


class Scored(NamedTuple):
    scores: Array
    positive: Array
    weights: Array | None


class Goal(NamedTuple):
    objective: ObjectiveLike
    targets: dict[str, Any]  #: the one that stands in for the objective, or none
    delta: float | None
    side: Side
    are_probabilities: bool

    def threshold(self, fit: ThresholdFit) -> Any:
        """The fit's, or for a constant rule the infinity that has the same effect."""
        if fit.threshold is not None:
            return fit.threshold
        return math.inf if (fit.direction == "never") == (self.side == ">=") else -math.inf

    def cut(self, sample: Scored) -> ThresholdFit:
        learner = partial(self._upper_cut, sample)
        scores = sample.scores if self.side == ">=" else sample.scores * -1
        fit = fit_clear_of_ties(learner, scores, are_probabilities=self.are_probabilities)
        if self.side == ">=" or fit.threshold is None:
            return fit
        neighbor = None if fit.neighbor is None else -fit.neighbor
        return replace(fit, direction="<=", threshold=-fit.threshold, neighbor=neighbor)

    def _upper_cut(self, sample: Scored, scores: Array) -> ThresholdFit:
        _, y, weights = sample
        if self.targets:
            return control_threshold(scores, y, direction=">=", delta=self.delta, **self.targets)
        return fit_threshold(
            scores, y, direction=">=", objective=self.objective, sample_weight=weights
        )

    def may_gain_by_reversal(self, sample: Scored) -> bool:
        if self.targets:
            return True
        scores, y, weights = sample
        either = fit_threshold(
            scores, y, direction="auto", objective=self.objective, sample_weight=weights
        )
        return either.direction == "<="


def require_rising_scores(sample: Scored, label: Any) -> None:
    """Scores that clearly fall with their own class suggest swapped labels, so none is flipped."""
    scores, positive, weights = sample
    rows = (
        np.ones(len(scores)) if weights is None else weights / weights.sum() * rows_worth(weights)
    )
    ranks = np.unique(scores, return_inverse=True)[1]
    statistic = rank_statistic(*(np.bincount(ranks, rows * side) for side in (~positive, positive)))
    require_rising(statistic, f"the model's score for {label!r}", "that label")
