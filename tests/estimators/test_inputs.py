"""What all the estimators accept and refuse."""

import pickle
from functools import partial

import numpy as np
import pytest

pytest.importorskip("sklearn")
pytest.importorskip("pandas")

import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import permutation_test_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import erm_fast as ef
from erm_fast.estimators import (
    ExactThresholdClassifier,
    SegmentClassifier,
    StumpClassifier,
    TreeClassifier,
    WoEEncoder,
)

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.random(200), np.arange(200.0)])
Y = X[:, 1] >= 100
FRAME = pd.DataFrame(X, columns=["noise", "signal"])
MODELS = [StumpClassifier(), SegmentClassifier(max_cuts=2), ExactThresholdClassifier(GaussianNB())]


def hide_one(values):
    masked = np.ma.array(values, mask=False)
    masked[(7,) + (0,) * (masked.ndim - 1)] = np.ma.masked
    return masked


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("container", [lambda values: values, list], ids=["array", "list"])
def test_a_mask_is_refused(model, container):
    with pytest.raises(ValueError, match="X has 1 missing"):
        clone(model).fit(container(hide_one(X)), Y)
    with pytest.raises(ValueError, match="y has 1 missing"):
        clone(model).fit(X, container(hide_one(Y)))
    fitted = clone(model).fit(container(np.ma.array(X, mask=False)), Y)
    for method in {"predict", "transform", "decision_function"} & {*dir(fitted)}:
        with pytest.raises(ValueError, match="X has 1 missing"):
            getattr(fitted, method)(container(hide_one(X)))


@pytest.mark.parametrize("model", [*MODELS, TreeClassifier()], ids=repr)
def test_score_refuses_a_mask(model):
    fitted = clone(model).fit(X, Y)
    with pytest.raises(ValueError, match="y has 1 missing"):
        fitted.score(X, hide_one(Y))
    with pytest.raises(ValueError, match="sample_weight has 1 missing"):
        fitted.score(X, Y, sample_weight=hide_one(np.ones(200)))
    weights = np.arange(200.0)
    expected = np.average(fitted.predict(X), weights=weights)
    assert fitted.score(X, np.ones(200, bool), weights) == pytest.approx(expected)


@pytest.mark.parametrize("model", [*MODELS, TreeClassifier(), WoEEncoder()], ids=repr)
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (hide_one(np.ones(200)), "sample_weight has 1 missing"),
        (np.append(np.nan, np.ones(199)), "sample_weight has 1 missing.*Drop or fill"),
        (np.append(-1, np.ones(199)), "sample_weight has 1 negative or infinite"),
        (np.append(np.inf, np.ones(199)), "sample_weight has 1 negative or infinite"),
        (np.zeros(200), "sample_weight is zero on every row"),
        (np.ones(199), "sample_weight has length 199"),
    ],
    ids=range(6),
)
def test_bad_weights_are_refused(model, weights, message):
    with pytest.raises(ValueError, match=message):
        clone(model).fit(X, Y, sample_weight=weights)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_permutation_test(model):
    score, shuffled, _ = permutation_test_score(model, FRAME, pd.Series(Y), n_permutations=2, cv=3)
    assert score > 0.8 > shuffled.max()


@pytest.mark.parametrize("model", [*MODELS, TreeClassifier()], ids=repr)
@pytest.mark.parametrize("others", [[2020, 2019], [2020, 2021]])
def test_columns_named_by_numbers_are_not_paired_by_position(model, others):
    frame = pd.DataFrame(X, columns=[2019, 2020])
    fitted = pickle.loads(pickle.dumps(clone(model).fit(frame, Y)))
    for method in {"predict", "predict_proba", "transform", "decision_function"} & {*dir(fitted)}:
        with pytest.raises(ValueError, match=r"fitted sample had \[2019, 2020\]"):
            getattr(fitted, method)(frame.set_axis(others, axis=1))
    assert (fitted.predict(frame) == fitted.predict(X)).all()
    assert fitted.fit(X, Y).score(frame.set_axis(others, axis=1), Y) > 0.9


def test_a_wrapped_model_may_pick_its_columns_by_name():
    picks = make_pipeline(make_column_transformer(("passthrough", ["signal"])), GaussianNB())
    model = ExactThresholdClassifier(picks).fit(FRAME, Y)
    assert (model.predict(FRAME[["signal", "noise"]]) == model.predict(FRAME)).all()


