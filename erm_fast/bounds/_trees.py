"""The bound for trees of two levels."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import OUTWARD, clopper_pearson


def tree_upper(errors: ArrayLike, n: ArrayLike, delta: ArrayLike, *, features: ArrayLike) -> Any:
    """An upper limit on the true error of any tree of depth 2 or less, however it was found.

    It assumes independent rows, and columns that were fixed before the labels were seen.
    docs/trees.md has the proof.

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

    Returns
    -------
    float or array

    Examples
    --------
    >>> round(tree_upper(100, 1000, 0.05, features=20), 7)
    0.1935433
    """
    (errors, n), features = read.errors_of(errors, n), read.count("features", features)
    log_sets = math.log(4) + 3 * (np.log(features) + np.log(n))
    log_inv_delta = (read.log_inv_delta(delta) + log_sets) * OUTWARD
    return read.plain(np.minimum(clopper_pearson(errors, n, log_inv_delta) + 2 / n, 1))
