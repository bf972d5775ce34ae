"""Declared levels and time zones hold across the chunks of a Dask collection."""

import numpy as np
import pytest

import erm_fast as ef

da, dd, pd = map(pytest.importorskip, ["dask.array", "dask.dataframe", "pandas"])
pytestmark = pytest.mark.usefixtures("synchronous_dask")

STRINGS, Y = ["none", "low", "mid", "high"], [0, 0, 1, 1]
FRAME = pd.DataFrame(
    {
        "strings": pd.Categorical(STRINGS, STRINGS, ordered=True),
        "numbers": pd.Categorical([4, 3, 2, 1], [4, 3, 2, 1], ordered=True),
        "times": pd.date_range("2024-01-01", periods=4, tz="Asia/Tokyo"),
        "big": [2**60 + i for i in range(4)],
        "y": Y,
    }
)
LAZY = dd.from_pandas(FRAME, npartitions=2)


@pytest.mark.parametrize("column", ["strings", "numbers", "times", "big"])
@pytest.mark.parametrize("x_in_memory", [False, True])
def test_fits_equal_those_in_memory(column, x_in_memory):
    X, y = (FRAME, da.from_array(np.array(Y), chunks=3)) if x_in_memory else (LAZY, LAZY["y"])
    for learn in (
        lambda X, y: ef.fit_threshold(X[column], y),
        lambda X, y: ef.fit_grid(X[column], y, FRAME[column]),
        lambda X, y: ef.control_threshold(X[column], y, max_fpr=0, delta=None),
    ):
        fit = learn(X, y)
        assert fit == learn(FRAME, Y)
        assert fit.predict(LAZY[column]).compute().tolist() == Y
    table = X[[column]].assign(noise=0.5)
    assert ef.fit_stump(table, y) == ef.fit_stump(FRAME[[column]].assign(noise=0.5), Y)


def test_a_frame_of_predictions_in_memory():
    y = da.from_array(np.array(Y), chunks=3)
    assert ef.count_errors(y, FRAME[["y", "big"]]).tolist() == [0, 4]
    with pytest.raises(ValueError, match="length"):
        ef.count_errors(y, [Y, [*Y, 0]])


@pytest.mark.parametrize("column", ["strings", "numbers"])
def test_unknown_categories_are_refused_until_they_are_known(column):
    x = LAZY[column].cat.as_unknown()
    with pytest.raises(TypeError, match=f"{column}.*set_categories"):
        ef.fit_threshold(x, LAZY["y"])
    known = x.cat.set_categories(FRAME[column].cat.categories)
    assert ef.fit_threshold(known, LAZY["y"]).predict(x).compute().tolist() == Y


def relabelled(column, change):
    return LAZY[column].map_partitions(change, meta=LAZY[column]._meta, enforce_metadata=False)


def test_chunks_follow_the_declared_scale():
    x = relabelled("strings", lambda part: part.cat.remove_unused_categories())
    assert ef.fit_threshold(x, LAZY["y"]) == ef.fit_threshold(FRAME["strings"], Y)
    with pytest.raises(TypeError, match="A chunk of x holds naive times"):
        ef.fit_threshold(relabelled("times", lambda part: part.dt.tz_localize(None)), LAZY["y"])


def test_refusals_name_the_column():
    with pytest.raises(ValueError, match=r"2 missing values .* in column 'incomplete'"):
        ef.fit_stump(LAZY[["big"]].assign(incomplete=LAZY["y"].where(LAZY["y"] > 0)), LAZY["y"])
    with pytest.raises(TypeError, match=r"chunk of X\['strings'\] holds strings: row 0 is 'none'"):
        ef.fit_stump(LAZY[["strings"]].astype("string"), LAZY["y"])
