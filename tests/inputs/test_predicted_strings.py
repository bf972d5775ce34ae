"""Frames of predicted strings, in every container, against Python's own comparison."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import erm_fast as ef
from tests.helpers import peak_bytes

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))

SHORT = ["", "a", "a\0", "b", "é", "twelve bytes", "twelve bytez"]
MIDDLE = [*SHORT, "thirteen byte", "thirteen bytf", "x" * 16, "x" * 15 + "y"]
LONG = [
    *MIDDLE,
    "x" * 17,
    "x" * 16 + "y",
    "x" * 32,
    "x" * 31 + "y",
    "x" * 33,
    "x" * 32 + "y",
    "x" * 20 + "y" + "x" * 11,
    "x" * 40,
    "x" * 39 + "y",
]


def chunked(kind):
    def build(strings):
        whole, third = pa.array(["skipped", *strings], kind)[1:], len(strings) // 3
        return pa.chunked_array([whole[:third], whole[:0], whole[third:]])

    return build


CONTAINERS = {
    "objects": lambda strings: pd.Series(strings, dtype=object),
    "python strings": lambda strings: pd.Series(strings, dtype="string[python]"),
    "arrow strings": lambda strings: pd.Series(strings, dtype="string[pyarrow]"),
    "own categories": lambda strings: pd.Series(
        pa.array(strings, pa.string()).dictionary_encode().to_pandas()
    ),
    "shared categories": lambda strings: pd.Categorical.from_codes(
        [-1 if string is None else LONG.index(string) for string in strings],
        pd.Index(LONG, dtype="string[pyarrow]"),
    ),
    "polars": lambda strings: pl.Series(["skipped", *strings], dtype=pl.String)[1:],
    "polars categorical": lambda strings: pl.Series(strings, dtype=pl.Categorical),
    "polars enum": lambda strings: pl.Series(strings, dtype=pl.Enum(LONG)),
    "string": chunked(pa.string()),
    "large_string": lambda strings: pa.array(strings, pa.large_string()),
    "string_view": chunked(pa.string_view()),
    "dictionary": lambda strings: pa.array(strings, pa.string()).dictionary_encode(),
}


@pytest.mark.parametrize("kind", CONTAINERS)
@settings(max_examples=15)
@given(data=st.data(), seed=st.integers(0, 999), n=st.sampled_from([2, 30, 1700]))
def test_strings_match_brute_force(cpu_path, kind, data, seed, n):
    rng, draw = np.random.default_rng(seed), data.draw
    strings = np.array(draw(st.sampled_from([SHORT, MIDDLE, LONG])), object)
    table = rng.choice(strings, (4, n))
    table[1:] = np.where(rng.random((3, n)) < 0.5, table[0], table[1:])
    missing = (rng.random((4, n)) < draw(st.sampled_from([0, 0.1]))) & (np.arange(n) > 0)
    table[missing] = None
    other = st.just(CONTAINERS[kind]) | st.sampled_from(list(CONTAINERS.values()))
    y = draw(other | st.just(lambda strings: np.array(strings, object)))(table[0].tolist())
    kinds = CONTAINERS[kind], CONTAINERS[kind], draw(other)
    h = {
        name: build(row.tolist()) for name, build, row in zip("abc", kinds, table[1:], strict=True)
    }
    wrong = table[1:] != table[0]
    errors = ef.count_errors(y, h, nan_policy="omit")
    assert errors.tolist() == wrong[:, ~missing.any(axis=0)].sum(axis=1).tolist()
    fit = ef.select_best(y, h, missing="wrong", nan_policy="omit", paired=True)
    wrong = wrong[:, ~missing[0]]
    assert (fit.n_dropped, fit.errors) == (missing[0].sum(), wrong.sum(axis=1).min())
    assert fit.wins.tolist() == (wrong < wrong[fit.index]).sum(axis=1).tolist()


@pytest.mark.parametrize("kind", ["arrow strings", "own categories", "polars", "string_view"])
def test_no_string_becomes_an_object(kind):
    column = CONTAINERS[kind](["spam", "ham", "eggs"] * 30_000)
    frame = dict.fromkeys("abcd", column)
    assert peak_bytes(lambda: ef.count_errors(column, frame)) < 2 * 4 * 90_000


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_keep_their_checks(frame):
    strings = frame({"full": ["a", "b"], "incomplete": ["a", None]})
    with pytest.raises(ValueError, match=r"1 missing value.* in column 'incomplete'"):
        ef.count_errors(["a", "b"], strings)
    with pytest.raises(ValueError, match="length 2 but y has length 3"):
        ef.count_errors(["a", "b", "c"], strings)
    for y in [0, 1], [b"a", b"b"]:
        with pytest.raises(TypeError, match="cannot be compared"):
            ef.count_errors(y, strings, nan_policy="omit")
    assert ef.count_errors(["a", "\ud800"], strings, missing="wrong").tolist() == [1, 1]
    assert ef.count_errors(["a", "b"], strings["full"]).shape == ()
    assert ef.count_errors(["b", "b"], strings, missing="wrong", sample_weight=[1, 2]).tolist() == [
        1,
        3,
    ]


def test_pandas_indexes_and_objects_that_are_not_strings():
    strings = pd.DataFrame({"a": ["x", "y"]})
    with pytest.raises(ValueError, match="different pandas indexes"):
        ef.count_errors(pd.Series(["x", "y"], [1, 0]), strings)
    assert ef.count_errors([1, 2], pd.DataFrame({"a": [1, 3]}, dtype=object)).tolist() == [1]
    with pytest.raises(TypeError, match="int, str"):
        ef.count_errors(["x", "y"], pd.DataFrame({"a": ["x", 3]}, dtype=object))
