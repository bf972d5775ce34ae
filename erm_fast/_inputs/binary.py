"""A two-class sample, ready for the kernels, which check it during their own first pass."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs import labels
from erm_fast._inputs.containers import ORDERED, Name
from erm_fast._inputs.exact import native
from erm_fast._inputs.features import one_feature
from erm_fast._inputs.opening import open_sample
from erm_fast._inputs.rows import (
    Rows,
    SampleSize,
    accept_sample,
    check_rows,
    find_gaps,
    gapped_columns,
)
from erm_fast._inputs.sources import Source, XReader, source_changed
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, Data

_CODES = np.array([0, 1], np.int8)


class Chunk(NamedTuple):
    columns: Sequence[Array]
    y: Array
    weights: Array | None
    pair: Array  #: the negative and the positive label, in y's dtype

    def size(self) -> int:
        return len(self.y)

    def part(self, rows: slice) -> "Chunk":
        weights = None if self.weights is None else self.weights[rows]
        return Chunk([column[rows] for column in self.columns], self.y[rows], weights, self.pair)

    def fingerprint(self) -> tuple[int, ...]:
        """Sums of the raw bits: the same for the same rows, in any order."""
        sums = [self.size()]
        for values in (*self.columns, self.y, *([] if self.weights is None else [self.weights])):
            if values.dtype == bool:
                sums.append(int(np.count_nonzero(values)))
            else:
                bits = values.view(f"u{values.itemsize}")
                sums.append(int(bits.sum(dtype=f"u{max(values.itemsize, 4)}")))
        return tuple(sums)

    def reader(self, column: int, windows: Sequence[tuple[int, int]] = ()) -> _kernels.Reader:
        return _kernels.Reader(self.columns[column], self.y, self.weights, self.pair, windows)


def _encode(pair: Array, omit: bool, rows: Rows) -> Chunk:
    """Plain numbers pass through. Text labels become codes, and incomplete rows get a NaN label."""
    columns, y, gaps = rows.columns, rows.y.values, rows.y.masked
    weights, masked_weights = rows.weights or (None, None)
    plain = len(pair) == 2 and y.dtype.kind in ORDERED and native(y.dtype) == pair.dtype
    if plain and len(columns) == 1 and gaps is masked_weights is columns[0].masked is None:
        return Chunk((columns[0].values,), y, weights, pair)
    # A kernel sees one column at a time, so it cannot drop a row for a gap in another.
    hidden = [c for c in columns if c.masked is not None or (omit and len(columns) > 1)]
    if hidden or masked_weights is not None:
        for mask in (find_gaps(hidden, len(y)).rows, masked_weights):
            gaps = gaps if mask is None else mask if gaps is None else gaps | mask
        if weights is not None and masked_weights is not None:
            weights = np.where(masked_weights, 1, weights)
    if not plain or gaps is not None:
        positive, stray = labels.classify(y, pair)
        no_label = rows.y.missing()
        y = positive.astype(np.int8 if gaps is None and no_label is None else np.float16)
        for mask, code in ((gaps, np.nan), (stray, 2), (no_label, np.nan)):
            if mask is not None:
                y[mask] = code
        pair = _CODES.astype(y.dtype)
    return Chunk([column.values for column in columns], y, weights, pair)


def _first_labels(rows: Rows) -> Array:
    return labels.first_labels(rows.y)


def _early_labels(rows: Rows) -> Array:
    return labels.first_labels(rows.y.part(slice(4096)) if rows.size() > 4096 else rows.y)


def _some_labels(rows: Rows) -> Array:
    return labels.some_labels(rows.y)


class _Survey(NamedTuple):
    counts: RowCounts
    gapped: set[int]

    @staticmethod
    def merge(parts: Sequence["_Survey"]) -> "_Survey":
        counts = RowCounts.merge([part.counts for part in parts])
        return _Survey(counts, {j for part in parts for j in part.gapped})


def _survey(rows: Rows) -> _Survey:
    return _Survey(check_rows(rows).counts, gapped_columns(rows))


class BinarySample:
    def __init__(
        self,
        x: Data,
        y: Data,
        sample_weight: Data,
        pos_label: Any,
        nan_policy: str,
        n_threads: int | None,
        *,
        x_name: str = "x",
        read_x: XReader = one_feature,
        streams: bool = True,
    ) -> None:
        check_shared(nan_policy, n_threads)
        self._raw, like, names = open_sample(
            x, x_name, read_x, y, sample_weight, n_threads, streams=streams
        )
        self.names: tuple[Name, ...] | None = names
        self.dtypes = [column.values.dtype for column in like.columns]
        #: Where a column has levels, its dtype and its keys are those of its ranks.
        self.scales = [column.scale for column in like.columns]
        self._columns = like.columns
        self.weighted, self.n_threads = sample_weight is not None, n_threads
        self._x_name, self._omit = x_name, nan_policy == "omit"
        self.pair = self._find_pair(like, pos_label)
        self.source: Source[Chunk] = self._raw.map(partial(_encode, self.pair, self._omit))

    def _find_pair(self, like: Rows, pos_label: Any) -> Array:
        if like.y.values.dtype.kind == "b" and pos_label is None:
            return np.array((False, True))
        found = _early_labels(like)
        if len(found) < 2:
            found = labels.merge_labels(self._raw.peek(_early_labels).results)
        if len(found) < 2:
            found = self._raw.reduce(_first_labels, labels.merge_labels)
        if not len(found):
            self._explain()
        try:
            return labels.choose_pair(found, pos_label)
        except ValueError as error:
            problem = error
        self._refuse_third_label()
        raise problem

    def accept(self, counts: RowCounts, weight: float) -> SampleSize:
        """Accept or refuse the sample, on what a reader counted in a whole pass."""
        if counts.rows and not (counts.incomplete or counts.invalid or self.weighted):
            return SampleSize(counts.rows, 0, None, True)
        dropped = self._omit and counts.incomplete < counts.rows
        if counts.invalid or (counts.incomplete and not dropped):
            self._explain()
        return self._accept(counts._replace(weight=weight))

    def _accept(self, counts: RowCounts, gapped: Sequence[Name | None] = ()) -> SampleSize:
        return accept_sample(
            counts, self._x_name, omit=self._omit, weighted=self.weighted, gapped=gapped
        )

    def _refuse_third_label(self) -> None:
        found: Array = self._raw.reduce(_some_labels, labels.merge_labels, cost=16)
        if len(found) > 2:
            raise labels.too_many_labels(found)

    def _explain(self) -> NoReturn:
        """A kernel met a fault. Read the sample again, slowly, to say what it is."""
        counts, gapped = self._raw.reduce(_survey, _Survey.merge, cost=len(self.dtypes))
        self._accept(counts, [self._columns[j].name for j in sorted(gapped)])
        self._refuse_third_label()
        raise source_changed()
