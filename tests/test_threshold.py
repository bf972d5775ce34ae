import math
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._search import minimise, survey, tuning

from . import awkward, oracles

directions = st.sampled_from([">=", "<=", "auto"])
objectives = st.sampled_from(
    ["error", "error", "balanced", ef.Cost(fp=0.1, fn=0.3), ef.Cost(fp=0, fn=1), ef.FBeta(2)]
)


def scalar(value):
    return None if value is None else oracles.exact(np.array([value]))[0]


def assert_matches(fit, expected):
    loss, direction, threshold, neighbor, cells = expected
    found = fit.direction, scalar(fit.threshold), scalar(fit.neighbor)
    assert found == (direction, threshold, neighbor)
    assert (fit.tp, fit.fp, fit.fn, fit.tn) == pytest.approx(cells, rel=1e-13, abs=0)
    assert fit.empirical_risk == pytest.approx(float(loss), rel=1e-13, abs=0)


def is_defined(objective, y, weights):
    used = y if weights is None else y[weights > 0]
    if objective == "balanced":
        return used.any() and not used.all()
    return used.any() or not isinstance(objective, ef.FBeta)


@given(awkward.samples(), directions, objectives, st.sampled_from(["?", "i1", "i8", "f4", "u2"]))
def test_matches_brute_force(cpu_path, route, sample, direction, objective, label_dtype):
    x, y, weights = sample
    assume(is_defined(objective, y, weights))
    options = {"direction": direction, "objective": objective}
    fit = ef.fit_threshold(x, y.astype(label_dtype), sample_weight=weights, **options)
    assert_matches(fit, oracles.best_threshold(x, y, weights=weights, **options))
    assert fit.threshold is None or fit.threshold.dtype == x.dtype.newbyteorder("=")


@given(awkward.samples(), directions, st.booleans())
def test_the_rule_returned_is_the_rule_scored(sample, direction, midpoint):
    x, y, _ = sample
    fit = ef.fit_threshold(x, y, direction=direction, midpoint=midpoint)
    assert np.count_nonzero(fit.predict(x) != y) == fit.errors
    assert fit.errors == oracles.best_threshold(x, y, direction)[0] * len(x)


@given(awkward.samples(dtypes=awkward.NUMBERS), awkward.columns(8, awkward.NUMBERS), directions)
def test_predict_compares_exactly_across_dtypes(sample, points, direction):
    fit = ef.fit_threshold(*sample[:2], direction=direction)
    rows = [[(value, True, 1)] for value in oracles.exact(points)]
    expected = [oracles.confusion(row, fit.direction, scalar(fit.threshold))[0] for row in rows]
    assert fit.predict(points).tolist() == expected


@given(awkward.samples(), directions)
def test_a_callable_finds_what_the_built_in_does(sample, direction):
    x, y, weights = sample
    shared = {"direction": direction, "sample_weight": weights}
    fit = ef.fit_threshold(
        x, y, objective=lambda tp, fp, fn, tn: (2 * fp + 3 * fn) / (tp + fp + fn + tn), **shared
    )
    assert_matches(fit, oracles.best_threshold(x, y, direction, ef.Cost(fp=2, fn=3), weights))


@given(st.data(), directions, objectives, st.integers(1, 20), st.integers(1, 5))
def test_stump_matches_brute_force(route, data, direction, objective, n, width):
    dtype = data.draw(st.sampled_from(awkward.DTYPES))
    matrix = np.column_stack([data.draw(awkward.columns(n, [dtype])) for _ in range(width)])
    matrix = data.draw(awkward.layouts)(matrix)
    y, weights = data.draw(awkward.masks(n)), data.draw(awkward.weights(n))
    assume(is_defined(objective, y, weights))
    fit = ef.fit_stump(matrix, y, direction=direction, objective=objective, sample_weight=weights)
    scored = [oracles.scored_rules(x, y, direction, objective, weights) for x in matrix.T]
    feature = oracles.first_best([(min(r[0] for r in s), j) for j, s in enumerate(scored)])[1]
    assert fit.feature == feature
    assert_matches(fit, oracles.first_best(scored[feature]))
    if weights is None:
        assert np.count_nonzero(fit.predict(matrix) != y) == fit.errors


def shapes(n, rng):
    y = rng.random(n) < 0.4
    gaussian = rng.normal(size=n) + y
    yield "gaussian", gaussian, y
    yield "nearly separable", gaussian + 4 * y, y
    yield "noise", rng.random(n), y
    yield "clipped", np.clip(gaussian, 0, 1).astype("f4"), y
    yield "few values", np.round(gaussian * 3), y
    yield "tied noise", rng.integers(0, 300, n) * 0.37, y
    yield "timestamps", (gaussian * 1e9).astype("i8") + 1_700_000_000 * 10**9, y
    yield "outliers", np.where(rng.random(n) < 0.02, np.inf, gaussian + 1e9), y
    yield "alternating", np.arange(n, dtype="f8"), np.arange(n) % 2 == 1
    yield "sorted", np.sort(gaussian), y[gaussian.argsort()]


def least_error(x, y, weights):
    _, group = np.unique(x, return_inverse=True)
    neg, pos = (np.append(0, np.bincount(group, weights * side).cumsum()) for side in (~y, y))
    return min((pos + neg[-1] - neg).min(), (neg + pos[-1] - pos).min())


