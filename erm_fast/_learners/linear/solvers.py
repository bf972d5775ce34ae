"""Minimisers of convex losses over the range of a design, through NumPy and SciPy.

Each takes a design whose columns are orthogonal, and weights that sum to 1.
"""

from typing import Any

import numpy as np

from erm_fast._utils.types import Array


def failure(reason: str) -> RuntimeError:
    return RuntimeError(
        f"The solver did not reach a minimiser: {reason}. "
        "Rescale extreme values, or remove columns that nearly repeat others."
    )


def least_squares(design: Array, y: Array, weights: Array) -> Array:
    root = np.sqrt(weights)
    return np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0]


def _solve_dual(design: Array, gains: Array, low: Array, high: Array) -> tuple[Array, float]:
    """Maximise gains·u over low <= u <= high with designᵀu = 0: (multipliers, the maximum).

    The dual has one constraint a coefficient, where the primal has one a row.
    """
    from scipy.optimize import linprog

    result = linprog(
        -gains,
        A_eq=design.T,
        b_eq=np.zeros(design.shape[1]),
        bounds=np.column_stack([low, high]),
        method="highs-ipm",
        options={"presolve": False},
    )
    if result.status != 0:
        raise failure(result.message)
    return -result.eqlin.marginals, -result.fun


def _check_gap(loss: float, lower_bound: float) -> None:
    if not loss - lower_bound <= 1e-6 * abs(loss) + 1e-8:
        raise failure("its loss is above the dual's lower bound")


def least_deviation(design: Array, y: Array, weights: Array, epsilon: float) -> Array:
    """For max(0, |y − h| − ε). The design's first column is the constant 1."""
    # Medians keep a few huge outliers from pushing the other rows under the solver's tolerance.
    centre = float(np.median(y))
    scale = float(np.median(abs(y - centre))) or float(abs(y - centre).max()) or 1.0
    y, epsilon, n = (y - centre) / scale, epsilon / scale, len(y)
    caps, zeros = weights * n, np.zeros(n)
    if epsilon:
        gains = np.concatenate([y - epsilon, y + epsilon])
        limits = np.concatenate([zeros, -caps]), np.concatenate([caps, zeros])
        beta, best = _solve_dual(np.vstack([design, design]), gains, *limits)
    else:
        beta, best = _solve_dual(design, y, -caps, caps)
    _check_gap(weights @ np.maximum(abs(y - design @ beta) - epsilon, 0), best / n)
    beta *= scale
    beta[0] += centre
    return beta


def least_hinge(design: Array, signs: Array, weights: Array) -> Array:
    n = len(signs)
    caps = signs * weights * n
    beta, best = _solve_dual(design, signs, np.minimum(caps, 0), np.maximum(caps, 0))
    _check_gap(weights @ np.maximum(1 - signs * (design @ beta), 0), best / n)
    return beta


def least_logistic(design: Array, signs: Array, weights: Array) -> Array:
    from scipy.optimize import minimize
    from scipy.special import expit

    signed = design * signs[:, None]

    def loss(beta: Array) -> tuple[float, Array]:
        margins = signed @ beta
        return weights @ np.logaddexp(0, -margins), -(weights * expit(-margins)) @ signed

    def hessian(beta: Array) -> Any:
        margins = signed @ beta
        return signed.T @ (signed * (weights * expit(margins) * expit(-margins))[:, None])

    start = np.zeros(design.shape[1])
    options = {"gtol": 1e-11, "maxiter": 200, "max_trust_radius": 1e8}
    beta: Array = minimize(
        loss, start, jac=True, hess=hessian, method="trust-exact", options=options
    ).x
    curvature, slope = hessian(beta), loss(beta)[1]
    step = np.linalg.lstsq(curvature, slope, rcond=None)[0]
    # A Newton step that moves no margin by 1 proves that a minimiser exists (docs/proofs.md).
    eigenvalues = np.linalg.eigvalsh(curvature)
    settled = abs(signed @ step).max() < 1e-2 and eigenvalues[0] > 1e-10 * eigenvalues[-1]
    if not settled and _is_separable(signed):
        raise ValueError(
            "The logistic loss has no minimiser here: a hyperplane separates the classes, perhaps "
            "with some rows on it, so the loss keeps falling as the coefficients grow. Use the "
            "hinge loss, or a regularised model."
        )
    if not slope @ step < 1e-9 * loss(beta)[0]:
        raise failure("the gradient is not zero")
    return beta - step if settled else beta


def _is_separable(signed: Array) -> bool:
    """Whether some direction raises a margin and lowers none."""
    from scipy.optimize import linprog

    result = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(signed)), bounds=(-1, 1))
    if result.status != 0:
        raise failure(result.message)
    return bool((signed @ result.x).max() > 1e-4)
