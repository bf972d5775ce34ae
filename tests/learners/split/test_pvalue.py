from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import erm_fast as ef
from erm_fast._learners.split.null import null_of
from erm_fast._learners.split.scores import score_rows
from erm_fast.bounds._splits import SplitTail
from tests.learners.split import oracles

pytestmark = pytest.mark.unchecked_results


def every_maximum(x, y, min_share):
    orders = np.array(list(permutations(y - y.mean())))
    below, n = np.flatnonzero(np.diff(np.sort(x))) + 1, len(x)
    below = below[np.minimum(below, n - below) >= int(min_share * n)]
    sums = abs(orders.cumsum(axis=1)[:, below - 1])
    return (sums / np.sqrt(below * (n - below) / (n - 1) * y.var())).max(axis=1)


@pytest.mark.parametrize("min_share", [0, 0.3])
@pytest.mark.parametrize("x", [np.arange(7), np.array([0, 0, 1, 1, 1, 2, 3])])
@pytest.mark.parametrize("y", [[0.1, 0.2, 0.1, 0.3, 0.7, 0.3, 0.7], [0, 0, 1, 0, 1, 1, 1]])
def test_it_matches_every_permutation(x, y, min_share):
    fit = ef.fit_split(x, y, min_share=min_share)
    exact = np.mean(every_maximum(x, np.array(y), min_share) >= fit.statistic - 1e-9)
    assert fit.pvalue(99_999) == pytest.approx(exact, abs=4 * (exact / 1e5) ** 0.5)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(-4, 4)), min_size=3, max_size=6),
    st.sampled_from([0, 0.34]),
)
def test_any_small_sample_matches_every_permutation(rows, min_share):
    x, y = np.array(rows).T
    assume(oracles.best_split(x, y.tolist(), min_share))
    fit = ef.fit_split(x, y, min_share=min_share)
    exact = np.mean(every_maximum(x, y, min_share) >= fit.statistic - 1e-9)
    assert fit.pvalue(49_999) == pytest.approx(exact, abs=6 * (exact / 5e4) ** 0.5)


def test_the_seed_and_not_the_threads_fixes_the_shuffles():
    rng = np.random.default_rng(0)
    fit = ef.fit_split(rng.random(300), rng.random(300))
    assert fit.pvalue(n_threads=1) == fit.pvalue(n_threads=2) != fit.pvalue(seed=1)
    assert fit.pvalue(7) * 8 in range(1, 9)


def logrank_pvalue(time, event, high):
    at_risk, died = time >= (days := np.unique(time[event])[:, None]), event & (time == days)
    n, d, share = at_risk.sum(1), died.sum(1), (at_risk & high).sum(1) / at_risk.sum(1)
    variance = np.sum(d * share * (1 - share) * (n - d) / np.maximum(n - 1, 1))
    return stats.chi2.sf(np.sum((died & high).sum(1) - d * share) ** 2 / variance, 1)


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_it_holds_its_level_where_the_log_rank_test_does_not(digits):
    rng, ours, naive = np.random.default_rng(digits), [], []
    for seed in range(600):
        x, (time, event) = (
            rng.normal(0, 2, 100).round(digits),
            oracles.censored(rng, np.zeros(100), 6),
        )
        fit = ef.fit_split(x, ef.Survival(time, event))
        ours.append(fit.pvalue(199, seed))
        naive.append(logrank_pvalue(time, event, x >= fit.threshold))
    assert 0.025 < np.mean(np.array(ours) <= 0.05) < 0.075
    assert np.mean(np.array(naive) <= 0.05) > 0.15


