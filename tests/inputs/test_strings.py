"""Strings and categories that are read as codes give what a list of them gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._inputs.reading import as_given, read_column
from tests.helpers import peak_bytes

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))


def chunks(strings, encode=lambda array: array):
    # The slices have offsets, and one is empty.
    parts = strings[:3], [], strings[3:]
    return pa.chunked_array([encode(pa.array(["pad", *part], pa.string()))[1:] for part in parts])


CONTAINERS = {
    "numpy": lambda strings: np.ma.array(
        [w or "" for w in strings], mask=[w is None for w in strings]
    ),
    "objects": lambda strings: np.array([w and "".join(list(w)) for w in strings], object)[::-1][
        ::-1
    ],
    "pandas": lambda strings: pd.Series(strings, dtype="string[pyarrow]"),
    "pandas, Python strings": lambda strings: pd.Series(strings, dtype="string[python]"),
    "category": lambda strings: pd.Series(["spare", *strings], dtype="category")[1:],
    "polars": lambda strings: pl.Series(["pad", *strings], dtype=pl.String)[1:],
    "polars category": lambda strings: pl.Series(strings, dtype=pl.Categorical),
    "enum": lambda strings: pl.Series(strings, dtype=pl.Enum(["spare", *{*strings} - {None}])),
    "arrow": chunks,
    "large": lambda strings: pa.array(strings, pa.large_string()),
    "views": lambda strings: pa.array(strings, pa.string_view()),
    "dictionary": lambda strings: chunks(strings, lambda array: array.dictionary_encode()),
}
containers = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
#: Lengths on both sides of each 8 bytes and of an inline view, that differ in one place or none.
STRINGS = [
    stem + end
    for stem in ("a" * k for k in (0, 7, 11, 12, 15, 16, 23, 30))
    for end in ("", "a", "b", "é", "b" + "a" * 8, "c" + "a" * 8)
]


@containers
@given(st.data(), st.lists(st.sampled_from([*STRINGS, None]), min_size=1, max_size=4))
def test_codes_stand_for_the_strings(container, data, pool):
    strings = data.draw(st.lists(st.sampled_from(pool), min_size=1, max_size=30))
    column, distinct = read_column(container(strings), "y", as_given), {*strings} - {None}
    assert not distinct or len(column.scale.levels) == len({*column.scale.levels})
    values = column.values if column.scale is None else column.scale.levels[column.values]
    missing = column.missing()
    assert np.where(False if missing is None else missing, None, values).tolist() == strings


@containers
def test_more_strings_than_a_byte_can_number(container):
    strings = [f"{i % 3000:0{i % 3000 % 40}}" for i in range(0, 50_000, 7)]
    assert read_column(container(strings), "y", as_given).by_value().values.tolist() == strings


@containers
def test_fits_and_refusals(container):
    strings, x = ["well", "ill", "well", "ill", "ill"], [1, 4, 2, 5, 3]
    for positive in ("ill", "well"):
        expected = ef.fit_threshold(x, np.array(strings) == positive, direction="auto")
        fit = ef.fit_threshold(x, container(strings), pos_label=positive, direction="auto")
        assert (fit.threshold, fit.direction) == (expected.threshold, expected.direction)
        assert fit.predict(x).tolist() == strings
    assert ef.fit_threshold(x, container(["well"] * 5), pos_label="ill").tn == 5
    assert ef.fit_threshold(x, container(["ill"] * 5), pos_label="ill").tp == 5
    incomplete = container([None, *strings[1:]])
    assert ef.fit_threshold(x, incomplete, pos_label="ill", nan_policy="omit").n_dropped == 1
    with pytest.raises(ValueError, match="y has 1 missing"):
        ef.fit_threshold(x, incomplete, pos_label="ill")
    with pytest.raises(ValueError, match="found 'il', 'ill', 'well'"):
        ef.fit_threshold(x, container([*strings[:4], "il"]), pos_label="ill")


@containers
def test_no_row_becomes_an_object(container):
    y, x = container(["well", "ill"] * 100_000), np.arange(200_000) % 2
    assert peak_bytes(lambda: read_column(y, "y", as_given)) < 6 * len(x)
    assert ef.fit_threshold(x, y, pos_label="ill").errors == 0


def test_a_dictionary_that_repeats_a_string():
    y = pa.DictionaryArray.from_arrays([0, 1, 2, 2], ["no", "no", "yes"])
    assert ef.fit_threshold([1, 2, 3, 4], y, pos_label="yes").errors == 0
    assert ef.fit_threshold([1, 2], y[:2], pos_label="yes").tn == 2
    assert ef.fit_threshold([1, 2], y[:2], pos_label="no").tp == 2


def test_each_dask_partition_has_its_own_codes():
    dd = pytest.importorskip("dask.dataframe")
    strings = ["well"] * 4 + ["ill", "well", "ill", "ill"] + ["ill"] * 4
    frame = pd.DataFrame({"x": range(12), "y": strings})
    for kind in ("string", "category"):
        lazy = dd.from_pandas(frame.astype({"y": kind}), npartitions=3)
        expected = ef.fit_threshold(frame.x, frame.y, pos_label="ill")
        assert ef.fit_threshold(lazy.x, lazy.y, pos_label="ill") == expected
        third = frame.assign(y=[*strings[:8], *["other"] * 4]).astype({"y": kind})
        lazy = dd.from_pandas(third, npartitions=3)
        with pytest.raises(ValueError, match="two labels"):
            ef.fit_threshold(lazy.x, lazy.y, pos_label="ill")
