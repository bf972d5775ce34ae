"""The inputs of a chunk are made in one task, and no chunk is loaded more often than it must be."""

from collections import Counter

import numpy as np
import pytest

import erm_fast as ef

dask, da, dd, pd, distributed = map(
    pytest.importorskip, ["dask", "dask.array", "dask.dataframe", "pandas", "distributed"]
)
RNG = np.random.default_rng(0)
CHUNKS, ROWS = 12, 200_000
Y = RNG.random((CHUNKS, ROWS)) < 0.5
DATA = {"x": RNG.normal(size=Y.shape) + Y, "y": Y}
FIT = ef.fit_threshold(DATA["x"].ravel(), Y.ravel())
#: (input, chunk, worker) of each load. The workers share this process.
LOADS = []


def load(chunk, name):
    LOADS.append((name, chunk, distributed.get_worker().name))
    return DATA[name][chunk]


def load_series(chunk, name):
    return pd.Series(load(chunk, name), name=name)


def joined(chunks, name):
    return da.concatenate([da.from_delayed(c, (ROWS,), DATA[name].dtype) for c in chunks])


def array(name):
    return joined([dask.delayed(load)(i, name) for i in range(CHUNKS)], name)


def series(name):
    return dd.from_map(load_series, range(CHUNKS), name=name, meta=(name, DATA[name].dtype))


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    # The scheduler's own HTTP routes would otherwise take a fixed port.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, protocol="tcp://", **options
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    LOADS.clear()
    with distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize(
    "inputs",
    [
        lambda: (array("x"), array("y")),
        lambda: ((lambda x: x + x - x)(array("x")), ~~array("y")),
        lambda: (series("x"), series("y")),
        lambda: (series("x"), array("y")),
    ],
    ids=["arrays", "derived", "series", "mixed"],
)
def test_a_chunk_is_loaded_on_one_worker_in_two_passes(client, inputs):
    workers = client.cluster.workers.values()
    before = sum(w.transfer_outgoing_bytes_total for w in workers)
    assert ef.fit_threshold(*inputs()) == FIT
    x, y = (Counter(load[1:] for load in LOADS if load[0] == name) for name in "xy")
    assert x == y
    assert x.total() == 2 * CHUNKS + 3
    assert sum(w.transfer_outgoing_bytes_total for w in workers) - before < Y.nbytes


def test_what_chunks_share_is_computed_once_a_pass(client):
    x = array("x")
    assert ef.count_errors(array("y"), x - x.min() >= 0) == (~Y).sum()
    assert Counter(name for name, *_ in LOADS) == {"x": CHUNKS, "y": CHUNKS}


def test_annotations_are_obeyed(client):
    with dask.annotate(workers=[1]):
        x = array("x")
    assert ef.fit_threshold(x * 1, array("y")) == FIT
    assert {worker for name, _, worker in LOADS if name == "x"} == {1}


def test_futures_are_used_where_they_are(client):
    futures = client.map(load, range(CHUNKS), name="x")
    persisted = array("x").persist(), series("x").persist()
    distributed.wait([futures, *persisted])
    LOADS.clear()
    tuples = {("copy", i): (np.copy, future) for i, future in enumerate(futures)}
    for x in (
        *persisted,
        joined(futures, "x"),
        joined(map(dask.delayed(np.copy), futures), "x"),
        da.Array(tuples, "copy", [(ROWS,) * CHUNKS], float),
    ):
        assert ef.fit_threshold(x, array("y")) == FIT
    assert {name for name, *_ in LOADS} == {"y"}


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_peer_to_peer_shuffle_is_left_to_the_scheduler(client, partitions):
    rows = pd.DataFrame({"x": DATA["x"][0, :600], "y": Y[0, :600], "k": np.arange(600)})
    frame = dd.from_pandas(rows, 2).shuffle("k", npartitions=partitions, shuffle_method="p2p")
    assert ef.fit_threshold(frame.x, frame.y) == ef.fit_threshold(rows.x, rows.y)
    x, y = (
        da.from_array(rows[name].to_numpy(), 70).rechunk(600 // partitions, method="p2p")
        for name in "xy"
    )
    assert ef.fit_threshold(x, y) == ef.fit_threshold(rows.x, rows.y)
