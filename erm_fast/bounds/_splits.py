"""A bound on the chance that some cut of shuffled scores reaches a statistic.

Neighbouring cuts form a block. Doob's inequality reduces each block to the moment generating
function of one sum drawn without replacement. docs/proofs.md has the proof.
"""

import math

import numpy as np

from erm_fast._utils.types import Array

#: The tilts that are tried, in units of one over the sum's standard deviation.
_TILTS = 0.5 * 1.2 ** np.arange(33)
#: A block spans this much of the log odds of a row being below the cut, unless there would be more.
_BLOCK_WIDTH, _MOST_BLOCKS = 1 / 32, 256
_GRID_POINTS = 32
_NEWTON_STEPS = 2


class SplitTail:
    """For distinct, rising `scores` of mean 0 and variance 1, and the `counts` of their rows.

    Each side of a cut keeps `least` rows or more.
    """

    def __init__(self, scores: Array, counts: Array, least: int) -> None:
        from scipy.special import expit

        n = int(counts.sum())
        reach = math.log((n - least) / least)
        edges = np.arange(-reach, reach, max(_BLOCK_WIDTH, 2 * reach / _MOST_BLOCKS))
        self._firsts = firsts = np.unique(np.r_[least, np.rint(n * expit(edges))])
        lasts = np.r_[firsts[1:] - 1, n - least]
        tilts = _TILTS[:, None] / np.sqrt(lasts * (n - lasts) / (n - 1))
        self._slopes = tilts * (n - lasts) * np.sqrt(firsts / (n - firsts) / (n - 1))
        self._log_moments = _log_moments(scores, counts.astype(np.float64), lasts, tilts)

    def chance(self, statistic: float, cuts: Array) -> float:
        """`cuts` holds the rows below each cut that was searched, or is empty for all."""
        exponents = (self._log_moments - statistic * self._slopes).min(axis=1)
        if len(cuts):
            exponents = exponents[:, np.unique(self._firsts.searchsorted(cuts, "right") - 1)]
        # The margins cover rounding and underflow.
        return min(float(np.exp(np.clip(exponents, -700, 0)).sum()) * (1 + 1e-4), 1.0)


@np.errstate(under="ignore")
def _log_moments(scores: Array, counts: Array, drawn: Array, tilts: Array) -> Array:
    """Limits on ln E exp(±tilt · the sum of `drawn` scores), by sign, tilt and number drawn."""
    from scipy.special import expit, gammaln, i0e

    n = counts.sum()
    grid, masses, on_points, between = _on_grid(scores, counts)
    log_subsets = gammaln(n + 1) - gammaln(drawn + 1) - gammaln(n - drawn + 1)
    signed = np.array([grid, -grid])[:, None]
    # Any shift gives a valid limit. The best makes the rows' chances add up to the number drawn.
    start = np.log(drawn / (n - drawn))
    shift, result = np.array([start, start]), np.empty((2, *tilts.shape))
    for k, tilt in enumerate(tilts):
        pushes = tilt[:, None] * signed
        if k:
            shift = start + (shift - start) * (_TILTS[k] / _TILTS[k - 1])
        for _ in range(_NEWTON_STEPS):
            chances = expit(shift[..., None] + pushes)
            slope = (chances * (1 - chances)) @ masses + 1e-9
            shift = shift + np.clip((drawn - chances @ masses) / slope, -2, 2)
        log_odds = shift[..., None] + pushes
        chances = expit(log_odds)
        spreads = chances * (1 - chances)
        variance = spreads @ on_points + np.minimum(spreads[..., 1:], spreads[..., :-1]) @ between
        product = np.logaddexp(0, log_odds) @ masses
        result[:, k] = product - shift * drawn + np.log(i0e(variance)) - log_subsets
    return result


def _on_grid(scores: Array, counts: Array) -> tuple[Array, Array, Array, Array]:
    """A few points; the rows shared out among them; and the rows on each, and between each two.

    Sharing a row between the points beside it keeps its mean, so it raises any convex function.
    """
    grid = scores
    if len(scores) > 2 * _GRID_POINTS:
        shares = np.linspace(0, counts.sum(), _GRID_POINTS)
        quantiles = scores.take(counts.cumsum().searchsorted(shares), mode="clip")
        grid = np.r_[quantiles, np.linspace(scores[0], scores[-1], _GRID_POINTS)]
    grid = np.unique(grid)
    right = grid.searchsorted(scores)
    is_on = grid[right] == scores
    on_points = np.bincount(right[is_on], counts[is_on], len(grid))
    left, inner, rows = right[~is_on] - 1, scores[~is_on], counts[~is_on]
    between = np.bincount(left, rows, len(grid) - 1)
    upward = np.bincount(left, rows * (inner - grid[left]) / np.diff(grid)[left], len(grid) - 1)
    return grid, on_points + np.r_[between - upward, 0] + np.r_[0, upward], on_points, between
