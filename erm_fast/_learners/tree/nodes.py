"""A tree while it is being put together."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast import _kernels
from erm_fast._learners.tree.costs import Masses, beats, exact
from erm_fast._results.rule_model import Variable
from erm_fast._utils.types import Array

#: On the left go the values under the cut, those up to it, that level, or all that are present.
SplitKind: TypeAlias = Literal[">=", "<=", "==", "missing"]


class Split(NamedTuple):
    variable: Variable
    kind: SplitKind
    cut: Array  #: one value, or a level's code; empty for "missing"
    neighbor: Array  #: for a threshold, the nearest value on its other side
    missing_left: bool = False


class Leaf(NamedTuple):
    masses: Masses


class Node(NamedTuple):
    split: Split
    left: "Tree"
    right: "Tree"


Tree: TypeAlias = Node | Leaf


def preorder(tree: Tree, place: int = 0) -> Iterator[tuple[int, Tree]]:
    """Each node before its children, left before right. Place i has the children 2i+1 and 2i+2."""
    yield place, tree
    if isinstance(tree, Node):
        yield from preorder(tree.left, 2 * place + 1)
        yield from preorder(tree.right, 2 * place + 2)


def leaves_of(tree: Tree) -> list[Masses]:
    return [tree.masses] if isinstance(tree, Leaf) else leaves_of(tree.left) + leaves_of(tree.right)


def with_missing_by_majority(split: Split, left: Tree, right: Tree) -> Node:
    """For a split that met no missing value."""
    sizes = [exact(sum(map(sum, leaves_of(child)))) for child in (left, right)]
    return Node(split._replace(missing_left=beats(sizes[1], sizes[0])), left, right)


def plain(values: Array) -> Array:
    """In native byte order, and with 0.0 for -0.0."""
    return _kernels.from_keys(_kernels.to_keys(values), values.dtype)


def class_masses(classes: Array, count: int, weights: Array | None) -> list[Any]:
    """Weights are added in sorted order, so that the order of the rows cannot round them."""
    if weights is None:
        return list(np.bincount(classes, minlength=count).tolist())
    return [float(np.sort(weights[classes == k]).sum(dtype=np.float64)) for k in range(count)]
