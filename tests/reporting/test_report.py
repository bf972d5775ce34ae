import contextlib
from collections.abc import Callable
from typing import get_args, get_type_hints

import numpy as np
import pytest

import erm_fast as ef
from erm_fast._risk import objectives
from tests.helpers import two_gaussians, words

pd = pytest.importorskip("pandas")
X, Y = two_gaussians(300)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("objective", ["youden", "error", ef.Cost(fp=1, fn=3)], ids=str)
def test_its_figures_are_those_of_its_parts(objective, sign):
    report = ef.report(sign * X, Y, objective=objective, delta=0.1, prevalence=0.2, seed=3)
    fit = ef.fit_threshold(sign * X, Y, objective=objective, direction="auto")
    curve = ef.threshold_curve(sign * X, Y, direction=fit.direction)
    assert (report.fit.predict(sign * X) == fit.predict(sign * X)).all()
    assert report.fit.direction == report.curve.direction == fit.direction
    assert (report.curve.tp == curve.tp).all()
    figures = report.to_frame().set_index("measure").iloc[:, :4].T.to_dict("list")
    cutoffs = curve.cutoff_set(0.05, objective=objective)
    resampled = curve.bootstrap(objective=objective, seed=3).interval(0.1)
    cut, ppv = report.fit.threshold, fit.intervals(0.1, prevalence=0.2)["ppv"]
    assert figures["Cut-off"] == [cut, cutoffs.lower, cutoffs.upper, "guaranteed"]
    assert figures["Cut-off, bootstrap"] == [cut, resampled.lower, resampled.upper, "approximate"]
    assert figures["Positive predictive value"] == [*ppv, "guaranteed"]
    assert figures["Area under the ROC curve"] == [*curve.auc_interval(0.1), "approximate"]
    assert figures["P-value"] == [curve.pvalue(objective=objective), None, None, "exact"]
    assert f"(for {fit.direction})" in words(report)
    assert "Warning" not in words(report)
    assert ("least" in words(report)) == ("at this sample's prevalence, in" in words(report))
    assert str(ef.from_dict(report.to_dict())) == str(report)


def test_a_stated_direction_makes_the_test_one_sided():
    report = ef.report(X, Y, direction="<=")
    assert report.pvalue == report.curve.pvalue(two_sided=False) > 0.5
    assert "(for <=)" not in words(report)
    assert report.cutoff_set == ef.threshold_curve(X, Y, direction="<=").cutoff_set()


def test_it_speaks_the_fields_language(published):
    data = published("asah.csv")
    text = words(ef.report(data["s100b"], data["outcome"], pos_label="Poor"))
    assert "predict 'Poor' when s100b >= 0.22 Chosen for the greatest Youden's J" in text
    assert "balanced" not in text


def test_j_has_the_certificates_limits(published):
    data = published("asah.csv")
    report = ef.report(data["s100b"], data["outcome"], pos_label="Poor")
    row, proof = report.to_frame().set_index("measure").loc["Youden's J"], report.fit.certificate()
    assert (row["lower"], row["upper"]) == pytest.approx((0.113, 0.766), abs=5e-4)
    assert (row["lower"], row["upper"]) == pytest.approx((1 - 2 * proof.upper, 1 - 2 * proof.lower))
    assert "the predictive values all hold at once. Every other pair" in words(report)


@pytest.mark.parametrize("prevalence", [None, 0.02])
def test_each_rate_has_two_pairs_of_limits(prevalence):
    report = ef.report(X, Y ^ (np.arange(300) % 5 == 0), prevalence=prevalence)
    frame = report.to_frame()
    assert list(frame)[4:] == ["basis", "corrected", "approximate_lower", "approximate_upper"]
    rows = frame.iloc[2:9].itertuples()
    for row, (key, limits) in zip(rows, report.approximate_intervals().items(), strict=True):
        assert (row.corrected, row.approximate_lower, row.approximate_upper) == tuple(limits)
        assert row.lower < limits.lower < row.estimate < limits.upper < row.upper
        assert (row.corrected < row.estimate) == (key != "lr_negative")
        assert row.corrected in limits
        assert limits.approximate


def test_without_resamples_nothing_is_corrected():
    report = ef.report(X, Y, repeats=0)
    assert report.approximate_intervals() == {}
    assert report.to_frame()["corrected"].isna().all()


def test_a_name_stays_text():
    report = ef.report(pd.Series(X, name="<b>&{}"), np.where(Y, "<i>", "no"), pos_label="<i>")
    page = report._repr_html_()
    assert "&lt;b&gt;&amp;{}" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_ties_are_listed():
    assert "equally good at 4, 2 " in words(ef.report([1, 2, 3, 4], [0, 1, 0, 1]))
    assert "Ties none" in words(ef.report([1, 2, 3], [1, 0, 1], direction=">="))
    assert "equally good at 1 (for <=) Rows" in words(ef.report([1, 2, 3], [1, 0, 1]))
    both = words(ef.report(range(7), [1, 0, 1, 0, 1, 0, 1], objective="error"))
    assert "equally good at 6, 4, 2, 0 (for >=) and at 0, 2, 4 (for <=)" in both
    assert "and 45 more" in words(ef.report(range(100), [0, 1] * 50))
    assert ef.threshold_curve([1, 2, 3], [0, 0, 0]).optima("error").size == 0


