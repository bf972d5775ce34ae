"""The keys of a sample in memory, sorted by class, for the learners that need every value."""

from functools import partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.rows import SampleSize
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import ClassRows, Confusion, DistinctKeys, RowCounts
from erm_fast._utils.sources import ArraySource
from erm_fast._utils.types import Array


class SortedClasses(NamedTuple):
    rows: ClassRows
    size: SampleSize


def sort_chunk(chunk: Chunk, column: int, n_threads: int | None) -> tuple[ClassRows, RowCounts]:
    """Without weights, it makes one copy of the column. NumPy's vector sort is hard to beat."""
    rows, row_counts = _kernels.split_classes(chunk.columns[column], *chunk[1:])
    workers = threads.thread_count(n_threads, 8 * min(len(rows.negatives), len(rows.positives)))
    by_class = zip(rows[:2], rows[2:], strict=True)
    threads.run([partial(_sort, keys, weights) for keys, weights in by_class], workers)
    return rows, row_counts


def _sort(keys: Array, weights: Array | None) -> None:
    if weights is None:
        keys.sort()
    else:
        order = keys.argsort()
        keys[:], weights[:] = keys.take(order), weights.take(order)


def sorted_classes(sample: BinarySample, column: int = 0) -> SortedClasses:
    assert isinstance(sample.source, ArraySource)
    rows, row_counts = sort_chunk(sample.source.whole, column, sample.n_threads)
    weight = 0.0
    if rows.negative_weights is not None and rows.positive_weights is not None:
        with np.errstate(over="ignore"):
            weight = float(rows.negative_weights.sum() + rows.positive_weights.sum())
    return SortedClasses(rows, sample.accept(row_counts, weight))


def distinct_values(sample: BinarySample, column: int = 0) -> tuple[DistinctKeys, SampleSize]:
    rows, size = sorted_classes(sample, column)
    return _kernels.merge_classes(*rows), size


def confusions(values: DistinctKeys, flags_below: bool) -> Confusion:
    """The counts with 0, 1, ... values flagged, from the bottom if `flags_below`."""
    neg, pos = (values.neg, values.pos) if flags_below else (values.neg[::-1], values.pos[::-1])
    totals = _kernels.running_totals
    return Confusion(totals(pos), totals(neg), totals(pos[::-1])[::-1], totals(neg[::-1])[::-1])
