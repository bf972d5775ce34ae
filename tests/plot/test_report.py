import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import two_gaussians

plot = pytest.importorskip("erm_fast.plot")
X, Y = two_gaussians(400, 3)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_panels_show_the_report(sign):
    report = ef.report(sign * X, Y, name="$dose$")
    classes, roc, objective = plot.report(report)
    cut, (_, fp, fn, _) = report.fit.threshold, report.fit._counts()
    assert classes.lines[0].get_xdata() == [cut, cut]
    negatives, _, positives, _, *ranges = classes.patches
    for bars, missed, rows in ((negatives, fp, ~Y), (positives, fn, Y)):
        shares, edges, _ = bars.get_data()
        flagged = sign * (edges[1:] + edges[:-1]) / 2 > sign * cut
        assert shares[flagged == (bars is negatives)].sum() == pytest.approx(missed / rows.sum())
    assert len(ranges) == len(report.cutoff_set._shown_ranges())
    assert ranges[0].get_label().endswith(f"(for {report.fit.direction})")
    assert sign * X[np.argsort(sign * X)[[0, -1]]] == pytest.approx(edges[[0, -1]])
    assert objective.get_ylim()[1] == 1
    assert classes.get_xscale() == "linear"
    assert f"95%: {np.floor(report.auc.lower * 1000) / 1000} to" in roc.lines[1].get_label()
    assert f"AUC {report.auc.estimate:.3f}" in roc.lines[1].get_label()
    assert objective.lines[1].get_xydata()[0] == pytest.approx(
        [cut, report.intervals()["youden"].estimate]
    )
    assert not classes.xaxis.label.get_parse_math()


@pytest.mark.parametrize(
    "x",
    [
        np.zeros(400),
        X > 1,
        np.where(X > 4, np.inf, X),
        np.exp(5 * X),
        2**60 + (X * 9).astype("i8"),
        (X * 1e6).astype("i8").astype("M8[s]"),
    ],
)
@pytest.mark.parametrize("objective", ["youden", "mcc"])
def test_any_marker_is_drawn(x, objective):
    axes = plot.report(ef.report(x, Y, objective=objective, repeats=0))
    axes[0].figure.canvas.draw()
    assert axes[0].patches[0].get_data().values.sum() > 0.98


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("x", "scale"),
    [
        (np.exp(X), "log"),
        (np.exp(X).round(1) + 0.1, "log"),
        (np.exp(X).astype(int), "symlog"),
        (np.exp(X) - 1, "linear"),
        (np.exp(X) + 1000, "linear"),
        (X.round().clip(0), "linear"),
    ],
)
def test_a_skewed_marker_gets_a_log_axis(x, scale, sign):
    report = ef.report(x, Y if sign > 0 else ~Y, repeats=0)
    classes, _, objective = plot.report(report)
    assert classes.get_xscale() == objective.get_xscale() == scale
    assert objective.get_xlim() == classes.get_xlim()
    edges = classes.patches[0].get_data().edges
    assert x.min() <= edges[0] < edges[-1] <= x.max()
    flagged = report.fit.predict(x)
    assert not (np.histogram(x[flagged], edges)[0] * np.histogram(x[~flagged], edges)[0]).any()


@pytest.mark.parametrize("threshold", [0.5, 99])
def test_a_fixed_rule_is_marked(threshold):
    report = ef.report(X, Y, threshold=threshold, direction=">")
    classes, roc, objective = plot.report(report)
    assert classes.lines[0].get_label() == roc.lines[2].get_label() == f"x > {threshold}"
    assert classes.get_xlim()[1] > threshold
    youden = report.intervals()["youden"].estimate
    assert objective.lines[1].get_xydata()[0] == pytest.approx([threshold, youden])


@pytest.mark.parametrize("weights", [{}, {"sample_weight": [2] * 400, "weights_are_counts": True}])
def test_clustered_rows_get_no_band(weights):
    axes = plot.report(ef.report(X, Y, clusters=np.arange(400) // 4, **weights))
    labels = [text.get_text() for ax in axes for text in ax.get_legend().get_texts()]
    assert not any("band" in label for label in labels)
    assert "approx. 95% interval for the best cut-off" in labels


def test_a_falling_markers_default_curve_has_no_best_rule():
    def labels(**options):
        ax = plot.risk_curve(ef.threshold_curve(-X, Y, **options), objective="youden")
        assert ax.get_ylim()[1] == 1
        return [text.get_text() for text in ax.get_legend().get_texts()]

    assert labels()[-1] == 'low values do better: pass direction="<="'
    assert labels(direction="<=")[-1] == labels(direction=">=")[-1] == "best on the sample"


def test_it_needs_three_axes():
    with pytest.raises(ValueError, match="three axes"):
        plot.report(ef.report(X, Y), ax=plot.margin_losses())
