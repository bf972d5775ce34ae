"""What y means. Two classes are read here, and any number of them are numbered in `groups.py`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.column import Column, require_complete
from erm_fast._inputs.levels import require_same_spelling
from erm_fast._inputs.reading import as_given, read_column
from erm_fast._utils.types import ORDERED, Array
from erm_fast._values.exact import differ, family_of, native, place, show
from erm_fast._values.scales import find_ranks

#: How many labels an error message lists.
LISTED = 6
BOOLEANS = np.array([False, True])
BOOLEANS.setflags(write=False)
_CODES = np.array([0, 1], np.int8)
_SWAPPED_CODES = _CODES[::-1]
_THIRD_LABEL = 2
#: Python compares these with an array's items as exactly as `read_label` would.
_PLAIN_LABELS = (str, int, bool, float)


def first_labels(y: Column) -> Array:
    """The first two different labels, or as many as there are."""
    values, scale = y.values, y.scale
    if scale is not None and not scale.declared:
        return scale.levels[:2]  # type: ignore[index]
    if y.masked is not None or values.ndim > 1:
        values = values.ravel("K") if y.masked is None else values[~y.masked]
    rows = _kernels.first_two(values)
    found = values[rows[0] : rows[1] + 1 : rows[1] - rows[0]] if len(rows) == 2 else values[rows]
    return found if scale is None or scale.levels is None else scale.levels.take(found)


def some_labels(y: Column) -> Array:
    """The smallest few distinct labels, for an error message."""
    missing = y.missing()
    found = Column(np.unique(y.values if missing is None else y.values[~missing]), None, y.scale)
    return np.sort(found.by_value().values)[: LISTED + 1]


def merge_labels(found: Sequence[Array]) -> Array:
    filled = [labels for labels in found if len(labels)]
    return np.unique(np.concatenate(filled))[: LISTED + 1] if filled else found[0]


def list_labels(labels: Array) -> str:
    listed = ", ".join(show(label) for label in np.sort(labels)[:LISTED])
    return listed + ", ..." * (len(labels) > LISTED)


def too_many_labels(labels: Array) -> ValueError:
    numeric = " To cut a numeric outcome, use fit_split." * (labels.dtype.kind in "iufm")
    return ValueError(
        f"y must hold at most two labels; found {list_labels(labels)}. "
        f"To set one label against the rest, pass y == label.{numeric}"
    )


def standard_pair(labels: Array) -> Array | None:
    """(negative, positive) if the labels are bool, {0, 1} or {-1, 1}; otherwise None."""
    return _standard_pair(labels.dtype, *labels.tolist()) if len(labels) <= 2 else None


@lru_cache(maxsize=64)
def _standard_pair(dtype: np.dtype[Any], *found: Any) -> Array | None:
    for negative in (0, -1) if dtype.kind in "biuf" else ():
        if {*found} <= {negative, 1}:
            pair = np.array((negative, 1), native(dtype))
            pair.setflags(write=False)
            return pair
    return None


@lru_cache(maxsize=64)
def _plain_pair(dtype: np.dtype[Any], positive: Any, first: Any, second: Any) -> Array | None:
    if dtype.kind in "Mm" or positive not in (first, second):
        return None
    pair = np.array((first, second) if positive == second else (second, first), native(dtype))
    pair.setflags(write=False)
    return pair


def read_label(label: Any, name: str, like: Array) -> Array:
    """One label as an array, in the dtype of the labels `like` where that holds it exactly."""
    value = require_complete(read_column([label], name, as_given).by_value(), name)
    if value.shape != (1,) or np.ndim(label) or family_of(value) != family_of(like):
        raise TypeError(
            f"{name}={label!r} is not the kind of label that y holds: {list_labels(like)}."
        )
    if like.dtype.kind not in ORDERED:
        require_same_spelling(value, name, like, "y")
        return value.astype(np.result_type(value, like))
    placed = place(value, like.dtype)
    return placed.ceiling if placed.exact[0] else value


def choose_pair(found: Array, pos_label: Any) -> Array:
    """(negative, positive), given the labels found. Just (positive,) when no other is known."""
    if len(found) > 2:
        raise too_many_labels(found)
    if pos_label is None:
        if (standard := standard_pair(found)) is None:
            raise ValueError(
                f"y holds the labels {list_labels(found)}. Say which is positive with pos_label=; "
                "only bool, {0, 1} and {-1, 1} need none."
            )
        return standard
    is_plain = len(found) == 2 and type(pos_label) in _PLAIN_LABELS
    if is_plain and (pair := _plain_pair(found.dtype, pos_label, *found.tolist())) is not None:
        return pair
    found = found.astype(native(found.dtype))
    positive = read_label(pos_label, "pos_label", found)
    others = found[differ(positive, found)]
    if len(others) == 2 or (positive.dtype != found.dtype and found.dtype.kind in ORDERED):
        raise ValueError(
            f"pos_label={pos_label!r} is not one of the labels in y: {list_labels(found)}."
        )
    if not len(others) and (standard := standard_pair(found)) is not None:
        others = standard[standard != positive]
    (pair := np.concatenate([others, positive])).setflags(write=False)
    return pair


def classify(y: Array, pair: Array) -> tuple[Array, Array]:
    """The masks of the positive rows, and of the rows with neither label."""
    if family_of(y) != family_of(pair):
        return np.zeros(y.shape, bool), np.ones(y.shape, bool)
    others = differ(pair[-1:], y)
    return ~others, others & differ(pair[:1], y)


def code_labels(y: Column, pair: Array, skipped: Array | None) -> tuple[Array, Array]:
    """y and the pair as kernels read them. Rows that are `skipped` or lack a label get NaN."""
    values, levels = y.values, y.scale and y.scale.levels
    if skipped is None and y.masked is None and len(pair) == 2:
        if levels is None:
            if values.dtype is pair.dtype or native(values.dtype) == pair.dtype:
                return values, pair
        elif len(levels) == 2 and values.dtype is _CODES.dtype and levels.dtype == pair.dtype:
            # The usual case for strings: the pair is the two levels, in one order or the other.
            found, wanted = levels.tolist(), pair.tolist()
            if found == wanted or found[::-1] == wanted:
                return values, _CODES if found == wanted else _SWAPPED_CODES
        elif max(codes := find_ranks(pair, levels).tolist()) < len(levels):
            return values, np.array(codes, values.dtype)
    positive, stray = classify(values if levels is None else levels, pair)
    if levels is not None:
        positive, stray = positive[values], stray[values]
    no_label = y.missing()
    coded = positive.astype(np.int8 if skipped is None and no_label is None else np.float16)
    for mask, code in ((skipped, np.nan), (stray, _THIRD_LABEL), (no_label, np.nan)):
        if mask is not None:
            coded[np.broadcast_to(mask, coded.shape)] = code
    return coded, _CODES.astype(coded.dtype)


def has_third(y: Column, pair: Array) -> bool:
    labels, (negative, positive) = code_labels(y, pair, None)
    return bool(((labels != negative) & (labels != positive) & (labels == labels)).any())


def label_rows(flagged: Array, pair: Array) -> Array:
    """The positive label where `flagged`, and the negative elsewhere."""
    if len(pair) == 1 and not flagged.all():
        raise ValueError(
            f"The sample held only the label {show(pair[0])}, so the other has no name. "
            "Fit on y == label to get True and False."
        )
    if pair.dtype.kind in "biu" and pair.tolist() == [0, 1]:
        return flagged.astype(pair.dtype, copy=False)
    return pair.take(flagged.view(np.uint8), mode="clip")
