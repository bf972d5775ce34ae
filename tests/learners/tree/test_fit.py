"""A tree as its user meets it: its inputs, its words, its predictions and its refusals."""

from dataclasses import replace

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import assert_same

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
        f"if X['stage'] < 'mid' and X['seen'] <= {second}: predict 'ill' (2 rows, 0 wrong)",
        f"if X['stage'] < 'mid' and X['seen'] > {second}: predict 'well' (1 row, 0 wrong)",
        f"if X['stage'] >= 'mid' and X['seen'] < {third}: predict 'well' (4 rows, 0 wrong)",
        f"if X['stage'] >= 'mid' and X['seen'] >= {third}: predict 'ill' (2 rows, 0 wrong)",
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
def test_rows_with_gaps_are_dropped_whole(library):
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


@pytest.mark.parametrize("depth", [1, 2])
def test_progress_is_shown_on_request_and_reaches_its_end(capsys, depth):
    quiet = ef.fit_tree(X, Y, depth=depth)
    assert capsys.readouterr() == ("", "")
    assert ef.fit_tree(X, Y, depth=depth, progress=True) == quiet
    assert "100%" in capsys.readouterr().err.split("\r")[-1]


def test_too_many_columns_are_refused_before_any_is_read():
    table = np.full((2, 1001), np.nan)
    with pytest.raises(ValueError, match=r"limited to 1,000 columns.*X has 1,001"):
        ef.fit_tree(table, [0, 1])
    assert ef.fit_tree(np.eye(2, 1001), [0, 1], depth=1).errors == 0


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"depth": 3}, "depth is limited to 2"),
        ({"depth": -1}, "at least 0"),
        ({"depth": 2.0}, "depth must be an integer"),
        ({"objective": "f1"}, "adds up over its leaves"),
        ({"objective": ef.FBeta(2)}, "adds up over its leaves"),
        ({"objective": "balanced", "y": Y | True}, "needs both classes"),
        ({"objective": ef.Cost(fp=1e-150, fn=1e150)}, r"over 1e\+200 times"),
        ({"objective": "balanced", "sample_weight": np.where(Y, 1e300, 1)}, "scale one class"),
        ({"midpoint": 1}, "midpoint must be True or False"),
        ({"progress": "yes", "depth": 0}, "progress must be True or False"),
        ({"n_threads": 0}, "n_threads"),
        ({"nan_policy": "drop"}, "nan_policy"),
        ({"y": np.arange(400) % 3}, "at most two labels"),
        ({"y": Y[1:]}, "length"),
        ({"sample_weight": X[:, 0]}, "negative"),
        ({"sample_weight": np.zeros(400)}, "zero on every row"),
        ({"X": X[:0], "y": Y[:0]}, "empty"),
    ],
)
def test_refusals(options, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        ef.fit_tree(**{"X": X, "y": Y} | options)


@pytest.mark.unchecked_results
@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"max_depth": 1}, "too deep"),
        ({"max_depth": 3}, "depth is out of range"),
        ({"n_features": 2}, "split is out of range"),
        ({"_features": (1, 3)}, "lacks a split"),
        ({"_flagged": np.array([True])}, "lacks a leaf"),
        ({"_flagged": np.ones(4, bool)}, "counts and risk disagree"),
        ({"leaf_positives": np.zeros(4, np.int64)}, "counts are wrong"),
        ({"_scales": (np.array(["a", "b"]), None, None)}, "level is unknown"),
    ],
)
def test_a_record_that_makes_no_sense_is_refused(fields, problem):
    with pytest.raises(ValueError, match=problem):
        ef.from_dict(replace(ef.fit_tree(X, Y), **fields).to_dict())
