"""The exact best tree of a few levels."""

import time
from functools import partial
from typing import Any

from erm_fast._inputs.adapters.dispatch import is_lazy
from erm_fast._inputs.column import Table
from erm_fast._inputs.reading import read_table
from erm_fast._inputs.sample import require_in_memory
from erm_fast._learners.tree import limits
from erm_fast._learners.tree.costs import TreeObjective, read_tree_objective
from erm_fast._learners.tree.freezing import freeze_tree
from erm_fast._learners.tree.large import fit_large
from erm_fast._learners.tree.result import TreeFit
from erm_fast._learners.tree.sample import (
    TreeNanPolicy,
    TreeSample,
    TwoClassSample,
    as_ordered_feature,
    choose_pair,
    read_features,
    tree_table,
)
from erm_fast._learners.tree.search import Options, search
from erm_fast._risk.objectives import Cost
from erm_fast._utils.arguments import check_choice, check_flag, read_integer, read_number
from erm_fast._utils.types import Data


def fit_tree(
    X: Data,
    y: Data,
    *,
    depth: int = 2,
    objective: TreeObjective = "error",
    split_cost: float = 0,
    time_limit: float | None = None,
    midpoint: bool = False,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: TreeNanPolicy = "raise",
    n_threads: int | None = None,
    progress: bool = False,
) -> TreeFit:
    """The tree of least loss among all of at most `depth` levels that split one column at a time.

    A split compares a column with a threshold or, if the column has no order, sets one level
    against the rest. Among equal trees it takes the fewest splits, then the first column for the
    root, then the lowest cut. Row order and the number of threads never change the tree, unless
    the time limit is reached.

    Parameters
    ----------
    X : (n, d) array or dataframe
        Numbers, times, text or categories. Each column keeps its own dtype and is compared
        exactly. From depth 2 it takes up to 1,000 columns. Without a `time_limit`, depth 3 takes
        up to a million values, and rows × columns² of 25 million; depth 4 takes 150,000 and 2.5
        million. Depths 0 and 1 take Dask collections, with two classes and ordered columns.
    y : (n,) array
        Labels of up to 64 classes.
    depth : {0, 1, 2, 3, 4}
        The most splits that a row may pass through. Time depends on the labels as well as on the
        size: within the limits above, noisy labels and continuous columns can take many minutes
        at depth 3, and many hours at depth 4. Past a few thousand rows, give depth 4 a
        `time_limit`.
    objective : {"error", "balanced", "youden"} or Cost
        The loss. A `Cost` is for two classes. Only "error" has a certificate.
    split_cost : float
        Added to the empirical risk for each split, so that a split must gain more than this.
    time_limit : float, optional
        Seconds, after which the best tree so far comes back. It is never worse than the greedy
        tree, which is always finished. See the fit's `is_optimal` and `lower_bound`.
    midpoint : bool
        Move each threshold halfway to the nearest value on its other side.
    sample_weight : (n,) array, optional
        Finite and at least 0. A row of weight 0 is absent.
    pos_label : optional
        The positive one of two labels; by default the last in sorted order. A `Cost` needs it,
        except for booleans, {0, 1} and {-1, 1}.
    nan_policy : {"raise", "omit", "learn"}
        "omit" drops each row that lacks a value in any column. With "learn", each split sends
        missing values to its better side, or sets them against the rest. Where a split met none,
        they follow most of its rows.
    n_threads : int, optional
        The most threads to use. By default, one a core.
    progress : bool
        Show how far the search has got, on standard error.

    Returns
    -------
    TreeFit

    Examples
    --------
    No single cut helps with exclusive-or, so a greedy tree has nothing to go on.

    >>> fit = fit_tree([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    >>> fit
    TreeFit(3 splits on X[:, 0], X[:, 1], errors=0, n=4)
    >>> fit.rules()[1]
    'if X[:, 0] < 1 and X[:, 1] >= 1: predict 1 (1 row, 0 wrong)'

    Text, missing values and a third class:

    >>> rows = [["clerk", 25], ["clerk", 50], ["cook", None], ["nurse", 41], ["cook", 30]]
    >>> fit = fit_tree(rows, ["low", "low", "mid", "high", "mid"], nan_policy="learn")
    >>> fit.predict([["clerk", None], ["pilot", 45]]).tolist()
    ['low', 'high']
    """
    depth = read_integer("depth", depth, least=0, most=limits.MAX_DEPTH)
    goal, fee = read_tree_objective(objective), read_number("split_cost", split_cost, least=0)
    deadline = None
    if time_limit is not None:
        deadline = time.monotonic() + read_number("time_limit", time_limit, least=0)
    check_flag("midpoint", midpoint)
    check_flag("progress", progress)
    check_choice("nan_policy", nan_policy, ("raise", "omit", "learn"))
    learns, needs_positive = nan_policy == "learn", isinstance(goal, Cost)
    options = Options(depth, goal, fee, deadline, midpoint, learns, n_threads, progress)
    policy = "raise" if learns else nan_policy
    shared = sample_weight, pos_label, policy, n_threads
    choose = partial(choose_pair, needs_positive=needs_positive)
    open_two = partial(TwoClassSample, X, y, *shared, x_name="X", choose=choose)
    if any(map(is_lazy, (X, y, sample_weight))):
        _check_streams(options, X=X, y=y, sample_weight=sample_weight)
        fit = fit_large(open_two(read_x=partial(read_table, role=as_ordered_feature)), options)
        assert fit is not None
        return fit
    sample = TreeSample(X, y, sample_weight, policy, n_threads, "X", tree_table, needs_x=not learns)
    n, width = sample.rows.size(), len(sample.rows.columns)
    limits.check_columns(width, depth)
    if _is_large(sample, options):
        limits.check_rows(n, limits.MAX_ROWS)
        table = Table(sample.rows.columns, sample.names)
        if fit := fit_large(open_two(read_x=lambda *_: table), options):
            return fit
    limits.check_rows(n, limits.MAX_SORTED_ROWS)
    rows = read_features(sample, pos_label, needs_positive=needs_positive)
    if deadline is None:
        limits.check_size(rows.size.n, width, sum(m is not None for m in rows.masks), depth)
    return freeze_tree(search(rows, options), sample, rows.size, rows.labels, options, rows)


def _check_streams(options: Options, **inputs: Data) -> None:
    if options.depth > 1:
        require_in_memory(f"depth={options.depth}", "Depth 1 does.", **inputs)
    if options.learns_missing:
        require_in_memory('nan_policy="learn"', '"omit" does.', **inputs)
    if options.deadline is not None:
        require_in_memory("time_limit", "Leave it out.", **inputs)


def _is_large(sample: TreeSample, options: Options) -> bool:
    """Whether the searches that sort no column apply, and are the quicker."""
    if sample.rows.size() * len(sample.rows.columns) < limits.LARGE_VALUES or options.depth > 2:
        return False
    if options.depth == 2 and (options.split_cost or options.deadline is not None):
        return False
    return sample.has_two_classes() and sample.is_plain()
