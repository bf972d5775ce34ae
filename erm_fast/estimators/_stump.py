"""The exact stump, as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from erm_fast._learners.threshold.stump import fit_stump
from erm_fast._risk.objectives import ObjectiveLike
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.types import DIRECTIONS, Array, Data, Direction
from erm_fast.estimators._arguments import read_sample_weight
from erm_fast.estimators._base import BinaryClassifier, one_sided


class StumpClassifier(BinaryClassifier):
    """The exact best single split, as `erm_fast.fit_stump` finds it. It suits AdaBoost.

    Parameters
    ----------
    direction : {"auto", ">=", "<="}
        Which side of the split is positive. "auto" tries both.
    objective : str, Cost, FBeta or callable
        What to minimise, as in `erm_fast.fit_threshold`.
    midpoint : bool
        Whether to put the threshold halfway between the two values beside it.
    pos_label : optional
        The positive class; by default `classes_[1]`. Labels other than bool, {0, 1} and {−1, 1}
        need it under a fixed `direction`, unequal costs, an F score or a callable.
    n_threads : int, optional
        The most threads to use.

    Attributes
    ----------
    stump_ : StumpFit
        The rule, with its counts and certificate. In it, True is the positive class.
    classes_ : ndarray
        The labels, sorted.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray
        Their names, if `X` was a dataframe with string names.

    Examples
    --------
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
        """Find the split of least loss.

        Parameters
        ----------
        X : array or dataframe of shape (n, d)
            Ordered values, with none missing or infinite.
        y : array of shape (n,)
            Labels of two classes.
        sample_weight : array of shape (n,), optional
            A weight of at least 0 for each row.

        Returns
        -------
        StumpClassifier
            This estimator, fitted.

        Examples
        --------
        >>> StumpClassifier().fit([[1], [2], [3]], [1, 0, 1], sample_weight=[1, 5, 2]).stump_
        StumpFit(X[:, 0] >= 3, errors=1, n=3)
        """
        self._forget()
        features = self._features(X, reset=True)
        check_choice("direction", self.direction, DIRECTIONS)
        fixed = None if self.direction == "auto" else f"direction={self.direction!r}"
        needed_by = one_sided(self.objective) or fixed
        positive = self._positives(self._read_classes(y), self.pos_label, needed_by)
        self.stump_ = fit_stump(
            features,
            positive,
            direction=self.direction,
            objective=self.objective,
            midpoint=self.midpoint,
            sample_weight=read_sample_weight(sample_weight, len(positive)),
            n_threads=self.n_threads,
        )
        return self

    def predict(self, X: Data) -> Array:
        """Label each row by its side of the split.

        Parameters
        ----------
        X : array or dataframe of shape (m, d)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (m,)
            One of `classes_` for each row.

        Examples
        --------
        >>> StumpClassifier().fit([[1], [2], [3]], [0, 1, 1]).predict([[0], [5]])
        array([0, 1])
        """
        features = self._features(X, reset=False)
        return self._label(self.stump_.predict(features))

    def decision_function(self, X: Data) -> Array:
        """Score each row, above 0 just where `classes_[1]` is predicted.

        Parameters
        ----------
        X : array or dataframe of shape (m, d)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (m,)
            The share of the training weight on that side of the split which has the predicted
            label, negated for `classes_[0]`.

        Examples
        --------
        >>> model = StumpClassifier().fit([[1], [1], [1], [1], [2]], [0, 0, 0, 1, 1])
        >>> model.decision_function([[1], [2]])
        array([-0.75,  1.  ])
        """
        features = self._features(X, reset=False)
        fit = self.stump_
        flagged = fit.predict(features)
        right, wrong = np.where(flagged, fit.tp, fit.tn), np.where(flagged, fit.fp, fit.fn)
        return self._signed(flagged, right / (right + wrong))

    @property
    def feature_importances_(self) -> Array:
        """1 for the column that is split, and 0 elsewhere. All are 0 for a constant rule.

        Examples
        --------
        >>> StumpClassifier().fit([[5, 1], [3, 2], [4, 3]], [0, 0, 1]).feature_importances_
        array([0., 1.])
        """
        check_is_fitted(self)
        splits = self.stump_.threshold is not None
        return np.asarray(np.arange(self.n_features_in_) == self.stump_.feature) * float(splits)
