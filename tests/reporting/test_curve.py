import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from tests import oracles, strategies


@given(strategies.samples(), st.sampled_from([">=", "<="]))
def test_curve_matches_brute_force(sample, direction):
    x, y, weights = sample
    curve = ef.threshold_curve(x, y, direction=direction, sample_weight=weights)
    rows = oracles.rows_of(x, y, weights)
    cuts = sorted({row[0] for row in rows}, reverse=direction == ">=")
    assert oracles.exact(curve.thresholds) == cuts
    expected = np.array([oracles.confusion(rows, direction, cut) for cut in cuts], float)
    np.testing.assert_allclose([curve.tp, curve.fp, curve.fn, curve.tn], expected.T, rtol=1e-13)
