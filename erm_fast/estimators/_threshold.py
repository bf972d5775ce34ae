"""The exact cut on another classifier's score."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import (
    MetaEstimatorMixin,
    clone,
)
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from erm_fast._inputs.exact import next_value
from erm_fast._learners.threshold.fit import fit_threshold
from erm_fast._learners.threshold.guarantee import control_threshold
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._risk.objectives import ObjectiveLike
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._base import BinaryClassifier


class ExactThresholdClassifier(MetaEstimatorMixin, BinaryClassifier):  # type: ignore[misc]
    """Cuts a classifier's score at the exact best threshold, on rows that it was not trained on.

    Give an `objective`, or one guarantee (`max_fpr`, `min_recall` or `min_precision`, at `delta`).
    `cv` is the share of rows held out for the cut, or "prefit" for a fitted `estimator`. The
    model is never refitted, since that would change the scores that the cut was chosen for.

    After `fit`, rows whose score is at least `best_threshold_` are positive; `estimator_` is the
    model, and `threshold_fit_` the fit, with its certificate, guarantee and summary.

    >>> from sklearn.linear_model import LogisticRegression
    >>> import numpy as np
    >>> X = np.arange(400).reshape(-1, 1)
    >>> model = ExactThresholdClassifier(LogisticRegression()).fit(X, X[:, 0] >= 200)
    >>> model.threshold_fit_.n, model.predict([[10], [390]])
    (100, array([False,  True]))
    """

    def __init__(
        self,
        estimator: Any,
        *,
        objective: ObjectiveLike = "error",
        max_fpr: float | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        delta: float | None = 0.05,
        cv: float | str = 0.25,
        response_method: str = "auto",
        pos_label: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.objective = objective
        self.max_fpr = max_fpr
        self.min_recall = min_recall
        self.min_precision = min_precision
        self.delta = delta
        self.cv = cv
        self.response_method = response_method
        self.pos_label = pos_label
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags

    def fit(self, X: Data, y: Data) -> Self:
        """Train the model, unless it is prefit, and choose the threshold."""
        targets = {name: getattr(self, name) for name in ("max_fpr", "min_recall", "min_precision")}
        guaranteed = any(target is not None for target in targets.values())
        if guaranteed and self.objective != "error":
            raise ValueError("objective has no effect beside a guarantee. Give only one of them.")
        if not guaranteed and self.delta != 0.05:
            raise ValueError("delta has no effect without max_fpr, min_recall or min_precision.")
        methods = "auto", "predict_proba", "decision_function"
        check_choice("response_method", self.response_method, methods)
        X, labels = self._train(X, self._read_classes(X, y))
        positive = self._positives(labels, self.pos_label)
        scores = self._scores(X)
        self.threshold_fit_: ThresholdFit = (
            control_threshold(scores, positive, delta=self.delta, **targets)
            if guaranteed
            else fit_threshold(scores, positive, objective=self.objective)
        )
        constants = {"never": math.inf, "always": -math.inf}
        self.best_threshold_ = constants.get(
            self.threshold_fit_.direction, self.threshold_fit_.threshold
        )
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _train(self, X: Data, labels: Array) -> tuple[Data, Array]:
        """Set `estimator_`, and return the rows that it has not seen."""
        if isinstance(self.cv, str) or not 0 < self.cv < 1:
            if self.cv != "prefit":
                raise ValueError(
                    f"cv must be 'prefit' or the share of rows to hold out; got {self.cv!r}. "
                    "Folds are not offered, since a refitted model would void the cut."
                )
            check_is_fitted(self.estimator)
            self.estimator_ = self.estimator
            known = np.asarray(self.estimator.classes_)
            if len(known) != 2 or not np.isin(self.classes_, known).all():
                raise ValueError(
                    f"y must hold the estimator's two classes; it has {known.tolist()}."
                )
            self.classes_ = known
            return X, labels
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, so no model can be trained.")
        X, labels = indexable(X, labels)
        # Not stratified: a certificate needs the held-out rows to be an i.i.d. sample.
        order = check_random_state(self.random_state).permutation(len(labels))
        held = np.zeros(len(labels), bool)
        held[order[: math.ceil(self.cv * len(labels))]] = True
        for label in self.classes_:
            if held[labels == label].all():
                held[np.argmax(labels == label)] = False
        if not held.any():
            raise ValueError("There are too few rows to hold any out.")
        train, cut = np.flatnonzero(~held), np.flatnonzero(held)
        self.estimator_ = clone(self.estimator).fit(_safe_indexing(X, train), labels[train])
        return _safe_indexing(X, cut), labels[cut]

    def _scores(self, X: Data) -> Array:
        """Scores that rise with the positive class."""
        model, method = self.estimator_, self.response_method
        column = model.classes_.tolist().index(self._pair.tolist()[1])
        if method == "predict_proba" or (method == "auto" and hasattr(model, "predict_proba")):
            return np.asarray(model.predict_proba(X))[:, column]
        return np.asarray(model.decision_function(X)) * (1 if column else -1)

    def predict(self, X: Data) -> Array:
        """The positive class where the score is at least `best_threshold_`."""
        check_is_fitted(self)
        return self._label(self.threshold_fit_.predict(self._scores(X)))

    def decision_function(self, X: Data) -> Array:
        """The score less the cut, signed so that it is above 0 where `classes_[1]` is predicted."""
        check_is_fitted(self)
        scores, fit = self._scores(X), self.threshold_fit_
        if fit.threshold is None:
            margins = np.full(len(scores), 1.0 if fit.direction == "always" else -1.0)
            return margins if self._pair[1] == self.classes_[1] else -margins
        if self._pair[1] == self.classes_[1]:
            return np.asarray(scores - next_value(fit.threshold, upward=False))
        return np.asarray(fit.threshold - scores)
