"""Warnings about names, and refusals that point at the cell or column at fault."""

from functools import partial

import numpy as np
import pytest

import erm_fast as ef

pd, pl = (pytest.importorskip(name) for name in ("pandas", "polars"))

Y = [0, 0, 1, 1]
FRAME = pd.DataFrame({"a": [4.0, 3.0, 2.0, 1.0], "b": [1.0, 2.0, 3.0, 4.0]})
learners = pytest.mark.parametrize(
    "learner", [ef.fit_stump, ef.fit_box, ef.fit_memorizer, partial(ef.fit_linear, loss="hinge")]
)


@learners
def test_a_series_of_another_name(learner):
    fit = learner(FRAME[["b"]], Y)
    for x in FRAME["a"], pl.Series("a", FRAME["a"]):
        with pytest.raises(ValueError, match=r"column 'a'.*fitted on 'b'"):
            fit.predict(x)
    values = FRAME["b"].to_numpy()
    for x in FRAME["b"], pd.Series(values), pl.Series(values), values[:, None]:
        assert fit.predict(x).tolist() == Y


@learners
def test_duplicate_names(learner):
    with pytest.warns(UserWarning, match="duplicate column names: 'a'") as caught:
        assert learner(FRAME.set_axis(["a", "a"], axis=1), Y).errors == 0
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, partial(np.array, dtype=object)])
def test_the_first_cell_that_is_no_number(form):
    cells = form(["1.5", None, "<0.01", "n/a"])
    for call in partial(ef.fit_threshold, y=Y), ef.fit_threshold(Y, Y).predict:
        with pytest.raises(TypeError, match=r"x holds strings: row 2 is '<0\.01', which is not"):
            call(cells)


def test_other_cells_that_are_no_numbers():
    with pytest.raises(TypeError, match="float, str: row 2 is 'n/a'"):
        ef.fit_threshold([1.5, None, "n/a", 2.0], Y)
    with pytest.raises(TypeError, match="row 0 is '1', a number written as text"):
        ef.fit_threshold(np.array(["1", "2"]), [0, 1])
    with pytest.raises(TypeError, match=r"X\['c'\] holds strings: row 1 is '\?'"):
        ef.fit_stump(FRAME.assign(c=["1", "?", "2", "3"]), Y)


@learners
def test_missing_values_name_their_column(learner):
    incomplete = FRAME.assign(b=[1, None, None, 4])
    for X, column in (incomplete, "'b'"), (incomplete.to_numpy(), "1"):
        with pytest.raises(ValueError, match=rf"2 missing values \(.*\) in column {column}\."):
            learner(X, Y)
    with pytest.raises(ValueError, match=r"All 4 rows.* in column 'b'"):
        learner(FRAME.assign(b=np.nan), Y, nan_policy="omit")
    with pytest.raises(ValueError, match=r"4 missing.*'a'|'a'.*4 missing"):
        learner(FRAME, Y).predict(FRAME.assign(a=np.nan))


def test_missing_values_in_a_series_or_in_many_columns():
    with pytest.raises(ValueError, match=r"x has 1 missing.* in column 'dose'"):
        ef.fit_threshold(pd.Series([1, None], name="dose"), [0, 1])
    with pytest.raises(ValueError, match="in columns 0, 1, 2, 3, 4, 5 and 3 more"):
        ef.fit_stump(np.full((4, 9), np.nan), Y)


def test_a_dask_refusal_names_the_option():
    da = pytest.importorskip("dask.array")
    x, y = da.arange(4), da.from_array(np.array(Y))
    for learner, given in (ef.fit_threshold, x), (ef.fit_stump, x[:, None]):
        with pytest.raises(TypeError, match="a callable objective does not stream"):
            learner(given, y, objective=lambda tp, fp, fn, tn: fp + fn)
    with pytest.raises(TypeError, match=r"y is a Dask.*min_precision does not stream"):
        ef.control_threshold(range(4), y, min_precision=0.5)
