"""Independent searches for the best tree: one of every tree, and a quicker one of its loss."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

import erm_fast as ef
from tests.oracles import exact

WITH_TIES = 1 + Fraction(1, 10**12)


class Tree(NamedTuple):
    loss: Fraction
    n_splits: int
    #: (column, direction, threshold) or None, for the root, the left and the right.
    splits: tuple


def row_costs(y, weights, objective):
    """What an error on each row costs, exactly."""
    weights = [Fraction(w) for w in (np.ones(len(y)) if weights is None else weights).tolist()]
    masses = [sum(w for w, label in zip(weights, y, strict=True) if label == c) for c in (0, 1)]
    if objective == "balanced":
        costs = [1 / (2 * mass) for mass in masses]
    else:
        cost = ef.Cost() if objective == "error" else objective
        costs = [Fraction(c) / sum(masses) for c in (cost.fp, cost.fn)]
    return {i: w * costs[int(y[i])] for i, w in enumerate(weights) if w}


def first_best(trees):
    least = min(tree.loss for tree in trees)
    tied = [tree for tree in trees if tree.loss <= least * WITH_TIES]
    return min(tied, key=lambda tree: tree.n_splits)


def best_tree(columns, y, weights=None, objective="error", depth=2):
    """Lists the trees in the order of the tie rule, with losses as fractions."""
    costs, values = row_costs(y, weights, objective), [exact(column) for column in columns]

    def loss(rows, flagged):
        return sum((costs[i] for i in rows if y[i] != (i in flagged)), Fraction(0))

    def leaf(rows):
        return Tree(min(loss(rows, ()), loss(rows, rows)), 0, (None,) * 3)

    def stumps(rows):
        for j, x in enumerate(values):
            levels = sorted({x[i] for i in rows})
            for t in levels[:0:-1]:
                yield Tree(
                    loss(rows, {i for i in rows if x[i] >= t}), 1, ((j, ">=", t), None, None)
                )
            for t in levels[:-1]:
                yield Tree(
                    loss(rows, {i for i in rows if x[i] <= t}), 1, ((j, "<=", t), None, None)
                )

    def children(rows):
        return leaf(rows), first_best([leaf(rows), *stumps(rows)])

    rows = set(costs)
    trees = [leaf(rows), *(stumps(rows) if depth else ())]
    for j, x in enumerate(values if depth == 2 else ()):
        for t in sorted({x[i] for i in rows})[1:]:
            below = {i for i in rows if x[i] < t}
            lefts, rights = children(below), children(rows - below)
            for left, right in (lefts[1], rights[0]), (lefts[0], rights[1]), (lefts[1], rights[1]):
                if count := left.n_splits + right.n_splits:
                    splits = (j, ">=", t), left.splits[0], right.splits[0]
                    trees.append(Tree(left.loss + right.loss, 1 + count, splits))
    return first_best(trees)


def least_loss(X, y, costs):
    """The least total cost at depth 2, from the sums in a full grid for each pair of columns."""
    ranks = [np.unique(column, return_inverse=True)[1] + 1 for column in X.T]
    best = 0
    for root in ranks:
        sides = 0
        for child in ranks:
            grid = np.zeros((root.max() + 1, child.max() + 1))
            np.add.at(grid, (root, child), np.where(y, costs, -costs))
            left = grid.cumsum(0).cumsum(1)
            sums = np.stack([left, left[-1] - left])
            sides = np.maximum(sides, np.maximum(sums.max(2), sums[..., -1] - sums.min(2)))
        best = max(best, sides.sum(0).max())
    return costs[y].sum() - best
