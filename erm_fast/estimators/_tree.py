"""The exact tree of a few levels, as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from erm_fast._inputs.column import Frame, Table
from erm_fast._learners.tree.costs import TreeObjective, read_tree_objective
from erm_fast._learners.tree.fit import fit_tree
from erm_fast._learners.tree.result import TreeFit
from erm_fast._learners.tree.sample import TreeNanPolicy, tree_table
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import read_labels, read_sample_weight
from erm_fast.estimators._base import BinaryClassifier, one_sided


class TreeClassifier(BinaryClassifier):
    """The exact best tree of at most four levels, as `erm_fast.fit_tree` finds it.

    It takes up to 64 classes, and dataframes that mix numbers, times, text and categories.

    Parameters
    ----------
    depth : {0, 1, 2, 3, 4}
        The most splits that a row may pass through.
    objective : {"error", "balanced", "youden"} or Cost
        The loss. A `Cost` is for two classes.
    split_cost : float
        Added to the empirical risk for each split, so that a split must gain more than this.
    time_limit : float, optional
        Seconds for each fit, after which the best tree so far is kept.
    midpoint : bool
        Move each threshold halfway to the nearest value on its other side.
    pos_label : optional
        The positive one of two classes, for a `Cost` and for ties; by default `classes_[1]`.
        Labels other than bool, {0, 1} and {−1, 1} need it under unequal costs.
    nan_policy : {"learn", "raise", "omit"}
        With "learn", each split sends missing values to its better side. "omit" fits on the
        complete rows, and then predicts only those.
    n_threads : int, optional
        The most threads to use. By default, one a core.
    progress : bool
        Show how far each search has got, on standard error.

    Attributes
    ----------
    tree_ : TreeFit
        With its rules and certificate. With two classes, its label True is the positive class.
    classes_ : array
        The labels, sorted.

    Examples
    --------
    >>> model = TreeClassifier().fit([[1], [2], [3]], ["no", "yes", "maybe"])
    >>> model.predict([[2], [5]]).tolist()
    ['yes', 'maybe']
    """

    _RESULT = "tree_"
    _JUDGES_MISSING = True
    # Older pickles lack these.
    split_cost: float = 0
    time_limit: float | None = None
    nan_policy: TreeNanPolicy = "learn"

    def __init__(
        self,
        *,
        depth: int = 2,
        objective: TreeObjective = "error",
        split_cost: float = 0,
        time_limit: float | None = None,
        midpoint: bool = False,
        pos_label: Any = None,
        nan_policy: TreeNanPolicy = "learn",
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.depth = depth
        self.objective = objective
        self.split_cost = split_cost
        self.time_limit = time_limit
        self.midpoint = midpoint
        self.pos_label = pos_label
        self.nan_policy = nan_policy
        self.n_threads = n_threads
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = (
            isinstance(self.objective, str) and self.pos_label is None
        )
        tags.input_tags.allow_nan = self.nan_policy == "learn"
        return tags

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Find the tree of least weighted loss.

        Parameters
        ----------
        X : (n, d) array or dataframe
            With no infinite value. Rows are paired with `y` by position.
        y : (n,) array
        sample_weight : (n,) array, optional
            Finite and at least 0.

        Returns
        -------
        self

        Examples
        --------
        >>> TreeClassifier().fit([[1], [1]], [0, 1], sample_weight=[1, 3]).tree_
        TreeFit(always, errors=1, n=2)
        """
        self._forget()
        features = self._features(X, reset=True)
        read_tree_objective(self.objective)
        labels = self._read_classes(y)
        if len(self.classes_) <= 2:
            labels = self._positives(labels, self.pos_label, one_sided(self.objective))
        self.tree_ = fit_tree(
            features,
            labels,
            depth=self.depth,
            objective=self.objective,
            split_cost=self.split_cost,
            time_limit=self.time_limit,
            midpoint=self.midpoint,
            sample_weight=read_sample_weight(sample_weight, len(labels)),
            nan_policy=self.nan_policy,
            n_threads=self.n_threads,
            progress=self.progress,
        )
        return self

    def predict(self, X: Data) -> Array:
        """The label of each row's leaf.

        Parameters
        ----------
        X : (m, d) array or dataframe

        Returns
        -------
        (m,) array

        Examples
        --------
        >>> TreeClassifier().fit([[1], [2]], [3, 7]).predict([[0], [9]])
        array([3, 7])
        """
        features = self._features(X, reset=False)
        predicted = self.tree_.predict(features)
        if len(self.classes_) <= 2:
            return self._label(predicted)
        return np.asarray(predicted, self.classes_.dtype)

    def predict_proba(self, X: Data) -> Array:
        """The share of each class in each row's leaf. The greatest is always what `predict` gives.

        Under "balanced" or a `Cost`, each class is weighted by the cost of an error on it, as by
        scikit-learn's `class_weight`. The shares come from the rows that chose the tree, so they
        are approximate, and too sure.

        Parameters
        ----------
        X : (m, d) array or dataframe

        Returns
        -------
        (m, len(`classes_`)) array

        Examples
        --------
        >>> TreeClassifier().fit([[1]] * 4, [0, 1, 1, 1]).predict_proba([[1]])
        array([[0.25, 0.75]])
        """
        features = self._features(X, reset=False)
        shares = self.tree_.predict_proba(features)
        if len(self.classes_) == 1:
            return np.ones((len(shares), 1))
        if len(self.classes_) == 2:
            return shares if self._pair[1] == self.classes_[1] else shares[:, ::-1].copy()
        # The tree lacks a class whose rows all had no weight, or were dropped.
        return np.asarray(shares @ (self.tree_.classes[:, None] == self.classes_))

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in Gini impurity, as in scikit-learn's trees.

        They add up to 1, or are all 0 for a tree with no split. A split that gains only through
        the splits below it gets no credit for that.

        Examples
        --------
        >>> TreeClassifier().fit([[5, 1], [5, 2]], [0, 1]).feature_importances_
        array([0., 1.])
        """
        check_is_fitted(self)
        return _importances(self.tree_)

    def _read_classes(self, y: Data) -> Array:
        if y is None or not self.__sklearn_tags__().classifier_tags.multi_class:
            return super()._read_classes(y)
        labels = read_labels(y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return labels

    def _read_frame(self, frame: Frame) -> Table:
        return tree_table(frame, "X")


def _importances(tree: TreeFit) -> Array:
    costs = tree._costs()

    def purity(place: int) -> Any:
        """The node's stake, less its impurity times that."""
        stakes = costs.stakes(tree._masses_at(place).tolist())
        return sum(stake**2 for stake in stakes) / sum(stakes)

    gains = [
        purity(2 * place + 1) + purity(2 * place + 2) - purity(place) for place in tree._places
    ]
    shares = (
        [max(float(gain / sum(gains)), 0) for gain in gains] if sum(gains) else [0] * len(gains)
    )
    return np.bincount(np.array(tree._features, np.intp), shares, tree.n_features).astype(float)
