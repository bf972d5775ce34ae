import numpy as np
import pytest

import erm_fast as ef
from erm_fast import simulate
from erm_fast._risk import objectives

X, Y = simulate.TwoGaussians(prevalence=0.2).sample(200_000)


def test_mcc_is_scikit_learns_at_its_best():
    metrics = pytest.importorskip("sklearn.metrics")
    fit, curve = ef.fit_threshold(X, Y, objective="mcc"), ef.threshold_curve(X, Y)
    assert 1 - 2 * fit.empirical_risk == pytest.approx(metrics.matthews_corrcoef(Y, fit.predict(X)))
    tp, fp, fn, tn = (cell[:-1].astype(float) for cell in (curve.tp, curve.fp, curve.fn, curve.tn))
    mcc = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    assert fit.threshold == curve.thresholds[mcc.argmax()]


def test_procs_cut_closest_to_the_corner(published):
    data = published("asah.csv")
    fit = ef.fit_threshold(data.wfns, data.outcome, pos_label="Poor", objective="closest_topleft")
    assert (fit.threshold, fit.tp, fit.fp) == (3, 27, 15)


@pytest.mark.parametrize("name", ["mcc", "closest_topleft"])
def test_objectives_with_no_bound(name):
    fit = ef.fit_threshold(X, Y, objective=name)
    assert fit.objective == name
    assert simulate.TwoGaussians(prevalence=0.2).risk(fit) == pytest.approx(
        fit.empirical_risk, abs=0.003
    )
    with pytest.raises(ef.NotCertifiable, match="No bound is known"):
        fit.certificate()
    with pytest.raises(ValueError, match=f"{name} objective needs both classes"):
        ef.fit_threshold([1, 2], [0, 0], objective=name)


def test_an_objective_needs_no_kernel(monkeypatch):
    """The least that a new objective must define."""

    class Unpruned(objectives.Objective):
        _name, _prunes = "balanced", False

        def _risk(self, counts):
            tp, fp, fn, tn = counts
            return (fp / (fp + tn) + fn / (fn + tp)) / 2

        def _words(self):
            return "a new risk"

    expected = ef.fit_threshold(X, Y, objective="balanced")
    monkeypatch.setitem(objectives._BY_NAME, "balanced", Unpruned())
    fit = ef.fit_threshold(X, Y, objective="balanced")
    assert fit == expected
    assert "the least a new risk" in fit.summary()


def test_a_callable_gets_counts_that_cannot_overflow():
    def mcc_loss(tp, fp, fn, tn):
        margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
        return -(tp * tn - fp * fn) / np.sqrt(np.maximum(margins, 1))

    fit, expected = (ef.fit_threshold(X, Y, objective=o) for o in (mcc_loss, "mcc"))
    assert fit.threshold == expected.threshold
    assert fit.empirical_risk == pytest.approx(2 * expected.empirical_risk - 1)
    assert ef.fit_stump(X[:, None], Y, objective=mcc_loss).threshold == fit.threshold


@pytest.mark.parametrize(
    "objective",
    [
        lambda tp, fp, fn, tn: np.arange(len(X) + 1.0)[fp + fn],
        lambda tp, fp, fn, tn: (fp + fn) << 1,
        lambda tp, fp, fn, tn: np.add(fp, fn, out=np.empty(len(fp), int)),
    ],
)
def test_a_callable_that_needs_integers_is_told_that_counts_are_floats(objective):
    with pytest.raises((TypeError, IndexError)) as caught:
        ef.fit_threshold(X, Y, objective=objective)
    assert "are arrays of floats" in str(caught.value)
    fit = ef.fit_threshold(X, Y, objective=lambda *counts: objective(*np.array(counts, int)))
    assert fit.threshold == ef.fit_threshold(X, Y).threshold


def test_a_callable_that_fails_is_not_tried_again():
    calls = []

    def picky(tp, fp, fn, tn):
        calls.append(tp.dtype)
        raise KeyError("no such cost")

    with pytest.raises(KeyError, match="no such cost") as caught:
        ef.fit_threshold([1, 2], [0, 1], objective=picky)
    assert calls == [np.float64]
    assert "floats" in caught.value.__notes__[0]


def test_whole_losses_are_compared_exactly():
    fit = ef.fit_threshold([1, 2, 3], [0, 1, 1], objective=lambda tp, fp, fn, tn: 10**14 + fp + fn)
    assert fit.errors == 0
