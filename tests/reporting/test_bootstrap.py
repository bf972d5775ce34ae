import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast import _kernels
from erm_fast._risk.objectives import read_objective
from erm_fast._search.goals import goal_of
from tests import oracles
from tests.helpers import is_defined, two_gaussians
from tests.strategies import objectives

X, Y = two_gaussians(300)


@given(st.integers(0, 2**32), st.integers(1, 40), objectives)
def test_each_resample_gets_its_best_rule(cpu_path, seed, n, objective):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 12, n), rng.random(n) < 0.4
    order = np.lexsort((-x, ~y))  # as the kernel numbers the rows
    x, y, curve = x[order], y[order], ef.threshold_curve(x, y)
    bits = rng.integers(2**32, size=(1, n), dtype=np.uint32)
    drawn = bits[0].astype(np.int64) * n >> 32
    goal = goal_of(read_objective(objective), ">=", False)
    found = _kernels.resampled_cuts(np.append(0, curve.tp), np.append(0, curve.fp), bits, goal)
    assert len(found.cuts) == is_defined(objective, y[drawn], None)
    assume(len(found.cuts))
    _, direction, threshold, *_ = oracles.best_threshold(x[drawn], y[drawn], ">=", objective, None)
    threshold = {"never": np.inf, "always": x.min()}.get(direction, threshold)
    assert np.append(np.inf, curve.thresholds)[found.cuts[0]] == threshold
    left, flagged = ~np.isin(range(n), drawn), x >= threshold
    assert found.out_of_bag == tuple(
        np.sum(left & f & c) for f in (flagged, ~flagged) for c in (y, ~y)
    )


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.integers(1, 20), objectives, st.sampled_from([">=", "<="]))
def test_each_resample_can_choose_its_direction(cpu_path, seed, n, objective, side):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 8, n), rng.random(n) < rng.random()
    order = np.lexsort((-x if side == ">=" else x, ~y))
    x, y, curve = x[order], y[order], ef.threshold_curve(x, y, direction=side)
    bits = rng.integers(2**32, size=(1, n), dtype=np.uint32)
    drawn = bits[0].astype(np.int64) * n >> 32
    assume(is_defined(objective, y[drawn], None))
    counts = np.append(0, curve.tp), np.append(0, curve.fp)
    goal = goal_of(read_objective(objective), "auto", False)
    own = seed % len(counts[0])
    (cut,), out_of_bag, (cells,) = _kernels.resampled_cuts(*counts, bits, goal, side == "<=", own)
    _, direction, t, *_ = oracles.best_threshold(x[drawn], y[drawn], "auto", objective, None)
    flagged = np.full(n, direction == "always")
    if t is not None:
        flagged = x >= t if direction == ">=" else x <= t
    assert (cut < 0) == (t is not None and direction != side)
    assert (np.isin(x, curve.thresholds[: abs(cut)]) ^ (cut < 0) == flagged).all()
    left = ~np.isin(range(n), drawn)
    assert out_of_bag == tuple(np.sum(left & f & c) for f in (flagged, ~flagged) for c in (y, ~y))
    for found, rule in zip(cells, (flagged, np.isin(x, curve.thresholds[:own])), strict=True):
        assert found.tolist() == [(f & c)[drawn].sum() for f in (rule, ~rule) for c in (y, ~y)]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_turned_resample_has_its_own_threshold(sign):
    x, y = sign * np.repeat([0, 1, 2], [30, 60, 31]), np.repeat([1, 0, 1], [30, 60, 31])
    found = ef.report(x, y, repeats=200).bootstrap
    assert 0.3 < found.turned.mean() < 0.6
    assert (found.thresholds == np.where(found.turned, 0, 2 * sign)).all()
    stated = ef.report(x, y, direction=">=", repeats=200).bootstrap
    assert stated.turned.tolist() == [False] * 200


