"""The bound for any box, under any noise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import OUTWARD, clopper_pearson, log_choose


def any_box_upper(
    errors: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    dim: ArrayLike,
    features: ArrayLike | None = None,
) -> Any:
    """An upper limit on the true error of any box that limits `dim` columns, however it was found.

    It assumes independent rows, and columns that were fixed before the labels were seen.

    Parameters
    ----------
    errors : int or array
        The box's errors on the sample.
    n : int or array
        The rows of the sample.
    delta : float or array
        The chance that the limit fails.
    dim : int or array
        The most columns that the box was allowed to limit.
    features : int or array, optional
        All the columns from which those were chosen. By default, `dim`.

    Returns
    -------
    float or array

    Examples
    --------
    >>> round(any_box_upper(100, 1000, 0.05, dim=2, features=10), 4)
    0.1961
    """
    (errors, n), dim = read.errors_of(errors, n), read.count("dim", dim)
    features = dim if features is None else read.count("features", features)
    if np.any(dim > features):
        raise ValueError("dim cannot exceed features.")
    return read.plain(any_box_limit(errors, n, read.log_inv_delta(delta), dim, features))


def any_box_limit(errors: Any, n: Any, log_inv_delta: Any, dim: Any, features: Any) -> Any:
    log_sets = log_choose(features, dim) + 2 * dim * np.log(n)
    outside = clopper_pearson(errors, n, (log_inv_delta + log_sets) * OUTWARD)
    return np.minimum(outside + 2 * dim / n, 1)
