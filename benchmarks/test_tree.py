"""The exact tree against ConTree, which is exact too, and scikit-learn's greedy one.

If the folder `ERM_FAST_DATA` has a folder `trees` with the training sets of ConTree's benchmark, as
NAME.txt.gz, those are the real tables. Otherwise they are the ones that ship with scikit-learn.
"""

import os
import time
import warnings
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import erm_fast as ef

from .report import peak_memory, size, table

with warnings.catch_warnings(action="ignore"):  # its source has invalid escape sequences
    from pycontree import ConTree

SECTION = "Two-level trees"
GREEDY = "scikit-learn's greedy tree"


def informative(n, d):
    return datasets.make_classification(n, d, n_informative=5, flip_y=0.1, random_state=0)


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
    "breast cancer, 569 × 30": (partial(datasets.load_breast_cancer, return_X_y=True), 1, None),
    "pure noise, 1e4 × 10": (partial(noise, 10**4, 10), 1, 1),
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


def read_table(path):
    rows = np.loadtxt(path)
    return np.ascontiguousarray(rows[:, 1:]), np.unique(rows[:, 0], return_inverse=True)[1]


def real_tables():
    folder = os.environ.get("ERM_FAST_DATA")
    paths = sorted(Path(folder, "trees").glob("*.txt.gz")) if folder else []
    return {path.name.partition(".")[0]: partial(read_table, path) for path in paths} or {
        name: partial(getattr(datasets, f"load_{name}"), return_X_y=True)
        for name in ("iris", "wine", "breast_cancer")
    }


TABLES = real_tables()
#: Against ConTree, on each table. At depth 2 the median should reach 10, and at depth 3, 20.
TARGETS = {2: None, 3: 5, 4: 5}
#: Seconds. A table on which ConTree takes longer is left out.
PATIENCE = 120
#: ConTree takes over 15 seconds on these at depth 3, and each level costs it over ten times more.
TOO_SLOW_AT_DEPTH_4 = "rice", "magic", "fault"


def title(name, X, y):
    return f"{name}, {X.shape[0]:,} × {X.shape[1]}, {y.max() + 1} classes"


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("depth", TARGETS, ids="depth {}".format)
def test_real_table(race, depth, name):
    if depth == 4 and name in TOO_SLOW_AT_DEPTH_4:
        pytest.skip("ConTree takes too long")
    X, y = TABLES[name]()
    model, started = ConTree(max_depth=depth, time_limit=PATIENCE), time.monotonic()
    model.fit(X, y)
    if time.monotonic() - started >= PATIENCE:
        pytest.skip("ConTree takes too long")
    ours = partial(ef.fit_tree, X, y, depth=depth)
    assert ours().errors == (model.predict(X) != y).sum()
    rivals = {"ConTree": (partial(model.fit, X, y), TARGETS[depth])}
    race(f"Real tables, trees of depth {depth}", title(name, X, y), ours, rivals, unchecked=rivals)


def accuracy_row(name):
    X, y = TABLES[name]()
    folds, row = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)), []
    for depth in 2, 3:
        right = np.zeros(2)
        for fitted, held in folds:
            exact = ef.fit_tree(X[fitted], y[fitted], depth=depth, midpoint=True)
            greedy = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(
                X[fitted], y[fitted]
            )
            right += [(model.predict(X[held]) == y[held]).sum() for model in (exact, greedy)]
        exact, greedy = 100 * right / len(y)
        row += [f"{exact:.1f}", f"{greedy:.1f}"]
    return [title(name, X, y), *row, f"{exact - greedy:+.1f}"]


def accuracy():
    """The table of held-out accuracy in docs/trees.md."""
    heads = ["Table", "Depth 2, exact", "Greedy", "Depth 3, exact", "Greedy", "Gain at depth 3"]
    return table(heads, list(map(accuracy_row, TABLES)))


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
