"""Runs the compiled search on many columns or groups, with whole ones to each thread."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.groups import Groups
from erm_fast._kernels import FOUND, Outcome
from erm_fast._risk.objectives import ERROR_RATE, Objective
from erm_fast._search import every_cut
from erm_fast._search.batches import Batch, batches
from erm_fast._search.goals import goal_of
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import Goal
from erm_fast._utils.progress import progress_line
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import Array, Direction
from erm_fast._values.scales import Scale

MAX_ROWS = 2**31 - 2
#: A search costs about as much as this many more rows.
_OVERHEAD = 600


#: Sees rows while they are at hand: the place of their first entry, their `Batch`, where each
#: entry's rows start in its column, and what was found. Threads call it in any order.
Inspector: TypeAlias = Callable[[int, Batch, Array, Array], None]


class Searched(NamedTuple):
    found: Array  #: of dtype FOUND, an entry a column or group
    dtypes: list[np.dtype[Any]]
    scales: list[Scale | None]


def search_table(
    sample: BinarySample,
    objective: Objective,
    direction: Direction,
    *,
    best_only: bool = False,
    progress: bool = False,
    inspect: Inspector | None = None,
) -> Searched:
    """With `best_only`, columns that cannot tie with the best may be left as BEATEN."""
    n, width, n_threads = sample.rows.size(), len(sample.rows.columns), sample.n_threads
    if not n:
        sample.explain()
    check_rows_fit(n)
    result = Searched(np.empty(width, FOUND), [], [])
    goal = _kernel_goal(objective, direction, sample.weighted)
    # The caller's own objective may not be safe to run in threads.
    workers = threads.thread_count(n_threads, width * (n + _OVERHEAD)) if objective._prunes else 1

    def search(batch: Batch, first: int) -> bool:
        x, y, weights, pair, _ = batch
        out = result.found[first : first + len(x)]
        if not _kernels.search_columns(x, y, weights, pair, goal, out, best_only):
            return False
        for j in range(0 if objective._prunes else len(x)):
            chunk = Chunk([x[j]], y if y.ndim == 1 else y[j], weights, pair)
            every_cut.rescore(chunk, objective, direction, out[j : j + 1])
        if inspect:
            inspect(first, batch, np.array([0, n], np.int64), out)
        advance(len(x))
        return True

    def jobs() -> Iterator[Callable[[], bool]]:
        for batch in batches(sample):
            first, count = len(result.dtypes), len(batch.x)
            result.dtypes.extend([batch.x.dtype] * count)
            result.scales.extend([batch.scale] * count)
            for part in threads.split(count, workers if count == width else 1, n + _OVERHEAD):
                yield partial(search, batch.part(part), first + part.start)

    with progress_line(progress, "Columns", width) as advance:
        for valid in threads.stream(jobs(), workers, wave=2 * workers):
            if not all(valid):
                sample.explain()
    if not sample.omit and result.found["incomplete"].any():
        sample.explain()
    _require_settled(result.found)
    return result


def search_groups(
    chunk: Chunk,
    groups: Groups,
    objective: Objective,
    direction: Direction,
    n_threads: int | None,
    progress: bool,
    inspect: Inspector,
) -> Array:
    """An array of FOUND, for a sample that has been checked. It makes one copy of the rows."""
    count = groups.size()
    places, starts = _kernels.order_groups(groups.codes, groups.ranks, count + 1)
    x, y = (_kernels.put_in_order(column, places) for column in (chunk.columns[0], chunk.y))
    weights = None if chunk.weights is None else _kernels.put_in_order(chunk.weights, places)
    found, goal = np.empty(count, FOUND), _kernel_goal(objective, direction, weights is not None)
    # Jobs hold equal work, however uneven the groups are.
    work = starts[: count + 1] + _OVERHEAD * np.arange(count + 1)
    workers = threads.thread_count(n_threads, int(work[-1])) if objective._prunes else 1
    ends = [part.stop for part in threads.split(int(work[-1]), workers)]
    edges = np.unique([0, *work.searchsorted(ends)]).tolist()
    ordered = Chunk([x], y, weights, chunk.pair)

    def search(first: int, stop: int) -> None:
        part = found[first:stop]
        if not _kernels.search_groups(
            x, y, weights, chunk.pair, goal, part, starts[first : stop + 1]
        ):
            raise source_changed()
        _require_settled(part)
        for g in () if objective._prunes else range(first, stop):
            rows = ordered.part(slice(starts[g], starts[g + 1]))
            every_cut.rescore(rows, objective, direction, found[g : g + 1])
        inspect(first, Batch(x[None], y, weights, chunk.pair, None), starts[first : stop + 1], part)
        advance(stop - first)

    with progress_line(progress, "Groups", count) as advance:
        threads.run([partial(search, *span) for span in pairwise(edges)], workers)
    return found


def check_rows_fit(n: int) -> None:
    if n > MAX_ROWS:
        raise ValueError(
            f"A table of thresholds is limited to {MAX_ROWS:,} rows; got {n:,}. "
            "Call fit_threshold for each entry."
        )


def _kernel_goal(objective: Objective, direction: Direction, weighted: bool) -> Goal:
    """For an objective that does not prune, any search will check and count the rows."""
    return goal_of(objective if objective._prunes else ERROR_RATE, direction, weighted)


def _require_settled(found: Array) -> None:
    if (found["outcome"] == Outcome.UNSETTLED).any():
        raise source_changed()
