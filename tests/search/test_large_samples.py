import numpy as np
import pytest

import erm_fast as ef
from erm_fast._search import levels, tuning
from tests.helpers import counting_passes, least_error, peak_bytes, shapes


@pytest.mark.parametrize("weighted", [False, True])
def test_large_samples_with_the_real_tuning(cpu_path, weighted):
    rng = np.random.default_rng(0)
    for name, x, y in shapes(600_000, rng):
        weights = rng.integers(0, 4, len(x)) if weighted else None
        options = {"direction": "auto", "sample_weight": weights}
        fit = ef.fit_threshold(x, y, **options)
        assert fit.errors == least_error(x, y, weights if weighted else 1), name
        assert fit == ef.fit_threshold(x, y, n_threads=1, **options), name
        assert np.sum((fit.predict(x) != y) * (weights if weighted else 1)) == fit.errors, name


def test_float_weights_total_the_same_in_any_order():
    rng = np.random.default_rng(1)
    x, y = rng.integers(0, 3, 10**6), rng.random(10**6) < 0.3
    fit = ef.fit_threshold(x, y, sample_weight=np.full(10**6, 0.1))
    assert fit.errors == pytest.approx(0.1 * y.sum(), rel=1e-14)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("signal", [0, 1])
def test_a_large_fit_allocates_under_a_tenth_of_x(dtype, signal):
    rng = np.random.default_rng(2)
    y = rng.random(10**7) < 0.5
    x = rng.standard_normal(10**7, dtype) + signal * y.view("i1")
    assert peak_bytes(lambda: ef.fit_threshold(x, y, n_threads=2)) < x.nbytes / 10


def test_a_memory_map_is_streamed(tmp_path):
    rng = np.random.default_rng(4)
    x = np.memmap(tmp_path / "x", "f8", "w+", shape=5 * 10**6)
    x[:] = rng.normal(size=len(x))
    y = x + rng.normal(size=len(x)) > 0
    x[::1000] = np.nan
    assert peak_bytes(lambda: ef.fit_threshold(x, y, nan_policy="omit", n_threads=2)) < x.nbytes / 8
    complete = ~np.isnan(x)
    expected = ef.fit_threshold(np.array(x[complete]), y[complete])
    assert ef.fit_threshold(x, y, nan_policy="omit").threshold == expected.threshold


def test_a_flat_curve_allocates_under_one_copy_of_x():
    ranks = np.arange(10**7) * 7_654_321 % 10**7
    x, y = ranks.astype("f4"), ranks % 2 == 1
    fits = []
    assert peak_bytes(lambda: fits.append(ef.fit_threshold(x, y, n_threads=2))) < x.nbytes
    assert (fits[0].threshold, fits[0].errors) == (10**7 - 1, 10**7 // 2 - 1)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
def test_few_values_take_one_pass(cpu_path, monkeypatch, dtype):
    monkeypatch.setattr(tuning, "IN_MEMORY_ROWS", 0)
    rng = np.random.default_rng(3)
    y = rng.random(100_000) < 0.5
    x = np.round(2 * (rng.normal(size=len(y)) + y)).astype(dtype)
    with counting_passes() as passes:
        assert ef.fit_threshold(x, y).errors == least_error(x, y, 1)
    assert passes.call_count == 1


@pytest.mark.parametrize("decoy", [0.0, 1e9, np.inf, np.nan])
def test_a_misleading_sample_changes_no_answer(cpu_path, monkeypatch, decoy):
    monkeypatch.setattr(tuning, "IN_MEMORY_ROWS", 0)
    rng, n = np.random.default_rng(5), 300_000
    y = rng.random(n) < 0.3
    x = rng.normal(size=n) + y
    x[levels.drawn_rows(n, levels.SAMPLE_ROWS)] = decoy
    kept = ~np.isnan(x)
    assert ef.fit_threshold(x, y, nan_policy="omit").errors == least_error(x[kept], y[kept], 1)


@pytest.mark.parametrize("route", ["compiled", "passes"], indirect=True)
@pytest.mark.parametrize("sign", [1, -1])
def test_an_order_statistic_is_that_of_a_sort(route, sign):
    for name, x, y in shapes(50_000, np.random.default_rng(6)):
        x, direction = sign * x, ">=" if sign > 0 else "<="
        fit = ef.control_threshold(x, y, min_recall=0.9, direction=direction)
        missed = ef.bounds.allowed_errors(y.sum(), 0.1, 0.05)
        assert fit.threshold == np.sort(x[y])[::sign][missed], name
        flagged = fit.predict(x)
        assert (fit.tp, fit.fp) == (np.sum(flagged & y), np.sum(flagged & ~y)), name
