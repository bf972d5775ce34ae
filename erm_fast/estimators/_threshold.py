"""The exact cut on another classifier's score."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from erm_fast._inputs.adapters.dispatch import open_frame
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._learners.threshold.uncertified import without_certificate
from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.objectives import ObjectiveLike
from erm_fast._utils.types import Array, Data, Side
from erm_fast.estimators._arguments import read_sample_weight, refuse_masked
from erm_fast.estimators._base import BinaryClassifier, one_sided
from erm_fast.estimators._cut import Goal, Scored, require_rising_scores
from erm_fast.estimators._holdout import DEFAULT_SHARE, Split, dependence, splits_of
from erm_fast.estimators._model import choose_method, classes_of, private_copy, scores_of
from erm_fast.estimators._options import check_model_and_cv, frozen_refusal, is_prefit, read_goal
from erm_fast.estimators._routing import make_router, route
from erm_fast.estimators._sample import Sample

_FOLDS = (
    "With folds, the cut is chosen on the scores of other models than the one that predicts. For "
    "a guarantee or a certificate, use one split, such as cv=0.25."
)


class ExactThresholdClassifier(MetaEstimatorMixin, BinaryClassifier):  # type: ignore[misc]
    """Cuts a classifier's score at the exact best threshold, on rows that it was not trained on.

    Give an `objective` or one guarantee. With one split, the model is not refitted, since that
    would change the scores that the cut was chosen for. A certificate or guarantee assumes that the
    held-out rows are independent draws from the population that the model will meet.

    With folds, one cut is chosen on all the out-of-fold scores, and the model is refitted on every
    row. That suits a small sample, but has no certificate and takes no guarantee.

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
    cv : float, int, "prefit", splitter or list
        The share of rows held out at random for the cut; or a number of stratified folds; or a
        splitter, or a list such as `[(train, held_out)]`, of one split or several; or "prefit" for
        a fitted `estimator`, when every row is used for the cut. A `FrozenEstimator` is not trained
        either: it is cut on every row, or on those that one split holds out.
    response_method : {"auto", "predict_proba", "decision_function"}
        The score to cut. "auto" takes the first of the two that the model has.
    direction : {">=", "<="}, optional
        The side of the cut that is positive. By default it is ">=", and a model whose scores
        clearly fall with their own class is refused.
    pos_label : optional
        The positive class; by default `classes_[1]`. Labels other than bool, {0, 1} and {−1, 1}
        need it under a guarantee, unequal costs, an F score or a callable.
    random_state : int, RandomState or None
        Chooses the held-out rows when `cv` is a share. A number of folds follows the order of the
        rows, as in scikit-learn, unless a seed other than 0 shuffles them. A splitter takes its
        own seed.

    Attributes
    ----------
    best_threshold_ : float
        Rows with at least this score are positive, or at most under `direction="<="`; infinite for
        a constant rule. It lies just clear of the held-out scores, so that rounding cannot flip
        tied rows.
    threshold_fit_ : ThresholdFit
        The cut, with its counts, certificate and summary; a `ControlledFit` under a guarantee, and
        an `UncertifiedFit` with folds or if held-out rows share a group. In it, True is the
        positive class.
    fold_thresholds_ : ndarray
        The cut that each split would choose alone, which shows how far the cut could move. It is
        NaN for a fold that can choose none, as when it lacks a class.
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
    # Older pickles lack these three.
    direction: Side | None = None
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
        cv: Any = DEFAULT_SHARE,
        response_method: str = "auto",
        direction: Side | None = None,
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
        self.direction = direction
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
        return make_router(self, trains=not is_prefit(self))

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
        goal, trains = read_goal(self), not is_prefit(self)
        check_model_and_cv(self, goal)
        refuse_masked(X, "X")
        self._check_names(X, reset=True)
        X, labels = indexable(X, self._read_classes(y))
        routed = route(self, params, trains=trains, target=goal.target())
        weights = read_sample_weight(routed.cut_weights, len(labels))
        if trains:
            self._require_trainable()
        else:
            self._adopt()
        needed_by = goal.target() or one_sided(self.objective)
        positive = self._positives(labels, self.pos_label, needed_by)
        sample = Sample(X, labels, self._pair, positive, weights, routed.model)
        splits = splits_of(self.cv, X, labels, routed.splitter, self.random_state, trains=trains)
        match list(islice(splits, 2)):
            case []:
                raise ValueError(
                    "cv gave no split. A generator serves one fit only, so use a list."
                )
            case [split]:
                fit = self._fit_split(sample, goal, split, routed.groups)
            case first:
                fit = self._fit_folds(sample, goal, chain(first, splits))
        self.threshold_fit_, self.best_threshold_ = fit, goal.threshold(fit)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _fit_split(self, sample: Sample, goal: Goal, split: Split, groups: Data) -> ThresholdFit:
        n = len(sample.labels)
        if (flaw := dependence(split, groups, n)) and goal.is_guaranteed():
            raise NotCertifiable(f"{goal.target()} cannot be guaranteed. {flaw}")
        sample.require_enough(held := sample.weighty(split.held), goal)
        if not is_prefit(self):
            self.estimator_ = sample.train(self.estimator, split.train)
        method = self._method = choose_method(self.estimator_, self.response_method)
        scored = sample.score(self.estimator_, method, held)
        if goal.may_point_backwards(scored):
            require_rising_scores(scored)
        try:
            fit = goal.cut(scored, method)
        except NotCertifiable as shortfall:
            if len(held) == n:
                raise
            raise NotCertifiable(
                f"{shortfall} The sample is the {len(held):,} rows of {n:,} that cv holds out."
            ) from None
        self.fold_thresholds_ = np.array([goal.threshold(fit)], np.float64)
        return without_certificate(fit, flaw) if flaw else fit

    def _fit_folds(self, sample: Sample, goal: Goal, splits: Iterable[Split]) -> ThresholdFit:
        if is_prefit(self):
            raise frozen_refusal("Folds have")
        if goal.is_guaranteed():
            raise NotCertifiable(f"{goal.target()} cannot be guaranteed. {_FOLDS}")
        # The refitted model gives other scores, so the held-out ones have no claim on the cut.
        goal, everyone = goal._replace(midpoint=True), np.arange(len(sample.labels))
        self.estimator_ = sample.train(self.estimator, everyone)
        method = self._method = choose_method(self.estimator_, self.response_method)
        folds: list[Scored | None] = []
        is_held = np.zeros(len(everyone), bool)
        for train, held in splits:
            is_held[rows := sample.weighty(held)] = True
            model = sample.train(self.estimator, train) if len(rows) else None
            folds.append(None if model is None else sample.score(model, method, rows))
        sample.require_enough(everyone[is_held], goal)
        scored = Scored.pooled([fold for fold in folds if fold is not None])
        if goal.may_point_backwards(scored):
            # Out of fold, even noise falls with its class: each model lacks the rows it scores.
            final = sample.score(self.estimator_, method, sample.weighty(everyone))
            require_rising_scores(final)
        self.fold_thresholds_ = np.array([goal.own_threshold(fold, method) for fold in folds])
        return without_certificate(goal.cut(scored, method), _FOLDS)

    def _check_names(self, X: Data, *, reset: bool) -> None:
        """Names that are strings are left to the model, which may pick its columns by them."""
        is_unchecked = hasattr(X, "iloc") and not all(
            isinstance(name, str) for name in getattr(X, "columns", ())
        )
        if (is_unchecked or self._column_names) and (frame := open_frame(X, "X")) is not None:
            self._check_column_names(frame.names or (), reset=reset)

    def _adopt(self) -> None:
        """Set `estimator_` to a copy of the fitted model, which its owner may go on to refit."""
        check_is_fitted(self.estimator)
        known = classes_of(self.estimator)
        if len(known) != 2 or not np.isin(self.classes_, known).all():
            raise ValueError(f"y must hold the estimator's two classes; it has {known.tolist()}.")
        # The labels keep y's type, since a model holds nullable integers and bools as floats.
        if len(self.classes_) < 2:
            typed = known.astype(self.classes_.dtype) if known.dtype.kind == "f" else known
            self.classes_ = typed if np.array_equal(typed, known) else known
        self.estimator_ = private_copy(self.estimator)

    def _require_trainable(self) -> None:
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError(
                "estimator takes a precomputed kernel or distances, whose columns are its training "
                "rows. Train it yourself, and pass cv='prefit' with the matrix between other rows "
                "and those."
            )
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, so no model can be trained.")

    def _fitted_method(self) -> str:
        return self._method or choose_method(self.estimator_, self.response_method)

    def _scores(self, X: Data, label: Any) -> Array:
        self._check_names(X, reset=False)
        return scores_of(self.estimator_, self._fitted_method(), X, label)

    def predict(self, X: Data) -> Array:
        """Predict the positive class where the score is at least `best_threshold_`.

        Under `direction="<="`, it is where the score is at most that.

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
            if self._fitted_method() == "predict_proba":
                # Log-odds keep both tails apart. Those of 0 and 1 go just past all others.
                scores = np.clip(logit(np.clip(scores, 0, 1)), -750, 750)
            sign = 1 if (fit.direction == "always") == rises else -1
            return np.asarray(sign * np.exp(sign * np.arcsinh(scores).clip(-700, 700)))
        scores = self._scores(X, self._pair[1])
        # The sign is predict's own, so that a score on the cut cannot make the two disagree.
        with np.errstate(invalid="ignore"):  # both may be infinite
            distance = abs(scores.astype(np.float64) - fit.threshold)
        distance = np.fmax(distance, np.finfo(np.float64).smallest_subnormal)
        return np.where(fit.predict(scores) == rises, distance, -distance)
