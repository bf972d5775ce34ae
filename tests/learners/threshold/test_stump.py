import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import erm_fast as ef
from tests import oracles, strategies
from tests.helpers import assert_matches, is_defined, peak_bytes
from tests.strategies import directions, objectives


@given(st.data(), directions, objectives, st.integers(1, 20), st.integers(1, 5))
def test_stump_matches_brute_force(route, data, direction, objective, n, width):
    matrix = data.draw(strategies.matrices(n, width))
    y, weights = data.draw(strategies.masks(n)), data.draw(strategies.weights(n))
    assume(is_defined(objective, y, weights))
    fit = ef.fit_stump(matrix, y, direction=direction, objective=objective, sample_weight=weights)
    scored = [oracles.scored_rules(x, y, direction, objective, weights) for x in matrix.T]
    feature = oracles.first_best([(min(r[0] for r in s), j) for j, s in enumerate(scored)])[1]
    assert fit.feature == feature
    assert_matches(fit, oracles.first_best(scored[feature]))
    if weights is None:
        assert np.count_nonzero(fit.predict(matrix) != y) == fit.errors


@pytest.mark.parametrize("order", "CF")
def test_a_stump_copies_no_matrix(order):
    rng = np.random.default_rng(3)
    matrix = np.asarray(rng.normal(size=(400_000, 20)), order=order)
    y = matrix[:, 7] > 0.3
    assert peak_bytes(lambda: ef.fit_stump(matrix, y, n_threads=2)) < matrix.nbytes / 3
    assert ef.fit_stump(matrix, y).feature == 7


def test_a_gini_stump_is_no_oracle():
    assert ef.fit_stump(np.arange(1, 10)[:, None], [0, 1, 1, 0, 0, 0, 1, 1, 0]).errors == 3


def test_stump_omits_whole_rows(route):
    matrix = np.array([[1, np.nan], [2, 5], [3, 5], [np.nan, 1], [4, 5]])
    fit = ef.fit_stump(matrix, [1, 0, 1, 0, 1], nan_policy="omit")
    assert (fit.n, fit.n_dropped, fit.threshold, fit.errors) == (3, 2, 3, 0)
    with pytest.raises(ValueError, match="X has 2 missing"):
        ef.fit_stump(matrix, [1, 0, 1, 0, 1])
