"""The exact cut on another classifier's score."""

import math
from copy import deepcopy
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import (
    MetaEstimatorMixin,
    clone,
    is_regressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from erm_fast._inputs.exact import next_value
from erm_fast._learners.threshold.fit import fit_threshold
from erm_fast._learners.threshold.guarantee import control_threshold
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._risk.objectives import ObjectiveLike, read_objective
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import refuse_masked, take_rows
from erm_fast.estimators._base import BinaryClassifier
from erm_fast.estimators._clearance import fit_clear_of_ties

_METHODS = "predict_proba", "decision_function"


class ExactThresholdClassifier(MetaEstimatorMixin, BinaryClassifier):  # type: ignore[misc]
    """Cuts a classifier's score at the exact best threshold, on rows that it was not trained on.

    Give an `objective`, or one guarantee (`max_fpr`, `min_recall` or `min_precision`, at `delta`).
    `cv` is the share of rows held out for the cut, or "prefit" for a fitted `estimator`, which
    is copied. A `FrozenEstimator` is always prefit. The model is never refitted, since that would
    change the scores that the cut was chosen for.

    After `fit`, rows whose score is at least `best_threshold_` are positive; `estimator_` is the
    model, and `threshold_fit_` the fit, with its certificate, guarantee and summary. The cut lies
    just clear of the scores that it was chosen on, so that rounding cannot flip tied rows.

    >>> from sklearn.linear_model import LogisticRegression
    >>> import numpy as np
    >>> X = np.arange(400).reshape(-1, 1)
    >>> model = ExactThresholdClassifier(LogisticRegression()).fit(X, X[:, 0] >= 200)
    >>> model.threshold_fit_.n, model.predict([[10], [390]])
    (100, array([False,  True]))
    """

    _RESULT = "threshold_fit_"
    #: The method whose scores were cut. Pickles from version 0.1 lack it.
    _method: str | None = None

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
        self._forget()
        _require_classifier(self.estimator)
        read_objective(self.objective)  # before any training
        targets = {name: getattr(self, name) for name in ("max_fpr", "min_recall", "min_precision")}
        guaranteed = any(target is not None for target in targets.values())
        if guaranteed and self.objective != "error":
            raise ValueError("objective has no effect beside a guarantee. Give only one of them.")
        if not guaranteed and self.delta != 0.05:
            raise ValueError("delta has no effect without max_fpr, min_recall or min_precision.")
        check_choice("response_method", self.response_method, ("auto", *_METHODS))
        refuse_masked(X, "X")
        labels = self._read_classes(y)
        if self._is_prefit():
            self._adopt()
        else:
            X, labels = self._train(X, labels)
        positive = self._positives(labels, self.pos_label)
        self._method = self._choose_method()
        learner = (
            partial(control_threshold, y=positive, delta=self.delta, **targets)
            if guaranteed
            else partial(fit_threshold, y=positive, objective=self.objective)
        )
        self.threshold_fit_: ThresholdFit = fit_clear_of_ties(
            learner, self._scores(X, self._pair[1]), are_probabilities=self._gives_probabilities()
        )
        constants = {"never": math.inf, "always": -math.inf}
        self.best_threshold_ = constants.get(
            self.threshold_fit_.direction, self.threshold_fit_.threshold
        )
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _is_prefit(self) -> bool:
        """Check `cv`, and say whether the model is used as it is."""
        if isinstance(self.cv, str) and self.cv == "prefit":
            return True
        if not isinstance(self.cv, Real) or not 0 < float(self.cv) < 1:
            raise ValueError(
                f"cv must be 'prefit' or the share of rows to hold out; got {self.cv!r}. "
                "Folds are not offered, since a refitted model would void the cut."
            )
        is_frozen = isinstance(self.estimator, FrozenEstimator)
        if is_frozen and self.cv != 0.25:
            warn(
                f"cv={self.cv} has no effect: a FrozenEstimator is not trained, so every row is "
                "used for the cut. Leave cv out."
            )
        return is_frozen

    def _adopt(self) -> None:
        """Set `estimator_` to a copy of the fitted model, which its owner may go on to refit."""
        check_is_fitted(self.estimator)
        known = _classes_of(self.estimator)
        if len(known) != 2 or not np.isin(self.classes_, known).all():
            raise ValueError(f"y must hold the estimator's two classes; it has {known.tolist()}.")
        self.classes_ = known
        try:
            self.estimator_ = deepcopy(self.estimator)
        except TypeError as error:
            self.estimator_ = self.estimator
            warn(
                f"estimator cannot be copied ({error}), so it is shared. Do not refit it: that "
                "would change these predictions and void their certificate."
            )

    def _train(self, X: Data, labels: Array) -> tuple[Data, Array]:
        """Set `estimator_`, and return the rows that it has not seen."""
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError(
                "estimator takes a precomputed kernel or distances, whose columns are its training "
                "rows. Train it yourself, and pass cv='prefit' with the matrix between other rows "
                "and those."
            )
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, so no model can be trained.")
        X, labels = indexable(X, labels)
        # Not stratified: a certificate needs the held-out rows to be an i.i.d. sample.
        order = check_random_state(self.random_state).permutation(len(labels))
        held = np.zeros(len(labels), bool)
        held[order[: math.ceil(float(self.cv) * len(labels))]] = True
        for label in self.classes_:
            if held[labels == label].all():
                held[np.argmax(labels == label)] = False
        if not held.any():
            raise ValueError("There are too few rows to hold any out.")
        train, cut = np.flatnonzero(~held), np.flatnonzero(held)
        # A clone still shares any frozen step with the caller.
        self.estimator_ = deepcopy(clone(self.estimator)).fit(take_rows(X, train), labels[train])
        return take_rows(X, cut), labels[cut]

    def _choose_method(self) -> str:
        wanted = _METHODS if self.response_method == "auto" else [self.response_method]
        for method in wanted:
            if hasattr(self.estimator_, method):
                return method
        raise TypeError(
            f"estimator has no {' or '.join(wanted)}, so {type(self.estimator_).__name__} gives no "
            f"score to cut with response_method={self.response_method!r}."
        )

    def _gives_probabilities(self) -> bool:
        return (self._method or self._choose_method()) == "predict_proba"

    def _scores(self, X: Data, label: Any) -> Array:
        """Scores that rise with the class `label`."""
        refuse_masked(X, "X")
        column = _classes_of(self.estimator_).tolist().index(label)
        if self._gives_probabilities():
            return np.asarray(self.estimator_.predict_proba(X))[:, column]
        return np.asarray(self.estimator_.decision_function(X)) * (1 if column else -1)

    def predict(self, X: Data) -> Array:
        """The positive class where the score is at least `best_threshold_`."""
        check_is_fitted(self)
        return self._label(self.threshold_fit_.predict(self._scores(X, self._pair[1])))

    def decision_function(self, X: Data) -> Array:
        """The score less the cut, signed so that it is above 0 where `classes_[1]` is predicted.

        A constant rule has no cut. Its values all have one sign, and rank rows as the model does.
        """
        check_is_fitted(self)
        fit, rises = self.threshold_fit_, self._pair[1] == self.classes_[1]
        if fit.threshold is None:
            scores = self._scores(X, self.classes_[1]).astype(np.float64)
            if self._gives_probabilities():
                # Log-odds keep both tails apart. Those of 0 and 1 go just past all others.
                scores = np.clip(logit(np.clip(scores, 0, 1)), -750, 750)
            sign = 1 if (fit.direction == "always") == rises else -1
            return np.asarray(sign * np.exp(sign * np.arcsinh(scores).clip(-700, 700)))
        scores = self._scores(X, self._pair[1])
        if rises:
            return np.asarray(scores - next_value(fit.threshold, upward=False))
        return np.asarray(fit.threshold - scores)


def _require_classifier(estimator: Any) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must be an instance of a classifier; got {estimator!r}.")
    if is_regressor(estimator):
        raise TypeError(
            f"estimator must be a classifier, but {type(estimator).__name__} is a regressor. To "
            "cut its predictions, pass them to erm_fast.fit_threshold or control_threshold."
        )


def _classes_of(model: Any) -> Array:
    if not hasattr(model, "classes_"):
        raise TypeError(
            f"estimator must be a classifier, but {type(model).__name__} has no classes_. To cut "
            "its scores, pass them to erm_fast.fit_threshold or control_threshold."
        )
    return np.asarray(model.classes_)