def test_weights_are_paired_by_position():
    weights = pd.Series(np.arange(200) < 150, index=np.arange(200)[::-1]) * 1.0
    assert StumpClassifier().fit(FRAME, Y, sample_weight=weights).stump_.tp == 50


@pytest.mark.parametrize("model", MODELS[:2], ids=repr)
@pytest.mark.parametrize(
    "signal",
    [
        np.arange(200).astype("M8[s]"),
        pd.date_range("2024-01-01", periods=200, tz="America/New_York"),
        np.arange(200).astype("m8[s]"),
        2**60 + np.arange(200),
        pd.Categorical.from_codes(
            np.arange(200) // 50, ["low", "mid", "high", "top"], ordered=True
        ),
    ],
    ids=["dates", "zoned", "durations", "huge", "levels"],
)
def test_columns_keep_their_own_dtype(model, signal):
    frame = FRAME.assign(signal=signal)
    fitted = clone(model).fit(frame, Y)
    assert (fitted.predict(frame) == Y).all()
    assert fitted.feature_names_in_.tolist() == ["noise", "signal"]
    with pytest.raises(ValueError, match="feature names should match"):
        fitted.predict(frame[["signal", "noise"]])


@pytest.mark.parametrize("model", MODELS[:2], ids=repr)
@pytest.mark.parametrize(
    "container", [list, partial(np.array, dtype=object)], ids=["list", "array"]
)
def test_huge_integers_beside_floats_are_not_rounded(model, container):
    rows = container([[0.5, 2**60 + i] for i in range(200)])
    assert clone(model).fit(rows, Y).score(rows, Y) == 1


@pytest.mark.parametrize("model", MODELS[:2], ids=repr)
@pytest.mark.parametrize(
    ("value", "dtype"), [(np.nan, float), (np.inf, float), (None, "Int64"), (None, "M8[s]")]
)
def test_a_frame_must_be_complete_and_finite(model, value, dtype):
    frame = FRAME.assign(noise=pd.Series([value] + [0] * 199, dtype=dtype))
    for call in (partial(clone(model).fit, y=Y), clone(model).fit(FRAME, Y).predict):
        with pytest.raises(ValueError, match=r"X\['noise'\] contains|X has 1 missing.*'noise'"):
            call(frame)


@pytest.mark.parametrize("model", MODELS[::2], ids=repr)
@pytest.mark.parametrize(
    "metric", [f1_score, partial(f1_score, pos_label=1), make_scorer(f1_score), lambda y, p: 0]
)
def test_a_metric_is_no_objective(model, metric):
    with pytest.raises(TypeError, match=r"objective must be a loss of the counts.*\"f1\""):
        clone(model).set_params(objective=metric).fit(X, Y)


def test_a_loss_of_the_counts_is_one():
    model = StumpClassifier(objective=lambda tp, fp, fn, tn: fp + fn)
    assert model.fit(X, Y).score(X, Y) == 1


def test_a_numpy_delta_is_saved():
    certificate = SegmentClassifier(delta=np.float64(0.05)).fit(X, Y).certificate_
    assert ef.from_dict(certificate.to_dict()).delta == 0.05


@pytest.mark.parametrize("rare", [True, False])
def test_one_bin_for_rare_events_is_explained(rare):
    rng = np.random.default_rng(0)
    x = rng.random((4000, 2))
    event = rng.random(4000) < np.where(x[:, 0] > 0.5, 0.1, 0.01)
    with pytest.warns(UserWarning, match="one bin.*fit_bins.*sample_weight") as caught:
        assert not SegmentClassifier().fit(x, event == rare).transform(x).any()
    assert caught[0].filename == __file__
    weights = np.where(event, 1 / event.mean(), 1 / (1 - event.mean()))
    assert SegmentClassifier().fit(x, event, sample_weight=weights).cuts_ == pytest.approx(
        [0.5], abs=0.03
    )


def test_one_bin_needs_no_warning_otherwise():
    assert not len(SegmentClassifier().fit(X[:, :1], Y).cuts_)
    assert not len(SegmentClassifier(max_cuts=0).fit(X, X[:, 1] > 190).cuts_)
