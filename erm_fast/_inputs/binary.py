"""A two-class sample, ready for the kernels, which check it during their own first pass."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs import target
from erm_fast._inputs.levels import require_one_spelling
from erm_fast._inputs.reading import ColumnReader, XReader, one_feature, read_labels
from erm_fast._inputs.rows import Rows, find_missing, plain_weights
from erm_fast._inputs.sample import Complete, Sample
from erm_fast._utils.sources import ArraySource, Source
from erm_fast._utils.types import Array, Data
from erm_fast._values.scales import Scale

_BOOL = np.dtype(bool)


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


def _encode(pair: Array, omit: bool, rows: Rows) -> Chunk:
    """A row that is incomplete in a way that a kernel would not see gets a NaN label."""
    columns, y, weights = rows
    values, hidden = [], []
    for column in columns:
        values.append(column.values)
        # A kernel sees one column at a time, so it cannot drop a row for another's missing value.
        if column.masked is not None or (omit and len(columns) > 1):
            hidden.append(column)
    labels, pair = target.code_labels(
        y, pair, find_missing(hidden, y.n_rows).rows if hidden else None
    )
    return Chunk(values, labels, None if weights is None else plain_weights(weights), pair)


class BinarySample(Sample):
    """`pair` holds the negative and the positive label: `choose` takes them from those `found`."""

    def __init__(
        self,
        x: Data,
        y: Data,
        sample_weight: Data,
        pos_label: Any,
        nan_policy: str,
        n_threads: int | None,
        x_name: str = "x",
        read_x: XReader = one_feature,
        read_y: ColumnReader = read_labels,
        streams: bool = True,
        needs_x: bool = True,
        choose: Callable[[Array, Any], Array] = target.choose_pair,
    ) -> None:
        Sample.__init__(
            self,
            x,
            y,
            sample_weight,
            nan_policy,
            n_threads,
            x_name,
            read_x,
            read_y,
            streams,
            needs_x,
        )
        labels = self.rows.y
        if pos_label is None and labels.values.dtype is _BOOL and choose is target.choose_pair:
            self.found = self.pair = target.BOOLEANS
            return
        found = target.first_labels(labels) if self.lazy is None else self._lazy_labels(self.lazy)
        if not len(found):
            self.explain()
        self.found = found
        try:
            self.pair = choose(found, pos_label)
        except ValueError:
            self._refuse_labels()
            raise

    @cached_property
    def dtypes(self) -> list[np.dtype[Any]]:
        """Where a column has levels, its dtype and its keys are those of its ranks."""
        return [column.values.dtype for column in self.rows.columns]

    @cached_property
    def scales(self) -> list[Scale | None]:
        return [column.scale for column in self.rows.columns]

    @cached_property
    def source(self) -> Source[Chunk]:
        return self.chunks().map(partial(_encode, self.pair, self.omit))

    def whole(self) -> Chunk:
        """All the rows of a sample in memory."""
        return _encode(self.pair, self.omit, self.rows)

    def source_of(self, values: Array, skipped: Array | None = None) -> ArraySource[Chunk]:
        """With `values` in place of x. Kernels pass over the `skipped` rows, and NaN and NaT."""
        y, pair = target.code_labels(self.rows.y, self.pair, skipped)
        return ArraySource(
            Chunk([values], y, plain_weights(self.rows.weights), pair), self.n_threads
        )

    def positives(self, complete: Complete) -> Array:
        """The mask of the positive rows among the complete ones."""
        if target.has_third(self.rows.y, self.pair):
            self.explain()
        labels, pair = target.code_labels(complete.y, self.pair, None)
        return labels == pair[1]

    def _lazy_labels(self, chunks: Source[Rows]) -> Array:
        """Two different labels, from as few chunks as will do. A third may go unnoticed."""
        for count in (1, 8):
            if len(found := target.merge_labels(chunks.peek(_first_labels, count).results)) >= 2:
                break
        else:
            found = chunks.reduce(_first_labels, target.merge_labels)
        if self.rows.y.scale is None:  # they are not declared, and each chunk may hold only one
            require_one_spelling(found, "y")
        return found

    def _refuse_labels(self) -> None:
        found: Array = self.chunks().reduce(_some_labels, target.merge_labels, cost=16)
        if len(found) > 2:
            raise target.too_many_labels(found) from None


def _first_labels(rows: Rows) -> Array:
    return target.first_labels(rows.y)


def _some_labels(rows: Rows) -> Array:
    return target.some_labels(rows.y)
