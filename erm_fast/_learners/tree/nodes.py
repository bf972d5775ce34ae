"""A tree while it is being put together: a root, and a stump or a leaf on each side."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._inputs.exact import native, on_side
from erm_fast._inputs.scales import Scale
from erm_fast._inputs.sources import source_changed
from erm_fast._learners.threshold.rule import Rule
from erm_fast._learners.tree.costs import Costs, beats
from erm_fast._learners.tree.root import FoundRoot
from erm_fast._utils.kernel_types import Confusion, FoundRule, Goal, KernelLoss
from erm_fast._utils.types import TIE, Array


class Leaf(NamedTuple):
    negatives: float
    positives: float

    def loss(self, costs: Costs) -> Fraction:
        return min(costs.loss(self.negatives, 0), costs.loss(0, self.positives))

    def leaves(self) -> list["Leaf"]:
        return [self]


class Node(NamedTuple):
    """A split of a column, with the lower values on its left."""

    column: int
    rule: Rule
    left: "Node | Leaf"
    right: "Node | Leaf"

    def loss(self, costs: Costs) -> Fraction:
        return self.left.loss(costs) + self.right.loss(costs)

    def leaves(self) -> list[Leaf]:
        return self.left.leaves() + self.right.leaves()


def leaf_of(counts: Confusion) -> Leaf:
    return Leaf(counts.fp + counts.tn, counts.tp + counts.fn)


def stump_or_leaf(column: int, rule: Rule, counts: Confusion, costs: Costs) -> Node | Leaf:
    """The rule as a split, unless no split does as well."""
    if not beats(costs.rule_loss(counts), leaf_of(counts).loss(costs)):
        return leaf_of(counts)
    flagged, passed = Leaf(counts.fp, counts.tp), Leaf(counts.tn, counts.fn)
    return Node(column, rule, *((passed, flagged) if rule.direction == ">=" else (flagged, passed)))


def grow(found: FoundRoot, rows: Chunk, scales: Sequence[Scale | None], costs: Costs) -> Node:
    """The tree on that root. Each child that splits is the best stump on its own rows."""
    root, x = found.root, rows.columns[found.root.column]
    # Through its key, which is in native byte order and turns -0.0 into 0.0.
    threshold = _plain(x[root.row : root.row + 1])
    goes_right = on_side(x, ">=", threshold)
    left, right = (np.flatnonzero(found.used & side) for side in (~goes_right, goes_right))
    if len(left) != root.rows_below or not len(right):
        raise source_changed()
    neighbor = _plain(x[left].max(keepdims=True))
    return Node(
        root.column,
        Rule(">=", threshold, neighbor, threshold.dtype, scales[root.column]),
        _child(rows, left, root.left, scales, costs),
        _child(rows, right, root.right, scales, costs),
    )


def _plain(one_value: Array) -> np.generic:
    return _kernels.from_keys(_kernels.to_keys(one_value), one_value.dtype)[0]


def _child(
    rows: Chunk,
    side: Array,
    columns: list[int] | None,
    scales: Sequence[Scale | None],
    costs: Costs,
) -> Node | Leaf:
    """The best stump on the first of the best `columns`, for the rows numbered in `side`."""
    y, weights = rows.y[side], None if rows.weights is None else rows.weights[side]
    goal = Goal(KernelLoss(_kernels.Formula.LINEAR, *costs), True, True, TIE)

    def search(x: Array) -> FoundRule:
        best = _kernels.search_column(x, y, weights, rows.pair, goal)
        if best is None or best.direction in (None, "undefined"):
            raise source_changed()
        return best

    if not columns:
        # A search of one repeated value adds up the classes, as exactly as a stump's would.
        return leaf_of(search(np.zeros(len(y), bool)).counts)
    found = [search(rows.columns[j][side]) for j in columns]
    losses = [costs.rule_loss(best.counts) for best in found]
    least = min(losses)
    first = next(i for i, loss in enumerate(losses) if not beats(least, loss))
    best, column = found[first], columns[first]
    dtype = native(rows.columns[column].dtype)
    rule = Rule(best.direction, best.threshold, best.neighbor, dtype, scales[column])
    return stump_or_leaf(column, rule, best.counts, costs)
