from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize

import erm_fast as ef
from erm_fast import losses
from tests.learners.linear_peers import LOSSES, unpenalised_logistic


def problem(loss):
    rng = np.random.default_rng(1)
    matrix = rng.normal(size=(200, 3))
    y = matrix @ [1, -2, 0.5] + 1 + 2 * rng.normal(size=200)
    return matrix, np.sign(y) if loss.name in ("hinge", "logistic") else y, rng.integers(1, 4, 200)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_the_optimum_matches_scikit_learn(loss):
    linear, svm = (pytest.importorskip(f"sklearn.{name}") for name in ("linear_model", "svm"))
    peer = {
        "squared": linear.LinearRegression(),
        "absolute": linear.QuantileRegressor(alpha=0),
        "hinge": svm.SVC(kernel="linear", C=100, tol=1e-6),
        "logistic": unpenalised_logistic(linear),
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


@pytest.mark.parametrize("loss", LOSSES, ids=str)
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


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_a_start_an_end_and_their_difference(loss):
    rng = np.random.default_rng(0)
    start, d = 1.7e9 + rng.integers(86400, size=500), rng.integers(60, 3600, 500)
    y = d / 1800 - 1 + rng.normal(size=500)
    y = np.sign(y) if loss.name in ("hinge", "logistic") else y
    least = ef.fit_linear(np.column_stack([start - 1.7e9, d]), y, loss=loss).empirical_risk
    fit = ef.fit_linear(np.column_stack([start, start + d, d]), y, loss=loss)
    assert fit.empirical_risk == pytest.approx(least, rel=1e-9)


@pytest.mark.parametrize("code", [1e7, 9999999999, 9.96921e36])
@pytest.mark.parametrize(("loss", "least"), [("hinge", 8 / 21), ("logistic", 0.35400)])
def test_a_missing_value_code_hides_no_other_row(code, loss, least):
    fit = ef.fit_linear([1, 2, 3, 4, 5, 6, code], [0, 0, 1, 0, 1, 1, 1], loss=loss)
    assert fit.empirical_risk == pytest.approx(least, abs=1e-5)


@pytest.mark.parametrize("outlier", [1e7, -1e7])
def test_nearly_separable_classes_with_an_outlier(outlier):
    x = np.append(np.linspace(-1, 1, 200), outlier)
    y = x > 0
    y[[99, 100]] = y[[100, 99]]
    without = ef.fit_linear(x[:-1], y[:-1], loss="logistic")
    assert ef.fit_linear(x, y, loss="logistic").coef == pytest.approx(without.coef)


def test_a_huge_target_moves_no_median_and_the_solver_has_limits(monkeypatch):
    matrix, y, _ = problem(losses.absolute)
    given, linprog = [], optimize.linprog
    monkeypatch.setattr(optimize, "linprog", lambda *a, **k: given.append(k) or linprog(*a, **k))
    large, huge = (
        ef.fit_linear(matrix, np.append(code, y[1:]), loss="absolute") for code in (1e3, 9.96921e36)
    )
    assert huge.coef == pytest.approx(large.coef)
    assert {"maxiter", "time_limit"} <= given[0]["options"].keys()


@pytest.mark.parametrize("loss", LOSSES[:3], ids=str)
def test_a_minimum_that_float64_cannot_express_is_refused(loss):
    matrix, y, _ = problem(loss)
    matrix[:3, :2] = 9.96921e36
    with pytest.raises(RuntimeError, match="in the units given"):
        ef.fit_linear(matrix, y, loss=loss)


@pytest.mark.parametrize("loss", LOSSES[:3], ids=str)
@pytest.mark.parametrize("x", [[5.0], [1, 2, 3, 1e10], 1.7e9 + np.arange(50), [0.1, 0.1, 0.7]])
def test_a_perfect_fit_is_not_refused(loss, x):
    y = 0.3 * (np.array(x) - x[0]) + 1
    assert ef.fit_linear(x, y, loss=loss).empirical_risk < 1e-6
