import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast import simulate
from tests import oracles, strategies


def check_path(x, y, weights, max_cuts):
    path = ef.segment_path(x, y, max_cuts=max_cuts, sample_weight=weights)
    expected = oracles.segment_errors(x, y, max_cuts, weights)
    for k, fit in enumerate(path):
        wrong = (fit.predict(x) != y) * (1 if weights is None else weights)
        assert fit.errors == pytest.approx(float(expected[k]), rel=2e-12, abs=0)
        assert fit.errors == pytest.approx(wrong.sum(), rel=1e-13, abs=0)
        assert len(fit.cuts) <= k == fit.max_cuts
        alone = ef.fit_segments(x, y, max_cuts=k, sample_weight=weights)
        assert (alone.cuts.tolist(), alone.labels[0]) == (fit.cuts.tolist(), fit.labels[0])
        if weights is None:
            assert len(fit.cuts) == expected.index(expected[k])


@given(strategies.samples(), st.integers(0, 6))
def test_segments_match_the_dynamic_programme(cpu_path, sample, max_cuts):
    check_path(*sample, max_cuts)


@pytest.mark.parametrize("seed", range(20))
def test_long_paths_with_many_equal_prices(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 4, 120) / 10 if seed % 2 else None
    check_path(rng.integers(0, 100, 120), rng.random(120) < 0.5, weights, 30)


def cuts_found(distribution):
    samples = (distribution.sample(1000, seed) for seed in range(40))
    return np.array([len(ef.srm(ef.segment_path(*sample)).fit.cuts) for sample in samples])


def test_srm_finds_four_cuts_and_mostly_none_in_noise():
    stripes = simulate.Steps([0.2, 0.8, 0.2, 0.8, 0.2], [0.2, 0.4, 0.6, 0.8])
    assert np.mean(cuts_found(stripes) == 4) >= 0.95
    assert np.mean(cuts_found(simulate.Steps([0.5])) == 0) >= 0.8


def test_a_certificate_counts_the_cuts_allowed():
    fit = ef.fit_segments(range(1000), [0] * 1000, max_cuts=4)
    assert len(fit.cuts) == 0
    assert fit.certificate().upper == ef.bounds.segments_upper(0, 1000, 0.05, cuts=4)


@pytest.mark.parametrize("max_cuts", [0, 2])
def test_it_keeps_its_positive_label(max_cuts):
    x, y = [1, 2, 3, 4, 5], ["well", "ill", "ill", "well", "well"]
    fit = ef.from_dict(ef.fit_segments(x, y, max_cuts=max_cuts, pos_label="ill").to_dict())
    checked = fit.evaluate(x, y)
    assert (checked.tp, checked.fn, checked.tn) == (max_cuts, 2 - max_cuts, 3)
