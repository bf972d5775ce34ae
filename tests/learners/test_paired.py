"""select_best's paired comparisons, missing predictions and matrices of losses."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast import _kernels
from tests import strategies
from tests.helpers import peak_bytes


def plain_pairs(table, weights, best):
    return [
        (side * weights).sum(axis=1).tolist() for side in (table < table[best], table > table[best])
    ]


def plain_evidence(table, best):
    n = table.shape[1]
    bets = [0.7 / 2**k for k in range(max(1, math.floor(math.log(n, 4) + 1e-9) - 1))]
    return np.mean([np.prod(1 + bet * (table - table[best]), axis=1) for bet in bets], axis=0)


def sign_test(wins, losses):
    n = int(wins + losses)
    return Fraction(sum(math.comb(n, j) for j in range(int(wins) + 1)), 2**n)


@given(st.data(), st.integers(2, 150), st.integers(1, 10), st.integers(0, 99))
def test_errors_match_brute_force(cpu_path, data, n, k, seed):
    rng, draw = np.random.default_rng(seed), data.draw
    dtype = draw(st.sampled_from(["?", "i1", "u2", "i4", "i8", "f2", "f4", "f8", "U1"]))
    classes = 2 if dtype == "?" else 3
    y = rng.integers(classes, size=n)
    h = np.where(rng.random((k, n)) < rng.random((k, 1)), y, rng.integers(classes, size=(k, n)))
    missing = (rng.random((k, n)) < draw(st.sampled_from([0, 0.05]))) & (np.arange(n) > 0)
    weights = draw(st.sampled_from([None, np.r_[1, rng.integers(3, size=n - 1)]]))
    options = draw(st.sampled_from([{"missing": "wrong"}, {"nan_policy": "omit"}]))
    given = h.astype(dtype) if dtype == "U1" else draw(strategies.layouts)(h.astype(dtype))
    given = np.where(missing, np.nan, given) if dtype == "f4" else np.ma.array(given, mask=missing)
    labels = y.astype(dtype) if dtype == "U1" or draw(st.booleans()) else y
    fit = ef.select_best(labels, given, paired=True, sample_weight=weights, **options)

    mass = (np.ones(n) if weights is None else weights) * ("missing" in options or ~missing.any(0))
    table = (h != y) | missing
    assert fit.risks.tolist() == pytest.approx(table @ mass / mass.sum())
    assert [fit.wins.tolist(), fit.losses.tolist()] == plain_pairs(table, mass, fit.index)
    tests = map(sign_test, fit.wins, fit.losses)
    kept = [j for j, p in enumerate(tests) if p * max(k - 1, 1) > 0.3]
    assert fit.contenders(0.3, weights_are_counts=weights is not None).tolist() == kept


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i2", "f8"])
def test_masked_counters_never_wrap(cpu_path, dtype, order):
    wrong = np.ones((9, 150_000), dtype, order)
    wrong[4, ::3], wrong[0, 1] = 0, 0
    fit = ef.select_best(np.zeros(150_000, dtype), wrong, paired=True)
    assert (fit.index, fit.wins[:2].tolist(), fit.losses[:2].tolist()) == (4, [1, 0], [50_000] * 2)


def test_reference_value():
    wrong = np.arange(1000) < 100 + np.arange(100)[:, None]
    fit = ef.select_best(np.zeros(1000, bool), wrong, paired=True)
    assert fit.contenders().tolist() == list(range(11))
    assert 50 in ef.select_best(losses=wrong).contenders()
    assert fit.certificate() == ef.select_best(losses=wrong).certificate()


def test_errors_are_compared_and_not_labels():
    fit = ef.select_best([0] * 50, [[1] * 50, [2] * 50], paired=True)
    assert (fit.wins.tolist(), fit.losses.tolist()) == ([0, 0], [0, 0])


def test_sign_error_is_paired_as_errors_are():
    scores = np.random.default_rng(0).normal(size=(3, 200)) + np.c_[[0, 1, 2]]
    fit = ef.select_best(np.ones(200), scores, loss="sign_error", paired=True)
    assert [fit.wins.tolist(), fit.losses.tolist()] == plain_pairs(scores < 0, 1, 2)


def test_a_prior_shares_delta_among_the_rivals():
    def kept(prior):
        wrong = np.arange(50) < np.c_[[0, 5, 6, 7]]
        return ef.select_best(losses=wrong, paired=True, prior=prior).contenders().tolist()

    assert kept(None) == kept([0.25] * 4) == [0, 1]
    assert kept([0.7, 0.1, 0.1, 0.1]) == [0]
    assert kept([0.125] * 4) == [0, 1, 2, 3]
    assert kept([0, 0.5, 0.5, 0]) == [0, 1, 2, 3]


@given(st.integers(1, 600), st.integers(0, 11), st.integers(0, 99))
def test_log_wealth(n, n_bets, seed):
    rng = np.random.default_rng(seed)
    gaps, bets = np.array([rng.uniform(-1, 1, n), -np.ones(n)]), 0.7 / 2.0 ** np.arange(n_bets)
    expected = np.log1p(bets[:, None, None] * gaps).sum(axis=2)
    np.testing.assert_allclose(_kernels.log_wealth(gaps, bets), expected, atol=1e-10)


@pytest.mark.parametrize("n", [3, 63, 64, 700])
def test_bounded_losses_match_the_formula(n):
    rng = np.random.default_rng(n)
    table = np.round(rng.random((30, n)) * np.linspace(0.6, 1, 30)[:, None], 1)
    fit = ef.select_best(losses=table * 4 - 1, loss_range=(-1, 3), paired=True)
    evidence = plain_evidence(table, fit.index)
    np.testing.assert_allclose(np.exp(fit._log_evidence), evidence, rtol=1e-9)
    assert fit.contenders().tolist() == np.flatnonzero(evidence < 29 / 0.05).tolist()
    assert [fit.wins.tolist(), fit.losses.tolist()] == plain_pairs(table, 1, fit.index)
    same = ef.select_best(np.zeros(n), table, loss="absolute", loss_range=(0, 1), paired=True)
    assert same.contenders().tolist() == fit.contenders().tolist()

    counts, options = rng.integers(1, 4, n), {"loss_range": (0, 1), "paired": True}
    weighted = ef.select_best(losses=table, sample_weight=counts, **options)
    repeated = ef.select_best(losses=table.repeat(counts, axis=1), **options)
    np.testing.assert_allclose(weighted._log_evidence, repeated._log_evidence, atol=1e-9)
    assert weighted.wins.tolist() == repeated.wins.tolist()


def test_a_missing_prediction_takes_the_greatest_loss():
    options = {"loss_range": (0, 4), "missing": "wrong", "paired": True}
    h = {"incomplete": [1.0, None, 1.0], "blank": [None] * 3, "off": [2, 2, 2]}
    for loss in "squared", lambda y, h: (y - h) ** 2:
        fit = ef.select_best([1, 1, 1], h, loss=loss, **options)
        assert (fit.name, fit.risks.tolist(), fit.wins.tolist()) == (
            "off",
            [4 / 3, 4, 1],
            [2, 0, 0],
        )
    assert ef.select_best(losses=[[0, np.nan]], **options).empirical_risk == 2
    strings = {"blank": [None, None], "half": ["a", None]}
    assert ef.count_errors(["a", "b"], strings, missing="wrong").tolist() == [2, 1]
    with pytest.raises(ValueError, match="y has 1 missing"):
        ef.select_best(["a", None], strings, missing="wrong")


@pytest.mark.parametrize("dtype", ["?", "i8", "f4"])
def test_losses_of_0_or_1_are_errors(dtype):
    wrong = np.random.default_rng(0).random((4, 200)) < 0.3
    expected = ef.select_best(np.zeros(200), wrong, paired=True)
    assert ef.select_best(losses=wrong.astype(dtype), paired=True) == expected
    declared = ef.select_best(losses=wrong.astype(dtype), loss_range=(0, 1))
    assert (declared.errors, declared.certificate().method) == (None, "bentkus")


def test_other_losses_need_a_range_for_any_claim():
    table = np.zeros((2, 300_000))
    table[:, -1] = 3, 2
    fit = ef.select_best(losses=table, paired=True)
    assert (fit.index, fit.errors, fit.losses.tolist()) == (1, None, [1, 0])
    for claim in fit.certificate, fit.contenders:
        with pytest.raises(ef.NotCertifiable, match="loss_range"):
            claim()


def test_to_frame():
    pd = pytest.importorskip("pandas")
    wrong = {"a": np.arange(99) < 40, "b": np.arange(99) < 10, 7: np.arange(99) // 11 == 8}
    fit = ef.select_best(losses=wrong, paired=True)
    assert fit == ef.select_best(losses=pd.DataFrame(wrong), paired=True)
    assert fit.to_frame().to_dict("list") == {
        "name": ["a", "b", 7],
        "risk": [40 / 99, 10 / 99, 11 / 99],
        "wins": [0, 0, 10],
        "losses": [30, 0, 11],
        "standing": ["worse", "best", "contender"],
    }
    assert fit.to_frame(1e-12)["standing"][0] == "contender"
    released = replace(ef.select_best(losses=wrong), names=()).to_frame(None)
    assert released.to_dict("list") == {"name": [0, "b", 2], "risk": fit.risks.tolist()}
    with pytest.raises(ef.NotCertifiable, match="weights_are_counts"):
        ef.select_best(losses=wrong, paired=True, sample_weight=[2] * 99).to_frame()
    with pytest.raises(ValueError, match="different pandas indexes"):
        ef.select_best(pd.Series([0, 1]), {"a": pd.Series([0, 1], [1, 0])})


@pytest.mark.parametrize("loss_range", [None, (0, 2)])
def test_dask_agrees(loss_range):
    da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
    table = (np.random.default_rng(0).random((3, 500)) < np.c_[[0.4, 0.2, 0.21]]) * 1.0
    table[0, 5] = np.nan
    options = {"loss_range": loss_range, "paired": True, "nan_policy": "omit"}
    expected, lazy = ef.select_best(losses=table, **options), da.from_array(table, (2, 120))
    loss = None if loss_range is None else "absolute"
    for fit in (
        ef.select_best(losses=lazy, **options),
        ef.select_best(losses=dd.from_dask_array(lazy.T), **options),
        ef.select_best(np.zeros(500), lazy, loss=loss, **options),
    ):
        assert (fit.n, fit.wins.tolist()) == (499, expected.wins.tolist())
        assert fit.contenders().tolist() == expected.contenders().tolist() == [1, 2]


def test_pairing_makes_no_large_temporary():
    predictions, y = np.zeros((400, 50_000), "i1"), np.arange(50_000) % 2
    for work in (
        lambda: ef.select_best(y, predictions, paired=True),
        lambda: ef.select_best(losses=predictions, paired=True),
    ):
        assert peak_bytes(work) < predictions.size / 4


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((), {}, "needs y and predictions"),
        (([[0, 1]],), {}, "needs y and predictions"),
        (([0], [[0]]), {"losses": [[0]]}, "takes the place of"),
        (([0], [[0]]), {"losses": "squared"}, "pass loss="),
        ((), {"losses": [[0]], "loss": "squared"}, "takes the place of"),
        ((), {"losses": [["a"]]}, "losses must hold numbers"),
        ((), {"losses": [[0, 1], [0]]}, "different lengths"),
        ((), {"losses": np.zeros((2, 0))}, "losses is empty"),
        ((), {"losses": {}}, "losses is empty"),
        ((), {"losses": [[0, np.nan]]}, "losses has 1 missing"),
        ((), {"losses": [[0, 2]], "loss_range": (0, 1)}, "2.0 lies outside"),
        ((), {"losses": [[0, 1]], "sample_weight": [1]}, "sample_weight has length 1"),
        ((), {"losses": [[0, 2]], "missing": "wrong"}, "needs loss_range"),
        (([0], [[0]]), {"missing": "omit"}, "missing must be one of 'wrong'"),
        (([0], [[0]]), {"paired": "yes"}, "paired must be True or False"),
        (([0], {"a": [None]}), {}, "1 missing value.* in column 'a'"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ef.select_best(*arguments, **options)
