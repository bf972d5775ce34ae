import numpy as np
import pytest

import erm_fast as ef
from erm_fast._inputs import column
from tests.helpers import assert_entries, peak_bytes

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))
RNG = np.random.default_rng(0)
Y = RNG.random(60) < 0.5
STRINGS = np.where(Y, "ill", "well").astype(object)


def to_polars(frame):
    orders = {"grade": pl.Enum(["low", "mid", "high"])} if "grade" in frame else {}
    return pl.from_pandas(frame).cast(orders)


FRAMES = {"pandas": lambda frame: frame, "polars": to_polars, "pyarrow": pa.Table.from_pandas}
frames = pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)


def mixed():
    grades = pd.Categorical.from_codes(RNG.integers(2, size=60) + Y, ["low", "mid", "high"], True)
    columns = {f"score {j}": RNG.normal(size=60) + Y for j in range(20)}
    columns |= {f"id {j}": pd.array(RNG.integers(9, size=60) + 2**60 + 3 * Y) for j in range(9)}
    columns |= {"day": pd.Timestamp("2020", tz="Asia/Tokyo") + pd.to_timedelta(Y * 1, "D")}
    frame = pd.DataFrame(columns | {"grade": grades, "flag": Y, "small": Y.astype("f4") / 3})
    frame.iloc[3, 2] = frame.iloc[4, 22] = frame.iloc[5, 30] = None
    return frame


@frames
@pytest.mark.parametrize("midpoint", [False, True])
def test_each_column_keeps_its_type_and_drops_its_own_missing_values(
    monkeypatch, convert, midpoint
):
    monkeypatch.setattr(column, "BLOCK_VALUES", 60 * 9)
    frame, options = mixed(), {"pos_label": "ill", "nan_policy": "omit", "midpoint": midpoint}
    given = convert(frame)
    table = ef.fit_thresholds(given, STRINGS, **options)
    assert (table.names, table.n_dropped.sum()) == (tuple(frame), 3)
    assert_entries(table, [(given[name], STRINGS, None) for name in frame], **options)
    assert table.get("id 0").threshold > 2**60
    complete = convert(frame.dropna().reset_index(drop=True))
    expected = [table.get(name).predict(complete[name]) for name in frame]
    assert (table.predict(complete) == np.transpose(expected)).all()
    cuts, day = table.thresholds.tolist(), table.names.index("day")
    cuts[day] = pd.Timestamp(cuts[day], tz="UTC")
    assert table.to_frame()["threshold"].tolist() == cuts
    stump = ef.fit_stump(given, STRINGS, **options)
    assert (stump.n, stump.errors) == (57, 0)
    with pytest.raises(ValueError, match=r"3 missing.*'score 2', 'id 2', 'grade'"):
        ef.fit_thresholds(given, STRINGS, pos_label="ill")


def test_thresholds_share_a_dtype_where_that_is_exact():
    frame = pd.DataFrame({"age": [30, 60], "dose": [0.25, 0.5], "flat": [1, 1]})
    table = ef.fit_thresholds(frame, [0, 1])
    assert (table.thresholds.dtype, table.thresholds.tolist()) == (float, [60, 0.5, None])
    big = ef.fit_thresholds(frame[["age", "flat"]] + 2**60, [0, 1]).to_frame()
    assert big["threshold"].tolist() == [2**60 + 60, pd.NA]
    assert big[["name", "direction", "errors"]].to_numpy().tolist() == [
        ["age", ">=", 0],
        ["flat", "never", 1],
    ]
    with pytest.raises(ValueError, match="in that order"):
        table.predict(frame[["dose", "age", "flat"]])


@frames
def test_a_frame_of_labels(convert):
    scores = pd.DataFrame(RNG.normal(size=(60, 2)), columns=["cat", "dog"])
    labels = pd.DataFrame({"cat": STRINGS, "dog": STRINGS[::-1]})
    labels.iloc[0, 1] = None
    options = {"pos_label": "ill", "nan_policy": "omit", "objective": "f1"}
    table = ef.fit_thresholds(scores.to_numpy(), convert(labels), **options)
    assert table.names == ("cat", "dog")
    assert_entries(
        table, [(scores[name], labels[name], None) for name in labels], direction=">=", **options
    )
    with pytest.raises(ValueError, match="another order"):
        ef.fit_thresholds(convert(scores), convert(labels[["dog", "cat"]]), **options)


GROUPS = {
    "list": list,
    "numpy": lambda strings: np.ma.masked_equal([string or "" for string in strings], ""),
    "object": lambda strings: pd.Series(strings, dtype=object),
    "pandas": lambda strings: pd.Series(strings, dtype="string"),
    "category": lambda strings: pd.Series(pd.Categorical(strings, ["unused", "c", "b", "a"])),
    "index": pd.Index,
    "polars": pl.Series,
    "polars category": lambda strings: pl.Series(strings, dtype=pl.Categorical),
    "arrow": lambda strings: pa.chunked_array([strings[:9], strings[9:]]),
    "views": lambda strings: pa.array(strings, pa.string_view()),
    "dictionary": lambda strings: pa.chunked_array(
        [pa.array(w).dictionary_encode() for w in (strings[:9], strings[9:])]
    ),
}


@pytest.mark.parametrize("column", GROUPS.values(), ids=GROUPS)
def test_groups_of_strings(column):
    strings, x = ["c", "a", None, "b"] * 15, RNG.normal(size=60) + Y
    table = ef.fit_thresholds(x, Y, groups=column(strings), nan_policy="omit")
    assert table.names == ("a", "b", "c")
    assert_entries(table, [(x[i::4], Y[i::4], None) for i in (1, 3, 0)], direction=">=")
    asked = ["b", "a"] * 30
    expected = np.where(np.arange(60) % 2, table.get("a").predict(x), table.get("b").predict(x))
    assert (table.predict(x, column(asked)) == expected).all()


def test_groups_in_a_declared_order_and_in_a_zone():
    sizes = pd.Categorical(["S", "L", "M"] * 20, ["S", "M", "L"], ordered=True)
    table = ef.fit_thresholds(Y, Y, groups=sizes)
    assert (table.names, table.get("M").n) == (("S", "M", "L"), 20)
    days = pd.Series(pd.Timestamp("2020", tz="Asia/Tokyo") + pd.to_timedelta(Y * 1, "D"))
    table = ef.fit_thresholds(Y, Y, groups=days)
    assert table.get(days.max()).tp == table.get(table.names[1]).tp == Y.sum()
    with pytest.raises(TypeError, match="naive times"):
        table.predict(Y, days.dt.tz_localize(None))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_not_copied(frame):
    columns = {f"x{j}": RNG.normal(size=10_000) for j in range(800)}
    table = frame(columns, copy=False) if frame is pd.DataFrame else frame(columns)
    y = RNG.random(10_000) < 0.5
    assert peak_bytes(lambda: ef.fit_thresholds(table, y, n_threads=2)) < 64e6 / 3


def test_dask_is_refused_by_name():
    da = pytest.importorskip("dask.array")
    with pytest.raises(TypeError, match="fit_thresholds does not stream"):
        ef.fit_thresholds(da.ones((4, 2)), [0, 1, 0, 1])
