"""Two labels as the kernels read them. Words and categories become codes, not Python objects."""

import importlib
import sys
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.columns import Column
from erm_fast._inputs.containers import read_column
from erm_fast._inputs.exact import native
from erm_fast._inputs.labels import classify
from erm_fast._inputs.libraries import bare_column, is_a, unwrap
from erm_fast._inputs.scales import Scale, levels_of
from erm_fast._utils.kernel_types import LabelCodes
from erm_fast._utils.types import ORDERED, Array, Data

_CODES = np.array([0, 1], np.int8)
_THIRD_LABEL = 2


class KernelLabels(NamedTuple):
    y: Array
    pair: Array  #: the negative and the positive label, in y's dtype


def code_labels(y: Column, pair: Array, gaps: Array | None) -> KernelLabels:
    """Plain numbers pass through. Other labels become codes, and rows with `gaps` get NaN."""
    values, levels = y.values, levels_of(y.scale)
    complete = gaps is None and y.masked is None
    if levels is None:
        plain = values.dtype.kind in ORDERED and native(values.dtype) == pair.dtype
        if plain and complete and len(pair) == 2:
            return KernelLabels(values, pair)
        positive, stray = classify(values, pair)
    else:
        positive, stray = classify(levels, pair)
        if complete and not stray.any():
            return KernelLabels(values, _CODES[::-1] if positive[0] else _CODES)
        positive, stray = positive[values], stray[values]
    no_label = y.missing()
    codes = positive.astype(np.int8 if gaps is None and no_label is None else np.float16)
    for mask, code in ((gaps, np.nan), (stray, _THIRD_LABEL), (no_label, np.nan)):
        if mask is not None:
            codes[np.broadcast_to(mask, codes.shape)] = code
    return KernelLabels(codes, _CODES.astype(codes.dtype))


def read_two_labels(y: Data, name: str = "y") -> Column:
    """As `read_column`, or else codes whose levels are the one or two labels that occur."""
    plain = type(y) is np.ndarray and y.dtype != object
    if plain or (coded := _code(y := unwrap(y))) is None or not coded.first_rows:
        return read_column(y, name, text=True)
    # The ordinary reader gives those few rows the dtype that it would give them all.
    rows = y.array if is_a(y, "pandas", "Series") else y
    if is_a(rows, "pandas", "Categorical"):  # slow to slice
        firsts = [rows.categories.take(rows.codes[coded.first_rows])]
    else:
        firsts = [rows[i : i + 1] for i in coded.first_rows]
    levels = [read_column(first, name, text=True) for first in firsts]
    found = np.concatenate([level.values for level in levels])
    # An Arrow dictionary can hold a NaN, or one value twice.
    if any(level.missing() is not None for level in levels) or (found[1:] == found[0]).any():
        return read_column(y, name, text=True)
    gaps = coded.codes < 0 if coded.codes.min() < 0 else None
    return Column(coded.codes, gaps, Scale(found))


def _code(y: Data) -> LabelCodes | None:
    """None for a third label, and for what is neither words nor categories."""
    y = bare_column(y)
    if is_a(y, "pandas", "Categorical"):
        return _recode(y.codes)
    if type(y) is np.ndarray and y.dtype == object and y.ndim == 1:
        return _kernels.code_object_text(y, getattr(sys.modules.get("pandas"), "NA", None))
    if is_a(y, "polars", "Series"):
        if is_a(y.dtype, "polars", "Categorical", "Enum"):
            return _recode(_negative_if_missing(read_column(y.to_physical(), "y")))
        if is_a(y.dtype, "polars", "String", "Binary"):
            return _kernels.code_arrow_text(y.__arrow_c_stream__(), len(y))
    if is_a(y, "pyarrow", "Array", "ChunkedArray"):
        pa = importlib.import_module("pyarrow")
        chunks = y if isinstance(y, pa.ChunkedArray) else pa.chunked_array([y])
        if not pa.types.is_dictionary(chunks.type):
            return _kernels.code_arrow_text(chunks.__arrow_c_stream__(), len(chunks))
        if len(chunks) and not any(chunk.dictionary.null_count for chunk in chunks.chunks):
            whole = y if chunks is not y else chunks.combine_chunks()
            return _recode(_negative_if_missing(read_column(whole.indices, "y")))
    return None


def _negative_if_missing(codes: Column) -> Array:
    return (
        codes.values
        if codes.masked is None
        else np.where(codes.masked, -1, codes.values.astype(np.int64))
    )


def _recode(codes: Array) -> LabelCodes | None:
    """From a container's own codes, which are negative where a label is missing."""
    # Nothing but 0 and 1 is the usual case, which one pass can tell.
    if codes.itemsize == 1 and codes.view(np.uint8).max(initial=0) == 1:
        return LabelCodes((codes ^ codes[0]).view(np.int8), _kernels.first_two(codes))
    gaps = codes < 0 if codes.dtype.kind == "i" and codes.min(initial=0) < 0 else None
    first_rows = _kernels.first_two(codes if gaps is None else np.where(gaps, np.nan, codes))
    if not first_rows:
        return None
    others = codes != codes[first_rows[0]]
    expected = np.count_nonzero(codes == codes[first_rows[1]]) if len(first_rows) == 2 else 0
    if np.count_nonzero(others) != expected + (0 if gaps is None else np.count_nonzero(gaps)):
        return None
    recoded = others.view(np.int8)
    return LabelCodes(recoded if gaps is None else recoded - 2 * gaps.view(np.int8), first_rows)
