"""A tree as its user meets it: its inputs, its words, its predictions and its refusals."""

from dataclasses import replace

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import assert_same
from tests.learners.tree.oracle import large

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 4)).round(2)
Y = np.where(X[:, 1] >= 0.25, X[:, 0] <= 0.5, X[:, 3] >= -0.5) ^ (np.arange(400) % 20 == 0)


def test_breast_cancer_has_a_tree_of_22_errors():
    datasets = pytest.importorskip("sklearn.datasets")
    table, target = datasets.load_breast_cancer(return_X_y=True)
    fits = [ef.fit_tree(table, target, depth=depth) for depth in range(3)]
    assert [fit.errors for fit in fits] == [212, 44, 22]
    assert (fits[2].predict(table) != target).sum() == 22


@pytest.mark.parametrize("midpoint", [False, True])
@pytest.mark.parametrize("objective", ["error", "youden", ef.Cost(fp=2, fn=3)])
@pytest.mark.parametrize("y", [X[:, 2] + X[:, 0] > 0, X[:, 2] + X[:, 0] < 0])
def test_depth_1_is_the_stump(y, objective, midpoint):
    options = {"objective": objective, "midpoint": midpoint}
    tree, stump = ef.fit_tree(X, y, depth=1, **options), ef.fit_stump(X, y, **options)
    assert tree.root == ef.TreeSplit(stump.feature, None, stump.direction, stump.threshold)
    for name in ("tp", "fp", "fn", "tn", "empirical_risk", "objective"):
        assert getattr(tree, name) == getattr(stump, name)
    between = X + 0.004
    assert (tree.predict(between) == stump.predict(between)).all()


def test_midpoints_lie_between_the_rows_that_reach_a_split():
    table = [[0, 0], [0, 10], [4, 3], [4, 5], [2, np.nan], [3, 4]]
    options = {"nan_policy": "omit", "sample_weight": [1, 1, 1, 1, 1, 0], "midpoint": True}
    fit = ef.fit_tree(table, [0, 1, 1, 0, 1, 1], **options)
    assert [split.threshold for split in (fit.root, fit.left, fit.right)] == [2, 5, 4]
    assert (fit.n, fit.n_dropped, fit.depth) == (4, 1, 2)


def test_rules_in_a_frames_own_terms():
    pd = pytest.importorskip("pandas")
    stages = ["low", "mid", "high"]
    days = pd.date_range("2024-03-01", periods=3, tz="Europe/Paris").as_unit("s")
    frame = pd.DataFrame(
        {"stage": pd.Categorical(stages * 3, stages, ordered=True), "seen": days.repeat(3)}
    )
    y = np.where([1, 0, 0, 1, 0, 0, 0, 1, 1], "ill", "well")
    fit = ef.fit_tree(frame, y, pos_label="ill")
    second, third = (f"2024-03-0{day}T00:00:00+01:00 (Europe/Paris)" for day in (2, 3))
    assert fit.rules() == [
        f"if stage < 'mid' and seen <= {second}: predict 'ill' (2 rows, 0 wrong)",
        f"if stage < 'mid' and seen > {second}: predict 'well' (1 row, 0 wrong)",
        f"if stage >= 'mid' and seen < {third}: predict 'well' (4 rows, 0 wrong)",
        f"if stage >= 'mid' and seen >= {third}: predict 'ill' (2 rows, 0 wrong)",
    ]
    assert fit.root == ef.TreeSplit(0, "stage", ">=", "mid")
    assert fit.predict(frame.astype({"stage": str})).tolist() == y.tolist()
    assert fit.to_frame()["prediction"].tolist() == ["ill", "well", "well", "ill"]
    with pytest.raises(ValueError, match="Select them in that order"):
        fit.predict(frame[["seen", "stage"]])
    with pytest.raises(ValueError, match="not one of the sample's levels"):
        fit.predict(frame.assign(stage="top"))


