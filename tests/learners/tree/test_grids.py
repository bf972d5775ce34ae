"""The search of large tables finds the tree that brute force does, however it is pruned."""

import contextlib
import threading
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast import _kernels
from erm_fast._learners.tree import grids
from erm_fast._utils import threads
from tests import strategies
from tests.helpers import is_defined, peak_bytes, shapes
from tests.learners.tree import oracle
from tests.learners.tree.oracle import splits_of
from tests.oracles import exact

OBJECTIVES = ["error", "error", "balanced", ef.Cost(fp=0.1, fn=0.3), ef.Cost(fp=0, fn=1)]
PRICES = [(0.5, -8), (0.5, -8)]
PAIR = np.array([False, True])


def buckets(count):
    """With few buckets, a few rows go through the bounds, the pruning and the sorting."""
    if count is None:
        return contextlib.nullcontext()
    return mock.patch.object(grids, "bucket_count", return_value=count)


@pytest.fixture(autouse=True)
def every_table_is_large():
    with oracle.large():
        yield


def assert_is_best(X, columns, y, weights, objective, depth=2):
    fit = ef.fit_tree(X, y, sample_weight=weights, objective=objective, depth=depth)
    best = oracle.best_tree([*map(exact, columns)], y, weights, objective, depth)
    assert splits_of(fit) == best.splits
    assert fit.empirical_risk == pytest.approx(float(best.loss), rel=1e-12, abs=0)
    weights, leaves = np.ones(len(y)) if weights is None else weights, fit.leaves(X)
    for masses, side in (fit.leaf_negatives, ~y), (fit.leaf_positives, y):
        assert masses == pytest.approx(np.bincount(leaves, weights * side), rel=1e-12, abs=0)
    assert fit.errors == pytest.approx(weights[fit.predict(X) != y].sum(), rel=1e-12, abs=0)


@given(st.data(), st.sampled_from(OBJECTIVES), st.sampled_from([1, 2, 3, 5, None]))
def test_awkward_columns(cpu_path, data, objective, count):
    n = data.draw(st.integers(1, 14))
    dtype = data.draw(st.sampled_from(strategies.DTYPES))
    columns = data.draw(st.lists(strategies.columns(n, [dtype]), min_size=1, max_size=3))
    y, weights = data.draw(strategies.masks(n)), data.draw(strategies.weights(n))
    assume(is_defined(objective, y, weights))
    X = data.draw(strategies.layouts)(np.column_stack(columns))
    with buckets(count):
        assert_is_best(X, columns, y, weights, objective, data.draw(st.sampled_from([2, 2, 1, 0])))


