from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from tests import oracles, strategies
from tests.helpers import peak_bytes


def brute_errors(y, predictions, weights):
    masses = [1] * len(y) if weights is None else list(map(Fraction, weights.tolist()))
    return [
        float(sum(w for a, b, w in zip(oracles.exact(y), row, masses, strict=True) if a != b))
        for row in oracles.exact(predictions)
    ]


@pytest.mark.usefixtures("any_labels")
@given(st.data(), st.integers(2, 30), st.integers(1, 10))
def test_count_errors_matches_brute_force(cpu_path, data, n, k):
    y = data.draw(strategies.columns(n, strategies.NUMBERS))
    flat = data.draw(
        strategies.columns(k * n, strategies.NUMBERS) | st.just(np.resize(y[::-1], k * n))
    )
    predictions = data.draw(strategies.layouts)(flat.reshape(k, n))
    weights = data.draw(strategies.weights(n))
    errors = ef.count_errors(y, predictions, sample_weight=weights)
    assert errors.dtype == (np.int64 if weights is None else np.float64)
    np.testing.assert_allclose(errors, brute_errors(y, predictions, weights), rtol=1e-13)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(3, 300_000), (300_000, 3), (9, 70_000), (5000, 600)])
@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f4"])
def test_narrow_counters_never_wrap(cpu_path, shape, dtype, order):
    predictions = np.ones(shape, dtype, order)
    predictions[1, ::2] = 0
    expected = np.count_nonzero(predictions, axis=1)
    assert (ef.count_errors(np.zeros(shape[1], int), predictions) == expected).all()
    weighed = ef.count_errors(np.zeros(shape[1]), predictions, sample_weight=np.full(shape[1], 0.1))
    np.testing.assert_allclose(weighed, expected * 0.1, rtol=1e-13)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i1", "f2", "U1"])
def test_counting_makes_no_large_temporary(order, dtype):
    predictions = np.zeros((400, 50_000), dtype, order)
    y = np.ones(50_000, dtype)
    assert peak_bytes(lambda: ef.count_errors(y, predictions)) < predictions.size / 4


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("place", [0, 63, 199])
def test_a_missing_prediction_drops_the_example_for_all(cpu_path, order, dtype, place):
    predictions = np.ones((9, 200), dtype, order)
    predictions[4, place] = np.nan
    with pytest.raises(ValueError, match="predictions has 1 missing"):
        ef.count_errors(np.zeros(200), predictions)
    assert ef.count_errors(np.zeros(200), predictions, nan_policy="omit").tolist() == [199] * 9


@pytest.mark.parametrize("order", "CF")
def test_a_missing_prediction_is_noticed_beside_a_label_that_none_can_match(order):
    predictions = np.ones((9, 3), "f4", order)
    predictions[4, 1] = np.nan
    with pytest.raises(ValueError, match="predictions has 1 missing"):
        ef.count_errors([1, 0.1, 1], predictions)


@pytest.mark.parametrize("n", [50, 20_000])
@pytest.mark.parametrize("dtypes", [("i8", "i8", "i8"), ("i8", "f8", "u8"), ("U20", "U20", "O")])
def test_separate_hypotheses_are_counted_exactly_whether_short_or_long(n, dtypes):
    # As floats, the two odd labels would be rounded to the even one.
    labels = np.array([2**53, 2**53 + 1, 2**53 + 3])
    y, *guesses = np.random.default_rng(n).choice(labels, (4, n))
    guesses[1][:] = labels[0]
    expected = [np.count_nonzero(guess != y) for guess in guesses]
    given = [
        guess.astype(str if dtype == "O" else dtype).astype(dtype)
        for guess, dtype in zip(guesses, dtypes, strict=True)
    ]
    assert ef.count_errors(y.astype(dtypes[0]), given).tolist() == expected


def test_shapes_and_kinds_of_prediction():
    assert ef.count_errors([0, 1, 2], [0, 1, 1]).shape == ()
    assert ef.count_errors([0], [[0], [1]]).tolist() == [0, 1]
    assert ef.count_errors(["a", "b"], [["a", "bb"], ["a", "b"]]).tolist() == [1, 0]
    days = np.array(["2020-01-01", "2020-01-02"], "M8[D]")
    assert ef.count_errors(days, days.astype("M8[s]") + np.array([0, 1], "m8[s]")) == 1
    assert ef.count_errors([True, False], np.array([255, 0], "u1").view(bool)) == 0
    with pytest.raises(ValueError, match="length 2 but y has length 3"):
        ef.count_errors([0, 1, 1], np.zeros((3, 2)))


@given(
    strategies.samples(dtypes=strategies.NUMBERS),
    st.data(),
    st.sampled_from([">=", "<="]),
)
def test_thresholds_match_brute_force(cpu_path, sample, data, direction):
    x, y, weights = sample
    grid = data.draw(strategies.columns(7, strategies.NUMBERS) | st.just(x))
    values, cuts = x, grid
    if x.dtype.kind == grid.dtype.kind == "f":  # they meet at the narrower width
        with np.errstate(over="ignore"):
            values, cuts = (a.astype(f"f{min(x.itemsize, grid.itemsize)}") for a in (x, grid))
    rows = oracles.rows_of(values, y, weights)
    cells = [oracles.confusion(rows, direction, cut) for cut in oracles.exact(cuts)]
    options = {"direction": direction, "sample_weight": weights}
    errors = ef.count_threshold_errors(x, y, grid, **options)
    np.testing.assert_allclose(errors, [float(c[1] + c[2]) for c in cells], rtol=1e-13)
    fit = ef.fit_grid(x, y, grid, **options)
    assert fit.errors == pytest.approx(errors.min(), rel=2e-12)
    assert fit.threshold == grid[fit.index]
    if weights is None:
        assert np.count_nonzero(fit.predict(x) != y) == fit.errors


def test_grid_ties_go_as_for_thresholds():
    fit = ef.fit_grid([1, 2, 3, 4], [0, 1, 0, 1], [2, 4, 0], direction="auto")
    assert (fit.direction, fit.threshold, fit.size) == (">=", 4, 6)
    assert ef.fit_grid([1, 2], [1, 0], [1], direction="auto").direction == "<="
