import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import erm_fast as ef
from erm_fast.bounds import _permutation
from tests.helpers import RAMP_X, RAMP_Y

COSTS = {"youden": None, "error": (1, 1), ef.Cost(fp=1, fn=3): (1, 3), ef.Cost(fp=0, fn=1): (0, 1)}


def enumerated(x, y, costs, signs):
    n1 = y.sum()
    fp_cost, fn_cost = costs or (n1, len(y) - n1)
    rules = np.array([sign * x >= t for sign in signs for t in [*(sign * x), np.inf]])

    def least(labels):
        return ((rules & ~labels) * fp_cost + (~rules & labels) * fn_cost).sum(axis=1).min()

    orders = [np.isin(range(len(y)), rows) for rows in itertools.combinations(range(len(y)), n1)]
    return Fraction(sum(int(least(labels) <= least(y)) for labels in orders), len(orders))


@given(
    st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=10),
    st.sampled_from(list(COSTS)),
    st.sampled_from([1, -1]),
    st.booleans(),
)
def test_matches_full_enumeration(rows, objective, sign, two_sided):
    x, y = map(np.array, zip(*rows, strict=True))
    curve = ef.threshold_curve(x, y, direction=">=" if sign > 0 else "<=")
    expected = enumerated(x, y, COSTS[objective], [1, -1] if two_sided else [sign])
    assert curve.pvalue(objective=objective, two_sided=two_sided) == pytest.approx(float(expected))


@pytest.mark.parametrize(
    ("width", "objective", "expected"),
    [
        (1, "youden", 1.07007587e-12),
        (1, "error", 1.07007587e-12),
        (40, "youden", 7.19939747e-12),
        (1, ef.Cost(fp=1, fn=3), 5.62877153e-10),
    ],
)
def test_reference_values(width, objective, expected):
    pvalue = ef.threshold_curve(RAMP_X // width, RAMP_Y).pvalue(objective=objective)
    assert pvalue == pytest.approx(expected, rel=1e-8, abs=0)


def test_youdens_is_the_kolmogorov_smirnov_test():
    rng = np.random.default_rng(0)
    y = rng.random(700) < 0.2
    x = rng.normal(size=700) + 0.3 * y
    expected = stats.ks_2samp(x[y], x[~y], method="exact").pvalue
    assert ef.threshold_curve(x, y).pvalue() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("n", [5000, 50_000])
def test_it_is_never_zero(n):
    assert 0 < ef.threshold_curve(range(n), np.arange(n) >= n // 2).pvalue() < 1e-280


def test_a_large_sample_gets_a_bound_that_says_so():
    rng = np.random.default_rng(1)
    y = rng.random(30_000) < 0.5
    pvalue = ef.threshold_curve(rng.normal(size=len(y)) + 0.1 * y, y).pvalue()
    assert pvalue < 1e-6
    assert (repr(pvalue), str(pvalue)) == (f"{float(pvalue)} (conservative)", f"{float(pvalue)}")
    assert pickle.loads(pickle.dumps(pvalue)) == pvalue


@pytest.mark.parametrize("two_sided", [False, True])
def test_the_bound_is_valid(monkeypatch, two_sided):
    monkeypatch.setattr(_permutation, "MAX_EXACT_PAIRS", 0)
    rng = np.random.default_rng(2)
    labels = rng.random((600, 300)) < 0.3
    below = np.pad([~labels, labels], [(0, 0), (0, 0), (1, 0)]).cumsum(axis=2)
    pvalues = np.array(
        [
            _permutation.search_pvalue(tn, fn, None, two_sided)[0]
            for tn, fn in zip(*below, strict=True)
        ]
    )
    assert 0.01 < np.mean(pvalues <= 0.3) <= 0.3
    table = ef.fit_thresholds(
        rng.random((300, 600)),
        labels[0],
        objective="youden",
        direction="auto" if two_sided else "<=",
    )
    assert 0 < np.mean(table.pvalues(None) <= 0.3) <= 0.3


def screened(**options):
    rng = np.random.default_rng(3)
    y = rng.random(60) < 0.4
    X = rng.normal(size=(60, 30)) + np.outer(y, np.linspace(-2, 2, 30))
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y, ef.fit_thresholds(X, y, nan_policy="omit", **options)


@pytest.mark.parametrize("direction", [">=", "<=", "auto"])
@pytest.mark.parametrize("objective", [*COSTS, "f1"], ids=str)
def test_a_table_gives_each_columns_pvalue(direction, objective):
    X, y, table = screened(direction=direction, objective=objective)
    side = direction.replace("auto", ">=")
    curves = [ef.threshold_curve(x, y, direction=side, nan_policy="omit") for x in X.T]
    tested = "youden" if objective == "f1" else objective
    own = np.array([c.pvalue(objective=tested, two_sided=direction == "auto") for c in curves])
    if objective == "f1":
        assert (table.pvalues(None) >= own * (1 - 1e-12)).all()
        assert table.pvalues(None).min() < 1e-4
    else:
        assert table.pvalues(None) == pytest.approx(own, rel=1e-12, abs=0)


def test_adjustments():
    table = screened(objective="youden")[2]
    raw = table.pvalues(None)
    holm = [max(min(q * np.sum(raw >= q), 1) for q in raw[raw <= p]) for p in raw]
    assert table.pvalues() == pytest.approx(holm)
    assert table.pvalues("fdr") == pytest.approx(stats.false_discovery_control(raw))
    with pytest.raises(ValueError, match="adjust must be one of"):
        table.pvalues("bonferroni")


def test_weights_must_be_counts(capsys):
    x, y, counts = [1, 2, 3, 4], [0, 1, 0, 1], [9, 2, 3, 8]
    expected = ef.threshold_curve(np.repeat(x, counts), np.repeat(y, counts)).pvalue()
    curve = ef.threshold_curve(x, y, sample_weight=counts)
    table = ef.fit_thresholds(
        np.c_[x], y, sample_weight=counts, objective="youden", direction="auto"
    )
    assert curve.pvalue(weights_are_counts=True) == expected
    assert table.pvalues(weights_are_counts=True, progress=True)[0] == pytest.approx(expected)
    assert "1/1" in capsys.readouterr().err
    for call in (
        curve.pvalue,
        curve.cutoff_set,
        curve.bootstrap,
        curve.auc_interval,
        table.pvalues,
    ):
        with pytest.raises(ef.NotCertifiable, match="weights_are_counts"):
            call()
