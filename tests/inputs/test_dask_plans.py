"""Whatever Dask's optimiser makes of a dataframe, every row is used once, beside its own label."""

import numpy as np
import pytest

import erm_fast as ef

dd, pd, pq = map(pytest.importorskip, ["dask.dataframe", "pandas", "pyarrow.parquet"])
pytestmark = pytest.mark.usefixtures("synchronous_dask")
RNG = np.random.default_rng(0)
N = 600
FRAME = pd.DataFrame({"k": np.arange(N) // 3, **{name: RNG.normal(size=N) for name in "xabcd"}})
FRAME = FRAME.assign(y=FRAME.x + FRAME.a > 0, guess=FRAME.x > 0, w=RNG.integers(1, 4, N))
FRAME.loc[::7, "b"] = np.nan
KEYS = pd.DataFrame({"k": np.arange(150)[::-1], "z": 1})
USED = ["k", "x", "y", "w", "guess"]
#: Each plan, and the rows that it keeps.
PLANS = {
    "plain": (lambda f: f, FRAME),
    "by size": (lambda f: f.repartition(partition_size="2kB"), FRAME),
    "narrowed, by size": (lambda f: f[USED].repartition(partition_size="2kB"), FRAME),
    "fewer": (lambda f: f.repartition(npartitions=3), FRAME),
    "more": (lambda f: f.repartition(npartitions=7), FRAME),
    "filter": (lambda f: f[f.a > 0], FRAME[FRAME.a > 0]),
    "empty partitions": (lambda f: f[f.k >= 120], FRAME[FRAME.k >= 120]),
    "dropna": (lambda f: f.dropna(subset=["b"]), FRAME.dropna()),
    "set_index": (lambda f: f.set_index("w", drop=False), FRAME),
    "merge": (lambda f: f.merge(dd.from_pandas(KEYS, 3), on="k", broadcast=False), FRAME[:450]),
    "broadcast merge": (lambda f: f.merge(KEYS, on="k"), FRAME[:450]),
    "concat": (lambda f: dd.concat([f, f[f.a > 0]]), pd.concat([FRAME, FRAME[FRAME.a > 0]])),
    "map_partitions": (lambda f: f.map_partitions(lambda part: part[::-1]), FRAME),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("logs"), dd.from_pandas(FRAME, npartitions=4)
    frame.to_parquet(folder / "parquet", write_index=False)
    frame.to_csv(folder / "*.csv", index=False)
    return folder


@pytest.fixture
def logs(folder):
    return dd.read_parquet(folder / "parquet")


def cells(x, y, **options):
    fit = ef.fit_grid(x, y, [0.0], **options)
    return fit.n, fit.errors, fit.tp, fit.fp


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_every_row_is_used(folder, logs, kind, plan):
    change, rows = PLANS[plan]
    lazy = change(logs if kind == "parquet" else dd.read_csv(folder / "*.csv"))
    assert cells(lazy.x, lazy.y, sample_weight=lazy.w) == cells(
        rows.x, rows.y, sample_weight=rows.w
    )
    assert cells(lazy.x * 2, ~lazy.y) == cells(rows.x, ~rows.y)
    fit = ef.fit_threshold(rows.x, rows.y)
    assert ef.count_errors(lazy.y, fit.predict(lazy.x)) == fit.errors
    assert fit.predict(lazy.x).compute().sum() == fit.tp + fit.fp


@pytest.mark.parametrize("plan", PLANS)
def test_arrays_lose_no_row(logs, plan):
    change, rows = PLANS[plan]
    lazy = change(logs)
    for pair in (lazy.x.values, lazy.y.values), (lazy.x.values, lazy.y):
        # Dask gives each array its own shuffle, or its own partitions of that size.
        if plan in ("set_index", "merge", "by size", "narrowed, by size"):
            with pytest.raises(ValueError, match="cannot be paired"):
                cells(*pair)
        else:
            assert cells(*pair) == cells(rows.x, rows.y)


@pytest.mark.parametrize(
    "call",
    [
        lambda f: ef.fit_threshold(f.x, f.y, sample_weight=f.w),
        lambda f: ef.fit_stump(f[["x", "k"]], f.y),
        lambda f: ef.fit_tree(f[["x", "k"]], f.y, depth=1),
        lambda f: ef.control_threshold(f.x, f.y, max_fpr=0.1),
        lambda f: ef.fit_threshold(FRAME.x, FRAME.y).evaluate(f.x, f.y),
        lambda f: ef.count_threshold_errors(f.x, f.y, [0.0, 1.0]).tolist(),
        lambda f: ef.select_best(f.y, f[["guess", "y"]]),
        lambda f: ef.select_best(losses=f[["guess", "y"]]),
        lambda f: ef.losses.empirical_risk(f.y, f.guess, ef.losses.zero_one),
    ],
)
def test_every_function_sees_all_rows_of_a_repartition(logs, call):
    assert call(logs.repartition(partition_size="2kB")) == call(FRAME)


@pytest.mark.parametrize("plan", ["plain", "fewer", "filter", "set_index", "merge", "concat"])
def test_unused_columns_are_not_read(logs, plan, monkeypatch):
    lazy, seen, read = PLANS[plan][0](logs), set(), pq.ParquetFile.read

    def spy(file, columns=None, **options):
        seen.update(columns or FRAME.columns)
        return read(file, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read", spy)
    cells(lazy.x, lazy.y)
    assert {"x", "y"} <= seen <= {"x", "y", "k", "a", "w"}


@pytest.mark.parametrize("plan", ["plain", "narrowed, by size", "concat", "merge"])
def test_columns_repartitioned_apart_lose_no_row(logs, plan):
    change, rows = PLANS[plan]
    x, y = (change(logs)[name].repartition(npartitions=2) for name in "xy")
    try:
        outcome = cells(x, y)
    except ValueError as refusal:
        outcome = str(refusal)
    assert outcome == cells(rows.x, rows.y) or "cannot be paired" in outcome
