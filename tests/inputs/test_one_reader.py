"""Every learner reads a sample alike, whatever holds it."""

import re
import uuid
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import erm_fast as ef
from tests.helpers import peak_bytes

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))


class Foreign:
    """A container of a library that erm_fast has never heard of."""

    def __init__(self, data):
        self._data = data

    def __arrow_c_stream__(self, requested_schema=None):
        return self._data.__arrow_c_stream__(requested_schema)


def masked(values):
    filler = next(value for value in values if value is not None)
    return np.ma.array(
        [filler if v is None else v for v in values], mask=[v is None for v in values]
    )


def chunked(values, encode=lambda array: array):
    whole = pa.array(values)
    return pa.chunked_array([encode(whole[:2]), encode(whole[2:])])


def is_text(values):
    return any(isinstance(value, str) for value in values)


def categories(declare, plain):
    """Numbers that are declared as categories are levels to `fit_bins`, so only text is."""
    return lambda values: (declare if is_text(values) else plain)(values)


COLUMNS = {
    "objects": lambda values: np.array(values, object),
    "masked": masked,
    "pandas": lambda values: pd.Series(pd.array(values)),
    "pandas on Arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas categories": categories(pd.Categorical, pd.array),
    "polars": pl.Series,
    "polars categories": categories(lambda v: pl.Series(v, dtype=pl.Categorical), pl.Series),
    "Arrow": chunked,
    "Arrow dictionaries": categories(lambda v: chunked(v, pa.Array.dictionary_encode), pa.array),
    "another library": lambda values: Foreign(chunked(values)),
}
FRAMES = {
    "pandas": lambda table: pd.DataFrame({name: pd.array(v) for name, v in table.items()}),
    "polars": pl.DataFrame,
    "another library": lambda table: Foreign(pa.table(table)),
}
#: Each takes two columns, a table of them, labels, the labels reversed, and the shared keywords.
LEARNERS = {
    "fit_threshold": lambda x, z, X, y, h, **o: ef.fit_threshold(x, y, **o),
    "fit_grid": lambda x, z, X, y, h, **o: ef.fit_grid(x, y, [1, 2], **o),
    "count_threshold_errors": lambda x, z, X, y, h, **o: ef.count_threshold_errors(x, y, [2], **o),
    "control_threshold": lambda x, z, X, y, h, sample_weight, **o: ef.control_threshold(
        x, y, max_fpr=0.5, delta=None, **o
    ),
    "control_risk": lambda x, z, X, y, h, nan_policy, **o: ef.control_risk(
        x, z, max_risk=3.9, loss_range=(0, 4), delta=0.9, nan_policy=nan_policy
    ),
    "grey_zone": lambda x, z, X, y, h, sample_weight, **o: ef.grey_zone(
        x, y, min_sensitivity=0.5, min_specificity=0.5, delta=None, **o
    ),
    "threshold_curve": lambda x, z, X, y, h, **o: ef.threshold_curve(x, y, **o),
    "evaluate": lambda x, z, X, y, h, **o: ef.evaluate(x, y, threshold=2, **o),
    "report": lambda x, z, X, y, h, sample_weight, **o: ef.report(x, y, repeats=0, **o),
    "compare_auc": lambda x, z, X, y, h, sample_weight, **o: ef.compare_auc(x, z, y, **o),
    "fit_segments": lambda x, z, X, y, h, **o: ef.fit_segments(x, y, max_cuts=2, **o),
    "segment_path": lambda x, z, X, y, h, **o: ef.segment_path(x, y, max_cuts=1, **o),
    "fit_bins": lambda x, z, X, y, h, **o: ef.fit_bins(x, y, delta=None, **o),
    "fit_bins on levels": lambda x, z, X, y, h, **o: ef.fit_bins(h, y, delta=None, **o).woe,
    "groups": lambda x, z, X, y, h, **o: ef.fit_thresholds(x, y, groups=h, **o),
    "fit_thresholds": lambda x, z, X, y, h, **o: ef.fit_thresholds(X, y, **o),
    "fit_stump": lambda x, z, X, y, h, **o: ef.fit_stump(X, y, **o),
    "fit_tree": lambda x, z, X, y, h, **o: ef.fit_tree(X, y, **o),
    "fit_box": lambda x, z, X, y, h, **o: ef.fit_box(X, y, **o),
    "fit_linear": lambda x, z, X, y, h, pos_label, **o: ef.fit_linear(x, z, **o),
    "fit_memorizer": lambda x, z, X, y, h, **o: ef.fit_memorizer(X, y, **o),
    "count_errors": lambda x, z, X, y, h, pos_label, **o: ef.count_errors(y, h, **o),
    "select_best": lambda x, z, X, y, h, pos_label, **o: ef.select_best(y, {"h": h}, **o),
}


