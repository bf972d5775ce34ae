"""Columns of every kind, the table, and what is refused."""

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import through_json

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))

Y = [0, 0, 1, 1, 0, 0, 1, 0] * 30
STRINGS = ["own", "own", "rent", None] * 60
NUMBERS = [2**60, 2**60, 2**60 + 1, None] * 60


def test_the_table():
    x = np.repeat([1.5, 2.5, -999, np.nan], [60, 20, 10, 10])
    y = np.repeat([0, 1, 0, 1, 1, 0, 1], [54, 6, 5, 15, 10, 6, 4])
    fit = ef.fit_bins(pd.Series(x, name="debt"), y, special=[-999, -1])
    table = fit.to_frame()
    assert table["bin"].tolist() == ["< 2.5", ">= 2.5", "special: -999", "special: -1", "missing"]
    assert table["rows"].tolist() == [60, 20, 10, 0, 10]
    assert table["events"].tolist() == [6, 15, 10, 0, 4]
    assert table["share"].tolist() == [0.6, 0.2, 0.1, 0, 0.1]
    np.testing.assert_equal(table["rate"].to_numpy(), [0.1, 0.75, 1, np.nan, 0.4])
    good, bad = np.array([54, 5, 0, 0, 6]), np.array([6, 15, 10, 0, 4])
    woe = np.log((good + 0.65) / (good + 0.65).sum() / ((bad + 0.35) / (bad + 0.35).sum()))
    assert table["woe"].tolist() == pytest.approx(woe)
    assert table["iv"].tolist() == pytest.approx((good / 65 - bad / 35) * woe)
    assert fit.iv == pytest.approx(table["iv"].sum())
    assert table.loc[3, ["lower", "upper"]].tolist() == [0, 1]
    assert table.loc[0, "upper"] < fit.to_frame(0.001).loc[0, "upper"]
    assert "lower" not in fit.to_frame(None)
    assert repr(fit).startswith("BinFit('debt': 2 bins, increasing + 2 special + missing; iv=")
    asked = [-np.inf, 2.4999, 2.5, -999, -1, None]
    assert fit.bins(asked).tolist() == [0, 0, 1, 2, 3, 4]
    assert fit.predict_proba(asked).tolist() == [0.1, 0.1, 0.75, 1, 0.35, 0.4]
    assert fit.transform(asked) == pytest.approx(woe[[0, 0, 1, 2, 3, 4]])
    given = np.where(y, fit.predict_proba(x), 1 - fit.predict_proba(x))
    assert fit.empirical_risk == pytest.approx(-np.log(given).mean())
    with pytest.raises(ef.NotCertifiable, match="to_frame"):
        fit.certificate()


TEXT = {
    "list": list,
    "objects": lambda v: np.array(v, object),
    "masked": lambda v: np.ma.masked_equal([w or "?" for w in v], "?"),
    "pandas": lambda v: pd.Series(v, dtype="string"),
    "pandas objects": lambda v: pd.Series(v, dtype=object),
    "pandas category": lambda v: pd.Series(v, dtype="category"),
    "pandas arrow": lambda v: pd.Series(v, dtype=pd.ArrowDtype(pa.string())),
    "one-column frame": lambda v: pd.DataFrame({"home": v}),
    "polars": pl.Series,
    "polars category": lambda v: pl.Series(v, dtype=pl.Categorical),
    "arrow": lambda v: pa.chunked_array([v[:2], v[2:]]),
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
}


@pytest.mark.parametrize("container", TEXT.values(), ids=TEXT)
def test_text_in_any_container(container):
    fit = ef.fit_bins(container(STRINGS), Y)
    assert (fit.labels, fit.rates.tolist()) == (("own", "rent", "missing"), [0, 1, 0.5])
    for other in TEXT.values():
        assert fit.bins(other(["rent", "boat", None, "own"])).tolist() == [1, -1, 2, 0]
    assert (fit.transform(["boat"]), fit.predict_proba(["boat"])) == (0, 0.375)
    assert fit.bins([None]) == 2
    with pytest.raises(TypeError, match="numbers and the fitted sample holds strings"):
        fit.bins([1])


@pytest.mark.parametrize("container", [list, pl.Series, pa.array, lambda v: pd.array(v, "Int64")])
def test_integers_with_missing_values_are_not_rounded(container):
    fit = ef.fit_bins(container(NUMBERS), Y)
    assert fit.labels == (f"< {2**60 + 1}", f">= {2**60 + 1}", "missing")
    assert fit.bins(container(NUMBERS[1:4])).tolist() == [0, 1, 2]
    assert fit.bins([2.0**60]) == 0
    coded = ef.fit_bins(container(NUMBERS), Y, special=[2**60 + 1])
    assert coded.counts.tolist() == [120, 60, 60]


