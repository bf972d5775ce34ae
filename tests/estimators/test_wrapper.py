"""ExactThresholdClassifier keeps its model's ranking, its own copy, and a cut clear of ties."""

import ctypes
import threading

import numpy as np
import pytest

pytest.importorskip("sklearn")

from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import erm_fast as ef
from erm_fast.estimators import ExactThresholdClassifier as Exact

RNG = np.random.default_rng(0)
X = RNG.integers(2, size=(2000, 4)).astype(float)
Y = RNG.random(2000) < 1 / (1 + np.exp(2 - X @ [2, 1, 0.6, 0.3]))
METHODS = ["predict_proba", "decision_function"]
GOALS = [{}, {"objective": "f1"}, {"max_fpr": 0.15}, {"min_recall": 0.8}, {"min_precision": 0.6}]
GOALS += [{"max_flag_rate": 0.3}]


class Echo(ClassifierMixin, BaseEstimator):
    """Its score is the first column."""

    def fit(self, X, y):
        self.classes_ = np.array([False, True])
        return self

    def decision_function(self, X):
        return X[:, 0]

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def cut(scores, y, **options):
    return Exact(Echo().fit(None, None), cv="prefit", **options).fit(scores[:, None], y)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("cost", [ef.Cost(fp=1, fn=0), ef.Cost(fp=0, fn=1)])
def test_a_constant_rule_keeps_the_ranking(method, positive, cost):
    scores = np.array([0, 1e-300, 1e-200, 1e-30, 0.2, 0.7, 1 - 1e-15, 1])
    if method == "decision_function":
        scores = np.array([-1e200, -1e9, -50, -1e-9, 0, 3, 900, 1e200])
    y = np.arange(8) < 4
    options = {"objective": cost, "pos_label": positive, "response_method": method}
    model = cut(np.tile(scores, 3), np.tile(y, 3), **options)
    margins = model.decision_function(scores[:, None])
    assert model.threshold_fit_.threshold is None
    assert np.isfinite(margins).all()
    assert (np.diff(margins) > 0).all()
    assert ((margins > 0) == model.predict(scores[:, None])).all()


def test_never_has_the_models_auc():
    x = RNG.normal(size=(3000, 1))
    y = RNG.random(3000) < 0.02 * (1 + np.tanh(x[:, 0]))
    y[x.argmax()] = False
    inner = LogisticRegression().fit(x, y)
    model = Exact(inner, cv="prefit").fit(x, y)
    assert model.best_threshold_ == np.inf
    areas = [roc_auc_score(y, m.decision_function(x)) for m in (model, inner)]
    assert areas[0] == areas[1] > 0.6


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("goal", GOALS, ids=str)
def test_rounding_flips_no_block_of_ties(goal, method, dtype):
    scores = (0.1 + X @ [0.4, 0.2, 0.12, 0.06]).astype(dtype)
    eps = float(np.finfo(dtype).eps)
    plain = (ef.fit_threshold if set(goal) <= {"objective"} else ef.control_threshold)(
        scores, Y, **goal
    )
    # In the second sample, rounding happens to favour the positives of every block.
    for sample in (scores, np.where(Y, np.nextafter(scores, np.ones_like(scores)), scores)):
        model = cut(sample, Y, response_method=method, **goal)
        fit = model.threshold_fit_
        assert (fit.tp, fit.fp) == (plain.tp, plain.fp)
        assert model.best_threshold_ == fit.threshold == pytest.approx(plain.threshold, eps**0.5)
        for error in (-(eps**0.75), 0, eps**0.75):
            moved = (scores * (1 + error))[:, None]
            assert (model.predict(moved) == plain.predict(scores)).all()
            assert ((model.decision_function(moved) > 0) == plain.predict(scores)).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("goal", GOALS[2:4], ids=str)
def test_ties_at_zero_and_one(goal, method):
    model = cut(Y * 1.0, Y, response_method=method, **goal)
    assert 1e-12 < model.best_threshold_ < 1 - 1e-12