def plain(saved):
    """Strings are equal whether NumPy holds them as its own or as objects."""
    if isinstance(saved, list | tuple):
        return [plain(part) for part in saved]
    if isinstance(saved, np.ndarray | np.generic):
        return saved.tolist()
    if hasattr(saved, "_saved_values"):
        return {name: plain(saved._saved_values()[name]) for name in saved._saved_types()}
    return saved


def outcome(learn, column, frame, x, z, y, weights, **options):
    given = column(x), column(z), frame({"u": x, "v": z}), column(y), column(y[::-1])
    try:
        return plain(learn(*given, sample_weight=weights and column(weights), **options))
    except (TypeError, ValueError) as error:
        return type(error), str(error)


@st.composite
def samples(draw):
    n = draw(st.integers(3, 8))

    def column(*pool):
        pool = [*pool, *[None] * (draw(st.integers(0, 5)) == 0)]
        return [pool[0], *draw(st.lists(st.sampled_from(pool), min_size=n - 1, max_size=n - 1))]

    labels, pos_label = draw(
        st.sampled_from(
            [
                ((0, 1), None),
                ((-1, 1), None),
                ((False, True), None),
                (("well", "ill"), "ill"),
                (("well", "ill"), "ill"),
                (("well", "ill"), None),
                (("well", "ill", "dead"), "ill"),
            ]
        )
    )
    return {
        "x": column(*draw(st.sampled_from([(0.5, 1.5, 2.5), (1, 2, 2**60 + 1), ("1", "?", "x")]))),
        "z": column(0, 1, 4),
        "y": column(*labels),
        "weights": column(1, 0, 3) if draw(st.booleans()) else None,
        "pos_label": pos_label,
        "nan_policy": draw(st.sampled_from(["raise", "omit"])),
    }


@pytest.mark.unchecked_results
@settings(max_examples=25)
@given(samples())
def test_every_learner_gives_the_same_fit_or_refusal_in_every_container(sample):
    frames = [*FRAMES.values()] * len(COLUMNS)
    for name, learn in LEARNERS.items():
        expected = outcome(learn, list, pa.table, **sample)
        for (kind, column), frame in zip(COLUMNS.items(), frames, strict=False):
            assert outcome(learn, column, frame, **sample) == expected, (name, kind)


def test_only_the_adapters_import_a_dataframe_library():
    pattern = re.compile(r"^\s*(import|from) (pandas|polars|pyarrow|dask|narwhals|xarray)\b", re.M)
    files = [
        path
        for path in Path(ef.__path__[0]).rglob("*.py")
        if pattern.search(path.read_text("utf-8"))
    ]
    assert {path.parent.name for path in files} == {"adapters"}


def test_a_frame_of_another_library_keeps_its_names_and_types():
    big = [2**60 + i for i in range(4)]
    fit = ef.fit_stump(Foreign(pa.table({"noise": [0.5] * 4, "id": big})), [0, 0, 1, 1])
    assert (fit.feature_name, fit.threshold) == ("id", big[2])


def test_all_of_a_calls_columns_share_one_index():
    x, y = np.arange(4.0), np.array([0, 1, 0, 1])
    series, shuffled = pd.Series(x), pd.Series([1, 2, 1, 2], index=[3, 2, 1, 0])
    calls = [
        lambda: ef.compare_auc(x, series, y, sample_weight=shuffled, weights_are_counts=True),
        lambda: ef.fit_thresholds(x, y, groups=shuffled, sample_weight=series),
        lambda: ef.fit_thresholds(x, y, groups=y).predict(series, shuffled),
        lambda: ef.count_errors(y, [pd.Series(y), shuffled]),
        lambda: ef.select_best(losses={"a": series}, sample_weight=shuffled),
        lambda: ef.control_risk(series, shuffled - 1, max_risk=0.5),
        lambda: ef.fit_bins(series, y, sample_weight=shuffled),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="different pandas indexes"):
            call()


