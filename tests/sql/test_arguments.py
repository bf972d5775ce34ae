"""The names that `to_sql` takes, what it refuses, and the dialects that no test can run."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings

import erm_fast as ef
from tests.rule_models import Handmade, trees

sqlglot = pytest.importorskip("sqlglot")
pd = pytest.importorskip("pandas")

X, Y = np.array([[5, 1], [3, 2], [4, 3]]), [0, 0, 1]
FRAME = pd.DataFrame(X, columns=["age", "dose"])
DIALECTS = "bigquery clickhouse databricks hive mysql oracle redshift snowflake spark trino tsql"
NASTY = "a'b\"c`d]e\\'; DROP TABLE t; --\\"


def names_in(sql, dialect=None):
    tree = sqlglot.parse_one(sql, dialect=dialect)
    return {column.name for column in tree.find_all(sqlglot.exp.Column)}


@pytest.mark.parametrize(
    ("table", "columns", "name"),
    [
        (FRAME, None, "dose"),
        (FRAME, {"age": "a"}, "dose"),
        (FRAME, {"dose": "mg"}, "mg"),
        (FRAME, ["a", "t.b"], "t.b"),
        (X, FRAME.columns, "dose"),
        (X, {1: "mg"}, "mg"),
        (pd.DataFrame(X, columns=[1, 0]), None, "0"),
    ],
)
def test_the_column_is_named(table, columns, name):
    assert names_in(ef.fit_stump(table, Y).to_sql(columns=columns)) == {name}


def test_a_fit_that_knows_some_names_needs_only_the_rest():
    table = ef.fit_thresholds([1, 2, 3], Y, groups=FRAME)
    assert names_in(table.to_sql(columns="x")) == {"x", "age", "dose"}
    assert names_in(ef.fit_bins(FRAME["dose"], Y).to_sql()) == {"dose"}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, r"no name for its column 1\. Give one, as in columns=\{1: 'score'\}"),
        ({"columns": "dose"}, ValueError, "has 1 name, but the fit takes 2 columns"),
        ({"columns": {2: "a"}}, ValueError, "names 2, which is not a column"),
        ({"columns": ["a", "a"]}, ValueError, "does not say which column"),
        ({"columns": ["a", "A"]}, ValueError, "does not say which column"),
        ({"columns": ["a", ""]}, ValueError, "does not say which column"),
        ({"columns": ["a", "b\0"]}, ValueError, "cannot express the text"),
        ({"columns": ["a", "\ud800"]}, ValueError, "cannot express the text"),
        ({"columns": [0, 1]}, TypeError, "must hold strings"),
        ({"columns": {"a", "b"}}, TypeError, "must be a name, a list of names or a dict"),
        ({"dialect": "postgresql"}, ValueError, "must be 'duckdb', 'postgres'"),
        ({"dialect": "tableau"}, ValueError, "another SQL dialect"),
        ({"dialect": ["a", "b"]}, TypeError, "dialect must be a name"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        ef.fit_stump(X, Y).to_sql(**options)


@pytest.mark.parametrize(
    ("x", "dialect", "message"),
    [
        (np.array([0, 2**63], "u8"), "sqlite", "the integer 9223372036854775808"),
        (np.array([0, 1], "M8[D]"), "sqlite", "dates and times"),
        (np.array([0, 1], "M8[ns]"), "postgres", "Round the times to microseconds"),
        (np.array([0, 1], "M8[ps]"), "duckdb", "Round the times to nanoseconds"),
        (np.array([0, 1], "M8[ms]"), "mysql", "Round the times to seconds"),
        (np.array([0, 9000], "M8[Y]"), "duckdb", "years run from 1 to 9999"),
        (pd.date_range("2024", periods=2, tz="UTC"), "mysql", "times with a zone"),
        (np.array([0, 1], "m8[M]"), "duckdb", "the duration 1 months"),
        (pd.Categorical(["e", "É "], ordered=True), "mysql", "difference between 'e' and 'É '"),
        (pd.Categorical([b"a", b"b"], ordered=True), "duckdb", "the bytes"),
    ],
)
def test_what_a_dialect_cannot_express_is_refused(x, dialect, message):
    with pytest.raises(ValueError, match=message):
        ef.fit_threshold(x, [0, 1]).to_sql(dialect, columns="x")


def test_a_table_of_columns_has_no_one_expression():
    with pytest.raises(TypeError, match="a rule for each column"):
        ef.fit_thresholds(FRAME, Y).to_sql()


@pytest.mark.parametrize("dialect", DIALECTS.split())
def test_text_stays_text_in_other_dialects(dialect):
    x = pd.Categorical([NASTY, "z"], ordered=True)
    sql = ef.fit_threshold(x, [NASTY, "é"], pos_label="é").to_sql(dialect, columns=NASTY)
    (tree,) = sqlglot.parse(f"SELECT {sql}", dialect=dialect)
    texts = {node.this for node in tree.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}
    assert (names_in(sql, dialect), texts) == ({NASTY}, {NASTY, "z", "é"})


@given(trees())
@settings(max_examples=10)
def test_other_dialects_parse(regions):
    fits = Handmade(regions), ef.fit_stump(FRAME / 10 + 0.4, Y)
    for dialect in DIALECTS.split():
        assert all(
            names_in(fit.to_sql(dialect), dialect) <= {*FRAME, "job", "flag", "c"} for fit in fits
        )


def test_a_dialect_without_booleans_gets_numbers():
    sql = ef.fit_threshold([False, True], [False, True]).to_sql("tsql", columns="x")
    assert sql == "CASE WHEN [x] IS NULL THEN NULL WHEN [x] = 1 THEN 1 ELSE 0 END"


def test_an_encoder_of_an_array_needs_names():
    estimators = pytest.importorskip("erm_fast.estimators")
    encoder = estimators.WoEEncoder().fit(X, Y)
    assert list(encoder.to_sql(columns=["a", "b"])) == ["a", "b"]
    with pytest.raises(ValueError, match="no name for its column 0"):
        encoder.to_sql()


def test_sqlglot_is_an_extra():
    code = "import sys; sys.modules['sqlglot'] = None; import erm_fast as ef\n"
    code += "ef.fit_threshold([1, 2], [0, 1]).to_sql(columns='x')"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "erm_fast.to_sql needs sqlglot" in errors
