"""The exact tree against ConTree, which is exact too, and scikit-learn's greedy one."""

import warnings
from functools import partial
from operator import attrgetter

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.tree import DecisionTreeClassifier

import erm_fast as ef

from .report import peak_memory, size, table

with warnings.catch_warnings(action="ignore"):  # its source has invalid escape sequences
    from pycontree import ConTree

SECTION = "Two-level trees"
GREEDY = "scikit-learn's greedy tree"


def informative(n, d):
    return make_classification(n, d, n_informative=5, flip_y=0.1, random_state=0)


def noise(n, d):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, d)), rng.integers(2, size=n)


def one_strong_column(n, d):
    """Every root is then nearly as good as the best, so little can be pruned."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    return X, (X[:, 0] + rng.standard_normal(n) > 0).astype(int)


#: The sample, and the targets against ConTree and the greedy tree.
WORK = {
    "1e5 × 10": (partial(informative, 10**5, 10), 10, 1),
    "1e4 × 50": (partial(informative, 10**4, 50), 10, 1),
    "breast cancer, 569 × 30": (partial(load_breast_cancer, return_X_y=True), 1, None),
    "pure noise, 1e4 × 10": (partial(noise, 10**4, 10), 1, None),
    "one strong column, 1e4 × 10": (partial(one_strong_column, 10**4, 10), None, None),
}


@pytest.mark.parametrize("work", WORK)
def test_tree(race, work):
    sample, exact_target, greedy_target = WORK[work]
    X, y = sample()
    exact = partial(ConTree(max_depth=2).fit, X, y)
    greedy = partial(DecisionTreeClassifier(max_depth=2, random_state=0).fit, X, y)
    # Checked here, so that the rivals' times hold no prediction.
    least, greedy_errors = ((fit().predict(X) != y).sum() for fit in (exact, greedy))
    assert ef.fit_tree(X, y).errors == least <= greedy_errors
    rivals = {"ConTree": (exact, exact_target), GREEDY: (greedy, greedy_target)}
    ours = partial(ef.fit_tree, X, y)
    race(SECTION, work, ours, rivals, attrgetter("errors"), unchecked=rivals)


def memory(n=10**6, d=20):
    """The table of peak memory in docs/trees.md."""
    rows = []
    for name, sample in [
        ("5 informative columns", informative),
        ("one strong column", one_strong_column),
    ]:
        X, y = sample(n, d)
        peak = peak_memory(partial(ef.fit_tree, X, y, n_threads=2))
        rows.append([f"{n:,} × {d}, {name}", size(peak), f"{peak / X.nbytes:.0%}"])
    return table(["Work, on two threads", "Peak memory", "Share of X"], rows)
