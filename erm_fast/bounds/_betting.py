"""The betting bound, which adapts to how much a bounded loss varies."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from erm_fast._utils.types import Array
from erm_fast.bounds import _arguments as read
from erm_fast.bounds._binomial import OUTWARD

#: The t = −ln(1 − μ) beyond which μ rounds to 1.
_FARTHEST = 37.0
_MAX_STEPS = 100


class Histogram(NamedTuple):
    """Losses in [0, 1], and the rows that have each, along the last axis."""

    values: Array
    masses: Array


def betting_upper(
    losses: ArrayLike,
    delta: ArrayLike,
    *,
    size: ArrayLike = 1,
    log_size: ArrayLike | None = None,
    loss_range: tuple[float, float] = (0, 1),
) -> Any:
    """An upper limit on the true mean of a bounded loss, which is tighter the less the loss varies.

    For clustered rows, pass each cluster's mean loss. For a lower limit, take one minus the limit
    for `1 - losses`.

    Parameters
    ----------
    losses : array of shape (n,)
        One hypothesis's loss on each of n independent draws.
    delta : float or array
        The chance that the limit fails.
    size : int or array
        How many hypotheses it was chosen from.
    log_size : float or array, optional
        The natural logarithm of `size`, in its place.
    loss_range : (float, float)
        The least and the greatest value that one loss can take.

    Returns
    -------
    float or array

    Examples
    --------
    >>> round(betting_upper([0.1, 0.2, 0.3, 0.2] * 125, 0.05), 6)
    0.210531
    """
    given = np.asarray(losses)
    if given.ndim != 1 or not len(given):
        raise ValueError(f"losses must have shape (n,), with n at least 1; got {given.shape}.")
    if np.ma.is_masked(losses):
        raise ValueError("losses has masked values. Drop them first.")
    unit = read.to_unit(given.astype(float) if given.dtype == bool else given, loss_range, "losses")
    histogram = Histogram(*np.unique(unit, return_counts=True))
    limit = betting_limit(histogram, len(unit), read.log_inv_delta(delta, size, log_size))
    return read.from_unit(limit, loss_range)


def least_favourable(mean: Any, variance: Any, n: int) -> Histogram:
    """Of all n losses with this mean and at most this variance, those of the greatest limit."""
    room = np.maximum(1 - mean, 2.0**-60)
    variance = np.minimum(variance, mean * room)
    worst = variance / (variance + room**2)
    rest = np.clip(mean - variance / room, 0, 1)
    return Histogram(np.stack([rest, np.ones_like(rest)], -1), n * np.stack([1 - worst, worst], -1))


def betting_limit(losses: Histogram, n: int, log_inv_delta: Any) -> Array:
    """The mean at which the gambler's wealth reaches exp(log_inv_delta), rounded up."""
    bets = 0.9 / 2.0 ** np.arange((n.bit_length() + 1) // 2)
    # Each factor is rounded a few times, which must not add to the evidence.
    target = (log_inv_delta + math.log(len(bets))) * OUTWARD + n * 2.0**-48
    t = np.full(np.broadcast_shapes(np.shape(target), losses.values.shape[:-1]), _FARTHEST)
    # The logarithm of the wealth is convex in t, so Newton's steps come down from the safe side.
    for _ in range(_MAX_STEPS):
        wealth, slope = _log_wealth(losses, bets, t)
        t, before = np.minimum(t - (wealth - target) / np.maximum(slope, 1e-200), _FARTHEST), t
        if np.all(np.abs(before - t) <= 1e-10 * t):
            break
    return np.asarray(np.minimum(-np.expm1(-t) * OUTWARD, 1))


def _log_wealth(losses: Histogram, bets: Array, t: Array) -> tuple[Array, Array]:
    """Of the sum over the bets, with its derivative in t."""
    values, masses = losses
    gains = (1 - values) * np.expm1(t)[..., None] - values
    logs = np.array([(masses * np.log1p(bet * gains)).sum(-1) for bet in bets])
    slopes = np.array([(masses * (1 + gains) / (1 / bet + gains)).sum(-1) for bet in bets])
    with np.errstate(under="ignore"):
        shares = np.exp(logs - (most := logs.max(0)))
        return most + np.log(shares.sum(0)), (shares * slopes).sum(0) / shares.sum(0)
