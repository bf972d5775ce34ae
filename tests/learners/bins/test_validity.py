"""The limits cover, and the gate keeps its level."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

import erm_fast as ef
from erm_fast._learners.bins.gate import ordered_pvalue
from erm_fast._learners.bins.steps import SHAPES
from erm_fast.bounds._bins import SHUFFLES, _likelihood_bound, rate_limits, table_pvalue
from erm_fast.bounds._scan import _log_tail, scan_pvalue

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
        missing = rng.random(1000) < 0.1
        y = rng.random(1000) < np.where(missing, 0.7, truth[ranks])
        fit = ef.fit_bins(np.where(missing, np.nan, ranks), y, min_bin_size=0, delta=None)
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
        weights = {"sample_weight": 1 + 30 * y, "weights_are_counts": False}
        options = weights if kind == "weighted by class" else {}
        cut += len(ef.fit_bins(x, y, delta=delta, **options).cuts) > 0
    low, high = stats.binom.interval(0.99, runs, delta)
    assert low <= cut <= high


@pytest.mark.parametrize("shape", ["increasing", "peak", "valley", "auto"])
def test_noise_opens_no_shapes_gate_too_often(shape):
    labels = np.random.default_rng(4).random((400, 300)) < 0.15
    opened = sum(ordered_pvalue(np.column_stack([~y, y]) * 1, shape) <= 0.1 for y in labels)
    assert 16 <= opened <= stats.binom.ppf(0.95, 400, 0.1)


@pytest.mark.parametrize(
    ("shape", "ends", "flipped", "least"),
    [
        ("valley", (0.05, 0.95), False, 97),
        ("auto", (0.05, 0.95), False, 97),
        ("peak", (0.05, 0.95), True, 97),
        ("monotone", (0, 0.95), False, 90),
        ("decreasing", (0.05, 1), False, 90),
    ],
)
def test_the_gate_sees_risky_tails(shape, ends, flipped, least):
    """The Kolmogorov–Smirnov test alone opens for about 85 in 100 of two tails, and 77 of one."""
    rng, x, opened = np.random.default_rng(5), np.arange(1000) / 1000, 0
    for _ in range(100):
        y = rng.random(1000) < np.where((ends[0] <= x) & (x < ends[1]), 0.1, 0.4)
        opened += ef.fit_bins(x, y ^ flipped, shape=shape, max_bins=1).pvalue <= 0.05
    assert opened >= least


@pytest.mark.parametrize(("shape", "flipped"), [("valley", 0), ("auto", 0), ("peak", 1)])
def test_two_tails_that_a_single_cut_cannot_show_get_three_bins(shape, flipped):
    x = np.repeat([0, 1, 2], [40, 920, 40])
    y = np.repeat([1, 0] * 3, [16, 24, 92, 828, 16, 24]) ^ flipped
    assert stats.ks_2samp(x[y == 0], x[y == 1], method="asymp").pvalue > 0.05
    assert ef.fit_bins(x, y, shape=shape).cuts.tolist() == [1, 2]


def test_a_steady_trend_is_judged_by_the_exact_two_sample_test():
    rng = np.random.default_rng(2)
    y = rng.random(600) < 0.3
    x = rng.normal(size=600) + 0.3 * y
    pvalue = ef.fit_bins(x, y, grid=5).pvalue
    assert pvalue == pytest.approx(stats.ks_2samp(x[y], x[~y], method="exact").pvalue / 0.8)
    rising = ef.fit_bins(x, y, shape="increasing").pvalue
    assert rising == pytest.approx(stats.ks_2samp(x[y], x[~y], "less", "exact").pvalue / 0.8)
    assert ef.fit_bins(-x, y, shape="decreasing").pvalue == pytest.approx(rising)
    assert ef.fit_bins(x, y, shape="decreasing").pvalue > 0.5
    assert len(ef.fit_bins(x, y, delta=pvalue).cuts) > 0
    assert len(ef.fit_bins(x, y, delta=pvalue * 0.99).cuts) == 0


@pytest.mark.parametrize("n", [500, 50_000])
def test_the_gate_never_sees_the_weights(n):
    rng = np.random.default_rng(3)
    y = rng.random(n) < 0.3
    x = rng.normal(size=n) + 0.1 * y
    for column in (x, np.char.add("v", x.round(1).astype(str))):
        weighted = ef.fit_bins(column, y, sample_weight=rng.random(n) + 50 * y * (x > 1))
        assert weighted.pvalue == ef.fit_bins(column, y).pvalue < 1


def shuffled_tables(sizes, n1):
    """Every table with these margins, and its chance."""
    tables = np.array([t for t in product(*(range(m + 1) for m in sizes)) if sum(t) == n1])
    ways = [math.prod(map(math.comb, sizes, table)) for table in tables]
    return tables, np.array(ways) / math.comb(sum(sizes), n1)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_gate_keeps_its_level_over_every_table(shape):
    sizes = np.array([3, 9, 2, 6])
    tables, chances = shuffled_tables(sizes.tolist(), 8)
    rows = [np.column_stack([sizes - table, table]) for table in tables]
    patterns = ("increasing", "valley") if shape in ("monotone", "auto") else (shape,)
    for test, kind in [(ordered_pvalue, shape), (scan_pvalue, patterns)]:
        pvalues = np.array([test(table, kind) for table in rows])
        assert all(chances[pvalues <= p].sum() <= p * (1 + 1e-12) for p in pvalues)
        assert pvalues.min() < 0.02


@pytest.mark.parametrize(("n", "marked", "size"), [(30, 12, 9), (1000, 130, 50), (10**6, 9, 10**5)])
def test_the_scans_tail_is_just_above_fishers(n, marked, size):
    hits = np.arange(min(marked, size) + 1.0)
    exact = stats.hypergeom.sf(hits - 1, n, marked, size)
    bound = np.exp(_log_tail(hits, hits * 0 + size, hits * 0 + marked, n))
    assert (bound >= exact * (1 - 1e-9)).all()
    assert (bound < 1.1 * exact)[exact < 0.001].all()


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


def test_the_limits_for_given_cuts_pay_for_any_range():
    fit = ef.fit_bins(np.arange(1000), np.arange(1000) % 10 < 3, cuts=[99.5])
    k, m, level = fit.positives, fit.counts, 12 * 0.05 / 1002**4
    lower, upper = fit._rate_limits(0.05)
    assert lower == pytest.approx(stats.beta.ppf(level, k - 1, m - k + 1), rel=1e-6)
    assert upper == pytest.approx(stats.beta.isf(level, k + 1, m - k - 1), rel=1e-6)


def test_the_limits_cover_for_cuts_rounded_from_a_search_of_the_same_rows():
    rng, runs, missed, plain_missed = np.random.default_rng(6), 60, 0, 0
    for _ in range(runs):
        x, y = rng.random(1000), rng.random(1000) < 0.3
        found = ef.fit_bins(x, y, shape="peak", min_bin_size=0, grid=50, delta=None)
        fit = ef.fit_bins(x, y, cuts=np.unique(found.cuts.round(3)))
        lower, upper = fit._rate_limits(0.2)
        missed += ((lower > 0.3) | (upper < 0.3)).any()
        rows = stats.binom(fit.counts, 0.3)
        tails = np.minimum(rows.cdf(fit.positives), rows.sf(fit.positives - 1))
        plain_missed += (tails < 0.1).any()
    assert missed <= 0.2 * runs < plain_missed
