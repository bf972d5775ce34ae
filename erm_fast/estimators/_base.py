"""The checks of X and y that every estimator shares."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
)
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from erm_fast._inputs.columns import require_complete
from erm_fast._inputs.containers import frame_columns
from erm_fast._inputs.features import feature_table
from erm_fast._inputs.libraries import may_be_rounded
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import refuse_masked


class BinaryEstimator(BaseEstimator):  # type: ignore[misc]
    """Rows are paired by position, never by index: `permutation_test_score` relies on that."""

    #: The attribute whose presence shows that `fit` ran to its end.
    _RESULT: ClassVar[str]
    classes_: Array

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._RESULT)

    def _forget(self) -> None:
        """Start a fit, so that one which fails cannot leave parts of two fits in use."""
        for name in (self._RESULT, "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)

    def _read_classes(self, y: Data) -> Array:
        """Set `classes_`, and return y as an array."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        refuse_masked(y, "y")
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


class BinaryClassifier(ClassifierMixin, BinaryEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows that `predict` gets right.

        Parameters
        ----------
        X : (m, d) array or dataframe
        y : (m,) array
            The true labels.
        sample_weight : (m,) array, optional

        Returns
        -------
        float

        Examples
        --------
        >>> from erm_fast.estimators import StumpClassifier
        >>> StumpClassifier().fit([[1], [2]], [0, 1]).score([[0], [3]], [1, 1])
        0.5
        """
        refuse_masked(y, "y")
        refuse_masked(sample_weight, "sample_weight")
        return float(super().score(X, y, sample_weight))

    def _label(self, flagged: Array) -> Array:
        return self._pair[flagged.astype(np.intp)]

    def _signed(self, flagged: Array, agreement: Array) -> Array:
        """A decision function, from the share of like training rows with the predicted label."""
        # An objective can pick a label that no such row has, and 0 would lose the sign.
        size = np.maximum(agreement, np.finfo(np.float64).eps)
        return np.where(self._label(flagged) == self.classes_[0], -size, size)

    def _features(self, X: Data, *, reset: bool) -> Data:
        """X, checked as scikit-learn expects. A frame is kept, as one array would round it."""
        if not reset:
            check_is_fitted(self)
        refuse_masked(X, "X")
        if frame_columns(X) is None:
            checked = validate_data(self, X, reset=reset)
            # A list, say, may hold integers that the conversion to one array has just rounded.
            return X if checked is not X and may_be_rounded(checked) else checked
        validate_data(self, X, reset=reset, skip_check_array=True)
        columns, names = feature_table(X, "X")
        for column, name in zip(columns, names or (), strict=True):
            if column.values.dtype.kind == "f":
                assert_all_finite(column.values, input_name=f"X[{name!r}]")
            require_complete(column, "X")
        return X
