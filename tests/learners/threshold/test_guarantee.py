import contextlib

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import erm_fast as ef
from tests import oracles, strategies
from tests.helpers import peak_bytes

sides = st.sampled_from([">=", "<="])


@given(strategies.samples(), sides, st.sampled_from([0.0, 0.15, 0.5, 0.9]), st.integers(0, 3))
def test_targets_on_the_sample_match_brute_force(route, sample, direction, slack, which):
    x, y, _ = sample
    assume(y.any() and not y.all())
    cells = [rule[-1] for rule in oracles.scored_rules(x, y, direction)]
    name = ["max_fpr", "min_recall", "min_precision", "max_flag_rate"][which]
    value = slack if name.startswith("max") else 1 - slack
    meets = [
        lambda tp, fp, fn, tn: fp / (fp + tn) <= value,
        lambda tp, fp, fn, tn: tp / (tp + fn) >= value,
        lambda tp, fp, fn, tn: tp and tp / (tp + fp) >= value,
        lambda tp, fp, fn, tn: (tp + fp) / len(y) <= value,
    ][which]
    met = [(cell[0], cell[1]) for cell in cells if meets(*cell)]
    if not met:
        with pytest.raises(ef.NotCertifiable):
            ef.control_threshold(x, y, delta=None, direction=direction, **{name: value})
        return
    fit = ef.control_threshold(x, y, delta=None, direction=direction, **{name: value})
    assert (fit.tp, fit.fp) in met
    assert fit.fp == min(fp for _, fp in met) if which == 1 else fit.tp == max(met)[0]
    assert [cell for cell in met if cell[0] >= fit.tp and cell[1] <= fit.fp] == [(fit.tp, fit.fp)]
    flagged = fit.predict(x)
    assert (np.sum(flagged & y), np.sum(flagged & ~y)) == (fit.tp, fit.fp)


def test_order_statistics_on_a_large_sample():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=10**6), rng.random(10**6) < 0.3
    j = ef.bounds.allowed_errors([(~y).sum(), y.sum()], 0.01, 0.05)
    fit = ef.control_threshold(x, y, max_fpr=0.01)
    assert (fit.threshold, fit.fp) == (np.nextafter(np.sort(x[~y])[-1 - j[0]], np.inf), j[0])
    fit = ef.control_threshold(x, y, min_recall=0.99)
    assert (fit.threshold, fit.fn) == (np.sort(x[y])[j[1]], j[1])
    j = ef.bounds.allowed_errors(10**6, 0.01, 0.05)
    fit = ef.control_threshold(x, y, max_flag_rate=0.01, direction="<=")
    assert (fit.neighbor, fit.tp + fit.fp) == (np.sort(x)[j], j)


def test_flag_rate_reference_values():
    y = np.arange(1000) % 3 == 0
    fit = ef.control_threshold(np.arange(1000.0), y, max_flag_rate=0.05)
    assert repr(fit).startswith("ControlledFit(x > 961.0,")
    assert repr(fit.guarantee) == "Guarantee(flag_rate <= 0.05, delta=0.05, n=1000)"
    assert "share of rows flagged is at most 0.05" in str(fit.guarantee)
    assert "not rebalanced" in str(fit.guarantee)
    assert ef.control_threshold(range(1000), ~y, max_flag_rate=0.05).threshold == 962
    assert ef.control_threshold(range(59), y[:59], max_flag_rate=0.05).threshold == 59
    with pytest.raises(ef.NotCertifiable, match="59 rows, and the sample has 58"):
        ef.control_threshold(range(58), y[:58], max_flag_rate=0.05)


def test_fifteen_of_a_hundred_meets_the_target():
    assert ef.control_threshold(range(100), [0] * 100, max_fpr=0.15, delta=None).fp == 15
    assert ef.control_threshold(range(100), [1] * 100, min_recall=0.07, delta=None).tp == 7


@pytest.mark.parametrize("top", [np.uint8(255), np.inf, True, np.int64(2**63 - 1)])
def test_no_value_above_the_top_means_never(top):
    assert ef.control_threshold(np.full(99, top), [0] * 99, max_fpr=0.1).direction == "never"


def test_precision_with_candidates():
    ranks = np.arange(1, 1001)
    y = (ranks % 50 != 0) & (ranks <= 500)
    fit = ef.control_threshold(-ranks, y, min_precision=0.9, candidates=[-101, -501])
    assert (fit.threshold, fit.neighbor, fit.tp, fit.fp, fit.fn) == (-531, -532, 490, 41, 0)
    assert "the candidates were chosen without them" in str(fit.guarantee)
    with pytest.raises(ef.NotCertifiable, match=r"No candidate supports.*among 2 candidates"):
        ef.control_threshold(-ranks, y, min_precision=0.9, candidates=[-3, -900])


