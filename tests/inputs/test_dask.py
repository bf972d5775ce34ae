import itertools
import os
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._search import levels, tuning
from tests import oracles, strategies
from tests.helpers import assert_matches, is_defined, shapes
from tests.strategies import directions, objectives

dask, da, dd, pd, distributed = map(
    pytest.importorskip, ["dask", "dask.array", "dask.dataframe", "pandas", "distributed"]
)
pytestmark = pytest.mark.usefixtures("synchronous_dask")
RNG = np.random.default_rng(0)
Y = RNG.random(60_000) < 0.4
X = RNG.normal(size=60_000) + Y
UNEVEN = (0, 1, 25_000, 0, 4_999, 30_000, 0)


def lazy(array, chunks=UNEVEN):
    return da.from_array(array, chunks=(chunks, *array.shape[1:]))


@settings(max_examples=settings.default.max_examples // 4 + 1)
@given(strategies.samples(20), st.lists(st.integers(0, 20), max_size=10), directions, objectives)
def test_matches_brute_force_in_any_chunks(route, sample, splits, direction, objective):
    x, y, weights = sample
    assume(is_defined(objective, y, weights))
    chunks = tuple(map(len, np.split(y, sorted(splits))))
    fit = ef.fit_threshold(
        lazy(x, chunks),
        lazy(y.astype(int), chunks),
        sample_weight=None if weights is None else lazy(weights, chunks),
        direction=direction,
        objective=objective,
    )
    assert_matches(fit, oracles.best_threshold(x, y, direction, objective, weights))


def test_counts_are_merged_not_cuts():
    fit = ef.fit_threshold(
        lazy(np.array([1, 2, 5, 3, 4, 6]), 3), lazy(np.array([0, 1, 1, 0, 0, 1]), 3)
    )
    assert (fit.threshold, fit.errors) == (5, 1)


def test_only_a_bounded_number_of_rows_is_ever_gathered(monkeypatch):
    sizes, join = [], levels.join

    def spy(parts):
        sizes.append(sum(len(piece.x) for piece in join(parts)))
        return join(parts)

    for name, x, y in shapes(200_000, RNG):
        expected = ef.fit_threshold(x, y)
        with monkeypatch.context() as patch:
            patch.setattr(tuning, "BATCH_BYTES", 40_000 * 14)
            patch.setattr(levels, "join", spy)
            assert ef.fit_threshold(lazy(x, 9_000), lazy(y, 13_000)) == expected, name
    assert 0 < max(sizes) <= 40_000


TABLE = np.column_stack([X[::-1], X, X * 0])
MODELS = np.array([cut < X for cut in (0, 0.5, 1)])
CALLS = {
    "stump": lambda wrap: ef.fit_stump(wrap(TABLE), wrap(Y)),
    "fpr": lambda wrap: ef.control_threshold(wrap(X), wrap(Y), max_fpr=0.01),
    "recall": lambda wrap: ef.control_threshold(wrap(X), wrap(Y), min_recall=0.9),
    "grid": lambda wrap: ef.count_threshold_errors(wrap(X), wrap(Y), [1, 0]).tolist(),
    "counts": lambda wrap: ef.count_errors(wrap(Y), wrap(MODELS.T).T).tolist(),
    "one count": lambda wrap: ef.count_errors(wrap(Y), wrap(MODELS[0]), sample_weight=wrap(Y * 2)),
    "selection": lambda wrap: ef.select_best(wrap(Y), wrap(MODELS.T).T),
    "one class a chunk": lambda wrap: ef.fit_threshold(wrap(X), wrap(np.sort(Y) * 2 - 1)),
    "strings": lambda wrap: ef.fit_threshold(wrap(X), wrap(np.where(Y, "a", "b")), pos_label="a"),
}


def of_unknown_length(array):
    chunked = lazy(array)
    return chunked[lazy(np.ones(len(array), bool))]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    "wrap", [lazy, of_unknown_length, lambda a: da.from_array(a, chunks=(7_000, 2)[: a.ndim])]
)
def test_results_equal_those_in_memory(call, wrap):
    assert call(wrap) == call(np.asarray)


