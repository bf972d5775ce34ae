"""Compares columns of predicted words with their labels, so that no word becomes a Python object.

Only equality matters to the 0-1 loss, so the words give way to small integers that agree alike.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.columns import Column
from erm_fast._inputs.containers import is_nested, read_column
from erm_fast._inputs.exact import family_of
from erm_fast._inputs.libraries import ARROW_TEXT, bare_column, factorize, is_a, plain_arrow
from erm_fast._utils import threads
from erm_fast._utils.types import Array, Data


class CodedWords(NamedTuple):
    """A prediction's code equals its label's just where the words are equal."""

    predictions: list[Column]
    y: Column


def code_words(parts: Sequence[Data], y: Data, n_threads: int | None) -> CodedWords | None:
    """None unless all are columns of words of one length, which is left to the general reader."""
    columns, labels = [bare_column(part) for part in parts], bare_column(y)
    if not columns or not all(map(_may_be_words, columns)) or not is_nested([labels]):
        return None
    if not len(labels) or {len(column) for column in columns} != {len(labels)}:
        return None
    try:
        return _shared_codes(columns, labels) or _compare(columns, _Labels(labels), n_threads)
    except UnicodeError:  # Arrow cannot hold a lone surrogate
        return None


def _is_objects(data: Data) -> bool:
    return type(data) is np.ndarray and data.dtype == object and data.ndim == 1


def _may_be_words(data: Data) -> bool:
    if is_a(data, "polars", "Series"):
        return is_a(data.dtype, "polars", "String", "Categorical", "Enum")
    if is_a(data, "pyarrow", "Array", "ChunkedArray"):
        kind = data.type.value_type if hasattr(data.type, "index_type") else data.type
        return str(kind) in ARROW_TEXT
    if is_a(data, "pandas", "Categorical"):
        return data.categories.inferred_type == "string"
    return _is_objects(data)


def _shared_codes(columns: list[Data], y: Data) -> CodedWords | None:
    """The containers' own codes, if all have one list of categories."""
    if is_a(y, "pandas", "Categorical"):
        if all(type(c) is type(y) and c.categories.equals(y.categories) for c in columns):
            return CodedWords([_masked_codes(c.codes) for c in columns], _masked_codes(y.codes))
    elif is_a(y, "polars", "Series"):
        pl, kind = sys.modules["polars"], y.dtype
        # Before polars had Categories, two columns of one Categorical type could code apart.
        is_coded = isinstance(kind, pl.Enum) or (
            kind == pl.Categorical and hasattr(pl, "Categories")
        )
        if is_coded and all(type(c) is type(y) and c.dtype == kind for c in columns):
            # One query for all, since each has a cost of its own.
            frame = pl.DataFrame({str(i): column for i, column in enumerate((*columns, y))})
            *codes, labels = (read_column(c, "y") for c in frame.select(pl.all().to_physical()))
            return CodedWords(codes, labels)
    return None


def _masked_codes(codes: Array) -> Column:
    return Column(codes, codes < 0 if codes.min(initial=0) < 0 else None)


def _as_arrow(data: Data) -> Data:
    """Words, from `_may_be_words`, as a polars or pyarrow column of plain strings."""
    if is_a(data, "polars", "Series"):
        return data.cast(sys.modules["polars"].String)
    pa = sys.modules["pyarrow"]
    if hasattr(data.type, "index_type"):
        data = plain_arrow(data).cast(pa.large_string())
    return data if isinstance(data, pa.ChunkedArray) else pa.chunked_array([data])


class _Numbering(NamedTuple):
    codes: Array  #: of each row
    numbers: dict[str, int]  #: the code of each word


