"""A two-class sample of many columns in memory, in batches that a kernel takes at one call."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, Frame, Table
from erm_fast._inputs.levels import check_spelling, holds_strings, share_levels
from erm_fast._inputs.rows import find_missing, plain_weights
from erm_fast._inputs.target import code_labels
from erm_fast._utils.types import Array
from erm_fast._values.exact import require_comparable
from erm_fast._values.scales import Scale


class Batch(NamedTuple):
    """Columns of one dtype, as the rows of `x`, with labels that they share or a row for each."""

    x: Array
    y: Array
    weights: Array | None
    pair: Array  #: the negative and the positive label, in y's dtype
    scale: Scale | None

    def part(self, columns: slice) -> "Batch":
        return self._replace(x=self.x[columns], y=self.y if self.y.ndim == 1 else self.y[columns])


def batches(sample: BinarySample) -> Iterator[Batch]:
    """If the sample `needs_x`, a row that lacks a value in one column is dropped from all."""
    frame, y, given_weights = sample.rows
    assert isinstance(frame, Frame)
    weights, dropped, first = plain_weights(given_weights), None, 0
    if sample.needs_x and sample.omit:
        dropped = find_missing(frame.blocks(), frame.n_rows).rows
    shared = code_labels(y, sample.pair, dropped) if y.values.ndim == 1 else None
    for block in frame.blocks():
        x = np.atleast_2d(block.values)
        if shared is None:
            own = slice(first, first + len(x))
            part = Column(y.values[own], None if y.masked is None else y.masked[own], y.scale)
            labels, pair = code_labels(part, sample.pair, block.masked)
        elif block.masked is None or dropped is not None:
            labels, pair = shared
        else:
            labels, pair = code_labels(y, sample.pair, block.masked)
        yield Batch(x, labels, weights, pair, block.scale)
        first += len(x)


def label_matrix(labels: Frame, scores: Table) -> Column:
    """A (d, n) array, with a row for each column of scores. A frame's is a copy."""
    if labels.width != len(scores.columns):
        raise ValueError(
            f"X has {len(scores.columns)} columns and y has {labels.width}. Give one column of "
            "labels, or one for each column of X."
        )
    names = labels.names or ()
    if scores.names and names != scores.names and set(names) == set(scores.names):
        raise ValueError("y has the columns of X in another order. Select them in X's order.")
    blocks = [b if holds_strings(b) else b.by_value() for b in labels.blocks()]
    kinds = [block.part(slice(1)).by_value().values for block in blocks]
    for kind in kinds[1:]:
        require_comparable(kinds[0], "one column of y", kind, "another")
    scale = share_levels(blocks, "y")
    values = blocks[0].values if len(blocks) == 1 else np.vstack([b.values for b in blocks])
    masked = None
    if any(block.masked is not None for block in blocks):
        masks = [np.zeros(b.values.shape, bool) if b.masked is None else b.masked for b in blocks]
        masked = np.vstack(masks)
    return check_spelling(Column(values, masked, scale, None, labels.row_index), "y")
