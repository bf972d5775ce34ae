"""The search finds the very tree that brute force does, for every kind of column and loss."""

import itertools
import os
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast import _kernels
from erm_fast._learners.tree import search
from erm_fast._utils import threads
from tests import strategies
from tests.helpers import is_defined
from tests.learners.tree.oracle import best_tree, large, splits_of
from tests.oracles import exact

#: Lanes of 16, 32 and 64 bits, the last with costs that are exact, rounded, and capped.
WEIGHTS = [
    None,
    None,
    [1, 2, 5],
    [0, 1, 9999],
    [1, 2**31],
    [0, 0.5, 0.125, 0.7],
    [1e17, 1, 2.0**-60],
]
#: Fewest errors at depths 2, 3 and 4, from Briţa, van der Linden and Demirović (2025).
PUBLISHED = {
    "bank": [82, 19, 0],
    "raisin": [91, 76],
    "rice": [203, 189],
    "wilt": [37, 18, 2],
    "bidding": [95, 37],
    "magic": [2971],
    "segment": [786, 208],
    "page": [200, 125],
    "fault": [647],
    "room": [441, 62],
}


def random_problem(rng, n, most_values=7):
    """Ties, classes, levels, missing values, weights and costs, each about half of the time."""
    learn, classes = bool(rng.integers(2)), rng.choice([2, 2, 3, 5])
    columns = []
    for _ in range(rng.integers(1, 4)):
        values = rng.integers(0, rng.integers(2, most_values), n).tolist()
        values = [f"v{value % 20:02}" for value in values] if rng.random() < 0.3 else values
        absent = rng.random(n) < learn * rng.choice([0, 0.3])
        columns.append([None if gone else v for v, gone in zip(values, absent, strict=True)])
    y = rng.permutation(np.r_[:classes, rng.integers(0, classes, n - classes)])
    weights = (pool := WEIGHTS[rng.integers(len(WEIGHTS))]) and rng.choice(pool, n)
    objectives = ["error", "error", "balanced", ef.Cost(fp=0.1, fn=0.3), ef.Cost(fp=1, fn=np.pi)]
    options = {"objective": objectives[rng.integers(5 if classes == 2 else 3)]}
    options["split_cost"] = rng.choice([0, 0, 1 / n, 0.03])
    assume(weights is None or len(set(y[weights > 0])) == classes)
    return columns, y, weights, options, learn


def fit_problem(columns, y, weights, options, learn, **more):
    X, policy = [list(row) for row in zip(*columns, strict=True)], "learn" if learn else "raise"
    return X, ef.fit_tree(X, y, sample_weight=weights, nan_policy=policy, **options, **more)


def spread(weights):
    """The ratio of the heaviest to the lightest that is not 0."""
    return 1 if weights is None else weights.max() / weights[weights > 0].min()


def assert_is_best(problem, depth):
    columns, y, weights, options, learn = problem
    X, fit = fit_problem(*problem, depth=depth)
    best = best_tree(columns, y, weights, depth=depth, learn=learn, **options)
    # The oracle judges a tie within each child, where even the lightest weights can count.
    is_close = spread(weights) > (1e9 if options["objective"] == "balanced" else 1e12)
    assert splits_of(fit) == best.splits or is_close
    assert fit.is_optimal
    assert fit.lower_bound == pytest.approx(float(best.loss), rel=1e-12, abs=0)
    weights, leaves, model = (
        np.ones(len(y)) if weights is None else weights,
        fit.leaves(X),
        fit._model(),
    )
    for label, masses in zip(fit.classes, fit.leaf_counts.T, strict=True):
        assert masses == pytest.approx(
            np.bincount(leaves, weights * (y == label)), rel=1e-12, abs=0
        )
    assert fit.errors == pytest.approx(weights[fit.predict(X) != y].sum(), rel=1e-12, abs=0)
    assert (fit.classes[fit.predict_proba(X).argmax(axis=1)] == fit.predict(X)).all()
    assert not fit.n_splits or (model.locate(model.read(X, "X")) == leaves).all()


@pytest.mark.parametrize("depth", range(5))
@given(seed=st.integers(0, 2**32))
@example(seed=947)  # two trees differ only by weights of 2^-60
@example(seed=2**21)  # a cut ties with setting the missing values apart
def test_every_kind_of_problem(depth, seed):
    rng = np.random.default_rng(seed)
    assert_is_best(random_problem(rng, rng.integers(6, 18)), depth)


@given(seed=st.integers(0, 2**32))
def test_more_cuts_than_lanes(cpu_path, seed):
    assert_is_best(random_problem(np.random.default_rng(seed), 36, most_values=50), 2)


