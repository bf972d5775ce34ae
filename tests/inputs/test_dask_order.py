"""Rows of a shuffled dataframe are paired correctly or refused, and tasks never share a key."""

import numpy as np
import pytest

import erm_fast as ef

dask, da, dd, pd, distributed = map(
    pytest.importorskip, ["dask", "dask.array", "dask.dataframe", "pandas", "distributed"]
)
RNG = np.random.default_rng(0)
N = 600
FRAME = pd.DataFrame({"k": RNG.integers(200, size=N), "x": RNG.normal(size=N), "unused": 0})
FRAME = FRAME.assign(y=FRAME.x > 0, guess=FRAME.x > 0, w=np.where(FRAME.x > 0, 2.0, 1.0))
KEYS = pd.DataFrame({"k": np.arange(200)[::-1], "z": 1})
SHUFFLES = {
    "set_index": lambda frame: frame.set_index("k"),
    "shuffle": lambda frame: frame.shuffle("k"),
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, 3), on="k", broadcast=False),
    "sort_values": lambda frame: frame.sort_values("k"),
    "drop_duplicates": lambda frame: frame.drop_duplicates(["k", "x"]),
    "groupby": lambda frame: frame.groupby("x").max(split_out=3).reset_index(),
}
REFUSAL = "cannot be paired.*columns of one Dask dataframe"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    # The scheduler's own HTTP routes would otherwise take a fixed port.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(n_workers=1, protocol="tcp://", **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["disk", "tasks", "p2p"])
def frame(request):
    scheduler = request.getfixturevalue("client") if request.param == "p2p" else "threads"
    with dask.config.set({"dataframe.shuffle.method": request.param, "scheduler": scheduler}):
        yield dd.from_pandas(FRAME, npartitions=4)


@pytest.fixture(params=SHUFFLES)
def shuffled(request, frame):
    return SHUFFLES[request.param](frame)


def errors(x, y, **options):
    return ef.fit_grid(x, y, [0.0], direction=">=", **options).errors


def test_arrays_of_a_shuffled_frame_are_paired_or_refused(shuffled):
    x, y = shuffled.x.to_dask_array(lengths=True), shuffled.y.to_dask_array(lengths=True)
    for pair in (shuffled.x.values, shuffled.y.values), (x, y), (x, shuffled.y), (shuffled.x, y):
        try:
            outcome = errors(*pair)
        except ValueError as refusal:
            outcome = str(refusal)
        assert outcome == 0 or "columns of one Dask dataframe" in outcome


def test_columns_of_a_shuffled_frame_are_paired(shuffled):
    fit = ef.fit_grid(shuffled.x, shuffled.y, [0.0], sample_weight=shuffled.w)
    assert fit.errors == 0
    assert errors(shuffled.x * 0, shuffled.y, sample_weight=shuffled.w) == (~FRAME.y).sum()
    kept = shuffled[shuffled.x < 1].assign(twice=lambda part: part.x * 2)
    assert errors(kept.twice + 0, ~kept.y) == (FRAME.x < 1).sum()
    assert ef.count_errors(shuffled.y, fit.predict(shuffled.x)) == 0


@pytest.mark.parametrize("shuffled", ["shuffle", "merge"], indirect=True)
def test_a_persisted_frame_is_paired_in_any_form(shuffled):
    kept = shuffled.persist()
    x = kept.x.to_dask_array(lengths=True)
    assert errors(kept.x.values, kept.y.values) == errors(x, kept.y) == 0
    assert errors(x, kept.y.compute().to_numpy()) == 0


def test_slices_of_one_array_are_paired(frame):
    both = frame.shuffle("k")[["x", "w"]].to_dask_array(lengths=True)
    assert ef.fit_threshold(both[:, 0], both[:, 1] == 2).errors == 0


def test_an_unshuffled_frame_is_paired_in_any_form(frame):
    x = frame.x.to_dask_array(lengths=True)
    assert errors(frame.x.values, frame.y.values) == errors(x, frame.y) == 0
    assert errors(x.rechunk(70), FRAME.y.to_numpy()) == 0
    assert errors(frame.x / frame.k.nunique(), frame.y) == 0
    joined = frame.merge(KEYS, on="k")
    assert errors(joined.x.values, joined.y.values) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda s: ef.fit_threshold(s.x.values, s.y.values),
        lambda s: ef.fit_stump(s[["x", "w"]].values, s.y.values),
        lambda s: ef.control_threshold(s.x.values, s.y.values, max_fpr=0.1),
        lambda s: ef.fit_grid(s.x.values, s.y.values, [0.0]),
        lambda s: ef.count_threshold_errors(s.x.values, s.y.values, [0.0]),
        lambda s: ef.count_errors(s.y.values, s.guess.values),
        lambda s: ef.select_best(s.y.values, s[["guess"]]),
        lambda s: ef.losses.empirical_risk(s.y.values, s.guess.values, ef.losses.zero_one),
        lambda s: ef.fit_threshold(s.x, s.y, sample_weight=s.w.values),
        lambda s: ef.fit_threshold(s.x.to_dask_array(lengths=True), s.y.compute().to_numpy()),
        lambda s: ef.fit_threshold(s.x.values, s.y.values.persist()),
        lambda s: ef.fit_threshold(dd.from_dask_array(s.x.values), dd.from_dask_array(s.y.values)),
    ],
)
def test_every_streaming_function_refuses_two_runs(frame, call):
    with pytest.raises(ValueError, match=REFUSAL):
        call(frame.shuffle("k"))


