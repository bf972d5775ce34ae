"""Containers that wrap or encode others are read exactly, or refused by name."""

import numpy as np
import pytest

import erm_fast as ef

pd, pl, pa, pc, nw, xr = (
    pytest.importorskip(name)
    for name in ("pandas", "polars", "pyarrow", "pyarrow.compute", "narwhals", "xarray")
)

BIG, Y = [2**60 + i for i in range(4)], [0, 0, 1, 1]
TABLE = {"noise": [5.0] * 4, "id": BIG}
FRAMES = {
    "narwhals on pandas": lambda: nw.from_native(pd.DataFrame(TABLE)),
    "narwhals on polars": lambda: nw.from_native(pl.DataFrame(TABLE)),
    "narwhals on arrow": lambda: nw.from_native(pa.table(TABLE)),
    "polars struct": lambda: pl.DataFrame(TABLE).to_struct(),
    "arrow struct": lambda: pa.table(TABLE).to_struct_array(),
}
COLUMNS = {
    "narwhals": lambda values: nw.from_native(pl.Series(values), series_only=True),
    "struct": lambda values: pl.DataFrame({"a": values}).to_struct(),
    "fixed lists": lambda values: pl.Series(values).reshape((-1, 1)),
    "runs": lambda values: pc.run_end_encode(pa.array(values)),
    "sliced runs": lambda values: pc.run_end_encode(pa.array([7, values[0], *values]))[2:],
    "chunked runs": lambda values: pc.run_end_encode(pa.chunked_array([values[:1], values[1:]])),
    "xarray": lambda values: xr.DataArray(np.array(values, object)),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_frames(frame):
    assert ef.fit_stump(frame(), Y).feature_name == "id"
    for learner in ef.fit_stump, ef.fit_box, ef.fit_memorizer:
        assert learner(frame(), Y).predict(frame()).tolist() == Y
    assert ef.count_errors(BIG, frame()).tolist() == [4, 0]


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_columns_stay_exact_beside_nulls(column):
    fit = ef.fit_threshold(column([*BIG, None]), column([*Y, 0]), nan_policy="omit")
    assert (int(fit.threshold), fit.errors, fit.n_dropped) == (BIG[2], 0, 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_loss_reads_frames_exactly(frame):
    y, h = (frame({"a": [1.0, 2.0], "b": ids}) for ids in (BIG[:2], BIG[1:2] * 2))
    assert ef.losses.zero_one(y, h).tolist() == [[0, 1], [0, 0]]
    assert ef.losses.squared(frame({"a": [1, 2]}), [1, 4]).tolist() == [0, 4]
    with pytest.raises(ValueError, match="exactly"):
        ef.losses.zero_one(*[frame({"noise": [0.5] * 4, "id": BIG})] * 2)


def test_narwhals_keeps_the_check_of_indexes():
    x = nw.from_native(pd.Series([1, 2], index=[1, 0]), series_only=True)
    with pytest.raises(ValueError, match="different pandas indexes"):
        ef.fit_threshold(x, pd.Series([0, 1]))


def test_xarray_in_memory_is_not_dask():
    pytest.importorskip("dask.array")
    x, y = xr.DataArray(BIG), xr.DataArray(Y)
    assert ef.fit_threshold(x, y, sample_weight=y + 1).predict(x).tolist() == Y
    assert ef.fit_stump(xr.DataArray(np.eye(4)), y).errors == 1
    assert ef.count_errors(y, xr.DataArray([Y, Y[::-1]])).tolist() == [0, 4]
    with pytest.raises(TypeError, match=r"chunked xarray.*\.data"):
        ef.fit_threshold(x.chunk(2), y)


@pytest.mark.parametrize(("kind", "pair"), [("string", ["a", "b"]), ("binary", [b"a", b"b"])])
def test_arrow_views_as_labels(kind, pair):
    labels = [pair[i] for i in Y]
    y = pa.array([*labels, None], getattr(pa, f"{kind}_view")())
    for form in y, pa.chunked_array([y]), pa.DictionaryArray.from_arrays(np.arange(5), y):
        fit = ef.fit_threshold(range(5), form, pos_label=pair[1], nan_policy="omit")
        assert fit.predict(range(4)).tolist() == labels


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (pl.Series([[1], [2]]), "nested type List"),
        (pa.array([[1], [2]]), "nested type list"),
        (pl.LazyFrame({"a": [1, 2]}), "LazyFrame.*collect"),
        (nw.from_native(pl.LazyFrame({"a": [1, 2]})), "LazyFrame.*collect"),
    ],
)
def test_refusals(x, message):
    with pytest.raises(TypeError, match=message):
        ef.fit_threshold(x, [0, 1])


class ArrayLike:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values)


class Sheet(ArrayLike):
    columns = ("noise", "id")


def test_unknown_containers():
    assert ef.fit_threshold(ArrayLike([1e30, 2e30]), [0, 1]).threshold == 2e30
    with pytest.raises(TypeError, match="Sheet, which has no __arrow_c_stream__"):
        ef.fit_stump(Sheet([[0.5, value] for value in range(4)]), Y)