def test_a_missing_value_that_was_never_seen_has_no_evidence():
    fit = ef.fit_bins([0, 1] * 50, [0, 1] * 50)
    assert (fit.bins([None]), fit.transform([np.nan]), fit.predict_proba([None])) == (-1, 0, 0.5)


@pytest.mark.parametrize(
    "declare",
    [lambda v, order: pd.Categorical(v, order, True), lambda v, o: pl.Series(v, dtype=pl.Enum(o))],
)
def test_a_declared_order_is_kept(declare):
    order = ["low", "fair", "mid", "high", "top", "n/a"]
    x = declare(["low", "mid", "high", "top", "n/a", None] * 40, order)
    y = [0, 0, 1, 0, 1, 1] * 40
    fit = ef.fit_bins(x, y, special=["n/a"])
    assert fit.labels == ("low to mid", "high, top", "special: n/a", "missing")
    assert fit.cuts.tolist() == ["high"]
    assert fit.bins(["fair", "top", "n/a", "other"]).tolist() == [0, 1, 2, -1]
    assert fit.to_frame()["lower"].notna().all()
    assert ef.fit_bins(x, y, special=["n/a"], shape="peak").cuts.tolist() == ["high", "top"]


def test_numbers_declared_as_categories_have_no_order():
    fit = ef.fit_bins(pd.Categorical([1, 2, 3, 9] * 50), [0, 1, 0, 1] * 50, special=[9, 4])
    assert [part.tolist() for part in fit.levels] == [[1, 3], [2]]
    assert fit.bins([3.0, 2.5, 9, 4]).tolist() == [0, -1, 2, 3]
    assert fit.to_frame()["lower"].isna().tolist() == [True, False, False, False]


def test_labels_cannot_be_mistaken():
    strings = ["missing", "a, b", "", None]
    fit = ef.fit_bins(strings * 50, [1, 0, 0, 1] * 50)
    assert fit.labels == ("'', 'a, b'", "'missing'", "missing")
    assert ef.fit_bins(list("hgfedcba"), [0, 1] * 4).labels == ("a, b, c, d, e, f and 2 more",)
    assert ef.fit_bins([1, 9], [0, 1], special=[9]).labels == ("other values", "special: 9")
    assert ef.fit_bins([True, False] * 20, [0, 1] * 20).labels == ("False", "True")


def test_times_keep_their_zone():
    days = pd.Series(pd.date_range("2024-01-01", periods=100, tz="Asia/Tokyo", unit="s"))
    fit = ef.fit_bins(days.mask(days.index == 9), days.index >= 31, special=[days[0]])
    assert fit.labels[1:] == (
        ">= 2024-02-01T00:00:00+09:00 (Asia/Tokyo)",
        "special: 2024-01-01T00:00:00+09:00 (Asia/Tokyo)",
        "missing",
    )
    assert fit.bins(days.dt.tz_convert("UTC")[[0, 30, 31]]).tolist() == [2, 0, 1]
    with pytest.raises(TypeError, match="naive"):
        fit.bins(days.dt.tz_localize(None))
    with pytest.raises(TypeError, match="special holds naive"):
        ef.fit_bins(days, days.index >= 31, special=[np.datetime64("2024-01-01")])


@pytest.mark.parametrize("x", [[None] * 4, pd.Series([None] * 4, dtype="string")])
def test_a_column_of_missing_values_alone(x):
    fit = ef.fit_bins(x, [0, 1, 1, 1], special=["?"])
    assert (fit.counts.tolist(), fit.iv, fit.pvalue) == ([0, 0, 4], 0, 1)
    assert fit.transform(["a", None]).tolist() == fit.transform([1, None]).tolist() == [0, 0]


def test_one_class_has_no_evidence():
    fit = ef.fit_bins([1, 2, None], [1, 1, 1], delta=None)
    assert (fit.woe.tolist(), fit.iv, fit.empirical_risk) == ([0, 0], 0, 0)