@pytest.mark.parametrize("weighted", [False, True])
def test_large_samples_with_the_real_tuning(cpu_path, weighted):
    rng = np.random.default_rng(0)
    for name, x, y in shapes(600_000, rng):
        weights = rng.integers(0, 4, len(x)) if weighted else None
        options = {"direction": "auto", "sample_weight": weights}
        fit = ef.fit_threshold(x, y, **options)
        assert fit.errors == least_error(x, y, weights if weighted else 1), name
        assert fit == ef.fit_threshold(x, y, n_threads=1, **options), name
        assert np.sum((fit.predict(x) != y) * (weights if weighted else 1)) == fit.errors, name


def test_float_weights_total_the_same_in_any_order():
    rng = np.random.default_rng(1)
    x, y = rng.integers(0, 3, 10**6), rng.random(10**6) < 0.3
    fit = ef.fit_threshold(x, y, sample_weight=np.full(10**6, 0.1))
    assert fit.errors == pytest.approx(0.1 * y.sum(), rel=1e-14)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("signal", [0, 1])
def test_a_large_fit_allocates_under_a_tenth_of_x(dtype, signal):
    rng = np.random.default_rng(2)
    y = rng.random(10**7) < 0.5
    x = rng.standard_normal(10**7, dtype) + signal * y.view("i1")
    assert peak_bytes(lambda: ef.fit_threshold(x, y, n_threads=2)) < x.nbytes / 10


@pytest.mark.parametrize("order", "CF")
def test_a_stump_copies_no_matrix(order):
    rng = np.random.default_rng(3)
    matrix = np.asarray(rng.normal(size=(400_000, 20)), order=order)
    y = matrix[:, 7] > 0.3
    assert peak_bytes(lambda: ef.fit_stump(matrix, y, n_threads=2)) < matrix.nbytes / 3
    assert ef.fit_stump(matrix, y).feature == 7


def test_a_memory_map_is_streamed(tmp_path):
    rng = np.random.default_rng(4)
    x = np.memmap(tmp_path / "x", "f8", "w+", shape=5 * 10**6)
    x[:] = rng.normal(size=len(x))
    y = x + rng.normal(size=len(x)) > 0
    x[::1000] = np.nan
    assert peak_bytes(lambda: ef.fit_threshold(x, y, nan_policy="omit", n_threads=2)) < x.nbytes / 8
    complete = ~np.isnan(x)
    expected = ef.fit_threshold(np.array(x[complete]), y[complete])
    assert ef.fit_threshold(x, y, nan_policy="omit").threshold == expected.threshold


def test_a_gini_stump_is_no_oracle():
    assert ef.fit_stump(np.arange(1, 10)[:, None], [0, 1, 1, 0, 0, 0, 1, 1, 0]).errors == 3


def test_stump_omits_whole_rows(route):
    matrix = np.array([[1, np.nan], [2, 5], [3, 5], [np.nan, 1], [4, 5]])
    fit = ef.fit_stump(matrix, [1, 0, 1, 0, 1], nan_policy="omit")
    assert (fit.n, fit.n_dropped, fit.threshold, fit.errors) == (3, 2, 3, 0)
    with pytest.raises(ValueError, match="X has 2 missing"):
        ef.fit_stump(matrix, [1, 0, 1, 0, 1])


def test_rates_without_a_denominator_are_nan():
    fit = ef.fit_threshold([1, 2], [0, 0])
    assert math.isnan(fit.recall)
    assert math.isnan(fit.precision)
    assert fit.specificity == 1


@given(awkward.samples(), st.sampled_from([">=", "<="]))
def test_curve_matches_brute_force(sample, direction):
    x, y, weights = sample
    curve = ef.threshold_curve(x, y, direction=direction, sample_weight=weights)
    rows = oracles.rows_of(x, y, weights)
    cuts = sorted({row[0] for row in rows}, reverse=direction == ">=")
    assert oracles.exact(curve.thresholds) == cuts
    expected = np.array([oracles.confusion(rows, direction, cut) for cut in cuts], float)
    np.testing.assert_allclose([curve.tp, curve.fp, curve.fn, curve.tn], expected.T, rtol=1e-13)


def test_summary_holds_what_a_report_needs():
    x, y = [1, 2, 3, 4, 5, None], ["well", "ill", "well", "ill", "ill", "ill"]
    text = " ".join(ef.fit_threshold(x, y, pos_label="ill", nan_policy="omit").summary().split())
    for part in [
        "predict 'ill' when x >= 4",
        "5 used, 1 dropped",
        "Sensitivity 66.7% (2 of 3)",
        "Specificity 100.0% (2 of 2)",
        "Positive predictive value 100.0% (2 of 2)",
        "Negative predictive value 66.7% (2 of 3)",
        "With probability at least 95%",
        "complete rows only",
    ]:
        assert part in text
    assert "Weights carry no" in ef.fit_threshold([1], [1], sample_weight=[0.5]).summary()


@pytest.mark.parametrize("fooled", [False, True])
def test_the_one_pass_route_and_its_fallback(cpu_path, fooled):
    rng, n = np.random.default_rng(5), tuning.WINDOW_FROM
    y = rng.random(n) < 0.3
    x = rng.normal(size=n) + 6 * y
    if fooled:
        x[survey.drawn_rows(n, tuning.bucket_count(n))] += 2
    with mock.patch.object(minimise, "survey", wraps=survey.survey) as general:
        assert ef.fit_threshold(x, y, direction="auto").errors == least_error(x, y, 1)
    assert general.called == fooled
    x[12_345] = np.nan
    with pytest.raises(ValueError, match="1 missing"):
        ef.fit_threshold(x, y)