def test_parquet_columns_and_lazy_predictions(tmp_path):
    frame = pd.DataFrame({"id": np.arange(60_000) + 2**60, "x": X, "y": np.where(Y, "ill", "well")})
    frame.loc[[5, 59_000], "x"] = np.nan
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path)
    stored, options = dd.read_parquet(tmp_path), {"pos_label": "ill", "nan_policy": "omit"}
    fit = ef.fit_stump(stored[["id", "x"]], stored.y, **options)
    assert fit == ef.fit_stump(frame[["id", "x"]], frame.y, **options)
    predicted = fit.predict(stored[["id", "x"]].dropna())
    assert isinstance(predicted, dd.Series)
    assert (predicted.compute() != frame.dropna().y).sum() == fit.errors
    assert ef.select_best(stored.y, stored[["y"]]).name == "y"
    with pytest.raises(ValueError, match="x has 2 missing"):
        ef.fit_threshold(stored.x, stored.y, pos_label="ill")


@pytest.mark.parametrize(
    "learner",
    [
        ef.fit_stump,
        partial(ef.fit_box, max_columns=2),
        ef.fit_memorizer,
        partial(ef.fit_linear, loss="squared"),
    ],
)
def test_predict_computes_nothing(learner):
    fit = learner(TABLE, Y)
    with dask.config.set(scheduler=lambda *a, **k: pytest.fail("computed")):
        predicted = fit.predict(da.from_array(TABLE, chunks=(9_000, 2)))
    assert (predicted.compute() == fit.predict(TABLE)).all()


def test_a_chunk_of_another_dtype_is_converted_exactly_or_refused():
    def declared_int(*chunks):
        return da.concatenate(
            [da.from_delayed(dask.delayed(np.array(c)), (2,), int) for c in chunks]
        )

    y = lazy(np.array([0, 0, 1, 1]), 2)
    assert (
        ef.fit_threshold(declared_int([1, 2], [3.0, np.nan]), y, nan_policy="omit").threshold == 3
    )
    with pytest.raises(TypeError, match="declared as int64"):
        ef.fit_threshold(declared_int([1, 2], [3.5, 4]), y)


@pytest.mark.parametrize("row", [0, 30_000, -1])
def test_faults_in_any_chunk(row):
    x, y = X.copy(), Y.astype(int)
    x[row], y[row] = np.nan, 7
    with pytest.raises(ValueError, match="x has 1 missing"):
        ef.fit_threshold(lazy(x), lazy(Y))
    with pytest.raises(ValueError, match="found 0, 1, 7"):
        ef.fit_threshold(lazy(X), lazy(y))


@pytest.mark.parametrize("change", ["a far label", "a far value"])
def test_a_source_that_changes_is_refused(change):
    reads = itertools.count()

    def drift(block):
        block = block.copy()
        if len(block):
            block[X.argsort()[: next(reads)]] = True if block.dtype == bool else -9
        return block

    x, y = lazy(X, 60_000), lazy(Y, 60_000)
    if change == "a far label":
        y = y.map_blocks(drift, meta=Y[:0])
    else:
        x = x.map_blocks(drift, meta=X[:0])
    with pytest.raises(ValueError, match="changed between passes"):
        ef.fit_threshold(x, y)


def test_predictions_that_change_are_refused():
    reads = itertools.count()

    def drift(block):
        block = block.copy()
        block[1, np.flatnonzero(block[1] != block[0])[: next(reads)]] ^= True
        return block

    models = da.from_array(MODELS, chunks=-1).map_blocks(drift, meta=MODELS[:0, :0])
    with pytest.raises(ValueError, match="changed between passes"):
        ef.select_best(lazy(Y, 60_000), models, paired=True)


