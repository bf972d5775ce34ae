"""All that the wrapper was given to fit, from which it trains and scores chosen rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from erm_fast._results.certificate import NotCertifiable
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import take_params, take_rows
from erm_fast.estimators._cut import Goal, Scored
from erm_fast.estimators._model import private_copy, scores_of

#: With fewer held-out rows of a class, each one moves that class's rate by over a tenth.
_ENOUGH_ROWS = 10


class Sample(NamedTuple):
    X: Data
    labels: Array
    pair: Array  #: the negative and the positive label
    positive: Array
    weights: Array | None  #: for the cut
    model_params: dict[str, Any]

    def train(self, estimator: Any, rows: Array) -> Any:
        # A clone still shares any frozen step with the caller.
        model = private_copy(clone(estimator))
        params = take_params(self.model_params, rows, len(self.labels))
        model.fit(self._features(rows), self.labels[rows], **params)
        return model

    def score(self, model: Any, method: str, rows: Array) -> Scored:
        scores = scores_of(model, method, self._features(rows), self.pair[1])
        weights = None if self.weights is None else self.weights[rows]
        return Scored(scores, self.positive[rows], weights, self.pair[1])

    def _features(self, rows: Array) -> Data:
        is_whole = np.array_equal(rows, np.arange(len(self.labels)))
        return self.X if is_whole else take_rows(self.X, rows)

    def weighty(self, rows: Array) -> Array:
        """A row of no weight is absent, so it must not move the cut's margin either."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def require_enough(self, held: Array, goal: Goal) -> None:
        """Checks each class's count among these distinct rows, in words that say "held-out"."""
        if not len(held):
            raise ValueError("sample_weight is zero on every held-out row.")
        counts, pair = np.bincount(self.positive[held], minlength=2), self.pair.tolist()
        rows = f"{len(held):,} held-out rows" + " of nonzero weight" * (self.weights is not None)
        can_fold = len(held) < len(self.labels) and not goal.is_guaranteed()
        remedy = "Add rows" + ", or use them all with folds, such as cv=5" * can_fold
        # scikit-learn's checks require the default call to fit a toy sample. It gets the warning.
        is_toy = not goal.targets and goal.objective == "error" and len(held) <= _ENOUGH_ROWS
        for side in goal.needed_classes():
            if not (counts[side] or is_toy):
                raise (NotCertifiable if goal.targets else ValueError)(
                    f"None of the {rows} has the label {pair[side]!r}, so no cut can be chosen. "
                    f"It is on {np.count_nonzero(self.positive == side):,} of the "
                    f"{len(self.labels):,} rows in y. {remedy}."
                )
        # A guarantee allows for the size of the sample, or is refused.
        if counts.min() < _ENOUGH_ROWS and not goal.is_guaranteed():
            warn(
                f"Only {counts.min()} of the {rows} have the label {pair[counts.argmin()]!r}. A "
                f"steady cut takes at least {_ENOUGH_ROWS} of each class. {remedy}."
            )
