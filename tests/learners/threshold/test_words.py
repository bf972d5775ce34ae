"""What a rule, its summary and a refused target say."""

import numpy as np
import pytest

import erm_fast as ef

X, Y = np.arange(200.0), np.arange(200) >= 100


def words(fit):
    return " ".join(fit.summary().split())


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("direction", "rule"), [(">=", "x > 95.0"), ("<=", "x < 104.0")])
def test_a_false_positive_rule_prints_its_strict_form(dtype, direction, rule):
    x, y = X.astype(dtype), (direction == ">=") == Y
    fit = ef.control_threshold(x, y, max_fpr=0.1, direction=direction)
    assert fit._rule() == rule
    assert rule in repr(fit)
    assert rule in words(fit)
    assert (eval(rule) == fit.predict(x)).all()
    assert (fit.direction, np.nextafter(fit.threshold, fit.neighbor)) == (direction, fit.neighbor)


def test_only_a_step_that_could_be_rounded_away_is_printed_strictly():
    rules = {
        "i8": "x >= 96",
        "M8[D]": "x >= 1970-04-07",
        "M8[ns]": "x > 1970-01-01T00:00:00.000000095",
    }
    for dtype, rule in rules.items():
        assert ef.control_threshold(np.arange(200).astype(dtype), Y, max_fpr=0.1)._rule() == rule
    assert ef.control_threshold(X, Y, min_recall=0.9)._rule() == "x >= 104.0"


def test_a_weighted_summary_says_so():
    text = words(ef.fit_threshold(X, Y, sample_weight=np.full(200, 0.5)))
    assert "Weighted positive predictive value 100.0% (50 of 50)" in text
    assert "sums of weights, not counts" in text
    assert "true positives" not in text
    assert "eight" not in words(ef.fit_threshold(X, Y))


LEARNERS = {
    "error": (ef.fit_threshold, {}),
    "weighted": (ef.fit_threshold, {"sample_weight": X + 1}),
    "youden": (ef.fit_threshold, {"objective": "youden"}),
    "callable": (ef.fit_threshold, {"objective": lambda tp, fp, fn, tn: fp - tp}),
    "stump": (lambda x, y, **options: ef.fit_stump(x[:, None], y, **options), {}),
    "grid": (ef.fit_grid, {"thresholds": [-1, 99.5, 200]}),
}


@pytest.mark.parametrize(("learner", "options"), LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize(("direction", "other", "y"), [(">=", "<=", ~Y), ("<=", ">=", Y)])
def test_a_constant_rule_says_so(learner, options, direction, other, y):
    fit = learner(X, y, direction=direction, **options)
    assert f"flags {'everyone' if fit.tp else 'no one'}" in words(fit)
    assert "flags" not in words(learner(X, y, direction=other, **options))


def test_a_callable_is_called_once():
    calls = []
    ef.fit_threshold(X, Y, objective=lambda tp, fp, fn, tn: calls.append(1) or fp + fn)
    assert len(calls) == 1


def refusal(y, **options):
    with pytest.raises(ef.NotCertifiable) as caught:
        ef.control_threshold(-np.arange(len(y)), y, min_precision=0.9, **options)
    return str(caught.value)


def test_a_precision_out_of_reach():
    y = np.tile([0, 1], 500)
    for text in refusal(y), refusal(y, delta=None):
        assert "best precision on this sample is 0.5 (500 of 1,000 flagged)" in text
        assert "Add rows" not in text
    assert "out of reach" in refusal(y)


def test_a_lucky_top_row_does_not_put_the_target_in_reach():
    text = refusal(np.tile([1, 0], 500))
    assert "is 1 (1 of 1 flagged), and 0.5135 (19 of 37 flagged) where at least 36" in text
    assert "Add rows" not in text


def test_a_precision_that_needs_more_rows():
    y = np.tile([0] + [1] * 19, 5)
    text = refusal(y)
    assert "Add rows" in text
    rows = int(text.split("about ")[1].split()[0])
    assert ef.control_threshold(-np.arange(rows), np.resize(y, rows), min_precision=0.9).tp


def test_the_smallest_delta():
    delta, x = 5e-324, np.arange(20_000.0)
    y = x >= 10_000
    fits = ef.fit_threshold(x, y), ef.fit_stump(x[:, None], y), ef.fit_grid(x, y, [10_000])
    for fit in (*fits, ef.fit_box(x, y), ef.fit_segments(x, y, max_cuts=2)):
        assert all(0 < fit.certificate(delta, method=m).upper < 1 for m in fit._methods())
    assert max(ef.threshold_curve(x, y).band(delta)) < 1
    for target in {"max_fpr": 0.5}, {"min_recall": 0.5}:
        assert "1 - 5e-324" in ef.control_threshold(x, y, delta=delta, **target).summary(delta)
        with pytest.raises(ef.NotCertifiable, match="needs at least"):
            ef.control_threshold(X, Y, delta=delta, **target)
    assert "7,073 top-scoring rows" in refusal(~Y, delta=delta)
