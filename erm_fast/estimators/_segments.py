"""Segments chosen by SRM, as a classifier and a transformer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import (
    OneToOneFeatureMixin,
    TransformerMixin,
)

from erm_fast._inputs.reading import as_given, read_table
from erm_fast._learners.segments import SegmentFit, segment_path
from erm_fast._learners.srm import SRMResult, srm
from erm_fast._utils.arguments import check_flag, read_probability
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import read_sample_weight, rows_worth
from erm_fast.estimators._base import BinaryClassifier

#: A class with less than this share of the rows is rare.
_RARE = 0.25


class SegmentClassifier(OneToOneFeatureMixin, TransformerMixin, BinaryClassifier):  # type: ignore[misc]
    """Cuts each column into segments of one label, and predicts from the best column.

    Structural risk minimisation (`erm_fast.srm`) picks each column's number of cuts: the one with
    the smallest certified error. The best column is chosen likewise. Cuts fall only where the
    majority label changes; for rare events, see `erm_fast.fit_bins`.

    Parameters
    ----------
    max_cuts : int
        The most cuts in a column.
    delta : float
        The chance that `certificate_` may be wrong. The columns share it equally.
    weights_are_counts : bool, optional
        What `sample_weight` means. True: a weight of k is k independent rows; only then is a
        weighted fit certified. False: the sample is worth (Σw)²/Σw² rows when the number of cuts is
        chosen. By default, whole numbers act as repeated rows, and other weights as under False.
    n_threads : int, optional
        The most threads to use.

    Attributes
    ----------
    feature_ : int
        The position of the best column.
    cuts_ : ndarray
        Its cuts: the first value of each segment after the first.
    fits_ : list of SegmentFit
        The chosen segments of each column. In them, True is `classes_[1]`. Their certificates
        allow for the choice of a column and of its cuts.
    certificate_ : Certificate or None
        A limit on the true error of `predict` that allows for both choices, if the rows are
        independent draws. None under weights, unless `weights_are_counts` is True.
    results_ : list of SRMResult, or None
        Each column's choice, at its share of `delta`. None when `certificate_` is.
    classes_ : ndarray
        The labels, sorted.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray
        Their names, if `X` was a dataframe with string names.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(300).reshape(-1, 1)
    >>> model = SegmentClassifier().fit(X, (X[:, 0] >= 100) & (X[:, 0] < 200))
    >>> model.cuts_, model.transform([[5], [150], [250]]).ravel()
    (array([100, 200]), array([0, 1, 2]))
    """

    _RESULT = "cuts_"
    fits_: list[SegmentFit]
    results_: list[SRMResult] | None

    def __init__(
        self,
        *,
        max_cuts: int = 32,
        delta: float = 0.05,
        weights_are_counts: bool | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.max_cuts = max_cuts
        self.delta = delta
        self.weights_are_counts = weights_are_counts
        self.n_threads = n_threads

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"weights_are_counts": None, **state})
        if state.get("results_") and ("fits_" not in state or self.fits_[0]._share == 1):
            # Up to version 0.2, a column's fit did not carry its share of delta.
            self._keep([(result.fit, result) for result in state["results_"]])
        if "cuts_" in state and "fits_" not in state:
            # Version 0.1 counted errors in all the segments together.
            best = self.fits_[self.feature_]
            self._agreement: Array = np.full(len(best.labels), 1 - best.empirical_risk)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _columns(self, X: Data, *, reset: bool) -> list[Data]:
        columns = read_table(self._features(X, reset=reset), "X", as_given).columns
        return [replace(column, row_index=None) for column in columns]

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Choose each column's cuts, and the best column.

        Parameters
        ----------
        X : array or dataframe of shape (n, d)
            Ordered values, with none missing or infinite.
        y : array of shape (n,)
            Labels of two classes.
        sample_weight : array of shape (n,), optional
            A weight of at least 0 for each row. See `weights_are_counts`.

        Returns
        -------
        SegmentClassifier
            This estimator, fitted.

        Examples
        --------
        >>> model = SegmentClassifier(weights_are_counts=True)
        >>> model.fit([[1], [2], [3]], [0, 1, 0], sample_weight=[100, 100, 100]).cuts_
        array([2, 3])
        """
        self._forget()
        columns = self._columns(X, reset=True)
        positive = self._positives(self._read_classes(y), None)
        delta = read_probability("delta", self.delta)
        weights = read_sample_weight(sample_weight, len(positive))
        worth = self._rows_worth(weights)
        chosen = [self._choose(x, positive, weights, worth, delta / len(columns)) for x in columns]
        self._keep(chosen)
        certificates = [result.certificate for _, result in chosen]
        self.feature_: int = int(np.argmin([certificate.upper for certificate in certificates]))
        self.certificate_ = certificates[self.feature_]._at(delta) if worth is None else None
        if worth is not None:
            self.results_ = None
        best = self.fits_[self.feature_]
        bins = best.bins(columns[self.feature_])
        agrees = best.labels[bins] == positive
        right = agrees if weights is None else agrees * weights
        self._agreement = np.bincount(bins, right) / np.bincount(bins, weights)
        self.cuts_: Array = best.cuts
        self._warn_if_too_rare(positive, weights)
        return self

    def _keep(self, chosen: list[tuple[SegmentFit, SRMResult]]) -> None:
        """Any column's fit may be picked out, so each pays for the choice among them."""
        self.fits_ = [fit._with_share(1 / len(chosen)) for fit, _ in chosen]
        self.results_ = [
            replace(result, fit=fit) for fit, (_, result) in zip(self.fits_, chosen, strict=True)
        ]

    def _rows_worth(self, weights: Array | None) -> int | None:
        """How many rows weights are taken for, if they carry no certificate."""
        if self.weights_are_counts is not None:
            check_flag("weights_are_counts", self.weights_are_counts)
            if weights is None:
                raise ValueError("weights_are_counts has no effect: fit got no sample_weight.")
        if weights is None or self.weights_are_counts:
            return None
        return rows_worth(weights, whole_are_counts=self.weights_are_counts is None)

    def _choose(
        self, x: Data, positive: Array, weights: Array | None, worth: int | None, delta: float
    ) -> tuple[SegmentFit, SRMResult]:
        path = segment_path(
            x, positive, max_cuts=self.max_cuts, sample_weight=weights, n_threads=self.n_threads
        )
        if worth is None:
            result = srm(path, delta=delta, weights_are_counts=weights is not None)
        else:
            result = srm([_as_if_unweighted(fit, worth) for fit in path], delta=delta)
        return path[result.index]._with_share(result.fit._share), result

    def _warn_if_too_rare(self, positive: Array, weights: Array | None) -> None:
        # Weights can balance a rare class. Those that make one rare, as in boosting, mean to.
        rates = positive.mean(), np.average(positive, weights=weights)
        share = max(min(rate, 1 - rate) for rate in rates)
        if self.max_cuts and 0 < share < _RARE and not any(len(fit.cuts) for fit in self.fits_):
            warn(
                "Every column has one bin. Cuts fall only where the majority label changes, and "
                f"the rarer class is {100 * share:.3g}% of the sample. To bin rare events, use "
                "WoEEncoder or erm_fast.fit_bins, which cut where their rate changes, or give a "
                "sample_weight that balances the classes."
            )

    def predict(self, X: Data) -> Array:
        """Label each row by its segment in the best column.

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
        >>> model = SegmentClassifier().fit([[1], [2], [3]] * 100, [0, 1, 0] * 100)
        >>> model.predict([[0], [2.5], [9]])
        array([0, 1, 0])
        """
        column = self._columns(X, reset=False)[self.feature_]
        return self._label(self.fits_[self.feature_].predict(column))

    def decision_function(self, X: Data) -> Array:
        """Score each row, above 0 just where `classes_[1]` is predicted.

        Parameters
        ----------
        X : array or dataframe of shape (m, d)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (m,)
            The share of the training weight in the row's segment which has the predicted label,
            negated for `classes_[0]`. A model saved by version 0.1 has one share for all segments.

        Examples
        --------
        >>> model = SegmentClassifier().fit([[1], [2]] * 200, [0, 1] * 150 + [1, 1] * 50)
        >>> model.decision_function([[1], [2]])
        array([-0.75,  1.  ])
        """
        column = self._columns(X, reset=False)[self.feature_]
        best = self.fits_[self.feature_]
        return self._signed(best.labels, self._agreement)[best.bins(column)]

    def transform(self, X: Data) -> Array:
        """Replace every value by the number of its segment.

        Parameters
        ----------
        X : array or dataframe of shape (m, d)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (m, d)
            Segments, counted from 0 within each column.

        Examples
        --------
        >>> model = SegmentClassifier().fit([[1], [2], [3]] * 100, [0, 1, 0] * 100)
        >>> model.transform([[0], [2.5], [9]]).ravel()
        array([0, 1, 2])
        """
        columns = self._columns(X, reset=False)
        return np.column_stack([fit.bins(x) for fit, x in zip(self.fits_, columns, strict=True)])


def _as_if_unweighted(fit: SegmentFit, n: int) -> SegmentFit:
    """The same risk on `n` plain rows. Its certificate only ranks fits, and is never shown."""
    errors = round(fit.empirical_risk * n)
    return replace(
        fit, errors=errors, empirical_risk=errors / n, n=n, _total_weight=None, _whole_weights=True
    )
