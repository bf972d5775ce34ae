"""scikit-learn estimators for two classes. Needs the [sklearn] extra."""

import math
from typing import Any, Self

import numpy as np

from ._control import control_threshold
from ._cut import ThresholdFit
from ._extras import missing_extra
from ._gate.containers import check_indexes, frame_columns, read_table
from ._gate.exact import next_value
from ._objectives import Objective
from ._options import check_choice, read_probability
from ._segments import segment_path
from ._srm import srm
from ._stump import fit_stump
from ._threshold import fit_threshold
from ._types import Array, Data, Direction

try:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        MetaEstimatorMixin,
        OneToOneFeatureMixin,
        TransformerMixin,
        clone,
    )
    from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise missing_extra("estimators", "scikit-learn", "sklearn") from error

__all__ = ["ExactThresholdClassifier", "SegmentClassifier", "StumpClassifier"]


class _Binary(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    classes_: Array

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _read_classes(self, X: Data, y: Data) -> Array:
        """Set `classes_`, and return y as an array."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        check_indexes(X=X, y=y)
        labels: Array = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported; y holds {len(self.classes_)} classes."
            )
        return labels

    def _positives(self, labels: Array, pos_label: Any) -> Array:
        """Set the (negative, positive) pair, and return the mask of positives."""
        known = self.classes_.tolist()
        if pos_label is not None and pos_label not in known:
            raise ValueError(f"pos_label={pos_label!r} is not one of the labels in y: {known}.")
        index = -1 if pos_label is None else known.index(pos_label)
        self._pair = self.classes_[[0, -1] if index else [-1, 0]]
        return np.asarray(labels == self._pair[1])

    def _label(self, flagged: Array) -> Array:
        return self._pair[flagged.astype(np.intp)]

    def _features(self, X: Data, *, reset: bool) -> Data:
        """X, checked as scikit-learn expects. A frame is kept, as one array would round it."""
        if not reset:
            check_is_fitted(self)
        checked = validate_data(self, X, reset=reset)
        return checked if frame_columns(X) is None else X


class StumpClassifier(_Binary):
    """The exact best single split, as `erm_fast.fit_stump` finds it. It suits AdaBoost.

    After `fit`, `stump_` is the `StumpFit`, in which True is the positive class: `pos_label`,
    or else `classes_[1]`.

    >>> StumpClassifier().fit([[1], [2], [3]], ["no", "yes", "yes"]).predict([[0], [5]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        *,
        direction: Direction = "auto",
        objective: Objective = "error",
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
        features = self._features(X, reset=True)
        self.stump_ = fit_stump(
            features,
            self._positives(self._read_classes(X, y), self.pos_label),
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


class SegmentClassifier(OneToOneFeatureMixin, TransformerMixin, _Binary):  # type: ignore[misc]
    """Bins each column, with the number of cuts chosen by SRM, and predicts from the best column.

    `transform` gives each value's bin. After `fit`, `results_` holds each column's `SRMResult`,
    at `delta` divided by the number of columns; `feature_` is the column with the smallest
    certificate, `certificate_` is that certificate, and `cuts_` holds its cuts.

    >>> X = np.arange(300).reshape(-1, 1)
    >>> model = SegmentClassifier().fit(X, (X[:, 0] >= 100) & (X[:, 0] < 200))
    >>> model.cuts_, model.transform([[5], [150], [250]]).ravel()
    (array([100, 200]), array([0, 1, 2]))
    """

    def __init__(
        self, *, max_cuts: int = 32, delta: float = 0.05, n_threads: int | None = None
    ) -> None:
        self.max_cuts = max_cuts
        self.delta = delta
        self.n_threads = n_threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _columns(self, X: Data, *, reset: bool) -> list[Array]:
        return [column.values for column in read_table(self._features(X, reset=reset), "X")[0]]

    def fit(self, X: Data, y: Data) -> Self:
        """Choose each column's cuts."""
        columns = self._columns(X, reset=True)
        positive = self._positives(self._read_classes(X, y), None)
        share = read_probability("delta", self.delta) / len(columns)
        self.results_ = [
            srm(
                segment_path(x, positive, max_cuts=self.max_cuts, n_threads=self.n_threads),
                delta=share,
            )
            for x in columns
        ]
        self.feature_ = int(np.argmin([result.certificate.upper for result in self.results_]))
        best: Any = self.results_[self.feature_]
        self.certificate_ = best.certificate._at(self.delta)
        self.cuts_: Array = best.fit.cuts
        return self

    def predict(self, X: Data) -> Array:
        """The label of each row's segment in the best column."""
        column = self._columns(X, reset=False)[self.feature_]
        fit: Any = self.results_[self.feature_].fit
        return self._label(fit.predict(column))

    def transform(self, X: Data) -> Array:
        """The bin of every value, counted from 0 within its column."""
        columns = self._columns(X, reset=False)
        fits: list[Any] = [result.fit for result in self.results_]
        return np.column_stack([fit.bins(x) for fit, x in zip(fits, columns, strict=True)])


class ExactThresholdClassifier(MetaEstimatorMixin, _Binary):  # type: ignore[misc]
    """Cuts a classifier's score at the exact best threshold, on rows that it was not trained on.

    Give an `objective`, or one guarantee (`max_fpr`, `min_recall` or `min_precision`, at `delta`).
    `cv` is the share of rows held out for the cut, or "prefit" for a fitted `estimator`. The
    model is never refitted, since that would change the scores that the cut was chosen for.

    After `fit`, rows whose score is at least `best_threshold_` are positive; `estimator_` is the
    model, and `threshold_fit_` the fit, with its certificate, guarantee and summary.

    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.arange(400).reshape(-1, 1)
    >>> model = ExactThresholdClassifier(LogisticRegression()).fit(X, X[:, 0] >= 200)
    >>> model.threshold_fit_.n, model.predict([[10], [390]])
    (100, array([False,  True]))
    """

    def __init__(
        self,
        estimator: Any,
        *,
        objective: Objective = "error",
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
