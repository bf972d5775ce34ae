"""`fit_linear` returns the minimum or refuses, on seeded awkward samples, against other solvers."""

import contextlib
import os
import warnings
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, sparse, special

import erm_fast as ef
from erm_fast import losses
from tests.learners.linear_peers import LOSSES, unpenalised_logistic

CLASSIFYING = losses.hinge, losses.logistic
CODES = [-999, 99999, 1e7, -1e9, 9999999999, 1e20, 9.96921e36, -3.4028235e38]
SEEDS = range(13, 13 + max(int(os.environ.get("ERM_FAST_EXAMPLES", "100")) // 20, 4))


class Sample(NamedTuple):
    """`plain` is well scaled, and each of its affine functions is one of `matrix` too."""

    matrix: np.ndarray
    y: np.ndarray
    plain: np.ndarray | None = None


def offset(rng, x, y):
    shifted = x + rng.choice([1e3, 1e6, -1e8], x.shape[1])
    return Sample(shifted, y, shifted - shifted[0])


def timestamps(rng, x, y):
    start, duration = 1.7e9 + np.rint(x[:, 0] * 2e4), np.rint(1800 + x[:, 1] * 400)
    matrix = np.column_stack([start, start + duration, duration]) * rng.choice([1, 1e3, 1e9])
    return Sample(matrix, y, np.column_stack([(start - 1.7e9) / 2e4, duration / 400]))


def collinear(rng, x, y):
    shifted = x + rng.choice([0, 1e3, 1e7])
    groups = np.eye(3)[np.arange(len(x)) % 3]
    mixed = shifted @ rng.normal(size=(x.shape[1], 2))
    return Sample(np.column_stack([shifted, mixed, groups]), y, np.column_stack([x, groups[:, 1:]]))


def nearly_collinear(rng, x, y):
    return Sample(x[:, :1] + x * 10.0 ** -rng.integers(3, 8), y, x)


def badly_scaled(rng, x, y):
    return Sample(x * 10.0 ** rng.integers(-100, 100, x.shape[1]), y, x)


def heavy_tailed(rng, x, y):
    return Sample(np.exp(6 * x), y)


def tied(rng, x, y):
    return Sample(np.rint(x), np.rint(y))


def one_code(rng, x, y):
    x[rng.integers(len(x)), 0] = rng.choice(CODES)
    return Sample(x, y)


def scattered_codes(rng, x, y):
    return Sample(np.where(rng.random(x.shape) < rng.choice([0.02, 0.2]), rng.choice(CODES), x), y)


def mixed_codes(rng, x, y):
    return Sample(np.where(rng.random(x.shape) < 0.05, rng.choice(CODES, x.shape), x), y)


def mostly_codes(rng, x, y):
    x[rng.random(len(x)) < 0.6, 0] = rng.choice(CODES)
    return Sample(x, y)


def shared_codes(rng, x, y):
    x[:3, :2] = rng.choice(CODES[:5])
    return Sample(x, y)


def coded_timestamps(rng, x, y):
    matrix = timestamps(rng, x, y).matrix
    matrix[:20, 0] = rng.choice([0, -1, 9999999999])
    return Sample(matrix, y)


def coded_targets(rng, x, y):
    y[:2] = rng.choice(CODES)
    return Sample(x, y)


def offset_targets(rng, x, y):
    return Sample(timestamps(rng, x, y).matrix, 1.7e9 + 100 * y)


COLUMNS = [offset, timestamps, collinear, nearly_collinear, badly_scaled, heavy_tailed, tied]
COLUMNS += [one_code, scattered_codes, mixed_codes, mostly_codes, shared_codes, coded_timestamps]
CASES = [(kind, loss) for kind in COLUMNS for loss in LOSSES]
CASES += [(kind, loss) for kind in (coded_targets, offset_targets) for loss in LOSSES[:3]]


def draw(kind, loss, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rng.integers(80, 200), rng.integers(2, 5)))
    y = x @ rng.uniform(-1, 1, x.shape[1]) + 1.5 * rng.normal(size=len(x))
    sample = kind(rng, x, y)
    if loss in CLASSIFYING:
        sample = sample._replace(y=np.where(sample.y > 0, 1.0, -1.0))
    return sample, np.exp(rng.normal(size=len(x))) if seed % 2 else None


def scipy_solution(loss, x, y, weights):
    """The primal programme for the piecewise losses, which `fit_linear` does not solve."""
    design = np.column_stack([np.ones(len(x)), x])
    n, width = design.shape
    if loss == losses.squared:
        root = np.sqrt(weights)
        return np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0]
    if loss == losses.logistic:

        def risk(beta):
            margins = y * (design @ beta)
            slope = -(weights * y * special.expit(-margins)) @ design
            return weights @ np.logaddexp(0, -margins), slope

        return optimize.minimize(risk, np.zeros(width), jac=True, tol=1e-9).x
    slack = -sparse.eye(n)
    if loss == losses.hinge:
        rows, limits = sparse.hstack([-design * y[:, None], slack]), -np.ones(n)
    else:
        rows = sparse.bmat([[design, slack], [-design, slack]])
        limits = np.append(y, -y) + loss.epsilon
    free = [(None, None)] * width + [(0, None)] * n
    costs = np.append(np.zeros(width), weights)
    found = optimize.linprog(costs, rows, limits, bounds=free, options={"maxiter": 10_000}).x
    return np.zeros(width) if found is None else found[:width]


