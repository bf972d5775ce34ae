import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from tests import oracles, strategies

RANKS = np.arange(1, 1001)
WRONG = (RANKS % 50 == 0) | (RANKS > 500)


def test_reference_values():
    options = {"max_risk": 0.1, "candidates": [-101, -501]}
    rule = ef.control_risk(-RANKS, WRONG, **options)
    assert (rule.threshold, rule.coverage, rule.empirical_risk) == (-531, 0.531, 41 / 531)
    assert rule.accepts([-531.5, -531]).tolist() == [False, True]
    assert ef.control_risk(-RANKS, WRONG / 2, loss_range=(0, 1), **options).n_accepted == 574


def test_the_units_of_the_loss_do_not_matter():
    rule = ef.control_risk(
        RANKS,
        WRONG * 4 - 3,
        max_risk=-2.2,
        loss_range=(-3, 5),
        candidates=[101, 501],
        direction="<=",
    )
    assert (rule.threshold, rule.empirical_risk) == (574, pytest.approx(84 * 4 / 574 - 3))
    assert repr(rule.guarantee) == "Guarantee(risk <= -2.2, delta=0.05, n=1000)"
    assert "mean loss among accepted rows is at most -2.2" in str(rule.guarantee)
    assert "no loss can lie outside [-3, 5]" in str(rule.guarantee)


@pytest.mark.parametrize("width", [1, 7])
def test_it_is_precision_by_another_name(width):
    scores = -(RANKS // width)
    rule = ef.control_risk(scores, WRONG.astype(float), max_risk=0.125)
    fit = ef.control_threshold(scores, ~WRONG, min_precision=0.875)
    assert (rule.threshold, rule.n_accepted) == (fit.threshold, fit.tp + fit.fp)


def test_row_order_leaves_no_trace_on_tied_real_losses():
    rng = np.random.default_rng(0)
    scores, losses = -(RANKS // 9), rng.random(1000) * RANKS / 1000
    rules = (
        ef.control_risk(scores[order], losses[order], max_risk=0.2, loss_range=(0, 1))
        for order in (rng.permutation(1000) for _ in range(5))
    )
    assert len(set(rules)) == 1


@pytest.mark.parametrize(
    ("scores", "candidate", "direction", "threshold"),
    [
        ([0.9, 0.2], 0.75, ">=", 0.75),
        ([0.2, 0.9], 0.75, "<=", 0.75),
        ([9, 2], 7.5, ">=", 8),
        ([2, 9], 7.5, "<=", 7),
    ],
)
def test_a_candidate_is_returned_though_no_row_has_it(scores, candidate, direction, threshold):
    options = {"max_risk": 0.1, "candidates": [candidate], "direction": direction}
    rule = ef.control_risk(np.repeat(scores, 100), np.repeat([0, 1], 100), **options)
    assert (rule.threshold, rule.coverage) == (threshold, 0.5)


@given(strategies.samples(), st.data(), st.sampled_from([">=", "<="]), st.sampled_from([1, 4]))
def test_a_limit_on_the_sample_matches_brute_force(sample, data, direction, top):
    x = sample[0]
    losses = data.draw(st.lists(st.integers(0, top), min_size=len(x), max_size=len(x)))
    values, limit, counts = oracles.exact(x), Fraction(top, 4), [0]
    for cut in values:
        signs = (v >= cut if direction == ">=" else v <= cut for v in values)
        taken = [loss for loss, is_taken in zip(losses, signs, strict=True) if is_taken]
        counts += [len(taken)] * (sum(taken) <= limit * len(taken))
    options = {"max_risk": float(limit), "delta": None, "direction": direction}
    options["loss_range"] = None if top == 1 else (0, top)
    if not max(counts):
        with pytest.raises(ef.NotCertifiable, match="No threshold has a mean loss"):
            ef.control_risk(x, losses, **options)
        return
    rule = ef.control_risk(x, losses, **options)
    assert rule.n_accepted == rule.accepts(x).sum() == max(counts)
    assert rule.empirical_risk == np.mean(np.array(losses)[rule.accepts(x)])


def test_levels_missing_values_and_saving():
    pd = pytest.importorskip("pandas")
    levels = ["unsure", "likely", "certain"]
    said = pd.Series(pd.Categorical(np.repeat(levels, 200), levels, ordered=True))
    wrong = pd.Series([True] * 200 + [False] * 399 + [None], dtype="boolean")
    said[0] = None
    with pytest.raises(ValueError, match=r"scores has 1 missing.*; losses has 1 missing"):
        ef.control_risk(said, wrong, max_risk=0.05)
    for candidates in None, ["likely"]:
        rule = ef.control_risk(said, wrong, max_risk=0.05, candidates=candidates, nan_policy="omit")
        rule = pickle.loads(pickle.dumps(rule))
        assert (rule.threshold, rule.n, rule.n_dropped, rule.n_accepted) == ("likely", 598, 2, 399)
        assert rule.accepts(levels).tolist() == [False, True, True]
    assert repr(rule).startswith("ControlledRisk(score >= 'likely', coverage=0.6672")
    with pytest.raises(ValueError, match="different pandas indexes"):
        ef.control_risk(said, wrong[::-1], max_risk=0.05)


def test_accepts_checks_its_input_and_is_lazy_on_dask():
    rule = ef.control_risk(-RANKS, WRONG, max_risk=0.1)
    with pytest.raises(ValueError, match="scores has 1 missing"):
        rule.accepts([np.nan])
    da = pytest.importorskip("dask.array")
    assert rule.accepts(da.from_array(-RANKS, 300)).sum().compute() == rule.n_accepted
    with pytest.raises(TypeError, match="scores is a Dask collection"):
        ef.control_risk(da.from_array(-RANKS), WRONG, max_risk=0.1)


@pytest.mark.parametrize(
    ("losses", "options", "error", "message"),
    [
        ([0, 0.5], {}, ValueError, "holds 0.5, but must be 0 or 1"),
        ([-1, 1], {}, ValueError, "holds -1, but must be 0 or 1"),
        ([0, 3], {"loss_range": (0, 2)}, ValueError, "3.0 lies outside"),
        ([1e308] * 2, {"loss_range": (0, 1.5e308)}, ValueError, "overflows"),
        (["a", "b"], {}, TypeError, "losses must hold numbers"),
        ([0], {}, ValueError, "scores has length 2 but losses has length 1"),
        ([None, None], {"nan_policy": "omit"}, ValueError, "All 2 rows"),
        ([0, 0], {"max_risk": 5}, ValueError, "pass loss_range"),
        ([0, 0], {"max_risk": 0}, ef.NotCertifiable, "No sample"),
        ([0, 0], {"max_risk": 1e-320}, ef.NotCertifiable, "No threshold"),
        ([0, 0], {"sample_weight": [1, 1]}, ValueError, "sample_weight is refused"),
        ([0, 0], {"candidates": [1], "delta": None}, ValueError, "candidates has no effect"),
        ([0, 0], {"direction": "auto"}, ValueError, "direction"),
        ([0, 0], {}, ef.NotCertifiable, r"at least 36 top-scoring rows.* is 0 \(on 2 accepted\)"),
        ([1, 1], {}, ef.NotCertifiable, "out of reach.*raise it above that mean loss"),
    ],
)
def test_refusals(losses, options, error, message):
    with pytest.raises(error, match=message):
        ef.control_risk([1, 2], losses, **{"max_risk": 0.1} | options)
