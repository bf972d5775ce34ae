"""The sequential test that certifies a precision. docs/proofs.md shows why it is valid."""

import math

import numpy as np

from erm_fast._utils.types import Array
from erm_fast.bounds._binomial import log_cdf


def first_start(target: float, delta: float) -> int:
    """The fewest rows that, all positive, pass at δ/2."""
    return math.ceil((math.log(delta) - math.log(2)) / math.log(target))


def certified_blocks(neg: Array, pos: Array, target: float, delta: float, seed: int) -> int:
    """The most tie blocks, from the first, that can be flagged with that precision; or 0."""
    ends = np.cumsum(neg + pos)
    n, start = int(ends[-1]), first_start(target, delta)
    negatives = np.append(0, np.cumsum(_shuffled_negatives(neg, pos, seed)))
    starts = [start << i for i in range(n.bit_length()) if start << i < n]
    # Levels are in units of δ, since their product may underflow.
    level, best, log_delta = 0.0, 0, math.log(delta)
    for i, start in enumerate(starts):
        share = 0.5 / (len(starts) - 1) if i else 0.5
        if not level and log_cdf(negatives[start], start, 1 - target) > math.log(share) + log_delta:
            continue
        level += share
        stop = min(2 * start, n)
        failed = _first_failure(negatives, start + 1, stop, 1 - target, math.log(level) + log_delta)
        blocks = int(ends.searchsorted(stop if failed is None else failed - 1, side="right"))
        if blocks and ends[blocks - 1] > start:
            best = blocks
        level = level if failed is None else 0.0
    return best


def _shuffled_negatives(neg: Array, pos: Array, seed: int) -> Array:
    """Whether each rank is a negative, with tied rows in random order."""
    counts = np.column_stack([neg, pos]).ravel()
    slots = np.repeat(np.arange(len(counts)), counts)
    if (neg * pos).any():
        # One sort of (block, random bits, label) shuffles every block.
        bits = 62 - len(neg).bit_length()
        noise = np.random.default_rng(seed).integers(1 << bits, size=len(slots))
        slots = np.sort((slots >> 1 << bits | noise) << 1 | slots & 1)
    return np.asarray(slots & 1 == 0)


def _first_failure(
    negatives: Array, first: int, last: int, rate: float, level: float
) -> int | None:
    """The first rank from `first` to `last` whose log p-value is above `level`."""
    # No rank in the range has more negatives than the last, or fewer rows than the first.
    if log_cdf(negatives[last], first, rate) <= level:
        return None
    if last - first < 256:
        ranks = np.arange(first, last + 1)
        failures = ranks[log_cdf(negatives[ranks], ranks, rate) > level]
        return int(failures[0]) if len(failures) else None
    middle = (first + last) // 2
    return _first_failure(negatives, first, middle, rate, level) or _first_failure(
        negatives, middle + 1, last, rate, level
    )
