import numpy as np
import pytest

import erm_fast as ef
from erm_fast import simulate

plot = pytest.importorskip("erm_fast.plot")
plt = pytest.importorskip("matplotlib.pyplot")
X, Y = simulate.TwoGaussians().sample(200)
PLANE = np.column_stack([X[::-1], X])


def test_the_risk_band_is_the_certificate():
    curve, fit = ef.threshold_curve(X, Y), ef.fit_threshold(X, Y)
    ax = plot.risk_curve(curve)
    assert ax.lines[1].get_xydata().tolist() == [[fit.threshold, fit.empirical_risk]]
    band = ax.collections[0].get_paths()[0].vertices
    at_cut = band[band[:, 0] == fit.threshold, 1]
    for limit in (fit.certificate().lower, fit.certificate().upper):
        assert abs(at_cut - limit).min() < 1e-12


def test_roc_marks_the_fit_inside_its_band():
    fit = ef.fit_threshold(X, Y)
    ax = plot.roc(ef.threshold_curve(X, Y), fit)
    point = ax.lines[-1].get_xydata()[0]
    assert point.tolist() == [1 - fit.specificity, fit.recall]
    assert ax.patches[0].get_path().contains_point(point)
    assert not plot.roc(ef.threshold_curve(X, Y), delta=None).patches


@pytest.mark.parametrize(
    ("fit", "x"),
    [
        (ef.fit_threshold(X, Y), X),
        (ef.fit_stump(PLANE, Y), PLANE),
        (ef.fit_segments(X, Y, max_cuts=3), X),
        (ef.fit_box(PLANE, Y), PLANE),
        (ef.fit_linear(PLANE, Y, loss="hinge"), PLANE),
        (ef.fit_linear(X, Y, loss="squared"), X),
    ],
)
def test_fits_are_drawn_over_all_their_rows(fit, x):
    ax = plt.subplots()[1]
    assert plot.fit_over_data(fit, x, Y, ax=ax) is ax
    ax.figure.canvas.draw()
    assert sum(len(c.get_offsets()) for c in ax.collections if hasattr(c, "get_sizes")) == 200


def test_tradeoff_and_learning_curves_show_their_figures():
    result = ef.srm(ef.segment_path(X, Y, max_cuts=4))
    chosen = plot.srm_tradeoff(result).lines[-1].get_xydata()
    assert chosen.tolist() == [[result.index, result.certificate.upper]]
    found = simulate.run(simulate.Ramp(), ef.fit_threshold, [10, 20], repeats=3)
    assert (plot.learning_curves(found).lines[0].get_ydata() == found.mean_upper).all()


def test_refusals():
    with pytest.raises(TypeError, match="threshold_curve"):
        plot.roc(ef.fit_threshold(X, Y))
    with pytest.raises(ValueError, match="1 missing"):
        plot.fit_over_data(ef.fit_threshold(X, Y), [1, np.nan], [1, -1])
    with pytest.raises(ef.NotCertifiable):
        plot.risk_curve(ef.threshold_curve(X, Y, sample_weight=np.full(200, 0.5)))