@pytest.mark.parametrize("fill", [0, 2**53 + 1])
def test_sparse_integers_are_exact(fill):
    values = np.array([0, 2**53, 2**53 + 1, 2**53 + 2], np.uint64)
    x = pd.Series(pd.arrays.SparseArray(values, fill_value=fill))
    fit = ef.fit_threshold(x, [0, 0, 1, 1])
    assert (fit.threshold, fit.errors) == (values[2], 0)


@pytest.mark.parametrize("levels", [["a", "a\0", "a\0\0"], ["a" * 100 + end for end in "xyz"]])
def test_levels_that_numpys_strings_would_cut_or_inflate(levels):
    x, y = (
        pd.Series(pd.Categorical.from_codes([0, 1, 2], pd.Index(levels, object), True)),
        [0, 1, 1],
    )
    assert ef.fit_threshold(x, y).threshold == ef.fit_grid(x, y, levels).threshold == levels[1]
    assert ef.fit_thresholds(x.to_frame(), y).thresholds[0] == levels[1]
    assert ef.fit_bins(x, y, delta=None).cuts.tolist() == levels[1:2]
    for fit in ef.fit_threshold(x, y), ef.fit_segments(x, y, max_cuts=1), ef.fit_memorizer(x, y):
        assert fit.predict(levels).tolist() == y
    for learn in ef.fit_stump, ef.fit_tree, ef.fit_box:
        assert learn(x.to_frame(), y).predict([[level] for level in levels]).tolist() == y
    assert ef.fit_threshold([1, 2], levels[:2], pos_label=levels[1]).predict([2])[0] == levels[1]
    assert ef.fit_thresholds([1, 2, 3], y, groups=levels).names == tuple(levels)


def test_one_long_string_costs_only_its_own_length():
    n = 20_000
    texts, y = ["x" * 2000, *(f"w{i % 50}" for i in range(n - 1))], np.arange(n) % 2

    def refused():
        with pytest.raises(TypeError, match="strings"):
            ef.fit_threshold(texts, y)

    calls = [
        lambda: ef.fit_bins(texts, y),
        lambda: ef.fit_thresholds(y, y, groups=texts),
        lambda: ef.count_errors(texts, [texts, texts[::-1]]),
        lambda: ef.fit_memorizer(np.arange(n), texts, default="?").predict(np.arange(n)),
        refused,
    ]
    assert max(map(peak_bytes, calls)) < 200 * n


def test_polars_strings_add_to_no_ones_categories():
    held = pl.Series(["only"], dtype=pl.Categorical)
    strings, y = pl.Series([str(uuid.uuid4()) for _ in range(2)] * 20), [0, 1] * 20
    ef.fit_bins(strings, y)
    ef.fit_thresholds(y, y, groups=strings)
    known = held.dtype.categories.to_series() if hasattr(pl, "Categories") else []
    assert not {*known} & {*strings}


@pytest.mark.parametrize("n", [4, 4000])
def test_polars_categories_whose_pool_holds_other_strings(n):
    _others = pl.Series([f"other {i}" for i in range(20)], dtype=pl.Categorical)
    y = pl.Series(["well", "ill"] * (n // 2), dtype=pl.Categorical)
    assert ef.fit_threshold(np.arange(n) % 2, y, pos_label="ill").errors == 0
    assert ef.fit_thresholds(np.arange(n), np.arange(n) % 3 == 0, groups=y).names == ("ill", "well")
    assert ef.count_errors(y, {"same": y, "other": y.reverse()}).tolist() == [0, n]


def test_arrow_chunks_with_dictionaries_of_their_own():
    def chunk(names):
        return pa.DictionaryArray.from_arrays(pa.array(range(len(names)), pa.int8()), names)

    names = [f"n{i:03}" for i in range(200)]
    column, y = (
        pa.chunked_array([chunk(names[:100]), chunk([*names[100:], None])]),
        np.arange(201) % 2,
    )
    table = ef.fit_thresholds(y, y, groups=column, nan_policy="omit")
    assert table.names == tuple(names)
    assert ef.fit_bins(column, y).labels[-1] == "missing"
    assert ef.count_errors([*names, "n000"], column, missing="wrong") == 1
