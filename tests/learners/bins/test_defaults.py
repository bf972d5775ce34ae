"""What the plain call does with counts, small groups and pure bins, and what it says."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._learners.bins import choice


def counted(table, values=None):
    """x, y and the counts of a (negatives, positives) pair for each value."""
    x = np.repeat(np.arange(len(table)) if values is None else values, 2)
    return x, np.tile([0, 1], len(table)), np.ravel(table)


def rows(table, values=None):
    x, y, counts = counted(table, values)
    return x.repeat(counts), y.repeat(counts)


@pytest.mark.parametrize("values", [[0, 1], ["a", "b"]])
def test_whole_weights_are_refused_where_their_meaning_decides_the_gate(values):
    x, y, counts = counted([(9900, 100), (8000, 2000)], values)
    with pytest.raises(ValueError, match=r"whether x is cut.*weights_are_counts=True"):
        ef.fit_bins(x, y, sample_weight=counts)
    fit = ef.fit_bins(x, y, sample_weight=counts, weights_are_counts=True)
    assert (fit.rates.tolist(), fit.iv) == ([0.01, 0.2], pytest.approx(1.62, abs=0.01))
    assert not len(ef.fit_bins(x, y, sample_weight=counts, weights_are_counts=False).cuts)
    assert len(ef.fit_bins(x, y, sample_weight=counts, delta=None).cuts) == 1
    assert not len(ef.fit_bins(x, y, sample_weight=counts + 0.5).cuts)


def test_whole_weights_are_refused_where_their_meaning_decides_a_turn():
    x, y, counts = counted([(60, 40), (900, 100), (60, 40)])
    options = {"sample_weight": counts, "shape": "auto", "delta": None}
    with pytest.raises(ValueError, match="takes a turn"):
        ef.fit_bins(x, y, **options)
    assert ef.fit_bins(x, y, weights_are_counts=True, **options).cuts.tolist() == [1, 2]


@pytest.mark.parametrize("kind", ["numbers", "many numbers", "levels"])
def test_counts_give_the_fit_of_the_repeated_rows(kind):
    rng, n = np.random.default_rng(0), 25_000 if kind == "many numbers" else 600
    x, counts = rng.normal(size=n), rng.integers(4, size=n)
    y = rng.random(n) < 0.2 + 6 / n**0.5 * (abs(x) > 1)
    x = np.char.add("v", x.round().astype(str)) if kind == "levels" else x
    fit = ef.fit_bins(x, y, shape="auto", sample_weight=counts, weights_are_counts=True)
    repeated = ef.fit_bins(x.repeat(counts), y.repeat(counts), shape="auto")
    assert (fit.labels, fit.pvalue) == (repeated.labels, repeated.pvalue)
    assert len(fit.cuts)
    np.testing.assert_equal(fit.woe, repeated.woe)
    np.testing.assert_equal(fit._rate_limits(0.05), repeated._rate_limits(0.05))


@pytest.mark.parametrize(
    ("weights", "flag", "message"),
    [
        (None, True, "no effect"),
        ([1, 1.5], True, "not counts"),
        ([1, 2.0**53], True, "not counts"),
        ([1, 1], "yes", "True or False"),
    ],
)
def test_weights_that_are_not_counts(weights, flag, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ef.fit_bins([1, 2], [0, 1], sample_weight=weights, weights_are_counts=flag)


def test_the_unit_of_other_weights_does_not_move_a_pure_bin():
    x, y = rows([(50, 0), (20, 30)])
    plain = ef.fit_bins(x, y).woe
    assert ef.fit_bins(x, y, sample_weight=np.full(100, 999.5)).woe == pytest.approx(plain)
    prices = {"sample_weight": np.full(100, 1000), "weights_are_counts": False}
    assert ef.fit_bins(x, y, **prices).woe == pytest.approx(plain)


@pytest.mark.parametrize("delta", [0.05, None])
@pytest.mark.parametrize(
    ("table", "values"),
    [
        ([(9409, 291), (120, 180)], [False, True]),
        ([(9409, 291), (120, 180)], ["no", "yes"]),
        ([(380, 20), (100, 300), (8280, 920)], [1, 2, np.nan]),
    ],
)
def test_the_default_size_falls_if_it_allows_no_cut(table, values, delta):
    x, y = rows(table, values)
    assert ef.fit_bins(x, y, delta=delta).counts.tolist() == list(map(sum, table))
    obeyed = ef.fit_bins(x, y, min_bin_size=0.05, delta=delta)
    assert "1 bin (no cut leaves min_bin_size=0.05 on each side)" in repr(obeyed)


def test_the_default_size_stays_if_it_allows_a_cut():
    assert ef.fit_bins(*rows([(490, 10), (400, 70), (10, 20)])).counts.tolist() == [500, 500]


def test_the_default_does_not_pool_most_of_the_rows():
    names = [f"zip {i}" for i in range(200)]
    x, y = rows([(48, 2), (20, 30)] * 100, names)
    assert ef.fit_bins(x, y).rates.tolist() == [0.04, 0.6]
    assert "every level is under min_level_size=0.01" in repr(
        ef.fit_bins(x, y, min_level_size=0.01)
    )
    x, y = rows([(76, 4), (20, 60)] * 5 + [(8280, 920)], [*names[:10], None])
    assert ef.fit_bins(x, y).counts.tolist() == [400, 400, 9200]


@pytest.mark.parametrize(
    ("sample", "options", "why"),
    [
        (rows([(10, 10), (9, 11)]), {}, "pvalue is above delta=0.05"),
        (rows([(20, 0), (0, 20)]), {"max_bins": 1}, "max_bins=1"),
        (rows([(10, 10), (5, 5)], [1, None]), {}, "x has one value to bin"),
        (([None, None], [0, 1]), {}, "x has no value to bin"),
        (rows([(10, 0), (10, 0)]), {}, "its rows are of one class"),
        (rows([(995, 0), (0, 5)]), {}, "no cut leaves min_bin_size=0.01 on each side"),
        (rows([(20, 0), (0, 20)]), {"min_bin_size": 21}, "no cut leaves min_bin_size=21 on"),
        (rows([(1, 1)] * 500, np.arange(500).astype(str)), {}, "every level is under"),
        (rows([(20, 0), (0, 20)]), {"shape": "decreasing", "delta": None}, "no cut with min_bin"),
    ],
)
def test_one_bin_says_why(sample, options, why):
    assert f"1 bin ({why}" in repr(ef.fit_bins(*sample, **options))


def test_a_monte_carlo_pvalue_says_so():
    weak, strong = [(30, 10), (22, 18)], [(100, 0), (0, 100)]
    assert "(Monte Carlo)" in repr(ef.fit_bins(*rows(weak, ["a", "b"])))
    assert "(bound, past Monte Carlo)" in repr(ef.fit_bins(*rows(strong, ["a", "b"])))
    assert "Monte" not in repr(ef.fit_bins(*rows(weak), shape="auto"))


@pytest.mark.parametrize("x", [np.arange(100), np.arange(100).astype(str)])
def test_a_gate_that_is_off_does_no_work(x):
    with mock.patch.multiple(choice, table_pvalue=None, ordered_pvalue=None):
        fit = ef.fit_bins(x, np.arange(100) < 40, delta=None)
    assert (fit.pvalue, len(fit.cuts)) == (None, 1)
    assert "pvalue" not in repr(fit)


@pytest.mark.parametrize("flipped", [0, 1])
def test_a_small_pure_bin_keeps_its_place(flipped):
    x, y = rows([(100, 0), (999, 1), (300, 600)])
    woe = ef.fit_bins(x, y ^ flipped).woe
    assert woe * (-1) ** flipped == pytest.approx([6.06, 5.80, -1.54], abs=0.005)


sizes = st.sampled_from([0, 1, 2, 5, 100, 3000])


@given(
    st.lists(st.tuples(sizes, sizes).filter(any), min_size=2, max_size=8),
    st.sampled_from(["monotone", "peak", "valley"]),
)
def test_a_higher_rate_always_has_a_lower_woe(table, shape):
    x, y, counts = counted(table)
    fit = ef.fit_bins(x, y, sample_weight=counts, shape=shape, min_bin_size=0, delta=None)
    assert np.isfinite(fit.woe).all()
    rises = np.sign(np.subtract.outer(fit.rates, fit.rates))
    assert (np.sign(np.subtract.outer(fit.woe, fit.woe)) == -rises).all()
