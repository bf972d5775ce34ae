"""Limits on a class's rate beyond a cut, for all cuts at once. docs/proofs.md derives them."""

import math
from typing import Any

import numpy as np

from erm_fast._utils.types import Array
from erm_fast.bounds._binomial import complement

_NEWTON_STEPS = 50


def tail_upper(k: Any, m: Any, log_inv_alpha: Any) -> Array:
    """An upper limit on the true mass of a tail that holds `k` of a class's `m` rows.

    For the tails at one end, all hold at once with probability 1 − α. The arguments broadcast.
    """
    k, m, level = (a[..., None] for a in np.broadcast_arrays(k, m, log_inv_alpha))
    # Bets for the largest class; a smaller one has fewer of them.
    powers = np.arange(-2, math.frexp(m.max(initial=1))[1] - 1)
    n_bets = np.frexp(np.maximum(m, 1))[1] + 1
    log_bets, rest = -np.log1p(2.0**powers), np.maximum(m - k, 1)
    # Each bet's log capital, less the level, but for the factor that depends on the mass.
    base = -k * np.log1p(2.0**-powers) - level - np.log(n_bets)
    base = np.where(powers + 2 < n_bets, base, -np.inf)
    with np.errstate(all="ignore"):
        # Where one bet alone reaches the level. The log capital is convex in the log odds, so
        # Newton's method then stays above the root, which is the safe side.
        alone = -base / rest
        log_odds = (alone + np.log(-np.expm1(-alone)) - log_bets).min(axis=-1, keepdims=True)
        for _ in range(_NEWTON_STEPS):
            gains = np.logaddexp(0, log_bets + log_odds)
            terms = base + rest * gains
            excess = np.logaddexp.reduce(terms, axis=-1, keepdims=True)
            slopes = np.exp(terms - excess) * rest * -np.expm1(-gains)
            step = excess / slopes.sum(axis=-1, keepdims=True)
            log_odds = log_odds - step
            if (abs(step) < 1e-11).all():
                break
        upper = 1 / (1 + np.exp(-log_odds - 1e-10))
    return np.where(k < m, np.minimum(upper + 2e-16 * upper, 1), 1.0)[..., 0]


def tail_lower(k: Any, m: Any, log_inv_alpha: Any) -> Array:
    """The matching lower limit, which is the upper one of the tail at the other end."""
    return np.asarray(complement(tail_upper(np.subtract(m, k), m, log_inv_alpha)))
