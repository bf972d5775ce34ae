import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import norm

import erm_fast as ef
from tests.helpers import words

rows = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 4), st.booleans()), min_size=4, max_size=20
)


def wins(x, y):
    return (np.sign(x[y, None] - x[~y]) + 1) / 2


def variance(pairs):
    return sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1))


def accepted_areas(area, delong, n1, n0, z):
    def newcombe(t):
        return t * (1 - t) * (1 + ((n0 + n1) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))) / n0 / n1

    k, grid = 1 if area in (0, 1) else max(1, delong / newcombe(area)), np.linspace(0, 1, 20_001)
    return grid[(area - grid) ** 2 <= z**2 * k * newcombe(grid)]


@given(rows, st.sampled_from([1, -1]))
def test_matches_every_pair(rows, sign):
    first, second, y = map(np.array, zip(*rows, strict=True))
    assume(2 <= y.sum() <= len(y) - 2)
    direction, pairs = ">=" if sign > 0 else "<=", wins(sign * first, y)
    reach, area = norm.isf(0.05) * variance(pairs) ** 0.5, pairs.mean()
    curve = ef.threshold_curve(first, y, direction=direction)
    interval = curve.auc_interval(0.1, method="delong")
    assert tuple(interval) == pytest.approx((area, max(area - reach, 0), min(area + reach, 1)))
    assert interval.approximate
    kept = accepted_areas(area, variance(pairs), *pairs.shape, norm.isf(0.05))
    assert tuple(curve.auc_interval(0.1)) == pytest.approx((area, kept[0], kept[-1]), abs=1e-4)
    differences = pairs - wins(second, y)
    assume(variance(differences) > 1e-20)
    found = ef.compare_auc(first, second, y, direction=(direction, ">="))
    assert found.statistic == pytest.approx(differences.mean() / variance(differences) ** 0.5)


@pytest.mark.parametrize(
    ("file", "marker", "label", "positive", "expected"),
    [
        ("asah.csv", "s100b", "outcome", "Poor", (0.731369, 0.630118, 0.832619)),
        ("asah.csv", "wfns", "outcome", "Poor", (0.823679, 0.748535, 0.898823)),
        ("suicide.csv", "dsi", "suicide", "yes", (0.923779, 0.875621, 0.971937)),
    ],
)
def test_procs_intervals(published, file, marker, label, positive, expected):
    data = published(file)
    curve = ef.threshold_curve(data[marker], data[label], pos_label=positive)
    assert tuple(curve.auc_interval(method="delong")) == pytest.approx(expected, abs=1e-6)


def test_the_default_interval_on_asah(published):
    data = published("asah.csv")
    report = ef.report(data["s100b"], data["outcome"], pos_label="Poor", repeats=0)
    assert report.auc == report.curve.auc_interval()
    assert tuple(report.auc) == pytest.approx((0.731369, 0.618366, 0.817536), abs=1e-6)
    assert "ROC curve 0.731 0.618 to 0.818" in words(report)


def test_separated_classes_leave_an_interval():
    x, y = np.arange(30), np.arange(30) >= 15
    interval = ef.threshold_curve(x, y).auc_interval()
    assert tuple(interval) == pytest.approx((1, 0.864758, 1), abs=1e-6)
    assert interval.approximate
    assert tuple(ef.threshold_curve(-x, y).auc_interval()) == pytest.approx((0, 0, 0.135242), 1e-5)
    counted = ef.threshold_curve([0, 1], [0, 1], sample_weight=[15, 15])
    assert counted.auc_interval(weights_are_counts=True) == interval


@pytest.mark.unchecked_results
def test_the_interval_covers_an_area_near_one_on_few_rows():
    y, shift = np.arange(30) >= 15, 2**0.5 * norm.ppf(0.98)
    markers = np.random.default_rng(0).normal(size=(1000, 30)) + shift * y
    curves = [ef.threshold_curve(x, y) for x in markers]
    assert np.mean([0.98 not in curve.auc_interval() for curve in curves]) <= 0.05
    assert np.mean([0.98 not in curve.auc_interval(method="delong") for curve in curves]) > 0.3


def test_procs_paired_test(published):
    data = published("asah.csv")
    found = ef.compare_auc(data["wfns"], data["s100b"], data["outcome"], pos_label="Poor")
    assert (found.statistic, found.pvalue) == pytest.approx((2.208984, 0.027176), abs=1e-6)
    assert found.interval(found.pvalue, method="delong").lower == pytest.approx(0, abs=1e-12)


@pytest.mark.unchecked_results
def test_the_interval_of_a_difference_covers_on_few_rows():
    y, shifts = np.arange(30) >= 15, np.array([[2.9], [2]])
    truth, ours, delong = np.subtract(*norm.cdf(shifts[:, 0] / 2**0.5)), [], []
    for shared, *own in np.random.default_rng(0).normal(size=(400, 3, 30)):
        markers = 0.9 * shared + 0.19**0.5 * np.array(own) + shifts * y
        if (found := ef.compare_auc(*markers, y)).standard_error:
            ours.append(truth in found.interval())
            delong.append(truth in found.interval(method="delong"))
    assert np.mean(ours) >= 0.95 > 0.92 > np.mean(delong)


@pytest.mark.unchecked_results
def test_the_two_intervals_of_a_difference_agree_on_many_rows():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.5
    found = ef.compare_auc(*(rng.normal(size=(2, 4000)) + rng.normal(size=4000) + [y, y / 2]), y)
    assert tuple(found.interval()) == pytest.approx(
        tuple(found.interval(method="delong")), abs=1e-3
    )


def test_missing_values_and_counts():
    first, second, y, counts = np.random.default_rng(0).integers(0, [[9], [9], [2], [3]], (4, 50))
    expected = ef.compare_auc(*(column.repeat(counts) for column in (first, second, y)))
    found = ef.compare_auc(
        np.where(counts, first, np.nan),
        second,
        y,
        sample_weight=counts,
        weights_are_counts=True,
        nan_policy="omit",
    )
    assert found.statistic == pytest.approx(expected.statistic)


def test_degenerate_samples():
    x, y = [1, 2, 3, 4], [0, 0, 1, 1]
    assert ef.compare_auc(x, x, y).pvalue == 1
    assert np.isnan(ef.threshold_curve(x, [1] * 4).auc)
    for call, message in [
        (lambda: ef.compare_auc(x, [0] * 4, y), "variance is 0"),
        (lambda: ef.compare_auc(x, [2, 1, 4, 3], y).interval(), "gives no interval"),
        (lambda: ef.threshold_curve(x, y).auc_interval(method="exact"), "'newcombe', 'delong'"),
        (lambda: ef.compare_auc(x, x[:3], y), "x2 has length 3"),
        (lambda: ef.compare_auc(x, x, [1] * 4), "both classes"),
        (lambda: ef.threshold_curve(x, [0, 0, 0, 1]).auc_interval(), "two rows of each class"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_weights_are_paired_by_index():
    pd = pytest.importorskip("pandas")
    x, y, counts = [1, 2, 3, 4], [0, 1, 0, 1], pd.Series([1, 2, 3, 4], index=[3, 2, 1, 0])
    with pytest.raises(ValueError, match="indexes"):
        ef.compare_auc(x, pd.Series(x), y, sample_weight=counts, weights_are_counts=True)
