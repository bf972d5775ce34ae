"""Notices predictions that cannot be y's labels: scores, or the other coding of two classes.

Under the 0-1 loss these count as errors, so the worse model can win. A bounded sample of the
predictions raises the suspicion, and only then is all of y read.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.columns import Name
from erm_fast._inputs.rows import Rows, check_rows
from erm_fast._inputs.sources import Source
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array

#: The kinds of value seen, as bits. With _MANY, there were too many to be a few more classes.
_MINUS_ONE, _ZERO, _ONE, _OTHER, _FRACTION, _MANY = 1, 2, 4, 8, 16, 32
_CODES = {-1: _MINUS_ONE, 0: _ZERO, 1: _ONE}
_MAX_CLASSES = 20
_HYPOTHESES = 8
#: Where the sampled rows lie, from 0 to 1. Steps of the golden ratio fall in with no period.
_PLACES = np.arange(64) * 0.6180339887498949 % 1


class Seen(NamedTuple):
    """The kinds of value in a sample of y, and in that of some hypotheses, by their index."""

    y: int
    hypotheses: dict[int, int]

    @staticmethod
    def merge(parts: Sequence["Seen"]) -> "Seen":
        y, hypotheses = 0, dict[int, int]()
        for part in parts:
            y |= part.y
            for index, kinds in part.hypotheses.items():
                hypotheses[index] = hypotheses.get(index, 0) | kinds
        return Seen(y, hypotheses)


NOTHING_SEEN = Seen(0, {})


def _kinds(values: Array) -> int:
    distinct = set(values[values == values].tolist())
    kinds = _MANY if len(distinct) > _MAX_CLASSES else 0
    for value in distinct:
        kinds |= _CODES.get(value) or (_FRACTION if value % 1 else _OTHER)
    return kinds


def sample_labels(rows: Rows, used: Array | None, errors: Array) -> Seen:
    """Look at some of the `used` rows, for the worst hypothesis and a few others."""
    n, y = rows.size(), rows.y.values
    if y.dtype.kind not in "biuf":
        return NOTHING_SEEN
    picked = np.arange(n) if n <= len(_PLACES) else (_PLACES * n).astype(np.intp)
    picked = picked if used is None else picked[used[picked]]
    blocks, starts = [column.values for column in rows.columns], [0]
    for block in blocks:
        starts.append(starts[-1] + (len(block) if block.ndim > 1 else 1))
    hypotheses = {}
    for index in {int(errors.argmax()), *range(0, len(errors), -(-len(errors) // _HYPOTHESES))}:
        block = blocks[position := bisect_right(starts, index) - 1]
        if block.dtype.kind in "biuf":
            row = (index - starts[position], picked) if block.ndim > 1 else (picked,)
            masked = rows.columns[position].masked
            hypotheses[index] = _kinds(block[row] if masked is None else block[row][~masked[row]])
    return Seen(_kinds(y[picked]), hypotheses)


def _all_labels(rows: Rows) -> int:
    used, y = check_rows(rows._replace(columns=())).used, rows.y.values
    return _kinds(np.unique(y if used is None else y[used]))


def _union(parts: Sequence[int]) -> int:
    return int(np.bitwise_or.reduce(parts))


class _Fault(NamedTuple):
    hypothesis: int
    problem: str


def _find_fault(y: int, hypotheses: dict[int, int]) -> _Fault | None:
    """The first hypothesis that cannot hold labels like y's."""
    if y & _FRACTION:
        return None
    coding = y & ~_ONE
    # A hypothesis that gives both -1 and 0 shows that they are two classes.
    both = _MINUS_ONE | _ZERO
    recoded = coding in (_MINUS_ONE, _ZERO) and all(k & both != both for k in hypotheses.values())
    for index, kinds in sorted(hypotheses.items()):
        if kinds & _FRACTION or (kinds & _MANY and coding in (_MINUS_ONE, _ZERO)):
            return _Fault(
                index,
                "holds probabilities or scores, not labels, and the 0-1 loss counts each one that "
                "differs from y as an error. Turn them into labels, as with scores >= 0.5, or use "
                'a loss that takes them, such as loss="squared" in select_best.',
            )
        if recoded and kinds & ~_ONE == both ^ coding:
            given, wanted = ("-1/+1", "0/1") if coding == _ZERO else ("0/1", "-1/+1")
            return _Fault(
                index,
                f"holds {given} labels but y holds {wanted}, so every negative prediction counts "
                "as an error. Code them alike, for example by passing both as values > 0.",
            )
    return None


def warn_unless_labels(
    seen: Seen, source: Source[Rows], name: str, names: Sequence[Name] | None, *, single: bool
) -> None:
    # A sample with no negatives cannot show y's coding, so both are tried.
    guesses = (_ZERO, _MINUS_ONE) if not seen.y & ~_ONE else (seen.y,)
    if not any(_find_fault(y, seen.hypotheses) for y in guesses):
        return
    if fault := _find_fault(source.reduce(_all_labels, _union), seen.hypotheses):
        index, problem = fault
        subject = name if single else f"{name}[{names[index] if names else index!r}]"
        warn(f"{subject} {problem}")
