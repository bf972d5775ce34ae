from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd
import polars as pl
import pytest

import erm_fast as ef

from . import baselines, samples

errors = attrgetter("errors")
SECTION = "Thresholds by the thousand"
shapes = pytest.mark.parametrize(("n", "d", "target"), [(100, 20_000, 4), (1000, 10_000, 5)])
learners = pytest.mark.parametrize("learner", [ef.fit_thresholds, ef.fit_stump])


@pytest.mark.parametrize("order", "CF")
@shapes
@learners
def test_columns(race, learner, n, d, target, order):
    table, y = samples.markers(n, d)
    table = np.asarray(table, order=order)
    by_numpy = partial(baselines.argsort_cumsum_columns, table, y, learner is ef.fit_stump)
    work = f"{learner.__name__}, {n:,} × {d:,}, {order} order"
    ours = partial(learner, table, y, direction="auto" if learner is ef.fit_stump else ">=")
    race(SECTION, work, ours, {"argsort + cumsum": (by_numpy, target)}, errors)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@shapes
@learners
def test_frames(race, learner, n, d, target, library):
    table, y = samples.markers(n, d)
    frame = library.DataFrame(table)
    frame.columns = [f"marker {j}" for j in range(d)]
    rivals = {"the array": (lambda: learner(table, y).errors, 1 / 2)}
    work = f"{learner.__name__}, {n:,} × {d:,}, {library.__name__}"
    race(SECTION, work, partial(learner, frame, y), rivals, errors)


@pytest.mark.parametrize("order", "CF")
def test_labels(race, order):
    rng = np.random.default_rng(0)
    labels = np.asarray(rng.random((50_000, 1000)) < rng.uniform(0.01, 0.3, 1000), order=order)
    scores = np.asarray(rng.standard_normal(labels.shape) + 2 * labels, order=order)
    rivals = {"a loop that sorts each class": (partial(baselines.best_f1_loop, scores, labels), 5)}
    ours = partial(ef.fit_thresholds, scores, labels, objective="f1")
    race(
        SECTION,
        f"F1 for 50,000 × 1,000 labels, {order} order",
        ours,
        rivals,
        attrgetter("empirical_risk"),
    )


@pytest.mark.parametrize("keys", ["integers", "strings"])
def test_groups(race, keys):
    x, y = samples.sample("Gaussian", 10**6)
    group = pl.Series(np.random.default_rng(1).integers(10_000, size=len(x)))
    frame = pl.DataFrame(
        {"x": x, "y": y, "group": group if keys == "integers" else "shop " + group.cast(str)}
    )
    rivals = {"polars group_by": (partial(baselines.polars_by_group, frame), 3)}
    ours = partial(ef.fit_thresholds, frame["x"], frame["y"], groups=frame["group"])
    race(SECTION, f"1e6 rows in 10,000 groups, named by {keys}", ours, rivals, errors)
