import math

import numpy as np
import pytest

import erm_fast as ef


def fit_with(tp, fp, fn, tn, objective=None):
    x, y = np.repeat([1, 1, 0, 0], [tp, fp, fn, tn]), np.repeat([1, 0, 1, 0], [tp, fp, fn, tn])
    return ef.fit_threshold(x, y, objective=objective) if objective else ef.fit_grid(x, y, [1])


@pytest.mark.parametrize(
    ("k", "m", "limits"),
    [(45, 50, (0.708088, 0.986098)), (50, 50, (0.865453, 1)), (900, 1000, (0.862533, 0.930839))],
)
def test_reference_rates(k, m, limits):
    intervals = fit_with(k, m - k, m - k, k).intervals(prevalence=0.3)
    for rate in ("sensitivity", "specificity"):
        assert tuple(intervals[rate]) == pytest.approx((k / m, *limits), abs=1e-6)


def test_reference_ratios():
    intervals = fit_with(45, 10, 5, 190).intervals(prevalence=0.1)
    assert tuple(intervals["lr_positive"]) == pytest.approx((18, 5.878471, 74.587793), abs=1e-6)
    assert tuple(intervals["ppv"]) == pytest.approx((2 / 3, 0.395099, 0.892329), abs=1e-6)
    odds = intervals["lr_negative"].upper / 9
    assert intervals["npv"].lower == pytest.approx(1 / (1 + odds))


def test_an_estimated_prevalence_takes_a_fifth_of_delta():
    fit = fit_with(45, 10, 5, 190)
    intervals, least = fit.intervals(), ef.bounds.binomial_lower(50, 250, 0.005)
    stated = fit.intervals(0.04, prevalence=least)
    assert tuple(intervals["youden"]) == pytest.approx(tuple(stated["youden"]))
    assert intervals["ppv"].lower == pytest.approx(stated["ppv"].lower)
    assert (intervals["ppv"].estimate, intervals["npv"].estimate) == pytest.approx(
        (fit.ppv, fit.npv)
    )
    assert fit.flag_rate == 55 / 250


@pytest.mark.parametrize("counts", [(0, 0, 3, 4), (3, 4, 0, 0), (0, 2, 0, 5), (1, 0, 0, 0)])
@pytest.mark.parametrize("delta", [5e-324, 0.05, 0.999])
def test_empty_cells(counts, delta):
    fit = fit_with(*counts)
    found = [
        *fit.intervals(delta).values(),
        *fit.evaluate([0, 1], [1, 1]).intervals(delta).values(),
    ]
    assert all(math.isnan(interval.estimate) or interval.estimate in interval for interval in found)
    assert fit.intervals()["ppv"].estimate == pytest.approx(fit.precision, nan_ok=True)
    assert "nan" not in fit.summary()


def test_a_stump_and_a_table_pay_for_their_columns():
    pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 10)), rng.random(80) < 0.5
    stump, table = ef.fit_stump(X, y), ef.fit_thresholds(X, y, direction="auto")
    row = table.to_frame(0.05).iloc[stump.feature]
    for name, interval in table[stump.feature].intervals().items():
        assert tuple(stump.intervals()[name]) == pytest.approx(tuple(interval))
        assert row[[name, f"{name}_lower", f"{name}_upper"]].tolist() == pytest.approx(
            list(interval)
        )


def test_the_summary_rounds_its_limits_outwards():
    fit = fit_with(45, 10, 5, 190)
    assert "90.0% (45 of 50), limits 70.8% to 98.7%" in fit.summary(0.05 / 0.8)


def test_a_controlled_summary_leads_with_its_guarantee():
    fit = ef.control_threshold(range(100), [0] * 100, max_fpr=0.1)
    before, after = fit.summary().split("\nShare flagged")
    assert before.split() == ["Guarantee", *str(fit.guarantee).split()]
    assert after.split()[:4] == ["4.0%", "(4", "of", "100)"]


@pytest.mark.parametrize(
    ("beta", "counts", "bands", "ladder"),
    [
        (1, (80, 102, 148, 49_670), 0.244942, 0),
        (1, (400, 50, 50, 500), 0.815875, 0.825),
        (2, (400, 80, 20, 500), 0.867802, 0.858),
    ],
)
def test_reference_f_scores(beta, counts, bands, ladder):
    fit = fit_with(*counts, ef.FBeta(beta))
    assert fit.certificate().method == "bands"
    assert 1 - fit.certificate().upper == pytest.approx(bands, abs=1e-6)
    assert 1 - fit.certificate(method="ladder").upper == pytest.approx(ladder, abs=1e-3)
