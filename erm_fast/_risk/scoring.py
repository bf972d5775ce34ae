"""The total loss of many hypotheses on one sample, a tile of the matrix at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.predictions import Hypotheses
from erm_fast._inputs.rows import Rows, SampleSize, check_rows
from erm_fast._risk import losses as built_in
from erm_fast._risk.losses import Loss, zero_one
from erm_fast._risk.mismatches import count_wrong
from erm_fast._risk.tiles import SMALL_TILE, tiles
from erm_fast._utils import threads
from erm_fast._utils.arguments import check_choice, check_within
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, make

LossFunction = Callable[[Array, Array], Any]
Range = tuple[float, float] | None
Missing = Literal["wrong"] | None


_NAMED = {loss.name: loss for loss in vars(built_in).values() if isinstance(loss, Loss)}


class Scorer(NamedTuple):
    """How a prediction is scored."""

    loss: LossFunction
    loss_range: Range
    n_threads: int | None
    #: The loss of a missing prediction. With None, its row is incomplete.
    missing_loss: float | None = None


class Statistics(NamedTuple):
    """What is added up over the rows, for each hypothesis."""

    size: int
    #: From a tile's losses, the place of its rows in their chunk, and their weights.
    of_tile: Callable[[Array, slice | Array, Array | None], Array]


class Scores(NamedTuple):
    totals: Array
    squares: Array | None  #: of the loss scaled to [0, 1], if it has a range and is not 0-1
    sample_size: SampleSize


class _ChunkScores(NamedTuple):
    sums: Array
    counts: RowCounts


def read_loss(loss: LossFunction | str) -> LossFunction:
    """The loss itself, or the built-in one of that name."""
    found = _NAMED.get(loss) if isinstance(loss, str) else loss
    if not callable(found):
        raise TypeError(
            f"loss must be one of erm_fast.losses or a function, or one of the names "
            f"{', '.join(map(repr, _NAMED))}; got {loss!r}."
        )
    return found


def is_wrong(missing: Missing) -> bool:
    """Whether a missing prediction is to be scored, and not left to `nan_policy`."""
    if missing is not None:
        check_choice("missing", missing, ("wrong",))
    return missing is not None


def score_all(given: Hypotheses, scorer: Scorer) -> Scores:
    if scorer.loss is zero_one or scorer.loss == zero_one:
        errors, size = count_wrong(given, scorer.missing_loss is not None)
        return make(Scores, (errors, None, size))
    sums, counts = given.total(partial(_score_chunk, scorer), _merge)
    size = given.judge(counts)
    if np.isnan(sums).any() or (scorer.loss_range and not np.isfinite(sums).all()):
        raise ValueError("The sum of the losses overflows. Scale the losses or the weights down.")
    return Scores(sums[0], sums[1] if len(sums) > 1 else None, size)


def _merge(parts: Sequence[_ChunkScores]) -> _ChunkScores:
    sums, counts = zip(*parts, strict=True)
    with np.errstate(all="ignore"):
        return _ChunkScores(sum(sums[1:], sums[0]), RowCounts.merge(counts))


def _score_chunk(scorer: Scorer, rows: Rows) -> _ChunkScores:
    counts, used = check_rows(rows, scorer.missing_loss is None)
    return _ChunkScores(add_up(scorer, rows, used), counts)


def add_up(
    scorer: Scorer, rows: Rows, used: Array | None, statistics: Statistics | None = None
) -> Array:
    """Sums over the `used` rows, or all: of `statistics`, or else as `Scores` needs them."""
    blocks, y, loss_range = rows.columns, rows.y.values, scorer.loss_range
    statistics = statistics or Statistics(2 if loss_range else 1, partial(_moments, loss_range))
    weights = None if rows.weights is None else rows.weights.values.astype(np.float64)
    sums = np.zeros((statistics.size, sum(len(block.values) for block in blocks)))
    if not len(y) or not (used is None or used.any()):
        return sums

    def jobs() -> Iterator[Callable[[], tuple[int, Array]]]:
        start = 0
        for block in blocks:
            values, masked = block.values, block.masked
            for ks, ns in tiles(values, SMALL_TILE, SMALL_TILE):
                kept = ns if used is None or used[ns].all() else ns.start + np.flatnonzero(used[ns])
                h = Column(values[ks], None if masked is None else masked[ks])
                yield partial(_loss_tile, scorer, statistics, start + ks.start, h, y, weights, kept)
            start += len(values)

    work = sum(block.values.nbytes for block in blocks) // 4
    # The caller's own loss may not be safe to run in threads.
    workers = threads.thread_count(scorer.n_threads, work) if isinstance(scorer.loss, Loss) else 1
    for results in threads.stream(jobs(), workers, wave=16):
        for first, tile_sums in results:
            with np.errstate(all="ignore"):
                sums[:, first : first + tile_sums.shape[-1]] += tile_sums
    return sums


def _loss_tile(
    scorer: Scorer,
    statistics: Statistics,
    first: int,
    h: Column,
    y: Array,
    weights: Array | None,
    kept: slice | Array,
) -> tuple[int, Array]:
    if not len(y := y[kept]):
        return first, np.zeros(len(h.values))
    losses = losses_of(scorer, y, h.part(kept))
    return first, statistics.of_tile(losses, kept, None if weights is None else weights[kept])


def losses_of(scorer: Scorer, y: Array, h: Column) -> Array:
    """The (k, n) losses of k hypotheses, checked against their range."""
    missing = None if scorer.missing_loss is None else h.missing()
    if missing is None:
        losses = _apply(scorer.loss, y, h.values)
    else:
        losses = np.full(missing.shape, scorer.missing_loss)
        for row, values, present in zip(losses, h.values, ~missing, strict=True):
            if present.any():
                row[present] = _apply(scorer.loss, y[present], values[None, present])[0]
    least, most = losses.min(), losses.max()
    if np.isnan(least):
        raise ValueError("loss returned NaN. It must give a number for every row.")
    if scorer.loss_range:
        check_within(least, most, scorer.loss_range)
    return losses


def _apply(loss: LossFunction, y: Array, h: Array) -> Array:
    if isinstance(loss, Loss):
        return np.ascontiguousarray(loss._of(y, h))
    return np.array([_call(loss, y, row) for row in h], np.float64)


def _moments(loss_range: Range, losses: Array, _: slice | Array, weights: Array | None) -> Array:
    terms = [losses]
    if loss_range is not None:
        low, high = loss_range
        terms.append(((losses - low) / (high - low)) ** 2)
    with np.errstate(all="ignore"):
        sums = np.array([(t if weights is None else t * weights).sum(axis=1) for t in terms])
    if np.isinf(sums).any() and np.isfinite(losses).all():
        raise ValueError("The sum of the losses overflows. Scale the losses or the weights down.")
    return sums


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
