"""The exact tree against ConTree, which is exact too, and scikit-learn's greedy one.

If the folder `ERM_FAST_DATA` has a folder `trees` with the training sets of ConTree's benchmark, as
NAME.txt.gz, those are the real tables. Otherwise they are the ones that ship with scikit-learn.

`pytest benchmarks/test_tree.py -s` also prints each real table's times as it goes, the medians, the
peak memory and the held-out accuracy.
"""

import os
import timeit
import warnings
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import erm_fast as ef

from .conftest import _rows
from .report import best_time, duration, peak_memory, size, speed_up, table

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
    exact, greedy = ConTree(max_depth=2), DecisionTreeClassifier(max_depth=2, random_state=0)
    rivals = {
        "ConTree": (partial(exact.fit, X, y), exact_target),
        GREEDY: (partial(greedy.fit, X, y), greedy_target),
    }
    race(SECTION, work, partial(ef.fit_tree, X, y), rivals, unchecked=rivals)
    # Checked here, so that the rivals' times hold no prediction.
    least, greedy_errors = ((model.predict(X) != y).sum() for model in (exact, greedy))
    assert ef.fit_tree(X, y).errors == least <= greedy_errors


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
#: The fewest errors from depth 2 on, on the sets of ConTree's benchmark.
PUBLISHED = {
    "bank": (82, 19, 0),
    "bidding": (95, 37),
    "fault": (647, 494),
    "magic": (2971, 2567),
    "page": (200, 125),
    "raisin": (91, 76),
    "rice": (203, 189),
    "room": (441, 62),
    "segment": (786, 208),
    "wilt": (37, 18, 2),
}
#: Speed-ups over ConTree at each depth: on every table, and at the median.
TARGETS = {2: (None, 10), 3: (5, 20), 4: (5, None)}
#: ConTree is stopped after so many seconds.
PATIENCE = 120
#: A fourth level costs it over ten times as much, so it is not tried after a slower third.
PATIENCE_AT_DEPTH_3 = PATIENCE / 10


def title(name, X, y):
    return f"{name}, {X.shape[0]:,} × {X.shape[1]}, {y.max() + 1} classes"


class Run(NamedTuple):
    seconds: float
    errors: int | None  #: None if it was stopped


def timed(work):
    """The best time of a quick call. One of over a second is made only once."""
    first = timeit.timeit(work, number=1)
    return first if first > 1 else best_time(work)


@cache
def contree(name, depth):
    X, y = TABLES[name]()
    model = ConTree(max_depth=depth, time_limit=PATIENCE)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Fitting exceeds time limit")
        seconds = timed(partial(model.fit, X, y))
    return Run(seconds, (model.predict(X) != y).sum() if seconds < PATIENCE else None)


@pytest.fixture(scope="module")
def speed_ups():
    found = {depth: [] for depth in TARGETS}
    yield found
    rows = [
        [depth, len(ratios), f"{min(ratios):.1f}×", f"{np.median(ratios):.1f}×"]
        + [f"{target}×" if target else "" for target in TARGETS[depth]]
        for depth, ratios in found.items()
        if ratios
    ]
    heads = ["Depth", "Tables", "Least speed-up", "Median", "Target for each", "For the median"]
    print(f"\n\n{table(heads, rows)}")


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("depth", TARGETS, ids="depth {}".format)
def test_real_table(speed_ups, depth, name):
    """Not a `race`, which would take a dozen turns and could not tell that ConTree was stopped."""
    X, y = TABLES[name]()
    print(f"\nDepth {depth}, {name}: ", end="")
    if depth == 4 and (seconds := contree(name, 3).seconds) > PATIENCE_AT_DEPTH_3:
        print(reason := f"not tried, since ConTree took {duration(seconds)} at depth 3")
        pytest.skip(reason)
    theirs = contree(name, depth)
    if theirs.errors is None:
        print(reason := f"ConTree timed out after {duration(theirs.seconds)}")
        pytest.skip(reason)
    fits = []
    ours = timed(lambda: fits.append(ef.fit_tree(X, y, depth=depth)))
    row = {"section": f"Real tables, trees of depth {depth}", "work": title(name, X, y)}
    row |= {"baseline": "ConTree", "target": TARGETS[depth][0]}
    row |= {"ours": ours, "theirs": theirs.seconds}
    errors = fits[0].errors
    print(f"{errors} errors in {duration(ours)}, {speed_up(row)} ConTree", end=" ")
    assert errors == theirs.errors
    assert errors == dict(enumerate(PUBLISHED.get(name, ()), 2)).get(depth, errors)
    _rows.append(row)
    speed_ups[depth].append(theirs.seconds / ours)


@cache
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


def test_accuracy():
    print(f"\n\n{accuracy()}")
    assert np.mean([float(accuracy_row(name)[-1]) for name in TABLES]) > 0


@cache
def peaks(n=10**6, d=20):
    """The work, its peak memory, and the size of its X."""
    found = []
    for name, sample in [
        ("5 informative columns", informative),
        ("one strong column", one_strong_column),
    ]:
        X, y = sample(n, d)
        peak = peak_memory(partial(ef.fit_tree, X, y, n_threads=2))
        found.append((f"{n:,} × {d}, {name}", peak, X.nbytes))
    return found


def memory():
    """The table of peak memory in docs/trees.md."""
    rows = [[work, size(peak), f"{peak / whole:.0%}"] for work, peak, whole in peaks()]
    return table(["Work, on two threads", "Peak memory", "Share of X"], rows)


def test_memory():
    print(f"\n\n{memory()}")
    assert all(peak < whole for _, peak, whole in peaks())
