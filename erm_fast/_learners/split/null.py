"""What a cut's statistic would be if x had nothing to do with the outcome."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._kernels import SHUFFLE_BATCH, Shuffles, least_rows
from erm_fast._learners.split.scores import MAX_COUNTED, Scored, require_countable
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.record import require
from erm_fast._utils import threads
from erm_fast._utils.arguments import check_flag, read_integer
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array

REPEATS, MAX_REPEATS = 9999, 10**7
_NO_INTEGERS = np.zeros(0, np.uint8)


class Shuffling(NamedTuple):
    repeats: int
    seed: int  #: of 64 well-mixed bits
    progress: bool
    n_threads: int | None

    def parts(self, n: int, workers: int = 1) -> Iterator[tuple[int, int]]:
        """Ranges of the shuffles of n rows, each of whole batches and soon done."""
        for part in threads.split(-(-self.repeats // SHUFFLE_BATCH), workers, n * SHUFFLE_BATCH):
            yield part.start * SHUFFLE_BATCH, min(part.stop * SHUFFLE_BATCH, self.repeats)


def read_shuffling(repeats: Any, seed: Any, progress: bool, n_threads: Any) -> Shuffling:
    check_flag("progress", progress)
    seeds = np.random.SeedSequence(read_integer("seed", seed, least=0))
    return Shuffling(
        read_integer("repeats", repeats, least=1, most=MAX_REPEATS),
        int(seeds.generate_state(1, np.uint64)[0]),
        progress,
        None if n_threads is None else read_integer("n_threads", n_threads, least=1),
    )


def tie_level(statistic: Any) -> Any:
    """A shuffle this high counts as reaching the statistic, so that rounding breaks no tie."""
    return statistic * (1 - 1e-9) - 1e-12


class Null(NamedTuple):
    """All that shuffles need, in a form that no order of the rows changes.

    It is empty for weights that do not count rows, or count too many.
    """

    scores: Array  #: distinct, and rising
    counts: Array  #: of the rows with each score
    cuts: Array  #: the rows below each cut that was searched; empty if ties rule out none

    def size(self) -> int:
        return int(self.counts.sum())

    def standardised(self) -> Array:
        """The distinct scores, scaled so that the rows have mean 0 and variance 1."""
        shifted = (self.scores - self.scores[0]) / (self.scores[-1] - self.scores[0])
        centred = shifted - np.average(shifted, weights=self.counts)
        return centred / np.sqrt(np.average(centred**2, weights=self.counts))

    def searched(self, min_share: float) -> Array:
        """The rows below each cut."""
        if len(self.cuts):
            return self.cuts.astype(np.int64)
        least = int(least_rows(min_share, self.size()))
        return np.arange(least, self.size() - least + 1)

    def shuffles(self, min_share: float, seed: int) -> partial[Shuffles]:
        """Makes a kernel, of which each thread needs its own."""
        n, cuts = self.size(), self.searched(min_share)
        # Its length does not depend on the ties, so that a seed gives all columns one shuffle.
        factors = np.zeros(n - int(least_rows(min_share, n)))
        factors[cuts - 1] = np.sqrt((n - 1) / (cuts * (n - cuts)))
        return partial(Shuffles, np.repeat(self.standardised(), self.counts), factors, seed)

    def maxima(self, min_share: float, shuffling: Shuffling) -> Array:
        """The greatest statistic of each shuffle."""
        make, n = self.shuffles(min_share, shuffling.seed), self.size()
        workers = threads.thread_count(shuffling.n_threads, n * shuffling.repeats)
        jobs = (partial(_maxima, make, *part) for part in shuffling.parts(n, workers))
        found: list[Array] = []
        with progress_line(shuffling.progress, "Shuffles", shuffling.repeats) as advance:
            for wave in threads.stream(jobs, workers, 4 * workers):
                found += wave
                advance(sum(map(len, wave)))
        return np.concatenate(found)

    def check(self, total: float | None, min_share: float) -> None:
        """`total` is the rows that it must count, or None if it must be empty."""
        scores, counts, cuts = self
        require(scores.dtype == float and len(scores) == len(counts), "its scores are wrong")
        require(counts.dtype.kind == cuts.dtype.kind == "u", "its counts are wrong")
        if total is None:
            require(not len(scores) and not len(cuts), "it cannot have scores")
            return
        rising = len(scores) > 1 and np.isfinite(scores).all() and (np.diff(scores) > 0).all()
        require(rising, "its scores are out of order")
        require(counts.min() > 0 and counts.sum(dtype=float) == total, "its counts are wrong")
        least = least_rows(min_share, total)
        steps = np.diff(np.r_[least - 1, cuts.astype(float), total - least + 1])
        require((steps > 0).all(), "its cuts are wrong")


NO_NULL = Null(np.zeros(0), _NO_INTEGERS, _NO_INTEGERS)


def _maxima(make: partial[Shuffles], start: int, stop: int) -> Array:
    return make().maxima(start, stop)


def pvalue_of(statistic: float, maxima: Array) -> float:
    return (1 + int(np.count_nonzero(maxima >= tie_level(statistic)))) / (1 + len(maxima))


def counted_rows(n: int, total_weight: float | None, whole: bool) -> float | None:
    """How many rows a `Null` holds, or None if it is empty."""
    if total_weight is None:
        return n
    return total_weight if whole and total_weight <= MAX_COUNTED else None


def require_counts(total_weight: float | None, whole: bool, weights_are_counts: bool) -> None:
    """Shuffles are valid only for independent rows."""
    check_flag("weights_are_counts", weights_are_counts)
    if total_weight is None:
        if weights_are_counts:
            raise ValueError("weights_are_counts has no effect without sample_weight.")
    elif not (weights_are_counts and whole):
        raise NotCertifiable(
            "A p-value shuffles independent rows, so each sample_weight must be a whole number "
            "that counts them. If it is, pass weights_are_counts=True."
        )
    else:
        require_countable(total_weight)


def narrowest(integers: Array) -> Array:
    return integers.astype(np.min_scalar_type(int(integers.max(initial=0))))


def score_null(scored: Scored) -> Null:
    """That of a column with no ties."""
    if scored.weights is None:
        scores, counts = np.unique(scored.scores, return_counts=True)
    elif counted_rows(0, scored.weights.sum(), scored.whole) is None:
        return NO_NULL
    else:
        scores, places = np.unique(scored.scores, return_inverse=True)
        counts = np.bincount(places, scored.weights)
    return Null(scores + 0.0, narrowest(counts), _NO_INTEGERS)


def allowed_cuts(x: Array, weights: Array | None, min_share: float) -> tuple[Array, Array]:
    """The `Null.cuts` of each row of a (k, n) array, end to end, and how many each has."""
    if weights is None:
        total, rising = x.shape[1], np.sort(x)
        below = np.arange(1, total, dtype=np.min_scalar_type(total))
    else:
        total, order = int(weights.sum()), x.argsort()
        rising, below = np.take_along_axis(x, order, 1), weights[order].cumsum(1)[:, :-1]
    least = int(least_rows(min_share, total))
    is_cut = (rising[:, 1:] != rising[:, :-1]) & ((below >= least) & (below <= total - least))
    sizes = np.count_nonzero(is_cut, axis=1)
    has_all = sizes == total - 2 * least + 1
    is_cut[has_all], sizes[has_all] = False, 0
    return narrowest(np.broadcast_to(below, is_cut.shape)[is_cut]), sizes


def null_of(x: Array, scored: Scored, min_share: float) -> Null:
    if (null := score_null(scored)) is NO_NULL:
        return null
    return null._replace(cuts=allowed_cuts(x[None], scored.weights, min_share)[0])


class DeferredNull:
    """Sorting costs more than the search, so it waits until a p-value or a record needs it."""

    def __init__(self, x: Array, scored: Scored, min_share: float) -> None:
        self._arguments = x, scored, min_share

    @cached_property
    def null(self) -> Null:
        return null_of(*self._arguments)
