import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._reporting import cutoff_set
from erm_fast.bounds import _walks
from tests.helpers import RAMP_X, RAMP_Y

COST = ef.Cost(fp=1, fn=3)


@cache
def evidence(bad, good, n_bad, n_good, ratio):
    n, kappa = n_bad + n_good, Fraction(n_good, n_bad) if ratio is None else ratio
    bets = [Fraction(7, 10 * 2**k) for k in range(20) if k == 0 or 4 ** (k + 2) <= n * kappa]
    if ratio is not None:
        return sum((1 - e) ** good * (1 + kappa * e) ** bad for e in bets) / len(bets)
    draws, comb = [math.ceil(e * n_good) for e in bets], math.comb
    return sum(
        Fraction(comb(n_good - good, d) * comb(n, d), comb(n_good, d) * comb(n - bad - good, d))
        for d in draws
        if d <= n_good - good
    ) / len(bets)


def is_kept(x, y, t, ratio, delta):
    """For the rule x >= t, against every other cut."""
    n0, n1 = int((~y).sum()), int(y.sum())
    for other in np.arange(x.min(), x.max() + 2):
        between = y[(min(t, other) <= x) & (x < max(t, other))]
        negatives, positives = int((~between).sum()), int(between.sum())
        walk = (negatives, positives, n0, n1, ratio)
        if other < t:
            walk = (positives, negatives, n1, n0, ratio and 1 / ratio)
        if evidence(*walk) >= 2 / delta:
            return False
    return True


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(2, 150), st.sampled_from(["youden", "error", COST]))
def test_matches_brute_force(seed, n, objective):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 20, n)
    y = rng.random(n) < rng.choice([0.03, 0.5, 0.97], 5)[x // 4]
    y[:2] = False, True
    ratio = {"youden": None, "error": Fraction(1), COST: Fraction(1, 3)}[objective]
    curve = ef.threshold_curve(x, y, direction=">=")
    upward = curve.cutoff_set(0.13, objective=objective)
    downward = ef.threshold_curve(-x, y, direction="<=").cutoff_set(0.13, objective=objective)
    for t in np.arange(-1.5, 21):
        assert (t in upward) == (-t in downward) == is_kept(x, y, math.ceil(t), ratio, 0.13)
    assert all(t in upward for t in curve.optima(objective))
    assert ef.fit_threshold(x, y, direction=">=", objective=objective).threshold in upward


@pytest.mark.parametrize(
    ("ratio", "needs"),
    [
        (1, [8, 11, 13, 15, 17, 19]),
        (1 / 3, [18, 24, 30, 35, 41, 47]),
        (None, [10, 11, 13, 14, 16, 17]),
    ],
)
def test_reference_boundaries(ratio, needs):
    boundary = _walks.rejection_boundary(_walks.Walk(50, 50, ratio), math.log(40))
    assert boundary.bad[:6].tolist() == needs


@pytest.mark.parametrize(
    ("objective", "ends"), [("error", (34, 166)), (COST, (4, 111)), ("youden", (36, 164))]
)
def test_reference_sets(objective, ends):
    cutoffs = ef.threshold_curve(RAMP_X, RAMP_Y).cutoff_set(objective=objective)
    assert (cutoffs.lower, cutoffs.upper) == ends
    assert [t in cutoffs for t in (ends[0] - 0.5, *ends, ends[1] + 0.5, None)] == [0, 1, 1, 0, 0]


@pytest.mark.parametrize("signal", [0, 1, 9])
def test_thinning_only_adds_a_little(monkeypatch, signal):
    rng = np.random.default_rng(0)
    y = rng.random(30_000) < 0.4
    curve = ef.threshold_curve(rng.normal(size=len(y)) + signal * y, y)
    counts = np.append(0, curve.tp), np.append(0, curve.fp)
    thinned = cutoff_set.kept_cuts(*counts, None, math.log(20))
    monkeypatch.setattr(cutoff_set, "_MAX_RUNS", 10**9)
    monkeypatch.setattr(_walks, "_EVERY_COUNT", 10**9)
    exact = cutoff_set.kept_cuts(*counts, None, math.log(20))
    assert thinned[exact].all()
    assert thinned.sum() <= 1.1 * exact.sum()


def test_holes_and_open_ends():
    y = np.repeat([1, 0, 1, 0], 50)
    cutoffs = ef.threshold_curve(range(200), y, direction=">=").cutoff_set(objective="error")
    (lowest, _), (low, high), (_, highest) = cutoffs.ranges
    assert (lowest, highest, cutoffs.lower, cutoffs.upper) == (None,) * 4
    assert low < 100 < high
    assert [t in cutoffs for t in (-1e9, 50, 100, 150, 1e9, None)] == [1, 0, 1, 0, 1, 1]
    assert repr(cutoffs).count(" or ") == 2


def test_levels_and_zones():
    pd = pytest.importorskip("pandas")
    y, levels = np.repeat([0, 0, 1, 1], 50), ["low", "mid", "high", "top"]
    grades = pd.Categorical(np.repeat(levels, 50), levels, ordered=True)
    cutoffs = ef.threshold_curve(grades, y).cutoff_set()
    assert cutoffs.ranges == (("mid", "high"),)
    assert [level in cutoffs for level in levels] == [0, 1, 1, 0]
    times = pd.date_range("2020-01-01", periods=200, tz="Asia/Tokyo")
    cutoffs = ef.threshold_curve(times, y).cutoff_set()
    assert [t in cutoffs for t in (times[0], times[100], ef.fit_threshold(times, y).threshold)] == [
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("y", "objective", "message"),
    [
        ([0, 1], "f1", '"youden", "error" or a Cost'),
        ([0, 1], ef.Cost(fp=0), "both costs above 0"),
        ([1, 1], "youden", "needs both classes"),
    ],
)
def test_refusals(y, objective, message):
    with pytest.raises(ValueError, match=message):
        ef.threshold_curve([1, 2], y).cutoff_set(objective=objective)


def test_long_floats_print_rounded_outwards():
    cutoffs = ef.threshold_curve(RAMP_X / 7, RAMP_Y).cutoff_set()
    assert repr(cutoffs) == "CutoffSet(5.14285 to 23.4286, delta=0.05)"
