"""What several test files share."""

import json
import tracemalloc
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import simulate
from erm_fast._results.record import Record, checksum
from erm_fast._utils.sources import ArraySource
from tests import oracles

#: A sample whose limits and p-values were worked out independently.
RAMP_X = np.arange(200)
RAMP_Y = 37 * RAMP_X % 100 < RAMP_X / 2


def two_gaussians(n, separation=2):
    """Scores, and bool labels."""
    x, y = simulate.TwoGaussians(separation).sample(n)
    return x, y > 0


def words(printed):
    """Its text on one line."""
    return " ".join(str(printed).split())


def scalar(value):
    return None if value is None else oracles.exact(np.array([value]))[0]


def assert_matches(fit, expected):
    loss, direction, threshold, neighbor, cells = expected
    found = fit.direction, scalar(fit.threshold), scalar(fit.neighbor)
    assert found == (direction, threshold, neighbor)
    assert (fit.tp, fit.fp, fit.fn, fit.tn) == pytest.approx(cells, rel=1e-13, abs=0)
    assert fit.empirical_risk == pytest.approx(float(loss), rel=1e-13, abs=0)


def is_defined(objective, y, weights):
    used = y if weights is None else y[weights > 0]
    if objective in ("balanced", "mcc", "closest_topleft"):
        return used.any() and not used.all()
    return used.any() or not isinstance(objective, ef.FBeta)


def shapes(n, rng):
    y = rng.random(n) < 0.4
    gaussian = rng.normal(size=n) + y
    yield "gaussian", gaussian, y
    yield "nearly separable", gaussian + 4 * y, y
    yield "noise", rng.random(n), y
    yield "clipped", np.clip(gaussian, 0, 1).astype("f4"), y
    probabilities = 1 / (1 + np.exp(8 - 16 * gaussian))
    yield "saturated", probabilities, y
    yield "saturated float32", probabilities.astype("f4"), y
    yield "few values", np.round(gaussian * 3), y
    yield "tied noise", rng.integers(0, 300, n) * 0.37, y
    yield "timestamps", (gaussian * 1e9).astype("i8") + 1_700_000_000 * 10**9, y
    yield "outliers", np.where(rng.random(n) < 0.02, np.inf, gaussian + 1e9), y
    yield "alternating", np.arange(n, dtype="f8"), np.arange(n) % 2 == 1
    yield "sorted", np.sort(gaussian), y[gaussian.argsort()]


def least_error(x, y, weights):
    _, group = np.unique(x, return_inverse=True)
    neg, pos = (np.append(0, np.bincount(group, weights * side).cumsum()) for side in (~y, y))
    return min((pos + neg[-1] - neg).min(), (neg + pos[-1] - pos).min())


def counting_passes():
    """A context whose `call_count` is the number of passes over arrays."""
    return mock.patch.object(ArraySource, "reduce", autospec=True, side_effect=ArraySource.reduce)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def through_json(data):
    return json.loads(json.dumps(data, allow_nan=False))


def reseal(node):
    """Mend the checksums, so that the checks behind them are reached."""
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            reseal(child)
    if isinstance(node, dict) and "checksum" in node:
        node["checksum"] = checksum({k: v for k, v in node.items() if k != "checksum"})
    return node


def assert_same(new, old, rel=0):
    """Field by field, without trusting the results' own equality."""
    assert type(new) is type(old)
    if isinstance(old, Record):
        values, expected = new._saved_values(), old._saved_values()
        for name in old._saved_types():
            assert_same(values[name], expected[name], rel)
        assert rel or repr(new) == repr(old)
    elif isinstance(old, tuple) or getattr(old, "dtype", None) == np.dtype(object):
        for pair in zip(new, old, strict=True):
            assert_same(*pair, rel)
    elif rel and np.asarray(old).dtype == np.float64:
        assert new == pytest.approx(old, rel=rel, nan_ok=True)
    elif isinstance(old, np.ndarray | np.generic):
        assert (new.dtype, new.tobytes()) == (old.dtype, old.tobytes())
    else:
        assert new == old or (new != new and old != old)


def assert_entries(table, samples, **options):
    """Each entry is the fit on its own (x, y, weights), or is undefined where that is refused."""
    assert len(table) == len(samples)
    for i, (x, y, weights) in enumerate(samples):
        if not table.defined[i]:
            with pytest.raises(ValueError, match=r"needs|zero on every row|is empty"):
                ef.fit_threshold(x, y, sample_weight=weights, **options)
            used = np.asarray(y if weights is None else y[weights > 0])
            assert table.directions[i] == ("always" if len(used) and used.all() else "never")
            assert np.isnan(table.empirical_risk[i])
            continue
        fit = ef.fit_threshold(x, y, sample_weight=weights, **options)
        assert_same(table[i], replace(fit, _share=1 / len(table)))
        for name in ("n", "n_dropped", "tp", "fp", "fn", "tn", "errors", "empirical_risk"):
            assert getattr(table, name)[i] == getattr(fit, name)
        assert table.directions[i] == fit.direction
        threshold = table.thresholds[i]
        assert threshold is np.ma.masked if fit.threshold is None else threshold == fit.threshold
