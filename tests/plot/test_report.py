import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import two_gaussians

plot = pytest.importorskip("erm_fast.plot", exc_type=ImportError)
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
    assert len(ranges) == len(report.cutoff_set.ranges)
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


def test_it_needs_three_axes():
    with pytest.raises(ValueError, match="three axes"):
        plot.report(ef.report(X, Y), ax=plot.margin_losses())
