from functools import partial

import numpy as np
import pytest

import erm_fast as ef

from . import baselines, samples

SHAPES = [(1000, 100_000), (100_000, 1000)]


@pytest.mark.parametrize("labels", ["bool", "int64"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_against_numpy(race, shape, labels):
    y, predictions = samples.predictions(*shape)
    y = y.astype(labels)
    rivals = {
        "(P != y).sum(1)": (lambda: (predictions != y).sum(1), 6),
        "count_nonzero loop": (
            lambda: baselines.count_nonzero_loop(y.astype("i1"), predictions),
            None,
        ),
    }
    work = f"{shape[0]:,} × {shape[1]:,} int8, {labels} labels"
    race("Counting", work, partial(ef.count_errors, y, predictions), rivals)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["int8", "bool", "int64"])
@pytest.mark.parametrize("shape", [*SHAPES, (4, 5_000_000)], ids=str)
def test_against_one_read(race, shape, dtype, order):
    y, predictions = samples.predictions(*shape, dtype, order)
    ours = partial(ef.count_errors, y.astype(dtype), predictions)
    assert (ours() == np.count_nonzero(predictions != y, axis=1)).all()
    rivals = {
        "P.max()": (partial(baselines.read_once, predictions), 1 / 1.3 if shape in SHAPES else None)
    }
    work = f"{shape[0]:,} × {shape[1]:,} {dtype}, {order} order"
    race("Counting, beside one read of the matrix", work, ours, rivals, unchecked=rivals)


def test_select_best(race):
    y, predictions = samples.predictions(*SHAPES[0])
    rivals = {"count_errors": (lambda: ef.count_errors(y, predictions).argmin(), 1 / 1.2)}
    ours = partial(ef.select_best, y, predictions)
    race("Counting", "select_best, 1,000 × 100,000", ours, rivals, lambda fit: fit.index)
