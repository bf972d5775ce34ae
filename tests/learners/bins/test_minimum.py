"""The fit is the minimiser of its class."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression

import erm_fast as ef
from erm_fast import _kernels
from erm_fast._learners.bins import choice, quantiles
from erm_fast._utils import threads
from tests import strategies
from tests.helpers import peak_bytes, shapes
from tests.learners.bins import brute

cell = st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(any)
tables = st.lists(cell, min_size=1, max_size=8)


def rows_of(table):
    slots = np.repeat(np.arange(2 * len(table)), np.ravel(table))
    return slots // 2, slots % 2 == 1


def cells_of(fit):
    return list(zip(fit.negatives.tolist(), fit.positives.tolist(), strict=True))


@pytest.mark.parametrize("shape", brute.RUNS)
@given(tables, st.integers(1, 8), st.integers(0, 9))
def test_every_shape_matches_brute_force(shape, table, max_bins, least):
    x, y = rows_of(table)
    fit = ef.fit_bins(x, y, shape=shape, max_bins=max_bins, min_bin_size=least, delta=None)
    loss, n_bins = brute.best(table, shape, max_bins, least)
    assert (fit.empirical_risk * len(x), len(fit.counts)) == (pytest.approx(loss), n_bins)
    assert brute.runs(cells_of(fit)) in brute.RUNS[shape]
    assert n_bins == 1 or fit.counts.min() >= least
    assert np.bincount(2 * fit.bins(x) + y, minlength=2 * n_bins).tolist() == [
        count for pair in cells_of(fit) for count in pair
    ]


@given(tables, st.integers(1, 8), st.integers(1, 5))
def test_auto_turns_only_for_a_gain_of_ten(table, max_bins, scale):
    table = [(scale * neg, scale * pos) for neg, pos in table]
    x, y = rows_of(table)
    plain, *turned = (brute.best(table, s, max_bins, 4)[0] for s in ("monotone", "peak", "valley"))
    expected = min(turned) if plain - min(turned) >= 10 else plain
    options = {"shape": "auto", "max_bins": max_bins, "delta": None}
    fit = ef.fit_bins(x, y, min_bin_size=4, **options)
    assert fit.empirical_risk * len(x) == pytest.approx(expected)
    # The gain is in rows, whatever the unit of weight.
    options |= {"sample_weight": np.full(len(x), 1000), "weights_are_counts": False}
    heavy = ef.fit_bins(x, y, min_bin_size=4000, **options)
    assert heavy.empirical_risk == pytest.approx(fit.empirical_risk)


@given(strategies.samples(most=10), st.sampled_from(list(brute.RUNS)), st.sampled_from([0, 2]))
def test_any_dtype_layout_and_weights(sample, shape, eighths):
    x, y, weights = sample
    _, blocks = brute.blocks_of(x, y, weights)
    total = sum(map(sum, blocks))
    options = {"shape": shape, "max_bins": 4, "min_bin_size": eighths / 8, "delta": None}
    fit = ef.fit_bins(x, y, sample_weight=weights, **options)
    loss, _ = brute.best(blocks, shape, 4, total * Fraction(eighths / 8 * (1 - 1e-13)))
    assert fit.empirical_risk == pytest.approx(loss / total, rel=1e-9, abs=0)
    assert np.isin(fit.cuts, x).all()
    counted = np.bincount(fit.bins(x), weights, len(fit.counts))
    assert counted == pytest.approx(fit.counts, rel=1e-12, abs=0)


@given(st.lists(cell, min_size=4, max_size=14), st.integers(2, 7))
def test_cuts_lie_on_the_grid(table, grid):
    x, y = rows_of(table)
    fit = ef.fit_bins(x, y, grid=grid, max_bins=3, min_bin_size=0, delta=None)
    allowed = brute.candidates(x, grid).tolist()
    assert set(fit.cuts) <= set(allowed)
    loss, _ = brute.best(table, "monotone", 3, 0, allowed)
    assert fit.empirical_risk * len(x) == pytest.approx(loss)


@given(tables, st.integers(1, 5), st.integers(0, 9), st.integers(0, 5))
def test_categories_are_pooled_and_joined_in_order_of_rate(table, max_bins, least, rare):
    x, y = rows_of(table)
    options = {"max_bins": max_bins, "min_bin_size": least, "min_level_size": rare}
    fit = ef.fit_bins(x.astype(str), y, delta=None, **options)
    pool = [i for i, pair in enumerate(table) if sum(pair) < rare]
    groups = sorted([[i] for i in range(len(table)) if i not in pool] + [pool] * bool(pool))
    merged = [tuple(map(sum, zip(*(table[i] for i in group), strict=True))) for group in groups]
    merged.sort(key=lambda pair: Fraction(pair[1], sum(pair)))
    loss, n_bins = brute.best(merged, "increasing", max_bins, least)
    assert (fit.empirical_risk * len(x), len(fit.counts)) == (pytest.approx(loss), n_bins)
    assert np.bincount(fit.bins(x.astype(str))).tolist() == fit.counts.tolist()
    assert len(set(fit.bins(x.astype(str))[np.isin(x, pool)])) <= 1


def test_with_no_limit_on_the_bins_it_is_isotonic_regression():
    rng = np.random.default_rng(0)
    x = np.arange(300)
    y = rng.random(300) < x / 300
    fit = ef.fit_bins(x, y, max_bins=300, min_bin_size=0, grid=None, shape="increasing")
    assert fit.predict_proba(x) == pytest.approx(isotonic_regression(y.astype(float)).x)


def test_a_share_is_not_rounded_up():
    assert 0.07 * 100 > 7
    assert ef.fit_bins(range(100), np.arange(100) < 7, min_bin_size=0.07).cuts.tolist() == [7]


def test_whole_weights_are_repeated_rows_and_the_unit_of_weight_is_nothing():
    rng = np.random.default_rng(1)
    x, counts = rng.normal(size=3000), rng.integers(4, size=3000)
    y = rng.normal(size=3000) < x
    weighted = ef.fit_bins(x, y, sample_weight=counts)
    repeated = ef.fit_bins(x.repeat(counts), y.repeat(counts))
    for name in ("cuts", "counts", "positives", "woe"):
        assert getattr(weighted, name).tolist() == getattr(repeated, name).tolist()
    plain, tiny = ef.fit_bins(x, y), ef.fit_bins(x, y, sample_weight=np.full(3000, 1e-7))
    assert (tiny.cuts.tolist(), tiny.woe) == (plain.cuts.tolist(), pytest.approx(plain.woe))


def awkward_columns(n):
    rng = np.random.default_rng(2)
    yield from shapes(n, rng)
    y = rng.random(n) < 0.3
    yield "two clusters", rng.normal(size=n) + y + 1e12 * (rng.random(n) < 0.5), y
    yield (
        "extreme integers",
        rng.choice([-(2**63), -5, 0, 2**63 - 200], n) + rng.integers(200, size=n),
        y,
    )


@pytest.mark.parametrize("recounted", [False, True])
def test_the_passes_find_the_blocks_that_a_sort_does(cpu_path, recounted):
    for name, x, y in awkward_columns(25_000):
        special = np.unique(x[:2])
        kept = ~np.isin(x, special)
        with (
            mock.patch.multiple(quantiles, SORTED_SHARE=0, SORTED_ROWS=0 if recounted else 10**6),
            mock.patch.multiple(threads, MIN_JOB=1000, MAX_JOB=20_000),
            mock.patch.object(choice, "best_starts", lambda mass, *_: np.arange(len(mass))),
        ):
            fit = ef.fit_bins(x, y, grid=37, special=special, delta=None)
        assert fit.cuts.tolist() == brute.candidates(x[kept], 37).tolist(), name
        assert fit.positives.tolist() == np.bincount(fit.bins(x), y).tolist(), name
        assert fit.counts[-len(special) :].tolist() == [np.sum(x == code) for code in special]


def test_row_order_changes_nothing():
    for name, x, y in awkward_columns(30_000):
        assert ef.fit_bins(x, y) == ef.fit_bins(x[::-1], y[::-1]), name


@pytest.mark.parametrize("weighted", [False, True])
def test_memory_is_under_one_copy_of_the_column(weighted):
    n = 10**6
    rng = np.random.default_rng(3)
    y, weights = rng.random(n) < 0.3, rng.random(n) if weighted else None
    x = rng.normal(size=n) + y
    ef.fit_bins(x[:100_000], y[:100_000])  # for the imports
    for column in (x, x.round(1), np.where(x > 2, np.nan, x), x + 1e12 * (np.arange(n) % 2)):
        assert peak_bytes(lambda c=column: ef.fit_bins(c, y, sample_weight=weights)) < x.nbytes


def test_the_kernels_recheck_their_arguments():
    ones = np.ones(3)
    for neg, max_bins in [(ones[:2], 1), (ones, 0), (ones, 4), (-ones, 1), (ones * np.nan, 1)]:
        with pytest.raises(ValueError, match=r"length|bad"):
            _kernels.rising_bins(neg, ones, max_bins, 0)
