"""A two-class sample, ready for the kernels, which check it during their own first pass."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.columns import Name
from erm_fast._inputs.features import one_feature
from erm_fast._inputs.opening import open_sample
from erm_fast._inputs.rows import (
    Rows,
    SampleSize,
    accept_sample,
    find_gaps,
    plain_weights,
)
from erm_fast._inputs.sources import Source, XReader
from erm_fast._inputs.two_classes import explain, find_pair
from erm_fast._inputs.two_labels import code_labels, read_two_labels
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, Data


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
        """Counts of the labels and sums of raw bits: the same for the same rows, in any order."""
        sums = [self.size(), *(int(np.count_nonzero(self.y == label)) for label in self.pair)]
        for values in (*self.columns, *([] if self.weights is None else [self.weights])):
            if values.dtype == bool:
                sums.append(int(np.count_nonzero(values)))
            else:
                bits = values.view(f"u{values.itemsize}")
                sums.append(int(bits.sum(dtype=f"u{max(values.itemsize, 4)}")))
        return tuple(sums)

    def reader(self, column: int, windows: Sequence[tuple[int, int]] = ()) -> _kernels.Reader:
        return _kernels.Reader(self.columns[column], self.y, self.weights, self.pair, windows)


def _encode(pair: Array, omit: bool, rows: Rows) -> Chunk:
    """A row that is incomplete in a way that a kernel would not see gets a NaN label."""
    columns = rows.columns
    # A kernel sees one column at a time, so it cannot drop a row for a gap in another.
    hidden = [c for c in columns if c.masked is not None or (omit and len(columns) > 1)]
    y, pair = code_labels(rows.y, pair, find_gaps(hidden, rows.size()).rows if hidden else None)
    return Chunk([column.values for column in columns], y, plain_weights(rows.weights), pair)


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
        self._raw, self._like, names = open_sample(
            x, x_name, read_x, y, read_two_labels, sample_weight, n_threads, streams=streams
        )
        self.names: tuple[Name, ...] | None = names
        self.dtypes = [column.values.dtype for column in self._like.columns]
        #: Where a column has levels, its dtype and its keys are those of its ranks.
        self.scales = [column.scale for column in self._like.columns]
        self.weighted, self.n_threads = sample_weight is not None, n_threads
        self._x_name, self._omit = x_name, nan_policy == "omit"
        if (pair := find_pair(self._raw, self._like, pos_label)) is None:
            self.explain()
        self.pair = pair
        self.source: Source[Chunk] = self._raw.map(partial(_encode, pair, self._omit))

    def accept(self, counts: RowCounts, weight: float) -> SampleSize:
        """Accept or refuse the sample, on what a kernel counted in a whole pass."""
        if counts.rows and not (counts.incomplete or counts.invalid or self.weighted):
            return SampleSize(counts.rows, 0, None, True)
        dropped = self._omit and counts.incomplete < counts.rows
        if counts.invalid or (counts.incomplete and not dropped):
            self.explain()
        counts = counts._replace(weight=weight)
        return accept_sample(counts, self._x_name, omit=self._omit, weighted=self.weighted)

    def explain(self) -> NoReturn:
        explain(self._raw, self._like, self._x_name, omit=self._omit)
