"""Cuts that the caller gives."""

import datetime
import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._learners.bins.options import DEFAULTS

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))

X, Y = np.arange(100.0), np.arange(100) % 4 == 0
GRADES = ["low", "fair", "mid", "high", "n/a"]


@given(
    st.lists(
        st.tuples(st.sampled_from([-9, 0, 1, 2, 5, None]), st.booleans(), st.integers(1, 3)),
        min_size=1,
    ),
    st.sets(st.sampled_from([-20, -9, 0, 0.5, 2, 4.5, 7])),
)
def test_the_table_is_that_of_a_count_by_hand(rows, cuts):
    (x, y, weights), cuts = zip(*rows, strict=True), sorted(cuts)
    fit = ef.fit_bins(x, y, cuts=cuts, special=[-9], sample_weight=weights)
    apart = {-9: len(cuts) + 1, None: len(cuts) + 2}
    bins = [apart[v] if v in apart else sum(v >= cut for cut in cuts) for v in x]
    assert (fit.cuts.tolist(), fit.bins(x).tolist(), fit.pvalue) == (cuts, bins, None)
    assert fit.counts.tolist() == np.bincount(bins, weights, len(cuts) + 2).tolist()
    events = np.bincount(bins, np.multiply(weights, y), len(cuts) + 2)
    assert fit.positives.tolist() == events.tolist()
    assert np.isfinite(fit.woe).all()


@pytest.mark.parametrize("kind", ["numbers", "bools", "times", "levels", "infinite"])
def test_a_fits_own_cuts_give_its_table(kind):
    x = {
        "numbers": np.where(X < 5, np.nan, X),
        "bools": X > 60,
        "times": np.arange(100).astype("M8[D]"),
        "levels": pd.Categorical.from_codes(np.arange(100) // 25, GRADES, ordered=True),
        "infinite": np.where(X > 74, np.inf, 0),
    }[kind]
    y = Y | (X > 60)
    found = ef.fit_bins(x, y)
    again = ef.fit_bins(x, y, cuts=found.cuts)
    assert len(found.cuts)
    pd.testing.assert_frame_equal(again.to_frame(None), found.to_frame(None))


def test_nothing_is_merged_gated_or_shaped():
    fit = ef.fit_bins(X, Y, cuts=[1, 4, 4.5, 4.7, 8], delta=None)
    assert fit.counts.tolist() == [1, 3, 1, 0, 3, 92]
    assert repr(fit).startswith("BinFit(6 bins, irregular (given cuts, 1 empty); iv=")
    assert (fit.bins([4.6]), fit.transform([4.6]), fit.predict_proba([4.6])) == (3, 0, 0.25)
    assert fit.to_frame().loc[3, ["lower", "upper"]].tolist() == [0, 1]
    with pytest.raises(ef.NotCertifiable):
        fit.certificate()


def test_bins_of_one_rate_have_one_woe():
    woe = ef.fit_bins(X, X >= 60, cuts=[10, 60]).woe
    assert woe[0] == woe[1] > 0 > woe[2]


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, pl.Series, pa.array, iter])
def test_cuts_in_any_container(container):
    assert ef.fit_bins(X, Y, cuts=container([10, 20])).labels == ("< 10", "[10, 20)", ">= 20")


def test_the_callers_array_is_not_kept():
    cuts = np.array([10.0, 20.0])
    fit = ef.fit_bins(X, Y, cuts=cuts)
    cuts[0] = 15
    assert fit.cuts.tolist() == [10, 20]


def test_cuts_of_another_type_than_x():
    large = np.array([2**60, 2**60 + 1] * 2)
    assert ef.fit_bins(large, [0, 1] * 2, cuts=[2**60 + 1]).rates.tolist() == [0, 1]
    narrow = np.array([0.6, 0.7, 0.8], "f4")
    assert ef.fit_bins(narrow, [0, 1, 1], cuts=[0.7]).counts.tolist() == [1, 2]
    assert ef.fit_bins([0, 1, 2], [0, 1, 1], cuts=[True]).labels == ("< 1", ">= 1")


