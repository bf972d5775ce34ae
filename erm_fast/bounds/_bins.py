"""Limits on the rates in fitted bins, and a test of a table of categories.

docs/proofs.md derives the limits, and docs/bins.md describes the test.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from erm_fast._utils.types import Array
from erm_fast.bounds._binomial import clopper_pearson, complement, log_choose

SHUFFLES = 1999
#: NumPy draws shuffled tables only for fewer rows than this.
_MAX_SHUFFLED_ROWS = 10**9
#: Cells drawn at a time.
_BATCH_CELLS = 1 << 16


class RateLimits(NamedTuple):
    lower: Array
    upper: Array


def rate_limits(
    positives: Array, counts: Array, n: int, delta: float, *, cut_anywhere: bool = False
) -> RateLimits:
    """They hold at once for all bins whose ends are values of the `n` rows, or else anywhere."""
    choices = (n + 2) ** 4 / 12 if cut_anywhere else (n + 2) ** 2
    log_inv_level = math.log(choices) - math.log(delta)
    # The row that opens a bin was chosen, so each limit takes the worse label for it.
    others = np.maximum(counts - 1, 1)
    above, below = (
        np.where(counts > 1, clopper_pearson(np.minimum(k, others), others, log_inv_level), 1.0)
        for k in (positives, counts - positives)
    )
    return RateLimits(complement(below), above)


def table_pvalue(rows: Array) -> float:
    """Whether labels depend on a category, from each one's (negatives, positives). None is empty.

    Pearson's statistic is ranked among those of shuffled labels. Where it beats them all, a bound
    takes over, since the rank alone never goes below 1 / (SHUFFLES + 1).
    """
    sizes, positives = rows.sum(axis=1), rows[:, 1]
    n, n1 = int(sizes.sum()), int(positives.sum())
    if len(rows) < 2 or n1 in (0, n):
        return 1.0
    if n >= _MAX_SHUFFLED_ROWS:
        return _likelihood_bound(sizes, positives)

    def statistic(tables: Array) -> Array:
        return np.asarray(((tables - sizes * (n1 / n)) ** 2 / sizes).sum(axis=-1))

    # Rounding must not part tables that tie.
    observed, as_large = statistic(positives) * (1 - 1e-9), 0
    rng, batch = np.random.default_rng(0), max(_BATCH_CELLS // len(sizes), 1)
    # In order of size, the draws do not depend on what the categories are called.
    order = sizes.argsort(kind="stable")
    sizes, positives = sizes[order], positives[order]
    for done in range(0, SHUFFLES, batch):
        tables = rng.multivariate_hypergeometric(sizes, n1, min(batch, SHUFFLES - done))
        as_large += int(np.count_nonzero(statistic(tables) >= observed))
    pvalue = (as_large + 1) / (SHUFFLES + 1)
    return pvalue if as_large else min(pvalue, _likelihood_bound(sizes, positives))


def is_monte_carlo(pvalue: float, n: float) -> bool:
    """Whether `table_pvalue` took this value from its shuffles of `n` rows, not from its bound."""
    return pvalue >= 1 / (SHUFFLES + 1) and n < _MAX_SHUFFLED_ROWS


def _likelihood_bound(sizes: Array, positives: Array) -> float:
    """The labels' chance if shuffled, over their chance if each category has a uniform rate."""
    n = int(sizes.sum())
    apart = np.sum(np.log1p(sizes) + log_choose(sizes.astype(float), positives.astype(float)))
    log_ratio = apart - log_choose(float(n), float(positives.sum())) + 1e-13 * n
    return max(math.exp(min(log_ratio, 0)), sys.float_info.min)