class _Labels:
    """`y` in each form that a column asks for."""

    def __init__(self, y: Data) -> None:
        is_arrow = is_a(y, "polars", "Series") or is_a(y, "pyarrow", "Array", "ChunkedArray")
        self._arrow = _as_arrow(y) if is_arrow and _may_be_words(y) else None
        self._given = y

    @cached_property
    def _column(self) -> Column:
        return read_column(self._given, "y", text=True)

    def are_words(self) -> bool:
        if self._arrow is not None or self._is_categorical():
            return True
        return family_of(self._column.values) == "strings"

    def _is_categorical(self) -> bool:
        return is_a(self._given, "pandas", "Categorical") and _may_be_words(self._given)

    @cached_property
    def strings(self) -> list[str]:
        """With any word at all where the label is missing."""
        if self._column.values.dtype.kind not in "OU":  # every label is missing
            return [""] * len(self._column.values)
        return self._column.values.tolist()

    @cached_property
    def words(self) -> _kernels.ArrowWords:
        if (column := self._arrow) is None:
            if (pa := sys.modules.get("pyarrow")) is not None:
                column = pa.chunked_array([self.strings], pa.large_string())
            else:
                column = sys.modules["polars"].Series(self.strings)
        return _kernels.ArrowWords(column.__arrow_c_stream__())

    @cached_property
    def numbering(self) -> _Numbering:
        """For columns of pandas categories."""
        codes, words = factorize(self._given if self._is_categorical() else self._for_pandas())
        small = codes.astype(np.min_scalar_type(-len(words) - 1))
        return _Numbering(small, {word: code for code, word in enumerate(words.tolist())})

    def _for_pandas(self) -> Data:
        if is_a(self._arrow, "pyarrow", "ChunkedArray"):
            return sys.modules["pandas"].arrays.ArrowExtensionArray(plain_arrow(self._arrow))
        return np.array(self.strings, object)

    def gaps(self) -> Array | None:
        if self._is_categorical():
            return _masked_codes(self._given.codes).masked
        if (column := self._arrow) is None:
            return self._column.masked
        nulls = column.null_count() if callable(column.null_count) else column.null_count
        return np.asarray(column.is_null()) if nulls else None


def _compare(columns: list[Data], y: _Labels, n_threads: int | None) -> CodedWords | None:
    """Every label becomes 0, and a prediction 0 if it is right."""
    if not y.are_words():
        return None
    n = len(columns[0])
    wrong = np.empty((len(columns), n), np.int8)
    blank = getattr(sys.modules.get("pandas"), "NA", None)
    jobs: list[Callable[[], bool | None]] = []
    for column, row in zip(columns, wrong, strict=True):
        if _is_objects(column):
            jobs.append(partial(_kernels.differ_objects, column, y.strings, blank, row))
        elif is_a(column, "pandas", "Categorical"):
            jobs.append(partial(_differ_categories, column, y.numbering, row))
        else:
            jobs.append(partial(_differ_arrow, column, y.words, row))
    # Objects hold the GIL.
    work = 0 if any(map(_is_objects, columns)) else wrong.size
    has_gaps = threads.run(jobs, threads.thread_count(n_threads, work))
    if None in has_gaps:
        return None
    return CodedWords(
        [Column(row, row < 0 if gaps else None) for row, gaps in zip(wrong, has_gaps, strict=True)],
        Column(np.zeros(n, np.int8), y.gaps()),
    )


def _differ_arrow(column: Data, labels: _kernels.ArrowWords, wrong: Array) -> bool:
    return _kernels.ArrowWords(_as_arrow(column).__arrow_c_stream__()).differ(labels, wrong)


def _differ_categories(column: Data, y: _Numbering, wrong: Array) -> bool:
    # The code -1, for a gap, takes the last entry.
    numbers = [*(y.numbers.get(word, -1) for word in column.categories.tolist()), -1]
    np.not_equal(np.array(numbers, y.codes.dtype)[column.codes], y.codes, out=wrong.view(bool))
    if (gaps := _masked_codes(column.codes).masked) is not None:
        wrong[gaps] = -1
    return gaps is not None
