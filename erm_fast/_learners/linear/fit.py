"""The unregularised minimiser over affine functions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, Name
from erm_fast._inputs.reading import column_or_table
from erm_fast._inputs.sample import Sample
from erm_fast._inputs.target import label_rows
from erm_fast._learners.linear.minimise import CLASSIFYING, affine, minimise
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.classifier import Classifier
from erm_fast._results.fit import Limits, Measure, check_labels, sample_fields
from erm_fast._results.record import require
from erm_fast._results.rule_model import Affine, RuleModel, Variable
from erm_fast._risk import losses
from erm_fast._risk.losses import Loss
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.exact import place

MAX_FEATURES = 2000
#: Entries of X: for squared and logistic loss, and for the losses solved by linear programming.
MAX_SMOOTH_CELLS, MAX_PROGRAMME_CELLS = 2 * 10**8, 10**7

_NAMED = {x.name: x for x in (losses.squared, losses.absolute, losses.hinge, losses.logistic)}


class LinearFit(Classifier):
    """The function `X @ coef + intercept`.

    Under hinge and logistic loss it classifies, and under the others it regresses. All these losses
    are unbounded, so it has no certificate.

    Attributes
    ----------
    coef
        A coefficient for each column.
    intercept
        The constant term.
    loss
        The name of the loss that it minimises.
    errors
        The misclassified rows, or their total weight. None for a regression.

    Examples
    --------
    >>> fit = fit_linear([0, 1, 2], [1, 3, 5], loss="squared")
    >>> fit.predict([10]).round(6)
    array([21.])
    """

    coef: Array
    intercept: float
    loss: str
    errors: int | float | None
    _labels: Array | None
    _names: tuple[Name, ...]

    def decision_function(self, X: Data) -> Any:
        """Compute `X @ coef + intercept`.

        Parameters
        ----------
        X
            Finite numbers, in the columns that were fitted.

        Returns
        -------
        array
            A value for each row. It is lazy for Dask input.

        Examples
        --------
        >>> fit_linear([0, 1, 2], [1, 3, 5], loss="squared").decision_function([10]).round(6)
        array([21.])
        """
        return points.apply(self._decide, X, self.coef.dtype, "X")

    def predict(self, X: Data) -> Any:
        """Give labels under hinge or logistic loss, and otherwise the function's values.

        Parameters
        ----------
        X
            Finite numbers, in the columns that were fitted.

        Returns
        -------
        array
            A prediction for each row; the label is positive where the function is at least 0. It is
            lazy for Dask input.

        Examples
        --------
        >>> fit_linear([0, 1, 4, 5], [0, 0, 1, 1], loss="hinge").predict([-1, 6])
        array([0, 1])
        """
        dtype = (self.coef if self._labels is None else self._labels).dtype
        return points.apply(self._predict, X, dtype, "X")

    def _columns(self, X: Data) -> list[Array]:
        columns = points.read_features(X, "X", len(self.coef), self._names)
        return [points.comparable_values(column, "X", self.coef) for column in columns]

    def _scores(self, columns: Sequence[Array]) -> Array:
        return affine([_doubles(column, "X") for column in columns], self.coef, self.intercept)

    def _outputs(self, columns: Sequence[Array]) -> Array:
        scores = self._scores(columns)
        return scores if self._labels is None else label_rows(scores >= 0, self._labels)

    def _decide(self, X: Data) -> Array:
        return self._scores(self._columns(X))

    def _predict(self, X: Data) -> Array:
        return self._outputs(self._columns(X))

    def _class_labels(self) -> Array:
        if self._labels is None:
            raise TypeError(
                f"evaluate needs a rule of two classes, but a fit under {self.loss} loss predicts "
                "numbers. Score them with losses.empirical_risk."
            )
        return self._labels

    def _model(self) -> RuleModel:
        return RuleModel(
            [Variable(j, self.coef.dtype) for j in range(len(self.coef))],
            Affine(self.coef, self.intercept),
            width=len(self.coef),
            names=self._names,
            positive_label=None if self._labels is None else self._labels[-1],
            is_regression=self._labels is None,
        )

    def _apply(self, columns: Sequence[Column]) -> Array:
        return self._outputs([column.values for column in columns])

    def __repr__(self) -> str:
        terms = "".join(f" {c:+.6g}*x{j}" for j, c in enumerate(self.coef[:4].tolist()))
        return (
            f"LinearFit({self.intercept:.6g}{terms}{' ...' * (len(self.coef) > 4)}, "
            f"loss={self.loss}, empirical_risk={self.empirical_risk:.6g}, n={self.n})"
        )

    def _measure(self) -> Measure:
        return Measure(self.loss, None)

    def _methods(self) -> tuple[str, ...]:
        return ("none",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        raise NotCertifiable(
            f"The {self.loss} loss is unbounded, so no sample limits its mean. Score the fit on "
            "fresh rows with select_best and a bounded loss; or, for a classifier's error rate, "
            f"use bounds.vc_upper with vc_dim={len(self.coef) + 1}."
        )

    def _check(self) -> None:
        super()._check()
        coef = self.coef
        require(coef.dtype == np.float64 and len(coef), "its coefficients are of the wrong type")
        require(np.isfinite(coef).all() and math.isfinite(self.intercept), "it is not finite")
        require(len(self._names) in (0, len(coef)), "its feature names are wrong")
        require((self.errors is None) == (self._labels is None), "its labels and errors disagree")
        if self._labels is not None and self.errors is not None:
            check_labels(self._labels)
            self._check_errors(self.errors)


def _doubles(values: Array, name: str) -> Array:
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers for a linear fit; got {values.dtype}.")
    doubles, exact, _ = place(values, np.dtype(np.float64))
    if not exact.all():
        raise ValueError(f"{name} holds integers that float64 rounds. Subtract an offset first.")
    if not np.isfinite(doubles).all():
        raise ValueError(f"{name} holds infinite values, which a linear fit cannot use.")
    return doubles


def _read_loss(loss: Loss | str) -> Loss:
    loss = _NAMED.get(loss, loss) if isinstance(loss, str) else loss
    if isinstance(loss, Loss) and (loss.name in _NAMED or loss.name.startswith("epsilon")):
        return loss
    raise ValueError(
        "loss must be squared, absolute, hinge or logistic (from erm_fast.losses, or by name), or "
        f"losses.epsilon_insensitive(epsilon); got {loss!r}."
    )


def _check_size(loss: Loss, n: int, d: int) -> None:
    most = MAX_SMOOTH_CELLS if loss in (losses.squared, losses.logistic) else MAX_PROGRAMME_CELLS
    if d > MAX_FEATURES or n * d > most:
        raise ValueError(
            f"fit_linear is limited to {MAX_FEATURES:,} columns and, under {loss} loss, {most:,} "
            f"entries; X is {n:,} × {d:,}. Use an iterative solver, such as scikit-learn's."
        )


def fit_linear(
    X: Data,
    y: Data,
    *,
    loss: Loss | str,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
) -> LinearFit:
    """Find the linear function, with an intercept, of least mean loss.

    There is no regularisation; where several functions tie, it is one of them. It is meant for up
    to about 100,000 rows by 100 columns under squared and logistic loss, and 10,000 rows under the
    others.

    Parameters
    ----------
    X
        Finite numbers: an (n, d) array, a dataframe, or one column of shape (n,).
    y
        Labels of two classes under hinge and logistic loss, and otherwise numbers.
    loss
        "squared", "absolute", "hinge" or "logistic", by name or from `erm_fast.losses`; or
        `losses.epsilon_insensitive(epsilon)`.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.

    Returns
    -------
    LinearFit
        The coefficients, and their mean loss.

    Raises
    ------
    ValueError
        If there is no minimiser, as when the classes are separable under logistic loss.
    RuntimeError
        If the solver fails, or its answer, checked in the units given, is not the minimum.

    Examples
    --------
    >>> fit_linear([0, 1, 2, 3, 4], [1, 3, 50, 7, 9], loss="absolute")
    LinearFit(1 +2*x0, loss=absolute, empirical_risk=9, n=5)
    """
    check_shared(nan_policy, None)
    loss = _read_loss(loss)
    if pos_label is not None and loss not in CLASSIFYING:
        raise ValueError(f"pos_label has no effect under {loss} loss, which treats y as numbers.")
    sample: Sample
    if loss in CLASSIFYING:
        shared = sample_weight, pos_label, nan_policy, None
        sample = BinarySample(X, y, *shared, x_name="X", read_x=column_or_table, streams=False)
    else:
        sample = Sample(X, y, sample_weight, nan_policy, None, "X", column_or_table)
    _check_size(loss, sample.rows.size(), len(sample.rows.columns))
    columns, used_y, weights, size = complete = sample.complete()
    columns, names = [_doubles(column, "X") for column in columns], sample.names
    if isinstance(sample, BinarySample):
        pair, targets = sample.pair, np.where(sample.positives(complete), 1.0, -1.0)
    else:
        pair, targets = None, _doubles(used_y.by_value().values, "y")
    shares = (np.ones(size.n) if weights is None else weights) / size.mass
    coef, intercept, scores, risk = minimise(loss, columns, targets, shares)
    wrong = (scores >= 0) != (targets > 0)
    errors = int(wrong.sum()) if weights is None else float(weights[wrong].sum())
    return LinearFit(
        **sample_fields(size),
        empirical_risk=risk,
        coef=coef,
        intercept=intercept,
        loss=loss.name,
        errors=None if pair is None else errors,
        _labels=pair,
        _names=names or (),
    )
