"""One hypothesis's losses, in a form that a result can keep for the betting bound."""

import math

import numpy as np

from erm_fast import _kernels
from erm_fast._utils.types import Array
from erm_fast.bounds._betting import Histogram

#: A histogram has at most one value more than this. Spreading the losses over so fine a grid raises
#: a limit by about 1e-8 of the loss's range, and never lowers it.
STEPS = 4096


def histogram_of(losses: Array, weights: Array | None = None) -> Histogram:
    """Of losses in [0, 1]. Up to `STEPS` of them are kept exactly."""
    if len(losses) > STEPS:
        masses = _kernels.spread_on_grid(losses, weights, STEPS)
        held = np.flatnonzero(masses > 0)
        return Histogram(held / STEPS, masses[held])
    if weights is None:
        values, counts = np.unique(losses + 0.0, return_counts=True)
        return Histogram(values, counts.astype(np.float64))
    values, places = np.unique(losses + 0.0, return_inverse=True)
    return Histogram(values, np.bincount(places, weights))


def histogram_of_means(means: Array) -> Histogram:
    """Clusters' means often take few values, and are then kept exactly, however many they are."""
    values, counts = np.unique(means, return_counts=True)
    return histogram_of(values, counts.astype(np.float64))


def is_histogram(values: Array | None, masses: Array | None, total: float) -> bool:
    """Whether saved fields make a histogram of that mass."""
    if values is None or masses is None or values.shape != masses.shape or not len(values):
        return False
    if values.dtype != np.float64 or masses.dtype != np.float64:
        return False
    in_range = values.min() >= 0 and values.max() <= 1 and masses.min() > 0
    return bool(in_range) and math.isclose(masses.sum(), total, rel_tol=1e-6)
