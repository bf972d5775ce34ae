import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binom

import erm_fast as ef
from tests import oracles, strategies

sides = st.sampled_from([">=", "<="])


@given(strategies.samples(), sides, st.sampled_from([0.0, 0.15, 0.5, 0.9]), st.integers(0, 3))
def test_targets_on_the_sample_match_brute_force(route, sample, direction, slack, which):
    x, y, _ = sample
    assume(y.any() and not y.all())
    cells = [rule[-1] for rule in oracles.scored_rules(x, y, direction)]
    name = ["max_fpr", "min_recall", "min_precision", "max_flag_rate"][which]
    value = slack if name.startswith("max") else 1 - slack
    meets = [
        lambda tp, fp, fn, tn: fp / (fp + tn) <= value,
        lambda tp, fp, fn, tn: tp / (tp + fn) >= value,
        lambda tp, fp, fn, tn: tp and tp / (tp + fp) >= value,
        lambda tp, fp, fn, tn: (tp + fp) / len(y) <= value,
    ][which]
    met = [(cell[0], cell[1]) for cell in cells if meets(*cell)]
    if not met:
        with pytest.raises(ef.NotCertifiable):
            ef.control_threshold(x, y, delta=None, direction=direction, **{name: value})
        return
    fit = ef.control_threshold(x, y, delta=None, direction=direction, **{name: value})
    assert (fit.tp, fit.fp) in met
    assert fit.fp == min(fp for _, fp in met) if which == 1 else fit.tp == max(met)[0]
    assert [cell for cell in met if cell[0] >= fit.tp and cell[1] <= fit.fp] == [(fit.tp, fit.fp)]
    flagged = fit.predict(x)
    assert (np.sum(flagged & y), np.sum(flagged & ~y)) == (fit.tp, fit.fp)


def test_order_statistics_on_a_large_sample():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=10**6), rng.random(10**6) < 0.3
    j = ef.bounds.allowed_errors([(~y).sum(), y.sum()], 0.01, 0.05)
    fit = ef.control_threshold(x, y, max_fpr=0.01)
    assert (fit.threshold, fit.fp) == (np.nextafter(np.sort(x[~y])[-1 - j[0]], np.inf), j[0])
    fit = ef.control_threshold(x, y, min_recall=0.99)
    assert (fit.threshold, fit.fn) == (np.sort(x[y])[j[1]], j[1])
    j = ef.bounds.allowed_errors(10**6, 0.01, 0.05)
    fit = ef.control_threshold(x, y, max_flag_rate=0.01, direction="<=")
    assert (fit.neighbor, fit.tp + fit.fp) == (np.sort(x)[j], j)


def test_flag_rate_reference_values():
    y = np.arange(1000) % 3 == 0
    fit = ef.control_threshold(np.arange(1000.0), y, max_flag_rate=0.05)
    assert repr(fit).startswith("ControlledFit(x > 961.0,")
    assert repr(fit.guarantee) == "Guarantee(flag_rate <= 0.05, delta=0.05, n=1000)"
    assert "share of rows flagged is at most 0.05" in str(fit.guarantee)
    assert "not rebalanced" in str(fit.guarantee)
    assert ef.control_threshold(range(1000), ~y, max_flag_rate=0.05).threshold == 962
    assert ef.control_threshold(range(59), y[:59], max_flag_rate=0.05).threshold == 59
    with pytest.raises(ef.NotCertifiable, match="59 rows, and the sample has 58"):
        ef.control_threshold(range(58), y[:58], max_flag_rate=0.05)


def test_fifteen_of_a_hundred_meets_the_target():
    assert ef.control_threshold(range(100), [0] * 100, max_fpr=0.15, delta=None).fp == 15
    assert ef.control_threshold(range(100), [1] * 100, min_recall=0.07, delta=None).tp == 7


@pytest.mark.parametrize("top", [np.uint8(255), np.inf, True, np.int64(2**63 - 1)])
def test_no_value_above_the_top_means_never(top):
    assert ef.control_threshold(np.full(99, top), [0] * 99, max_fpr=0.1).direction == "never"


def plain_precision_scheme(negative, target, delta):
    n, first = len(negative), math.ceil(math.log(delta / 2) / math.log(target))
    starts = [first << i for i in range(30) if first << i < n]
    shares = {s: delta / 2 / (len(starts) - 1 if s > first else 1) for s in starts}
    level = best = 0
    for m, p in enumerate(binom.cdf(np.cumsum(negative), np.arange(1, n + 1), 1 - target), 1):
        best, level = (m, level) if 0 < level >= p else (best, 0)
        if m in shares and (level or p <= shares[m]):
            level += shares[m]
    return best


@pytest.mark.parametrize("seed", range(30))
def test_precision_matches_the_plain_scheme(seed):
    rng = np.random.default_rng(seed)
    negative = rng.random(3000) < np.repeat(
        rng.uniform(0, 0.2, 10), [30] * 3 + [70] * 3 + [675] * 4
    )
    try:
        fit = ef.control_threshold(-np.arange(3000), ~negative, min_precision=0.88)
        flagged = fit.tp + fit.fp
    except ef.NotCertifiable:
        flagged = 0
    assert flagged == plain_precision_scheme(negative, 0.88, 0.05)


def test_precision_reference_value_and_row_order():
    ranks = np.arange(1, 1001)
    y = (ranks % 50 != 0) & (ranks <= 500)
    assert ef.control_threshold(-ranks, y, min_precision=0.9).threshold == -528
    order = np.random.default_rng(0).permutation(1000)
    tied = -(ranks // 40)
    expected = ef.control_threshold(tied, y, min_precision=0.9, seed=3)
    assert ef.control_threshold(tied[order], y[order], min_precision=0.9, seed=3) == expected


def test_guarantee_in_words():
    fit = ef.control_threshold(range(299), [0] * 299, max_fpr=0.01)
    assert "at least 95%, the true false-positive rate is at most 0.01" in str(fit.guarantee)
    assert "Guarantee" in fit.summary()
    assert fit.certificate().upper == ef.bounds.threshold_upper(0, 299, 0.05)
    fit = ef.control_threshold(range(299), [1] * 299, min_precision=0.9)
    assert "not rebalanced" in str(fit.guarantee)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_fpr": 0.01}, ef.NotCertifiable, "299 negatives, and the sample has 298"),
        ({"min_recall": 0.95}, ef.NotCertifiable, "59 positives, and the sample has 0"),
        ({"min_precision": 0.9}, ef.NotCertifiable, "37 top-scoring rows"),
        ({"max_fpr": 0}, ef.NotCertifiable, "No sample"),
        ({}, ValueError, "exactly one"),
        ({"max_fpr": 0.1, "min_recall": 0.5}, ValueError, "exactly one"),
        ({"max_fpr": 1.5}, ValueError, "between 0 and 1"),
        ({"max_fpr": 0.1, "direction": "auto"}, ValueError, "direction"),
        ({"max_fpr": 0.1, "sample_weight": [1] * 298}, ValueError, "sample_weight"),
        ({"max_fpr": 0.1, "seed": 1}, ValueError, "no effect"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        ef.control_threshold(range(298), [0] * 298, **options)


def test_a_target_on_the_sample_makes_no_needless_error():
    x, y = [1, 2, 3, 8, 9], [0, 0, 0, 1, 1]
    for target in ({"max_fpr": 0.4}, {"min_recall": 0.5}):
        fit = ef.control_threshold(x, y, delta=None, **target)
        assert (fit.tp, fit.fp) == (2, 0)
