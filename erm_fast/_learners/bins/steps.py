"""The best way to join blocks of values into bins whose rates have a given shape."""

from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from erm_fast._kernels import rising_bins
from erm_fast._utils.types import TIE, Array

Shape: TypeAlias = Literal["increasing", "decreasing", "monotone", "peak", "valley", "auto"]
SHAPES: tuple[str, ...] = get_args(Shape)

#: The log-likelihood that a peak or a valley must gain before "auto" takes it.
TURN_GAIN = 10
#: The most bins × blocks². The kernel's table takes four bytes for each.
MAX_TABLE = 10**8


class _Steps(NamedTuple):
    loss: float
    starts: Array  #: the first block of each bin


def best_starts(mass: Array, shape: Shape, max_bins: int, least: float, row_weight: float) -> Array:
    """The first block of each bin, from each block's (negative, positive) mass.

    Among equal losses, the fewest bins win. `row_weight` is the mean weight of a row.
    """
    m = len(mass)
    if least:
        max_bins = int(min(max_bins, float(mass.sum()) / least * (1 + TIE)))
    if (max_bins := min(max_bins, m)) < 2:
        return np.zeros(1, np.intp)
    if max_bins * m * m > MAX_TABLE:
        raise ValueError(
            f"The search is limited to max_bins × (candidate cuts + 1)² ≤ {MAX_TABLE:,}; got "
            f"{max_bins} × {m:,}². Lower max_bins or grid."
        )
    # With the classes swapped, what rose falls.
    rising, falling = mass, mass[:, ::-1]
    if shape in ("increasing", "decreasing"):
        return _rise(rising if shape == "increasing" else falling, max_bins, least).starts
    if shape in ("peak", "valley"):
        return _peak(rising if shape == "peak" else falling, max_bins, least).starts
    best = _simplest([_rise(classes, max_bins, least) for classes in (rising, falling)])
    if shape == "auto":
        turned = _simplest([_peak(classes, max_bins, least) for classes in (rising, falling)])
        if best.loss - turned.loss >= TURN_GAIN * row_weight:
            return turned.starts
    return best.starts


def _simplest(options: list[_Steps]) -> _Steps:
    bound = min(option.loss for option in options) * (1 + TIE)
    return min((o for o in options if o.loss <= bound), key=lambda o: len(o.starts))


def _columns(mass: Array) -> Array:
    return np.ascontiguousarray(mass.T, np.float64)


def _rise(mass: Array, max_bins: int, least: float) -> _Steps:
    neg, pos = _columns(mass)
    losses, starts = rising_bins(neg, pos, min(max_bins, len(mass)), least)
    return _simplest([_Steps(loss, starts[k, : k + 1]) for k, loss in enumerate(losses[-1])])


def _peak(mass: Array, max_bins: int, least: float) -> _Steps:
    """Any rising bins followed by any falling ones make a peak, however the two parts meet."""
    m = len(mass)
    left, right = (_losses_by_end(part, max_bins, least) for part in (mass, mass[::-1]))
    right = right[::-1]
    # totals[k][j, i]: k bins in all, of which i rise up to block j.
    totals = (left[:, : k + 1] + right[:, k::-1] for k in range(max_bins + 1))
    least_totals = np.array([total.min() for total in totals])
    count = int(np.argmax(least_totals <= least_totals.min() * (1 + TIE)))
    joins = left[:, : count + 1] + right[:, count::-1]
    turn, n_rising = divmod(int(joins.argmin()), count + 1)
    starts = [0, turn]
    if n_rising:
        starts += _rise(mass[:turn], n_rising, least).starts.tolist()
    if count - n_rising:
        starts += (m - _rise(mass[turn:][::-1], count - n_rising, least).starts).tolist()
    return _Steps(least_totals[count], np.setdiff1d(starts, [m]))


def _losses_by_end(mass: Array, max_bins: int, least: float) -> Array:
    """[j, k]: the least loss of k rising bins over the first j blocks."""
    neg, pos = _columns(mass)
    losses = np.insert(rising_bins(neg, pos, max_bins, least).losses, 0, np.inf, axis=1)
    losses[0, 0] = 0
    return losses
