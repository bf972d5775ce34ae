"""The class that `fit_bins` searches, written out from its definition."""

import math
from fractions import Fraction
from itertools import combinations, groupby, pairwise

import numpy as np

#: The runs of rises and falls that each shape allows.
RUNS = {
    "increasing": {"", "+"},
    "decreasing": {"", "-"},
    "monotone": {"", "+", "-"},
    "peak": {"", "+", "-", "+-"},
    "valley": {"", "+", "-", "-+"},
}


def loss(cells):
    """The total log loss of (negatives, positives) pairs."""
    total = 0.0
    for cell in cells:
        for own, other in (cell, cell[::-1]):
            total += own * math.log1p(other / own) if own else 0
    return total


def runs(cells):
    rates = [Fraction(pos) / (Fraction(neg) + Fraction(pos)) for neg, pos in cells]
    moves = ("+" if b > a else "-" for a, b in pairwise(rates) if a != b)
    return "".join(move for move, _ in groupby(moves))


def best(blocks, shape, max_bins, least, candidates=None):
    """The least loss over every set of cuts, and the fewest bins that have it."""
    found = []
    for count in range(max_bins):
        for cuts in combinations(
            range(1, len(blocks)) if candidates is None else candidates, count
        ):
            parts = (blocks[a:b] for a, b in pairwise([0, *cuts, len(blocks)]))
            cells = [tuple(map(sum, zip(*part, strict=True))) for part in parts]
            if runs(cells) in RUNS[shape] and (not cuts or min(map(sum, cells)) >= least):
                found.append((loss(cells), count + 1))
    least_loss = min(found)[0]
    return least_loss, min(count for value, count in found if value <= least_loss * (1 + 1e-12))


def candidates(x, grid):
    """The values at which a bin may start, by sorting."""
    values, counts = np.unique(x, return_counts=True)
    if len(values) <= grid:
        return values[1:]
    allowed = np.isin(values, np.sort(x)[np.arange(grid) * len(x) // grid])
    allowed[1:] |= counts[:-1] * grid >= len(x)
    return values[1:][allowed[1:]]


def blocks_of(x, y, weights=None):
    """The distinct values, and the exact (negatives, positives) at each."""
    weights = np.ones(len(x), int) if weights is None else weights
    values = np.unique(x[weights > 0])
    return values, [
        tuple(sum(map(Fraction, weights[(x == v) & (y == c)].tolist())) for c in (False, True))
        for v in values
    ]