@given(st.data(), st.sampled_from(["error", "balanced", ef.Cost(fp=0, fn=1)]), st.integers(1, 3))
def test_awkward_columns(data, objective, depth):
    n = data.draw(st.integers(1, 12))
    dtype = data.draw(st.sampled_from(strategies.DTYPES))
    columns = data.draw(st.lists(strategies.columns(n, [dtype]), min_size=1, max_size=3))
    y, weights = data.draw(strategies.masks(n)), data.draw(strategies.weights(n))
    assume(is_defined(objective, y, weights))
    X = data.draw(strategies.layouts)(np.column_stack(columns))
    fit = ef.fit_tree(X, y, sample_weight=weights, objective=objective, depth=depth)
    best = best_tree([*map(exact, columns)], y, weights, objective, depth)
    assert fit.empirical_risk == pytest.approx(float(best.loss), rel=1e-12, abs=0)
    # Trees that differ only by far lighter weights are tied.
    assert splits_of(fit) == best.splits or spread(weights) > 1e12


@pytest.mark.parametrize("objective", ["error", "balanced", ef.Cost(fp=1, fn=np.e)])
@pytest.mark.parametrize("n", [700, 40_000])
def test_the_two_searches_agree(cpu_path, objective, n):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 3)).round(3)
    y = X[:, 0] * X[:, 1] + rng.normal(size=n) > 0.3
    with large():
        expected = ef.fit_tree(X, y, objective=objective)
    assert ef.fit_tree(X, y, objective=objective) == expected


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_optima(name):
    path = Path(os.environ.get("ERM_FAST_DATA", "missing"), "trees", f"{name}.txt.gz")
    if not path.exists():
        pytest.skip("ERM_FAST_DATA holds no trees/ folder")
    y, X = np.split(np.loadtxt(path), [1], axis=1)
    for depth, errors in enumerate(PUBLISHED[name], 2):
        fit = ef.fit_tree(X, y, depth=depth)
        assert fit.errors == (fit.predict(X) != y[:, 0]).sum() == errors


