"""The stump's and the segments' decision functions, and what they let scikit-learn do."""

import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier

import erm_fast as ef
from erm_fast.estimators import SegmentClassifier, StumpClassifier
from tests.saved import SAMPLES, catalogue

X, Y = load_breast_cancer(return_X_y=True)
X = X[:, 20:24]
MODELS = [StumpClassifier(), SegmentClassifier(max_cuts=2)]
COSTS = [ef.Cost(fp=1, fn=50), ef.Cost(fp=0, fn=1), ef.Cost(fp=1, fn=0)]
STUMPS = [
    StumpClassifier(objective=objective, pos_label=positive)
    for objective in ["error", "f1", "balanced", *COSTS]
    for positive in (0, 1)
]


@pytest.mark.parametrize("model", [*STUMPS, MODELS[1]], ids=repr)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_score_is_the_signed_share_that_agrees(model, weighted):
    weights = np.random.default_rng(0).random(len(Y)) if weighted else np.ones(len(Y))
    model = clone(model).fit(X, Y, sample_weight=weights if weighted else None)
    scores, predicted = model.decision_function(X), model.predict(X)
    assert ((scores > 0) == predicted).all()
    for score in np.unique(scores):
        rows = scores == score
        assert abs(score) == pytest.approx(np.average((predicted == Y)[rows], None, weights[rows]))


def test_segments_of_one_label_are_ranked():
    x = np.repeat([0, 1, 2], 1000)[:, None]
    y = np.tile(np.arange(1000), 3) < np.repeat([800, 100, 950], 1000)
    scores = SegmentClassifier().fit(x, y).decision_function([[0], [1], [2]])
    assert scores == pytest.approx([0.8, -0.9, 0.95])


def test_a_side_where_no_row_agrees_keeps_its_sign():
    always_wrong = StumpClassifier(objective=lambda tp, fp, fn, tn: tp + tn).fit([[0], [1]], [0, 1])
    assert always_wrong.predict([[0], [1]]).tolist() == [1, 0]
    assert np.sign(always_wrong.decision_function([[0], [1]])).tolist() == [1, -1]


def test_weights_far_apart_give_finite_scores():
    model = StumpClassifier().fit([[0], [1], [2]], [0, 0, 1], sample_weight=[1, 1, 1e-300])
    assert model.decision_function([[0], [2]]).tolist() == [-1, 1]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_one_class_indexes_classes(model):
    assert (clone(model).fit(X, np.ones(len(X))).decision_function(X) < 0).all()


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_auc_calibration_and_one_against_the_rest(model):
    assert cross_val_score(model, X, Y, cv=3, scoring="roc_auc", error_score="raise").mean() > 0.85
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, Y)
    assert brier_score_loss(Y, calibrated.predict_proba(X)[:, 1]) < 0.08
    flowers, species = load_iris(return_X_y=True)
    assert OneVsRestClassifier(model).fit(flowers, species).score(flowers, species) > 0.9


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("name", ["stump", "segments", "threshold", "guarantee"])
def test_what_the_first_release_saved_scores_and_refits(name):
    old = pickle.loads((SAMPLES / f"estimator_{name}.pickle").read_bytes())
    predicted = old.predict(catalogue.TABLE)
    assert (old.classes_[(old.decision_function(catalogue.TABLE) > 0) * 1] == predicted).all()
    old.set_params(**({"pos_label": "well"} if name == "threshold" else {}))
    assert (old.fit(catalogue.TABLE, catalogue.STRINGS).predict(catalogue.TABLE) == predicted).all()


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_a_columns_own_certificate_pays_for_both_choices():
    new = SegmentClassifier(max_cuts=2).fit(X, Y)
    files = [SAMPLES / f"estimator_{name}.pickle" for name in ("segments", "segments_frame")]
    saved = [pickle.dumps(new), *(file.read_bytes() for file in files)]
    for model in [new, *map(pickle.loads, saved)]:
        for fit in (model.fits_[model.feature_], model.results_[model.feature_].fit):
            assert fit.certificate().upper == pytest.approx(model.certificate_.upper)
