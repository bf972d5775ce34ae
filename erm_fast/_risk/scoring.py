"""The total loss of many hypotheses on one sample, a tile of the matrix at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from erm_fast._inputs.columns import Column, Name
from erm_fast._inputs.exact import family_of, require_comparable
from erm_fast._inputs.predictions import Hypotheses, open_predictions
from erm_fast._inputs.rows import (
    CheckedRows,
    Rows,
    SampleSize,
    accept_sample,
    check_rows,
    gapped_columns,
)
from erm_fast._inputs.sources import ArraySource, Source
from erm_fast._risk import losses as built_in
from erm_fast._risk.label_check import NOTHING_SEEN, Seen, sample_labels, warn_unless_labels
from erm_fast._risk.losses import Loss, zero_one
from erm_fast._risk.mismatches import PlacedLabels, count_jobs, is_counted, place_labels
from erm_fast._risk.tiles import SMALL_TILE, Job, tiles
from erm_fast._utils import threads
from erm_fast._utils.arguments import check_choice, check_shared, check_within
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, Data

LossFunction = Callable[[Array, Array], Any]
Range = tuple[float, float] | None
Missing = Literal["wrong"] | None


_NAMED = {loss.name: loss for loss in vars(built_in).values() if isinstance(loss, Loss)}


class Scorer(NamedTuple):
    """How a prediction is scored."""

    loss: LossFunction
    loss_range: Range
    name: str  #: of the argument that holds the predictions
    n_threads: int | None
    #: The loss of a missing prediction. With None, its row is incomplete.
    missing_loss: float | None = None

    def check(self, rows: Rows) -> CheckedRows:
        return check_rows(rows if self.missing_loss is None else rows._replace(columns=()))


class Statistics(NamedTuple):
    """What is added up over the rows, for each hypothesis."""

    size: int
    #: From a tile's losses, the place of its rows in their chunk, and their weights.
    of_tile: Callable[[Array, slice | Array, Array | None], Array]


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
    missing: Missing = None,
) -> Scores:
    check_shared(nan_policy, n_threads)
    given = open_predictions(
        predictions, name, y, sample_weight, n_threads, as_labels=loss == zero_one
    )
    scorer = Scorer(loss, loss_range, name, n_threads, 1.0 if is_wrong(missing) else None)
    return score_all(given, scorer, nan_policy, weighted=sample_weight is not None)


def is_wrong(missing: Missing) -> bool:
    """Whether a missing prediction is to be scored, and not left to `nan_policy`."""
    if missing is not None:
        check_choice("missing", missing, ("wrong",))
    return missing is not None


def share_threads(source: Source[Rows], scorer: Scorer) -> tuple[Source[Rows], Scorer]:
    """In memory the tiles are threaded, since a matrix may be tall or wide. Dask has its own."""
    if isinstance(source, ArraySource):
        return ArraySource(source.whole, 1), scorer
    return source, scorer._replace(n_threads=1)


def score_all(given: Hypotheses, scorer: Scorer, nan_policy: str, *, weighted: bool) -> Scores:
    source, scorer = share_threads(given.source, scorer)
    names, name = given.names, scorer.name
    sums: Array
    sums, counts, seen = source.reduce(partial(_score_chunk, scorer, given.is_coded), _merge)
    omit, gapped = nan_policy == "omit", []
    if names and counts.missing_x and not omit:
        positions = source.reduce(gapped_columns, lambda parts: {j for p in parts for j in p})
        gapped = [names[j] for j in sorted(positions)]
    sample_size = accept_sample(counts, name, omit=omit, weighted=weighted, gapped=gapped)
    if np.isnan(sums).any() or (scorer.loss_range and not np.isfinite(sums).all()):
        raise ValueError("The sum of the losses overflows. Scale the losses or the weights down.")
    squares = sums[1] if len(sums) > 1 else None
    warn_unless_labels(seen, source, name, names, single=given.single)
    return Scores(sums[0], squares, sample_size, names, given.single)


def _merge(parts: Sequence[_ChunkScores]) -> _ChunkScores:
    if len(parts) == 1:
        return parts[0]
    sums, counts, seen = zip(*parts, strict=True)
    with np.errstate(all="ignore"):
        return _ChunkScores(sum(sums[1:], sums[0]), RowCounts.merge(counts), Seen.merge(seen))


def _score_chunk(scorer: Scorer, is_coded: bool, rows: Rows) -> _ChunkScores:
    counts_errors, sums = scorer.loss == zero_one, None
    if counts_errors and all(c.masked is None and is_counted(c.values) for c in rows.columns):
        # The kernel notices NaN as it goes, which spares a pass.
        counts, used = check_rows(rows._replace(columns=()))
        if used is None:
            sums = _add_up(scorer, rows, None, None, stop_at_nan=scorer.missing_loss is None)
    if sums is None:
        counts, used = scorer.check(rows)
        sums = add_up(scorer, rows, used)
    seen = sample_labels(rows, used, sums[0]) if counts_errors and not is_coded else NOTHING_SEEN
    return _ChunkScores(sums, counts, seen)


def add_up(
    scorer: Scorer, rows: Rows, used: Array | None, statistics: Statistics | None = None
) -> Array:
    """Sums over the `used` rows, or all: of `statistics`, or else as `Scores` needs them."""
    sums = _add_up(scorer, rows, used, statistics, stop_at_nan=False)
    assert sums is not None
    return sums


def _add_up(
    scorer: Scorer,
    rows: Rows,
    used: Array | None,
    statistics: Statistics | None,
    *,
    stop_at_nan: bool,
) -> Array | None:
    loss, y = scorer.loss, rows.y.values
    by_kernel = loss == zero_one and statistics is None
    if statistics is None:
        loss_range = None if loss == zero_one else scorer.loss_range
        statistics = Statistics(1 if loss_range is None else 2, partial(_moments, loss_range))
    blocks = [_as_matrix(scorer, column) for column in rows.columns]
    weights = None if rows.weights is None else rows.weights.values.astype(np.float64)
    starts = np.cumsum([0, *(len(block.values) for block in blocks)]).tolist()
    sums = np.zeros((statistics.size, starts[-1]))
    if not len(y) or not (used is None or used.any()):
        return sums
    placed: dict[Any, PlacedLabels] = {}

    def jobs() -> Iterator[Job]:
        for block, start in zip(blocks, starts, strict=False):
            values = block.values
            # A column with nothing in it has no kind of value.
            is_blank = family_of(values) != family_of(y) and _is_blank(scorer, block)
            if loss == zero_one and not is_blank:
                require_comparable(y, "y", values, scorer.name)
            if by_kernel and is_counted(values) and not is_blank:
                if values.dtype not in placed:
                    placed[values.dtype] = place_labels(y, values.dtype, weights, used)
                sums[0, start : start + len(values)] += placed[values.dtype].always_wrong
                yield from count_jobs(block, start, placed[values.dtype], stop_at_nan)
                continue
            for ks, ns in tiles(values, SMALL_TILE, SMALL_TILE):
                kept = ns if used is None or used[ns].all() else ns.start + np.flatnonzero(used[ns])
                h = Column(values[ks], None if block.masked is None else block.masked[ks])
                yield partial(_loss_tile, scorer, statistics, start + ks.start, h, y, weights, kept)

    work = sum(block.values.nbytes for block in blocks) // (32 if by_kernel else 4)
    # The caller's own loss may not be safe to run in threads.
    workers = threads.thread_count(scorer.n_threads, work) if isinstance(loss, Loss) else 1
    for results in threads.stream(jobs(), workers, wave=16):
        for first, tile_sums in results:
            if tile_sums is None:
                return None
            with np.errstate(all="ignore"):
                sums[:, first : first + tile_sums.shape[-1]] += tile_sums
    return sums


def _as_matrix(scorer: Scorer, column: Column) -> Column:
    """Of shape (k, n), with a mask only if rows that are used may have gaps."""
    masked = None if scorer.missing_loss is None else column.masked
    return Column(np.atleast_2d(column.values), None if masked is None else np.atleast_2d(masked))


def _is_blank(scorer: Scorer, block: Column) -> bool:
    gaps = None if scorer.missing_loss is None else block.missing()
    return gaps is not None and bool(gaps.all())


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
    gaps = None if scorer.missing_loss is None else h.missing()
    if gaps is None:
        losses = _apply(scorer.loss, y, h.values)
    else:
        losses = np.full(gaps.shape, scorer.missing_loss)
        for row, values, present in zip(losses, h.values, ~gaps, strict=True):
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
