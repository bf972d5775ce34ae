"""Frames of predicted words, in every container, against Python's own comparison."""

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
    def build(words):
        whole, third = pa.array(["skipped", *words], kind)[1:], len(words) // 3
        return pa.chunked_array([whole[:third], whole[:0], whole[third:]])

    return build


CONTAINERS = {
    "objects": lambda words: pd.Series(words, dtype=object),
    "python strings": lambda words: pd.Series(words, dtype="string[python]"),
    "arrow strings": lambda words: pd.Series(words, dtype="string[pyarrow]"),
    "own categories": lambda words: pd.Series(
        pa.array(words, pa.string()).dictionary_encode().to_pandas()
    ),
    "shared categories": lambda words: pd.Categorical.from_codes(
        [-1 if word is None else LONG.index(word) for word in words],
        pd.Index(LONG, dtype="string[pyarrow]"),
    ),
    "polars": lambda words: pl.Series(["skipped", *words], dtype=pl.String)[1:],
    "polars categorical": lambda words: pl.Series(words, dtype=pl.Categorical),
    "polars enum": lambda words: pl.Series(words, dtype=pl.Enum(LONG)),
    "string": chunked(pa.string()),
    "large_string": lambda words: pa.array(words, pa.large_string()),
    "string_view": chunked(pa.string_view()),
    "dictionary": lambda words: pa.array(words, pa.string()).dictionary_encode(),
}


@pytest.mark.parametrize("kind", CONTAINERS)
@settings(max_examples=15)
@given(data=st.data(), seed=st.integers(0, 999), n=st.sampled_from([2, 30, 1700]))
def test_words_match_brute_force(cpu_path, kind, data, seed, n):
    rng, draw = np.random.default_rng(seed), data.draw
    words = np.array(draw(st.sampled_from([SHORT, MIDDLE, LONG])), object)
    table = rng.choice(words, (4, n))
    table[1:] = np.where(rng.random((3, n)) < 0.5, table[0], table[1:])
    gaps = (rng.random((4, n)) < draw(st.sampled_from([0, 0.1]))) & (np.arange(n) > 0)
    table[gaps] = None
    other = st.just(CONTAINERS[kind]) | st.sampled_from(list(CONTAINERS.values()))
    y = draw(other | st.just(lambda words: np.array(words, object)))(table[0].tolist())
    kinds = CONTAINERS[kind], CONTAINERS[kind], draw(other)
    h = {
        name: build(row.tolist()) for name, build, row in zip("abc", kinds, table[1:], strict=True)
    }
    wrong = table[1:] != table[0]
    errors = ef.count_errors(y, h, nan_policy="omit")
    assert errors.tolist() == wrong[:, ~gaps.any(axis=0)].sum(axis=1).tolist()
    fit = ef.select_best(y, h, missing="wrong", nan_policy="omit", paired=True)
    wrong = wrong[:, ~gaps[0]]
    assert (fit.n_dropped, fit.errors) == (gaps[0].sum(), wrong.sum(axis=1).min())
    assert fit.wins.tolist() == (wrong < wrong[fit.index]).sum(axis=1).tolist()


@pytest.mark.parametrize("kind", ["arrow strings", "own categories", "polars", "string_view"])
def test_no_word_becomes_an_object(kind):
    column = CONTAINERS[kind](["spam", "ham", "eggs"] * 30_000)
    frame = dict.fromkeys("abcd", column)
    assert peak_bytes(lambda: ef.count_errors(column, frame)) < 2 * 4 * 90_000


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_keep_their_checks(frame):
    words = frame({"full": ["a", "b"], "gappy": ["a", None]})
    with pytest.raises(ValueError, match=r"1 missing value.* in column 'gappy'"):
        ef.count_errors(["a", "b"], words)
    with pytest.raises(ValueError, match="length 2 but y has length 3"):
        ef.count_errors(["a", "b", "c"], words)
    for y in [0, 1], [b"a", b"b"]:
        with pytest.raises(TypeError, match="cannot be compared"):
            ef.count_errors(y, words, nan_policy="omit")
    assert ef.count_errors(["a", "\ud800"], words, missing="wrong").tolist() == [1, 1]
    assert ef.count_errors(["a", "b"], words["full"]).shape == ()
    assert ef.count_errors(["b", "b"], words, missing="wrong", sample_weight=[1, 2]).tolist() == [
        1,
        3,
    ]


def test_pandas_indexes_and_objects_that_are_not_words():
    words = pd.DataFrame({"a": ["x", "y"]})
    with pytest.raises(ValueError, match="different pandas indexes"):
        ef.count_errors(pd.Series(["x", "y"], [1, 0]), words)
    assert ef.count_errors([1, 2], pd.DataFrame({"a": [1, 3]}, dtype=object)).tolist() == [1]
    with pytest.raises(TypeError, match="int, str"):
        ef.count_errors(["x", "y"], pd.DataFrame({"a": ["x", 3]}, dtype=object))
