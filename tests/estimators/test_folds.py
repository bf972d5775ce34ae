"""One cut on out-of-fold scores, for a model that is refitted on every row."""

import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB

import erm_fast as ef
from erm_fast.estimators import ExactThresholdClassifier as Exact

RNG = np.random.default_rng(0)
Y = RNG.random(200) < 0.3
X = RNG.normal(size=(200, 2)) + Y[:, None]
GROUPS, WEIGHTS = np.arange(200) // 5, RNG.integers(4, size=200)


def best_f1(scores, y, weights):
    """By trying every score as the cut."""
    flagged = scores >= scores[:, None]
    return np.max(2 * (flagged & y) @ weights / (flagged @ weights + y @ weights))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        4,
        GroupKFold(3),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        ShuffleSplit(3, test_size=0.5, random_state=0),
        TimeSeriesSplit(3),
        list(KFold(2).split(X)),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_the_cut_is_the_best_on_the_out_of_fold_scores(cv, weighted):
    weights = WEIGHTS if weighted else np.ones(200)
    groups = GROUPS if isinstance(cv, GroupKFold) else None
    model = Exact(GaussianNB(), objective="f1", cv=cv)
    model.fit(X, Y, groups=groups, sample_weight=WEIGHTS if weighted else None)
    splitter = StratifiedKFold(cv) if isinstance(cv, int) else cv
    folds = []
    for train, held in cv if isinstance(cv, list) else splitter.split(X, Y, groups):
        inner = GaussianNB().fit(X[train], Y[train], weights[train])
        folds.append((inner.predict_proba(X[held])[:, 1], Y[held], weights[held]))
    pooled = [np.concatenate(part) for part in zip(*folds, strict=True)]
    cuts = [model.best_threshold_, *model.fold_thresholds_]
    for cut, (scores, y, w) in zip(cuts, [pooled, *folds], strict=True):
        assert f1_score(y, scores >= cut, sample_weight=w) == pytest.approx(best_f1(scores, y, w))
    assert 1 - model.threshold_fit_.empirical_risk == pytest.approx(best_f1(*pooled))
    refitted = GaussianNB().fit(X, Y, weights).predict_proba(X)[:, 1]
    assert (model.predict(X) == (refitted >= model.best_threshold_)).all()


def test_the_cut_lies_halfway_across_its_gap():
    scores = cross_val_predict(GaussianNB(), X, Y, cv=5, method="predict_proba")[:, 1]
    expected = ef.fit_threshold(scores, Y, midpoint=True).threshold
    assert Exact(GaussianNB(), cv=5).fit(X, Y).best_threshold_ == expected


def test_a_seed_shuffles_a_number_of_folds():
    seeded, ordered, shuffled = (
        Exact(GaussianNB(), **options).fit(X, Y).fold_thresholds_.tolist()
        for options in (
            {"cv": 3, "random_state": 7},
            {"cv": 3},
            {"cv": StratifiedKFold(3, shuffle=True, random_state=7)},
        )
    )
    assert seeded == shuffled != ordered


@pytest.mark.parametrize("goal", [{}, {"min_recall": 0.8, "delta": None}], ids=str)
def test_folds_carry_no_certificate_even_once_saved(goal):
    model = Exact(GaussianNB(), cv=5, **goal).fit(X, Y)
    restored = pickle.loads(pickle.dumps(model))
    assert (restored.predict(X) == model.predict(X)).all()
    for fit in (restored.threshold_fit_, ef.from_dict(model.threshold_fit_.to_dict())):
        for call in (fit.certificate, fit.intervals):
            with pytest.raises(ef.NotCertifiable, match="With folds"):
                call()
        assert "With probability" not in fit.summary()
        assert fit.recall >= goal.get("min_recall", 0)


@pytest.mark.parametrize("target", ["max_fpr", "min_recall", "min_precision", "max_flag_rate"])
@pytest.mark.parametrize("cv", [5, KFold(2)], ids=str)
def test_a_guarantee_needs_one_split(target, cv):
    with pytest.raises(ef.NotCertifiable, match=f"{target} cannot be guaranteed.*one split"):
        Exact(GaussianNB(), cv=cv, **{target: 0.5}).fit(X, Y)


@pytest.mark.parametrize("cv", [5, KFold(2)], ids=str)
def test_a_frozen_model_has_no_folds(cv):
    with pytest.raises(ValueError, match="no effect: a FrozenEstimator is not trained"):
        Exact(FrozenEstimator(GaussianNB().fit(X, Y)), cv=cv).fit(X, Y)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("cv", [5, KFold(2), RepeatedKFold()], ids=str)
def test_groups_that_the_folds_would_ignore_are_refused(cv, routed):
    with config_context(enable_metadata_routing=routed):
        with pytest.raises((ValueError, TypeError), match="groups"):
            Exact(GaussianNB(), cv=cv).fit(X, Y, groups=GROUPS)
        assert Exact(GaussianNB(), cv=GroupKFold(2)).fit(X, Y, groups=GROUPS).score(X, Y) > 0.7


def test_a_fold_without_a_class_or_a_weight_has_no_cut_of_its_own():
    model = Exact(GaussianNB(), objective="f1", cv=KFold(4))
    cuts = model.fit(X, Y & (GROUPS >= 10), sample_weight=GROUPS < 30).fold_thresholds_
    assert np.isnan(cuts).tolist() == [True, False, False, True]
    assert model.threshold_fit_.n == 150


def test_leaving_one_out_does_not_make_noise_point_backwards():
    model = Exact(DummyClassifier(), cv=LeaveOneOut()).fit(X[:60], Y[:60])
    assert model.best_threshold_ == np.inf


class FirstColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0]


def test_a_falling_marker_needs_a_direction():
    with pytest.raises(ValueError, match='direction="<="'):
        Exact(FirstColumn(), cv=3).fit(-X, Y)
    falling = Exact(FirstColumn(), cv=3, direction="<=").fit(-X, Y)
    rising = Exact(FirstColumn(), cv=3).fit(X, Y)
    assert falling.fold_thresholds_.tolist() == (-rising.fold_thresholds_).tolist()
    assert (falling.predict(-X) == rising.predict(X)).all()