@pytest.mark.parametrize("count", [3, None])
@given(st.integers(0, 2**32), st.sampled_from(OBJECTIVES[:4]))
def test_ties_weights_and_costs(count, seed, objective):
    """Hypothesis favours simple samples, which one split fits. Most of these need two or three."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(6, 20), rng.integers(1, 4)
    X, y = rng.integers(0, rng.integers(2, 12, d), (n, d)), rng.permutation(n) < n // 2
    # The search for one cut takes a class's error rate below the least float as 0.
    huge = 1e99 if objective == "balanced" else 1e300
    pools = [None, [1, 2, 5], [0, 0.1, 0.3, 0.7], [1e17, 1, 2.0**-60], [huge, 1, 1 / huge]]
    weights = (pool := pools[rng.integers(5)]) and rng.choice(pool, n)
    assume(is_defined(objective, y, weights))
    with buckets(count):
        assert_is_best(X, list(X.T), y, weights, objective)


def test_each_column_keeps_its_dtype():
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    for _ in range(10):
        steps, y = rng.integers(0, 6, (4, 16)), rng.random(16) < 0.5
        columns = [
            steps[0] + 2**62,
            ~steps[1].astype("u8"),
            (steps[2] - 2).astype("f4") * np.float32(1e-45),
            (steps[3] + 1_700_000_000 * 10**9).astype("M8[ns]"),
        ]
        with buckets(2):
            assert_is_best(pd.DataFrame(dict(enumerate(columns))), columns, y, None, "error")


@pytest.mark.parametrize("count", [3, 127])
def test_many_rows_a_bucket(cpu_path, count):
    rng = np.random.default_rng(count)
    named = {name: x for name, x, _ in shapes(300, rng)}
    del named["timestamps"]
    named["powers"] = rng.choice([-1, 1], 300) * 2.0 ** rng.integers(-900, 900, 300)
    for x in named.values():
        X = np.column_stack([x, rng.permutation(x), rng.normal(size=300)])
        signal = (X[:, 0] > np.median(x)) ^ (X[:, 2] > 0.5)
        y = signal ^ (rng.random(300) < rng.choice([0.02, 0.2, 0.5]))
        weights = rng.integers(0, 9, 300) if rng.random() < 0.5 else None
        with buckets(count):
            fit = ef.fit_tree(X, y, sample_weight=weights)
        assert fit.errors == oracle.least_loss(X, y, np.ones(300) if weights is None else weights)


@pytest.mark.parametrize("signal", [0, 1])
def test_uneven_costs_on_too_many_rows_to_round_each(signal):
    rng = np.random.default_rng(0)
    X = rng.integers(200, size=(40_000, 3))
    y = rng.random(len(X)) < 0.3 + 0.4 * signal * ((X[:, 0] > 50) ^ (X[:, 2] > 120))
    fit = ef.fit_tree(X, y, objective=ef.Cost(fp=0.3, fn=0.7))
    assert 3 * fit.fp + 7 * fit.fn == oracle.least_loss(X, y, np.where(y, 7, 3))


@pytest.mark.parametrize("objective", ["error", "balanced", ef.Cost(fp=0.1, fn=0.3)])
@pytest.mark.parametrize("weighted", [False, True])
def test_row_order_threads_and_buckets_change_nothing(objective, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3)).round(2)[:, [0, 1, 2, 1, 0]]
    y = (X[:, 0] * X[:, 1] + rng.normal(size=5000)) > 0
    weights = rng.choice([0.1, 0.3, 0.7], 5000) if weighted else None
    first = ef.fit_tree(X, y, sample_weight=weights, objective=objective, n_threads=1)
    assert (first.n_splits, first.root.feature < 2) == (3, True)
    for count in (5, 127):
        order = rng.permutation(5000)
        with buckets(count), mock.patch.multiple(threads, MIN_JOB=2, MAX_JOB=4096):
            shuffled = weights[order] if weighted else None
            fit = ef.fit_tree(X[order], y[order], sample_weight=shuffled, objective=objective)
        assert splits_of(fit) == splits_of(first)


def test_most_roots_are_pruned_where_there_is_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 12))
    y = (X[:, 3] > 0.4) ^ (X[:, 7] > 0) ^ (rng.random(5000) < 0.1)
    with mock.patch.object(grids, "RootSweep", wraps=grids.RootSweep) as sweeps:
        ef.fit_tree(X, y)
    assert {call.args[1] for call in sweeps.call_args_list} <= {3, 7}


def test_memory_stays_under_half_of_the_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 20))
    y = (X[:, 3] > 0.4) ^ (X[:, 7] > 0) ^ (rng.random(len(X)) < 0.1)
    assert peak_bytes(lambda: ef.fit_tree(X, y, n_threads=2)) < X.nbytes / 2


def test_ctrl_c_stops_the_other_threads():
    if threads.thread_count(2, 2**30) < 2:
        pytest.skip("there is one core")
    rng, calls = np.random.default_rng(0), []
    helping, interrupted = threading.Event(), threading.Event()

    class Sweep:
        def __init__(self, *arguments):
            self.best_roots = lambda tolerance: []

        def try_children(self, start, stop):
            if threading.current_thread() is threading.main_thread():
                assert helping.wait(30)
                raise KeyboardInterrupt
            calls.append(start)
            helping.set()
            assert interrupted.wait(30)

    with (
        mock.patch.object(grids, "RootSweep", Sweep),
        mock.patch.multiple(threads, MIN_JOB=2, MAX_JOB=16),
        pytest.raises(KeyboardInterrupt),
    ):
        ef.fit_tree(rng.normal(size=(2000, 6)), rng.random(2000) < 0.5, n_threads=2)
    interrupted.set()
    # A job that waits for all the others can finish only once each thread is free again.
    barrier = threading.Barrier(max(threads._cores() - 1, 1), timeout=30)
    for job in [threads._submit(barrier.wait) for _ in range(barrier.parties)]:
        job.result()
    assert calls == [0]


def coded_table(X, y, count=5):
    table = _kernels.TreeTable(list(X.T), y, None, PAIR, PRICES, count)
    table.code_rows(0, table.n_blocks)
    table.bound_pairs(0, X.shape[1] * (X.shape[1] + 1) // 2)
    return table


def test_the_kernel_checks_its_arguments():
    X, y = np.arange(12.0).reshape(6, 2), np.arange(6) % 3 == 1
    columns, table = list(X.T), coded_table(X, y)
    fresh = _kernels.TreeTable(columns, y, None, PAIR, PRICES, 5)
    empty = _kernels.TreeTable(columns, y, np.zeros(6), PAIR, PRICES, 5)
    assert not empty.valid
    for call, problem in [
        (lambda: _kernels.TreeTable([], y, None, PAIR, PRICES, 5), "columns"),
        (lambda: _kernels.TreeTable([X[1:, 0]], y, None, PAIR, PRICES, 5), "differ in length"),
        (lambda: _kernels.TreeTable(columns, y, None, PAIR, PRICES, 128), "buckets"),
        (lambda: _kernels.TreeTable(columns, y, None, PAIR, [(np.nan, 0)] * 2, 5), "price"),
        (lambda: empty.code_rows(0, 1), "no such blocks"),
        (lambda: empty.used_rows(), "invalid"),
        (lambda: fresh.code_rows(0, 2), "no such blocks"),
        (lambda: fresh.bound_pairs(0, 1), "not coded"),
        (lambda: _kernels.RootSweep(fresh, 0, 0), "not coded"),
        (lambda: table.code_rows(0, 1), "twice"),
        (lambda: table.bound_pairs(0, 4), "no such pairs"),
        (lambda: table.lower_bound(2), "no such column"),
        (lambda: _kernels.RootSweep(table, -1, 0), "no such column"),
        (lambda: _kernels.RootSweep(table, 0, -1), "ceiling"),
        (lambda: _kernels.RootSweep(table, 0, 0).try_children(0, 3), "no such columns"),
        (lambda: _kernels.RootSweep(table, 0, 0).best_roots(np.nan), "tolerance"),
    ]:
        with pytest.raises(ValueError, match=problem):
            call()


@pytest.mark.parametrize("filler", [np.nan, 0.0, "noise"])
def test_the_kernel_stays_in_bounds_if_the_table_changes(filler):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 2)), rng.random(3000) < 0.5
    table = coded_table(X, y)
    X[:] = rng.standard_cauchy(X.shape) if filler == "noise" else filler
    sweep = _kernels.RootSweep(table, 0, 2**60)
    sweep.try_children(0, 2)
    assert [0 < best.rows_below < 3000 > best.row for best in sweep.best_roots(0)] == [True] * 3


def test_a_table_that_changes_is_refused():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), rng.random(300) < 0.5

    def changing(*arguments):
        X[:] = 0
        return _kernels.RootSweep(*arguments)

    with (
        mock.patch.object(grids, "RootSweep", changing),
        pytest.raises(ValueError, match="changed"),
    ):
        ef.fit_tree(X, y)
