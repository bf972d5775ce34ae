"""Counts the wrong labels in a matrix of predictions, with the kernel."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.columns import Column
from erm_fast._inputs.exact import native, place
from erm_fast._risk.tiles import SMALL_TILE, Job, runs_across, tiles
from erm_fast._utils.types import Array

#: Bytes of predictions in one call of the kernel, and along its contiguous axis.
_KERNEL_TILE, _KERNEL_LINE = 1 << 24, 1 << 17


def is_counted(values: Array) -> bool:
    """Whether the kernel takes this dtype, and so notices its NaNs."""
    return values.dtype.kind in "biu" or (values.dtype.kind == "f" and values.itemsize > 2)


class PlacedLabels(NamedTuple):
    """y as the kernel takes it, for predictions of one dtype."""

    values: Array
    weights: Array | None
    mask: Array | None  #: of the rows that count, if they have no weights
    always_wrong: float  #: the mass of the labels that no prediction can match


def place_labels(
    y: Array, dtype: np.dtype[Any], weights: Array | None, used: Array | None
) -> PlacedLabels:
    labels, always_wrong = y, 0.0
    if y.dtype != native(dtype):
        labels, exact, _ = place(y, dtype)
        if not exact.all():
            lost = ~exact if used is None else used & ~exact
            with np.errstate(over="ignore"):
                always_wrong = float(lost.sum() if weights is None else weights[lost].sum())
            used = exact if used is None else used & exact
    labels = labels if labels.flags.aligned and labels.flags.c_contiguous else labels.copy()
    if used is None:
        return PlacedLabels(labels, weights, None, always_wrong)
    if weights is None:
        return PlacedLabels(labels, None, used.astype(f"u{dtype.itemsize}"), always_wrong)
    return PlacedLabels(labels, np.where(used, weights, 0), None, always_wrong)


def count_jobs(
    column: Column, start: int, labels: PlacedLabels, stop_at_nan: bool
) -> Iterator[Job]:
    block, gaps = column.values, column.masked
    size, across = block.itemsize, runs_across(block)
    direct = block.dtype.isnative and block.flags.aligned and block.strides[not across] == size
    # A line of a few hypotheses is too short for a vector, so those are turned round.
    direct = direct and not (across and len(block) < 8) and gaps is None
    tile = min(_KERNEL_TILE, max(block.nbytes // 16, 1 << 22)) // size if direct else SMALL_TILE * 4

    # Short lines keep the labels in the cache for the next hypothesis.
    line = _KERNEL_LINE // 8 if across else _KERNEL_LINE if len(block) > 1 else tile * size

    def count(ks: slice, ns: slice) -> tuple[int, Array | None]:
        values = block[ks, ns]
        if not direct:
            values = np.array(values, native(block.dtype), order="C" if len(block) < 8 else "K")
        if gaps is not None:
            # Any value that is not the label will do.
            np.copyto(values, labels.values[ns] == 0, where=gaps[ks, ns])
        weights, mask = (None if a is None else a[ns] for a in (labels.weights, labels.mask))
        with np.errstate(all="ignore"):
            errors, has_nan = _kernels.count_mismatches(values, labels.values[ns], weights, mask)
        has_nan = has_nan or (mask is not None and values.dtype.kind == "f")  # it cannot say
        return start + ks.start, None if has_nan and stop_at_nan else errors

    return (partial(count, *part) for part in tiles(block, tile, line // size))
