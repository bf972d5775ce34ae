import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import erm_fast as ef
from erm_fast.estimators import (
    ExactThresholdClassifier,
    SegmentClassifier,
    StumpClassifier,
    TreeClassifier,
)

X, Y = load_breast_cancer(return_X_y=True, as_frame=True)
NAMES = Y.map({0: "malignant", 1: "benign"})


@pytest.mark.filterwarnings("default", "ignore:Only .* held-out rows", "ignore:The least populated")
@pytest.mark.parametrize(
    "estimator",
    [
        StumpClassifier(),
        SegmentClassifier(max_cuts=4),
        ExactThresholdClassifier(LogisticRegression()),
        ExactThresholdClassifier(LogisticRegression(), cv=5),
        TreeClassifier(),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed


def test_boosting_beats_one_stump():
    boosted = AdaBoostClassifier(StumpClassifier(), n_estimators=30)
    single = cross_val_score(StumpClassifier(), X, NAMES, cv=3).mean()
    assert cross_val_score(boosted, X, NAMES, cv=3).mean() > single + 0.03
    assert boosted.fit(X, Y).feature_importances_.sum() == pytest.approx(1)


def test_binning_in_a_pipeline_and_a_search():
    encoder = OneHotEncoder(handle_unknown="ignore")
    pipeline = make_pipeline(SegmentClassifier(), encoder, LogisticRegression())
    search = GridSearchCV(pipeline, {"segmentclassifier__max_cuts": [0, 2]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"segmentclassifier__max_cuts": 2}
    model = search.best_estimator_[0]
    assert model.certificate_.upper == ef.bounds.threshold_upper(44, 569, 0.05 / 30 / 6)
    assert model.certificate_.delta == 0.05


class Remembering(GaussianNB):
    def fit(self, X, y):
        self.trained_on_, self.scored_ = set(X.index), set()
        return super().fit(X, y)

    def predict_proba(self, X):
        self.scored_ |= set(X.index)
        return super().predict_proba(X)


def test_the_cut_uses_rows_that_the_model_never_saw():
    model = ExactThresholdClassifier(Remembering()).fit(X, Y)
    assert model.estimator_.trained_on_.isdisjoint(model.estimator_.scored_)
    assert len(model.estimator_.scored_) == model.threshold_fit_.n == 143


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("positive", ["malignant", "benign"])
def test_a_prefit_model_with_a_guarantee(method, positive):
    inner = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[::2], NAMES[::2])
    options = {"cv": "prefit", "pos_label": positive, "response_method": method}
    model = ExactThresholdClassifier(inner, min_recall=0.9, **options).fit(X[1::2], NAMES[1::2])
    predicted, is_positive = model.predict(X[1::2]), NAMES[1::2] == positive
    misses = np.sum(is_positive & (predicted != positive))
    assert misses == ef.bounds.allowed_errors(is_positive.sum(), 0.1, 0.05)
    assert model.best_threshold_ == model.threshold_fit_.threshold
    assert ((model.decision_function(X[1::2]) > 0) == (predicted == model.classes_[1])).all()


def test_thresholding_in_a_search():
    pipeline = make_pipeline(StandardScaler(), ExactThresholdClassifier(LogisticRegression()))
    grid = {"exactthresholdclassifier__objective": ["f1", ef.Cost(fp=1, fn=5)]}
    assert GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, Y).best_score_ > 0.93


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "2 or more folds"),
        ({"objective": "f1", "max_fpr": 0.1}, "no effect"),
        ({"delta": 0.1}, "no effect"),
        ({"pos_label": 7}, "not one of the labels"),
        ({"max_fpr": 0.001}, "2,995 negatives"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        ExactThresholdClassifier(GaussianNB(), **options).fit(X, Y)
