"""Which rows ExactThresholdClassifier holds out, and where the keywords of its fit go."""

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
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
        (TimeSeriesSplit(), r"several. Folds are not offered.*\[-1:\]"),
        (iter([]), "it gave none"),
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
    for cv in (0.25, [(EARLY, LATE)]):
        with pytest.raises(ValueError, match="groups has no effect unless cv is a splitter"):
            Exact(Spy(), cv=cv).fit(X, Y, groups=GROUPS)
    for name in ("groups", "extra"):
        with pytest.raises(ValueError, match=f"{name} has no effect: a prefit model"):
            Exact(Spy().fit(X, Y), cv="prefit").fit(X, Y, **{name: GROUPS})
    with pytest.warns(UserWarning, match="has no effect: a FrozenEstimator"):
        Exact(FrozenEstimator(Spy().fit(X, Y)), cv=BY_GROUP).fit(X, Y, groups=None)
    with pytest.warns(UserWarning, match="random_state does not seed"):
        Exact(Spy(), cv=ShuffleSplit(1, test_size=0.5), random_state=1).fit(X, Y)


def test_a_guarantee_over_repeated_groups_is_questioned():
    model = Exact(Spy(), cv=BY_GROUP, max_fpr=0.2)
    with pytest.warns(UserWarning, match="200 held-out rows.*from 50 groups") as caught:
        model.fit(X, Y, groups=GROUPS)
    assert caught[0].filename == __file__
    model.fit(X, Y, groups=ROW)


@pytest.mark.parametrize("rare", ["a", "b"])
def test_too_few_held_out_rows_of_a_class(rare):
    def labels(count):
        return np.where((ROW < 100) | (400 - count <= ROW), rare, "ab".replace(rare, ""))

    model = Exact(Spy(), cv=[(EARLY, LATE)])
    for count in (0, 9):
        with pytest.warns(UserWarning, match=f"Only {count} of the 100 .* label '{rare}'") as seen:
            model.fit(X, labels(count))
        assert seen[0].filename == __file__
    model.fit(X, labels(10))
    with pytest.warns(UserWarning, match="Only 9 of the 99"):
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


def test_a_model_that_takes_no_weights():
    with pytest.warns(UserWarning, match="KNeighborsClassifier.fit takes no sample_weight"):
        Exact(KNeighborsClassifier()).fit(X, Y, sample_weight=WEIGHTS)
    model = Exact(make_pipeline(Spy()), cv=[(EARLY, LATE)])
    with pytest.warns(UserWarning, match="also pass spy__sample_weight"):
        assert model.fit(X, Y, sample_weight=WEIGHTS).estimator_[0].weights_ is None
    model.fit(X, Y, sample_weight=WEIGHTS, spy__sample_weight=WEIGHTS)
    assert model.estimator_[0].weights_.sum() == WEIGHTS[EARLY].sum()
    assert cut_weight(model) == WEIGHTS[LATE].sum()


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