@pytest.mark.parametrize(
    "scores",
    [
        np.geomspace(1e-300, 1e-3, 400),
        1 - np.geomspace(1e-3, 1e-13, 400),
        0.5 + np.arange(400) * 2.0**-53,
        np.append(np.full(200, -np.inf), np.arange(200.0)),
        np.append(np.arange(200.0), np.full(200, np.inf)),
    ],
)
@pytest.mark.parametrize("goal", [{}, {"max_fpr": 0, "delta": None}], ids=str)
def test_the_margin_passes_no_other_score(scores, goal):
    y = np.arange(400) >= 200
    assert (cut(scores, y, **goal).predict(scores[:, None]) == y).all()


def test_an_alert_budget():
    x = np.random.default_rng(1).random((4000, 1))
    model = Exact(Echo(), max_flag_rate=0.05).fit(x, x[:, 0] > 0.5)
    fit = model.threshold_fit_
    assert (fit.guarantee.metric, fit.guarantee.n) == ("flag_rate", 1000)
    assert fit.tp + fit.fp == ef.bounds.allowed_errors(1000, 0.05, 0.05)
    assert 0.95 < model.best_threshold_ < 0.98
    with pytest.raises(ValueError, match="exactly one of"):
        model.set_params(max_fpr=0.1).fit(x, x[:, 0] > 0.5)


def test_a_real_model_predicts_the_same_in_any_batch():
    model = Exact(LogisticRegression(), max_fpr=0.15).fit(X, Y)
    rows = np.unique(X, axis=0)
    assert abs(model.estimator_.predict_proba(rows)[:, 1] - model.best_threshold_).min() > 1e-11
    assert [model.predict([row])[0] for row in rows] == model.predict(rows).tolist()


@pytest.mark.parametrize("frozen", [False, True])
def test_a_fitted_model_is_copied_and_every_row_is_used(frozen):
    inner = LogisticRegression().fit(X, Y)
    model = Exact(FrozenEstimator(inner)) if frozen else Exact(inner, cv="prefit")
    before = model.fit(X, Y).predict(X)
    inner.fit(X, ~Y)
    assert (model.predict(X) == before).all()
    assert model.threshold_fit_.n == len(X)


def test_a_frozen_step_is_copied():
    scaler = StandardScaler().fit(X)
    model = Exact(make_pipeline(FrozenEstimator(scaler), LogisticRegression())).fit(X, Y)
    before = model.predict(X)
    scaler.fit(X + 9)
    assert (model.predict(X) == before).all()


class Singleton(GaussianNB):
    def __deepcopy__(self, memo):
        return self


def test_a_model_that_cannot_be_copied_is_refused():
    locked, scaler = GaussianNB().fit(X, Y), StandardScaler().fit(X)
    locked.lock, scaler.pointer = threading.Lock(), ctypes.pointer(ctypes.c_int())
    for model in (
        Exact(locked, cv="prefit"),
        Exact(FrozenEstimator(locked)),
        Exact(make_pipeline(FrozenEstimator(scaler), GaussianNB())),
        Exact(Singleton().fit(X, Y), cv="prefit"),
        Exact(FrozenEstimator(Singleton().fit(X, Y))),
    ):
        with pytest.raises(TypeError, match="estimator cannot be copied"):
            model.fit(X, Y)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("goal", GOALS, ids=str)
def test_scores_that_fall_with_their_class_need_a_direction(goal, method):
    rising = 0.125 + X @ [0.5, 0.25, 0.0625, 0.03125]
    falling, options = 1 - rising, {"response_method": method, **goal}
    with pytest.raises(ValueError, match=r'low values of the model.s score.*direction="<="'):
        cut(falling, Y, **options)
    model, expected = cut(falling, Y, direction="<=", **options), cut(rising, Y, **options)
    predicted = model.predict(falling[:, None])
    assert (predicted == expected.predict(rising[:, None])).all()
    assert (predicted == (falling <= model.best_threshold_)).all()
    assert (predicted == (model.decision_function(falling[:, None]) > 0)).all()
    assert model.threshold_fit_.tp == np.sum(predicted & Y) > 0


