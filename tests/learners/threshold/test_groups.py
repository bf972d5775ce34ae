"""Groups of every kind, and of several columns."""

import uuid

import numpy as np
import pytest

import erm_fast as ef

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))

RNG = np.random.default_rng(0)
N = 600
SITE, SEX = RNG.integers(3, size=N), RNG.choice(["f", "m"], N)
X = RNG.integers(20, size=N)
Y = 3 + 4 * SITE + 2 * (SEX == "m") <= X


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_two_columns_group_by_both(frame):
    groups = frame({"site": SITE, "sex": SEX})
    table = ef.fit_thresholds(X, Y, groups=groups)
    assert table.names == tuple((site, sex) for site in range(3) for sex in "fm")
    assert table.thresholds.tolist() == [3, 5, 7, 9, 11, 13]
    assert table.get((1, "m")).threshold == 9
    assert table.to_frame()["name"].tolist() == list(table.names)
    assert (table.predict(X, groups) == Y).all()
    listed = [pd.Series(SITE), SEX]
    assert ef.fit_thresholds(X, Y, groups=listed).names == table.names
    assert (table.predict(X, listed) == Y).all()
    unseen = table.predict(X, [(7, "f")] * N)
    assert (unseen == table.pooled.predict(X)).all()
    with pytest.raises(ValueError, match="in that order"):
        table.predict(X, frame({"sex": SEX, "site": SITE}))
    with pytest.raises(ValueError, match="groups has 1 columns"):
        table.predict(X, SITE)


def test_a_row_that_lacks_either_column_is_in_no_group():
    groups = pd.DataFrame({"site": [np.nan, *SITE[1:]], "sex": [*SEX[:-1], None]})
    with pytest.raises(ValueError, match="groups has 2 missing"):
        ef.fit_thresholds(X, Y, groups=groups)
    assert ef.fit_thresholds(X, Y, groups=groups, nan_policy="omit").n.sum() == N - 2


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h"])
def test_periods(frequency):
    periods = pd.period_range("2024-01-01", periods=3, freq=frequency)
    column, expected = pd.Series(periods[SITE]), ef.fit_thresholds(X, Y, groups=SITE)
    for groups in column, column.astype("category"), column.tolist(), pa.array(column):
        table = ef.fit_thresholds(X, Y, groups=groups)
        assert table.thresholds.tolist() == expected.thresholds.tolist()
        assert table.get(periods[2]) == expected.get(2)
        assert (table.predict(X, column) == expected.predict(X, SITE)).all()
    bins = ef.fit_bins(column, Y)
    assert bins.counts.tolist() == ef.fit_bins(SITE, Y).counts.tolist()
    assert bins.bins(periods + 3).tolist() == [len(bins.cuts)] * 3


def test_uuids():
    ids = [uuid.UUID(int=i << 8) for i in range(3)]
    column = pa.array([ids[site].bytes for site in SITE], pa.uuid())
    table, expected = (ef.fit_thresholds(X, Y, groups=groups) for groups in (column, SITE))
    assert table.names == tuple(map(str, ids))
    assert table.get(ids[1]) == expected.get(1)
    assert (table.predict(X, [ids[site] for site in SITE]) == expected.predict(X, SITE)).all()


def test_in_looks_for_a_name():
    columns = ef.fit_thresholds(pd.DataFrame({"a": X, "b": -X}), Y)
    assert ("a" in columns, "c" in columns, 0 in columns) == (True, False, False)
    days = ef.fit_thresholds(X, Y, groups=SITE.astype("M8[D]"))
    assert (pd.Timestamp(0) in days, np.datetime64(9, "D") in days, "a" in days) == (
        True,
        False,
        False,
    )


def test_a_repeated_name_gets_no_entry():
    with pytest.warns(UserWarning, match="duplicate column names"):
        table = ef.fit_thresholds(pd.DataFrame(np.c_[X, -X], columns=["a", "a"]), Y)
    with pytest.raises(KeyError, match="Several columns are named 'a'"):
        table.get("a")


@pytest.mark.parametrize("zone", ["America/New_York", "+05:30"])
def test_a_frame_keeps_time_zones(zone):
    times = pd.Series(pd.date_range("2024-01-01", periods=20, freq="h", tz=zone)[X])
    y, cut = X >= 7, times[X == 7].iloc[0]
    frames = [
        ef.fit_thresholds(times.to_frame(), y).to_frame(),
        ef.fit_thresholds(pd.DataFrame({"when": times, "x": X}), y).to_frame(),
        ef.fit_thresholds(times, y, groups=SEX).to_frame(),
    ]
    cells = [frame["threshold"][0] for frame in frames]
    cells.append(ef.fit_thresholds(X, y, groups=times).to_frame()["name"][7])
    cells.append(
        ef.fit_thresholds(X, y, groups=pd.DataFrame({"t": times, "s": 0})).to_frame()["name"][7][0]
    )
    cells.append(ef.report(times, y, repeats=0).to_frame()["estimate"][0])
    assert {cell.isoformat() for cell in cells} == {cut.isoformat()}
