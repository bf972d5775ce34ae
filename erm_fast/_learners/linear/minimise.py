"""Finds the least loss in a basis, and confirms it in the caller's own units."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erm_fast._learners.linear import piecewise, smooth
from erm_fast._learners.linear.basis import centre_of, find_basis, typical_size
from erm_fast._learners.linear.programmes import failure
from erm_fast._risk import losses
from erm_fast._risk.losses import Loss
from erm_fast._utils.types import Array

CLASSIFYING = losses.hinge, losses.logistic
#: How far above the minimum an answer's risk may be, as a fraction of it.
TOLERANCE = 1e-6
_EPSILON = 2.0**-52


class Solution(NamedTuple):
    coef: Array
    intercept: float
    scores: Array
    risk: float


class _Sample(NamedTuple):
    """`y` is −1 or 1 under a classifying loss, and `weights` sum to 1."""

    loss: Loss
    columns: Sequence[Array]
    y: Array
    weights: Array

    def risk(self, y: Array, scores: Array, slack: Array | float = 0.0) -> float:
        """The least risk that scores within `slack` of these can have."""
        gaps = y * np.inf if self.loss in CLASSIFYING else y - scores
        moved = np.where(abs(gaps) <= slack, y, scores + np.sign(gaps) * slack)
        return float((self.loss._of(y, moved) * self.weights).sum())


def affine(columns: Sequence[Array], coef: Array, intercept: float) -> Array:
    # Column by column, so that a row's score never depends on the other rows or on the layout.
    scores = np.full(len(columns[0]), intercept)
    with np.errstate(all="ignore"):
        for column, weight in zip(columns, coef, strict=True):
            scores += column * weight
    if not np.isfinite(scores).all():
        raise ValueError("The linear function overflows on X. Scale X down.")
    return scores


def minimise(loss: Loss, columns: Sequence[Array], y: Array, weights: Array) -> Solution:
    """The minimum, or an error. `y` is −1 or 1 under a classifying loss; `weights` sum to 1."""
    with np.errstate(all="ignore"):
        try:
            return _minimise(_Sample(loss, columns, y, weights))
        except np.linalg.LinAlgError as error:
            raise failure("its equations are singular in float64") from error


def _minimise(sample: _Sample) -> Solution:
    loss, columns, y, _ = sample
    centre, spread = 0.0, 1.0
    if loss not in CLASSIFYING:
        middle = y.min() / 2 + y.max() / 2
        if abs(y - middle).max() <= loss.epsilon:
            return Solution(np.zeros(len(columns)), float(middle), np.full(len(y), middle), 0.0)
        centre, spread = centre_of(y), _spread(y)
    basis, centred = find_basis(columns), y - centre
    beta = _solve(sample, basis.design, centred / spread, loss.epsilon / spread) * spread
    if not np.isfinite(beta).all():
        raise ValueError("The coefficients overflow. Scale y down.")
    floor = sample.risk(centred, basis.design @ beta, _EPSILON * (abs(basis.design) @ abs(beta)))
    coef, intercept = basis.in_given_units(beta)
    intercept += centre
    scores = affine(columns, coef, intercept)
    found = Solution(coef, intercept, scores, sample.risk(y, scores))
    if not math.isfinite(found.risk):
        raise ValueError("The sum of the losses overflows. Scale y down.")
    if not _reaches(sample, found, floor, centre, spread):
        raise failure(
            f"in the units given, float64 rounds its function to a risk of {found.risk:.7g}, "
            f"where the minimum may be as low as {floor:.7g}"
        )
    return found


def _spread(y: Array) -> float:
    """A power of two near the usual distance between values of y, whatever its outliers."""
    distinct = np.unique(y) / 2
    usual = typical_size(distinct - distinct[len(distinct) // 2])
    return math.ldexp(1.0, math.frexp(max(usual, abs(distinct).max() * 1e-280))[1])


def _solve(sample: _Sample, design: Array, y: Array, epsilon: float) -> Array:
    if sample.loss == losses.squared:
        return smooth.least_squares(design, y, sample.weights)
    if sample.loss == losses.hinge:
        return piecewise.least_hinge(design, y, sample.weights)
    if sample.loss != losses.logistic:
        return piecewise.least_deviation(design, y, sample.weights, epsilon)
    beta = smooth.least_logistic(design, y, sample.weights)
    if beta is not None:
        return beta
    if smooth.is_separable(find_basis(sample.columns, level_rows=True).design, y):
        raise ValueError(
            "The logistic loss has no minimiser here: a hyperplane separates the classes, perhaps "
            "with some rows on it, so the loss keeps falling as the coefficients grow. Use the "
            "hinge loss, or a regularised model."
        )
    raise failure("Newton's method did not settle")


def _reaches(sample: _Sample, found: Solution, floor: float, centre: float, spread: float) -> bool:
    """Whether the function, evaluated as `predict` does it, has the risk that the solver found."""
    if found.risk <= floor * (1 + TOLERANCE):
        return True
    # A minimum near 0 cannot be met to a fraction of itself, so allow for harmless rounding.
    y, scores = sample.y, found.scores
    terms = affine([abs(x) for x in sample.columns], abs(found.coef), abs(found.intercept))
    slack = np.minimum(4 * _EPSILON * terms, TOLERANCE * spread)
    slack += 1e-11 * spread + 4 * math.ulp(centre)
    is_perfect = not sample.risk(y, scores, slack + 1e-13 * abs(y))
    return is_perfect or sample.risk(y, scores, slack) <= floor * (1 + TOLERANCE)
