"""Trees of two classes and up to two levels, on tables too large to be worth sorting."""

from fractions import Fraction

import numpy as np

from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.column import Column, Frame, Table
from erm_fast._learners.tree.costs import Costs, Exact, beats, exact
from erm_fast._learners.tree.freezing import freeze_tree
from erm_fast._learners.tree.grids import FoundRoot, find_root
from erm_fast._learners.tree.nodes import (
    Leaf,
    Split,
    Tree,
    class_masses,
    leaves_of,
    plain,
    with_missing_by_majority,
)
from erm_fast._learners.tree.result import TreeFit
from erm_fast._learners.tree.search import Found, Options
from erm_fast._results.rule_model import Variable
from erm_fast._risk.objectives import ERROR_RATE, Cost
from erm_fast._search.batches import batches
from erm_fast._search.minimise import minimise, minimise_table, size_of
from erm_fast._utils.kernel_types import Cut, cells_of
from erm_fast._utils.progress import progress_line
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import Array
from erm_fast._values.exact import on_side
from erm_fast._values.scales import Scale

#: The search for a child holds both costs on one scale, where the lesser must not vanish.
_MAX_COST_RATIO = 10**200


def fit_large(sample: BinarySample, options: Options) -> TreeFit | None:
    """None if the costs are too far apart for a search of depth 2."""
    # The best stump comes first. It checks the rows, and sets the loss to beat.
    with progress_line(options.progress and options.depth < 2, "fit_tree", 1) as advance:
        search = minimise if sample.lazy else minimise_table
        column, stump = search(sample, options.objective, "auto")
        advance()
    if (tree := _search(sample, column, stump, options)) is None:
        return None
    return freeze_tree(Found(tree), sample, size_of(stump), sample.pair, options)


def _search(sample: BinarySample, column: int, stump: Cut, options: Options) -> Tree | None:
    whole = _leaf_of(stump)
    costs = Costs.of(options.objective, whole.masses)
    if not options.depth:
        return whole
    fee = exact(options.split_cost) * costs.divisor
    tree = _stump_or_leaf(stump, column, stump["_scale"], costs, fee)
    if options.depth == 1 or not (loss := costs.loss(leaves_of(tree))):
        return tree
    if max(costs.each) > _MAX_COST_RATIO * min(costs.each):
        return None
    parts = list(batches(sample))
    scales = [batch.scale for batch in parts for _ in range(len(batch.x))]
    _, y, weights, pair, _ = parts[0]
    rows = Chunk([column for batch in parts for column in batch.x], y, weights, pair)
    if root := find_root(rows, costs, Fraction(loss), options.n_threads, options.progress):
        with np.errstate(invalid="ignore"):  # a row that is left out may hold NaN
            deeper = _grow(root, rows, scales, costs, options.n_threads)
        if beats(costs.loss(leaves_of(deeper)), loss):
            return deeper
    return tree


def _leaf_of(stump: Cut) -> Leaf:
    tp, fp, fn, tn = cells_of(stump)
    return Leaf([fp + tn, tp + fn])


def _stump_or_leaf(
    stump: Cut, column: int, scale: Scale | None, costs: Costs, fee: Exact = 0
) -> Tree:
    variable, whole = Variable(column, np.dtype(stump["_dtype"]), scale), _leaf_of(stump)
    tp, fp, fn, tn = cells_of(stump)
    flagged, passed = Leaf([fp, tp]), Leaf([tn, fn])
    if not beats(costs.loss([flagged.masses, passed.masses]) + fee, costs.loss([whole.masses])):
        return whole
    cut, neighbor = np.array([[stump["threshold"]], [stump["neighbor"]]], variable.dtype)
    if stump["direction"] == ">=":
        return with_missing_by_majority(Split(variable, ">=", cut, neighbor), passed, flagged)
    return with_missing_by_majority(Split(variable, "<=", cut, neighbor), flagged, passed)


def _grow(
    found: FoundRoot, rows: Chunk, scales: list[Scale | None], costs: Costs, n_threads: int | None
) -> Tree:
    """The tree on that root. Each child that splits is the best stump on its own rows."""
    root, x = found.root, rows.columns[found.root.column]
    fp, fn = (float(Fraction(cost, max(costs.each))) for cost in costs.each)
    objective = ERROR_RATE if fp == fn else Cost(fp=fp, fn=fn)

    def child(side: Array, candidates: list[int] | None) -> Tree:
        y = rows.y[side] == rows.pair[1]
        weights = None if rows.weights is None else rows.weights[side]
        if not candidates:
            doubles = None if weights is None else weights.astype(np.float64)
            return Leaf(class_masses(y.view(np.uint8), 2, doubles))
        # One column at a time, so that the side's rows are never all copied.
        columns = Frame(
            len(candidates),
            len(y),
            None,
            lambda _: (Column(rows.columns[j][side]) for j in candidates),
        )
        sample = BinarySample(
            None, y, weights, None, "raise", n_threads, read_x=lambda *_: Table(columns, None)
        )
        best, stump = minimise_table(sample, objective, "auto")
        return _stump_or_leaf(stump, candidates[best], scales[candidates[best]], costs)

    threshold = plain(x[root.row : root.row + 1])
    goes_right = on_side(x, ">=", threshold[0])
    left, right = (np.flatnonzero(found.used & side) for side in (~goes_right, goes_right))
    if len(left) != root.rows_below or not len(right):
        raise source_changed()
    variable = Variable(root.column, threshold.dtype, scales[root.column])
    split = Split(variable, ">=", threshold, plain(x[left].max(keepdims=True)))
    return with_missing_by_majority(split, child(left, root.left), child(right, root.right))
