"""The box of fewest errors, against a tree on the same columns and a search in NumPy."""

from functools import partial
from operator import attrgetter

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import simulate

SECTION = "Boxes"
TREE = "`fit_tree` on the same columns"


def sample(n, noise):
    return simulate.NoisyBox([0.2, 0.1], [0.8, 0.7], noise).sample(n)


def numpy_box(X, y):
    """Kadane's scan for every pair of sides, on a grid of the ranks."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in X.T]
    grid = np.zeros([r.max() + 2 for r in ranks], np.int32)
    np.add.at(grid[1:, 1:], tuple(ranks), y)
    corners, best = grid.cumsum(0).cumsum(1), 0
    for left in range(len(corners) - 1):
        below = corners[left + 1 :] - corners[left]
        best = max(best, (below - np.minimum.accumulate(below, axis=1)).max())
    return (y > 0).sum() - best


@pytest.mark.parametrize(
    ("work", "noise", "target"),
    [("1e5 × 2, 10% flipped", 0.1, 1 / 30), ("pure noise, 1e5 × 2", 0.5, None)],
)
def test_box_against_a_tree(race, work, noise, target):
    X, y = sample(10**5, noise)
    rivals = {TREE: (partial(ef.fit_tree, X, y), target)}
    race(SECTION, work, partial(ef.fit_box, X, y), rivals, unchecked=rivals)


def test_box_against_numpy(race):
    X, y = sample(500, 0.1)
    rivals = {"NumPy, every strip": (partial(numpy_box, X, y), None)}
    race(SECTION, "500 × 2, 10% flipped", partial(ef.fit_box, X, y), rivals, attrgetter("errors"))
