import numpy as np
import pytest

import erm_fast as ef

TINY = 5e-324


def textbook(classes):
    fits = [ef.finite_class(0.1, 1000, size=2**i) for i in range(classes)]
    return str(ef.srm(fits, method="hoeffding", split_delta=False).certificate)


def test_the_textbook_level_prints_plainly():
    assert "at least 85%," in textbook(3)
    assert "at least 5%," in textbook(19)
    assert textbook(20).startswith("Nothing is guaranteed")


def scored(loss):
    return ef.select_best([0.0, 1.0], [[0.5, 0.5]], loss=loss, loss_range=(0, 1))


def saved(fits):
    return [ef.from_dict(fit.to_dict()) for fit in fits]


def power(p):
    def loss(y, h):
        return abs(y - h) ** p

    return loss


def test_one_object_or_one_name_is_one_loss():
    unnamed, named = (lambda y, h: abs(y - h)), power(2)
    for fits in (
        [scored(unnamed), scored(unnamed)],
        [scored(named), *saved([scored(named)])],
        [scored("squared"), scored(ef.losses.squared)],
        [scored(ef.losses.epsilon_insensitive(0.1)) for _ in range(2)],
        saved([scored(unnamed)]),
        [ef.select_best([0, 1], [[1, 1]]), ef.select_best([0, 1], [[1, 1]], loss="sign_error")],
    ):
        assert ef.srm(fits).index == 0


def test_losses_that_may_differ_are_refused():
    unnamed = [scored(lambda y, h, p=p: abs(y - h) ** p) for p in (1, 2)]
    for fits in (unnamed, [scored(power(p)) for p in (1, 2)]):
        with pytest.raises(ValueError, match="by different functions"):
            ef.srm(fits)
    for fits in (saved(unnamed), [unnamed[0], *saved(unnamed[1:])]):
        with pytest.raises(ValueError, match="by unnamed losses"):
            ef.srm(fits)
    with pytest.raises(ValueError, match="one pos_label"):
        ef.srm([ef.fit_threshold(X, X > 99, objective="f1", pos_label=c) for c in (True, False)])


X = np.arange(400)
Y = (X >= 200) ^ (X % 10 == 0)
CLASSES = {
    "threshold": lambda: ef.fit_threshold(X, Y),
    "f1": lambda: ef.fit_threshold(X, Y, objective="f1"),
    "grid": lambda: ef.fit_grid(X, Y, [100, 200]),
    "stump": lambda: ef.fit_stump(np.column_stack([X % 7, X]), Y),
    "entry": lambda: ef.fit_thresholds(np.column_stack([X % 7, X]), Y)[1],
    "controlled": lambda: ef.control_threshold(X, Y, max_fpr=0.2),
    "segments": lambda: ef.fit_segments(X, Y, max_cuts=2),
    "tree": lambda: ef.fit_tree(X[:, None], Y),
    "box": lambda: ef.fit_box(X, X >= 200),
    "selection": lambda: ef.select_best(Y, [X >= 200, X >= 100]),
    "finite": lambda: ef.finite_class(0.1, 400, size=9),
    "winner": lambda: ef.srm(ef.segment_path(X, Y, max_cuts=2)).fit,
}


@pytest.mark.parametrize("learner", CLASSES.values(), ids=CLASSES)
def test_the_winner_carries_its_share(learner):
    fit = learner()
    before = fit.certificate()
    result = ef.srm([fit] * 3, shares=[0.1, 0.2, 0.1])
    for winner in (result.fit, *saved([result.fit]), saved([result])[0].fit):
        assert winner.certificate() == result.certificate
        assert winner.certificate(0.1).upper == pytest.approx(fit.certificate(0.02).upper)
    assert fit.certificate() == before
    assert before.upper < result.certificate.upper
    assert "were not fitted to them" in str(before)


def test_the_winners_other_statements_pay_too():
    def winner(fit, count=4):
        return ef.srm([fit] * count, shares=[1 / count] * count).fit

    fit = ef.fit_threshold(X, Y)
    assert tuple(winner(fit).intervals()["ppv"]) == pytest.approx(
        tuple(fit.intervals(0.05 / 4)["ppv"])
    )
    models = ef.select_best(Y, [Y, Y ^ (X < 5)], paired=True)
    assert (models.contenders().tolist(), winner(models).contenders().tolist()) == ([0], [0, 1])
    guaranteed = ef.control_threshold(X, Y, max_fpr=0.2)
    assert winner(guaranteed).guarantee.delta == pytest.approx(0.2)
    with pytest.raises(ef.NotCertifiable, match="add up to 1"):
        winner(guaranteed, 20)
    assert winner(ef.fit_memorizer(X, Y)).predict(X).tolist() == Y.tolist()


def test_shares_are_paired_by_their_labels():
    pd = pytest.importorskip("pandas")
    fits = [ef.finite_class(0.1, 1000, size=size) for size in (1, 2)]
    expected, named = ef.srm(fits, shares=[0.1, 0.9]), pd.Series(fits, ["one", "two"])
    assert ef.srm(fits, shares={1: 0.9, 0: 0.1}) == expected
    assert ef.srm(fits, shares=pd.Series([0.9, 0.1], [1, 0])) == expected
    assert ef.srm(named, shares=pd.Series({"two": 0.9, "one": 0.1})) == expected
    with pytest.raises(ValueError, match=r"shares is labelled \['two', 'one'\]"):
        ef.srm(fits, shares=pd.Series({"two": 0.9, "one": 0.1}))
    with pytest.raises(TypeError, match="must be a list"):
        ef.srm(set(fits))


def test_a_share_that_underflows_certifies_nothing():
    fits = [ef.finite_class(0.1, 10**6, size=size) for size in (1, 2)]
    with pytest.warns(UserWarning, match="too small to share"):
        assert ef.srm(fits, delta=TINY).certificate.upper == 1
    assert ef.srm(fits, delta=TINY, split_delta=False).certificate.upper < 0.2
    assert ef.srm(fits, delta=7 * TINY, shares=[0.5, 0.5]).certificates[0].delta <= 3 * TINY


def test_the_least_delta_works_in_the_learners():
    x = np.arange(20_000)
    y = x >= 10_000
    fits = [ef.fit_threshold(x, y, objective=name) for name in ("error", "f1", "balanced")]
    fits += [ef.fit_segments(x, y, max_cuts=3), ef.fit_box(x, y), ef.select_best(y, [y, ~y])]
    assert all(0 < fit.certificate(TINY).upper < 0.5 for fit in fits)
    assert fits[-1].contenders(TINY).tolist() == [0]
    for target in ({"min_precision": 0.8}, {"max_fpr": 0.2}, {"min_recall": 0.8}):
        assert ef.control_threshold(x, y, delta=TINY, **target).predict([19_999]).all()


def test_a_segment_classifiers_fits_pay_for_both_choices():
    estimators = pytest.importorskip("erm_fast.estimators")
    model = estimators.SegmentClassifier().fit(np.column_stack([X % 7, X, X % 5]), Y)
    for fit in (model.fits_[model.feature_], model.results_[model.feature_].fit):
        assert fit.certificate().upper == pytest.approx(model.certificate_.upper)
