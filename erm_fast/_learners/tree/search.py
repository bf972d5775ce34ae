"""Runs the compiled search for a tree of any shape, on threads. docs/trees.md explains it."""

import contextlib
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from erm_fast._kernels import SortedTable, TreeSearch
from erm_fast._learners.tree.costs import Costs, Exact, Masses, beats, exact
from erm_fast._learners.tree.nodes import (
    Leaf,
    Node,
    Split,
    Tree,
    class_masses,
    leaves_of,
    plain,
    with_missing_by_majority,
)
from erm_fast._learners.tree.sample import Features, is_unordered
from erm_fast._learners.tree.units import Units, choose_units
from erm_fast._risk.objectives import Objective
from erm_fast._utils import threads
from erm_fast._utils.kernel_types import FoundSplit
from erm_fast._utils.progress import progress_line
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import Array

#: Once a tree loses this many times less than the one that set the units, they were too coarse.
_MAX_GAIN = 256
#: Work is counted in rows of a simple pass. Sorting a row takes about this many.
_SORT_COST = 16
#: The steps of the progress line. The depths before the last share the first.
_STEPS = 100


class Options(NamedTuple):
    depth: int
    objective: Objective
    split_cost: float
    deadline: float | None  #: by `time.monotonic`
    midpoint: bool
    learns_missing: bool
    n_threads: int | None
    progress: bool


class Found(NamedTuple):
    tree: Tree
    #: Under the risk plus the splits' cost of every tree; None if this one is known to be the best.
    lower_bound: float | None = None


def search(rows: Features, options: Options) -> Found:
    masses = class_masses(rows.classes, rows.n_classes, rows.weights)
    costs = Costs.of(options.objective, masses)
    fee = exact(options.split_cost) * costs.divisor if options.split_cost else 0
    with progress_line(options.progress, "fit_tree", _STEPS) as advance:
        watch = _Watch(options, advance)
        found = _refine(rows, costs, masses, fee, watch) if options.depth else Found(Leaf(masses))
        if found.lower_bound is None:
            watch.show(_STEPS)
    return found


def _refine(rows: Features, costs: Costs, masses: Masses, fee: Exact, watch: "_Watch") -> Found:
    best: Tree = Leaf(masses)
    known = costs.loss([masses])
    while beats(fee, known):
        units = choose_units(rows, costs, masses, fee, known)
        root, bound = watch.run(_sorted_table(rows, units, watch.options.n_threads))
        tree = _grow(root, rows, np.arange(len(rows.classes)), costs)
        if bound is None and units.are_exact:
            return Found(tree)
        leaves = leaves_of(tree)
        loss = costs.loss(leaves) + fee * (len(leaves) - 1)
        if bound is not None:
            best, known = (tree, loss) if loss < known else (best, known)
            floor = units.floor_of(bound)
            return Found(best, float(floor / costs.divisor) if beats(floor, known) else None)
        if loss * _MAX_GAIN >= known or not loss:
            return Found(tree)
        best, known = tree, loss
    return Found(best)


def _sorted_table(rows: Features, units: Units, n_threads: int | None) -> SortedTable:
    unordered = list(map(is_unordered, rows.scales))
    table = SortedTable(
        rows.columns, rows.masks, unordered, rows.classes, rows.n_classes, *units[:4]
    )
    cost = _SORT_COST * len(rows.classes)
    workers = threads.thread_count(n_threads, cost * len(rows.columns))
    parts = threads.split(len(rows.columns), workers, cost)
    threads.run([partial(table.sort, part.start, part.stop) for part in parts], workers)
    return table


class _Stopped(Exception):
    """Time is up, or another thread has failed."""


class _Watch:
    """Runs a search, shows its progress, and stops its threads."""

    def __init__(self, options: Options, advance: Callable[[int], object]) -> None:
        self.options, self._advance = options, advance
        self._lock, self._shown, self._stopped = threading.Lock(), 0, False
        self._search: TreeSearch | None = None

    def run(self, table: SortedTable) -> tuple[FoundSplit | None, int | None]:
        """The root; and a lower bound on the loss, unless the search ran to its end."""
        search = self._search = TreeSearch(table, self.options.depth, self.poll)
        try:
            if self.options.deadline is not None:
                search.grow_greedily()
            while search.deepen():
                workers = threads.thread_count(self.options.n_threads, search.least_work())
                threads.run([partial(self._work, search)] * workers, workers)
                if self._stopped:
                    raise _Stopped
            return search.tree(settle_ties=True), None
        except _Stopped:
            return search.tree(settle_ties=False), search.lower_bound()
        finally:
            self._search = None  # it holds `poll`, and the cycle would keep its memory

    def _work(self, search: TreeSearch) -> None:
        try:
            with contextlib.suppress(_Stopped):
                search.work()
        except BaseException:
            self._stopped = True
            raise

    def poll(self, scanned: int) -> None:
        """The kernel calls this, which also lets Python see Ctrl-C."""
        deadline, search = self.options.deadline, self._search
        if (
            self._stopped
            or search is None
            or (deadline is not None and time.monotonic() > deadline)
        ):
            self._stopped = True
            raise _Stopped
        if self.options.progress and scanned:
            depth, share = search.progress()
            self.show(int(share * (_STEPS - 1)) if depth == self.options.depth else 0)

    def show(self, steps: int) -> None:
        with self._lock:
            self._advance(max(steps - self._shown, 0))
            self._shown = max(steps, self._shown)


def _grow(found: FoundSplit | None, rows: Features, reached: Array, costs: Costs) -> Tree:
    """The kernel's tree in the columns' own values, given the rows that have `reached` it."""
    if found is None:
        weights = None if rows.weights is None else rows.weights[reached]
        return Leaf(class_masses(rows.classes[reached], rows.n_classes, weights))
    x, mask, variable = (
        rows.columns[found.column],
        rows.masks[found.column],
        rows.variable(found.column),
    )
    ends, missing = plain(x[[found.below, found.above]]), None if mask is None else mask[reached]
    below, above = ends[:1], ends[1:]
    if mask is not None and missing is not None and (mask[found.below] or mask[found.above]):
        if mask[found.below]:
            found = found._replace(left=found.right, right=found.left)
        split, is_left = Split(variable, "missing", below[:0], below[:0]), ~missing
    else:
        by_level = is_unordered(variable.scale)
        split = Split(variable, "==" if by_level else ">=", above, below, found.missing_first)
        is_left = x[reached] == above if by_level else x[reached] < above
        if missing is not None:
            is_left[missing] = found.missing_first
    sides = reached[is_left], reached[~is_left]
    if not all(map(len, sides)):
        raise source_changed()
    left, right = (
        _grow(found.left, rows, sides[0], costs),
        _grow(found.right, rows, sides[1], costs),
    )
    # Between two leaves of two classes, the threshold is the nearest value that is flagged.
    is_stump = isinstance(right, Leaf) and split.kind == ">=" and rows.n_classes == 2
    if is_stump and isinstance(left, Leaf) and costs.prediction(left.masses):
        split = split._replace(kind="<=", cut=below, neighbor=above)
    if missing is not None and missing.any():
        return Node(split, left, right)
    return with_missing_by_majority(split, left, right)
