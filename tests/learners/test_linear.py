from types import SimpleNamespace

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import losses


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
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
