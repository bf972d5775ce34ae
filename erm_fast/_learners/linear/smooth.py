"""Minimisers of the squared and logistic losses, over the range of a design of full rank."""

import numpy as np

from erm_fast._learners.linear.programmes import solve_programme
from erm_fast._utils.types import Array

#: A step moves an extreme row's margin by about 1, and its loss underflows at a margin of 745.
_MAX_STEPS = 1000
_EPSILON = 2.0**-52


def least_squares(design: Array, y: Array, weights: Array) -> Array:
    from scipy.linalg import qr_multiply, solve_triangular

    # With the heaviest rows first and the columns pivoted, light rows keep their digits.
    rows = np.argsort(-weights, kind="stable")
    root = np.sqrt(weights[rows])
    weighted = design[rows]
    weighted *= root[:, None]
    rotated, triangle, order = qr_multiply(
        weighted, y[rows] * root, pivoting=True, overwrite_a=True
    )
    return solve_triangular(triangle, rotated, check_finite=False)[np.argsort(order)]


def least_logistic(design: Array, signs: Array, weights: Array) -> Array | None:
    """Newton's method. None unless it proves that it is at a minimiser (docs/proofs.md)."""
    from scipy.special import expit

    signed = design * signs[:, None]
    sizes, beta = abs(signed), np.zeros(design.shape[1])
    for _ in range(_MAX_STEPS):
        margins = signed @ beta
        if margins.min() > 0:
            return None
        pulls = weights * expit(-margins)
        root = _inverse_root(signed * np.sqrt(pulls * expit(margins))[:, None])
        if root is None:
            return None
        step = root @ (pulls @ signed @ root)
        moves = signed @ step
        # A small gradient proves nothing: an extreme row can hold every step back.
        doubt = sizes @ (abs(root) @ (_EPSILON * (pulls @ sizes) @ abs(root)))
        scale = np.where(pulls > 0, 1, abs(margins))
        if (abs(moves) <= 1e-7 * scale + doubt + 4 * _EPSILON * (sizes @ abs(beta))).all():
            return beta + step if (abs(moves) + doubt < 1e-2 * scale).all() else None
        length = _step_length(margins, moves, weights)
        if not length:
            return None
        beta = beta + length * step
    return None


def _inverse_root(rows: Array) -> Array | None:
    """A matrix S with S·Sᵀ the inverse of rowsᵀ·rows, or None if there is none. Spoils `rows`."""
    peaks = np.maximum(rows.max(axis=0), -rows.min(axis=0))
    if not (np.isfinite(peaks).all() and peaks.all()):
        return None
    rows /= peaks
    gram = rows.T @ rows
    eigenvalues = np.linalg.eigvalsh(gram)
    # Cholesky is several times faster, but squares the condition number.
    if eigenvalues[0] > 1e-9 * eigenvalues[-1]:
        triangle = np.linalg.cholesky(gram).T
    else:
        triangle = np.asarray(np.linalg.qr(rows, mode="r"))
    return np.linalg.inv(triangle) / peaks[:, None] if triangle.diagonal().all() else None


def _step_length(margins: Array, moves: Array, weights: Array) -> float:
    """The first of 1, 1/2, 1/4, ... that does not raise the loss, or else 0."""
    ceiling = weights @ np.logaddexp(0, -margins) * (1 + 1e-13)
    length = 1.0
    while length and not weights @ np.logaddexp(0, -margins - length * moves) <= ceiling:
        length /= 2
    return length


def is_separable(design: Array, signs: Array) -> bool:
    """Whether some direction raises a margin and lowers none."""
    signed = design * signs[:, None]
    zeros = np.zeros(len(signed))
    result = solve_programme(
        -signed.sum(axis=0), signed.shape[1], A_ub=-signed, b_ub=zeros, bounds=(-1, 1)
    )
    margins = signed @ result.x
    return bool(margins.max() > 1e-4 and margins.min() > -1e-9)