def test_constant_and_weighted_rules():
    fit = ef.fit_tree([[1], [1]], [0, 1], sample_weight=[0.5, 2])
    assert fit.rules() == ["always predict 1 (weight 2.5, 0.5 wrong)"]
    assert (fit.root, fit.depth, fit.predict([[np.nan]]).tolist()) == (None, 0, [1])
    assert repr(ef.fit_tree([[1], [1]], [0, 1])) == "TreeFit(never, errors=1, n=2)"
    lonely = ef.fit_tree([[1]], ["a"], pos_label="a", objective=ef.Cost(fp=1, fn=0))
    assert lonely.rules() == ["always predict not 'a' (1 row, 1 wrong)"]


def test_new_values_are_compared_exactly():
    fit = ef.fit_tree(np.array([[2**60], [2**60 + 1], [2**60 + 2]]), [0, 1, 0])
    assert fit.leaves(np.array([[2.0**60], [2.0**60 + 256]])).tolist() == [0, 2]
    with pytest.raises(ValueError, match="missing"):
        fit.predict([[np.nan]])
    with pytest.raises(TypeError, match="cannot be compared"):
        fit.predict(np.array([["2024-01-01"]], "M8[D]"))


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_rows_with_missing_values_are_dropped_whole(library):
    module = pytest.importorskip(library)
    whole, kept = (X * 100).round().astype(int), np.arange(400) % 7 > 0
    columns = {f"c{j}": column.tolist() for j, column in enumerate(whole.T)}
    columns["c2"] = [
        value if keep else None for value, keep in zip(columns["c2"], kept, strict=True)
    ]
    frame = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    fit, expected = ef.fit_tree(frame, Y, nan_policy="omit"), ef.fit_tree(whole[kept], Y[kept])
    assert_same(replace(fit, _names=(), n_dropped=0), expected)
    assert fit.n_dropped == 58
    with pytest.raises(ValueError, match="58 missing"):
        ef.fit_tree(frame, Y)


def test_dask_streams_up_to_depth_1():
    da = pytest.importorskip("dask.array")
    table, y = da.from_array(X, (150, 4)), da.from_array(Y, 150)
    for depth in (0, 1):
        assert ef.fit_tree(table, y, depth=depth).rules() == ef.fit_tree(X, Y, depth=depth).rules()
    with pytest.raises(TypeError, match="depth=2 does not stream"):
        ef.fit_tree(table, y)
    fit = ef.fit_tree(X, Y)
    assert (fit.predict(table).compute() == fit.predict(X)).all()


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_evaluate_counts_as_the_fit_does(depth):
    fit = ef.fit_tree(X, Y, depth=depth)
    again = fit.evaluate(X, Y)
    assert (again.tp, again.fp, again.fn, again.tn) == (fit.tp, fit.fp, fit.fn, fit.tn)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("depth", [1, 2, 4])
def test_progress_is_shown_on_request_and_reaches_its_end(capsys, depth, is_large):
    quiet = ef.fit_tree(X[:250], Y[:250], depth=depth)
    assert capsys.readouterr() == ("", "")
    with large(is_large):
        assert ef.fit_tree(X[:250], Y[:250], depth=depth, progress=True) == quiet
    assert "100%" in capsys.readouterr().err.split("\r")[-1]


@pytest.mark.parametrize("is_large", [False, True])
def test_costs_may_be_any_way_apart(is_large):
    with large(is_large):
        uneven = ef.fit_tree(X, Y, objective="balanced", sample_weight=np.where(Y, 1e300, 1))
        assert uneven.splits == ef.fit_tree(X, Y, objective="balanced").splits
        careful = ef.fit_tree(X, Y, objective=ef.Cost(fp=1e-150, fn=1e150))
    assert careful.splits == ef.fit_tree(X, Y, objective=ef.Cost(fp=1, fn=1000)).splits


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("depth", [1, 2])
def test_a_split_must_gain_more_than_its_cost(depth, is_large):
    x, y = np.arange(100)[:, None], np.arange(100) < 7
    with large(is_large):
        fits = [ef.fit_tree(x, y, depth=depth, split_cost=cost) for cost in (0.0699, 0.07, 1e300)]
    assert [(fit.n_splits, fit.lower_bound) for fit in fits] == [(1, 0.0699), (0, 0.07), (0, 0.07)]


