"""Turns a tree of nodes into the flat arrays of a `TreeFit`."""

import numpy as np

from erm_fast._inputs.column import Frame
from erm_fast._inputs.rows import SampleSize
from erm_fast._inputs.sample import Sample
from erm_fast._learners.threshold.rule import halfway
from erm_fast._learners.tree.costs import Costs
from erm_fast._learners.tree.nodes import Node, Split, leaves_of, preorder
from erm_fast._learners.tree.result import TreeFit, risk_of
from erm_fast._learners.tree.sample import Features, is_unordered
from erm_fast._learners.tree.search import Found, Options
from erm_fast._results.fit import sample_fields
from erm_fast._results.rule_model import Variable
from erm_fast._utils.types import Array
from erm_fast._values.exact import native
from erm_fast._values.scales import save_scale


def freeze_tree(
    found: Found,
    sample: Sample,
    size: SampleSize,
    labels: Array,
    options: Options,
    rows: Features | None = None,
) -> TreeFit:
    """`rows` are needed only if some column has no order."""
    nodes = {place: node.split for place, node in preorder(found.tree) if isinstance(node, Node)}
    splits, learns_missing = list(nodes.values()), options.learns_missing
    variables = list({s.variable.position: s.variable for s in splits}.values())
    variables = variables or [rows.variable(0) if rows else _first_variable(sample)]
    leaves = leaves_of(found.tree)
    masses = np.array(leaves, np.int64 if size.total_weight is None else np.float64)
    costs = Costs.of(options.objective, masses.sum(axis=0).tolist())
    predictions = np.array([costs.prediction(leaf) for leaf in leaves], np.uint8)
    return TreeFit(
        **sample_fields(size),
        empirical_risk=risk_of(options.objective, masses, predictions),
        max_depth=options.depth,
        n_features=len(sample.rows.columns),
        objective=options.objective._label(),
        split_cost=options.split_cost,
        _places=tuple(nodes),
        _features=tuple(split.variable.position for split in splits),
        _directions=tuple(split.kind for split in splits),
        _cuts=tuple(_cut_of(split, options.midpoint) for split in splits),
        _missing_left=tuple(split.missing_left for split in splits if learns_missing),
        _learns_missing=learns_missing,
        _masses=masses.ravel(),
        _predictions=predictions,
        _columns=tuple(variable.position for variable in variables),
        _likes=tuple(np.zeros(0, variable.dtype) for variable in variables),
        _scales=tuple(save_scale(variable.scale) for variable in variables),
        _unordered=tuple(j for j, s in enumerate(rows.scales if rows else ()) if is_unordered(s)),
        _rarest_level=_rarest_level(splits, rows) if learns_missing and rows else None,
        _labels=labels,
        _names=sample.names or (),
        _floor=found.lower_bound,
    )


def _first_variable(sample: Sample) -> Variable:
    """A wide frame's other columns stay unread."""
    columns = sample.rows.columns
    first = next(iter(columns.blocks() if isinstance(columns, Frame) else columns))
    return Variable(0, native(first.values.dtype), first.scale)


def _cut_of(split: Split, midpoint: bool) -> Array:
    if midpoint and split.kind in (">=", "<="):
        return halfway(split.cut, split.neighbor)
    return split.cut.copy()


def _rarest_level(splits: list[Split], rows: Features) -> float | None:
    """The least mass, in the whole sample, of a level that some split sets apart."""
    masses = []
    for split in splits:
        if split.kind == "==":
            j = split.variable.position
            holds, missing = rows.columns[j] == split.cut, rows.masks[j]
            holds = holds if missing is None else holds & ~missing
            masses.append(
                holds.sum() if rows.weights is None else np.sort(rows.weights[holds]).sum()
            )
    return float(min(masses)) if masses else None