@pytest.mark.parametrize("min_share", [0, 0.25])
@pytest.mark.parametrize("y", [np.arange(8.0), 3.0 ** np.arange(8), np.arange(8) // 6])
def test_the_tail_bound_holds_over_every_permutation(y, min_share):
    for x in np.arange(8), np.arange(8) // 3:
        null = null_of(x, score_rows(y, None, False), min_share)
        tail = SplitTail(null.standardised(), null.counts, max(int(8 * min_share), 1))
        maxima = every_maximum(x, y, min_share)
        for z in np.quantile(maxima, [0.5, 0.9, 0.99, 0.999, 1], method="lower"):
            assert np.mean(maxima >= z - 1e-9) <= tail.chance(z - 1e-9, null.cuts)


@pytest.mark.parametrize("share", [0.5, 0.05])
def test_the_tail_bound_is_near_the_exact_chance_far_out(share):
    """With scores of 0 and 1, a walk over the hypergeometric counts gives the exact chance."""
    n, ones = 400, int(400 * share)
    y, counts = np.arange(n) < ones, np.arange(ones + 1)
    null = null_of(np.arange(n), score_rows(y, None, False), 0.1)
    tail = SplitTail(null.standardised(), null.counts, 40)
    for z in 4, 6, 8:
        mass, exact = (counts == 0) * 1.0, 0
        for m in range(1, 361):
            rising = mass * (ones - counts) / (n - m + 1)
            mass = mass - rising + np.roll(rising, 1)
            out = abs(counts - m * share) >= z * np.sqrt(m * (n - m) / (n - 1) * y.var())
            if m >= 40:
                exact, mass = exact + mass[out].sum(), mass * ~out
        assert exact <= tail.chance(z, null.cuts) < 400 * exact


def test_the_tail_bound_holds_for_many_skewed_scores():
    y = np.random.default_rng(0).lognormal(size=150)
    fit = ef.fit_split(np.arange(150), y)
    null = fit._sorted_null()
    maxima = null.shuffles(0.1, 1)().maxima(0, 300_000)
    tail = SplitTail(null.standardised(), null.counts, 15)
    for chance in 1e-2, 1e-3, 1e-4:
        assert chance < tail.chance(np.quantile(maxima, 1 - chance), null.cuts) < 300 * chance


def markers(rng, n, d):
    """Plain, tied, binary and incomplete columns in turn."""
    X = rng.standard_normal((n, d))
    X[:, 1::4], X[:, 2::4] = X[:, 1::4].round(1), X[:, 2::4] > 0
    X[:, 3::4][rng.random((n, d // 4)) < 0.1] = np.nan
    return X


def test_a_small_tables_pvalues_are_those_of_its_entries():
    rng = np.random.default_rng(0)
    y = ef.Survival(*oracles.censored(rng, np.zeros(80), 10))
    table = ef.fit_splits(markers(rng, 80, 24), y, nan_policy="omit")
    own = np.array([fit.pvalue(999, 3) for fit in table])
    assert np.array_equal(table.pvalues(None, repeats=999, seed=3), own)
    fdr = table.pvalues("fdr", repeats=999, seed=3)
    assert fdr == pytest.approx(stats.false_discovery_control(own))
    assert table.pvalues(repeats=999, seed=3).min() == min(24 * own.min(), 1)


def test_a_wide_table_finds_real_markers_and_is_uniform_on_the_rest():
    rng = np.random.default_rng(0)
    X = markers(rng, 300, 1604)
    y = ef.Survival(*oracles.censored(rng, 2 * np.sum(X[:, :4] > 0, axis=1) - 4.0, 200))
    table = ef.fit_splits(X, y, nan_policy="omit")
    pvalues = table.pvalues(None, repeats=1999)
    for kind in range(4):
        assert stats.kstest(pvalues[4 + kind :: 4], "uniform").statistic < 0.11
    assert np.flatnonzero(table.pvalues(repeats=1999) <= 0.05).tolist() == [0, 1, 2, 3]


def test_holm_holds_its_level_on_skewed_noise():
    rng, false = np.random.default_rng(0), 0
    for seed in range(40):
        table = ef.fit_splits(rng.random((60, 1000)), rng.lognormal(size=60))
        false += table.pvalues(repeats=999, seed=seed).min() <= 0.05
    assert false <= 4


def test_weights_must_be_declared_as_counts():
    x, y = np.arange(6), [1, 2, 1, 5, 7, 6]
    for weights, declared in ([2] * 6, False), ([0.5] * 6, True):
        with pytest.raises(ef.NotCertifiable, match="whole number"):
            ef.fit_split(x, y, sample_weight=weights).pvalue(weights_are_counts=declared)
        with pytest.raises(ef.NotCertifiable, match="whole number"):
            ef.fit_splits(x[:, None], y, sample_weight=weights).pvalues(weights_are_counts=declared)
    with pytest.raises(ValueError, match="no effect"):
        ef.fit_split(x, y).pvalue(weights_are_counts=True)
    with pytest.raises(ValueError, match="limited to 10,000,000"):
        ef.fit_split(x, y, sample_weight=[10**9] * 6).pvalue(weights_are_counts=True)
    weights = [1, 2, 1, 3, 1, 1]
    table = ef.fit_splits(np.column_stack([x, x % 3]), y, sample_weight=weights)
    own = [fit.pvalue(weights_are_counts=True) for fit in table]
    assert table.pvalues(None, weights_are_counts=True).tolist() == own


@pytest.mark.parametrize("options", [{"repeats": 0}, {"repeats": 10**8}, {"seed": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ef.fit_split([1, 2], [1, 2]).pvalue(**options)
