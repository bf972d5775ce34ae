import math

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

import erm_fast as ef
from tests import oracles, strategies
from tests.helpers import assert_matches, is_defined, scalar, words
from tests.strategies import directions, objectives


@given(strategies.samples(), directions, objectives, st.sampled_from(["?", "i1", "i8", "f4", "u2"]))
def test_matches_brute_force(cpu_path, route, sample, direction, objective, label_dtype):
    x, y, weights = sample
    assume(is_defined(objective, y, weights))
    options = {"direction": direction, "objective": objective}
    fit = ef.fit_threshold(x, y.astype(label_dtype), sample_weight=weights, **options)
    assert_matches(fit, oracles.best_threshold(x, y, weights=weights, **options))
    assert fit.threshold is None or fit.threshold.dtype == x.dtype.newbyteorder("=")


@given(strategies.samples(), directions, st.booleans())
def test_the_rule_returned_is_the_rule_scored(sample, direction, midpoint):
    x, y, _ = sample
    fit = ef.fit_threshold(x, y, direction=direction, midpoint=midpoint)
    assert np.count_nonzero(fit.predict(x) != y) == fit.errors
    assert fit.errors == oracles.best_threshold(x, y, direction)[0] * len(x)


@given(
    strategies.samples(dtypes=strategies.NUMBERS),
    strategies.columns(8, strategies.NUMBERS),
    directions,
)
def test_predict_compares_exactly_across_dtypes(sample, points, direction):
    fit = ef.fit_threshold(*sample[:2], direction=direction)
    rows = [[(value, True, 1)] for value in oracles.exact(points)]
    expected = [oracles.confusion(row, fit.direction, scalar(fit.threshold))[0] for row in rows]
    assert fit.predict(points).tolist() == expected


@given(strategies.samples(), directions)
def test_a_callable_finds_what_the_built_in_does(sample, direction):
    x, y, weights = sample
    shared = {"direction": direction, "sample_weight": weights}
    fit = ef.fit_threshold(
        x, y, objective=lambda tp, fp, fn, tn: (2 * fp + 3 * fn) / (tp + fp + fn + tn), **shared
    )
    assert_matches(fit, oracles.best_threshold(x, y, direction, ef.Cost(fp=2, fn=3), weights))


def test_rates_without_a_denominator_are_nan():
    fit = ef.fit_threshold([1, 2], [0, 0])
    assert math.isnan(fit.recall)
    assert math.isnan(fit.precision)
    assert fit.specificity == 1


def test_summary_holds_what_a_report_needs():
    x, y = [1, 2, 3, 4, 5, None], ["well", "ill", "well", "ill", "ill", "ill"]
    text = words(ef.fit_threshold(x, y, pos_label="ill", nan_policy="omit").summary())
    for part in [
        "predict 'ill' when x >= 4",
        "5 used, 1 dropped",
        "Sensitivity 66.7% (2 of 3)",
        "Specificity 100.0% (2 of 2)",
        "Positive predictive value 100.0% (2 of 2)",
        "Negative predictive value 66.7% (2 of 3)",
        "With probability at least 95%",
        "complete rows only",
    ]:
        assert part in text
    assert "Weights carry no" in ef.fit_threshold([1], [1], sample_weight=[0.5]).summary()
