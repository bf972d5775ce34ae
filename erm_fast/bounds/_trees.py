"""The bound for trees."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast._utils.arguments import check_flag
from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import OUTWARD, clopper_pearson

#: Far past the depth at which the limit is 1 for any sample.
_MAX_DEPTH = 64


def tree_upper(
    errors: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    features: ArrayLike,
    depth: ArrayLike = 2,
    classes: ArrayLike = 2,
    unordered: ArrayLike = 0,
    missing: bool = False,
    rarest_level: ArrayLike | None = 0,
) -> Any:
    """An upper limit on the true error of any tree of at most `depth` levels, however it was found.

    It assumes independent rows, columns that were fixed before the labels were seen, and a
    population with no other classes. docs/proofs.md has the proof.

    Parameters
    ----------
    errors : int or array
        The tree's errors on the sample.
    n : int or array
        The rows of the sample.
    delta : float or array
        The chance that the limit fails.
    features : int or array
        All the columns that were searched, not only those that the tree splits.
    depth : int or array
        The most levels that were allowed: at least 1.
    classes : int or array
        At least 2.
    unordered : int or array
        How many of the columns have no order, so that a split sets one level against the rest.
    missing : bool
        Whether each split may send missing values to either side.
    rarest_level : int, array or None
        The fewest rows of the sample that hold any one level that the tree sets apart, or None if
        it sets none apart. With `missing`, the limit is wider if this is under about 15.

    Returns
    -------
    float or array

    Examples
    --------
    >>> round(tree_upper(100, 1000, 0.05, features=20), 7)
    0.1935433
    >>> round(tree_upper(1000, 10_000, 0.05, features=10, depth=3, classes=5), 7)
    0.1459097
    """
    from scipy.special import gammaln

    check_flag("missing", missing)
    (errors, n), features = read.errors_of(errors, n), read.count("features", features)
    depth, classes = read.count("depth", depth), read.count("classes", classes, 2)
    unordered, log_inv_delta = read.count("unordered", unordered, 0), read.log_inv_delta(delta)
    if np.any(unordered > features):
        raise ValueError("unordered cannot exceed features.")
    rarest = np.inf if rarest_level is None else read.count("rarest_level", rarest_level, 0)
    leaves = 2 ** np.minimum(depth, _MAX_DEPTH)
    choices = (features - unordered) * n * (1 + missing) + unordered * (2 * n + 2)
    log_sets = (leaves - 1) * np.log(choices)
    if missing:
        # A level that may be rare needs more choices, which are paid for from the δ left over.
        is_common = gammaln(rarest + 1) >= (2 * np.log(choices) + log_inv_delta) * OUTWARD
        wider = (leaves - 1) * np.log(choices + unordered * (2 * n + 2)) + np.log(choices)
        log_sets = np.where(is_common | (unordered == 0), log_sets, wider)
    log_sets = log_sets + leaves / 2 * np.log(classes * (classes - 1))
    upper = clopper_pearson(errors, n, (log_inv_delta + log_sets) * OUTWARD) + depth / n
    return read.plain(np.minimum(upper, 1))
