"""Strings and categories that are read as codes give what a list of them gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._inputs.reading import as_given, read_column
from tests.helpers import peak_bytes

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))


def chunks(words, encode=lambda array: array):
    # The slices have offsets, and one is empty.
    parts = words[:3], [], words[3:]
    return pa.chunked_array([encode(pa.array(["pad", *part], pa.string()))[1:] for part in parts])


CONTAINERS = {
    "numpy": lambda words: np.ma.array([w or "" for w in words], mask=[w is None for w in words]),
    "objects": lambda words: np.array([w and "".join(list(w)) for w in words], object)[::-1][::-1],
    "pandas": lambda words: pd.Series(words, dtype="string[pyarrow]"),
    "pandas, Python strings": lambda words: pd.Series(words, dtype="string[python]"),
    "category": lambda words: pd.Series(["spare", *words], dtype="category")[1:],
    "polars": lambda words: pl.Series(["pad", *words], dtype=pl.String)[1:],
    "polars category": lambda words: pl.Series(words, dtype=pl.Categorical),
    "enum": lambda words: pl.Series(words, dtype=pl.Enum(["spare", *{*words} - {None}])),
    "arrow": chunks,
    "large": lambda words: pa.array(words, pa.large_string()),
    "views": lambda words: pa.array(words, pa.string_view()),
    "dictionary": lambda words: chunks(words, lambda array: array.dictionary_encode()),
}
containers = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
#: Lengths on both sides of each word and of an inline view, that differ in one place or none.
WORDS = [
    stem + end
    for stem in ("a" * k for k in (0, 7, 11, 12, 15, 16, 23, 30))
    for end in ("", "a", "b", "é", "b" + "a" * 8, "c" + "a" * 8)
]


@containers
@given(st.data(), st.lists(st.sampled_from([*WORDS, None]), min_size=1, max_size=4))
def test_codes_stand_for_the_words(container, data, pool):
    words = data.draw(st.lists(st.sampled_from(pool), min_size=1, max_size=30))
    column, distinct = read_column(container(words), "y", as_given), {*words} - {None}
    assert not distinct or len(column.scale.levels) == len({*column.scale.levels})
    values = column.values if column.scale is None else column.scale.levels[column.values]
    gaps = column.missing()
    assert np.where(False if gaps is None else gaps, None, values).tolist() == words


@containers
def test_more_strings_than_a_byte_can_number(container):
    words = [f"{i % 3000:0{i % 3000 % 40}}" for i in range(0, 50_000, 7)]
    assert read_column(container(words), "y", as_given).by_value().values.tolist() == words


@containers
def test_fits_and_refusals(container):
    words, x = ["well", "ill", "well", "ill", "ill"], [1, 4, 2, 5, 3]
    for positive in ("ill", "well"):
        expected = ef.fit_threshold(x, np.array(words) == positive, direction="auto")
        fit = ef.fit_threshold(x, container(words), pos_label=positive, direction="auto")
        assert (fit.threshold, fit.direction) == (expected.threshold, expected.direction)
        assert fit.predict(x).tolist() == words
    assert ef.fit_threshold(x, container(["well"] * 5), pos_label="ill").tn == 5
    assert ef.fit_threshold(x, container(["ill"] * 5), pos_label="ill").tp == 5
    gapped = container([None, *words[1:]])
    assert ef.fit_threshold(x, gapped, pos_label="ill", nan_policy="omit").n_dropped == 1
    with pytest.raises(ValueError, match="y has 1 missing"):
        ef.fit_threshold(x, gapped, pos_label="ill")
    with pytest.raises(ValueError, match="found 'il', 'ill', 'well'"):
        ef.fit_threshold(x, container([*words[:4], "il"]), pos_label="ill")


@containers
def test_no_row_becomes_an_object(container):
    y, x = container(["well", "ill"] * 100_000), np.arange(200_000) % 2
    assert peak_bytes(lambda: read_column(y, "y", as_given)) < 6 * len(x)
    assert ef.fit_threshold(x, y, pos_label="ill").errors == 0


def test_a_dictionary_that_repeats_a_word():
    y = pa.DictionaryArray.from_arrays([0, 1, 2, 2], ["no", "no", "yes"])
    assert ef.fit_threshold([1, 2, 3, 4], y, pos_label="yes").errors == 0
    assert ef.fit_threshold([1, 2], y[:2], pos_label="yes").tn == 2
    assert ef.fit_threshold([1, 2], y[:2], pos_label="no").tp == 2


def test_each_dask_partition_has_its_own_codes():
    dd = pytest.importorskip("dask.dataframe")
    words = ["well"] * 4 + ["ill", "well", "ill", "ill"] + ["ill"] * 4
    frame = pd.DataFrame({"x": range(12), "y": words})
    for kind in ("string", "category"):
        lazy = dd.from_pandas(frame.astype({"y": kind}), npartitions=3)
        expected = ef.fit_threshold(frame.x, frame.y, pos_label="ill")
        assert ef.fit_threshold(lazy.x, lazy.y, pos_label="ill") == expected
        third = frame.assign(y=[*words[:8], *["other"] * 4]).astype({"y": kind})
        lazy = dd.from_pandas(third, npartitions=3)
        with pytest.raises(ValueError, match="two labels"):
            ef.fit_threshold(lazy.x, lazy.y, pos_label="ill")
