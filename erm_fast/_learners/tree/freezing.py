"""Turns a tree of nodes into the flat arrays of a `TreeFit`."""

import numpy as np

from erm_fast._inputs.column import Name
from erm_fast._inputs.exact import native
from erm_fast._inputs.scales import (
    save_scale,
)
from erm_fast._learners.threshold.rule import Rule
from erm_fast._learners.tree.costs import Costs
from erm_fast._learners.tree.nodes import Leaf, Node, leaf_of
from erm_fast._learners.tree.result import TreeFit, leaf_confusion
from erm_fast._results.fit import sample_fields
from erm_fast._risk.objectives import Objective
from erm_fast._search.minimise import Minimum
from erm_fast._utils.types import Array


def freeze_tree(
    tree: Node | Leaf,
    stump: Minimum,
    objective: Objective,
    max_depth: int,
    midpoint: bool,
    n_features: int,
    names: tuple[Name, ...] | None,
    labels: Array,
) -> TreeFit:
    """`stump` gives the sample's size, and a constant rule the column that it is drawn on."""
    nodes = (tree, tree.left, tree.right) if isinstance(tree, Node) else (tree,) * 3
    column, no_split = stump.column, Rule(">=", None, None, stump.dtype, stump.scale)
    if isinstance(tree, Node):
        column, no_split = tree.column, tree.rule._replace(direction=">=", threshold=None)
    rules = [node.rule if isinstance(node, Node) else no_split for node in nodes]
    rules = [rule.at_midpoint() if midpoint else rule for rule in rules]
    leaves = tree.leaves()
    dtype = np.int64 if stump.size.total_weight is None else np.float64
    negatives, positives = (np.array(masses, dtype) for masses in zip(*leaves, strict=True))
    costs = Costs.of(objective, *leaf_of(stump.rule.counts))
    flagged = np.array([costs.flags(*leaf) for leaf in leaves])
    return TreeFit(
        **sample_fields(stump.size),
        empirical_risk=objective._risk(leaf_confusion(negatives, positives, flagged)),
        max_depth=max_depth,
        n_features=n_features,
        objective=objective._label(),
        leaf_negatives=negatives,
        leaf_positives=positives,
        _flagged=flagged,
        _features=tuple(node.column if isinstance(node, Node) else column for node in nodes),
        _directions=tuple("<=" if rule.direction == "<=" else ">=" for rule in rules),
        _cuts=tuple(map(_cut_of, rules)),
        _scales=tuple(save_scale(rule.scale) for rule in rules),
        _labels=labels,
        _names=names or (),
    )


def _cut_of(rule: Rule) -> Array:
    return np.array([] if rule.threshold is None else [rule.threshold], native(rule.dtype))
