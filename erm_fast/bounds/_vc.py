"""Bounds for infinite classes of finite VC dimension: k cuts, boxes, and any other."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from erm_fast._utils.arguments import check_choice
from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import OUTWARD, clopper_pearson, least_integer, log_cdf, log_choose

#: Terms of a falling series that are summed; the rest are bounded.
_TERMS = 1 << 14


def segments_upper(errors: ArrayLike, n: ArrayLike, delta: ArrayLike, *, cuts: ArrayLike) -> Any:
    """An upper limit on the true error of any labelling of a line with at most `cuts` cuts.

    It is the "brackets" method, and holds for all such labellings at once.

    Parameters
    ----------
    errors
        How many of the rows the rule gets wrong.
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.
    cuts
        The cuts that were allowed, fixed in advance; not the number that were used.

    Returns
    -------
    float or ndarray
        The limit, at most 1.

    Examples
    --------
    >>> round(segments_upper(100, 1000, 0.05, cuts=4), 6)
    0.185213
    """
    (errors, n), cuts = read.errors_of(errors, n), read.count("cuts", cuts, 0)
    log_inv_delta = (
        read.log_inv_delta(delta) + math.log(2) + log_choose(n + cuts - 1, cuts) * OUTWARD
    )
    return read.plain(np.minimum(clopper_pearson(errors, n, log_inv_delta) + cuts / n, 1))


def box_upper(n: ArrayLike, delta: ArrayLike, *, dim: ArrayLike) -> Any:
    """An upper limit on the true error of the tightest box, when it has no training errors.

    It does not assume that a box made the labels.

    Parameters
    ----------
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.
    dim
        The number of columns.

    Returns
    -------
    float or ndarray
        The limit, at most 1.

    Examples
    --------
    >>> round(box_upper(1000, 0.05, dim=2), 4)
    0.0091
    """
    faces = 2 * read.count("dim", dim)
    return read.plain(clopper_pearson(faces, read.count("n", n), read.log_inv_delta(delta)))


def log_growth(n: ArrayLike, *, vc_dim: ArrayLike) -> Any:
    """The logarithm of Sauer's bound on how many ways a class of rules can label `n` points.

    It is ln Σ C(n, i), over i from 0 to `vc_dim`.

    Parameters
    ----------
    n
        The number of points.
    vc_dim
        The VC dimension of the class; see `vc_upper`.

    Returns
    -------
    float or ndarray
        The natural logarithm, rounded up.

    Examples
    --------
    >>> import math
    >>> round(math.exp(log_growth(10, vc_dim=2)))
    56
    """
    return read.each(_log_growth, read.count("n", n), read.count("vc_dim", vc_dim, 0))


def _log_growth(n: float, vc_dim: float) -> float:
    if vc_dim > n / 2 - 10 * math.sqrt(n):
        return float(n * math.log(2) + log_cdf(vc_dim, n, 0.5)) * OUTWARD
    sizes = np.arange(vc_dim, max(vc_dim - _TERMS, 0), -1)
    return float(log_choose(n, vc_dim) + _log_series(sizes / (n - sizes + 1), sizes)) * OUTWARD


def _log_series(ratios: Any, indices: Any) -> float:
    """ln(1 + r₀ + r₀r₁ + ...), for falling ratios. A series cut short ends geometrically."""
    if not len(ratios):
        return 0.0
    if ratios[0] >= 1:
        return math.inf
    with np.errstate(under="ignore"):
        terms = np.cumprod(ratios)
        rest = terms[-1] * ratios[-1] / (1 - ratios[-1]) if indices[-1] > 1 else 0.0
    return math.log1p(terms.sum() + rest)


def classical_epsilon(n: float, log_inv_delta: float, vc_dim: float) -> float:
    return 1 / n + math.sqrt((math.log(4) + _log_growth(2 * n, vc_dim) + log_inv_delta) / n)


def hypergeometric_upper(errors: float, n: float, log_inv_delta: float, vc_dim: float) -> float:
    ghosts = 4 * n
    total = n + ghosts
    # The last term covers rounding in the large logarithms that cancel below.
    level = -log_inv_delta - math.log(4) - _log_growth(total, vc_dim) - total * 2e-15
    counts = np.arange(errors, max(errors - _TERMS, 0), -1)

    def is_rare(marked: int) -> bool:
        others = total - marked
        ratios = counts * np.maximum(others - n + counts, 0) / (marked - counts + 1)
        point = log_choose(marked, errors) + log_choose(others, n - errors) - log_choose(total, n)
        return bool(point + _log_series(ratios / (n - counts + 1), counts) <= level)

    if errors >= n:
        return 1.0
    marked = least_integer(is_rare, int(errors), int(ghosts + errors) + 1)
    return max(1, marked - 1 - errors) / ghosts


def vc_upper(
    errors: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    *,
    vc_dim: ArrayLike,
    method: Literal["hypergeometric", "classical"] = "hypergeometric",
) -> Any:
    """An upper limit on the true error of any rule from a class of known VC dimension.

    It holds for all rules in the class at once, so the rule may be chosen on the sample. The class
    must be fixed in advance.

    Parameters
    ----------
    errors
        How many of the rows the rule gets wrong.
    n
        The number of rows, which must be independent draws.
    delta
        The chance that the statement may be wrong.
    vc_dim
        The most points that the class can label in every possible way: d + 1 for hyperplanes in d
        dimensions, and 2d for boxes.
    method
        "hypergeometric", or "classical" for the textbook's bound, which is usually wider.

    Returns
    -------
    float or ndarray
        The limit, at most 1.

    Examples
    --------
    >>> vc_upper(100, 1000, 0.05, vc_dim=5)
    0.217
    >>> round(vc_upper(100, 1000, 0.05, vc_dim=5, method="classical"), 6)
    0.294898
    """
    check_choice("method", method, ("hypergeometric", "classical"))
    errors, n = read.errors_of(errors, n)
    rest = n, read.log_inv_delta(delta), read.count("vc_dim", vc_dim, 0)
    if method == "hypergeometric":
        return read.each(hypergeometric_upper, errors, *rest)
    return read.plain(np.minimum(errors / n + read.each(classical_epsilon, *rest), 1))
