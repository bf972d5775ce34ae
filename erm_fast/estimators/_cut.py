"""Chooses the cut on a model's scores for rows that it has not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._learners.threshold.direction import rank_statistic, require_rising
from erm_fast._learners.threshold.fit import fit_threshold
from erm_fast._learners.threshold.guarantee import control_threshold
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.objectives import ObjectiveLike, UndefinedRisk
from erm_fast._utils.types import Array, Direction, Side
from erm_fast._values.exact import show
from erm_fast.estimators._arguments import rows_worth
from erm_fast.estimators._clearance import fit_clear_of_ties

#: Each guarantee, and the classes that it cannot do without: 0 is negative, and 1 positive.
TARGETS = {"max_fpr": (0,), "min_recall": (1,), "min_precision": (1,), "max_flag_rate": ()}


class Scored(NamedTuple):
    scores: Array
    positive: Array
    weights: Array | None
    label: Any  #: the positive one

    @staticmethod
    def pooled(parts: Sequence["Scored"]) -> "Scored":
        scores, positive, weights, labels = zip(*parts, strict=True)
        joined = None if weights[0] is None else np.concatenate(weights)
        return Scored(np.concatenate(scores), np.concatenate(positive), joined, labels[0])


class Goal(NamedTuple):
    objective: ObjectiveLike
    targets: dict[str, Any]  #: the one that stands in for the objective, or none
    delta: float | None
    direction: Side | None
    midpoint: bool = False

    def target(self) -> str | None:
        return next(iter(self.targets), None)

    def is_guaranteed(self) -> bool:
        return bool(self.targets) and self.delta is not None

    def needed_classes(self) -> tuple[int, ...]:
        return TARGETS[target] if (target := self.target()) else (0, 1)

    def cut(self, sample: Scored, method: str) -> ThresholdFit:
        learner = partial(self._upper_cut, sample)
        scores = sample.scores * -1 if self.direction == "<=" else sample.scores
        fit = fit_clear_of_ties(learner, scores, are_probabilities=method == "predict_proba")
        if self.direction != "<=" or fit.threshold is None:
            return fit
        neighbor = None if fit.neighbor is None else -fit.neighbor
        return replace(fit, direction="<=", threshold=-fit.threshold, neighbor=neighbor)

    def _upper_cut(self, sample: Scored, scores: Array) -> ThresholdFit:
        if not self.targets:
            return self._minimise(sample._replace(scores=scores), ">=")
        fit = control_threshold(
            scores, sample.positive, direction=">=", delta=self.delta, **self.targets
        )
        return replace(fit, guarantee=replace(fit.guarantee, _positive=show(sample.label)))

    def _minimise(self, sample: Scored, direction: Direction) -> ThresholdFit:
        return fit_threshold(
            sample.scores,
            sample.positive,
            direction=direction,
            objective=self.objective,
            midpoint=self.midpoint,
            sample_weight=sample.weights,
        )

    def threshold(self, fit: ThresholdFit) -> Any:
        """The fit's, or for a constant rule the infinity that has the same effect."""
        if fit.threshold is not None:
            return fit.threshold
        return -math.inf if (fit.direction == "never") == (self.direction == "<=") else math.inf

    def own_threshold(self, fold: Scored | None, method: str) -> float:
        """The threshold that one fold would choose alone, or NaN if it can choose none."""
        if fold is None or not all((fold.positive == side).any() for side in self.needed_classes()):
            return math.nan
        try:
            return float(self.threshold(self.cut(fold, method)))
        except (NotCertifiable, UndefinedRisk):
            return math.nan

    def may_point_backwards(self, sample: Scored) -> bool:
        """Whether no direction was given, and low scores might make the better rule."""
        if self.direction is not None:
            return False
        return bool(self.targets) or self._minimise(sample, "auto").direction == "<="


def require_rising_scores(sample: Scored) -> None:
    """Scores that clearly fall with their own class suggest swapped labels, so none is flipped."""
    scores, positive, weights, label = sample
    rows = (
        np.ones(len(scores)) if weights is None else weights / weights.sum() * rows_worth(weights)
    )
    ranks = np.unique(scores, return_inverse=True)[1]
    statistic = rank_statistic(*(np.bincount(ranks, rows * side) for side in (~positive, positive)))
    require_rising(statistic, f"the model's score for {show(label)}", "that label")
