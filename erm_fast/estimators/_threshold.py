"""The exact cut on another classifier's score."""

import reprlib
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.utils import get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from erm_fast._inputs.containers import frame_columns
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._learners.threshold.uncertified import without_certificate
from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.objectives import ObjectiveLike, read_objective
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data, Side
from erm_fast.estimators._arguments import read_sample_weight, refuse_masked, take_params, take_rows
from erm_fast.estimators._base import BinaryClassifier, one_sided
from erm_fast.estimators._cut import TARGETS, Goal, Scored, require_rising_scores
from erm_fast.estimators._holdout import Split, check_cv, dependence, given_split, random_split
from erm_fast.estimators._model import (
    METHODS,
    choose_method,
    classes_of,
    private_copy,
    require_classifier,
    scores_of,
)
from erm_fast.estimators._routing import Routed, make_router, route

_DEFAULT_SHARE = 0.25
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
        cut. A `FrozenEstimator` is not trained either: it is cut on every row, or on those that a
        splitter or list holds out.
    response_method : {"auto", "predict_proba", "decision_function"}
        The score to cut. "auto" takes the first of the two that the model has.
    direction : {">=", "<="}, optional
        The side of the cut that is positive. By default it is ">=", and a model whose scores
        clearly fall with their own class is refused.
    pos_label : optional
        The positive class; by default `classes_[1]`. Labels other than bool, {0, 1} and {−1, 1}
        need it under a guarantee, unequal costs, an F score or a callable.
    random_state : int, RandomState or None
        Chooses the held-out rows when `cv` is a share. A splitter takes its own.

    Attributes
    ----------
    best_threshold_ : float
        Rows with at least this score are positive, or at most under `direction="<="`; infinite for
        a constant rule. It lies just clear of the held-out scores, so that rounding cannot flip
        tied rows.
    threshold_fit_ : ThresholdFit
        The cut, with its counts, certificate and summary; a `ControlledFit` under a guarantee, and
        an `UncertifiedFit` if held-out rows share a group. In it, True is the positive class.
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
        cv: Any = _DEFAULT_SHARE,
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
        return make_router(self, trains=not self._is_prefit())

    def fit(self, X: Data, y: Data, **params: Any) -> Self:
        """Train the model, unless it is prefit, and choose the threshold.

        Without a guarantee, it warns if a class has under 10 held-out rows, and refuses none.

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
        self._check_names(X, reset=True)
        X, labels = indexable(X, self._read_classes(y))
        target, trains = next(iter(self._targets()), None), not self._is_prefit()
        routed = route(self, params, trains=trains, target=target)
        weights = read_sample_weight(routed.cut_weights, len(labels))
        if trains:
            self._require_trainable()
        else:
            self._adopt()
        positive = self._positives(labels, self.pos_label, target or one_sided(self.objective))
        split = self._split(X, labels, routed)
        if (flaw := dependence(split, routed.groups, len(labels))) and self._is_guaranteed():
            raise NotCertifiable(f"{target} cannot be guaranteed. {flaw}")
        held = self._weighty(split.held, positive, weights)
        if trains:
            self.estimator_ = self._train(X, labels, routed, split.train)
        self._method = choose_method(self.estimator_, self.response_method)
        fit = self._cut(self._score(self.estimator_, X, positive, weights, held), len(labels))
        self.threshold_fit_ = without_certificate(fit, flaw) if flaw else fit
        self.best_threshold_ = self._goal().threshold(fit)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _targets(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in TARGETS if getattr(self, name) is not None}

    def _goal(self) -> Goal:
        side = self.direction or ">="
        return Goal(self.objective, self._targets(), self.delta, side, self._gives_probabilities())

    def _is_guaranteed(self) -> bool:
        return bool(self._targets()) and self.delta is not None

    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) or isinstance(self.estimator, FrozenEstimator)

    def _check_options(self) -> None:
        """Before any training."""
        require_classifier(self.estimator)
        read_objective(self.objective)
        targets = self._targets()
        if len(targets) > 1:
            raise ValueError(f"Give exactly one of {' and '.join(targets)}.")
        if targets and self.objective != "error":
            raise ValueError("objective has no effect beside a guarantee. Give only one of them.")
        if not targets and self.delta != 0.05:
            raise ValueError(f"delta has no effect without one of {', '.join(TARGETS)}.")
        check_choice("response_method", self.response_method, ("auto", *METHODS))
        if self.direction is not None:
            check_choice("direction", self.direction, (">=", "<="))
        self._check_cv()

    def _check_cv(self) -> None:
        check_cv(self.cv)
        is_number, shown = isinstance(self.cv, Real), f"cv={reprlib.repr(self.cv)}"
        if is_number and self._is_prefit() and self.cv != _DEFAULT_SHARE:
            raise ValueError(
                f"{shown} has no effect: a FrozenEstimator is not trained. Leave cv out to cut it "
                "on every row, or name the rows that it has not seen with cv=[(train, held_out)]."
            )
        if self.random_state not in (0, None) and (self._is_prefit() or not is_number):
            raise ValueError(
                "random_state has no effect beside a prefit model, a splitter or a list of rows. "
                "Leave it out; a splitter takes its own."
            )
        overall = [name for name in ("min_precision", "max_flag_rate") if name in self._targets()]
        if overall and self._is_guaranteed() and isinstance(self.cv, StratifiedShuffleSplit):
            raise NotCertifiable(
                f"{overall[0]} cannot be guaranteed on a stratified split, which fixes the size of "
                "each class instead of drawing it. Give cv the share of rows to hold out."
            )

    def _check_names(self, X: Data, *, reset: bool) -> None:
        """Names that are strings are left to the model, which may pick its columns by them."""
        is_unchecked = hasattr(X, "iloc") and not all(
            isinstance(name, str) for name in getattr(X, "columns", ())
        )
        if (is_unchecked or self._column_names) and (frame := frame_columns(X)) is not None:
            self._check_column_names(frame.names, reset=reset)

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

    def _split(self, X: Data, labels: Array, routed: Routed) -> Split:
        if not isinstance(self.cv, str | Real):
            return given_split(self.cv, X, labels, routed.splitter, trains=not self._is_prefit())
        if self._is_prefit():
            return Split(np.arange(0), np.arange(len(labels)))
        return random_split(float(self.cv), labels, self.random_state)

    def _weighty(self, held: Array, positive: Array, weights: Array | None) -> Array:
        """The held-out rows that count, if they hold enough of each class."""
        # A row of no weight is absent, so it must not move the cut's margin either.
        if weights is not None and not len(held := held[weights[held] > 0]):
            raise ValueError("sample_weight is zero on every held-out row.")
        counts, pair = np.bincount(positive[held], minlength=2), self._pair.tolist()
        target = next(iter(self._targets()), None)
        rows = f"{len(held):,} held-out rows" + " of nonzero weight" * (weights is not None)
        # scikit-learn's checks require the default call to fit a toy sample. It gets the warning.
        is_toy = not target and self.objective == "error" and len(held) <= _ENOUGH_ROWS
        for side in TARGETS[target] if target else (0, 1):
            if not (counts[side] or is_toy):
                raise (NotCertifiable if target else ValueError)(
                    f"None of the {rows} has the label {pair[side]!r}, so no cut can be chosen. "
                    f"It is on {np.count_nonzero(positive == side):,} of the {len(positive):,} "
                    "rows in y. Add or hold out more of them."
                )
        # A guarantee allows for the size of the sample, or is refused.
        if counts.min() < _ENOUGH_ROWS and not self._is_guaranteed():
            warn(
                f"Only {counts.min()} of the {rows} have the label {pair[counts.argmin()]!r}, too "
                "few to choose a cut well. Hold out more rows, so that each class has at least "
                f"{_ENOUGH_ROWS}."
            )
        return held

    def _train(self, X: Data, labels: Array, routed: Routed, rows: Array) -> Any:
        # A clone still shares any frozen step with the caller.
        model = private_copy(clone(self.estimator))
        model.fit(take_rows(X, rows), labels[rows], **take_params(routed.model, rows, len(labels)))
        return model

    def _score(
        self, model: Any, X: Data, positive: Array, weights: Array | None, rows: Array
    ) -> Scored:
        is_whole = np.array_equal(rows, np.arange(len(positive)))
        scores = self._scores(model, X if is_whole else take_rows(X, rows), self._pair[1])
        return Scored(scores, positive[rows], None if weights is None else weights[rows])

    def _cut(self, sample: Scored, n: int) -> ThresholdFit:
        goal, held = self._goal(), len(sample.scores)
        if self.direction is None and goal.may_gain_by_reversal(sample):
            require_rising_scores(sample, self._pair.tolist()[1])
        try:
            return goal.cut(sample)
        except NotCertifiable as shortfall:
            if held == n:
                raise
            raise NotCertifiable(
                f"{shortfall} The sample is the {held:,} rows of {n:,} that cv holds out."
            ) from None

    def _gives_probabilities(self) -> bool:
        return self._fitted_method() == "predict_proba"

    def _fitted_method(self) -> str:
        return self._method or choose_method(self.estimator_, self.response_method)

    def _scores(self, model: Any, X: Data, label: Any) -> Array:
        return scores_of(model, self._fitted_method(), X, label)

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
        self._check_names(X, reset=False)
        scores = self._scores(self.estimator_, X, self._pair[1])
        return self._label(self.threshold_fit_.predict(scores))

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
        self._check_names(X, reset=False)
        fit, rises = self.threshold_fit_, self._pair[1] == self.classes_[1]
        if fit.threshold is None:
            scores = self._scores(self.estimator_, X, self.classes_[1]).astype(np.float64)
            if self._gives_probabilities():
                # Log-odds keep both tails apart. Those of 0 and 1 go just past all others.
                scores = np.clip(logit(np.clip(scores, 0, 1)), -750, 750)
            sign = 1 if (fit.direction == "always") == rises else -1
            return np.asarray(sign * np.exp(sign * np.arcsinh(scores).clip(-700, 700)))
        scores = self._scores(self.estimator_, X, self._pair[1])
        # The sign is predict's own, so that a score on the cut cannot make the two disagree.
        with np.errstate(invalid="ignore"):  # both may be infinite
            distance = abs(scores.astype(np.float64) - fit.threshold)
        distance = np.fmax(distance, np.finfo(np.float64).smallest_subnormal)
        return np.where(fit.predict(scores) == rises, distance, -distance)
