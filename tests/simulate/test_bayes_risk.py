"""An experiment's Bayes risk is the least risk under the learner's own objective."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
from scipy.stats import norm

import erm_fast as ef
from erm_fast import simulate

COST = ef.Cost(fp=1, fn=5)
FORMULAS = {
    "error": lambda tp, fp, fn, tn: fp + fn,
    "youden": lambda tp, fp, fn, tn: (fp / (fp + tn) + fn / (fn + tp)) / 2,
    COST: lambda tp, fp, fn, tn: fp + 5 * fn,
    ef.FBeta(2): lambda tp, fp, fn, tn: 1 - 5 * tp / (5 * tp + 4 * fn + fp),
    "mcc": lambda tp, fp, fn, tn: (
        (1 - (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))) / 2
    ),
    "closest_topleft": lambda tp, fp, fn, tn: (fp / (fp + tn)) ** 2 + (fn / (fn + tp)) ** 2,
}
U = (np.arange(100_000) + 0.5) / 100_000
Z = 24 * U - 12
STEPS = np.where(U < 0.3, 0.1, np.where(U < 0.55, 0.7, 0.4))
#: Each distribution, and the densities of its negatives and positives on a fine grid.
DENSITIES = {
    simulate.TwoGaussians(2, 0.1): (0.9 * norm.pdf(Z + 1), 0.1 * norm.pdf(Z - 1)),
    simulate.TwoGaussians(0, 0.3): (0.7 * norm.pdf(Z), 0.3 * norm.pdf(Z)),
    simulate.Ramp(0.6, 0): (0.4 + 0.6 * U, 0.6 - 0.6 * U),
    simulate.Ramp(0.1, 0.9): (0.9 - 0.8 * U, 0.1 + 0.8 * U),
    simulate.Steps([0.1, 0.7, 0.4], [0.3, 0.55]): (1 - STEPS, STEPS),
}


def experiment(truth, objective, **options):
    learner = partial(ef.fit_threshold, objective=objective, direction="auto", **options)
    return simulate.run(truth, learner, [300], repeats=3)


def test_a_youden_learner():
    found = experiment(simulate.TwoGaussians(prevalence=0.1), "youden")
    assert found.bayes_risk == pytest.approx(norm.cdf(-1), abs=1e-14)


@pytest.mark.parametrize("positive", [1, -1])
@pytest.mark.parametrize("objective", FORMULAS, ids=str)
@pytest.mark.parametrize("truth", DENSITIES, ids=repr)
def test_against_a_fine_grid(truth, objective, positive):
    neg, pos = np.array(DENSITIES[truth][::positive]) / np.sum(DENSITIES[truth])
    order = np.argsort(-pos / (neg + pos))
    fp, tp = (np.clip(np.append(0, m[order].cumsum()), 1e-12, m.sum() - 1e-12) for m in (neg, pos))
    least = FORMULAS[objective](tp, fp, pos.sum() - tp, neg.sum() - fp).min()
    found = experiment(truth, objective, pos_label=positive)
    assert found.bayes_risk == pytest.approx(least, abs=1e-6)
    assert found.true_risk.min() >= found.bayes_risk - 1e-12


@pytest.mark.parametrize("objective", ["youden", COST, ef.FBeta(2), "mcc"], ids=str)
def test_levels_against_every_subset(objective):
    pos = np.array([0.05, 0.375, 0.7, 0.1, 0.1]) / 5
    flags = np.array(list(itertools.product([0, 1], repeat=5)))
    cells = (side @ mass for side in (flags, 1 - flags) for mass in (pos, 0.2 - pos))
    with np.errstate(invalid="ignore"):
        least = np.nanmin(FORMULAS[objective](*cells))
    truth = simulate.Steps([0.05, 0.7, 0.1], [0.3, 0.6], levels=5)
    assert experiment(truth, objective).bayes_risk == pytest.approx(least, abs=1e-12)


def test_the_true_risk_follows_the_positive_label():
    truth = simulate.TwoGaussians(prevalence=0.3)
    fit = ef.fit_threshold(*truth.sample(50_000), objective=COST, pos_label=-1, direction="<=")
    assert truth.risk(fit) == pytest.approx(fit.empirical_risk, abs=0.01)


class Own(simulate.Distribution):
    bayes_risk = 0.125

    def draw(self, n, rng):
        return simulate.Ramp().draw(n, rng)

    def risk(self, fit):
        return 0.25


class OwnRamp(simulate.Ramp):
    bayes_risk = 0.125


class Renamed(simulate.Ramp):
    pass


def test_subclasses_keep_their_own_bayes_risk():
    assert experiment(Own(), COST).bayes_risk == experiment(OwnRamp(), COST).bayes_risk == 0.125
    assert experiment(Renamed(), COST).bayes_risk == experiment(simulate.Ramp(), COST).bayes_risk


def test_a_changing_objective_has_none():
    def learner(x, y):
        return ef.fit_threshold(x, y, objective=ef.Cost(fp=1, fn=len(x)))

    with pytest.warns(UserWarning, match="objective changed") as caught:
        assert math.isnan(simulate.run(simulate.Ramp(), learner, [5, 6], repeats=1).bayes_risk)
    assert caught[0].filename == __file__
