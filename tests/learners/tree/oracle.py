"""Independent searches for the best tree: one of every tree, and a quicker one of its loss."""

import contextlib
import math
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple
from unittest import mock

import numpy as np

from erm_fast._learners.tree import limits
from tests.helpers import scalar


def ties_or_beats(loss, other):
    return loss * 10**12 <= other * (10**12 + 1)


class Tree(NamedTuple):
    loss: Fraction | int
    #: (column, direction, threshold, missing_left), a node before its children.
    splits: tuple = ()


def splits_of(fit):
    def plain(value):
        return value if value is None or isinstance(value, str) else scalar(value)

    return tuple((s.feature, s.direction, plain(s.threshold), s.missing_left) for s in fit.splits)


def large(is_large=True):
    """Sends even a few rows to the searches for large tables."""
    return mock.patch.object(limits, "LARGE_VALUES", 0) if is_large else contextlib.nullcontext()


def first_best(trees):
    least = min(tree.loss for tree in trees)
    tied = [tree for tree in trees if ties_or_beats(tree.loss, least)]
    return min(tied, key=lambda tree: len(tree.splits))


def best_tree(columns, y, weights=None, objective="error", depth=2, split_cost=0, learn=False):
    """Lists the trees in the order of the tie rule, with losses as fractions.

    A column is a list of numbers, or of strings, which have no order. None is missing.
    """
    y = [int(label) for label in y]
    weights = [Fraction(w) for w in ([1] * len(y) if weights is None else weights.tolist())]
    everyone = frozenset(i for i, w in enumerate(weights) if w)
    classes = sorted({y[i] for i in everyone})
    masses = {c: sum(weights[i] for i in everyone if y[i] == c) for c in classes}
    if objective == "balanced":
        prices = {c: 1 / (len(classes) * mass) for c, mass in masses.items()}
    else:
        each = [1] * (max(y) + 1) if objective == "error" else [objective.fp, objective.fn]
        prices = {c: Fraction(each[c]) / sum(masses.values()) for c in classes}

    # Whole numbers are far quicker than fractions.
    costs = {i: prices[y[i]] * weights[i] for i in everyone}
    scale = math.lcm(*(Fraction(v).denominator for v in (*costs.values(), *weights, split_cost)))
    costs, fee = (
        {i: int(cost * scale) for i, cost in costs.items()},
        int(Fraction(split_cost) * scale),
    )
    weights = [int(w * scale) for w in weights]

    @cache
    def weight(rows):
        return sum(weights[i] for i in rows)

    @cache
    def stakes(rows):
        return [sum(costs[i] for i in rows if y[i] == c) for c in classes]

    def candidates(j, rows):
        """For missing values on the right and then the left: each split, and its left rows."""
        x = columns[j]
        absent = frozenset(i for i in rows if x[i] is None)
        values = sorted({x[i] for i in rows - absent})
        for extra in (frozenset(), absent)[: 1 + bool(absent)]:
            found = []
            for before, value in zip([None, *values], values, strict=False):
                if isinstance(value, str):
                    found.append(("==", value, None, {i for i in rows if x[i] == value}))
                elif before is not None:
                    found.append((">=", value, before, {i for i in rows - absent if x[i] < value}))
            if not extra:
                found.append(("missing", None, None, rows - absent))
            sides = [(*split, frozenset(left) | extra) for *split, left in found]
            yield bool(extra) if absent else None, [s for s in sides if s[-1] and s[-1] != rows]

    @cache
    def solve(rows, depth):
        leaf, stumps, deeper = Tree(sum(stakes(rows)) - max(stakes(rows))), [], []
        # A child's split can gain so little that the whole tree ties with one that lacks it.
        shapes = [*dict.fromkeys(product((depth - 1, 0), repeat=2))]
        for j in range(len(columns) if depth and leaf.loss else 0):
            for side, splits in candidates(j, rows):
                rising, others = [], []
                for (direction, value, before, left), depths in product(splits, shapes):
                    children = solve(left, depths[0]), solve(rows - left, depths[1])
                    loss = children[0].loss + children[1].loss + fee
                    heavier = learn and not ties_or_beats(weight(left), weight(rows - left))
                    missing_left = (heavier if side is None else side) if learn else None
                    split, below = (j, direction, value, missing_left), stakes(left)
                    if more := children[0].splits + children[1].splits:
                        deeper.append(Tree(loss, (split, *more)))
                    elif len(classes) != 2 or any(isinstance(v, str) for v in columns[j]):
                        others.append(Tree(loss, (split,)))
                    elif below[0] > below[1]:
                        rising.insert(0, Tree(loss, (split,)))
                    elif direction == "missing":
                        others.append(Tree(loss, (split,)))
                    else:
                        others.append(Tree(loss, ((j, "<=", before, missing_left),)))
                stumps += rising + others
        return first_best([leaf, *stumps, *deeper])

    best = solve(everyone, depth)
    return best._replace(loss=Fraction(best.loss, scale))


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
