"""The compiled search on samples long enough for its real levels, against brute force."""

import itertools
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._search import tuning
from erm_fast._utils import threads
from tests import oracles, strategies
from tests.helpers import assert_matches, counting_passes, is_defined, shapes
from tests.strategies import directions, objectives


def swept(x, y, direction, objective, weights):
    """As `oracles.best_threshold`, with running totals in place of a count for each rule."""
    masses = {}
    for value, label, weight in oracles.rows_of(x, y, weights):
        masses.setdefault(value, [0, 0])[label] += Fraction(weight)
    values = sorted(masses)
    neg, pos = ([0, *itertools.accumulate(masses[v][c] for v in values)] for c in (0, 1))
    above = [(pos[-1] - p, neg[-1] - n, p, n) for n, p in zip(neg, pos, strict=True)]
    inner = range(1, len(values))
    rules = [("never", None, None, above[-1])]
    rules += [(">=", values[i], values[i - 1], above[i]) for i in inner[::-1] if direction != "<="]
    rules += [("always", None, None, above[0])]
    below = [("<=", values[i - 1], values[i], above[i][2:] + above[i][:2]) for i in inner]
    rules += below if direction != ">=" else []
    return oracles.first_best([(oracles.loss_of(objective, *rule[3]), *rule) for rule in rules])


@given(st.data(), st.integers(30, 1500), directions, objectives)
@pytest.mark.parametrize("route", ["compiled", "many levels", "passes"], indirect=True)
def test_matches_brute_force(cpu_path, route, data, n, direction, objective):
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    samples = [sample[1:] for sample in shapes(n, rng)]
    x, y = samples[rng.integers(len(samples))]
    dtype = data.draw(st.sampled_from([None, None, *strategies.NUMBERS]))
    with np.errstate(all="ignore"):
        x = x if dtype is None else (x * rng.choice([1, 30, 1e4])).astype(dtype)
    if data.draw(st.booleans()):
        x[rng.integers(n, size=5)] = data.draw(strategies.elements(x.dtype))
    pool = data.draw(st.sampled_from([None, None, [0, 1, 2], [0.1, 0.7], [1e17, 1, 2.0**-60]]))
    weights = pool and rng.choice(pool, n)
    assume(is_defined(objective, y, weights))
    x, options = data.draw(strategies.layouts)(x), {"direction": direction, "objective": objective}
    fit = ef.fit_threshold(x, y, sample_weight=weights, **options)
    assert_matches(fit, swept(x, y, direction, objective, weights))


@given(st.data(), st.integers(30, 1500), st.sampled_from(["f4", "f8"]), directions)
def test_probabilities_with_strays_and_missing_values(cpu_path, data, n, dtype, direction):
    """The buckets follow the log odds, though rows that were not sampled may be anything."""
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    logits = rng.normal(size=n) * data.draw(st.sampled_from([8, 30, 120]))
    x, y = np.exp(-np.logaddexp(0, -logits)).astype(dtype), rng.random(n) < 0.2
    strays = data.draw(st.lists(strategies.elements(dtype) | st.just(np.nan), max_size=4))
    x[1 : 1 + len(strays)] = strays
    y ^= x > data.draw(st.sampled_from([0, 1e-30, 0.5, 1 - 1e-6, 1]))
    fit, kept = ef.fit_threshold(x, y, direction=direction, nan_policy="omit"), ~np.isnan(x)
    assert_matches(fit, swept(x[kept], y[kept], direction, "error", None))


@pytest.mark.parametrize("direction", [">=", "<=", "auto"])
def test_ties_that_chain_past_the_tolerance(route, direction):
    """Each cut is within the tolerance of the next, so the winner depends on the very least."""
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = np.arange(60) % 2 == seed % 2
        weights = 1 + rng.integers(0, 4, 60) * 1.37e-11
        fit = ef.fit_threshold(np.arange(60), y, direction=direction, sample_weight=weights)
        assert_matches(fit, swept(np.arange(60), y, direction, "error", weights))


@pytest.mark.parametrize(
    "objective", ["error", "youden", "f1", "mcc", ef.Cost(fp=0, fn=1)], ids=str
)
def test_the_searches_of_long_columns_agree(cpu_path, objective):
    rng = np.random.default_rng(0)
    spread = np.ldexp(rng.random(100_000) - 0.5, rng.integers(-1000, 1000, 100_000))
    samples = [
        *shapes(100_000, rng),
        ("every exponent", spread, spread.argsort().argsort() % 2 > 0),
    ]
    options = {"direction": "auto", "objective": objective}
    fits = {name: ef.fit_threshold(x, y, **options) for name, x, y in samples}
    for sizes in ({}, {"HELD_ROWS": 100, "HELD_SHARE": 0}):
        with mock.patch.multiple(tuning, IN_MEMORY_ROWS=0, **sizes):
            assert fits == {name: ef.fit_threshold(x, y, **options) for name, x, y in samples}


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u4", "i2", "M8[s]"])
@pytest.mark.parametrize("layout", strategies.LAYOUTS.values(), ids=strategies.LAYOUTS)
def test_an_ordinary_column_takes_at_most_two_passes(cpu_path, monkeypatch, dtype, layout):
    rng = np.random.default_rng(0)
    y = rng.random(200_003) < 0.5
    x = layout(((rng.normal(size=len(y)) + 2 * y + 6) * 2000).astype(dtype))
    expected = ef.fit_threshold(x, y)
    monkeypatch.setattr(tuning, "IN_MEMORY_ROWS", 0)
    monkeypatch.setattr(threads, "MIN_JOB", 1000)
    with counting_passes() as passes:
        assert ef.fit_threshold(x, layout(y), n_threads=3) == expected
    assert 1 <= passes.call_count <= 2
