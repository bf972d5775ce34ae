import math
from types import SimpleNamespace

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import losses

from .test_threshold import peak_bytes

FORMULAS = {
    losses.zero_one: lambda y, h: y != h,
    losses.sign_error: lambda y, h: (h >= 0) != (y > 0),
    losses.squared: lambda y, h: (y - h) ** 2,
    losses.absolute: lambda y, h: abs(y - h),
    losses.hinge: lambda y, h: max(0, 1 - y * h),
    losses.logistic: lambda y, h: math.log(1 + math.exp(-y * h)),
    losses.epsilon_insensitive(0.3): lambda y, h: max(0, abs(y - h) - 0.3),
}


@pytest.mark.parametrize("loss", FORMULAS, ids=str)
@pytest.mark.parametrize("order", "CF")
def test_losses_match_their_formulas(loss, order):
    rng = np.random.default_rng(0)
    y, weights = rng.choice([-1, 1], 50), rng.integers(0, 3, 50)
    h = np.asarray(rng.integers(-8, 8, (3, 50)) / 4, order=order)
    expected = np.array([list(map(FORMULAS[loss], y, row)) for row in h], float)
    np.testing.assert_allclose(loss(y, h), expected)
    assert loss(y[0], h[0, 0]) == pytest.approx(expected[0, 0])
    risks = losses.empirical_risk(y, h, loss, sample_weight=weights)
    np.testing.assert_allclose(risks, np.average(expected, axis=1, weights=weights))
    assert losses.empirical_risk(y, h[1], loss) == pytest.approx(expected[1].mean())


@pytest.mark.parametrize("loss", FORMULAS, ids=str)
def test_batched_risk_makes_no_large_temporary(loss):
    y, h = np.ones(50_000), np.ones((100, 50_000))
    assert peak_bytes(lambda: losses.empirical_risk(y, h, loss)) < h.nbytes / 6


def test_extreme_values():
    assert losses.logistic([1, 1], [-1000, 1000]).tolist() == [1000, 0]
    assert losses.absolute(np.uint8([1]), np.uint8([200])) == 199
    assert losses.absolute([2**62 + 1, -(2**63)], [2**62, 2**63 - 1]).tolist() == [1, 2.0**64]
    assert losses.log_loss([1, 0], [0.0, 0.25]).tolist() == [np.inf, -math.log(0.75)]
    assert losses.hinge([False, True], [1, 1]).tolist() == [2, 0]
    assert losses.squared([[1], [2]], [1, 2]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: losses.hinge([1, 2], [0, 0]), "found 1, 2"),
        (lambda: losses.squared([1, 2], [0, 0, 0]), "shape"),
        (lambda: losses.squared([1, 2], [0, np.nan]), "h has 1 missing"),
        (lambda: losses.squared(["a"], ["a"]), "needs numbers"),
        (lambda: losses.log_loss([1], [2]), "probabilities"),
        (lambda: losses.epsilon_insensitive(-1), "at least 0"),
        (lambda: losses.empirical_risk([0, 0], [1e308, 1e308], losses.absolute), "overflows"),
        (lambda: ef.fit_linear([1, 2], [0, 1], loss=losses.zero_one), "squared, absolute"),
        (lambda: ef.fit_linear([1, np.inf], [0, 1], loss="squared"), "infinite"),
        (lambda: ef.fit_linear([1, 2**60 + 1], [0, 1], loss="squared"), "rounds"),
        (lambda: ef.fit_linear([1, 2], [0, 1], loss="squared", pos_label=1), "no effect"),
        (lambda: ef.fit_linear([1, 2], [0, 1], loss="squared").certificate(), "unbounded"),
        (lambda: ef.fit_linear([1, 2, 3, 4], [0, 0, 1, 1], loss="logistic"), "no minimiser"),
        (lambda: ef.fit_linear([1, 2, 2, 4], [0, 0, 1, 1], loss="logistic"), "no minimiser"),
        (lambda: ef.fit_linear([1, 2], [1, 1], loss="logistic"), "no minimiser"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def problem(loss):
    rng = np.random.default_rng(1)
    matrix = rng.normal(size=(200, 3))
    y = matrix @ [1, -2, 0.5] + 1 + 2 * rng.normal(size=200)
    return matrix, np.sign(y) if loss.name in ("hinge", "logistic") else y, rng.integers(1, 4, 200)


SOLVED = [
    losses.squared,
    losses.absolute,
    losses.epsilon_insensitive(0.5),
    losses.hinge,
    losses.logistic,
]


@pytest.mark.parametrize("loss", SOLVED, ids=str)
def test_the_optimum_matches_scikit_learn(loss):
    linear, svm = (pytest.importorskip(f"sklearn.{name}") for name in ("linear_model", "svm"))
    peer = {
        "squared": linear.LinearRegression(),
        "absolute": linear.QuantileRegressor(alpha=0),
        "hinge": svm.SVC(kernel="linear", C=100, tol=1e-6),
        "logistic": linear.LogisticRegression(C=1e12, tol=1e-10),
    }.get(loss.name, svm.SVR(kernel="linear", C=100, epsilon=0.5, tol=1e-6))
    matrix, y, weights = problem(loss)
    peer.fit(matrix, y, sample_weight=weights)
    theirs = np.average(loss(y, matrix @ peer.coef_.ravel() + peer.intercept_), weights=weights)
    fit = ef.fit_linear(matrix, y, loss=loss, sample_weight=weights)
    assert theirs - 1e-4 < fit.empirical_risk <= theirs + 1e-9
    scores = fit.decision_function(matrix)
    np.testing.assert_allclose(scores, matrix @ fit.coef + fit.intercept)
    assert fit.empirical_risk == pytest.approx(np.average(loss(y, scores), weights=weights))
    assert fit.errors in (None, weights[fit.predict(matrix) != y].sum())


@pytest.mark.parametrize("loss", SOLVED, ids=str)
def test_scale_offsets_and_repeated_columns_change_nothing(loss):
    matrix, y, _ = problem(loss)
    awkward = np.column_stack(
        [matrix * [1e-150, 1e150, 1] + [0, 0, 1e6], matrix[:, 0], y * 0 + 0.1]
    )
    expected = ef.fit_linear(matrix, y, loss=loss).empirical_risk
    assert ef.fit_linear(awkward, y, loss=loss).empirical_risk == pytest.approx(expected, rel=1e-7)
    assert ef.fit_linear(awkward[:, -1], y, loss=loss).coef == 0


def test_one_rare_separating_column_is_noticed():
    matrix, y, _ = problem(losses.logistic)
    with pytest.raises(ValueError, match="no minimiser"):
        ef.fit_linear(np.column_stack([matrix, np.arange(200) == 7]), y, loss="logistic")


def test_a_solver_failure_is_reported(monkeypatch):
    failed = SimpleNamespace(status=4, message="numerical trouble")
    monkeypatch.setattr("scipy.optimize.linprog", lambda *a, **k: failed)
    with pytest.raises(RuntimeError, match="numerical trouble"):
        ef.fit_linear([1, 2], [0, 1], loss="hinge")
