"""Refuses predictions that cannot be y's labels: scores, or the same classes in another coding.

Under the 0-1 loss these would count as errors, so the worse model could win. The kernels name the
suspects as they count, and only those are read again.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.predictions import Hypotheses
from erm_fast._inputs.rows import Rows, check_rows, hypothesis
from erm_fast._inputs.target import list_labels
from erm_fast._utils.types import Array

#: More values than this, against two classes, are scores and not a few more classes.
_MAX_CLASSES = 20
#: The distinct values that are kept.
_KEPT = 1 << 12
#: On fewer rows, two labels that y lacks could well be two more classes.
_FEW_ROWS = 20


class _Seen(NamedTuple):
    """What one column holds in the rows that are used."""

    values: frozenset[Any]
    has_fraction: bool
    n_rows: int

    @staticmethod
    def of(column: Column, used: Array | None) -> "_Seen":
        if (missing := column.missing()) is not None:
            used = ~missing.ravel() if used is None else used & ~missing.ravel()
        values = column.values.ravel() if used is None else column.values.ravel()[used]
        found = Column(np.unique(values), None, column.scale).by_value().values
        has_fraction = found.dtype.kind == "f" and bool((found != np.floor(found)).any())
        return _Seen(frozenset(found[:_KEPT].tolist()), has_fraction, len(values))


def _look(indices: Sequence[int] | None, missing_is_wrong: bool, rows: Rows) -> list[_Seen]:
    """At y, and then at those hypotheses or all."""
    used = check_rows(rows, not missing_is_wrong).used
    every = range(sum(len(block.values) for block in rows.columns))
    columns = (hypothesis(rows, index) for index in (every if indices is None else indices))
    return [_Seen.of(column, used) for column in (rows.y, *columns)]


def _merge(parts: Sequence[list[_Seen]]) -> list[_Seen]:
    merged = []
    for chunks in zip(*parts, strict=True):
        values, fractions, rows = zip(*chunks, strict=True)
        kept = frozenset(sorted(frozenset().union(*values))[:_KEPT])
        merged.append(_Seen(kept, any(fractions), sum(rows)))
    return merged


def check_labels(sample: Hypotheses, suspects: Sequence[int], missing_is_wrong: bool) -> None:
    y, *seen = sample.total(partial(_look, suspects, missing_is_wrong), _merge)
    everyone = None
    for index, found in zip(suspects, seen, strict=True):
        if _holds_scores(y, found):
            raise ValueError(
                f"{sample.title(index)} holds probabilities or scores, not labels, and the 0-1 "
                "loss would count each one that differs from y as an error. Turn them into labels, "
                'as with scores >= 0.5, or use a loss that takes them, such as loss="squared" in '
                "select_best."
            )
        if (twins := _recoded(y, found.values)) is None:
            continue
        everyone = everyone or sample.total(partial(_look, None, missing_is_wrong), _merge)
        # A hypothesis that gives both shows that they are two classes.
        if not any(twins <= other.values for other in everyone):
            given, wanted = (list_labels(np.array([*s.values], object)) for s in (found, y))
            raise ValueError(
                f"{sample.title(index)} holds the labels {given} but y holds {wanted}. They look "
                "like the same classes in two codings, so right answers would count as errors. "
                "Code them alike. If they are other classes, give select_best losses= instead."
            )


def _holds_scores(y: _Seen, found: _Seen) -> bool:
    is_binary = y.values - {1} in ({0}, {-1})
    many = is_binary and len(found.values) > _MAX_CLASSES
    return not y.has_fraction and (found.has_fraction or many)


def _recoded(y: _Seen, found: frozenset[Any]) -> set[Any] | None:
    """If `found` look like y's classes in another coding: a label of each that the other lacks."""
    labels, count = y.values, len(y.values)
    ours, theirs = {*labels} - {1}, {*found} - {1}
    if (ours, theirs) in (({0}, {-1}), ({-1}, {0})) or (labels == {1, 2} and theirs == {0}):
        return {*ours, *theirs}
    if count > 1 and {labels, found} == {frozenset(range(count)), frozenset(range(1, count + 1))}:
        return {0, count}
    if count == len(found) == 2 and labels.isdisjoint(found) and y.n_rows >= _FEW_ROWS:
        return {min(labels), min(found)}
    return None