@pytest.mark.parametrize("depth", [2, 3, 4])
@pytest.mark.parametrize(("objective", "weighted"), [("error", False), ("balanced", True)])
def test_row_order_and_threads_change_nothing(depth, objective, weighted):
    rng = np.random.default_rng(depth)
    n, X = 300, np.empty((300, 5), object)
    X[:, :4] = rng.integers(0, 200 // depth**2, (n, 2))[:, [0, 1, 1, 0]]
    y = (X[:, 0] // 3 + X[:, 1] // 4 + (rng.random(n) < 0.3)).astype(int) % 3
    X[:, 4], X[rng.random(n) < 0.1, 2] = rng.choice(["b", "a", "c", None], n), None
    weights = rng.choice([0.1, 0.3, 0.7], n) if weighted else None

    def fit(order, **threads):
        options = {"depth": depth, "objective": objective, "nan_policy": "learn", **threads}
        shuffled = weights[order] if weighted else None
        return ef.fit_tree(X[order], y[order], sample_weight=shuffled, **options)

    first = fit(np.arange(n), n_threads=1)
    assert first.depth == depth
    with mock.patch.multiple(threads, MIN_JOB=2, _cores=lambda: 3):
        assert fit(rng.permutation(n), n_threads=3) == first


def clock(ticks):
    """Time is up at the kernel's poll number `ticks`."""
    counter = itertools.count()
    fake = SimpleNamespace(monotonic=lambda: np.inf if next(counter) >= ticks else 0)
    return mock.patch.object(search, "time", fake)


@pytest.mark.parametrize(
    "options",
    [{}, {"split_cost": 0.01}, {"objective": "balanced"}, {"depth": 4}],
    ids=str,
)
def test_a_stopped_search_brackets_the_best_and_beats_the_greedy_tree(options):
    trees = pytest.importorskip("sklearn.tree")
    rng, options = np.random.default_rng(0), {"depth": 3, "n_threads": 1} | options
    X = rng.normal(size=(1500, 6)).astype("f4")[: 1500 if options["depth"] == 3 else 200]
    y = np.digitize(X[:, 0] * X[:, 1] + 2 * rng.normal(size=len(X)), [-1, 1])
    best, floors = ef.fit_tree(X, y, **options), []
    balance = options.get("objective")
    greedy = trees.DecisionTreeClassifier(max_depth=options["depth"], class_weight=balance).fit(
        X, y
    )
    wrong = greedy.predict(X) != y
    risk = np.mean([wrong[y == c].mean() for c in range(3)]) if balance else wrong.mean()
    for ticks in (0, 1, 2, 4, 8, 16, 32, 10**9):
        with clock(ticks):
            fit = ef.fit_tree(X, y, time_limit=1, **options)
        reached = fit.empirical_risk + fit.split_cost * fit.n_splits
        assert fit.lower_bound <= best.lower_bound + 1e-15
        assert best.lower_bound - 1e-15 <= reached <= risk + fit.split_cost * 7
        assert fit.errors == (fit.predict(X) != y).sum()
        assert fit.is_optimal == (fit.lower_bound == reached) == ("gap=" not in repr(fit))
        assert fit.is_optimal == ("time limit" not in fit.summary())
        floors.append(fit.lower_bound)
    assert fit == best
    assert floors == sorted(floors)
    assert any(floors[0] < floor < floors[-1] for floor in floors)


@given(st.integers(0, 2**32), st.integers(2, 4), st.integers(0, 2))
def test_a_search_that_stops_between_depths_gives_a_sound_tree(seed, depth, steps):
    problem = random_problem(np.random.default_rng(seed), 20)

    class Stopping:
        def __init__(self, *arguments):
            self.search, self.steps = _kernels.TreeSearch(*arguments), itertools.count()

        def least_work(self):
            if next(self.steps) == steps:
                raise search._Stopped
            return 0

        def __getattr__(self, name):
            return getattr(self.search, name)

    best = fit_problem(*problem, depth=depth)[1]
    with mock.patch.object(search, "TreeSearch", Stopping):
        fit = fit_problem(*problem, depth=depth, time_limit=1e9)[1]
    reached = fit.empirical_risk + fit.split_cost * fit.n_splits
    assert fit.lower_bound / (1 + 1e-12) <= best.lower_bound <= reached * (1 + 1e-12)
    assert (fit.leaf_counts.sum(axis=1) > 0).all()


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_stops_every_thread(ctrl_c, n_threads):
    rng, poll, sent = np.random.default_rng(0), search._Watch.poll, itertools.count()

    def interrupt(watch, scanned):
        if threading.current_thread() is threading.main_thread() and not next(sent):
            ctrl_c()
        poll(watch, scanned)

    X, y = rng.normal(size=(10_000, 10)), rng.random(10_000) < 0.5
    with mock.patch.object(search._Watch, "poll", interrupt), pytest.raises(KeyboardInterrupt):
        ef.fit_tree(X, y, depth=4, n_threads=n_threads)
    # A job that waits for all the others can finish only once each thread is free again.
    barrier = threading.Barrier(max(threads._cores() - 1, 1), timeout=30)
    for job in [threads._submit(barrier.wait) for _ in range(barrier.parties)]:
        job.result(30)


def test_a_wide_table_outgrows_the_record_of_stumps():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 600)), rng.random(60) < 0.5
    with large():
        expected = ef.fit_tree(X, y)
    assert ef.fit_tree(X, y) == expected


def test_the_kernel_checks_its_arguments():
    given = {
        "columns": [np.arange(4.0)],
        "masks": [None],
        "unordered": [False],
        "classes": np.array([0, 1, 1, 0], "u1"),
        "n_classes": 2,
        "costs": np.ones(4, "i8"),
        "shift": 4,
        "penalty": 1,
        "slack": 0,
    }

    def start(depth=2, stop=1, **changes):
        table = _kernels.SortedTable(**given | changes)
        table.sort(0, stop)
        return _kernels.TreeSearch(table, depth, print)

    opened = start()
    opened.deepen()
    for call, problem in [
        (lambda: start(columns=[]), "no columns"),
        (lambda: start(columns=[np.arange(3)]), "differ in length"),
        (lambda: start(masks=[np.zeros(3, bool)]), "differ in length"),
        (lambda: start(costs=np.ones(3, "i8")), "differ in length"),
        (lambda: start(classes=np.zeros(0, "u1")), "too few or too many rows"),
        (lambda: start(classes=np.arange(4, dtype="u1")), "class or a cost"),
        (lambda: start(costs=np.full(4, 2**55)), "class or a cost"),
        (lambda: start(costs=np.full(4, -1)), "class or a cost"),
        (lambda: start(n_classes=65), "classes"),
        (lambda: start(penalty=0), "unit"),
        (lambda: start(stop=2), "no such columns"),
        (lambda: start(stop=0), "not sorted"),
        (lambda: start(depth=5), "depth"),
        (lambda: start().work(), "no depth is open"),
        (lambda: start().tree(True), "not finished"),
        (opened.deepen, "not finished"),
    ]:
        with pytest.raises(ValueError, match=problem):
            call()
