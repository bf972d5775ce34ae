import operator
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats import binomtest

import erm_fast as ef
from tests.helpers import two_gaussians, words

X, Y = two_gaussians(200)
X, TABLE, STRINGS = X.round(1), np.column_stack([X, X]).round(1), np.where(Y, "ill", "well")
LEARNERS = {
    "threshold": (ef.fit_threshold, X),
    "stump": (ef.fit_stump, TABLE),
    "grid": (partial(ef.fit_grid, thresholds=[0.25]), X),
    "controlled": (partial(ef.control_threshold, max_fpr=0.2), X),
    "segments": (partial(ef.fit_segments, max_cuts=3), X),
    "box": (ef.fit_box, TABLE),
    "linear": (partial(ef.fit_linear, loss="logistic"), TABLE),
    "memorizer": (ef.fit_memorizer, X),
}
learners = pytest.mark.parametrize(("learner", "x"), LEARNERS.values(), ids=LEARNERS)


def counted(flagged, y, weights=1):
    return tuple(np.sum((f & c) * weights) for f in (flagged, ~flagged) for c in (y, ~y))


def counts(result):
    return result.tp, result.fp, result.fn, result.tn


@learners
def test_it_counts_what_predict_gives(learner, x):
    fit, weights = learner(x[:100], Y[:100]), np.arange(200) % 3
    assert counts(fit.evaluate(x, Y)) == counted(fit.predict(x), Y)
    assert counts(fit.evaluate(x, Y, sample_weight=weights)) == counted(fit.predict(x), Y, weights)
    assert counts(fit.evaluate(x, Y, pos_label=False)) == counted(~fit.predict(x), ~Y)
    assert counts(fit.evaluate(x[Y], Y[Y])) == counted(fit.predict(x[Y]), Y[Y])


@learners
def test_missing_values(learner, x):
    fit, incomplete = learner(x, Y), x.copy()
    incomplete[:5] = np.nan
    result = fit.evaluate(incomplete, Y, nan_policy="omit")
    assert (counts(result), result.n_dropped) == (counts(fit.evaluate(x[5:], Y[5:])), 5)
    with pytest.raises(ValueError, match=r"x has \d+ missing"):
        fit.evaluate(incomplete, Y)


@learners
def test_dask(learner, x):
    da, fit = pytest.importorskip("dask.array"), learner(x, Y)
    assert fit.evaluate(da.from_array(x, 60), da.from_array(Y, 60)) == fit.evaluate(x, Y)


def test_labels_in_other_words():
    pd = pytest.importorskip("pandas")
    on_strings, on_bools = ef.fit_threshold(X, STRINGS, pos_label="ill"), ef.fit_threshold(X, Y)
    for result in (
        on_strings.evaluate(X, pd.Series(STRINGS)),
        on_strings.evaluate(X, pd.Categorical(STRINGS)),
        on_strings.evaluate(X, Y),
        on_strings.evaluate(X, np.where(Y, "Poor", "Good"), pos_label="Poor"),
        on_bools.evaluate(X, STRINGS, pos_label="ill"),
        on_bools.evaluate(X, 2 * Y - 1),
    ):
        assert counts(result) == counts(on_bools)
    assert on_strings.evaluate(X[~Y], pd.Series(STRINGS[~Y])).tn == on_bools.tn
    for y, message in [
        (np.char.add(STRINGS, "!"), "y holds 'ill!', 'well!', but the rule predicts 'ill', 'well'"),
        (["ill!"] * 200, "say which of its own is positive"),
        ([*STRINGS[:-1], "unsure"], "at most two labels"),
        (np.append(Y[:-1], 2), "at most two labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            on_strings.evaluate(X, y)


@pytest.mark.parametrize(
    ("direction", "compare"),
    [(">=", operator.ge), ("<=", operator.le), (">", operator.gt), ("<", operator.lt)],
)
def test_a_published_rule(direction, compare):
    result = ef.evaluate(X, STRINGS, threshold=X[0], direction=direction, pos_label="ill")
    assert counts(result) == counted(compare(X, X[0]), Y)
    assert f"x {direction} {X[0]}, fixed beforehand" in result.summary()


def test_a_published_rule_needs_one_threshold():
    with pytest.raises(TypeError, match="one value"):
        ef.evaluate(X, Y, threshold=[1, 2])


def test_its_limits_are_clopper_and_pearsons():
    result = ef.evaluate(X, Y, threshold=1)
    (tp, fp, fn, tn), intervals = counts(result), result.intervals(0.1)
    rates = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, (hits, misses) in {**rates, "flag_rate": (tp + fp, fn + tn)}.items():
        exact = binomtest(hits, hits + misses).proportion_ci(0.9)
        assert tuple(intervals[name]) == pytest.approx((getattr(result, name), *exact))
    both = result.intervals(1 - 0.9**0.5)
    assert intervals["youden"].lower == pytest.approx(
        both["sensitivity"].lower + both["specificity"].lower - 1
    )
    one_sided = binomtest(fp + fn, 200, alternative="less").proportion_ci(0.95)
    assert result.certificate().upper == pytest.approx(one_sided.high)
    stated = result.intervals(prevalence=0.01)["flag_rate"]
    assert stated.estimate == pytest.approx(0.01 * result.recall + 0.99 * (1 - result.specificity))


def test_the_summary_names_the_positive_class():
    """A tree needs no pos_label, so nothing else says whose sensitivity it is."""
    x, y = np.arange(50)[:, None], np.array(["bad"] * 10 + ["good"] * 40)
    tree = ef.fit_tree(x, y, depth=1)
    for label, positives, result in (
        ("good", 40, tree.evaluate(x, y)),
        ("bad", 10, tree.evaluate(x, y, pos_label="bad")),
        ("bad", 10, ef.evaluate(x, y, threshold=9, direction="<=", pos_label="bad")),
    ):
        assert f"Positive class '{label}'" in words(result.summary())
        assert result.tp == positives
    assert "Positive class" not in ef.evaluate(x, y == "good", threshold=9).summary()


def test_a_rule_of_three_classes_is_told_what_to_call():
    x, y = np.arange(30)[:, None], np.repeat(["a", "b", "c"], 10)
    fit = ef.fit_memorizer(x, y, default="a")
    with pytest.raises(ValueError, match=r"select_best\(y, \[fit.predict\(x\)\]\)"):
        fit.evaluate(x, y)
    assert ef.select_best(y, [fit.predict(x)], clusters=x % 7).empirical_risk == 0


def test_a_fit_that_does_not_record_its_positive_label():
    # As format 1 saved it.
    fit = replace(ef.fit_segments(X, STRINGS, max_cuts=1, pos_label="ill"), _pair=None)
    assert counts(fit.evaluate(X, STRINGS, pos_label="ill")) == counted(fit.predict(X) == "ill", Y)
    with pytest.raises(ValueError, match="pos_label"):
        fit.evaluate(X, STRINGS)
    with pytest.raises(ValueError, match="Give y the rule's labels"):
        fit.evaluate(X, Y)


def test_other_rules_are_refused():
    with pytest.raises(TypeError, match="predicts numbers"):
        ef.fit_linear(X, Y, loss="squared").evaluate(X, Y)
    with pytest.raises(ValueError, match="two classes"):
        ef.fit_memorizer([1, 2, 3], [0, 1, 2], default=0).evaluate(X, Y)
