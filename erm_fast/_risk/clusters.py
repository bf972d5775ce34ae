"""Scores many hypotheses by each cluster's mean loss."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.column import Column
from erm_fast._inputs.predictions import Hypotheses
from erm_fast._inputs.rows import SampleSize, check_rows, hypothesis
from erm_fast._risk.label_check import check_labels
from erm_fast._risk.losses import Loss, zero_one
from erm_fast._risk.mismatches import count_wrong
from erm_fast._risk.pairing import Pairing, compare_tile, weigh_evidence
from erm_fast._risk.scoring import Range, Scorer, Scores, losses_of
from erm_fast._risk.tiles import SMALL_TILE, tiles
from erm_fast._utils import threads
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import differ, place
from erm_fast.bounds._finite import paired_bets

#: The hypotheses that the kernel counts at once: if each is a line, and if a row's are adjacent.
_LANES, _MAX_ACROSS = 64, 1024
#: Predictions in a job, the most that its flags may take, and the most means that it may hold.
_JOB, _MAX_FLAGS, _MAX_MEANS = 1 << 23, 1 << 28, 1 << 22
_OVERFLOW = "The sum of the losses overflows. Scale the losses or the weights down."


class ByCluster:
    """A sample of hypotheses whose rows come in `count` clusters."""

    def __init__(
        self, given: Hypotheses, scorer: Scorer, loss_range: Range, clusters: Data
    ) -> None:
        # Without "omit" a missing prediction is refused, so it cannot empty a cluster.
        given.needs_x = given.omit and scorer.missing_loss is None
        numbers = given.read_clusters(clusters)
        self.sample_size = _accept(given, scorer)
        self.scorer, self.loss_range, self.rows = scorer, loss_range, given.whole()
        self.used = numbers >= 0
        kept = slice(None) if self.sample_size.n == len(numbers) else self.used
        weights = self.rows.weights
        self.weights = None if weights is None else weights.values.astype(np.float64)
        masses = np.bincount(numbers[kept], None if self.weights is None else self.weights[kept])
        by_size = masses.argsort(kind="stable")
        self.masses, self.count = masses[by_size], len(masses)
        ranks = np.append(by_size.argsort(), -1).astype(np.int32)
        self.clustered = _kernels.ClusteredRows(ranks.take(numbers), self.count)
        self.counts_errors = scorer.loss == zero_one and weights is None
        dtypes = {block.values.dtype for block in self.rows.columns} if self.counts_errors else ()
        self.labels = {dtype: self._labels_as(dtype) for dtype in dtypes}

    def scores(self) -> Scores:
        """Sums over the clusters: of the means, and of the squares of the scaled means."""
        if self.counts_errors:
            sums = self._over_batches(partial(self._count, each=False), holds_means=False)
        else:
            sums = self._over_batches(self._moments)
        if np.isnan(sums).any():
            raise ValueError(_OVERFLOW)
        return Scores(sums[0], sums[1] if self.loss_range else None, self.sample_size)

    def means_of(self, index: int) -> Array:
        return np.asarray(self._means([hypothesis(self.rows, index)])[0])

    def pair(self, least: Array) -> Pairing:
        """Sets each hypothesis against the best, whose means are `least`, cluster by cluster."""
        bets = paired_bets(self.count) if self.loss_range else np.zeros(0)
        compare = partial(compare_tile, least, self.loss_range or (0, 1), bets)
        sums = self._over_batches(lambda batch: compare(self._means(batch), slice(None), None))
        return weigh_evidence(sums, self.count)

    def _over_batches(
        self, task: Callable[[list[Column]], Array], holds_means: bool = True
    ) -> Array:
        """Joins the task's results, whose last axis is the hypothesis."""
        blocks, n = self.rows.columns, self.rows.size()
        work = sum(block.values.nbytes for block in blocks) // (32 if self.counts_errors else 4)
        # The caller's own loss may not be safe to run in threads.
        is_safe = isinstance(self.scorer.loss, Loss)
        workers = threads.thread_count(self.scorer.n_threads, work) if is_safe else 1
        if not self.counts_errors:
            step = max(_JOB // n // 8, 8)
        elif not holds_means and len(blocks) == 1 and blocks[0].values.strides[0] == 1:
            # A row's predictions are adjacent, and a narrow batch would waste most of each read.
            step = min(-(-len(blocks[0].values) // (workers * _LANES)) * _LANES, _MAX_ACROSS)
        else:
            step = max(_JOB // n // _LANES, 1) * _LANES
        step = max(min(step, _MAX_FLAGS // n, _MAX_MEANS // self.count if holds_means else step), 1)
        jobs = (partial(task, batch) for batch in _batches(blocks, step))
        return np.hstack([part for wave in threads.stream(jobs, workers, 16) for part in wave])

    def _moments(self, batch: list[Column]) -> Array:
        means, (low, high) = self._means(batch), self.loss_range or (0, 1)
        with np.errstate(all="ignore"):
            return np.array([means.sum(1), (((means - low) / (high - low)) ** 2).sum(1)])

    def _means(self, batch: list[Column]) -> Array:
        """Of shape (hypotheses, clusters)."""
        if self.counts_errors:
            return self._count(batch, each=True)
        sums = np.vstack([self._sum_losses(block) for block in batch])
        if self.loss_range is None:
            return np.asarray(sums / self.masses)
        if not np.isfinite(sums).all():
            raise ValueError(_OVERFLOW)
        return np.asarray(np.clip(sums / self.masses, *self.loss_range))

    def _sum_losses(self, block: Column) -> Array:
        sums = np.zeros((len(block.values), self.count))
        for ks, ns in tiles(block.values, SMALL_TILE, SMALL_TILE):
            if not len(rows := ns.start + np.flatnonzero(self.used[ns])):
                continue
            kept = ns if len(rows) == len(self.used[ns]) else rows
            losses = losses_of(self.scorer, self.rows.y.values[kept], _some(block, ks).part(kept))
            if self.weights is not None:
                with np.errstate(all="ignore"):
                    losses = losses * self.weights[kept]
            self.clustered.add_losses(np.require(losses, None, ["C", "A"]), rows, sums[ks])
        return sums

    def _labels_as(self, dtype: np.dtype[Any]) -> Array:
        """y in the predictions' dtype, if that holds it."""
        y = self.rows.y.values
        if y.dtype == dtype or y.dtype.kind not in "biu" or dtype.kind not in "biuf":
            return y
        placed = place(y, dtype)
        return placed.ceiling if placed.exact.all() else y

    def _count(self, batch: list[Column], each: bool) -> Array:
        y = self.labels[batch[0].values.dtype]
        if y.itemsize == 1 and all(b.values.dtype == y.dtype and b.masked is None for b in batch):
            return self.clustered.count_errors([block.values for block in batch], y, each)
        flags = []
        for block in batch:
            wrong = differ(self.labels[block.values.dtype], block.values)
            flags.append(wrong if block.masked is None else wrong | block.masked)
        return self.clustered.count_errors(flags, np.zeros(len(y), bool), each)


def _accept(given: Hypotheses, scorer: Scorer) -> SampleSize:
    """Refuse what the same call would without clusters."""
    blocks, y, weights = given.rows
    missing_is_wrong, are_labels = scorer.missing_loss is not None, scorer.loss == zero_one
    if are_labels and (
        weights is not None or any(b.values.dtype.kind not in "biu" for b in blocks)
    ):
        return count_wrong(given, missing_is_wrong)[1]
    # Integers hold no NaN and no fraction, so they can be checked without a count.
    size = given.judge(check_rows(given.rows, not missing_is_wrong).counts)
    suspects, first = list[int](), 0
    for block in blocks if are_labels and given.has_labels else ():
        if block.values.dtype.kind != "b" or y.values.dtype.kind != "b":
            suspects += _kernels.find_suspects(block.values, y.values, first, y.scale is None, True)
        first += len(block.values)
    if suspects:
        check_labels(given, sorted(set(suspects)), missing_is_wrong)
    return size


def _some(block: Column, ks: slice) -> Column:
    return Column(block.values[ks], None if block.masked is None else block.masked[ks])


def _batches(blocks: Sequence[Column], step: int) -> Iterator[list[Column]]:
    """The hypotheses in order, at most `step` at a time."""
    batch, size = list[Column](), 0
    for block in blocks:
        for start in range(0, len(block.values), step):
            part = _some(block, slice(start, start + step))
            if size + len(part.values) > step:
                yield batch
                batch, size = [], 0
            batch.append(part)
            size += len(part.values)
    yield batch
