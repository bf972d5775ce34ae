"""A two-class sample of many columns in memory, ready for the kernels."""

from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from erm_fast._inputs.blocks import Blocks, open_blocks
from erm_fast._inputs.columns import Column
from erm_fast._inputs.containers import check_indexes, is_table
from erm_fast._inputs.exact import require_comparable
from erm_fast._inputs.features import feature_table
from erm_fast._inputs.rows import (
    Rows,
    find_gaps,
    plain_weights,
    read_labels,
    read_weights,
    unequal_lengths,
)
from erm_fast._inputs.scales import Scale
from erm_fast._inputs.sources import ArraySource
from erm_fast._inputs.two_classes import explain, find_pair
from erm_fast._inputs.two_labels import code_labels, read_two_labels
from erm_fast._utils.types import Array, Data


class Batch(NamedTuple):
    """Columns of one dtype, as the rows of `x`, with labels that they share or a row for each."""

    x: Array
    y: Array
    weights: Array | None
    pair: Array  #: the negative and the positive label, in y's dtype
    scale: Scale | None

    def part(self, columns: slice) -> "Batch":
        return self._replace(x=self.x[columns], y=self.y if self.y.ndim == 1 else self.y[columns])


class TableSample:
    """With `whole_rows`, a row that lacks a value in one column is dropped from all."""

    def __init__(
        self, X: Data, y: Data, sample_weight: Data, pos_label: Any, omit: bool, *, whole_rows: bool
    ) -> None:
        self._X, self.omit, self._whole_rows = X, omit, whole_rows
        self.blocks = open_blocks(X, "X")
        check_indexes(X=X, y=y, sample_weight=sample_weight)
        self.label_names = None
        if (
            not whole_rows
            and is_table(y)
            and (labels := open_blocks(y, "y", read_labels)).width > 1
        ):
            self._y, self.label_names = _label_matrix(labels, self.blocks), labels.names
        else:
            self._y = read_two_labels(y)
        if (n := self._y.values.shape[-1]) != self.blocks.n_rows:
            raise unequal_lengths("X", self.blocks.n_rows, n)
        self._weights = read_weights(sample_weight, n)
        self.weighted = self._weights is not None
        flat = self._y if self._y.values.ndim == 1 else _flattened(self._y)
        pair = find_pair(ArraySource(rows := Rows([], flat, None), 1), rows, pos_label)
        if pair is None or not n:
            self.explain()
        self.pair = pair

    @property
    def has_label_matrix(self) -> bool:
        return self._y.values.ndim > 1

    def batches(self) -> Iterator[Batch]:
        weights, gaps, first = plain_weights(self._weights), None, 0
        if self._whole_rows and self.omit:
            gaps = find_gaps(self.blocks.read(), self.blocks.n_rows).rows
        shared = code_labels(self._y, self.pair, gaps) if self._y.values.ndim == 1 else None
        for block in self.blocks.read():
            x = np.atleast_2d(block.values)
            if shared is None:
                labels = code_labels(_rows_of(self._y, first, len(x)), self.pair, block.masked)
            elif block.masked is None or gaps is not None:
                labels = shared
            else:
                labels = code_labels(self._y, self.pair, block.masked)
            yield Batch(x, labels.y, weights, labels.pair, block.scale)
            first += len(x)

    def explain(self) -> NoReturn:
        """Refuse a sample in which a kernel met a fault."""
        # Where each column drops its own rows, its gaps are no fault.
        own_rows = self.omit and not self._whole_rows
        rows = Rows([] if own_rows else feature_table(self._X, "X").columns, self._y, self._weights)
        explain(ArraySource(rows, 1), rows, "X", omit=self.omit)


def _label_matrix(labels: Blocks, scores: Blocks) -> Column:
    """A (d, n) array. It is a copy unless y is one array."""
    if labels.width != scores.width:
        raise ValueError(
            f"X has {scores.width} columns and y has {labels.width}. Give one column of labels, "
            "or one for each column of X."
        )
    names = labels.names or ()
    if scores.names and names != scores.names and set(names) == set(scores.names):
        raise ValueError("y has the columns of X in another order. Select them in X's order.")
    blocks = list(labels.read())
    if len(blocks) == 1:
        return blocks[0]
    for block in blocks[1:]:
        require_comparable(blocks[0].values, "one column of y", block.values, "another")
    masks = [np.zeros(b.values.shape, bool) if b.masked is None else b.masked for b in blocks]
    masked = np.vstack(masks) if any(block.masked is not None for block in blocks) else None
    return Column(np.vstack([block.values for block in blocks]), masked)


def _rows_of(y: Column, first: int, count: int) -> Column:
    rows = slice(first, first + count)
    return Column(y.values[rows], None if y.masked is None else y.masked[rows])


def _flattened(y: Column) -> Column:
    order: Any = "F" if y.values.flags.f_contiguous else "C"
    return Column(y.values.ravel(order), None if y.masked is None else y.masked.ravel(order))
