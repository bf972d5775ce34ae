"""The limits cover, and the gate keeps its level."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

import erm_fast as ef
from erm_fast.bounds._bins import SHUFFLES, _likelihood_bound, rate_limits, table_pvalue

pytestmark = pytest.mark.unchecked_results


def test_the_limits_are_clopper_pearsons_without_the_opening_row():
    k, m, level = np.array([1, 30, 5, 99]), np.array([2, 100, 900, 100]), 0.05 / 1202**2
    lower, upper = rate_limits(k, m, 1200, 0.05)
    expected = np.nan_to_num(stats.beta.ppf(level, k - 1, m - k + 1))
    assert lower == pytest.approx(expected, rel=1e-6)
    assert upper == pytest.approx(np.nan_to_num(stats.beta.isf(level, k + 1, m - 1 - k), nan=1))
    lower, upper = rate_limits(np.array([0, 0, 1, 0]), np.array([0, 1, 1, 9]), 11, 0.05)
    assert (lower.tolist(), upper[:3].tolist()) == ([0] * 4, [1] * 3)


@pytest.mark.parametrize(("slope", "levels"), [(0, 10**4), (0.6, 10**4), (0.6, 12)])
def test_the_limits_cover_where_plain_ones_do_not(slope, levels):
    rng, runs, delta = np.random.default_rng(0), 100, 0.2
    truth = 0.2 + slope * np.arange(levels) / levels
    missed = plain_missed = 0
    for _ in range(runs):
        ranks = rng.integers(levels, size=1000)
        gaps = rng.random(1000) < 0.1
        y = rng.random(1000) < np.where(gaps, 0.7, truth[ranks])
        fit = ef.fit_bins(np.where(gaps, np.nan, ranks), y, min_bin_size=0, delta=None)
        parts = np.split(truth, fit.cuts.astype(int))
        true = np.array([*(part.mean() for part in parts), 0.7])
        lower, upper = fit._rate_limits(delta)
        missed += ((true < lower) | (true > upper)).any()
        bin_rows = stats.binom(fit.counts, true)
        tails = np.minimum(bin_rows.cdf(fit.positives), bin_rows.sf(fit.positives - 1))
        plain_missed += (tails < delta / 2).any()
    assert missed <= delta * runs < plain_missed


@pytest.mark.parametrize("kind", ["numbers", "ties", "weighted by class", "categories"])
def test_noise_gets_one_bin(kind):
    rng, cut = np.random.default_rng(1), 0
    runs, delta = (100, 0.2) if kind == "categories" else (300, 0.1)
    for _ in range(runs):
        x, y = rng.random(400), rng.random(400) < 0.2
        x = {"ties": x.round(1), "categories": (x * 50).astype(int).astype(str)}.get(kind, x)
        weights = 1 + 30 * y if kind == "weighted by class" else None
        cut += len(ef.fit_bins(x, y, delta=delta, sample_weight=weights).cuts) > 0
    low, high = stats.binom.interval(0.99, runs, delta)
    assert low <= cut <= high


def test_the_gate_is_the_exact_two_sample_test():
    rng = np.random.default_rng(2)
    y = rng.random(600) < 0.3
    x = rng.normal(size=600) + 0.3 * y
    pvalue = ef.fit_bins(x, y, grid=5).pvalue
    assert pvalue == pytest.approx(stats.ks_2samp(x[y], x[~y], method="exact").pvalue)
    assert len(ef.fit_bins(x, y, delta=pvalue).cuts) > 0
    assert len(ef.fit_bins(x, y, delta=pvalue * 0.99).cuts) == 0


@pytest.mark.parametrize("n", [500, 50_000])
def test_the_gate_never_sees_the_weights(n):
    rng = np.random.default_rng(3)
    y = rng.random(n) < 0.3
    x = rng.normal(size=n) + 0.1 * y
    for column in (x, x.round(1).astype(str)):
        weighted = ef.fit_bins(column, y, sample_weight=rng.random(n) + 50 * y * (x > 1))
        assert weighted.pvalue == ef.fit_bins(column, y).pvalue < 1


def shuffled_tables(sizes, n1):
    """Every table with these margins, and its chance."""
    tables = np.array([t for t in product(*(range(m + 1) for m in sizes)) if sum(t) == n1])
    ways = [math.prod(map(math.comb, sizes, table)) for table in tables]
    return tables, np.array(ways) / math.comb(sum(sizes), n1)


def test_the_shuffles_agree_with_every_table_counted():
    sizes = np.array([12, 5, 9])
    tables, chances = shuffled_tables(sizes.tolist(), 10)
    statistics = (tables**2 / sizes).sum(axis=1)
    for table, statistic in zip(tables, statistics, strict=True):
        exact = chances[statistics >= statistic - 1e-9].sum()
        found = table_pvalue(np.column_stack([sizes - table, table]))
        assert abs(found - exact) < 4 * math.sqrt(exact / SHUFFLES) + 1 / SHUFFLES


def test_the_bound_beyond_the_shuffles_is_a_valid_pvalue():
    sizes = np.array([20, 15, 25])
    tables, chances = shuffled_tables(sizes.tolist(), 22)
    bounds = np.array([_likelihood_bound(sizes, table) for table in tables])
    assert all(chances[bounds <= bound].sum() <= bound * (1 + 1e-12) for bound in bounds)
    assert bounds.min() < 1e-9


def test_strong_categories_pass_a_strict_gate():
    fit = ef.fit_bins(["a", "b"] * 100, [0, 1] * 100, delta=1e-30)
    assert fit.labels == ("a", "b")
