"""Whole calls at everyday sizes, beside NumPy on the same container, conversion included."""

from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd
import polars as pl
import pytest

import erm_fast as ef

from . import baselines, samples

SECTION, SIZES = "Whole calls at everyday sizes", (100, 1000, 10_000)
sizes = pytest.mark.parametrize("n", SIZES)


def target(n, *targets):
    return targets[SIZES.index(n)]


def threshold_cases(x, y):
    """Each gives our arguments, and the arrays that NumPy must first get from the same input."""
    signs, strings = 2 * y.astype(int) - 1, np.where(y, "malignant", "benign")
    weights = np.random.default_rng(1).integers(1, 4, len(x)).astype(float)
    frames = {"pandas": pd.DataFrame, "polars": pl.DataFrame}
    cases = {
        "bool arrays": ((x, y), {}, lambda: (x, y)),
        "±1 labels": ((x, signs), {}, lambda: (x, signs > 0)),
        "a midpoint": ((x, y), {"midpoint": True}, lambda: (x, y)),
        "weights": ((x, y), {"sample_weight": weights}, lambda: (x, y, weights)),
    }
    for library, make in frames.items():
        frame = make({"x": x, "y": strings})
        score, label = frame["x"], frame["y"]
        cases[f"{library}, text labels"] = (
            (score, label),
            {"pos_label": "malignant"},
            lambda s=score, t=label: (s.to_numpy(), (t == "malignant").to_numpy()),
        )
    return cases


@sizes
@pytest.mark.parametrize("case", threshold_cases(np.zeros(1), np.ones(1, bool)))
def test_threshold(race, case, n):
    x, y = samples.sample("Gaussian", n)
    arguments, options, arrays = threshold_cases(x, y.astype(bool))[case]
    goal = target(n, 1.3, 2, 7) if case == "bool arrays" else target(n, 0.8, 1.5, 4)
    # NumPy searches one direction, and the default call both.
    rivals = {"argsort + cumsum": (lambda: baselines.argsort_cumsum(*arrays()), goal)}
    if case != "weights":
        rivals["sort each class"] = (lambda: baselines.sort_each_class(*arrays()), goal)
    ours = partial(ef.fit_threshold, *arguments, **options)
    race(SECTION, f"fit_threshold, {case}, n = {n:,}", ours, rivals, attrgetter("errors"))


@sizes
@pytest.mark.parametrize("dtype", ["int8", "int64"])
@pytest.mark.parametrize("call", ["count_errors", "select_best"])
def test_counting(race, call, dtype, n):
    y, predictions = samples.predictions(10, n, dtype)
    y, finish = y.astype(dtype), (lambda e: e) if call == "count_errors" else np.ndarray.argmin
    goal = target(n, 0.5, 1, 4) if call == "count_errors" else target(n, 0.25, 0.5, 2)
    rivals = {
        "(P != y).sum(1)": (lambda: finish((predictions != y).sum(1)), goal),
        "count_nonzero loop": (lambda: finish(baselines.count_nonzero_loop(y, predictions)), goal),
    }
    ours = partial(getattr(ef, call), y, predictions)
    work = f"{call}, 10 hypotheses of {dtype}, n = {n:,}"
    race(SECTION, work, ours, rivals, lambda found: getattr(found, "index", found))


@sizes
def test_counting_a_list(race, n):
    y, predictions = samples.predictions(10, n, bool)
    arrays = [row.copy() for row in predictions]
    rivals = {"count_nonzero loop": (partial(baselines.count_nonzero_loop, y, arrays), None)}
    work = f"count_errors, a list of 10 bool arrays, n = {n:,}"
    race(SECTION, work, partial(ef.count_errors, y, arrays), rivals)


@sizes
def test_memorizer(race, n):
    keys, labels, _ = samples.keys("random", n)
    # The first lookup builds pandas' table.
    rivals = {"pandas.Index": (lambda: pd.Index(keys, copy=False).get_indexer(keys[-1:]) + 1, 1)}
    ours = partial(ef.fit_memorizer, keys, labels)
    race(SECTION, f"fit_memorizer, n = {n:,}", ours, rivals, attrgetter("n_points"))


def test_predict(race):
    x, y = samples.sample("Gaussian", SIZES[-1])
    fit = ef.fit_threshold(x, y.astype(bool))
    cut = fit.threshold
    race(
        SECTION,
        f"predict, n = {len(x):,}",
        partial(fit.predict, x),
        {"x >= t": (lambda: x >= cut, 0.4)},
    )


@pytest.mark.parametrize("n", SIZES[1:])
def test_guaranteed_rate(race, n):
    x, y = samples.sample("Gaussian", n)
    y = y.astype(bool)
    # NumPy is given the rank. We remember it from one call to the next.
    rank = -1 - ef.bounds.allowed_errors(np.count_nonzero(~y), 0.05, 0.05)
    rivals = {"np.partition": (lambda: baselines.partition(x, ~y, rank), target(n, None, 0.25, 1))}
    ours = partial(ef.control_threshold, x, y, max_fpr=0.05)
    race(SECTION, f"control_threshold(max_fpr=), n = {n:,}", ours, rivals, attrgetter("neighbor"))
