"""The curves show every rule, and mark the one that a fit chooses."""

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import simulate

plot = pytest.importorskip("erm_fast.plot")
X, Y = simulate.TwoGaussians().sample(60)
SMALL = np.array([1.0, 2, 8, 9])


@pytest.mark.parametrize("direction", [">=", "<="])
@pytest.mark.parametrize(
    "y", [[0, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 1], [1, 1, 1, 1], [0, 0, 0, 0]]
)
@pytest.mark.parametrize("weights", [None, [0.1, 0.3, 0.2, 0.3]])
def test_the_risk_curve_marks_the_fitted_rule(direction, y, weights):
    options = {"direction": direction, "sample_weight": weights}
    fit = ef.fit_threshold(SMALL, y, **options)
    line, dot = plot.risk_curve(ef.threshold_curve(SMALL, y, **options), delta=None).lines
    sign = 1 if direction == ">=" else -1
    ((cut, least),) = dot.get_xydata()
    assert least == pytest.approx(fit.empirical_risk)
    assert ((sign * SMALL >= sign * cut) == fit.predict(SMALL)).all()
    cuts, risks = line.get_xydata().T
    for start, end, risk in zip(cuts, cuts[1:], risks, strict=False):
        for t in (start, (start + end) / 2):
            wrong = (sign * SMALL >= sign * t) != y
            assert risk == pytest.approx(np.average(wrong, weights=weights))


@pytest.mark.parametrize(
    "x",
    [
        [-np.inf, 0, 1, np.inf],
        [np.inf] * 4,
        [5] * 4,
        [False, False, True, True],
        np.array([-128, 0, 1, 127], "i1"),
        2**60 + np.arange(4),
        np.arange(4).astype("M8[D]"),
        np.arange(4).astype("M8[ns]"),
        np.arange(4).astype("M8[ps]"),
        np.arange(4).astype("m8[h]"),
    ],
)
def test_every_threshold_has_its_own_place(x):
    ax = plot.risk_curve(ef.threshold_curve(x, [0, 1, 0, 0]))
    ax.figure.canvas.draw()
    cuts = ax.lines[0].get_xydata()[:, 0]
    assert len(cuts) == len(np.unique(x)) + 1
    assert np.isfinite(cuts).all()
    assert (np.diff(cuts) < 0).all()
    assert ax.lines[1].get_xydata().tolist() == [[cuts[0], 0.25]]


@pytest.mark.parametrize("direction", [">=", "<="])
@pytest.mark.parametrize("weights", [None, np.arange(60) % 3 + 1])
def test_roc_takes_the_direction_of_its_fit(direction, weights):
    x = X if direction == ">=" else -X
    fit = ef.fit_threshold(x, Y, direction="auto", sample_weight=weights)
    curves = [ef.threshold_curve(x, Y, direction=d, sample_weight=weights) for d in (">=", "<=")]
    one, other = (plot.roc(c, fit, weights_are_counts=weights is not None) for c in curves)
    assert (one.lines[1].get_xydata() == other.lines[1].get_xydata()).all()
    assert (one.patches[0].get_xy() == other.patches[0].get_xy()).all()
    assert abs(one.lines[1].get_xydata() - one.lines[2].get_xydata()).sum(axis=1).min() < 1e-12


def test_roc_warns_of_a_fit_from_other_rows():
    with pytest.warns(UserWarning, match="off the curve") as caught:
        ax = plot.roc(ef.threshold_curve(X[:23], Y[:23]), ef.fit_threshold(X, Y))
    assert ax.lines[-1].get_label().endswith("on its own sample")
    assert caught[0].filename == __file__


@pytest.mark.parametrize("figure", [plot.roc, plot.risk_curve])
@pytest.mark.parametrize("delta", [np.float64(0.25), np.float32(0.25)])
def test_a_numpy_delta(figure, delta):
    legend = figure(ef.threshold_curve(X, Y), delta=delta).get_legend()
    assert legend.get_texts()[0].get_text().startswith("75% ")


def test_a_negative_risk_is_in_view():
    fits = [ef.finite_class(-0.5, 1000, log_size=size, loss_range=(-1, 1)) for size in (1, 2)]
    assert plot.srm_tradeoff(ef.srm(fits)).get_ylim()[0] < -0.5


@pytest.mark.parametrize("figure", [plot.roc, plot.risk_curve])
def test_curves_on_one_axes_differ_in_colour_and_label(figure):
    pandas, ax = pytest.importorskip("pandas"), None
    for x in (X, -X, pandas.Series(X**2, name="square")):
        ax = figure(ef.threshold_curve(x, Y), ax=ax)
    ax = figure(ef.threshold_curve(X, Y), label="mine", ax=ax)
    lines = [line for line in ax.lines if line.get_gid() == "curve"]
    labels = [line.get_label().partition(",")[0] for line in lines]
    assert labels == ["on the sample", "on the sample (2)", "square", "mine"]
    assert len({line.get_color() for line in lines}) == 4
    assert all(line.get_ydata().max() <= ax.get_ylim()[1] for line in lines)


@pytest.mark.parametrize("objective", ["balanced", "f1", "mcc", ef.Cost(fp=1, fn=3)], ids=str)
@pytest.mark.parametrize("n", [60, 50_000])
def test_the_risk_curve_takes_an_objective(objective, n):
    x, y = simulate.TwoGaussians().sample(n)
    fit = ef.fit_threshold(x, y, objective=objective)
    ax = plot.risk_curve(ef.threshold_curve(x, y), objective=objective)
    line, dot = ax.lines[-2:]
    assert dot.get_xydata()[0] == pytest.approx([fit.threshold, fit.empirical_risk])
    assert len(line.get_xdata()) <= 6000
    assert bool(ax.collections) == (objective != "mcc")


def test_youden_is_drawn_as_j():
    fit = ef.fit_threshold(X, Y, objective="youden")
    dot = plot.risk_curve(ef.threshold_curve(X, Y), objective="youden").lines[-1]
    assert dot.get_ydata() == pytest.approx(fit.sensitivity + fit.specificity - 1)


def test_a_long_roc_curve_keeps_its_shape():
    curve = ef.threshold_curve(*simulate.TwoGaussians().sample(50_000))
    fpr, tpr = plot.roc(curve).lines[1].get_xydata().T
    assert len(fpr) <= 6001
    assert np.sum(np.diff(fpr) * (tpr[1:] + tpr[:-1])) / 2 == pytest.approx(curve.auc, abs=1e-4)
