"""Segments chosen by SRM, as a classifier and a transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import (
    OneToOneFeatureMixin,
    TransformerMixin,
)

from erm_fast._inputs.containers import frame_columns, read_table
from erm_fast._learners.segments import segment_path
from erm_fast._learners.srm import srm
from erm_fast._utils.arguments import read_probability
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._base import BinaryClassifier

#: A class with less than this share of the rows is rare.
_RARE = 0.25


class SegmentClassifier(OneToOneFeatureMixin, TransformerMixin, BinaryClassifier):  # type: ignore[misc]
    """Bins each column, with the number of cuts chosen by SRM, and predicts from the best column.

    `transform` gives each value's bin. After `fit`, `results_` holds each column's `SRMResult`,
    at `delta` divided by the number of columns; `feature_` is the column with the smallest
    certificate, `certificate_` is that certificate, and `cuts_` holds its cuts.

    >>> import numpy as np
    >>> X = np.arange(300).reshape(-1, 1)
    >>> model = SegmentClassifier().fit(X, (X[:, 0] >= 100) & (X[:, 0] < 200))
    >>> model.cuts_, model.transform([[5], [150], [250]]).ravel()
    (array([100, 200]), array([0, 1, 2]))
    """

    _RESULT = "cuts_"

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

    def _columns(self, X: Data, *, reset: bool) -> list[Data]:
        features = self._features(X, reset=reset)
        if (frame := frame_columns(features)) is not None:
            return frame.columns  # with their levels and zones
        return [column.values for column in read_table(features, "X").columns]

    def fit(self, X: Data, y: Data) -> Self:
        """Choose each column's cuts."""
        self._forget()
        columns = self._columns(X, reset=True)
        positive = self._positives(self._read_classes(y), None)
        delta = read_probability("delta", self.delta)
        self.results_ = [
            srm(
                segment_path(x, positive, max_cuts=self.max_cuts, n_threads=self.n_threads),
                delta=delta / len(columns),
            )
            for x in columns
        ]
        self.feature_ = int(np.argmin([result.certificate.upper for result in self.results_]))
        best: Any = self.results_[self.feature_]
        self.certificate_ = best.certificate._at(delta)
        self.cuts_: Array = best.fit.cuts
        self._warn_if_too_rare(positive)
        return self

    def _warn_if_too_rare(self, positive: Array) -> None:
        fits: list[Any] = [result.fit for result in self.results_]
        share = min(positive.mean(), 1 - positive.mean())
        if self.max_cuts and 0 < share < _RARE and not any(len(fit.cuts) for fit in fits):
            warn(
                "Every column has one bin. Cuts fall only where the majority label changes, and "
                f"the rarer class is {100 * share:.3g}% of the rows. To bin rare events, call "
                "erm_fast.fit_segments with a sample_weight that balances the classes, and "
                "choose max_cuts yourself."
            )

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