@pytest.mark.parametrize(
    "x", [[1.0, 2.0, None, None, 3.0], [1, 2, None, None, 3], ["a", "b", "c", None, "d"]]
)
def test_only_a_missing_label_or_weight_drops_a_row(x):
    y, weights = ["no", "yes", None, "yes", "no"], [1, 2, 3, 4, None]
    with pytest.raises(ValueError, match=r"^y has 1 missing value"):
        ef.fit_bins(x, y, pos_label="yes")
    fit = ef.fit_bins(x, y, pos_label="yes", sample_weight=weights, nan_policy="omit")
    assert (fit.n, fit.n_dropped, fit.counts.tolist()) == (3, 2, [3, 4])
    assert fit.to_frame()[["lower", "upper"]].isna().all(axis=None)
    with pytest.raises(ValueError, match="at most two labels"):
        ef.fit_bins(x, [0, 1, 0, 2, 1])
    with pytest.raises(ValueError, match="negative"):
        ef.fit_bins(x, [0, 1, 0, 1, 1], sample_weight=[1, 1, 1, -1, 1])
    with pytest.raises(ValueError, match="overflows"):
        ef.fit_bins(x, [0, 1, 0, 1, 1], sample_weight=[1e308] * 5)


def test_the_least_size_is_a_share_of_all_rows():
    x, y = [0] * 10 + [1] * 40 + [None] * 50, [1] * 10 + [0] * 90
    assert len(ef.fit_bins(x, y, min_bin_size=0.1).cuts) == 1
    assert len(ef.fit_bins(x, y, min_bin_size=0.11).cuts) == 0


def test_dask_is_transformed_lazily_but_not_fitted():
    da = pytest.importorskip("dask.array")
    dd = pytest.importorskip("dask.dataframe")
    x = np.array([1, 1, 2, np.nan] * 60)
    for column, lazy in [
        (x, da.from_array(x, 70)),
        (STRINGS, dd.from_pandas(pd.Series(STRINGS), 3)),
    ]:
        fit = ef.fit_bins(column, Y)
        assert fit.transform(lazy).compute().tolist() == fit.transform(column).tolist()
        with pytest.raises(TypeError, match="Dask"):
            ef.fit_bins(lazy, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bins": 0}, "max_bins must be at least 1"),
        ({"min_bin_size": 5.0}, "share of the rows"),
        ({"min_bin_size": -1}, "at least 0"),
        ({"shape": "ascending"}, "shape must be one of"),
        ({"grid": 1}, "grid must be at least 2"),
        ({"grid": 1001}, "limited to 1,000"),
        ({"grid": None}, "limited to 3,000 distinct values"),
        ({"grid": 1000, "max_bins": 200, "min_bin_size": 0}, "Lower max_bins or grid"),
        ({"delta": 1}, "delta must lie"),
        ({"special": -999}, "must be a list"),
        ({"special": {1, 2}}, "not a set"),
        ({"special": [1, 1.0]}, "twice"),
        ({"special": [np.nan]}, "missing value"),
        ({"special": ["?"]}, "special holds strings and x holds numbers"),
        ({"special": [99_999_999]}, "no float32 equals"),
        ({"special": [-999.9, -999.90001]}, "one value as float32"),
        ({"min_level_size": 0.1}, "no effect"),
        ({"sample_weight": [1]}, "length 1"),
    ],
)
def test_bad_options_are_named(options, message):
    x = np.arange(4000, dtype="f4")
    with pytest.raises((TypeError, ValueError), match=message):
        ef.fit_bins(x, x > 2000, **options)


def test_bad_columns_are_named():
    with pytest.raises(ValueError, match="needs an order"):
        ef.fit_bins(STRINGS, Y, shape="increasing")
    with pytest.raises(TypeError, match="x holds values of type int, str"):
        ef.fit_bins([1, "a"], [0, 1])
    with pytest.raises(ValueError, match="empty"):
        ef.fit_bins([], np.array([], bool))
    with pytest.raises(ValueError, match="different pandas indexes"):
        ef.fit_bins(pd.Series(STRINGS), pd.Series(Y)[::-1])


@pytest.mark.parametrize(
    "change",
    [{"pvalue": 0.0}, {"empirical_risk": 0.5}, {"n": 7}, {"cuts": np.array(["boat"], object)}],
)
@pytest.mark.unchecked_results
def test_a_record_that_makes_no_sense_is_refused(change):
    fit = ef.fit_bins(STRINGS, Y)
    fields = {name: getattr(fit, name) for name in fit._types}
    with pytest.raises(ValueError, match="damaged"):
        ef.from_dict(through_json(ef.BinFit(**fields | change).to_dict()))