@pytest.mark.unchecked_results
def test_out_of_bag_youden_averages_zero_on_noise():
    rng, chosen, kept = np.random.default_rng(0), [], []
    for _ in range(200):
        x, y = rng.random(200), rng.random(200) < 0.5
        report = ef.report(x, y, repeats=50)
        fixed = ef.threshold_curve(x, y, direction=report.curve.direction).bootstrap(repeats=50)
        chosen.append(1 - 2 * report.bootstrap.out_of_bag_risk)
        kept.append(1 - 2 * fixed.out_of_bag_risk)
    assert np.mean(chosen) == pytest.approx(0, abs=0.012)
    assert np.mean(kept) > 0.03


@pytest.mark.parametrize("sign", [1, -1])
def test_it_agrees_with_a_plain_loop(sign):
    direction, rng = ">=" if sign > 0 else "<=", np.random.default_rng(0)
    x, cuts, risks = sign * X, [], []
    for rows in rng.integers(300, size=(600, 300)):
        fit = ef.fit_threshold(x[rows], Y[rows], direction=direction)
        cuts.append(fit.threshold)
        risks.append(np.delete(fit.predict(x) != Y, rows).mean())
    found = ef.threshold_curve(x, Y, direction=direction).bootstrap(objective="error")
    estimate, lower, upper = found.interval(0.2, method="percentile")
    assert estimate == ef.fit_threshold(x, Y, direction=direction).threshold
    assert 0.75 < np.mean((lower <= np.array(cuts)) & (cuts <= upper)) < 0.93
    assert found.thresholds.mean() == pytest.approx(np.mean(cuts), abs=0.03)
    assert found.out_of_bag_risk == pytest.approx(np.mean(risks), abs=0.006)
    assert "approximate" in repr(found)


def test_the_seed_alone_fixes_it(capsys):
    curve = ef.threshold_curve(X, Y)
    assert curve.bootstrap(n_threads=1) == curve.bootstrap(progress=True) != curve.bootstrap(seed=1)
    assert "2000/2000" in capsys.readouterr().err


def test_a_resample_without_a_class_is_drawn_again():
    found = ef.threshold_curve([1, 2, 3], [0, 0, 1]).bootstrap(repeats=500)
    assert found.thresholds.tolist() == [3] * 500


@pytest.mark.parametrize("direction", [">=", "<="])
def test_constant_rules_lie_beyond_the_values(direction):
    found = ef.threshold_curve(X, Y & ~Y, direction=direction).bootstrap(objective="error")
    assert found.thresholds.mask.all()
    expected = (None, X.max(), None) if direction == ">=" else (None, None, X.min())
    assert tuple(found.interval(method="percentile")) == expected
    assert (found.interval().upper if direction == ">=" else found.interval().lower) is None


@pytest.mark.parametrize("objective", ["youden", "error", "f1", "mcc"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_intervals_are_nested_and_span_the_percentiles(sign, objective):
    found = ef.report(sign * X, Y, objective=objective).bootstrap
    narrow, wide = found.interval(0.3), found.interval()
    assert wide.lower <= narrow.lower < narrow.estimate < narrow.upper <= wide.upper
    assert all(end in wide for end in found.interval(method="percentile"))
    assert np.mean((wide.lower <= sign * X) & (wide.upper >= sign * X)) < 0.35


@pytest.mark.unchecked_results
@pytest.mark.parametrize("sign", [1, -1])
def test_the_correction_is_that_of_a_plain_loop(sign):
    rng, x, excess = np.random.default_rng(0), sign * X[:60], []
    y = Y[:60] ^ (rng.random(60) < 0.3)
    for rows in rng.integers(60, size=(1500, 60)):
        fit = ef.fit_threshold(x[rows], y[rows], objective="youden")
        flagged = fit.predict(x)
        excess.append([fit.recall - flagged[y].mean(), fit.specificity - np.mean(~flagged[~y])])
    report = ef.report(x, y)
    observed, corrected = report.intervals(), report.approximate_intervals()
    found = [observed[k].estimate - corrected[k].estimate for k in ("sensitivity", "specificity")]
    assert found == pytest.approx(np.mean(excess, axis=0), abs=0.01)
    assert sum(found) > 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": lambda *counts: counts[1]}, "not a function"),
        ({"objective": "youden"}, "needs both classes"),
        ({"repeats": 0}, "repeats must be at least 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ef.threshold_curve([1, 2], [1, 1]).bootstrap(**options)
