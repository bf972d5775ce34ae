"""The report of a rule that was fixed beforehand."""

import numpy as np
import pytest
from scipy import stats

import erm_fast as ef
from tests.coverage_grid import MARKERS, coverage, held, samples
from tests.helpers import two_gaussians

pd = pytest.importorskip("pandas")
X, Y = two_gaussians(200)
X = X.round()


@pytest.mark.parametrize("direction", [">=", ">", "<=", "<"])
def test_it_agrees_with_evaluate(direction):
    x, options = X if ">" in direction else -X, {"threshold": 0, "direction": direction}
    report, expected = ef.report(x, Y, prevalence=0.1, **options), ef.evaluate(x, Y, **options)
    assert report.fit._counts() == expected._counts()
    assert (report.fit.predict(x) & Y).sum() == expected.tp
    assert report.intervals().items() < expected.intervals(prevalence=0.1).items()
    assert report.fit.summary() == expected.summary()
    table = [[expected.tp, expected.fp], [expected.fn, expected.tn]]
    assert report.pvalue == stats.fisher_exact(table).pvalue
    assert report.auc == ef.threshold_curve(X, Y).auc_interval()
    assert f"when x {direction} 0, fixed beforehand" in str(report)
    rates = report.to_frame().iloc[1:8]
    assert rates["corrected"].tolist() == rates["estimate"].tolist()
    assert rates["measure"].tolist() == ef.report(x, Y).to_frame()["measure"][2:9].tolist()


def test_the_ordinary_limits():
    x, y = np.repeat([1, 0, 1, 0], [36, 4, 16, 64]), np.repeat([1, 0], [40, 80])
    found = ef.report(x, y, threshold=1).approximate_intervals()
    exact = stats.binomtest(36, 40).proportion_ci()
    assert tuple(found["sensitivity"]) == pytest.approx((0.9, *exact))
    # At its limits, the difference of the sensitivity and so many false-positive rates is 0.
    fpr = stats.binomtest(16, 80).proportion_ci()
    _, lower, upper = found["lr_positive"]
    assert 0.9 - lower * 0.2 == pytest.approx(np.hypot(0.9 - exact.low, lower * (fpr.high - 0.2)))
    assert upper * 0.2 - 0.9 == pytest.approx(np.hypot(exact.high - 0.9, upper * (0.2 - fpr.low)))


@pytest.mark.unchecked_results
def test_its_intervals_cover():
    marker = MARKERS["rare and strong"]
    reports = (ef.report(*rows, threshold=1.0) for rows in samples(marker, 60, 100))
    assert min(coverage([held(report, marker) for report in reports]).values()) >= 0.9


def test_the_direction_is_never_chosen():
    assert ef.report(X, Y, threshold=0).fit.direction == ">="
    with pytest.raises(ef.NotCertifiable, match='Pass direction="<="'):
        ef.report(-X, Y, threshold=0)
    assert ef.report(-X, Y, threshold=0, direction=">=").auc.upper < 0.5


def test_unusual_rules():
    assert "flags no one" in str(ef.report(X, Y, threshold=99))
    grades = pd.Categorical(["low", "mid", "high"] * 9, ["low", "mid", "high"], ordered=True)
    assert ef.report(grades, [0, 0, 1] * 9, threshold="mid", direction=">").fit.errors == 0
    counted = {"sample_weight": [10**7] * 200, "weights_are_counts": True}
    assert 0 < ef.report(X, Y, threshold=0, **counted).pvalue < 1e-280


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "f1"}, "objective has no effect"),
        ({"midpoint": True}, "midpoint has no effect"),
        ({"repeats": 100}, "repeats has no effect"),
        ({"seed": 1}, "seed has no effect"),
        ({"threshold": [1, 2]}, "one value"),
        ({"threshold": np.nan}, "missing"),
        ({"threshold": None, "direction": ">"}, "direction must be"),
        ({"y": np.ones(200)}, "both classes"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ef.report(**{"x": X, "y": Y, "threshold": 0} | options)