@pytest.mark.parametrize(
    ("n", "note"),
    [(50_000, "1,000 resamples, shortened"), (300_000, "left out for this many rows")],
)
@pytest.mark.unchecked_results
def test_a_large_report_says_what_it_skips(n, note):
    text = words(ef.report(*two_gaussians(n)))
    assert note in text
    assert "conservative" in text


@pytest.mark.parametrize(
    ("x", "y", "options", "note"),
    [
        (X, Y, {"objective": "mcc"}, "no guaranteed limits for its cut-off"),
        ([1, 1, 1], [0, 1, 1], {}, "flags no one"),
        ([1, 2, 3], [0, 1, 1], {}, "a class has only one row"),
        (range(9), np.arange(9) > 4, {}, "Area under the ROC curve 1 0.6"),
        (X, Y, {"repeats": 0}, "The bootstrap was left out."),
        (X, Y, {"sample_weight": [2] * 300, "weights_are_counts": True}, "600 used"),
        (pd.Categorical(["b", "a"] * 9, ["b", "a"], ordered=True), [0, 1] * 9, {}, "'b' < 'a'"),
    ],
)
def test_unusual_samples(x, y, options, note):
    report = ef.report(x, y, **options)
    assert note in words(report)
    assert report.to_frame()["estimate"][0] == report.fit.threshold


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+09:00"])
def test_times_keep_their_zone(zone):
    times = pd.date_range("2020", periods=40, tz=zone)
    report = ef.report(times, [0] * 20 + [1] * 20)
    assert "+09:00" in words(report)
    _, estimate, lower, upper, *_ = report.to_frame().iloc[0]
    assert lower < estimate == times[20] < upper
    assert estimate.utcoffset() == times[20].utcoffset()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 10**8 + 1}, "repeats is limited to 100,000,000"),
        ({"repeats": -1}, "repeats must be at least 0"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"progress": "yes"}, "progress must be True or False"),
        ({"weights_are_counts": "yes"}, "weights_are_counts must be True or False"),
        ({"n_threads": 0}, "n_threads must be at least 1"),
        ({"objective": lambda *counts: counts[1]}, "not a function"),
    ],
)
def test_options_are_refused_before_the_rows_are_used(options, message):
    """Both calls would fail on these rows, for another reason."""
    with pytest.raises((TypeError, ValueError), match=message):
        ef.report([1, 2], [0, 1, 2], **options)
    if options != {"repeats": -1}:
        with pytest.raises((TypeError, ValueError), match=message):
            ef.threshold_curve([1, 2], [1, 1]).bootstrap(**options)


def test_too_many_rows_to_resample_are_refused_before_the_sort(monkeypatch):
    monkeypatch.setattr("erm_fast._reporting.report.curve_of", None)
    with pytest.raises(ValueError, match="number of rows is limited"):
        ef.report([1, 2], [0, 1], sample_weight=[10**8] * 2, weights_are_counts=True, repeats=1)


def options_of(hint):
    return [item for part in get_args(hint) for item in options_of(part)] or [hint]


@pytest.mark.parametrize("name", ["report", "optima", "bootstrap", "cutoff_set", "pvalue"])
def test_the_type_of_objective_lists_what_is_accepted(name):
    is_report = name == "report"
    function = ef.report if is_report else getattr(ef.threshold_curve(X, Y), name)
    examples = {ef.Cost: ef.Cost(fp=2), ef.FBeta: ef.FBeta(2), Callable: lambda *cells: cells[1]}
    accepted = set()
    for kind, objective in (examples | {name: name for name in objectives._BY_NAME}).items():
        with contextlib.suppress(TypeError, ValueError):
            function(*(X, Y) * is_report, objective=objective)
            accepted.add(kind)
    assert set(options_of(get_type_hints(function)["objective"])) == accepted


def test_refusals():
    with pytest.raises(ef.NotCertifiable, match="weights_are_counts"):
        ef.report(X, Y, sample_weight=np.ones(300))
    with pytest.raises(ValueError, match="both classes"):
        ef.report([1, 2], [1, 1], objective="error")
    with pytest.raises(ValueError, match="seed has no effect"):
        ef.report(X, Y, repeats=0, seed=1)


def test_a_frame_of_one_column_names_the_marker():
    assert ef.report(pd.DataFrame({"dose": X}), Y).name == "dose"