PLANNED = """
import dask.array as da, dask.dataframe as dd, numpy as np, pandas as pd, erm_fast as ef

assert da.array_expr_enabled()
rng = np.random.default_rng(0)
X, w = rng.normal(size=(300, 3)), rng.integers(1, 4, 300)
y = X[:, 1] + rng.normal(size=300) > 0
lazy_X, lazy_y, lazy_w = da.from_array(X, (70, 2)), da.from_array(y, 110), da.from_array(w, 50)
fit = ef.fit_stump(X, y, sample_weight=w)
assert ef.fit_stump(lazy_X, lazy_y, sample_weight=lazy_w) == fit
assert ef.fit_stump(lazy_X.persist(), y, sample_weight=w) == fit
assert ef.fit_stump(X, lazy_y, sample_weight=w) == fit
assert (fit.predict(lazy_X).compute() == fit.predict(X)).all()
assert fit.evaluate(lazy_X, lazy_y) == fit.evaluate(X, y)
cut = ef.fit_threshold(X[:, 1] * 2, y)
assert ef.fit_threshold(lazy_X[:, 1] * 2, lazy_y) == cut
assert ef.count_errors(lazy_y, cut.predict(lazy_X[:, 1] * 2)) == cut.errors
assert ef.select_best(lazy_y, lazy_X.T > 0) == ef.select_best(y, X.T > 0)
assert ef.select_best(losses=(lazy_X.T > 0) * 1.0) == ef.select_best(losses=(X.T > 0) * 1.0)
frame = dd.from_pandas(pd.DataFrame({"x": X[:, 1] * 2, "y": y}), 3)
assert ef.fit_threshold(frame.x, frame.y) == cut
assert ef.fit_threshold(frame.x, da.from_array(y, 100)) == cut
"""


def test_arrays_under_query_planning():
    # Dask reads this option once, when it is imported.
    options = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    subprocess.run([sys.executable, "-c", PLANNED], env=options, check=True)


@pytest.mark.parametrize(
    "call",
    [
        ef.fit_memorizer,
        ef.fit_box,
        ef.segment_path,
        ef.threshold_curve,
        ef.losses.squared,
        partial(ef.fit_linear, loss="squared"),
        partial(ef.control_threshold, min_precision=0.5),
        partial(ef.fit_threshold, objective=lambda *cells: cells[1]),
        lambda x, y: ef.count_threshold_errors(X, Y, x),
    ],
)
def test_the_rest_refuse_dask(call):
    with pytest.raises(TypeError, match=r"Dask.*compute"):
        call(lazy(X), lazy(Y))


def test_rows_that_cannot_be_paired():
    assert ef.fit_threshold(lazy(X), Y) == ef.fit_threshold(X, Y)
    for y, options, message in [
        (lazy(Y[1:], 100), {}, "length 60000 but y has length 59999"),
        (lazy(Y, 7_000)[lazy(Y, 7_000)], {}, "cannot be paired"),
        (lazy(Y)[lazy(Y)], {}, "length"),
        (lazy(Y), {"n_threads": 2}, "no effect"),
    ]:
        with pytest.raises(ValueError, match=message):
            ef.fit_threshold(lazy(X), y, **options)


def slowly(block):
    time.sleep(0.02)
    return block


def fit_in_memory():
    fit = ef.fit_threshold(np.tile(X, 20), np.tile(Y, 20))
    return fit.threshold, any(t.name.startswith("erm_fast") for t in threading.enumerate())


@pytest.mark.filterwarnings("default")
def test_a_cluster_survives_a_restarted_worker():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # The scheduler's own HTTP routes would otherwise take a fixed port.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
        dask.config.set(scheduler="distributed"),
    ):
        x, y = lazy(X, 600).map_blocks(slowly, meta=X[:0]), lazy(Y, 600)
        before, fits = set(client.nthreads()), []
        fitting = threading.Thread(target=lambda: fits.append(ef.fit_threshold(x, y)))
        fitting.start()
        while len(cluster.scheduler.tasks) < 100 and fitting.is_alive():
            time.sleep(0.01)
        assert not fits
        client.restart_workers([min(before)], timeout=60)
        fitting.join(120)
        assert set(client.nthreads()) != before
        assert fits == [ef.fit_threshold(X, Y)]
        assert CALLS["selection"](lazy) == CALLS["selection"](np.asarray)
        assert client.submit(fit_in_memory).result() == (fits[0].threshold, False)


def test_separate_lazy_predictions_are_refused_with_the_remedy():
    y = da.from_array(np.array([True, False]))
    for predictions in [y, ~y], {"same": y, "other": ~y}:
        with pytest.raises(TypeError, match="Stack them"):
            ef.count_errors(y, predictions)
    assert ef.count_errors(y, da.stack([y, ~y])).tolist() == [0, 2]
