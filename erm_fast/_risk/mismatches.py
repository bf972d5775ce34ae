"""Counts the wrong labels in a matrix of predictions, with the kernel."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.predictions import Hypotheses
from erm_fast._inputs.rows import Rows, SampleSize, check_rows
from erm_fast._kernels import count_mismatches, counts_in_place, find_suspects
from erm_fast._risk.label_check import check_labels
from erm_fast._risk.tiles import SMALL_TILE, runs_across, tiles
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import Mismatches, RowCounts
from erm_fast._utils.types import NUMBERS, Array, make
from erm_fast._values.exact import native, place

#: Bytes of predictions in one call of the kernel, and along its contiguous axis.
_KERNEL_TILE, _KERNEL_LINE = 1 << 24, 1 << 17
#: Predictions in a tile that may have to be copied.
_COPIED_TILE = 4 * SMALL_TILE
_INTEGERS = frozenset(dtype for dtype in NUMBERS if dtype.kind != "f")


class _Counted(NamedTuple):
    errors: Array
    counts: RowCounts
    suspects: list[int]  #: the hypotheses that may hold something other than y's labels


def count_wrong(sample: Hypotheses, missing_is_wrong: bool) -> tuple[Array, SampleSize]:
    """The errors of each hypothesis: int64, or float64 with weights."""
    if (errors := _count_at_once(sample)) is not None:
        return errors, make(SampleSize, (len(sample.rows.y.values), 0, None, True))
    task = partial(_count_chunk, missing_is_wrong, sample.has_labels, sample.n_threads)
    errors, counts, suspects = sample.total(task, _merge)
    size = sample.judge(counts)
    if suspects:
        check_labels(sample, sorted(set(suspects)), missing_is_wrong)
    return errors, size


def _count_at_once(sample: Hypotheses) -> Array | None:
    """One small matrix needs no chunks or jobs. None if it is more, or the kernels see a fault."""
    rows = sample.rows
    blocks, y = rows.columns, rows.y
    if sample.weighted or len(blocks) > 1 or sample.lazy is not None:
        return None
    values, labels = blocks[0].values, y.values
    dtype = labels.dtype
    if values.dtype is not dtype or dtype not in _INTEGERS or not 0 < values.size <= _COPIED_TILE:
        return None
    if blocks[0].masked is not None or y.masked is not None:
        return None
    errors, is_irregular = count_mismatches(values, labels, None)
    return None if find_suspects(values, labels, 0, y.scale is None, is_irregular) else errors


def _merge(parts: Sequence[_Counted]) -> _Counted:
    errors, counts, suspects = zip(*parts, strict=True)
    with np.errstate(all="ignore"):
        total = sum(errors[1:], errors[0])
    return _Counted(total, RowCounts.merge(counts), [*set().union(*suspects)])


def _count_chunk(missing_is_wrong: bool, has_labels: bool, n_threads: Any, rows: Rows) -> _Counted:
    # The kernel notices NaN as it goes, which spares a pass. It cannot see other missing values.
    is_checked = False
    for block in () if missing_is_wrong else rows.columns:
        is_checked |= block.masked is not None or block.values.dtype.kind in "Mm"
    counts, used = check_rows(rows, is_checked)
    errors, is_irregular = total_mismatches(rows, used, missing_is_wrong, n_threads)
    if is_irregular and not (is_checked or missing_is_wrong):
        counts, used = check_rows(rows)
        if counts.missing_x:
            errors = total_mismatches(rows, used, False, n_threads)[0]
    suspects: list[int] = []
    y, first = rows.y, 0
    for block in rows.columns if has_labels and y.values.dtype.kind not in "Mm" else ():
        if block.values.dtype.kind != "b" or y.values.dtype.kind != "b":
            as_numbers = y.scale is None
            suspects += find_suspects(block.values, y.values, first, as_numbers, is_irregular)
        first += len(block.values)
    return _Counted(errors, counts, suspects)


class _Labels(NamedTuple):
    """y as the kernel takes it, for predictions of one dtype."""

    values: Array
    weights: Array | None
    mask: Array | None  #: of the rows that count, if they have no weights
    always_wrong: float  #: the mass of the labels that no prediction can match


def total_mismatches(
    rows: Rows, used: Array | None, missing_is_wrong: bool, n_threads: int | None
) -> Mismatches:
    """Over the `used` rows, or all."""
    blocks, y, given = rows
    weights = None if given is None else given.values.astype(np.float64)
    if len(blocks) == 1 and 0 < (values := blocks[0].values).size <= _COPIED_TILE:
        labels = _place(y.values, values.dtype, weights, used)
        return _count(values, blocks[0].masked if missing_is_wrong else None, labels)
    errors = np.zeros(sum(len(b.values) for b in blocks), np.int64 if weights is None else float)
    is_irregular = False

    def jobs() -> Iterator[Callable[[], tuple[int, Mismatches]]]:
        placed, first = dict[Any, _Labels](), 0
        for block in blocks if y.n_rows else ():
            if (dtype := block.values.dtype) not in placed:
                placed[dtype] = _place(y.values, dtype, weights, used)
            yield from _jobs(block, first, placed[dtype], missing_is_wrong)
            first += len(block.values)

    workers = threads.thread_count(n_threads, sum(b.values.nbytes for b in blocks) // 32)
    with np.errstate(all="ignore"):
        for results in threads.stream(jobs(), workers, wave=16):
            for start, (found, is_odd) in results:
                errors[start : start + len(found)] += found
                is_irregular |= is_odd
    return errors, is_irregular


def _place(y: Array, dtype: np.dtype[Any], weights: Array | None, used: Array | None) -> _Labels:
    always_wrong: Any = 0
    if dtype.char == "e":
        dtype = np.dtype(np.float32)
    if y.dtype != dtype or not dtype.isnative:
        y, exact, _ = place(y, native(dtype))
        if not exact.all():
            lost = ~exact if used is None else used & ~exact
            with np.errstate(over="ignore"):
                always_wrong = lost.sum() if weights is None else weights[lost].sum()
            used = exact if used is None else used & exact
    if used is None:
        return _Labels(y, weights, None, always_wrong)
    if weights is None:
        return _Labels(y, None, used.astype(f"u{dtype.itemsize}"), always_wrong)
    return _Labels(y, np.where(used, weights, 0), None, always_wrong)


def _count(values: Array, masked: Array | None, labels: _Labels) -> Mismatches:
    y, weights, mask, always_wrong = labels
    if masked is not None:
        # Any value that is not the label will do.
        values = np.where(masked, (y.view(f"u{y.itemsize}") == 0).astype(y.dtype), values)
    errors, is_irregular = count_mismatches(values, y, weights, mask)
    if always_wrong:
        with np.errstate(over="ignore"):
            errors[:] += always_wrong
    return errors, is_irregular


def _jobs(
    column: Column, first: int, labels: _Labels, missing_is_wrong: bool
) -> Iterator[Callable[[], tuple[int, Mismatches]]]:
    block, masked = column.values, column.masked if missing_is_wrong else None
    size, across = block.itemsize, runs_across(block)
    direct = masked is None and counts_in_place(block, labels.weights is labels.mask is None)
    tile = min(_KERNEL_TILE, max(block.nbytes // 16, 1 << 22)) // size if direct else _COPIED_TILE
    # Short lines keep the labels in the cache for the next hypothesis.
    line = _KERNEL_LINE // 8 if across else _KERNEL_LINE if len(block) > 1 else tile * size

    def count(ks: slice, ns: slice) -> tuple[int, Mismatches]:
        weights, mask = (None if a is None else a[ns] for a in (labels.weights, labels.mask))
        part = _Labels(labels.values[ns], weights, mask, 0 if ns.start else labels.always_wrong)
        hidden = None if masked is None else masked[ks, ns]
        return first + ks.start, _count(block[ks, ns], hidden, part)

    return (partial(count, *part) for part in tiles(block, tile, line // size))
