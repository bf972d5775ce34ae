"""Minimisers of the piecewise-linear losses. docs/proofs.md gives the test of optimality.

HiGHS finds a corner near the minimum. Its tolerances are absolute, so one extreme value can hide
the other rows from it. Simplex steps, whose only tolerance is their own rounding, then finish.
"""

from typing import NamedTuple

import numpy as np

from erm_fast._learners.linear.programmes import failure, solve_programme
from erm_fast._utils.types import Array

#: The relative error allowed to a sum of products.
_ROUNDING = 2e-15
#: Targets move by this much, in units of their spread, so that no two corners coincide.
_NUDGE = 1e-12
#: HiGHS sees no target beyond this many spreads from the median.
_CLIP = 1e6


class Kinks(NamedTuple):
    """The loss Σ max(low·r, high·r), where r = targets − design @ beta and low ≤ 0 ≤ high."""

    design: Array
    targets: Array
    low: Array
    high: Array

    def loss(self, beta: Array) -> float:
        residuals = self.targets - self.design @ beta
        return float(np.maximum(self.low * residuals, self.high * residuals).sum())


def least_deviation(design: Array, y: Array, weights: Array, epsilon: float) -> Array:
    """For max(0, |y − h| − ε), with y in units of its spread."""
    if not epsilon:
        return _minimise(Kinks(design, y, -weights, weights))
    zeros = np.zeros(len(y))
    return _minimise(
        Kinks(
            np.vstack([design, design]),
            np.concatenate([y - epsilon, y + epsilon]),
            np.concatenate([zeros, -weights]),
            np.concatenate([weights, zeros]),
        )
    )


def least_hinge(design: Array, signs: Array, weights: Array) -> Array:
    caps = signs * weights
    return _minimise(Kinks(design, signs, np.minimum(caps, 0), np.maximum(caps, 0)))


def _minimise(kinks: Kinks) -> Array:
    corner, above = _first_corner(kinks)
    # Each row moves to the side that it is on, which keeps an optimal corner optimal.
    nudges = np.random.default_rng(0).uniform(_NUDGE, 2 * _NUDGE, len(above))
    nudges[corner] = 0
    nudged = kinks._replace(targets=kinks.targets + np.where(above, nudges, -nudges))
    corner = _descend(nudged, corner, above)
    square = _Square(kinks.design[corner])
    exact, near = (square.solve(problem.targets[corner]).value for problem in (kinks, nudged))
    # The nudged answer is always close to the minimum. At a sharp corner the exact one may not be.
    return exact if kinks.loss(exact) <= kinks.loss(near) * (1 + 1e-9) + 4 * _NUDGE else near


def _first_corner(kinks: Kinks) -> tuple[Array, Array]:
    """Independent rows that HiGHS's answer fits exactly, and which rows lie above that answer."""
    from scipy.linalg import lu

    design, targets, low, high = kinks
    width = design.shape[1]
    targets = np.clip(targets - np.median(targets), -_CLIP, _CLIP)
    caps = np.column_stack([low, high]) / (high - low).mean()
    caps = np.sign(caps) * np.maximum(abs(caps), 1e-4)
    # The dual has one constraint a coefficient, where the primal has one a row.
    result = solve_programme(-targets, width, A_eq=design.T, b_eq=np.zeros(width), bounds=caps)
    position = (result.x - caps[:, 0]) / (caps[:, 1] - caps[:, 0])
    distance = abs(targets + design @ result.eqlin.marginals)
    priority = np.where(abs(position - 0.5) < 0.5 - 1e-9, 1, 1e-8 + 1e-12 / (1e-9 + distance))
    places = lu(design * priority[:, None], p_indices=True, check_finite=False)[0]
    return np.argsort(places)[:width], position > 0.5


class _Rounded(NamedTuple):
    value: Array
    error: Array


class _Square:
    """A square system, whose solutions come with a limit on the rounding of each entry."""

    def __init__(self, matrix: Array, inverse: Array | None = None) -> None:
        self.matrix = matrix
        self.inverse = np.linalg.inv(matrix) if inverse is None else inverse

    def transposed(self) -> "_Square":
        return _Square(self.matrix.T, self.inverse.T)

    def solve(self, right: Array, right_error: Array | float = 0.0) -> _Rounded:
        value = self.inverse @ right
        value += self.inverse @ (right - self.matrix @ value)
        missed = abs(right - self.matrix @ value) + _ROUNDING * (abs(self.matrix) @ abs(value))
        return _Rounded(value, abs(self.inverse) @ (2 * missed + right_error))


def _descend(kinks: Kinks, corner: Array, above: Array) -> Array:
    """Swap rows of the corner until no edge from it runs downhill."""
    design, targets, low, high = kinks
    sizes = abs(design)
    for _ in range(1000 + 50 * len(corner)):
        square = _Square(design[corner])
        beta = square.solve(targets[corner])
        residuals = targets - design @ beta.value
        above = np.where(abs(residuals) > sizes @ beta.error, residuals > 0, above)
        slopes = np.where(above, high, low)
        slopes[corner] = 0
        # The slopes that the corner's rows would need, to balance all the others.
        needed = square.transposed().solve(-slopes @ design, _ROUNDING * (abs(slopes) @ sizes))
        excess = np.maximum(needed.value - high[corner], low[corner] - needed.value) - needed.error
        if (excess <= 0).all():
            return corner
        steepness = excess / abs(square.inverse).max(axis=0)
        leaving = np.where(excess > 0, steepness, -1).argmax()
        rises = needed.value[leaving] > high[corner[leaving]]
        edge = square.solve(np.where(np.arange(len(corner)) == leaving, -1.0 if rises else 1.0, 0))
        rates = design @ edge.value
        rates[corner] = 0
        ahead = np.flatnonzero(np.where(above, rates, -rates) > sizes @ edge.error)
        if not len(ahead):
            break
        ahead = ahead[np.argsort(residuals[ahead] / rates[ahead])]
        # Each kink passed makes the edge less steep. Stop at the one that levels it.
        levelled = np.cumsum((high - low)[ahead] * abs(rates[ahead]))
        passed = min(int(levelled.searchsorted(excess[leaving])), len(ahead) - 1)
        above[ahead[:passed]] ^= True
        above[corner[leaving]] = rises
        corner[leaving] = ahead[passed]
    raise failure("rounding hides which way the loss falls")
