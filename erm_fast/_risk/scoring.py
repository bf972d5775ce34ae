"""The total loss of many hypotheses on one sample, a tile of the matrix at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.containers import Name
from erm_fast._inputs.exact import native, place, require_comparable
from erm_fast._inputs.predictions import open_predictions
from erm_fast._inputs.rows import Rows, SampleSize, accept_sample, check_rows, gapped_columns
from erm_fast._inputs.sources import ArraySource
from erm_fast._risk import losses as built_in
from erm_fast._risk.label_check import NOTHING_SEEN, Seen, sample_labels, warn_unless_labels
from erm_fast._risk.losses import Loss, zero_one
from erm_fast._utils import threads
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, Data

LossFunction = Callable[[Array, Array], Any]
Range = tuple[float, float] | None
#: A job gives the first hypothesis of its tile, and a row of sums for each statistic.
Job = Callable[[], tuple[int, Array | None]]

#: Bytes of predictions in one call of the kernel, and along its contiguous axis.
_KERNEL_TILE, _KERNEL_LINE = 1 << 24, 1 << 17
#: Predictions in a tile that is copied, or that goes through NumPy.
_SMALL_TILE = 1 << 16

_NAMED = {loss.name: loss for loss in vars(built_in).values() if isinstance(loss, Loss)}


class Scores(NamedTuple):
    totals: Array
    squares: Array | None  #: of the loss scaled to [0, 1], if it has a range and is not 0-1
    sample_size: SampleSize
    names: tuple[Name, ...] | None
    single: bool  #: the predictions were one-dimensional


class _ChunkScores(NamedTuple):
    sums: Array
    counts: RowCounts
    seen: Seen


def read_loss(loss: LossFunction | str) -> LossFunction:
    """The loss itself, or the built-in one of that name."""
    found = _NAMED.get(loss) if isinstance(loss, str) else loss
    if not callable(found):
        raise TypeError(
            f"loss must be one of erm_fast.losses or a function, or one of the names "
            f"{', '.join(map(repr, _NAMED))}; got {loss!r}."
        )
    return found


def score(
    y: Data,
    predictions: Data,
    name: str,
    loss: LossFunction,
    loss_range: Range,
    sample_weight: Data,
    nan_policy: str,
    n_threads: int | None,
) -> Scores:
    check_shared(nan_policy, n_threads)
    source, like, names = open_predictions(predictions, name, y, sample_weight, n_threads)
    if isinstance(source, ArraySource):
        # The tiles are threaded instead, since a matrix may be tall or wide.
        source = ArraySource(source.whole, 1)
    else:
        n_threads = 1
    sums: Array
    task = partial(_score_chunk, loss, loss_range, n_threads, name)
    sums, counts, seen = source.reduce(task, _merge)
    omit, gapped = nan_policy == "omit", []
    if names and counts.missing_x and not omit:
        positions = source.reduce(gapped_columns, lambda parts: {j for p in parts for j in p})
        gapped = [names[j] for j in sorted(positions)]
    sample_size = accept_sample(
        counts, name, omit=omit, weighted=sample_weight is not None, gapped=gapped
    )
    if np.isnan(sums).any() or (loss_range and not np.isfinite(sums).all()):
        raise ValueError("The sum of the losses overflows. Scale the losses or the weights down.")
    squares = sums[1] if len(sums) > 1 else None
    single = like.columns[0].values.ndim == 1
    warn_unless_labels(seen, source, name, names, single=single)
    return Scores(sums[0], squares, sample_size, names, single)


def _merge(parts: Sequence[_ChunkScores]) -> _ChunkScores:
    if len(parts) == 1:
        return parts[0]
    sums, counts, seen = zip(*parts, strict=True)
    with np.errstate(all="ignore"):
        return _ChunkScores(sum(sums[1:], sums[0]), RowCounts.merge(counts), Seen.merge(seen))


def _is_counted(values: Array) -> bool:
    """Whether the kernel takes this dtype, and so notices its NaNs."""
    return values.dtype.kind in "biu" or (values.dtype.kind == "f" and values.itemsize > 2)


def _score_chunk(
    loss: LossFunction, loss_range: Range, n_threads: int | None, name: str, rows: Rows
) -> _ChunkScores:
    if loss == zero_one and all(c.masked is None and _is_counted(c.values) for c in rows.columns):
        counts, used = check_rows(rows._replace(columns=()))
        if used is None and (sums := _add_up(loss, None, n_threads, name, rows, None)) is not None:
            return _ChunkScores(sums, counts, sample_labels(rows, None, sums[0]))
    counts, used = check_rows(rows)
    used = np.ones(rows.size(), bool) if used is None else used
    sums = _add_up(loss, loss_range, n_threads, name, rows, used)
    assert sums is not None
    seen = sample_labels(rows, used, sums[0]) if loss == zero_one else NOTHING_SEEN
    return _ChunkScores(sums, counts, seen)


def _add_up(
    loss: LossFunction,
    loss_range: Range,
    n_threads: int | None,
    name: str,
    rows: Rows,
    used: Array | None,
) -> Array | None:
    """Sums over the `used` rows. With None for all of them, gives None on meeting a NaN."""
    blocks, y = [np.atleast_2d(column.values) for column in rows.columns], rows.y.values
    weights = None if rows.weights is None else rows.weights.values.astype(np.float64)
    starts = np.cumsum([0, *map(len, blocks)]).tolist()
    sums = np.zeros((1 if loss == zero_one or loss_range is None else 2, starts[-1]))
    if not len(y) or not (used is None or used.any()):
        return sums
    placed: dict[Any, tuple[Array, Array | None, float]] = {}

    def jobs() -> Iterator[Job]:
        for block, start in zip(blocks, starts, strict=False):
            if loss == zero_one:
                require_comparable(y, "y", block, name)
            if loss == zero_one and _is_counted(block):
                if block.dtype not in placed:
                    placed[block.dtype] = _place_labels(y, block.dtype, weights, used)
                labels, counted, always_wrong = placed[block.dtype]
                sums[0, start : start + len(block)] += always_wrong
                yield from _count_jobs(block, start, labels, counted, used is None)
            else:
                checked = loss_range if len(sums) > 1 else None
                for ks, ns in _tiles(block, _SMALL_TILE, _SMALL_TILE):
                    masses, kept = (None if a is None else a[ns] for a in (weights, used))
                    tile = start + ks.start, block[ks, ns], y[ns], masses, kept
                    yield partial(_loss_tile, loss, checked, *tile)

    work = sum(block.nbytes for block in blocks) // (32 if loss == zero_one else 4)
    # The caller's own loss may not be safe to run in threads.
    workers = threads.thread_count(n_threads, work) if isinstance(loss, Loss) else 1
    for results in threads.stream(jobs(), workers, wave=16):
        for first, tile_sums in results:
            if tile_sums is None:
                return None
            with np.errstate(all="ignore"):
                sums[:, first : first + tile_sums.shape[-1]] += tile_sums
    return sums


def _place_labels(
    y: Array, dtype: np.dtype[Any], weights: Array | None, used: Array | None
) -> tuple[Array, Array | None, float]:
    """Labels in the predictions' dtype, row weights, and the mass that no prediction can match."""
    if used is None and y.dtype == native(dtype) and y.flags.aligned and y.flags.c_contiguous:
        return y, weights, 0.0
    labels, exact, _ = place(y, dtype)
    labels = labels if labels.flags.aligned and labels.flags.c_contiguous else labels.copy()
    if exact.all() and (used is None or used.all()):
        return labels, weights, 0.0
    mass = np.where(
        True if used is None else used, np.ones(len(y)) if weights is None else weights, 0
    )
    with np.errstate(over="ignore"):
        return labels, np.where(exact, mass, 0), float(mass[~exact].sum())


