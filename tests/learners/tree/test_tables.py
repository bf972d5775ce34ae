"""Tables as people have them: with text, categories, flags, missing values and several classes."""

import contextlib
import pickle
import sqlite3

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import words
from tests.learners.tree.oracle import large

pd = pytest.importorskip("pandas")

JOBS = ["clerk", "cook", "nurse", "cook"] * 6
AGES = [20, 25, None, 30, 45, 50] * 4
FRAME = pd.DataFrame({"job": JOBS, "age": AGES})
Y = np.where(FRAME["job"] == "clerk", "low", np.where(FRAME["age"] >= 30, "high", "mid"))


def wheres(frame, y, **options):
    return ef.fit_tree(pd.DataFrame(frame), y, **options).to_frame()["rule"].tolist()


def test_three_classes_in_words_and_tables():
    fit = ef.fit_tree(FRAME, Y, nan_policy="learn")
    assert fit.rules() == [
        "if job == 'clerk': predict 'low' (6 rows, 0 wrong)",
        "if (job != 'clerk' or missing) and (age < 30.0 or missing): "
        "predict 'mid' (8 rows, 0 wrong)",
        "if (job != 'clerk' or missing) and age >= 30.0: predict 'high' (10 rows, 0 wrong)",
    ]
    assert fit.splits == (
        ef.TreeSplit(0, "job", "==", "clerk", missing_left=False),
        ef.TreeSplit(1, "age", ">=", 30, missing_left=True),
    )
    assert (fit.root, fit.left, fit.right) == (fit.splits[0], None, fit.splits[1])
    assert repr(fit) == "TreeFit(2 splits on job, age, errors=0, n=24)"
    assert fit.classes.tolist() == ["high", "low", "mid"]
    assert fit.leaf_counts.tolist() == [[0, 6, 0], [0, 0, 8], [10, 0, 0]]
    assert fit.to_frame()["n_mid"].tolist() == [0, 8, 0]
    assert "on 'mid' 0.0% (0 of 8)" in words(fit.summary())
    assert pickle.loads(pickle.dumps(fit)).rules() == fit.rules()
    with pytest.raises(AttributeError, match="no positives and negatives"):
        _ = fit.tp
    assert repr(ef.fit_tree(FRAME[["job"]], Y, depth=0)).startswith("TreeFit(always 'high',")


def test_rules_for_each_kind_of_column():
    assert wheres({"c": [1, 2, 3]}, [0, 1, 0])[1] == "c == 2"
    assert wheres({"flag": [True, False]}, [0, 1]) == ["not flag", "flag"]
    assert wheres({"c": pd.Categorical([1, 2, 3])}, [0, 1, 0]) == ["c == 2", "c != 2"]
    assert wheres({"a b": [*"xyzw"]}, [0, 1, 1, 0])[2] == "X['a b'] not in ('w', 'x')"
    for column in [1, 2, None, None], ["a", "b", None, None]:
        found = wheres({"x": column}, [0, 0, 1, 1], nan_policy="learn")
        assert found == ["x is not missing", "x is missing"]
    found = wheres({"x": ["a", "b", "c", None]}, [0, 1, 0, 1], nan_policy="learn")
    assert found == ["x == 'b' or missing", "x != 'b'"]


@pytest.mark.parametrize("library", ["polars", "pyarrow", "categories", "nullable", "lists"])
def test_every_container_gives_the_same_tree(library):
    columns, expected = {"job": JOBS, "age": AGES}, ef.fit_tree(FRAME, Y, nan_policy="learn")
    table = {
        "polars": lambda: pytest.importorskip("polars").DataFrame(columns),
        "pyarrow": lambda: pytest.importorskip("pyarrow").table(columns),
        "categories": lambda: FRAME.assign(job=pd.Categorical(JOBS, ["x", *sorted({*JOBS})[::-1]])),
        "nullable": FRAME.convert_dtypes,
        "lists": lambda: [list(row) for row in zip(JOBS, AGES, strict=True)],
    }[library]()
    labels = pd.Categorical(Y, ["low", "mid", "unused", "high"], ordered=True)
    fit = ef.fit_tree(table, labels, nan_policy="learn")
    assert [s.threshold for s in fit.splits] == ["clerk", 30]
    assert fit.leaf_counts.tolist() == expected.leaf_counts.tolist()
    assert fit.predict(table).tolist() == expected.predict(table).tolist() == Y.tolist()


