"""The exact tree of at most two levels, as a classifier."""

from typing import Any, Self

import numpy as np

from erm_fast._learners.tree.costs import TreeObjective, read_tree_objective
from erm_fast._learners.tree.fit import fit_tree
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import read_sample_weight
from erm_fast.estimators._base import BinaryClassifier, one_sided


class TreeClassifier(BinaryClassifier):
    """The exact best tree of at most two levels, as `erm_fast.fit_tree` finds it.

    Parameters
    ----------
    depth : {0, 1, 2}
        The most splits that a row may pass through.
    objective : {"error", "balanced", "youden"} or Cost
        The loss.
    midpoint : bool
        Move each threshold halfway to the nearest value on its other side.
    pos_label : optional
        The positive class, for a `Cost` and for ties; by default `classes_[1]`. Labels other than
        bool, {0, 1} and {−1, 1} need it under unequal costs.
    n_threads : int, optional
        The most threads to use. By default, one a core.
    progress : bool
        Show how far each search has got, on standard error.

    Attributes
    ----------
    tree_ : TreeFit
        With its rules and certificate. Its label True is the positive class.
    classes_ : array
        The labels, sorted.

    Examples
    --------
    >>> model = TreeClassifier().fit([[1], [2], [3]], ["no", "yes", "no"])
    >>> model.predict([[2], [5]]).tolist()
    ['yes', 'no']
    """

    _RESULT = "tree_"

    def __init__(
        self,
        *,
        depth: int = 2,
        objective: TreeObjective = "error",
        midpoint: bool = False,
        pos_label: Any = None,
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.depth = depth
        self.objective = objective
        self.midpoint = midpoint
        self.pos_label = pos_label
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Find the tree of least weighted loss.

        Parameters
        ----------
        X : (n, d) array or dataframe
            Finite and complete. Rows are paired with `y` by position.
        y : (n,) array
            One or two labels.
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
        positive = self._positives(self._read_classes(y), self.pos_label, one_sided(self.objective))
        self.tree_ = fit_tree(
            features,
            positive,
            depth=self.depth,
            objective=self.objective,
            midpoint=self.midpoint,
            sample_weight=read_sample_weight(sample_weight, len(positive)),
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
        return self._label(self.tree_.predict(features))

    def predict_proba(self, X: Data) -> Array:
        """The share of each class in each row's leaf. The greater is always what `predict` gives.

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
        positive = self.tree_._positive_shares()[self.tree_.leaves(features)]
        if len(self.classes_) == 1:
            return np.ones((len(positive), 1))
        shares = [1 - positive, positive]
        return np.column_stack(shares if self._pair[1] == self.classes_[1] else shares[::-1])
