from unittest import mock

import numpy as np
import pytest

import erm_fast as ef
from erm_fast._search import chunked, first_pass, tuning
from tests.helpers import least_error, peak_bytes, shapes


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


@pytest.mark.parametrize("fooled", [False, True])
def test_the_one_pass_route_and_its_fallback(cpu_path, monkeypatch, fooled):
    monkeypatch.setattr(tuning, "IN_MEMORY_ROWS", 0)
    monkeypatch.setattr(tuning, "NARROWED_ROWS", 0)
    rng, n = np.random.default_rng(5), tuning.WINDOW_FROM
    y = rng.random(n) < 0.3
    x = rng.normal(size=n) + 6 * y
    if fooled:
        x[first_pass.drawn_rows(n, tuning.bucket_count(n))] += 2
    with mock.patch.object(chunked, "first_pass", wraps=first_pass.first_pass) as general:
        assert ef.fit_threshold(x, y, direction="auto").errors == least_error(x, y, 1)
    assert general.called == fooled
    x[12_345] = np.nan
    with pytest.raises(ValueError, match="1 missing"):
        ef.fit_threshold(x, y)
