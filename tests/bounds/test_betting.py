import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import erm_fast as ef
from erm_fast import bounds
from erm_fast.bounds._betting import betting_limit, least_favourable

STEADY = np.tile([0.1, 0.2, 0.3, 0.2], 125)
LOSSES = st.lists(st.floats(0, 1), min_size=1, max_size=70).map(np.array)


def by_definition(losses, delta):
    bets = [0.9 / 2**k for k in range(10) if 4**k <= len(losses)]

    def excess(mean):
        logs = [np.log(1 - bet + bet * (1 - losses) / (1 - mean)).sum() for bet in bets]
        return special.logsumexp(logs) - math.log(len(bets) / delta)

    return 1.0 if excess(1 - 1e-12) < 0 else optimize.brentq(excess, 0, 1 - 1e-12, xtol=1e-15)


def test_the_reference_values():
    assert bounds.betting_upper(STEADY, 0.05) == pytest.approx(0.210531, abs=5e-7)
    limits = bounds.betting_upper(STEADY, 0.05, size=[1, 10])
    assert limits == pytest.approx([0.210531, 0.214861], abs=5e-7)
    assert bounds.bentkus_upper(0.2, 500, 0.05, size=10) == pytest.approx(0.256416, abs=5e-7)
    scaled = bounds.betting_upper(4 * STEADY - 1, 0.05, loss_range=(-1, 3))
    assert scaled == pytest.approx(4 * limits[0] - 1)


@given(LOSSES, st.sampled_from([0.9, 0.05, 1e-9]))
def test_the_limit_is_its_definition_rounded_up(losses, delta):
    assert -1e-14 <= bounds.betting_upper(losses, delta) - by_definition(losses, delta) < 1e-10


@given(LOSSES)
def test_the_mean_and_variance_alone_never_give_a_lower_limit(losses):
    worst = least_favourable(losses.mean(), losses.var(), len(losses))
    limit = betting_limit(worst, len(losses), math.log(20))
    assert limit >= bounds.betting_upper(losses, 0.05) - 1e-12


@pytest.mark.parametrize("n", [1, 4, 10**4, 10**10])
@pytest.mark.parametrize("delta", [0.5, 0.05, 5e-324])
@pytest.mark.parametrize("rate", [0, 1e-4, 0.5, 1])
def test_it_is_never_below_the_exact_limit_on_errors(n, delta, rate):
    errors = round(rate * n)
    limit = betting_limit(least_favourable(errors / n, math.inf, n), n, -math.log(delta))
    exact = bounds.binomial_upper(errors, n, delta)
    assert exact - 1e-13 <= limit <= 1
    assert n < 10**4 or limit - rate < 2 * bounds.hoeffding_epsilon(n, delta)


@pytest.mark.parametrize(
    "losses", [[], [[0.1]], [0.1, 1.1], [np.nan], np.ma.array([0.1], mask=True)]
)
def test_unsound_losses_are_refused(losses):
    with pytest.raises(ValueError, match="losses"):
        bounds.betting_upper(losses, 0.05)


def rivals(losses):
    return np.vstack([losses, np.ones((9, len(losses)))])


def test_a_selection_is_certified_on_its_own_losses():
    fit = ef.select_best(losses=rivals(STEADY), loss_range=(0, 1))
    assert fit.certificate(method="betting").upper == bounds.betting_upper(STEADY, 0.05, size=10)
    values, counts = np.unique(STEADY, return_counts=True)
    counted = ef.select_best(losses=rivals(values), loss_range=(0, 1), sample_weight=counts)
    certificate = counted.certificate(method="betting", weights_are_counts=True)
    assert certificate.upper == pytest.approx(0.214861, abs=5e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_many_losses_are_kept_on_a_grid_on_the_safe_side(weighted):
    rng = np.random.default_rng(0)
    losses = np.append(rng.beta(2, 8, 9000), [0, 1])
    counts = rng.integers(1, 3, len(losses)) if weighted else None
    fit = ef.select_best(losses=[3 * losses + 2], loss_range=(2, 5), sample_weight=counts)
    exact = 3 * bounds.betting_upper(losses.repeat(counts) if weighted else losses, 0.05) + 2
    upper = fit.certificate(method="betting", weights_are_counts=weighted).upper
    assert 0 <= upper - exact < 1e-7
    assert len(fit.to_dict()["loss_values"]["values"]) <= 4097


def test_dropped_rows_play_no_part():
    frame = pd.DataFrame({"a": np.append(STEADY, 0.9), "b": np.append(STEADY + 0.1, np.nan)})
    fit = ef.select_best(losses=frame, loss_range=(0, 1), nan_policy="omit")
    assert fit.certificate(method="betting").upper == bounds.betting_upper(STEADY, 0.05, size=2)


def test_errors_need_only_their_count():
    wrong = np.arange(300) < 40
    expected = pytest.approx(bounds.betting_upper(wrong, 0.05))
    x = np.arange(300)
    for result in (
        ef.select_best(losses=[wrong]),
        ef.finite_class(wrong.mean(), 300, size=1),
        ef.fit_grid(x, x >= 140, thresholds=[100], direction=">="),
        ef.evaluate(x, x >= 140, threshold=100),
    ):
        assert result.certificate(method="betting").upper == expected


def test_a_fit_without_its_losses_makes_do_with_their_variance():
    da = pytest.importorskip("dask.array")
    fit = ef.select_best(losses=da.from_array(rivals(STEADY), (10, 100)), loss_range=(0, 1))
    assert 0.214861 < fit.certificate(method="betting").upper < 0.23 < fit.certificate().upper


def test_the_limit_covers_a_rare_large_loss():
    rng = np.random.default_rng(0)
    samples = np.where(rng.random((200, 60)) < 0.03, 1, 0.1)
    misses = [bounds.betting_upper(losses, 0.2) < 0.127 for losses in samples]
    assert np.mean(misses) <= 0.2
