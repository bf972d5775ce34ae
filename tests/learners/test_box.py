import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from tests import oracles, strategies


@given(st.data(), st.integers(1, 15), st.integers(1, 3), st.sampled_from(strategies.DTYPES))
def test_box_matches_brute_force(data, n, width, dtype):
    matrix = np.column_stack([data.draw(strategies.columns(n, [dtype])) for _ in range(width)])
    y = data.draw(strategies.masks(n))
    sides = list(zip(*oracles.exact(matrix[y]), strict=True))
    inside = [
        y.any() and all(min(side) <= v <= max(side) for v, side in zip(row, sides, strict=True))
        for row in oracles.exact(matrix)
    ]
    fit = ef.fit_box(matrix, y)
    assert fit.predict(matrix).tolist() == inside
    assert fit.errors == np.count_nonzero(y != inside)


def test_a_box_with_errors_has_no_certificate():
    with pytest.raises(ef.NotCertifiable, match="holds negatives"):
        ef.fit_box([1, 2, 3], [1, 0, 1]).certificate()
    fit = ef.fit_box([1, 2, 3], [1, 0, 1], sample_weight=[2, 0, 1])
    assert fit.certificate(weights_are_counts=True).n == 3