def test_columns_of_different_shuffles_are_refused(frame):
    """Their indexes are equal, so this fails if Dask renames the tasks of a shuffle or join."""
    with pytest.raises(ValueError, match=REFUSAL):
        errors(frame.shuffle("k").x, frame.y)
    for reorder in (
        lambda part: part.shuffle("k", ignore_index=True).reset_index(drop=True),
        SHUFFLES["merge"],
        lambda part: part.merge(KEYS, on="k"),
        lambda part: part.merge(dd.from_pandas(KEYS, 2), on="k", broadcast=True),
    ):
        with pytest.raises(ValueError, match=REFUSAL):
            errors(reorder(frame[["k", "x"]]).x, reorder(frame[["k", "y"]]).y)


@pytest.mark.parametrize("shuffled", ["set_index", "merge", "groupby"], indirect=True)
def test_columns_persisted_one_by_one_are_refused(shuffled):
    """Their indexes repeat, or only number the rows of each partition."""
    x, y = shuffled.x.persist(), shuffled.y.persist()
    for pair in (
        (x, y),
        (x, shuffled.y),
        (x.values, y.values),
        (x.values, y),
        (shuffled.x.values.persist(), shuffled.y.values.persist()),
    ):
        with pytest.raises(ValueError, match=REFUSAL):
            errors(*pair)
    kept = shuffled.persist()
    with pytest.raises(ValueError, match=REFUSAL):
        errors(kept.x, kept.y, sample_weight=shuffled.w.persist())


def test_an_equal_and_unique_index_proves_the_pairing(frame):
    by_x = frame.assign(key=frame.x).set_index("key")
    for each in frame, frame.clear_divisions(), by_x, frame.sort_values("x"):
        assert errors(each.x.persist(), each.y.persist()) == errors(each.x.persist(), each.y) == 0
    backwards = frame.y.map_partitions(lambda part: part[::-1]).persist()
    with pytest.raises(ValueError, match=REFUSAL):
        errors(frame.x.persist(), backwards)


def test_row_numbers_of_one_partition_prove_nothing(frame):
    whole = frame.shuffle("k").repartition(npartitions=1).reset_index(drop=True)
    with pytest.raises(ValueError, match=REFUSAL):
        errors(whole.x.persist(), whole.y.persist())


def test_columns_stored_one_by_one(tmp_path):
    frame = dd.from_pandas(FRAME, npartitions=4)
    for name in "xy":
        frame[[name]].to_csv(tmp_path / f"{name}*.csv", index=False)
        frame.set_index("k")[[name]].to_parquet(tmp_path / name)
    assert errors(*(dd.read_csv(tmp_path / f"{name}*.csv")[name] for name in "xy")) == 0
    with pytest.raises(ValueError, match=REFUSAL):
        errors(*(dd.read_parquet(tmp_path / name)[name] for name in "xy"))


def test_a_join_of_files_read_in_different_partitions(tmp_path):
    wide = FRAME.assign(**{f"x{i}": FRAME.x for i in range(8)})
    dd.from_pandas(wide, npartitions=12).to_parquet(tmp_path)
    joined = dd.from_pandas(KEYS, 1).merge(dd.read_parquet(tmp_path), on="k")
    X, y = joined[[f"x{i}" for i in range(8)]], joined.y
    assert ef.fit_stump(X, y).errors == 0
    with pytest.raises(ValueError, match=REFUSAL):
        ef.fit_stump(X.values.compute_chunk_sizes(), y.values.compute_chunk_sizes())


def test_tasks_have_their_documented_name_and_a_key_of_their_own(client):
    x, y = (da.from_array(FRAME[name].to_numpy(), chunks=30) for name in "xy")
    cuts = [-1.0, 0.0, 1.0]
    with dask.config.set(scheduler=client, delayed_pure=True):
        counts = [ef.count_threshold_errors(x, y, [cut])[0] for cut in cuts]
        assert ef.fit_threshold(x, y).errors == 0
    assert counts == ef.count_threshold_errors(FRAME.x, FRAME.y, cuts).tolist()
    assert "erm-fast-pass" in client.cluster.scheduler.task_prefixes
