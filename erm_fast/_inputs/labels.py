"""Works out which of two labels is the positive one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.columns import Column, require_complete
from erm_fast._inputs.containers import read_column
from erm_fast._inputs.exact import differ, family_of, native, place, show
from erm_fast._inputs.scales import levels_of
from erm_fast._utils.types import ORDERED, Array

#: How many labels an error message lists.
LISTED = 6
BOOLEANS = np.array([False, True])
BOOLEANS.setflags(write=False)


def first_labels(y: Column) -> Array:
    """The first two different labels, or as many as there are."""
    if (levels := levels_of(y.scale)) is not None:
        return levels
    values = y.values if y.masked is None else y.values[~y.masked]
    if values.dtype.kind in ORDERED:
        rows = _kernels.first_two(values)
        return values[rows[0] : rows[1] + 1 : rows[1] - rows[0]] if len(rows) == 2 else values[rows]
    other = np.flatnonzero(values != values[:1])[:1]
    return np.concatenate([values[:1], values[other]])


def some_labels(y: Column) -> Array:
    """The smallest few distinct labels, for an error message."""
    if (levels := levels_of(y.scale)) is not None:
        return np.unique(levels)
    gaps = y.missing()
    return np.unique(y.values if gaps is None else y.values[~gaps])[: LISTED + 1]


def merge_labels(found: Sequence[Array]) -> Array:
    filled = [labels for labels in found if len(labels)]
    return some_labels(Column(np.concatenate(filled))) if filled else found[0]


def list_labels(labels: Array) -> str:
    listed = ", ".join(show(label) for label in np.sort(labels)[:LISTED])
    return listed + ", ..." * (len(labels) > LISTED)


def too_many_labels(labels: Array) -> ValueError:
    return ValueError(
        f"y must hold at most two labels; found {list_labels(labels)}. "
        "To set one label against the rest, pass y == label."
    )


def standard_pair(labels: Array) -> Array | None:
    """(negative, positive) if the labels are bool, {0, 1} or {-1, 1}; otherwise None."""
    if labels.dtype.kind in "biuf" and len(labels) <= 2:
        return _standard_pair(labels.dtype, *labels.tolist())
    return None


@lru_cache(maxsize=64)
def _standard_pair(dtype: np.dtype[Any], *found: float) -> Array | None:
    for negative in (0, -1):
        if {*found} <= {negative, 1}:
            pair = np.array((negative, 1), native(dtype))
            pair.setflags(write=False)
            return pair
    return None


def read_label(label: Any, name: str, like: Array) -> Array:
    """One label as an array, in the dtype of the labels `like` where that holds it exactly."""
    value = require_complete(read_column([label], name, text=True), name)
    if value.shape != (1,) or np.ndim(label) or family_of(value) != family_of(like):
        raise TypeError(
            f"{name}={label!r} is not the kind of label that y holds: {list_labels(like)}."
        )
    if like.dtype.kind not in ORDERED:
        return value.astype(np.result_type(value, like))
    placed = place(value, like.dtype)
    return placed.ceiling if placed.exact[0] else value


def choose_pair(found: Array, pos_label: Any) -> Array:
    """(negative, positive), given the labels found. Just (positive,) when no other is known."""
    if len(found) > 2:
        raise too_many_labels(found)
    standard = standard_pair(found)
    if pos_label is None:
        if standard is None:
            raise ValueError(
                f"y holds the labels {list_labels(found)}. Say which is positive with pos_label=; "
                "only bool, {0, 1} and {-1, 1} need none."
            )
        return standard
    found = found.astype(native(found.dtype), copy=False)
    positive = read_label(pos_label, "pos_label", found)
    others = found[differ(positive, found)]
    if len(others) == 2 or (positive.dtype != found.dtype and found.dtype.kind in ORDERED):
        raise ValueError(
            f"pos_label={pos_label!r} is not one of the labels in y: {list_labels(found)}."
        )
    if not len(others) and standard is not None:
        others = standard[standard != positive]
    return np.concatenate([others, positive])


def classify(y: Array, pair: Array) -> tuple[Array, Array]:
    """The masks of the positive rows, and of the rows with neither label."""
    if family_of(y) != family_of(pair):
        return np.zeros(y.shape, bool), np.ones(y.shape, bool)
    others = differ(pair[-1:], y)
    return ~others, others & differ(pair[:1], y)


def has_third(y: Column, found: Array) -> bool:
    gaps = y.missing()
    return bool(classify(y.values if gaps is None else y.values[~gaps], found)[1].any())


class Classes(NamedTuple):
    pair: Array
    positive: Array  #: the mask of the positive rows


def split_classes(y: Column, used: Array, pos_label: Any) -> Classes:
    """The pair of labels in `y`, and the positives among the `used` labels."""
    found = first_labels(y)
    if has_third(y, found):
        raise too_many_labels(some_labels(y))
    pair = choose_pair(found, pos_label)
    return Classes(pair, classify(used, pair)[0])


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
