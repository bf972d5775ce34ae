"""Finds the two labels of a source of rows, and says what is wrong with one that has a fault."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from erm_fast._inputs import labels
from erm_fast._inputs.rows import Rows, accept_sample, check_rows, gapped_columns
from erm_fast._inputs.sources import Source, source_changed
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array


def find_pair(source: Source[Rows], like: Rows, pos_label: Any) -> Array | None:
    """(negative, positive), from as few rows as will do. None if there is no label at all."""
    if like.y.values.dtype.kind == "b" and pos_label is None:
        return labels.BOOLEANS
    if not len(found := find_labels(source, like)):
        return None
    try:
        return labels.choose_pair(found, pos_label)
    except ValueError as error:
        problem = error
    _refuse_third_label(source)
    raise problem


def find_labels(source: Source[Rows], like: Rows) -> Array:
    """Two different labels, or as many as there are. A third may go unnoticed."""
    found = _early_labels(like)
    for chunks in (1, 8):
        if len(found) < 2 and not like.size():
            found = labels.merge_labels(source.peek(_early_labels, chunks).results)
    return found if len(found) >= 2 else source.reduce(_first_labels, labels.merge_labels)


def _first_labels(rows: Rows) -> Array:
    return labels.first_labels(rows.y)


def _early_labels(rows: Rows) -> Array:
    return labels.first_labels(rows.y.part(slice(4096)) if rows.size() > 4096 else rows.y)


def _some_labels(rows: Rows) -> Array:
    return labels.some_labels(rows.y)


def _refuse_third_label(source: Source[Rows]) -> None:
    found: Array = source.reduce(_some_labels, labels.merge_labels, cost=16)
    if len(found) > 2:
        raise labels.too_many_labels(found)


class _Faults(NamedTuple):
    counts: RowCounts
    gapped: set[int]

    @staticmethod
    def of(rows: Rows) -> "_Faults":
        return _Faults(check_rows(rows).counts, gapped_columns(rows))

    @staticmethod
    def merge(parts: Sequence["_Faults"]) -> "_Faults":
        counts = RowCounts.merge([part.counts for part in parts])
        return _Faults(counts, {j for part in parts for j in part.gapped})


def explain(source: Source[Rows], like: Rows, x_name: str, *, omit: bool) -> NoReturn:
    """A kernel met a fault. Read the sample again, slowly, to say what it is."""
    counts, gapped = source.reduce(_Faults.of, _Faults.merge, cost=len(like.columns))
    names = [like.columns[j].name for j in sorted(gapped)]
    accept_sample(counts, x_name, omit=omit, weighted=like.weights is not None, gapped=names)
    _refuse_third_label(source)
    raise source_changed()
