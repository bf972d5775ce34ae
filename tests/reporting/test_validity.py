"""The limits and the cut-off set against a known truth, beside intervals that ignore the search."""

import numpy as np
import pytest
from scipy.stats import binom

import erm_fast as ef
from erm_fast import simulate
from tests.coverage_grid import MARKERS, coverage, held, samples

pytestmark = pytest.mark.unchecked_results
DELTA, REPEATS = 0.2, 250

TRUTHS = {
    "noise": simulate.Steps([0.5]),
    "ties": simulate.Steps([0.05, 0.4, 0.97], [0.4, 0.6], levels=12),
    "rare positives": simulate.TwoGaussians(1, prevalence=0.06),
}


def assert_rare(failures):
    assert sum(failures) <= binom.ppf(0.999, len(failures), DELTA)


def true_measures(tp, fp, fn, tn):
    tpr, fpr = tp / (tp + fn), fp / (fp + tn)
    with np.errstate(all="ignore"):
        ratios = np.divide([tpr, 1 - tpr, tp, tn], [fpr, 1 - fpr, tp + fp, fn + tn])
    names = "sensitivity", "specificity", "youden", "lr_positive", "lr_negative", "ppv", "npv"
    return dict(zip(names, [tpr, 1 - fpr, tpr - fpr, *ratios], strict=True))


def misses(intervals, truth):
    return any(value not in intervals[name] for name, value in truth.items() if value == value)


@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_limits_at_a_chosen_cut(truth):
    samples = (truth.sample(200, seed) for seed in range(REPEATS))
    fits = (ef.fit_threshold(*sample, objective="youden", direction="auto") for sample in samples)
    assert_rare(
        [misses(fit.intervals(DELTA), true_measures(*truth.confusion(fit))) for fit in fits]
    )


def test_limits_at_the_worst_cut_have_little_slack():
    """Uniform rows in both classes, so each rate's truth is its cut's position."""
    rng, m = np.random.default_rng(0), 60
    x, y = np.tile(np.arange(m), 2), np.repeat([0, 1], m)
    fits = [ef.fit_grid(x, y, [m - k]) for k in range(m + 1)]
    _, lower, upper = np.transpose(
        [tuple(f.intervals(DELTA, prevalence=0.5)["sensitivity"]) for f in fits]
    )
    points = np.sort(rng.random((4000, 2, m)))
    failures = ((points > upper[:-1]) | (points < lower[1:])).any(axis=(1, 2))
    assert_rare(failures)
    assert failures.mean() > DELTA / 2


@pytest.mark.parametrize("width", [1, 30])
def test_the_naive_interval_fails_on_noise_where_ours_holds(width):
    rng, ours, naive = np.random.default_rng(1), [], []
    for _ in range(REPEATS):
        X, y = rng.random((80, width)), rng.random(80) < 0.5
        fit = ef.fit_stump(X, y, objective="youden")
        share = 1 - fit.threshold if fit.direction == ">=" else fit.threshold
        truth = {"sensitivity": share, "specificity": 1 - share}
        ours.append(misses(fit.intervals(DELTA), truth | {"youden": 0}))
        naive.append(misses(fit.evaluate(X, y).intervals(DELTA), truth))
    assert_rare(ours)
    assert np.mean(naive) > 2 * DELTA


def test_limits_on_new_rows():
    truth, fit = TRUTHS["rare positives"], ef.fit_grid([0, 1], [0, 1], [0.5])
    found = [fit.evaluate(*truth.sample(200, seed)).intervals(DELTA) for seed in range(REPEATS)]
    for name, value in true_measures(*truth.confusion(fit)).items():
        assert_rare([value not in intervals[name] for intervals in found])


@pytest.mark.parametrize(
    ("truth", "objective", "best"),
    [
        (TRUTHS["noise"], "youden", 0.3),
        (TRUTHS["noise"], "error", 0.5),
        (simulate.Steps([0.25]), ef.Cost(fp=1, fn=3), 0.5),
        (simulate.Steps([0.5], levels=9), "youden", 0.5),
        (simulate.Steps([0.05]), "youden", 0.5),
        (simulate.Steps([0.05, 0.55], [0.4]), "error", 0.4),
        (TRUTHS["rare positives"], "youden", 0.5),
    ],
)
def test_the_cutoff_set(truth, objective, best):
    curves = (ef.threshold_curve(*truth.sample(300, seed)) for seed in range(REPEATS))
    assert_rare([best not in curve.cutoff_set(DELTA, objective=objective) for curve in curves])


def reports_on(truth, n):
    return [ef.report(*truth.sample(n, seed), delta=DELTA, repeats=0) for seed in range(100)]


@pytest.mark.parametrize("n", [60, 250])
def test_every_row_of_a_report_on_a_u_shaped_marker(n):
    truth, best = simulate.Steps([0.8, 0.2, 0.81], [0.2, 0.8]), {">=": 0.8, "<=": 0.2}
    reports = reports_on(truth, n)
    named = [report.cutoff_set._parts or [report.cutoff_set] for report in reports]
    assert_rare([any(best[part._direction] not in part for part in parts) for parts in named])
    assert_rare([misses(r.intervals(), true_measures(*truth.confusion(r.fit))) for r in reports])
    if n == 250:
        assert_rare([0.8 not in report.cutoff_set for report in reports])
        assert all("not monotone" in str(report) for report in reports[:20])


def test_every_row_of_a_report_on_noise():
    truth = TRUTHS["noise"]
    reports = reports_on(truth, 99)
    assert_rare([0.3 not in report.cutoff_set for report in reports])
    assert_rare([misses(r.intervals(), true_measures(*truth.confusion(r.fit))) for r in reports])
    assert_rare([0.5 not in report.auc for report in reports])
    assert_rare([report.pvalue <= DELTA for report in reports])
    assert_rare([report._both_beat_chance for report in reports])


def test_only_the_percentile_interval_misses_an_uneven_step():
    truth = simulate.Steps([0.05, 0.55], [0.4])
    curves = (ef.threshold_curve(*truth.sample(300, seed)) for seed in range(100))
    found = [curve.bootstrap(objective="error", repeats=200) for curve in curves]
    assert_rare([0.4 not in each.interval(DELTA) for each in found])
    assert np.mean([0.4 not in each.interval(DELTA, method="percentile") for each in found]) > 0.4


@pytest.mark.parametrize(
    ("name", "n"), [("rare and strong", 50), ("early step", 200), ("ties", 50), ("noise", 50)]
)
def test_every_interval_of_the_default_report(name, n):
    """The hardest corners of the grid that benchmarks/coverage.py runs in full."""
    marker = MARKERS[name]
    shares = coverage([held(ef.report(*rows), marker) for rows in samples(marker, n, 100)])
    assert len(shares) == 17
    assert min(shares.values()) >= 0.9


def test_the_grey_zone():
    truth, failures = simulate.TwoGaussians(1), []
    for seed in range(REPEATS):
        x, y = truth.sample(200, seed)
        found = ef.grey_zone(x, y, min_sensitivity=0.9, min_specificity=0.9, delta=DELTA)
        cleared, flagged = (
            true_measures(*truth.confusion(f)) for f in (found.rule_out, found.rule_in)
        )
        failures.append(cleared["sensitivity"] < 0.9 or flagged["specificity"] < 0.9)
    assert_rare(failures)


@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_the_f_score_bound(truth):
    found = simulate.run(
        truth, lambda x, y: ef.fit_threshold(x, y, objective="f1"), [600], repeats=100, delta=DELTA
    )
    assert_rare((found.true_risk > found.upper)[0])
    assert found.upper.mean() < 0.97
