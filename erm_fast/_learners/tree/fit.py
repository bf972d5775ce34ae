"""The exact best tree of at most two levels."""

from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.batches import batches
from erm_fast._inputs.binary import BinarySample, Chunk
from erm_fast._inputs.column import Name
from erm_fast._inputs.reading import feature_table
from erm_fast._inputs.sample import require_in_memory
from erm_fast._learners.threshold.rule import Rule
from erm_fast._learners.tree.costs import Costs, TreeObjective, beats, read_tree_objective
from erm_fast._learners.tree.freezing import freeze_tree
from erm_fast._learners.tree.nodes import Leaf, Node, grow, leaf_of, stump_or_leaf
from erm_fast._learners.tree.result import TreeFit
from erm_fast._learners.tree.root import find_root
from erm_fast._risk.objectives import Objective
from erm_fast._search.in_memory import MAX_ROWS
from erm_fast._search.minimise import Minimum, minimise, minimise_table
from erm_fast._utils.arguments import check_flag, check_shared, read_integer
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array, Data, NanPolicy

#: At depth 2, where every pair of columns is tried.
MAX_COLUMNS = 1000


def fit_tree(
    X: Data,
    y: Data,
    *,
    depth: int = 2,
    objective: TreeObjective = "error",
    midpoint: bool = False,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
    progress: bool = False,
) -> TreeFit:
    """The tree of least loss among all of at most `depth` levels that split one column at a time.

    Among equals it takes the fewest splits, then the first column for the root, then the lowest
    cut, then a split on the left. A split into two leaves is `fit_stump`'s on its own rows. Row
    order and the number of threads never change the tree.

    Parameters
    ----------
    X : (n, d) array or dataframe
        Each column keeps its own dtype and is compared exactly. Depth 2 takes up to 1,000 columns,
        in memory or memory-mapped. Lower depths take any number, and Dask collections.
    y : (n,) array
        Two labels.
    depth : {0, 1, 2}
        The most splits that a row may pass through.
    objective : {"error", "balanced", "youden"} or Cost
        The loss. Only "error" has a certificate.
    midpoint : bool
        Move each threshold halfway to the nearest value on its other side.
    sample_weight : (n,) array, optional
        Finite and at least 0. A row of weight 0 is absent.
    pos_label : optional
        The positive label. Booleans, {0, 1} and {-1, 1} need none.
    nan_policy : {"raise", "omit"}
        "omit" drops each row that lacks a value in any column.
    n_threads : int, optional
        The most threads to use. By default, one a core.
    progress : bool
        Show how far the search has got, on standard error.

    Returns
    -------
    TreeFit

    Notes
    -----
    Depth 2 takes about O(d²n) time where the labels depend on X, and O(d²n log n) at worst.

    Examples
    --------
    No single cut helps with exclusive-or, so a greedy tree has nothing to go on.

    >>> fit = fit_tree([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    >>> fit
    TreeFit(3 splits on X[:, 0], X[:, 1], errors=0, n=4)
    >>> fit.rules()[1]
    'if X[:, 0] < 1 and X[:, 1] >= 1: predict 1 (1 row, 0 wrong)'
    """
    depth = read_integer("depth", depth, least=0, most=2)
    goal = read_tree_objective(objective)
    check_flag("midpoint", midpoint)
    check_flag("progress", progress)
    check_shared(nan_policy, n_threads)
    if depth == 2:
        require_in_memory("depth=2", "Depth 1 does.", X=X, y=y, sample_weight=sample_weight)
    sample = BinarySample(
        X, y, sample_weight, pos_label, nan_policy, n_threads, x_name="X", read_x=feature_table
    )
    table = _Table(len(sample.rows.columns), sample.names, sample.pair)
    if sample.lazy is not None:
        with progress_line(progress, "fit_tree", 1) as advance:
            stump = minimise(sample, goal, "auto")
            advance()
        found = _Found(_up_to_one_split(stump, goal, depth), stump)
    else:
        _check_size(sample.rows.size(), table.width, depth)
        found = _search(sample, goal, depth, n_threads, progress)
    return freeze_tree(found.tree, found.stump, goal, depth, midpoint, *table)


class _Table(NamedTuple):
    width: int
    names: tuple[Name, ...] | None
    labels: Array


class _Found(NamedTuple):
    tree: Node | Leaf
    stump: Minimum


def _check_size(n: int, width: int, depth: int) -> None:
    if depth == 2 and width > MAX_COLUMNS:
        raise ValueError(
            f"A tree of depth 2 is limited to {MAX_COLUMNS:,} columns, since it tries every pair; "
            f"X has {width:,}. Use depth=1, or choose columns first. If the labels guide that "
            "choice, make it on other rows, or the certificate will not hold."
        )
    if n > MAX_ROWS:
        raise ValueError(f"A tree on rows in memory is limited to {MAX_ROWS:,} rows; got {n:,}.")


def _up_to_one_split(stump: Minimum, objective: Objective, depth: int) -> Node | Leaf:
    found, whole = stump.rule, leaf_of(stump.rule.counts)
    rule = Rule(found.direction, found.threshold, found.neighbor, stump.dtype, stump.scale)
    costs = Costs.of(objective, *whole)
    return stump_or_leaf(stump.column, rule, found.counts, costs) if depth else whole


def _search(
    sample: BinarySample, objective: Objective, depth: int, n_threads: int | None, progress: bool
) -> _Found:
    """The best stump comes first. It checks the rows, and sets the loss to beat."""
    with progress_line(progress and depth < 2, "fit_tree", 1) as advance:
        stump = minimise_table(sample, objective, "auto")
        advance()
    tree = _up_to_one_split(stump, objective, depth)
    costs = Costs.of(objective, *leaf_of(stump.rule.counts))
    if depth < 2 or not (loss := costs.rule_loss(stump.rule.counts)):
        return _Found(tree, stump)
    costs.require_comparable()
    parts = list(batches(sample))
    scales = [batch.scale for batch in parts for _ in range(len(batch.x))]
    _, y, weights, pair, _ = parts[0]
    rows = Chunk([column for batch in parts for column in batch.x], y, weights, pair)
    if root := find_root(rows, costs, loss, n_threads, progress):
        with np.errstate(invalid="ignore"):  # a row that is left out may hold NaN
            deeper = grow(root, rows, scales, costs)
        if beats(deeper.loss(costs), loss):
            tree = deeper
    return _Found(tree, stump)
