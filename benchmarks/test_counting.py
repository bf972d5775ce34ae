from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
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
    y = y.astype(dtype)
    ours = partial(ef.count_errors, y, predictions)
    assert (ours() == np.count_nonzero(predictions != y, axis=1)).all()
    read = partial(baselines.read_once, predictions, y)
    rivals = {"one read": (read, 1 / 1.3 if shape in SHAPES else 1 / 3)}
    work = f"{shape[0]:,} × {shape[1]:,} {dtype}, {order} order"
    race("Counting, beside one read of the matrix and labels", work, ours, rivals, unchecked=rivals)


def test_select_best(race):
    y, predictions = samples.predictions(*SHAPES[0])
    rivals = {"count_errors": (lambda: ef.count_errors(y, predictions).argmin(), 1 / 1.2)}
    ours = partial(ef.select_best, y, predictions)
    race("Counting", "select_best, 1,000 × 100,000", ours, rivals, lambda fit: fit.index)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_paired(race, shape, order):
    y, predictions = samples.predictions(*shape, order=order)
    rivals = {"count_errors": (lambda: ef.count_errors(y, predictions).argmin(), 1 / 2.5)}
    ours = partial(ef.select_best, y, predictions, paired=True)
    work = f"select_best(paired=True), {shape[0]:,} × {shape[1]:,}, {order} order"
    race("Counting", work, ours, rivals, lambda fit: fit.index)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["passages of 20", "uneven and shuffled", "paired"])
def test_clusters(race, kind, order):
    y, predictions = samples.predictions(*SHAPES[0], order=order)
    clusters = np.arange(len(y)) // 20
    if kind == "uneven and shuffled":
        clusters = np.random.default_rng(0).choice(clusters, len(y))
    ours = partial(ef.select_best, y, predictions, clusters=clusters, paired=kind == "paired")
    shares = 1 / np.bincount(clusters)[clusters] / len(np.unique(clusters))
    np.testing.assert_allclose(ours().risks, [shares @ (row != y) for row in predictions])
    rivals = {
        "count_errors": (
            partial(ef.count_errors, y, predictions),
            None if kind == "paired" else 1 / 3,
        )
    }
    work = f"select_best(clusters=), {kind}, 1,000 × 100,000, {order} order"
    race("Counting", work, ours, rivals, unchecked=rivals)


STRINGS = {
    "short strings": ["spam", "ham", "newsletter", "receipt"],
    "long strings": [
        "card_payment_fee_charged",
        "card_payment_not_recognised",
        "lost_or_stolen_card",
    ],
}
STRING_ROWS = 10**6


def in_pandas(dtype, y, columns):
    y, frame = pd.Series(y, dtype=dtype), pd.DataFrame(columns, dtype=dtype)
    return y, frame, lambda: [(frame[name] != y).sum() for name in frame]


def in_polars(dtype, y, columns):
    y, frame = pl.Series(y).cast(dtype), pl.DataFrame(columns).cast(dtype)
    return y, frame, lambda: frame.select((pl.all() != y).sum()).row(0)


def in_arrow(y, columns):
    y, frame = pa.array(y), pa.table(columns)
    return y, frame, lambda: [pc.sum(pc.not_equal(column, y)).as_py() for column in frame.columns]


FRAMES = {
    "pandas strings": (partial(in_pandas, "string[pyarrow]"), 1),
    "pandas objects": (partial(in_pandas, object), 1),
    "pandas categories": (partial(in_pandas, "category"), 1),
    "polars strings": (partial(in_polars, pl.String), 1),
    "polars categories": (partial(in_polars, pl.Categorical), None),
    "Arrow strings": (in_arrow, 1),
}


@pytest.mark.parametrize("strings", STRINGS)
@pytest.mark.parametrize("kind", FRAMES)
def test_frames_of_strings(race, kind, strings):
    rng, choices = np.random.default_rng(0), np.array(STRINGS[strings], object)
    truth, *guesses = rng.choice(choices, (11, STRING_ROWS))
    columns = {
        f"model {k}": np.where(rng.random(STRING_ROWS) < 0.75, truth, guess).tolist()
        for k, guess in enumerate(guesses)
    }
    build, target = FRAMES[kind]
    y, frame, own = build(truth.tolist(), columns)
    work = f"10 × {STRING_ROWS:,} {strings}, {kind}"
    rivals = {"the library's own !=": (own, target)}
    race("Counting, frames of strings", work, partial(ef.count_errors, y, frame), rivals)
