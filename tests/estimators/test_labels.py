"""Which class is positive, and the type in which labels come back."""

import numpy as np
import pytest

pytest.importorskip("sklearn")
pytest.importorskip("pandas")

import pandas as pd
from scipy.special import logit
from scipy.stats import binom, norm
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import erm_fast as ef
from erm_fast.estimators import ExactThresholdClassifier as Exact
from erm_fast.estimators import SegmentClassifier, StumpClassifier, TreeClassifier

RNG = np.random.default_rng(0)
Y = RNG.random(1200) < 0.3
X = RNG.normal(size=(1200, 1)) + 2 * Y[:, None]
FRAUD = np.where(Y, "fraud", "ok")
LINEAR = LogisticRegression().fit(X, FRAUD)
COST = ef.Cost(fp=1, fn=20)
ONE_SIDED = [COST, "f1", ef.FBeta(2), lambda tp, fp, fn, tn: fp + 3 * fn]
TARGETS = {"max_fpr": 0.1, "min_recall": 0.9, "min_precision": 0.6, "max_flag_rate": 0.2}
NEEDING = [
    *(Exact(GaussianNB(), **{name: target}) for name, target in TARGETS.items()),
    Exact(GaussianNB(), min_recall=0.9, delta=None),
    *(Exact(GaussianNB(), objective=objective) for objective in ONE_SIDED),
    *(StumpClassifier(objective=objective) for objective in ONE_SIDED),
    StumpClassifier(direction=">="),
    TreeClassifier(objective=COST),
]
MODELS = [StumpClassifier(), SegmentClassifier(max_cuts=2), TreeClassifier(), Exact(GaussianNB())]


@pytest.mark.parametrize("model", NEEDING, ids=range(len(NEEDING)))
def test_classes_that_play_different_parts_must_be_named(model):
    for labels in (FRAUD, Y + 1):
        with pytest.raises(ValueError, match="Say which is positive with pos_label="):
            clone(model).fit(X, labels)
    flagged = clone(model).set_params(pos_label="fraud").fit(X, FRAUD).predict(X) == "fraud"
    assert flagged[Y].mean() > flagged[~Y].mean() + 0.3
    for labels in (Y, Y * 1, Y * 1.0, 2 * Y - 1):
        assert ((clone(model).fit(X, labels).predict(X) == 1) == flagged).all()


@pytest.mark.parametrize(
    "objective", ["error", "balanced", "youden", "mcc", "closest_topleft", ef.Cost(fp=2, fn=2)]
)
def test_classes_that_play_one_part_need_not(objective):
    for model in (StumpClassifier(objective=objective), Exact(GaussianNB(), objective=objective)):
        assert model.fit(X, FRAUD).score(X, FRAUD) > 0.8


@pytest.mark.parametrize("target", TARGETS)
def test_a_guarantee_names_its_class(target):
    model = Exact(GaussianNB(), pos_label="fraud", **{target: TARGETS[target]}).fit(X, FRAUD)
    assert "the positive class is 'fraud'" in str(model.threshold_fit_.guarantee)


def test_a_guaranteed_recall_holds_for_the_named_class():
    """The positives' scores are N(2, 1), so the true recall of a cut is known."""
    rng, marker, misses = np.random.default_rng(1), FrozenEstimator(LINEAR), 0
    for _ in range(200):
        y = rng.random(300) < 0.3
        model = Exact(marker, min_recall=0.9, pos_label="fraud")
        model.fit(rng.normal(size=(300, 1)) + 2 * y[:, None], np.where(y, "fraud", "ok"))
        cut = (-logit(model.best_threshold_) - LINEAR.intercept_[0]) / LINEAR.coef_[0, 0]
        misses += norm.sf(cut - 2) < 0.9
    assert 0 < misses <= binom.ppf(0.99, 200, 0.05)


def test_a_sample_of_zeros_holds_no_positives():
    zeros = np.zeros(len(X), int)
    assert StumpClassifier(objective=COST).fit(X, zeros).stump_.tn == len(X)
    with pytest.raises(ValueError, match="no positives"):
        StumpClassifier(objective="f1").fit(X, zeros)


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_a_marker_that_falls_with_the_positive_class(model):
    x = np.arange(100)[:, None]
    assert clone(model).fit(x, x[:, 0] < 40).score(x, x[:, 0] < 40) == 1


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(
    ("values", "dtype"),
    [(Y + 2**53, "Int64"), (Y + 2**53, object), (Y, "boolean"), (Y, object), (Y, "category")],
    ids=range(5),
)
def test_labels_come_back_exactly(model, values, dtype):
    labels = pd.Series(values).astype(dtype)
    fitted, plain = clone(model).fit(X, labels), clone(model).fit(X, Y)
    assert fitted.classes_.dtype == fitted.predict(X).dtype == values.dtype
    assert fitted.classes_.tolist() == np.unique(values).tolist()
    assert (fitted.predict(X) == fitted.classes_[plain.predict(X) * 1]).all()
    assert fitted.score(X, labels) == plain.score(X, Y)


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("boolean", "b")])
@pytest.mark.parametrize("rows", [slice(None), ~Y], ids=["both classes", "negatives"])
def test_a_prefit_models_floats_do_not_replace_the_labels(dtype, kind, rows):
    labels = pd.Series(Y).astype(dtype)
    model = Exact(GaussianNB().fit(X, labels), cv="prefit", max_fpr=0.1).fit(X[rows], labels[rows])
    assert model.predict(X).dtype.kind == kind
    assert model.predict([[-3], [5]]).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "string", object])
def test_a_missing_label_is_named(dtype):
    labels = pd.Series(Y).astype(dtype)
    labels[3] = None
    with pytest.raises(ValueError, match=r"y has 1 missing|y contains NaN"):
        StumpClassifier().fit(X, labels)
