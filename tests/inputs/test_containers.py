import numpy as np
import pytest

import erm_fast as ef

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))

BIG = [2**60 + i for i in range(4)]
COLUMNS = {
    "nullable": lambda values: pd.Series(pd.array(values)),
    "pandas array": pd.array,
    "object": lambda values: pd.Series(values, dtype=object),
    "categorical": lambda values: pd.Series(pd.array(values)).astype("category"),
    "arrow-backed": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "one-column frame": lambda values: pd.DataFrame({"a": pd.array(values)}),
    "polars": pl.Series,
    "pyarrow": pa.array,
    "chunked": lambda values: pa.chunked_array([pa.array(values)[:1], pa.array(values)[1:]]),
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
    "tuple": tuple,
}
columns = pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)


@columns
@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["well", "ill"]])
def test_columns_stay_exact_beside_nulls(column, labels):
    x, y = column([*BIG, None, 0]), column([labels[i] for i in (0, 0, 1, 1, 0)] + [None])
    with pytest.raises(ValueError, match=r"x has 1 missing.*y has 1 missing"):
        ef.fit_threshold(x, y, pos_label=labels[1])
    fit = ef.fit_threshold(x, y, pos_label=labels[1], nan_policy="omit")
    assert (int(fit.threshold), fit.errors, fit.n_dropped) == (BIG[2], 0, 2)
    assert fit.predict(column(BIG[1:3])).tolist() == labels


@columns
def test_strings_are_no_scores(column):
    with pytest.raises(TypeError, match="strings"):
        ef.fit_threshold(column(["1", "2"]), [0, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_are_read_column_by_column(frame):
    table, y = frame({"noise": [5.0, 5.0, 3.0, 5.0], "id": BIG}), [0, 0, 1, 1]
    stump = ef.fit_stump(table, y)
    assert (stump.feature_name, int(stump.threshold), stump.errors) == ("id", BIG[2], 0)
    for fit in (stump, ef.fit_box(table, y), ef.fit_memorizer(table, y)):
        assert fit.predict(table).tolist() == y
        with pytest.raises(ValueError, match="in that order"):
            fit.predict(frame({"id": BIG, "noise": [5.0] * 4}))
    assert ef.count_errors(BIG, table).tolist() == [4, 0]
    assert ef.select_best(BIG, table).name == "id"


def test_different_indexes_are_refused():
    x, y = pd.Series([1, 2]), pd.Series([0, 1], index=[1, 0])
    for call in (ef.fit_threshold, ef.count_errors, ef.fit_memorizer, ef.losses.squared):
        with pytest.raises(ValueError, match="different pandas indexes"):
            call(x, y)
    with pytest.raises(ValueError, match="different pandas indexes"):
        ef.fit_threshold(x, [0, 1], sample_weight=y)


def test_zoned_times_keep_their_nanoseconds():
    times = pd.Series(pd.to_datetime([BIG[0], BIG[1], None], utc=True)).dt.tz_convert("Asia/Tokyo")
    exact = pd.Series([pd.Timestamp(value, tz="UTC") for value in BIG[:2]] + [pd.NaT])
    for x in (exact, list(exact), pa.array(exact), pl.from_pandas(exact)):
        fit = ef.fit_threshold(x, [0, 1, 1], nan_policy="omit")
        assert fit.threshold == np.datetime64(BIG[1], "ns")
    assert ef.fit_threshold(times, [0, 1, 1], nan_policy="omit").n_dropped == 1


def test_wide_polars_integers_are_not_rounded():
    assert ef.fit_threshold(pl.Series(BIG, dtype=pl.Int128), [0, 0, 0, 1]).threshold == BIG[3]


def test_tensors():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.tensor([0.25, 0.5], dtype=dtype, requires_grad=True)
        assert ef.fit_threshold(x, torch.tensor([0, 1])).threshold == 0.5
    assert ef.fit_stump(torch.eye(2), torch.tensor([0, 1])).errors == 0
    assert ef.count_errors(torch.tensor([0, 1]), torch.eye(2)).tolist() == [2, 0]


def test_predictions_name_their_columns_in_messages():
    frame = pd.DataFrame({"a": [0, 1], "b": [0, None]})
    with pytest.raises(ValueError, match=r"1 missing.* in column 'b'"):
        ef.select_best([0, 1], frame)
    with pytest.warns(UserWarning, match="duplicate column names: 'a'"):
        ef.select_best([0, 1], frame[["a", "a"]])
