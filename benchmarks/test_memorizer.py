from functools import partial

import numpy as np
import pandas as pd
import pytest

import erm_fast as ef

from . import baselines, samples

patterns = pytest.mark.parametrize("pattern", ["random", "whole floats", "i << 32"])
sizes = pytest.mark.parametrize("power", [6, 7])


@sizes
@pytest.mark.parametrize(
    ("pattern", "dtype"),
    [("random", "bool"), ("random", "int64"), ("whole floats", "bool"), ("i << 32", "bool")],
)
def test_lookup(race, pattern, dtype, power):
    keys, labels, queries = samples.keys(pattern, 10**power)
    fit, index = ef.fit_memorizer(keys, labels.astype(dtype)), pd.Index(keys)
    rows = index.get_indexer(queries)
    assert (fit.predict(queries) == (labels[rows] & (rows >= 0))).all()
    # pandas is timed on finding the rows alone, without fetching their labels.
    rivals = {"get_indexer": (partial(index.get_indexer, queries), 6)}
    if (pattern, dtype, power) == ("random", "bool", 6):
        order = keys.argsort()
        rivals["searchsorted"] = (
            partial(baselines.sorted_lookup, keys[order], labels[order], queries),
            None,
        )
    work = f"look up 1e{power}, {pattern}, {dtype}"
    race("Memorizer", work, partial(fit.predict, queries), rivals, unchecked=["get_indexer"])


@pytest.mark.parametrize("power", [4, 5])
def test_a_small_table(race, power):
    keys, labels, known = samples.keys("random", 10**power)
    fit, index = ef.fit_memorizer(keys, labels), pd.Index(keys)
    # So many that the processor cannot learn which of them are found.
    queries = np.random.default_rng(1).choice(known, 10**6)
    assert (fit.contains(queries) == (index.get_indexer(queries) >= 0)).all()
    rivals = {"get_indexer": (partial(index.get_indexer, queries), 6)}
    work = f"look up 1e6 among 1e{power} keys"
    race("Memorizer", work, partial(fit.predict, queries), rivals, unchecked=rivals)


@sizes
@patterns
def test_build(race, pattern, power):
    keys, labels, _ = samples.keys(pattern, 10**power)
    # The first lookup builds pandas' table.
    rivals = {"pandas.Index": (lambda: pd.Index(keys, copy=False).get_indexer(keys[-1:]) + 1, 3)}
    ours = partial(ef.fit_memorizer, keys, labels)
    race("Memorizer", f"build 1e{power}, {pattern}", ours, rivals, lambda fit: fit.n_points)