@pytest.mark.parametrize(
    ("depth", "n", "width"), [(3, 2501, 100), (4, 251, 100), (3, 100_001, 10), (4, 15_001, 10)]
)
def test_a_long_search_needs_a_time_limit(depth, n, width):
    table, y = np.eye(n, width), np.arange(n) == 5
    with pytest.raises(ValueError, match=f"Without a time_limit.*{n:,} rows and {width} columns"):
        ef.fit_tree(table, y, depth=depth)
    assert ef.fit_tree(table, y, depth=depth, time_limit=1e6).errors == 0
    assert ef.fit_tree(table[1:], y[1:], depth=depth).errors == 0
    table[-1, 0] = np.nan
    with pytest.raises(ValueError, match="counting twice the 1 with missing"):
        ef.fit_tree(table[1:], y[1:], depth=depth, nan_policy="learn")


def test_too_many_columns_are_refused_before_any_is_read():
    table = np.full((2, 1001), np.nan)
    with pytest.raises(ValueError, match=r"limited to 1,000 columns.*X has 1,001"):
        ef.fit_tree(table, [0, 1])
    assert ef.fit_tree(np.eye(2, 1001), [0, 1], depth=1).errors == 0


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"depth": 5}, "depth is limited to 4"),
        ({"split_cost": -0.1}, "split_cost must be at least 0"),
        ({"time_limit": "1"}, "time_limit must be a number"),
        ({"time_limit": -1}, "time_limit must be at least 0"),
        ({"depth": -1}, "at least 0"),
        ({"depth": 2.0}, "depth must be an integer"),
        ({"objective": "f1"}, "adds up over its leaves"),
        ({"objective": ef.FBeta(2)}, "adds up over its leaves"),
        ({"objective": "balanced", "y": Y | True}, "needs both classes"),
        ({"midpoint": 1}, "midpoint must be True or False"),
        ({"progress": "yes", "depth": 0}, "progress must be True or False"),
        ({"n_threads": 0}, "n_threads"),
        ({"nan_policy": "drop"}, "nan_policy"),
        ({"y": np.arange(400) % 3, "pos_label": 1}, "pos_label is for at most two labels"),
        ({"y": np.arange(400) % 3, "objective": ef.Cost()}, "A Cost is for at most two labels"),
        ({"y": np.where(Y, "a", "b"), "objective": ef.Cost(fn=2)}, "Say which is positive"),
        ({"y": np.arange(400) % 65}, "65 labels.*limited to 64"),
        ({"y": np.arange(400) % 3 / 2}, "use fit_split"),
        ({"y": np.resize(["a", "b", "A"], 400)}, "differ only in case"),
        ({"y": np.where(Y, 1, np.nan), "nan_policy": "learn"}, r"y has \d+ missing"),
        ({"y": Y[1:]}, "length"),
        ({"sample_weight": X[:, 0]}, "negative"),
        ({"sample_weight": np.zeros(400)}, "zero on every row"),
        ({"X": X[:0], "y": Y[:0]}, "empty"),
    ],
)
def test_refusals(options, problem, is_large):
    with large(is_large), pytest.raises((TypeError, ValueError), match=problem):
        ef.fit_tree(**{"X": X, "y": Y} | options)


@pytest.mark.unchecked_results
@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"max_depth": 1}, "too deep"),
        ({"max_depth": 5}, "depth is out of range"),
        ({"n_features": 2}, "split is out of range"),
        ({"_features": (1, 3)}, "lacks a split"),
        ({"_places": (0, 1, 1)}, "lacks its parent"),
        ({"_directions": (">=", "==", ">=")}, "does not suit its column"),
        ({"_learns_missing": True}, "lacks a side"),
        ({"_predictions": np.ones(1, "u1")}, "lacks a leaf"),
        ({"_predictions": np.full(4, 2, "u1")}, "prediction is unknown"),
        ({"_predictions": np.ones(4, "u1")}, "counts and risk disagree"),
        ({"_masses": np.ones(8, np.int64)}, "counts are wrong"),
        ({"_scales": (np.array(["a", "b"]), None, None)}, "lacks levels"),
        ({"_floor": 0.9}, "lower bound is wrong"),
    ],
)
def test_a_record_that_makes_no_sense_is_refused(fields, problem):
    with pytest.raises(ValueError, match=problem):
        ef.from_dict(replace(ef.fit_tree(X, Y), **fields).to_dict())