def _runs_across(block: Array) -> bool:
    """Whether the hypotheses, and not the examples, are adjacent in memory."""
    return len(block) > 1 and abs(block.strides[0]) < abs(block.strides[1])


def _tiles(block: Array, size: int, line: int) -> Iterator[tuple[slice, slice]]:
    """(hypotheses, examples) of about `size` entries, `line` at most along the adjacent axis."""
    k, n = block.shape
    inner = min(k if _runs_across(block) else n, line)
    outer = max(size // inner, 1)
    k_step, n_step = (inner, outer) if _runs_across(block) else (outer, inner)
    for i in range(0, k, k_step):
        for j in range(0, n, n_step):
            yield slice(i, i + k_step), slice(j, j + n_step)


def _count_jobs(
    block: Array, start: int, labels: Array, weights: Array | None, stop_at_nan: bool
) -> Iterator[Job]:
    size, across = block.itemsize, _runs_across(block)
    direct = block.dtype.isnative and block.flags.aligned and block.strides[not across] == size
    # A line of a few hypotheses is too short for a vector, so those are turned round.
    direct = direct and not (across and len(block) < 8)
    tile = (
        min(_KERNEL_TILE, max(block.nbytes // 16, 1 << 22)) // size if direct else _SMALL_TILE * 4
    )

    line = _KERNEL_LINE // 8 if across else _KERNEL_LINE

    def count(ks: slice, ns: slice) -> tuple[int, Array | None]:
        values = block[ks, ns]
        if not direct:
            values = np.array(values, native(block.dtype), order="C" if len(block) < 8 else "K")
        row_weights = None if weights is None else weights[ns]
        with np.errstate(all="ignore"):
            errors, has_nan = _kernels.count_mismatches(values, labels[ns], row_weights)
        return start + ks.start, None if has_nan and stop_at_nan else errors

    return (partial(count, *part) for part in _tiles(block, tile, line // size))


def _loss_tile(
    loss: LossFunction,
    loss_range: Range,
    first: int,
    h: Array,
    y: Array,
    weights: Array | None,
    used: Array | None,
) -> tuple[int, Array]:
    if used is not None and not used.all():
        h, y, weights = h[:, used], y[used], None if weights is None else weights[used]
    if not len(y):
        return first, np.zeros(len(h))
    if isinstance(loss, Loss):
        losses = np.ascontiguousarray(loss._of(y, h))
    else:
        losses = np.array([_call(loss, y, row) for row in h], np.float64)
    least, most = losses.min(), losses.max()
    if np.isnan(least):
        raise ValueError("loss returned NaN. It must give a number for every row.")
    statistics = [losses]
    if loss_range is not None:
        low, high = loss_range
        if least < low or most > high:
            raise ValueError(
                f"A loss of {float(least if least < low else most)!r} lies outside loss_range="
                f"({low:g}, {high:g}). State a range that always holds, or clip the loss."
            )
        statistics.append(((losses - low) / (high - low)) ** 2)
    with np.errstate(all="ignore"):
        sums = np.array([(s if weights is None else s * weights).sum(axis=1) for s in statistics])
    if np.isinf(sums).any() and np.isfinite([least, most]).all():
        raise ValueError("The sum of the losses overflows. Scale the losses or the weights down.")
    return first, sums


def _call(loss: LossFunction, y: Array, h: Array) -> Array:
    y, h = y.view(), h.view()
    y.flags.writeable = h.flags.writeable = False
    losses = np.asarray(loss(y, h))
    if losses.shape != y.shape or losses.dtype.kind not in "biuf":
        raise ValueError(
            f"loss must return one real number per row, of shape {y.shape}; "
            f"got shape {losses.shape} and dtype {losses.dtype}."
        )
    return losses
