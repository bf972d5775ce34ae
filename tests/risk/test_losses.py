import math

import numpy as np
import pytest

from erm_fast import losses
from tests.helpers import peak_bytes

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
    h = np.asarray(
        rng.integers(-8, 8, (3, 50)) / (1 if loss == losses.zero_one else 4), order=order
    )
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
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
