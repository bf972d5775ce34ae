"""What sample_weight means to each estimator, and when it is certified."""

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import erm_fast as ef
from erm_fast.estimators import ExactThresholdClassifier as Exact
from erm_fast.estimators import SegmentClassifier, StumpClassifier

RNG = np.random.default_rng(0)
X = RNG.random((600, 2))
Y = RNG.random(600) < np.where(abs(X[:, 1] - 0.6) < 0.25, 0.9, 0.1)
COUNTS = RNG.integers(4, size=600) * (1 + Y)
ROWS = np.repeat(np.arange(600), COUNTS)
PREFIT = Exact(GaussianNB().fit(X, Y), cv="prefit", objective="f1")


@pytest.mark.parametrize("model", [StumpClassifier(), SegmentClassifier(), PREFIT], ids=repr)
def test_whole_weights_act_as_repeated_rows(model):
    weighted = model.fit(X, Y, sample_weight=COUNTS).decision_function(X)
    assert weighted == pytest.approx(model.fit(X[ROWS], Y[ROWS]).decision_function(X), abs=1e-15)
    assert weighted != pytest.approx(model.fit(X, Y).decision_function(X))


def test_weights_reach_both_the_model_and_the_cut():
    half = np.count_nonzero(ROWS < 300)
    weighted = Exact(GaussianNB(), cv=[(range(300), range(300, 600))])
    repeated = Exact(GaussianNB(), cv=[(range(half), range(half, len(ROWS)))])
    weighted.fit(X, Y, sample_weight=COUNTS)
    repeated.fit(X[ROWS], Y[ROWS])
    assert weighted.estimator_.theta_ == pytest.approx(repeated.estimator_.theta_)
    assert weighted.best_threshold_ == pytest.approx(repeated.best_threshold_)
    with pytest.raises(ef.NotCertifiable, match="Weights carry no certificate"):
        weighted.threshold_fit_.certificate()
    counted = weighted.threshold_fit_.certificate(weights_are_counts=True)
    assert counted.upper == repeated.threshold_fit_.certificate().upper


@pytest.mark.filterwarnings("ignore:Only .* held-out rows")
@pytest.mark.parametrize("check", ["list", "not_an_array", "not_overwritten", "shape"])
def test_the_checks_that_a_fit_of_keywords_is_not_given(check):
    getattr(estimator_checks, f"check_sample_weights_{check}")("cut", Exact(LogisticRegression()))


def test_a_guarantee_and_weightless_held_out_rows_are_refused():
    with pytest.raises(ValueError, match="sample_weight is refused beside max_fpr"):
        Exact(make_pipeline(GaussianNB()), max_fpr=0.2).fit(X, Y, sample_weight=COUNTS)
    model = Exact(GaussianNB(), cv=[(range(300), range(300, 600))])
    with pytest.raises(ValueError, match="zero on every held-out row"):
        model.fit(X, Y, sample_weight=np.arange(600) < 300)


def test_only_declared_counts_are_certified():
    repeated = SegmentClassifier().fit(X[ROWS], Y[ROWS])
    counted = SegmentClassifier(weights_are_counts=True).fit(X, Y, sample_weight=COUNTS)
    assert counted.certificate_ == repeated.certificate_
    for meaning in (None, False):
        model = counted.set_params(weights_are_counts=meaning).fit(X, Y, sample_weight=COUNTS)
        assert model.certificate_ is model.results_ is None
        with pytest.raises(ef.NotCertifiable):
            model.fits_[1].certificate()


@pytest.mark.parametrize(("scale", "meaning"), [(1e-9, None), (1e9 + 0.5, None), (1e6, False)])
def test_the_scale_of_other_weights_adds_no_cuts(scale, meaning):
    model = SegmentClassifier(weights_are_counts=meaning)
    cuts = model.fit(X, Y, sample_weight=np.full(600, scale)).cuts_
    assert cuts.tolist() == SegmentClassifier().fit(X, Y).cuts_.tolist()
    assert len(cuts) == 2


def test_a_few_heavy_rows_are_worth_few():
    weights = np.full(600, 1e-6)
    weights[np.argsort(X[:, 1])[[50, 350, 590]]] = 1.5
    assert len(SegmentClassifier().fit(X, Y, sample_weight=weights).cuts_) < 2


@pytest.mark.parametrize(
    ("meaning", "weights", "error", "message"),
    [
        (True, None, ValueError, "weights_are_counts has no effect"),
        (True, COUNTS / 2, ef.NotCertifiable, "These weights are not counts"),
        ("yes", COUNTS, TypeError, "weights_are_counts must be"),
    ],
    ids=range(3),
)
def test_a_wrong_meaning_is_refused(meaning, weights, error, message):
    with pytest.raises(error, match=message):
        SegmentClassifier(weights_are_counts=meaning).fit(X, Y, sample_weight=weights)


def test_segments_can_be_boosted():
    y = abs(X - 0.5).max(axis=1) < 0.35
    model = SegmentClassifier(max_cuts=2)
    boosted = AdaBoostClassifier(model, n_estimators=10).fit(X, y)
    assert boosted.score(X, y) > clone(model).fit(X, y).score(X, y) + 0.1
