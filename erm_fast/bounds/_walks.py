"""Evidence that a cut is not the best, from the labels met on a walk away from it.

A label is bad if the cut misclassifies it, and good otherwise. The evidence is the mean capital of
a few bets on bad labels. docs/reporting-proofs.md shows that at a best cut it is rarely large.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from erm_fast._utils.kernel_types import Boundary
from erm_fast._utils.types import Array

#: Up to this many good labels, every count is tabulated.
_EVERY_COUNT = 2048


class Walk(NamedTuple):
    """The labels that a walk can meet."""

    n_bad: int
    n_good: int
    #: What a bad label costs the cut, over what a good one saves it. None for Youden's J.
    cost_ratio: float | None = None

    def log_evidence(self, bad: Any, good: Any) -> Array:
        """Rounded down. It rises with `bad` and falls with `good`."""
        n = self.n_bad + self.n_good
        ratio = self.n_good / self.n_bad if self.cost_ratio is None else self.cost_ratio
        n_bets = max(1, math.floor((math.log2(n) + math.log2(ratio)) / 2 + 1e-14) - 1)
        halvings = 2.0 ** np.arange(n_bets)[:, None]
        if self.cost_ratio is None:
            drawn = np.ceil(7 * self.n_good / (10 * halvings))
            left = np.maximum(self.n_good - good, drawn)
            capital = _log_draws(left, drawn) - _log_draws(self.n_good, drawn)
            capital -= _log_draws(left + self.n_bad - bad, drawn) - _log_draws(n, drawn)
            capital[self.n_good - good < drawn] = -np.inf
        else:
            bets = 0.7 / halvings
            capital = good * np.log1p(-bets) + bad * np.log1p(ratio * bets)
        rounding = 4e-15 * n * math.log(n + 1)
        return np.logaddexp.reduce(capital, axis=0) - math.log(n_bets) - rounding


def _log_draws(pool: Any, drawn: Array) -> Array:
    """The log of the number of ways to draw, in order."""
    from scipy.special import gammaln

    return np.asarray(gammaln(pool + 1) - gammaln(pool - drawn + 1))


def rejection_boundary(walk: Walk, log_level: float) -> Boundary:
    """Where the evidence reaches the level. Beyond the last entry, it never does."""
    # Later counts are a quarter of a standard deviation apart, which costs little power.
    roots = np.arange(
        math.sqrt(_EVERY_COUNT), math.sqrt(walk.n_good), 1 / 8 + walk.n_good**0.5 / 2e4
    )
    counts: list[Any] = [np.arange(min(walk.n_good, _EVERY_COUNT) + 1), roots**2, [walk.n_good]]
    good = np.unique(np.concatenate(counts).astype(np.int64))
    bad = _least_counts(lambda i: walk.log_evidence(i, good) >= log_level, len(good), walk.n_bad)
    bad = np.maximum.accumulate(bad)
    return Boundary(good[bad <= walk.n_bad], bad[bad <= walk.n_bad])


def _least_counts(holds: Callable[[Array], Array], size: int, most: int) -> Array:
    """For each of `size` monotone conditions, the least count from 1 that meets it, or most + 1."""
    low, high = np.zeros(size, np.int64), np.full(size, most + 1)
    while (high - low > 1).any():
        middle = (low + high) // 2
        met = holds(middle)
        low, high = np.where(met, low, middle), np.where(met, middle, high)
    return high
