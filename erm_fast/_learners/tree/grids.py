"""Finds the root of the best two-level tree from grids of buckets, as docs/trees.md explains."""

import math
import threading
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from erm_fast._inputs.binary import Chunk
from erm_fast._kernels import RootSweep, TreeTable
from erm_fast._learners.tree.costs import Costs, binary_exponent
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import BestRoot
from erm_fast._utils.progress import progress_line
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import TIE, Array

#: Once a row costs this many times the least loss, the units of cost were too coarse.
_MAX_COST_RATIO = 256
#: Work is counted in rows of a simple pass. A row of a sweep can take this many.
_SWEEP_COST = 32


def bucket_count(n: int) -> int:
    """A finer grid prunes more, and takes longer to scan. Its edges fill whole vectors of 8."""
    return 8 * min(max(round(0.72 * n**0.25), 2), 16) - 1


class FoundRoot(NamedTuple):
    root: BestRoot
    used: Array  #: the mask of the rows that are not left out


def find_root(
    rows: Chunk, costs: Costs, stump_loss: Fraction, n_threads: int | None, progress: bool
) -> FoundRoot | None:
    """The root of the best tree, or None if no tree beats the stump, whose loss is above 0."""
    n, width, reachable = rows.size(), len(rows.columns), stump_loss
    while True:
        # No good tree errs on a row that costs more than a known tree loses. A cap on such rows
        # leaves the kernel's 60 bits for the others.
        cap_exponent = binary_exponent(reachable) + 2
        prices = costs.prices(cap_exponent)
        table = TreeTable([*rows.columns], rows.y, rows.weights, rows.pair, prices, bucket_count(n))
        if not table.valid:
            raise source_changed()
        unit = Fraction(2) ** cap_exponent / table.cap
        ceiling = min(math.ceil(stump_loss / unit / (1 + Fraction(TIE))), table.cap) - 1
        with progress_line(progress, "fit_tree", width * (width + 1) // 2 + width**2) as advance:
            root = _Search(table, n, width, n_threads, advance).run(ceiling)
        if root is None:
            return None
        # Rounding moved each row's cost by a unit at most.
        if not root.loss or table.dearest <= _MAX_COST_RATIO * (root.loss + n):
            return FoundRoot(root, table.used_rows())
        reachable = (root.loss + n) * unit
        del table


class _Search:
    def __init__(
        self,
        table: TreeTable,
        n: int,
        width: int,
        n_threads: int | None,
        advance: Callable[[int], object],
    ) -> None:
        self._table, self._n, self._width, self._advance = table, n, width, advance
        self._pairs = width * (width + 1) // 2
        self._pair_cost = n + 2 * bucket_count(n) ** 2
        self._workers = threads.thread_count(n_threads, self._pairs * self._pair_cost)
        self._lock, self._stopped, self._ceiling = threading.Lock(), False, 0

    def run(self, ceiling: int) -> BestRoot | None:
        """The first of the best roots, if it loses `ceiling` or less."""
        table, workers = self._table, self._workers
        blocks = threads.split(table.n_blocks, workers, 4 * self._width * self._n // table.n_blocks)
        threads.run([partial(table.code_rows, part.start, part.stop) for part in blocks], workers)
        pairs = threads.split(self._pairs, workers, self._pair_cost)
        threads.run([partial(self._bound_pairs, part) for part in pairs], workers)
        self._ceiling = ceiling
        self._lower_ceiling(table.reached())
        columns = sorted(range(self._width), key=table.lower_bound)
        try:
            found = threads.run([partial(self._sweep, column) for column in columns], workers)
        finally:
            self._stopped = True  # after Ctrl-C, the other threads give up too
        return _first_of_the_best([root for roots in found for root in roots])

    def _bound_pairs(self, pairs: slice) -> None:
        self._table.bound_pairs(pairs.start, pairs.stop)
        self._count(pairs.stop - pairs.start)

    def _sweep(self, column: int) -> list[BestRoot]:
        if self._table.lower_bound(column) > self._ceiling:
            self._count(self._width)
            return []
        sweep = RootSweep(self._table, column, self._ceiling)
        for children in threads.split(self._width, 1, self._pair_cost + _SWEEP_COST * self._n):
            if self._stopped:
                return []
            sweep.try_children(children.start, children.stop)
            self._count(children.stop - children.start)
        roots = sweep.best_roots(TIE)
        for root in roots:
            self._lower_ceiling(root.loss)
        return roots

    def _lower_ceiling(self, reached: int) -> None:
        """Every tree that could tie stays below it, so the order of the work changes nothing."""
        with self._lock:
            self._ceiling = min(self._ceiling, reached + int(3 * TIE * reached))

    def _count(self, pairs: int) -> None:
        with self._lock:
            self._advance(pairs)


def _first_of_the_best(roots: list[BestRoot]) -> BestRoot | None:
    if not roots:
        return None
    least = min(root.loss for root in roots)
    return min((root for root in roots if root.loss <= least + int(TIE * least)), key=_tie_rank)


def _tie_rank(root: BestRoot) -> tuple[bool, int, int, bool]:
    both_split = root.left is not None and root.right is not None
    return both_split, root.column, root.rows_below, root.left is None
