from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._utils import threads
from tests import strategies
from tests.learners.split import oracles


def assert_entries(table, columns, y, **options):
    for j, x in enumerate(columns):
        if table.defined[j]:
            assert table[j] == ef.fit_split(x, y, **options)
        else:
            with pytest.raises(ValueError, match=r"constant|no cut|no events|empty|zero"):
                ef.fit_split(x, y, **options)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["values", "ranks", "logrank"]),
    st.sampled_from([None, 1, 3]),
    st.sampled_from(["f8", "f4", "f2"]),
    strategies.layouts,
    st.booleans(),
)
def test_each_entry_is_the_columns_own_fit(seed, kind, divisor, dtype, layout, midpoint):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.standard_normal(30).round(k) for k in (0, 1, 9, 9, 9, 1, 9, -2)])
    X[rng.random(X.shape) < [0, 0, 0, 0.2, 0.93, 0.2, 1, 0]] = np.nan
    X, (time, event) = layout(X.astype(dtype)), oracles.censored(rng, np.zeros(30), 4)
    time[: seed % 3] = np.nan
    weights = divisor and rng.integers(5, size=30) / (1 if kind == "logrank" else divisor)
    options = {"ranks": kind == "ranks", "sample_weight": weights, "midpoint": midpoint}
    y = ef.Survival(time, event) if kind == "logrank" else time / 7
    table = ef.fit_splits(X, y, nan_policy="omit", **options)
    assert table.defined[2]
    assert_entries(table, X.T, y, nan_policy="omit", **options)


@pytest.fixture
def frame():
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(0)
    stages = pd.Categorical.from_codes(rng.integers(3, size=60), ["i", "ii", "iii"], ordered=True)
    return pd.DataFrame(
        {
            "dose": np.arange(60) / 4,
            "id": 2**60 + rng.permutation(60),
            "stage": stages,
            "seen": pd.date_range("2021-03-01", periods=60, tz="Europe/Oslo"),
            "flag": rng.random(60) < 0.5,
            "same": 1,
            "visits": pd.array([None, *rng.integers(9, size=59)], "Int64"),
        }
    )


def test_a_mixed_frame(frame):
    y = np.random.default_rng(1).standard_normal(60) + 4 * (frame.dose >= 5)
    with pytest.raises(ValueError, match=r"X has 1 missing value.* in column 'visits'"):
        ef.fit_splits(frame, y)
    table = ef.fit_splits(frame, y, nan_policy="omit")
    assert_entries(table, (frame[name] for name in frame), y, nan_policy="omit")
    assert repr(table) == "SplitTable(7 columns, 1 undefined, scores='values')"
    assert (table.names, table.hazard_ratios) == (tuple(frame), None)
    assert ("dose" in table, "age" in table, table.get("dose").threshold) == (True, False, 5)
    rows = table.to_frame().set_index("name")
    assert rows.threshold["seen"] == frame.seen[20]
    assert rows.threshold["id"] == table.get("id").threshold
    assert rows.loc["dose", ["n_low", "n_high"]].tolist() == [20, 40]
    assert rows.loc["same", ["threshold", "statistic", "mean_low"]].isna().all()
    assert rows.n_dropped.tolist() == [0] * 6 + [1]
    assert table.pvalues(repeats=99)[5] == 1
    new = frame[1:]
    for j in np.flatnonzero(table.defined):
        assert np.array_equal(table.predict(new)[:, j], table[j].predict(new.iloc[:, j]))
    assert np.isnan(table.predict(new)[:, 5]).all()
    with pytest.raises(ValueError, match="'same' has no fit"):
        table.get("same")
    with pytest.raises(KeyError):
        table.get("age")
    with pytest.raises(ValueError, match="in that order"):
        table.is_high(new.iloc[:, ::-1])


def test_a_column_whose_rows_have_no_events_does_not_stop_the_rest():
    X = np.array([[1, 2, 3, 4, 5, 6], [1, 2, 3, np.nan, np.nan, np.nan]]).T
    table = ef.fit_splits(X, ef.Survival([6, 5, 4, 3, 2, 1], [0, 0, 0, 1, 1, 1]), nan_policy="omit")
    assert table.defined.tolist() == [True, False]
    assert np.isnan([table.statistics[1], table.hazard_ratios[1]]).all()


@pytest.mark.parametrize("order", "CF")
def test_threads_and_the_order_of_the_rows_change_nothing(order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.standard_normal((600, 130)), order=order)
    X[:, ::3], X[::7, ::20] = X[:, ::3].round(1), np.nan
    (time, event), rows = oracles.censored(rng, X[:, 1] / 2, 20), rng.permutation(600)
    table = ef.fit_splits(X, ef.Survival(time, event), nan_policy="omit", n_threads=1)
    pvalues = table.pvalues(None, repeats=499, n_threads=1)
    with mock.patch.multiple(threads, MIN_JOB=2, MAX_JOB=20_000):
        y = ef.Survival(time[rows], event[rows])
        other = ef.fit_splits(np.asarray(X[rows], order=order), y, nan_policy="omit", n_threads=2)
        assert other == table
        assert np.array_equal(other.pvalues(None, repeats=499, n_threads=2), pvalues)
    assert table[129] == ef.fit_split(X[:, 129], ef.Survival(time, event))


@pytest.mark.unchecked_results
def test_a_single_tie_is_found_in_a_long_column():
    for n in 5000, 40_000:
        x = np.arange(n, dtype=float)
        x[n // 2] -= 1
        y = np.arange(n) % 5
        assert ef.fit_splits(x[:, None], y)[0] == ef.fit_split(x, y)
