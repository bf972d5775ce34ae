"""Which rows ExactThresholdClassifier holds out, and where the keywords of its fit go."""

import copy
import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    GroupShuffleSplit,
    PredefinedSplit,
    RandomizedSearchCV,
    ShuffleSplit,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import erm_fast as ef
from erm_fast.estimators import ExactThresholdClassifier as Exact
from erm_fast.estimators import SegmentClassifier, StumpClassifier

RNG = np.random.default_rng(0)
ROW = np.arange(400)
Y = RNG.random(400) < 0.5
X = np.column_stack([ROW, Y + RNG.normal(size=400)])
GROUPS, WEIGHTS = ROW // 4, 1.0 + ROW
BY_GROUP = GroupShuffleSplit(n_splits=1, test_size=0.5, random_state=0)
EARLY, LATE = ROW[:280], ROW[300:]


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps what it is given. Column 0 numbers the rows, and column 1 is the score."""

    def fit(self, X, y, sample_weight=None, extra=None):
        self.classes_, self.rows_ = np.unique(y), X[:, 0].astype(int)
        self.weights_, self.extra_ = sample_weight, extra
        return self

    def decision_function(self, X):
        self.scored_ = X[:, 0].astype(int)
        return X[:, 1]


FROZEN = FrozenEstimator(Spy().fit(X, Y))


def cut_weight(model):
    fit = model.threshold_fit_
    return fit.tp + fit.fp + fit.fn + fit.tn


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(
    ("cv", "train"),
    [
        ([(EARLY, LATE)], EARLY),
        ([[ROW < 280, ROW >= 300]], EARLY),
        (list(TimeSeriesSplit(2, test_size=100, gap=20).split(X))[-1:], EARLY),
        (PredefinedSplit(np.where(ROW < 300, -1, 0)), ROW[:300]),
    ],
    ids=["positions", "masks", "time series", "predefined"],
)
def test_one_split_is_followed(cv, train):
    spy = clone(Exact(Spy(), cv=cv)).fit(X, Y).estimator_
    assert (spy.rows_.tolist(), spy.scored_.tolist()) == (train.tolist(), LATE.tolist())


@pytest.mark.parametrize("routed", [False, True])
def test_no_group_is_on_both_sides(routed):
    with config_context(enable_metadata_routing=routed):
        spy = Exact(Spy(), cv=BY_GROUP).fit(X, Y, groups=GROUPS).estimator_
    assert len(spy.rows_) == len(spy.scored_) == 200
    assert set(GROUPS[spy.rows_]).isdisjoint(GROUPS[spy.scored_])


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([(EARLY, LATE), (LATE, ROW)], "both trains on and holds out 100 row"),
        (iter([]), "cv gave no split"),
        ((EARLY, LATE), r"as in cv=\[\(train, held_out\)\]"),
        ([(ROW[:301], LATE)], "both trains on and holds out 1 row"),
        ([(EARLY, [300, 300, 301])], "more than once"),
        ([(EARLY, [])], "no held-out rows"),
        ([(EARLY, [-200])], "positions from 0 to 399"),
        ([([400], LATE)], "training rows must be positions"),
        ([(EARLY, LATE * 1.0)], "held-out rows must be positions"),
        ([(EARLY, [True] * 3)], "a mask of 400 bools"),
        ([(EARLY[Y[EARLY]], LATE)], "only one class"),
    ],
    ids=range(11),
)
def test_a_bad_split_is_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        Exact(Spy(), cv=cv).fit(X, Y)


def test_what_has_no_effect_is_named():
    for cv in (0.25, [(EARLY, LATE)], ShuffleSplit(1), PredefinedSplit(ROW // 300 - 1)):
        with pytest.raises(ValueError, match="groups has no effect unless cv is a splitter"):
            Exact(Spy(), cv=cv).fit(X, Y, groups=GROUPS)
    for name in ("groups", "extra"):
        with pytest.raises(ValueError, match=f"{name} has no effect: a prefit model"):
            Exact(Spy().fit(X, Y), cv="prefit").fit(X, Y, **{name: GROUPS})
    with pytest.raises(ValueError, match=r"cv=0.5 has no effect: a FrozenEstimator"):
        Exact(FROZEN, cv=0.5).fit(X, Y)


@pytest.mark.parametrize("seed", [1, np.random.RandomState(0)], ids=["number", "state"])
@pytest.mark.parametrize(
    "model",
    [
        Exact(Spy(), cv=ShuffleSplit(1)),
        Exact(Spy(), cv=ShuffleSplit(1, random_state=0)),
        Exact(Spy(), cv=[(EARLY, LATE)]),
        Exact(FROZEN.estimator, cv="prefit"),
        Exact(FROZEN),
    ],
    ids=range(5),
)
def test_a_seed_that_draws_nothing_is_refused(model, seed):
    with pytest.raises(ValueError, match="random_state has no effect"):
        copy.copy(model).set_params(random_state=seed).fit(X, Y)


def test_a_frozen_model_is_cut_on_the_held_out_rows_alone():
    noise = np.random.default_rng(1).random((400, 2))
    memory = FrozenEstimator(KNeighborsClassifier(1).fit(noise[EARLY], Y[EARLY]))
    for cv in ([(EARLY, LATE)], [([], LATE)], PredefinedSplit(ROW // 300 - 1)):
        certificate = Exact(memory, cv=cv).fit(noise, Y).threshold_fit_.certificate()
        assert certificate.n == 100
        assert certificate.lower < 0.5 < certificate.upper


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("inner", [Spy(), FROZEN], ids=["trained", "frozen"])
def test_rows_of_one_group_carry_no_guarantee_and_no_certificate(inner, routed):
    cause = "200 held-out rows come from 50 groups"
    with config_context(enable_metadata_routing=routed):
        for target in ("max_fpr", "min_recall", "min_precision", "max_flag_rate"):
            with pytest.raises(ef.NotCertifiable, match=f"{target} cannot be .*{cause}"):
                Exact(inner, cv=BY_GROUP, **{target: 0.5}).fit(X, Y, groups=GROUPS)
        for goal in ({}, {"max_fpr": 0.2, "delta": None}):
            model = Exact(inner, cv=BY_GROUP, **goal).fit(X, Y, groups=GROUPS)
            assert model.score(X, Y) > 0.6
            fit = pickle.loads(pickle.dumps(model)).threshold_fit_
            for call in (fit.certificate, fit.intervals, lambda fit=fit: ef.srm([fit])):
                with pytest.raises(ef.NotCertifiable, match=cause):
                    call()
            assert "With probability" not in fit.summary()
        assert fit.guarantee.target == 0.2
        alone = Exact(inner, cv=BY_GROUP, max_fpr=0.2).fit(X, Y, groups=ROW)
        assert alone.threshold_fit_.certificate().n == 200


class LastOfEachGroup:
    def split(self, X, y, groups):
        is_last = np.append(np.diff(groups) > 0, True)
        yield ~is_last, is_last


def test_a_group_on_both_sides_carries_none():
    with pytest.raises(ef.NotCertifiable, match="trained on the groups of 100 of the held-out"):
        Exact(Spy(), cv=LastOfEachGroup(), max_fpr=0.2).fit(X, Y, groups=GROUPS)


def test_groups_for_a_search_inside_bear_on_the_guarantee_too(routing):
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=GroupKFold(2))
    with pytest.raises(ef.NotCertifiable, match="not independent draws"):
        Exact(search, max_fpr=0.2).fit(X, Y, groups=GROUPS)


def test_a_stratified_split_guarantees_only_rates_within_a_class():
    cv = StratifiedShuffleSplit(1, test_size=0.5, random_state=0)
    for target in ("min_precision", "max_flag_rate"):
        with pytest.raises(ef.NotCertifiable, match=f"{target} cannot .* on a stratified split"):
            Exact(Spy(), cv=cv, **{target: 0.5}).fit(X, Y)
    assert Exact(Spy(), cv=cv, max_fpr=0.2).fit(X, Y).threshold_fit_.guarantee.delta == 0.05


@pytest.mark.parametrize(
    "goal",
    [
        {},
        {"objective": "f1"},
        {"objective": "youden"},
        {"min_recall": 0.5},
        {"min_recall": 0.5, "delta": None},
        {"min_precision": 0.5},
    ],
    ids=str,
)
def test_a_class_that_only_the_held_out_rows_lack(goal):
    with pytest.raises(ValueError, match=r"None of the 100 held-out .* True.* 17 of the 400 rows"):
        Exact(Spy(), cv=[(EARLY, LATE)], **goal).fit(X, ROW < 17)


def test_a_shortfall_counts_the_held_out_rows():
    with pytest.raises(ef.NotCertifiable, match="the 100 rows of 400 that cv holds out"):
        Exact(Spy(), max_fpr=0.01).fit(X, Y)


@pytest.mark.parametrize("rare", ["a", "b"])
def test_too_few_held_out_rows_of_a_class(rare):
    def labels(count):
        return np.where((ROW < 100) | (400 - count <= ROW), rare, "ab".replace(rare, ""))

    model = Exact(Spy(), cv=[(EARLY, LATE)], direction=">=")
    for count in (1, 9):
        with pytest.warns(UserWarning, match=f"Only {count} of the 100 .* label '{rare}'") as seen:
            model.fit(X, labels(count))
        assert seen[0].filename == __file__
    model.fit(X, labels(10))
    with pytest.warns(UserWarning, match="Only 9 of the 99 held-out rows of nonzero weight"):
        model.fit(X, labels(10), sample_weight=ROW < 399)


def test_a_guarantee_needs_only_its_own_class():
    model = Exact(Spy(), cv=[(EARLY, LATE)], max_fpr=0.1).fit(X, ROW < 100)
    assert model.threshold_fit_.guarantee.n == 100


@pytest.mark.parametrize("kind", ["array", "list", "sparse", "pandas", "polars", "pyarrow"])
def test_a_keyword_with_a_value_a_row_follows_its_rows(kind):
    extra = {"array": ROW, "list": ROW.tolist(), "sparse": sparse.coo_matrix(ROW[:, None])}.get(
        kind
    )
    if extra is None:
        library = pytest.importorskip(kind)
        extra = (library.array if kind == "pyarrow" else library.Series)(ROW)
    if kind == "pandas":
        extra.index = ROW[::-1]
    spy = Exact(Spy()).fit(X, Y, extra=extra).estimator_
    given = spy.extra_.toarray().ravel() if kind == "sparse" else np.asarray(spy.extra_)
    assert given.tolist() == spy.rows_.tolist()


@pytest.mark.parametrize("extra", [3, "x" * 400, [(X, Y)], np.float64(2), dict.fromkeys(ROW)])
def test_any_other_keyword_is_passed_whole(extra):
    assert Exact(Spy()).fit(X, Y, extra=extra).estimator_.extra_ is extra


def alone(model):
    return model


def searched(model):
    return GridSearchCV(model, {}, cv=2, scoring="roc_auc")


@pytest.mark.parametrize(
    "wrap", [alone, searched, lambda model: RandomizedSearchCV(searched(model), {})]
)
def test_weights_that_cannot_reach_the_model_are_refused(wrap):
    for inner, message in [
        (KNeighborsClassifier(), "KNeighborsClassifier.fit takes no sample_weight"),
        (make_pipeline(Spy()), "Also pass spy__sample_weight"),
        (make_pipeline(make_pipeline(Spy())), "Also pass pipeline__spy__sample_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            Exact(wrap(inner)).fit(X, Y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("wrap", [alone, searched])
def test_weights_reach_a_named_step_and_a_plain_model(wrap):
    for inner, extra in (make_pipeline(Spy()), {"spy__sample_weight": WEIGHTS}), (Spy(), {}):
        model = Exact(wrap(inner), cv=[(EARLY, LATE)]).fit(X, Y, sample_weight=WEIGHTS, **extra)
        best = getattr(model.estimator_, "best_estimator_", model.estimator_)
        assert np.array_equal((best[0] if extra else best).weights_, WEIGHTS[EARLY])
        assert cut_weight(model) == WEIGHTS[LATE].sum()


@pytest.mark.parametrize("wrap", [alone, make_pipeline])
@pytest.mark.parametrize("given", [["for_cut"], ["sample_weight"], ["for_cut", "sample_weight"]])
def test_an_alias_keeps_the_cuts_weights_from_the_model(routing, wrap, given):
    model = Exact(Spy().set_fit_request(sample_weight=True), cv=[(EARLY, LATE)])
    model.set_fit_request(sample_weight="for_cut")
    weights = {"for_cut": 2 * WEIGHTS, "sample_weight": WEIGHTS}
    wrap(model).fit(X, Y, **{name: weights[name] for name in given})
    trained_with = WEIGHTS[EARLY] if "sample_weight" in given else None
    assert np.array_equal(model.estimator_.weights_, trained_with)
    assert cut_weight(model) == (2 * WEIGHTS[LATE].sum() if "for_cut" in given else 100)


def test_an_alias_on_a_frozen_model(routing):
    model = Exact(FROZEN).set_fit_request(sample_weight="for_cut")
    assert cut_weight(model.fit(X, Y, for_cut=WEIGHTS)) == WEIGHTS.sum()
    with pytest.raises(TypeError, match="sample_weight"):
        model.fit(X, Y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("for_model", [False, True])
@pytest.mark.parametrize("for_cut", [False, True])
def test_weights_go_where_they_are_requested(routing, for_model, for_cut):
    model = Exact(Spy().set_fit_request(sample_weight=for_model), cv=[(EARLY, LATE)])
    pipeline = make_pipeline(
        StandardScaler(with_mean=False, with_std=False).set_fit_request(sample_weight=True),
        model.set_fit_request(sample_weight=for_cut),
    )
    model = clone(pipeline).fit(X, Y, sample_weight=WEIGHTS)[-1]
    assert np.array_equal(model.estimator_.weights_, WEIGHTS[EARLY] if for_model else None)
    assert cut_weight(model) == (WEIGHTS[LATE].sum() if for_cut else 100)


def test_training_weights_beside_a_guarantee(routing):
    model = Exact(Spy().set_fit_request(sample_weight=True), max_fpr=0.2)
    model.set_fit_request(sample_weight=False).fit(X, Y, sample_weight=WEIGHTS)
    assert (model.estimator_.weights_ == WEIGHTS[model.estimator_.rows_]).all()
    assert model.threshold_fit_.certificate().n == 100


def test_aliases_and_groups_through_cross_validation(routing):
    spy = Spy().set_fit_request(sample_weight="for_model", extra=True)
    model = Exact(spy, cv=BY_GROUP).set_fit_request(sample_weight="for_cut")
    params = {"for_model": WEIGHTS, "for_cut": 2 * WEIGHTS, "groups": GROUPS, "extra": 7}
    run = cross_validate(model, X, Y, cv=GroupKFold(2), params=params, return_estimator=True)
    for fitted in run["estimator"]:
        seen = fitted.estimator_
        assert (seen.weights_ == WEIGHTS[seen.rows_]).all()
        assert seen.extra_ == 7
        assert len(set(GROUPS[seen.rows_])) == 25
        assert cut_weight(fitted) > 2 * fitted.threshold_fit_.n


def test_groups_reach_a_search_inside(routing):
    search = GridSearchCV(LogisticRegression(), {"fit_intercept": [True]}, cv=GroupKFold(2))
    assert Exact(search, cv=BY_GROUP).fit(X, Y, groups=GROUPS).estimator_.n_splits_ == 2


@pytest.mark.parametrize(
    "model",
    [StumpClassifier(), SegmentClassifier(), Exact(FrozenEstimator(Spy().fit(X, Y)))],
    ids=lambda model: type(model).__name__,
)
def test_weights_must_be_requested_or_declined(routing, model):
    with pytest.raises(UnsetMetadataPassedError):
        make_pipeline(clone(model)).fit(X, Y, sample_weight=Y + 0.01)
    asked = make_pipeline(clone(model).set_fit_request(sample_weight=True))
    assert asked.fit(X, Y, sample_weight=np.where(Y, 2.5, 1)).predict(X).mean() > 0.65


def test_an_unknown_keyword_is_refused():
    for routed in (False, True):
        with config_context(enable_metadata_routing=routed), pytest.raises(TypeError, match="typo"):
            Exact(Spy()).fit(X, Y, typo=1)
