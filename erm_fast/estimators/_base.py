"""The checks of X and y that every estimator shares."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
)
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from erm_fast._inputs.adapters.dispatch import open_frame
from erm_fast._inputs.column import Frame, Name, Table, require_complete
from erm_fast._inputs.reading import feature_table
from erm_fast._inputs.target import standard_pair
from erm_fast._risk.objectives import Cost, ObjectiveLike, read_objective
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import read_labels, refuse_masked

#: The objectives whose loss stays the same when the classes change places.
_SYMMETRIC = "error", "balanced", "mcc", "closest_topleft"


def one_sided(objective: ObjectiveLike) -> str | None:
    """Names the objective if it matters to it which class is positive."""
    label = read_objective(objective)._label()
    if label in _SYMMETRIC or (isinstance(label, Cost) and label.fp == label.fn):
        return None
    return "a callable objective" if label == "custom" else f"objective={objective!r}"


class BinaryEstimator(BaseEstimator):  # type: ignore[misc]
    """Rows are paired by position, never by index: `permutation_test_score` relies on that."""

    #: The attribute whose presence shows that `fit` ran to its end.
    _RESULT: ClassVar[str]
    classes_: Array
    #: Those of the frame that was fitted. Older pickles lack them.
    _column_names: tuple[Name, ...] = ()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._RESULT)

    def _forget(self) -> None:
        """Start a fit, so that one which fails cannot leave parts of two fits in use."""
        for name in (self._RESULT, "n_features_in_", "feature_names_in_", "_column_names"):
            self.__dict__.pop(name, None)

    def _read_classes(self, y: Data) -> Array:
        """Set `classes_`, and return y as an array."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        labels = read_labels(y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported; y holds {len(self.classes_)} classes."
            )
        return labels

    def _positives(self, labels: Array, pos_label: Any, needed_by: str | None = None) -> Array:
        """Set the (negative, positive) pair, and return the mask of positives.

        `needed_by` names any option under which the two classes play different parts.
        """
        known = self.classes_.tolist()
        if pos_label is not None and pos_label not in known:
            raise ValueError(f"pos_label={pos_label!r} is not one of the labels in y: {known}.")
        is_standard = standard_pair(self.classes_) is not None
        if pos_label is None and needed_by and not is_standard:
            raise ValueError(
                f"y holds the labels {known}, which play different parts under {needed_by}. Say "
                "which is positive with pos_label=; only bool, {0, 1} and {-1, 1} need none."
            )
        index = -1 if pos_label is None else known.index(pos_label)
        self._pair = self.classes_[[0, -1] if index else [-1, 0]]
        # A sample that holds only 0 has no positives.
        return np.asarray(labels == (1 if pos_label is None and is_standard else self._pair[1]))

    def _check_column_names(self, names: tuple[Name, ...], *, reset: bool) -> None:
        """scikit-learn compares only strings, and would pair [2019, 2020] with [2020, 2019]."""
        if reset:
            self._column_names = names
        elif self._column_names and names != self._column_names:
            raise ValueError(
                f"X has the columns {list(names)}, but the fitted sample had "
                f"{list(self._column_names)}. Select them in that order."
            )


class BinaryClassifier(ClassifierMixin, BinaryEstimator):  # type: ignore[misc]
    #: Whether missing values are left to the learner, under this estimator's `nan_policy`.
    _JUDGES_MISSING: ClassVar[bool] = False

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
        labels = read_labels(y)
        refuse_masked(sample_weight, "sample_weight")
        return float(super().score(X, labels, sample_weight))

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
        if (frame := open_frame(X, "X")) is None:
            finite = "allow-nan" if self._JUDGES_MISSING and self.nan_policy != "raise" else True
            checked = validate_data(self, X, reset=reset, ensure_all_finite=finite)
            # A list, say, may hold integers that the conversion to one array has just rounded.
            return X if checked is not X and _may_be_rounded(checked) else checked
        validate_data(self, X, reset=reset, skip_check_array=True)
        columns, names = self._read_frame(frame)
        self._check_column_names(names or (), reset=reset)
        for column, name in zip(columns, names or (), strict=True):
            if column.values.dtype.kind == "f":
                assert_all_finite(
                    column.values, allow_nan=self._JUDGES_MISSING, input_name=f"X[{name!r}]"
                )
            if not self._JUDGES_MISSING:
                require_complete(column, "X")
        return frame

    def _read_frame(self, frame: Frame) -> Table:
        return feature_table(frame, "X")


def _may_be_rounded(values: Array) -> bool:
    """Whether any of these floats is so large that several integers round to it."""
    if values.dtype.kind != "f":
        return False
    sizes = abs(values[np.isfinite(values)])
    return bool((sizes >= 2.0 ** (np.finfo(values.dtype).nmant + 1)).any())
