"""Labels that are strings, beside comparing them in their own library first."""

from functools import partial
from operator import attrgetter

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import erm_fast as ef

from . import samples

CONTAINERS = {
    "pandas strings": lambda strings: pd.Series(strings, dtype="str"),
    "pandas objects": lambda strings: pd.Series(strings, dtype=object),
    "pandas categorical": lambda strings: pd.Series(strings, dtype="category"),
    "polars strings": lambda strings: pl.Series(strings.tolist()),
    "polars categorical": lambda strings: pl.Series(strings.tolist(), dtype=pl.Categorical),
    "Arrow strings": pa.array,
    "Arrow dictionary": lambda strings: pa.array(strings).dictionary_encode(),
}


def sample():
    x, y = samples.sample("Gaussian", 10**6)
    return x, np.array(["benign", "malignant"], object)[y.astype(int)]


def race_strings(race, work, x, y, compare):
    rivals = {"y == label": (lambda: ef.fit_threshold(x, compare(y, "malignant")).errors, 1 / 1.3)}
    ours = partial(ef.fit_threshold, x, y, pos_label="malignant")
    race("Threshold on labels that are strings, n = 1e6", work, ours, rivals, attrgetter("errors"))


@pytest.mark.parametrize("container", CONTAINERS)
def test_in_memory(race, container):
    x, strings = sample()
    compare = pc.equal if container.startswith("Arrow") else lambda y, label: y == label
    race_strings(race, container, x, CONTAINERS[container](strings), compare)


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_on_dask(race, dtype):
    x, strings = sample()
    frame = dd.from_pandas(
        pd.DataFrame({"x": x, "y": pd.Series(strings, dtype=dtype)}), 4
    ).persist()
    race_strings(race, f"Dask, {dtype}", frame["x"], frame["y"], lambda y, label: y == label)