def sklearn_solution(loss, x, y, weights):
    linear, svm = (pytest.importorskip(f"sklearn.{name}") for name in ("linear_model", "svm"))
    peer = {
        "squared": linear.LinearRegression(),
        "absolute": linear.QuantileRegressor(alpha=0, solver_options={"maxiter": 10_000}),
        "hinge": svm.SVC(kernel="linear", C=10, max_iter=2000),
        "logistic": unpenalised_logistic(linear),
    }.get(loss.name, svm.SVR(kernel="linear", C=10, epsilon=loss.epsilon, max_iter=2000))
    # It may fail on such samples, with either error.
    with contextlib.suppress(ValueError, TypeError):
        peer.fit(x, y, sample_weight=weights)
        return np.append(peer.intercept_, peer.coef_)
    return np.zeros(x.shape[1] + 1)


def rival_risks(solver, loss, sample, weights):
    """What the solver reaches on standardised columns, on rows with no code, and on `plain`."""
    weights = np.ones(len(sample.y)) if weights is None else weights
    centred = sample.matrix - np.median(sample.matrix, axis=0)
    usual = np.quantile(abs(centred), 0.75, axis=0)
    every = np.ones(len(weights), bool)
    views = [(centred / abs(centred).max(axis=0), every)]
    for x in (sample.matrix, centred / np.where(usual, usual, 1)):
        if (ordinary := abs(x).max(axis=1) < 100).sum() > 10:
            views.append((x, ordinary))
    if sample.plain is not None:
        views.append((sample.plain, every))
    y = sample.y if loss in CLASSIFYING else sample.y - np.median(sample.y)
    for x, rows in views:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            beta = solver(loss, x[rows], np.clip(y[rows], -1e9, 1e9), weights[rows])
        # Coefficients this large fit the rounding of repeated columns.
        if abs(beta).max() < 1e4 * abs(y).max():
            yield np.average(loss(y, beta[0] + x @ beta[1:]), weights=weights)


@pytest.mark.parametrize("solver", [scipy_solution, sklearn_solution])
@pytest.mark.parametrize(("kind", "loss"), CASES, ids=lambda x: getattr(x, "__name__", str(x)))
def test_no_other_solver_does_better_and_refusals_are_rare(kind, loss, solver):
    refused = []
    for seed in SEEDS:
        sample, weights = draw(kind, loss, seed)
        try:
            fit = ef.fit_linear(sample.matrix, sample.y, loss=loss, sample_weight=weights)
        except RuntimeError:
            refused.append(seed)
            continue
        risk = np.average(loss(sample.y, fit.decision_function(sample.matrix)), weights=weights)
        assert fit.empirical_risk == pytest.approx(risk, rel=1e-12)
        assert risk <= min(rival_risks(solver, loss, sample, weights)) * (1 + 1e-6), seed
    assert len(refused) <= len(SEEDS) // 10, refused