def test_a_direction_that_is_given_is_obeyed():
    scores = np.linspace(0, 1, 100)
    assert cut(scores, scores < 0.4, direction=">=").best_threshold_ == np.inf
    assert cut(scores, scores > 0.6, direction="<=").best_threshold_ == -np.inf
    with pytest.raises(ValueError, match="direction must be"):
        cut(scores, scores < 0.4, direction="auto")


def test_noise_is_neither_refused_nor_flipped():
    rng = np.random.default_rng(0)
    fits = [cut(rng.random(100), rng.random(100) < 0.5).threshold_fit_ for _ in range(20)]
    assert {fit.direction for fit in fits} <= {">=", "always", "never"}


def test_counts_show_a_direction_that_their_rows_do_not():
    model = Exact(Echo().fit(None, None), cv="prefit")
    scores, y = np.tile([[0.2], [0.8]], (20, 1)), np.arange(40) < 20
    with pytest.raises(ValueError, match="direction="):
        model.fit(scores, y, sample_weight=np.where(y == (scores[:, 0] < 0.5), 3, 1) * 10)


def test_missing_scores_are_laid_to_the_model():
    with pytest.raises(ValueError, match="predict_proba gives NaN for 1 of 2,000 rows"):
        cut(np.append(np.nan, X[1:, 0]), Y)


def test_the_cut_never_meets_other_scores():
    model = Exact(LogisticRegression(), max_fpr=0.15).fit(X, Y)
    before = model.predict(X)
    assert (model.set_params(response_method="decision_function").predict(X) == before).all()
    with pytest.raises(ef.NotCertifiable):
        model.fit(X[:20], Y[:20])
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("kind", ["list", "sparse", "pandas", "polars", "pyarrow"])
def test_every_container_is_split_alike(kind):
    if kind in ("list", "sparse"):
        table = X.tolist() if kind == "list" else sparse.coo_matrix(X)
    else:
        library, columns = pytest.importorskip(kind), dict(zip("abcd", X.T, strict=True))
        table = (library.table if kind == "pyarrow" else library.DataFrame)(columns)
    fits = [Exact(LogisticRegression()).fit(x, Y).threshold_fit_ for x in (table, X)]
    assert (fits[0].tp, fits[0].fp, fits[0].n) == (fits[1].tp, fits[1].fp, 500)


def test_a_precomputed_kernel_must_be_prefit():
    kernel, y = X[:200] @ X[:200].T, Y[:200]
    with pytest.raises(ValueError, match=r"precomputed kernel.*cv='prefit'"):
        Exact(SVC(kernel="precomputed")).fit(kernel, y)
    inner = SVC(kernel="precomputed").fit(kernel[:100, :100], y[:100])
    model = Exact(inner, cv="prefit").fit(kernel[100:, :100], y[100:])
    assert (model.predict(kernel[100:, :100]) != y[100:]).sum() == model.threshold_fit_.errors


@pytest.mark.parametrize("cv", [None, 0, 1, 5.0, "loo", True, np.nan, np.arange(2)])
def test_an_unknown_cv_is_refused(cv):
    with pytest.raises(ValueError, match="cv must be 'prefit', the share"):
        Exact(GaussianNB(), cv=cv).fit(X, Y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Exact(LinearRegression()), "LinearRegression is a regressor"),
        (Exact(LinearRegression().fit(X, Y), cv="prefit"), "is a regressor"),
        (Exact(GaussianNB), "an instance of a classifier"),
        (Exact(KMeans(2, random_state=0)), "no predict_proba or decision_function"),
        (Exact(KMeans(2, random_state=0).fit(X), cv="prefit"), "KMeans has no classes_"),
        (Exact(LinearSVC(), response_method="predict_proba"), "no predict_proba, so LinearSVC"),
    ],
    ids=range(6),
)
def test_models_without_a_score_are_refused(model, message):
    with pytest.raises(TypeError, match=message):
        model.fit(X, Y)
