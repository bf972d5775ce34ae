"""The exact stump, as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from erm_fast._inputs.containers import as_masked, read_column
from erm_fast._learners.threshold.stump import fit_stump
from erm_fast._risk.objectives import ObjectiveLike
from erm_fast._utils.types import Array, Data, Direction
from erm_fast.estimators._base import BinaryClassifier


class StumpClassifier(BinaryClassifier):
    """The exact best single split, as `erm_fast.fit_stump` finds it. It suits AdaBoost.

    After `fit`, `stump_` is the `StumpFit`, in which True is the positive class: `pos_label`,
    or else `classes_[1]`.

    >>> StumpClassifier().fit([[1], [2], [3]], ["no", "yes", "yes"]).predict([[0], [5]]).tolist()
    ['no', 'yes']
    """

    _RESULT = "stump_"

    def __init__(
        self,
        *,
        direction: Direction = "auto",
        objective: ObjectiveLike = "error",
        midpoint: bool = False,
        pos_label: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.direction = direction
        self.objective = objective
        self.midpoint = midpoint
        self.pos_label = pos_label
        self.n_threads = n_threads

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Find the split of least weighted loss."""
        self._forget()
        features = self._features(X, reset=True)
        if sample_weight is not None:  # without its index
            sample_weight = as_masked(read_column(sample_weight, "sample_weight"))
        self.stump_ = fit_stump(
            features,
            self._positives(self._read_classes(y), self.pos_label),
            direction=self.direction,
            objective=self.objective,
            midpoint=self.midpoint,
            sample_weight=sample_weight,
            n_threads=self.n_threads,
        )
        return self

    def predict(self, X: Data) -> Array:
        """The label of each row."""
        features = self._features(X, reset=False)
        return self._label(self.stump_.predict(features))

    @property
    def feature_importances_(self) -> Array:
        """1 for the column that is split, and 0 elsewhere."""
        check_is_fitted(self)
        splits = self.stump_.threshold is not None
        return np.asarray(np.arange(self.n_features_in_) == self.stump_.feature) * float(splits)
