"""The exact cut on another classifier's score."""

import math
import reprlib
from copy import deepcopy
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit
from sklearn.base import (
    MetaEstimatorMixin,
    clone,
    is_regressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags, indexable
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from erm_fast._inputs.exact import next_value
from erm_fast._learners.threshold.fit import fit_threshold
from erm_fast._learners.threshold.guarantee import control_threshold
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._risk.objectives import ObjectiveLike, read_objective
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import read_sample_weight, refuse_masked, take_params, take_rows
from erm_fast.estimators._base import BinaryClassifier
from erm_fast.estimators._clearance import fit_clear_of_ties
from erm_fast.estimators._holdout import check_cv, given_split, random_split
from erm_fast.estimators._routing import Routed, make_router, route

_METHODS = "predict_proba", "decision_function"
_TARGETS = "max_fpr", "min_recall", "min_precision", "max_flag_rate"
#: With fewer held-out rows of a class, each one moves that class's rate by over a tenth.
_ENOUGH_ROWS = 10


class ExactThresholdClassifier(MetaEstimatorMixin, BinaryClassifier):  # type: ignore[misc]
    """Cuts a classifier's score at the exact best threshold, on rows that it was not trained on.

    Give an `objective` or one guarantee. The model is never refitted, since that would change the
    scores that the cut was chosen for. A certificate or guarantee assumes that the held-out rows
    are independent draws from the population that the model will meet.

    Parameters
    ----------
    estimator : classifier
        A model with `predict_proba` or `decision_function`. It is copied.
    objective : str, Cost, FBeta or callable
        What to minimise, as in `erm_fast.fit_threshold`.
    max_fpr : float, optional
        Guarantee that at most this share of negatives is flagged.
    min_recall : float, optional
        Guarantee that at least this share of positives is flagged.
    min_precision : float, optional
        Guarantee that at least this share of flagged rows is positive.
    max_flag_rate : float, optional
        Guarantee that at most this share of all rows is flagged: an alert budget.
    delta : float or None
        The chance that the guarantee may fail. None meets the target on the held-out rows only.
    cv : float, "prefit", splitter or list
        The share of rows held out at random for the cut; or a splitter that yields one split, or
        `[(train, held_out)]`; or "prefit" for a fitted `estimator`, when every row is used for the
        cut. A `FrozenEstimator` is always prefit.
    response_method : {"auto", "predict_proba", "decision_function"}
        The score to cut. "auto" takes the first of the two that the model has.
    pos_label : optional
        The positive class; by default `classes_[1]`.
    random_state : int, RandomState or None
        Chooses the held-out rows when `cv` is a share.

    Attributes
    ----------
    best_threshold_ : float
        Rows with at least this score are positive; infinite for a constant rule. It lies just
        clear of the held-out scores, so that rounding cannot flip tied rows.
    threshold_fit_ : ThresholdFit
        The cut, with its counts, certificate and summary; a `ControlledFit` under a guarantee. In
        it, True is the positive class.
    estimator_ : classifier
        The fitted model.
    classes_ : ndarray
        The two labels.
    n_features_in_ : int
        The model's, if it has one.
    feature_names_in_ : ndarray
        The model's, if it has them.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import numpy as np
    >>> X = np.arange(400).reshape(-1, 1)
    >>> model = ExactThresholdClassifier(LogisticRegression()).fit(X, X[:, 0] >= 200)
    >>> model.threshold_fit_.n, model.predict([[10], [390]])
    (100, array([False,  True]))
    """

    _RESULT = "threshold_fit_"
    # Pickles from version 0.1 lack these two.
    max_flag_rate: float | None = None
    _method: str | None = None  #: the method whose scores were cut
    #: Tells scikit-learn that the cut itself can use this one of `fit`'s keywords.
    __metadata_request__fit: ClassVar = {"sample_weight": None}

    def __init__(
        self,
        estimator: Any,
        *,
        objective: ObjectiveLike = "error",
        max_fpr: float | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        max_flag_rate: float | None = None,
        delta: float | None = 0.05,
        cv: Any = 0.25,
        response_method: str = "auto",
        pos_label: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.objective = objective
        self.max_fpr = max_fpr
        self.min_recall = min_recall
        self.min_precision = min_precision
        self.max_flag_rate = max_flag_rate
        self.delta = delta
        self.cv = cv
        self.response_method = response_method
        self.pos_label = pos_label
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn where `fit`'s keywords can go.

        Returns
        -------
        MetadataRouter
            Routes to the model's `fit`, the splitter's `split`, and the cut.

        Examples
        --------
        >>> from sklearn.model_selection import GroupShuffleSplit
        >>> from sklearn.naive_bayes import GaussianNB
        >>> model = ExactThresholdClassifier(GaussianNB(), cv=GroupShuffleSplit(n_splits=1))
        >>> model.get_metadata_routing().consumes("fit", ["groups"])
        {'groups'}
        """
        return make_router(self, trains=not self._is_prefit())

    def fit(self, X: Data, y: Data, **params: Any) -> Self:
        """Train the model, unless it is prefit, and choose the threshold.

        It warns if a class has under 10 held-out rows, unless the cut has a guarantee.

        Parameters
        ----------
        X : array, sparse matrix or dataframe with n rows
            Whatever the model takes.
        y : array of shape (n,)
            Labels of two classes.
        **params
            `sample_weight` weighs the rows for the model and for the cut; a guarantee refuses it.
            `groups` goes to the splitter. The rest go to the model's `fit`, and any of length n is
            cut down to the training rows. Under metadata routing, each goes where it is requested.

        Returns
        -------
        ExactThresholdClassifier
            This estimator, fitted.

        Examples
        --------
        >>> from sklearn.model_selection import GroupShuffleSplit
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = [[i % 10] for i in range(400)], [i % 10 > 4 for i in range(400)]
        >>> by_site = GroupShuffleSplit(n_splits=1, test_size=1, random_state=0)
        >>> model = ExactThresholdClassifier(GaussianNB(), cv=by_site)
        >>> model.fit(X, y, groups=[i // 80 for i in range(400)]).threshold_fit_.n
        80
        """
        self._forget()
        self._check_options()
        refuse_masked(X, "X")
        labels = self._read_classes(y)
        target = next(iter(self._targets()), None)
        routed = route(self, params, trains=not self._is_prefit(), target=target)
        weights = read_sample_weight(routed.cut_weights, len(labels))
        if self._is_prefit():
            self._adopt()
        else:
            X, held = self._train(X, labels, routed)
            labels, weights = labels[held], None if weights is None else weights[held]
        positive = self._positives(labels, self.pos_label)
        self._method = self._choose_method()
        self.threshold_fit_ = self._cut(self._scores(X, self._pair[1]), positive, weights)
        constants = {"never": math.inf, "always": -math.inf}
        self.best_threshold_ = constants.get(
            self.threshold_fit_.direction, self.threshold_fit_.threshold
        )
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _targets(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TARGETS if getattr(self, name) is not None}

    def _is_guaranteed(self) -> bool:
        return bool(self._targets()) and self.delta is not None

    def _is_prefit(self) -> bool:
        is_declared = isinstance(self.cv, str) and self.cv == "prefit"
        return is_declared or isinstance(self.estimator, FrozenEstimator)

    def _check_options(self) -> None:
        """Before any training."""
        _require_classifier(self.estimator)
        read_objective(self.objective)
        if self._targets() and self.objective != "error":
            raise ValueError("objective has no effect beside a guarantee. Give only one of them.")
        if not self._targets() and self.delta != 0.05:
            raise ValueError(f"delta has no effect without one of {', '.join(_TARGETS)}.")
        check_choice("response_method", self.response_method, ("auto", *_METHODS))
        check_cv(self.cv)
        if isinstance(self.estimator, FrozenEstimator) and self.cv not in (0.25, "prefit"):
            warn(
                f"cv={reprlib.repr(self.cv)} has no effect: a FrozenEstimator is not trained, so "
                "every row is used for the cut. Leave cv out."
            )
        elif self.random_state not in (0, None) and getattr(self.cv, "random_state", 0) is None:
            warn("random_state does not seed cv's splitter. Give the splitter its own.")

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

    def _train(self, X: Data, labels: Array, routed: Routed) -> tuple[Data, Array]:
        """Set `estimator_`, and return the rows that it has not seen, and their positions."""
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError(
                "estimator takes a precomputed kernel or distances, whose columns are its training "
                "rows. Train it yourself, and pass cv='prefit' with the matrix between other rows "
                "and those."
            )
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, so no model can be trained.")
        X, labels = indexable(X, labels)
        if isinstance(self.cv, Real):
            train, held = random_split(float(self.cv), labels, self.random_state)
        else:
            train, held = given_split(self.cv, X, labels, routed.splitter)
        if self._is_guaranteed() and "groups" in routed.splitter:
            _warn_of_shared_groups(np.asarray(routed.splitter["groups"])[held])
        # A clone still shares any frozen step with the caller.
        self.estimator_ = deepcopy(clone(self.estimator)).fit(
            take_rows(X, train), labels[train], **take_params(routed.model, train, len(labels))
        )
        return take_rows(X, held), held

    def _cut(self, scores: Array, positive: Array, weights: Array | None) -> ThresholdFit:
        # A row of no weight is absent, so it must not move the cut's margin either.
        if weights is not None:
            check_consistent_length(scores, weights)
            if not (used := weights > 0).any():
                raise ValueError("sample_weight is zero on every held-out row.")
            scores, positive, weights = scores[used], positive[used], weights[used]
        # A guarantee allows for the size of the sample, or is refused.
        if not self._is_guaranteed():
            self._warn_if_too_few(positive)
        learner = (
            partial(control_threshold, y=positive, delta=self.delta, **self._targets())
            if self._targets()
            else partial(fit_threshold, y=positive, objective=self.objective, sample_weight=weights)
        )
        return fit_clear_of_ties(learner, scores, are_probabilities=self._gives_probabilities())

    def _warn_if_too_few(self, positive: Array) -> None:
        counts = np.bincount(positive, minlength=2)
        if counts.min() < _ENOUGH_ROWS:
            warn(
                f"Only {counts.min()} of the {len(positive):,} held-out rows have the label "
                f"{self._pair.tolist()[counts.argmin()]!r}, too few to choose a cut well. Hold out "
                f"more rows, so that each class has at least {_ENOUGH_ROWS}."
            )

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
        """Predict the positive class where the score is at least `best_threshold_`.

        Parameters
        ----------
        X : array, sparse matrix or dataframe with m rows
            Whatever the model takes.

        Returns
        -------
        ndarray of shape (m,)
            One of `classes_` for each row.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = [[i] for i in range(200)], ["no"] * 100 + ["yes"] * 100
        >>> ExactThresholdClassifier(GaussianNB()).fit(X, y).predict([[10], [190]]).tolist()
        ['no', 'yes']
        """
        check_is_fitted(self)
        return self._label(self.threshold_fit_.predict(self._scores(X, self._pair[1])))

    def decision_function(self, X: Data) -> Array:
        """The score less the cut, signed so that it is above 0 where `classes_[1]` is predicted.

        A constant rule has no cut. Its values all have one sign, and rank rows as the model does.

        Parameters
        ----------
        X : array, sparse matrix or dataframe with m rows
            Whatever the model takes.

        Returns
        -------
        ndarray of shape (m,)
            A score for each row.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = [[i] for i in range(200)], ["no"] * 100 + ["yes"] * 100
        >>> ExactThresholdClassifier(GaussianNB()).fit(X, y).decision_function([[10], [190]]) > 0
        array([False,  True])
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


def _warn_of_shared_groups(groups: Array) -> None:
    if (count := len(np.unique(groups))) < len(groups):
        warn(
            f"The guarantee counts the {len(groups):,} held-out rows as independent, but they come "
            f"from {count:,} groups. If the rows of a group are alike, it fails more often than "
            "delta. To be sure of it, hold out one row of each group, with cv=[(train, held_out)]."
        )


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
