"""Strings that differ only in case, outer spaces or Unicode form are refused where they meet."""

import re

import numpy as np
import pytest

import erm_fast as ef

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))

N = 200
X, POSITIVE = np.arange(N), np.arange(N) >= N // 2
#: Two spellings, and how a message shows the second.
PAIRS = {
    "case": ("north", "North", "'North'"),
    "newline": ("cat", "cat\n", r"'cat\n'"),
    "space": ("cat", " cat", "' cat'"),
    "form": ("caf\u00e9", "cafe\u0301", r"'cafe\u0301'"),
    "no-break space": ("cat", "cat\u00a0", r"'cat\xa0'"),
    "byte-order mark": ("cat", "\ufeffcat", r"'\ufeffcat'"),
}
PLAIN = {
    "list": list,
    "numpy": np.array,
    "pandas": pd.Series,
    "polars": pl.Series,
    "arrow": pa.array,
}


def spelt(string):
    return [string if positive else "other" for positive in POSITIVE]


def mixed(first, second):
    return [*spelt(first)[:-1], second]


def grades(string):
    return pd.Categorical(spelt(string), ["other", string], ordered=True)


#: Each takes a container and the two spellings.
MEETINGS = {
    "labels": lambda c, a, b: ef.fit_threshold(X, c(mixed(a, b)), pos_label=a),
    "two labels": lambda c, a, b: ef.fit_threshold([1, 2], c([a, b]), pos_label=a),
    "pos_label": lambda c, a, b: ef.fit_threshold(X, c(spelt(a)), pos_label=b),
    "pos_label of one class": lambda c, a, b: ef.fit_threshold([1], c([a]), pos_label=b),
    "classes": lambda c, a, b: ef.fit_memorizer(X, c(mixed(a, b)), default="?"),
    "default": lambda c, a, b: ef.fit_memorizer(X, c(spelt(a)), default=b),
    "evaluate": lambda c, a, b: ef.fit_threshold(X, spelt(a), pos_label=a).evaluate(X, c(spelt(b))),
    "predictions": lambda c, a, b: ef.count_errors(c(spelt(a)), c(spelt(b))),
    "one model": lambda c, a, b: ef.select_best(c(spelt(a)), {"u": spelt(a), "v": c(mixed(a, b))}),
    "a loss": lambda c, a, b: ef.losses.zero_one(c(spelt(a)), c(spelt(b))),
    "groups": lambda c, a, b: ef.fit_thresholds(X, POSITIVE, groups=c(mixed(a, b))),
    "new groups": lambda c, a, b: ef.fit_thresholds(X, X % 2, groups=spelt(a)).predict(
        X, c(spelt(b))
    ),
    "levels": lambda c, a, b: ef.fit_bins(c(mixed(a, b)), POSITIVE),
    "new levels": lambda c, a, b: ef.fit_bins(spelt(a), POSITIVE).transform(c(spelt(b))),
    "special codes": lambda c, a, b: ef.fit_bins(c(spelt(a)), POSITIVE, special=[b]),
    "ordered levels": lambda c, a, b: ef.fit_threshold(grades(a), POSITIVE).predict(c(spelt(b))),
    "a matrix of labels": lambda c, a, b: ef.fit_thresholds(
        np.c_[X, X], pd.DataFrame({"u": spelt(a), "v": spelt(b)}), pos_label=a
    ),
}


@pytest.mark.parametrize("meet", MEETINGS.values(), ids=MEETINGS)
def test_they_are_refused_with_both_spellings_shown(meet):
    for first, second, shown in PAIRS.values():
        for container in PLAIN.values():
            with pytest.raises(ValueError, match=f"{re.escape(shown)}.*differ only in case"):
                meet(container, first, second)


def test_estimators_refuse_them_too():
    estimators = pytest.importorskip("erm_fast.estimators")
    with pytest.raises(ValueError, match="differ only in case"):
        estimators.StumpClassifier().fit([[1], [2]], ["cat", "Cat"])
    encoder = estimators.WoEEncoder().fit(pd.DataFrame({"region": spelt("north")}), POSITIVE)
    with pytest.raises(ValueError, match="differ only in case"):
        encoder.transform(pd.DataFrame({"region": spelt("North")}))


def test_each_dask_partition_may_hold_one_spelling():
    dd = pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(pd.DataFrame({"x": range(4), "y": ["a", "a", "A", "A"]}), npartitions=2)
    with pytest.raises(ValueError, match="differ only in case"):
        ef.fit_threshold(frame.x, frame.y, pos_label="A")


DECLARED = {
    "pandas": pd.Categorical,
    "polars": lambda strings: pl.Series(strings, dtype=pl.Enum(sorted({*strings}))),
    "arrow": lambda strings: pa.array(strings).dictionary_encode(),
}


@pytest.mark.parametrize("declare", DECLARED.values(), ids=DECLARED)
def test_declared_categories_are_taken_as_they_are(declare):
    strings = ["a" if positive else "A" for positive in POSITIVE]
    assert ef.fit_threshold(X, declare(strings), pos_label="a").errors == 0
    assert ef.fit_thresholds(X, X % 2, groups=declare(strings)).names == ("A", "a")
    assert ef.fit_bins(declare(strings), POSITIVE).bins(["A", "a"]).tolist() == [0, 1]
    assert ef.count_errors(declare(strings), strings[::-1]) == N
    assert ef.count_errors(["a"] * N, declare(strings)) == N // 2


def test_a_category_that_no_row_has_meets_nothing():
    predicted = pd.Categorical(["cat", "dog"], ["cat", "dog", "Bird"])
    assert ef.count_errors(["cat", "bird"], predicted) == 1


AGES = [str(20 + i % 60) for i in range(N)]
AS_TEXT = {
    "question marks": ([*AGES[:7], "?", *AGES[8:]], r"row 7 is '\?'"),
    "a limit of detection": ([*AGES[:3], "<0.01", *AGES[4:]], "row 3 is '<0.01'"),
    "decimal commas": ([f"{age},5" for age in AGES], "row 0 is '20,5'"),
    "percentages": ([f"{age}%" for age in AGES], "row 0 is '20%'"),
    "money": ([f"$1,0{age}.50" for age in AGES], r"row 0 is '\$1,020.50'"),
    "decimals": ([f"{age}.5" for age in AGES], "row 0 is '20.5', a number written as text"),
    "dates": ([f"19{age}-01-31" for age in AGES], "dates as text, such as '1920-01-31'"),
}


@pytest.mark.parametrize(("cells", "message"), AS_TEXT.values(), ids=AS_TEXT)
def test_numbers_held_as_text_are_not_binned_as_levels(cells, message):
    estimators = pytest.importorskip("erm_fast.estimators")
    for container in PLAIN.values():
        with pytest.raises(ValueError, match=f"{message}.*declare them as categories"):
            ef.fit_bins(container(cells), POSITIVE)
    with pytest.raises(ValueError, match=f"'age'.*{message}"):
        estimators.WoEEncoder().fit(pd.DataFrame({"age": cells}), POSITIVE)
    assert ef.fit_bins(pd.Categorical(cells), POSITIVE).levels is not None


@pytest.mark.parametrize("levels", [["02139", "10001"], ["A1", "B2", "7"], ["1.2.3", "1.2.4", "2"]])
def test_codes_stay_levels(levels):
    assert ef.fit_bins(np.resize(levels, N), POSITIVE).levels is not None