@pytest.mark.parametrize("is_large", [False, True])
def test_missing_values_that_a_split_never_met_follow_most_of_its_rows(is_large):
    with large(is_large):
        for y in [0, 0, 1], [0, 1, 1]:
            fit = ef.fit_tree([[1], [2], [3]], y, nan_policy="learn")
            assert fit.predict([[np.nan], [None]]).tolist() == [y[1]] * 2
        assert ef.fit_tree([[1], [2], [np.nan]], [1, 0, 1], nan_policy="learn").errors == 0
        with pytest.raises(ValueError, match=r"1 missing value.*\"omit\".*nan_policy=\"learn\""):
            ef.fit_tree([[1], [2], [np.nan]], [1, 0, 1])


def test_an_unseen_level_goes_with_the_rest():
    fit = ef.fit_tree(FRAME[["job"]], Y == "low")
    assert fit.predict(pd.DataFrame({"job": ["pilot", "clerk"]})).tolist() == [False, True]
    for job, problem in ("Clerk ", "differ only in case"), (None, "missing"), (3, "be compared"):
        with pytest.raises((TypeError, ValueError), match=problem):
            fit.predict(pd.DataFrame({"job": ["cook" if job is None else job, job]}))


def test_two_labels_need_no_positive_unless_it_matters():
    y = np.where(Y == "low", "bad", "good")
    for is_large in False, True:
        with large(is_large):
            fit = ef.fit_tree(np.array(JOBS)[:, None] == "clerk", y, objective="balanced")
        assert (fit.tp, fit.tn, fit.classes.tolist()) == (18, 6, ["bad", "good"])
    named = ef.fit_tree(FRAME, y, pos_label="bad", nan_policy="learn")
    assert (named.tp, named.predict_proba(FRAME)[0].tolist()) == (6, [1, 0])
    assert named.evaluate(FRAME, y).tp == 6


@pytest.mark.parametrize(
    ("column", "problem"),
    [
        (["north", "North", "south"] * 8, "'x' holds 'north' and 'North'"),
        ([*map(str, range(23)), "?"], r"'x' holds numbers as text: row 23 is '\?'"),
        ([f"customer {i}" for i in range(24)], "'x' has 24 levels in 24 rows"),
        (pd.Categorical(range(24)), "a level for nearly every row"),
    ],
)
def test_text_that_would_mislead_is_refused(column, problem):
    with pytest.raises(ValueError, match=problem):
        ef.fit_tree(pd.DataFrame({"job": JOBS, "x": column}), Y)


def test_a_column_with_nothing_in_it_is_never_split():
    frame = FRAME.assign(blank=None, empty=pd.Categorical([None] * 24, ["a"]), never=pd.NaT)
    fit = ef.fit_tree(frame, Y, nan_policy="learn", depth=3)
    assert fit.rules() == ef.fit_tree(FRAME, Y, nan_policy="learn").rules()


def test_what_does_not_stream_is_refused_by_name():
    dd = pytest.importorskip("dask.dataframe")
    lazy = dd.from_pandas(FRAME.assign(y=Y == "low", code=pd.Categorical([1, 2] * 12)), 2)
    for columns, options, problem in [
        (["job"], {}, "does not stream|holds strings"),
        (["code"], {}, "no order, and a tree on those does not stream"),
        (["age"], {"nan_policy": "learn"}, '"learn" does not stream'),
        (["age"], {"time_limit": 1}, "time_limit does not stream"),
    ]:
        with pytest.raises(TypeError, match=problem):
            ef.fit_tree(lazy[columns], lazy["y"], depth=1, **options)
    fit = ef.fit_tree(FRAME, Y, nan_policy="learn")
    assert fit.predict(lazy[["job", "age"]]).compute().tolist() == Y.tolist()


def test_sql_equals_predict():
    pytest.importorskip("sqlglot")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "job": rng.choice(["clerk", "o'neil", "cook", None], 300),
            "age": np.where(rng.random(300) < 0.2, np.nan, rng.integers(9, size=300)),
            "flag": rng.random(300) < 0.5,
        }
    )
    fit = ef.fit_tree(frame, rng.choice([*"abc"], 300), depth=4, nan_policy="learn")
    frame.loc[::9, "job"] = "pilot"
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("rows", database)
        found = database.execute(f"SELECT {fit.to_sql('sqlite')} FROM rows").fetchall()
    assert [label for (label,) in found] == fit.predict(frame).tolist()