def test_the_better_of_two_levels_is_certified():
    x, y = np.repeat([1.0, 0.5], 500), np.r_[np.arange(500) >= 12, np.arange(500) >= 250]
    fit = ef.control_threshold(x, y, min_precision=0.95)
    assert (fit.threshold, fit.neighbor, fit.tp, fit.fp) == (1.0, 0.5, 488, 12)


@pytest.mark.parametrize("width", [1, 3, 40])
def test_precision_depends_only_on_the_ranks(width):
    rng, ranks = np.random.default_rng(0), np.arange(2000)
    x, y, order = -(ranks // width), rng.random(2000) > ranks / 6000, rng.permutation(2000)
    fit = ef.control_threshold(x, y, min_precision=0.85)
    assert ef.control_threshold(x[order], y[order], min_precision=0.85) == fit
    mirror = ef.control_threshold(np.sqrt(-x), y, min_precision=0.85, direction="<=")
    assert (mirror.predict(np.sqrt(-x)) == fit.predict(x)).all()
    assert (fit.predict(x).sum(), (fit.predict(x) & y).sum()) == (fit.tp + fit.fp, fit.tp)


@pytest.mark.parametrize("target", [0.9, 0.99999])
def test_precision_takes_under_12_bytes_a_row(target):
    rng = np.random.default_rng(0)
    y = rng.random(10**6) < 0.5
    x = rng.normal(size=10**6) + y

    def work():
        with contextlib.suppress(ef.NotCertifiable):
            ef.control_threshold(x, y, min_precision=target)

    work()  # SciPy is loaded on first use
    assert peak_bytes(work) < 12 * 10**6


def test_guarantee_in_words():
    fit = ef.control_threshold(range(299), [0] * 299, max_fpr=0.01)
    assert "at least 95%, the true false-positive rate is at most 0.01" in str(fit.guarantee)
    assert "Guarantee" in fit.summary()
    assert fit.certificate().upper == ef.bounds.threshold_upper(0, 299, 0.05)
    fit = ef.control_threshold(range(299), [1] * 299, min_precision=0.9)
    assert "not rebalanced" in str(fit.guarantee)


@pytest.mark.parametrize("delta", [0.05, None])
@pytest.mark.parametrize("target", ["max_fpr", "min_recall", "min_precision", "max_flag_rate"])
@pytest.mark.parametrize("labels", [("ok", "fraud"), ("fraud", "ok"), (2, 1)])
def test_every_sentence_names_the_positive_class(labels, target, delta):
    x, y = np.arange(200), np.repeat(labels, 100)
    fit = ef.control_threshold(x, y, pos_label=labels[1], delta=delta, **{target: 0.5})
    sentence = str(ef.from_dict(fit.guarantee.to_dict()))
    assert f"0.5 (the positive class is {labels[1]!r})" in sentence
    assert ("the scores were not fitted to them" in sentence) == (delta is not None)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_fpr": 0.01}, ef.NotCertifiable, "299 negatives, and the sample has 298"),
        ({"min_recall": 0.95}, ef.NotCertifiable, "59 positives, and the sample has 0"),
        ({"min_precision": 0.9}, ef.NotCertifiable, "36 top-scoring rows"),
        ({"max_fpr": 0}, ef.NotCertifiable, "No sample"),
        ({}, ValueError, "exactly one"),
        ({"max_fpr": 0.1, "min_recall": 0.5}, ValueError, "exactly one"),
        ({"max_fpr": 1.5}, ValueError, "between 0 and 1"),
        ({"max_fpr": 0.1, "direction": "auto"}, ValueError, "direction"),
        ({"max_fpr": 0.1, "sample_weight": [1] * 298}, ValueError, "sample_weight"),
        ({"max_flag_rate": 0}, ef.NotCertifiable, "No sample"),
        ({"max_flag_rate": 1}, ValueError, "between 0 and 1"),
        ({"max_fpr": 0.1, "candidates": [1]}, ValueError, "candidates has no effect"),
        ({"min_precision": 0.9, "candidates": [1], "delta": None}, ValueError, "no effect"),
        ({"min_precision": 0.9, "candidates": []}, ValueError, "candidates is empty"),
        ({"min_precision": 0.9, "candidates": [np.nan]}, ValueError, "candidates has 1 missing"),
        ({"min_precision": 0.9, "candidates": ["a"]}, TypeError, "candidates holds strings"),
        ({"min_precision": 0.9, "candidates": 5}, TypeError, "candidates must be an array"),
        ({"min_precision": 0.9, "candidates": range(10**5 + 1)}, ValueError, "limited to"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        ef.control_threshold(range(298), [0] * 298, **options)


def test_a_target_on_the_sample_makes_no_needless_error():
    x, y = [1, 2, 3, 8, 9], [0, 0, 0, 1, 1]
    for target in ({"max_fpr": 0.4}, {"min_recall": 0.5}):
        fit = ef.control_threshold(x, y, delta=None, **target)
        assert (fit.tp, fit.fp) == (2, 0)