def test_dates():
    days = pd.Series(pd.date_range("2024-01-01", periods=100))
    for cut in (datetime.date(2024, 2, 1), np.datetime64("2024-02"), pd.Timestamp("2024-02-01")):
        assert ef.fit_bins(days, Y, cuts=[cut]).counts.tolist() == [31, 69]
    assert ef.fit_bins(days, Y, cuts=[]).bins(days[:1]) == 0
    zoned = days.dt.tz_localize("Asia/Tokyo")
    fit = ef.fit_bins(zoned, Y, cuts=[pd.Timestamp("2024-01-31 15:00", tz="UTC").as_unit("s")])
    assert (fit.counts[0], fit.labels[0]) == (31, "< 2024-02-01T00:00:00+09:00 (Asia/Tokyo)")
    with pytest.raises(TypeError, match="cuts holds naive times"):
        ef.fit_bins(zoned, Y, cuts=[datetime.datetime(2024, 2, 1)])


@pytest.mark.parametrize(
    "declare",
    [lambda v: pd.Categorical(v, GRADES, True), lambda v: pl.Series(v, dtype=pl.Enum(GRADES))],
)
def test_declared_levels(declare):
    x = declare(["low", "mid", "high", "n/a", None] * 20)
    fit = ef.fit_bins(x, Y, cuts=["fair", "high"], special=["n/a"])
    assert fit.labels == ("low", "fair, mid", "high", "special: n/a", "missing")
    assert fit.bins(["fair", "n/a", "other"]).tolist() == [1, 3, -1]
    with pytest.raises(ValueError, match="got 'mid' after 'high'"):
        ef.fit_bins(x, Y, cuts=["high", "mid"])
    for cut in ("low", "n/a", "top"):
        with pytest.raises(ValueError, match=f"'{cut}', which cannot be the first level"):
            ef.fit_bins(x, Y, cuts=[cut], special=["n/a"])


@pytest.mark.parametrize("x", [[None] * 4, pd.Series([None] * 4, dtype="string")])
def test_cuts_hold_for_a_column_of_missing_values(x):
    fit = ef.fit_bins(x, [0, 1, 1, 1], cuts=[5])
    assert (fit.counts.tolist(), fit.bins([1, 9, None]).tolist()) == ([0, 0, 4], [0, 1, 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": [20, 10]}, "got 10 after 20"),
        ({"cuts": [10, 10]}, "none repeated"),
        ({"cuts": [10, None]}, "missing value"),
        ({"cuts": [-np.inf, 10]}, "holds -inf. Give only the cuts between bins"),
        ({"cuts": [10, np.inf]}, "holds inf"),
        ({"cuts": 5}, "must be a list"),
        ({"cuts": {10, 20}}, "must be a list"),
        ({"cuts": ["10"]}, "cuts holds strings and x holds numbers"),
        ({"max_bins": 3}, "max_bins has no effect"),
        ({"min_bin_size": 0.05}, "min_bin_size has no effect"),
        ({"shape": "increasing"}, "shape has no effect"),
        ({"grid": None}, "grid has no effect"),
        ({"delta": 0.1}, "delta has no effect"),
        ({"min_level_size": 0.01}, "min_level_size has no effect"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ef.fit_bins(X, Y, **{"cuts": [10]} | options)


def test_text_has_no_order_to_cut():
    with pytest.raises(ValueError, match="ordered categorical"):
        ef.fit_bins(["a", "b"], [0, 1], cuts=["b"])


def test_the_defaults_that_cuts_accept_are_the_signatures():
    parameters = inspect.signature(ef.fit_bins).parameters
    assert DEFAULTS._asdict() == {name: parameters[name].default for name in DEFAULTS._fields}
