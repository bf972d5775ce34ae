import datetime
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import erm_fast as ef
from tests import strategies
from tests.learners.split import oracles

SHARES = st.sampled_from([0, 0.1, 0.25, 0.5])


def assert_best(x, y, scores, min_share, weights=None, **options):
    best = oracles.best_split(x, scores, min_share, weights)
    options |= {"min_share": min_share, "sample_weight": weights}
    if best is None:
        with pytest.raises(ValueError, match=r"constant|leaves no cut|no events"):
            ef.fit_split(x, y, **options)
        return None
    fit = ef.fit_split(x, y, **options)
    assert (fit.threshold, fit.neighbor, fit.counts) == best[:3]
    assert fit.statistic == pytest.approx(best.statistic, rel=1e-9, abs=1e-12)
    assert fit.empirical_risk == pytest.approx(best.risk, rel=1e-9, abs=1e-20)
    return fit


def lists(elements, n):
    return st.lists(elements, min_size=n, max_size=n).map(np.array)


@given(st.data(), st.integers(1, 45), SHARES, st.booleans())
def test_numbers_match_brute_force(cpu_path, data, n, min_share, ranks):
    x = data.draw(strategies.columns(n))
    y = data.draw(lists(st.integers(-3, 3), n) | lists(st.integers(-(10**6), 10**6), n)) / 8
    y = data.draw(strategies.layouts)(y)
    if fit := assert_best(x, y, rankdata(y) if ranks else y.tolist(), min_share, ranks=ranks):
        high = fit.is_high(x)
        assert np.array_equal(high, x >= fit.threshold)
        assert fit.means == pytest.approx((y[~high].mean(), y[high].mean()), rel=1e-14, abs=1e-14)
        assert np.array_equal(fit.predict(x), np.where(high, *fit.means[::-1]))


@given(st.data(), st.integers(2, 40), SHARES, st.sampled_from([1, 8]))
def test_weights_match_brute_force(cpu_path, data, n, min_share, divisor):
    x, y = data.draw(strategies.columns(n)), data.draw(lists(st.integers(-9, 9), n))
    weights = data.draw(lists(st.integers(1, 40), n)) / divisor
    if fit := assert_best(x, y, y.tolist(), min_share, weights):
        sides = ~fit.is_high(x), fit.is_high(x)
        means = tuple(np.average(y[side], weights=weights[side]) for side in sides)
        assert fit.means == pytest.approx(means, abs=1e-12)


@given(st.data(), st.integers(2, 30), SHARES)
def test_survival_matches_brute_force(cpu_path, data, n, min_share):
    x, event = data.draw(strategies.columns(n)), data.draw(strategies.masks(n))
    time = data.draw(lists(st.integers(0, 8), n))
    scores = oracles.logrank_scores(time, event)
    if fit := assert_best(x, ef.Survival(time, event), scores, min_share):
        expected = oracles.hazard_ratio(time, event, fit.is_high(x))
        assert fit.hazard_ratio == pytest.approx(expected, rel=1e-5, nan_ok=True)


SHAPES = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "float32": lambda rng, n: rng.standard_normal(n).astype("f4"),
    "skewed": lambda rng, n: rng.lognormal(0, 30, n),
    "mostly zero": lambda rng, n: rng.random(n) * (rng.random(n) < 0.3),
    "few values": lambda rng, n: rng.integers(7, size=n) / 3,
    "clumps": lambda rng, n: rng.integers(3, size=n) * 2**61 + rng.integers(4000, size=n),
    "sorted": lambda rng, n: np.arange(n),
    "infinite": lambda rng, n: np.where(rng.random(n) < 0.2, np.inf, rng.standard_normal(n)),
}


@pytest.mark.unchecked_results
@pytest.mark.parametrize("effect", [0, 0.5])
@pytest.mark.parametrize("n", [700, 40_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_pruning_loses_no_cut(cpu_path, shape, n, effect):
    rng = np.random.default_rng(n)
    x = SHAPES[shape](rng, n)
    y = rng.exponential(size=n) + effect * rankdata(x) / n
    for min_share in 0, 0.1:
        thresholds, statistics = oracles.statistics(x, y, min_share)
        fit = ef.fit_split(x, y, min_share=min_share)
        assert fit.threshold == thresholds[statistics.argmax()]
        assert fit.statistic == pytest.approx(statistics.max(), rel=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_it_is_scikit_learns_regression_stump(seed, weighted):
    trees, rng = pytest.importorskip("sklearn.tree"), np.random.default_rng(seed)
    x = rng.standard_normal(500).astype("f4")
    y, weights = np.sin(x) + rng.standard_normal(500), rng.random(500) if weighted else None
    leaf = {"min_weight_fraction_leaf": 0.1} if weighted else {"min_samples_leaf": 50}
    stump = trees.DecisionTreeRegressor(max_depth=1, **leaf).fit(x[:, None], y, weights)
    fit = ef.fit_split(x, y, sample_weight=weights, midpoint=True)
    assert fit.threshold == pytest.approx(stump.tree_.threshold[0])
    assert fit.predict(x) == pytest.approx(stump.predict(x[:, None]))


def outcomes(rng, n):
    """Functions from some rows to y and its options."""
    values, (time, event) = rng.standard_normal(n).round(1), oracles.censored(rng, np.zeros(n), 5)
    return [
        lambda rows: (values[rows], {}),
        lambda rows: (values[rows], {"ranks": True}),
        lambda rows: (ef.Survival(time[rows], event[rows]), {}),
    ]


@pytest.mark.parametrize("kind", range(3))
def test_the_order_of_the_rows_changes_no_bit(kind):
    rng = np.random.default_rng(kind)
    x, outcome = rng.standard_normal(3000).round(2), outcomes(rng, 3000)[kind]
    for weights in None, rng.integers(1, 4, 3000) / (1 if kind == 2 else 3):
        fits = []
        for rows in np.arange(3000), rng.permutation(3000), x.argsort():
            y, options = outcome(rows)
            own = None if weights is None else weights[rows]
            fits.append(ef.fit_split(x[rows], y, sample_weight=own, **options))
        assert fits[0] == fits[1] == fits[2]


@pytest.mark.parametrize("kind", range(3))
def test_whole_weights_are_copies_of_the_rows(kind):
    rng = np.random.default_rng(kind)
    x, outcome, weights = rng.random(80), outcomes(rng, 80)[kind], rng.integers(4, size=80)
    (y, options), copies = outcome(slice(None)), np.arange(80).repeat(weights)
    fit = ef.fit_split(x, y, sample_weight=weights, **options)
    copied = ef.fit_split(x[copies], outcome(copies)[0], **options)
    assert (fit.threshold, fit.counts) == (copied.threshold, copied.counts)
    for figure in "statistic", "empirical_risk", "hazard_ratio", "means":
        assert getattr(fit, figure) == pytest.approx(getattr(copied, figure))
    assert fit.pvalue(999, weights_are_counts=True) == copied.pvalue(999)


def test_other_weights_count_only_in_proportion():
    x, y = np.arange(100), np.arange(100) < 10
    for weight in 0.1, 0.3, 1e-200:
        fit = ef.fit_split(x, y, sample_weight=np.full(100, weight))
        assert (fit.threshold, fit.statistic) == (10, pytest.approx(99**0.5))


@pytest.mark.parametrize("step", [1, 0.1, 1e-300, 1e100])
def test_the_lowest_of_equal_cuts_wins(step):
    y = np.repeat([3, 1, 2, 2, 1, 3], 7) * step
    assert ef.fit_split(np.arange(42), y).threshold == 7
    assert ef.fit_split(np.arange(42)[::-1], y).threshold == 7
    # Every value of x has the same mean, so that all cuts gain nothing.
    assert ef.fit_split(np.arange(42) // 3, np.tile([1, 2, 7], 14) * step).threshold == 2


def test_a_chain_of_near_ties_ends_at_the_lowest_that_ties_with_the_best():
    # The cuts above 1, 2 and 3 rows gain 1, 1 + 0.7e-12 and 1 + 1.4e-12, in proportion.
    sums = np.sqrt(np.array([0, 3, 4, 3, 0]) * (1 + 0.7e-12 * np.arange(-1, 4)))
    assert ef.fit_split([0, 1, 2, 3], np.diff(sums)).threshold == 2


def test_an_offset_or_an_outlier_costs_no_digits():
    rng = np.random.default_rng(0)
    x, y = rng.random(2000), rng.integers(100, size=2000)
    plain = ef.fit_split(x, y)
    for shifted in y + 1e15, y - 2**62, y.astype("u8") + np.uint64(2**63):
        fit = ef.fit_split(x, shifted)
        assert (fit.threshold, fit.statistic) == (plain.threshold, pytest.approx(plain.statistic))
        assert fit.means == pytest.approx((float(shifted.min()),) * 2, rel=1e-12)
        assert fit.pvalue(999) == plain.pvalue(999)
    small = y / 1000
    fit = ef.fit_split(x, np.where(x < 0.5, small, 1e9))
    assert fit.means == (pytest.approx(small[x < 0.5].mean(), rel=1e-13), 1e9)
    assert fit.empirical_risk == pytest.approx(small[x < 0.5].var() * np.mean(x < 0.5), rel=1e-6)


def test_min_share_is_rounded_down_as_a_decimal():
    x = np.arange(100)
    assert ef.fit_split(x, x < 3, min_share=0.29).counts == (29, 71)
    assert ef.fit_split(x[:99], x[:99] < 3, min_share=0.29).counts == (28, 71)


def test_a_fit_does_not_follow_later_changes_to_the_data():
    x, y = np.arange(50.0), np.sin(np.arange(50.0))
    fit, twin = ef.fit_split(x, y), ef.fit_split(x.copy(), y.copy())
    x[:40], y[:40] = 0, 0
    assert pickle.loads(pickle.dumps(fit)) == twin


def test_levels_and_times():
    pd = pytest.importorskip("pandas")
    y = [1.0, 2.0, 8.0, 9.0]
    stage = pd.Categorical(["low", "mid", "high", "high"], ["low", "mid", "high"], ordered=True)
    fit = ef.fit_split(stage, y)
    assert (fit.threshold, fit.neighbor) == ("high", "mid")
    assert fit.is_high(["mid", "high"]).tolist() == [False, True]
    days = pd.Series(pd.date_range("2020-01-01", periods=4, tz="Asia/Tokyo"))
    fit = ef.fit_split(days, y, midpoint=True)
    assert "x >= 2020-01-02T12:00:00" in repr(fit)
    assert fit.predict(days).tolist() == [1.5, 1.5, 8.5, 8.5]
    with pytest.raises(TypeError, match="naive"):
        fit.is_high([datetime.datetime(2020, 1, 1)])


@pytest.mark.parametrize(("fitted", "asked"), [("f8", "f4"), ("f4", "f8")])
@pytest.mark.parametrize("cut", [1, 3, 7])
def test_floats_of_another_width_keep_their_group(fitted, asked, cut):
    x, high = np.arange(10) / 10, np.arange(10) >= cut
    assert np.array_equal(ef.fit_split(x.astype(fitted), high).is_high(x.astype(asked)), high)
    table = ef.fit_splits(x.astype(fitted)[:, None], high)
    assert np.array_equal(table.is_high(x.astype(asked)[:, None])[:, 0], high)


def test_missing_values():
    x, y = [1, None, 3, 4, 5, 6], [1.0, 5.0, np.nan, 2.0, 8.0, 9.0]
    for given_x in x, np.array(x, float):
        with pytest.raises(ValueError, match=r"x has 1 missing value.*y has 1 missing value"):
            ef.fit_split(given_x, y)
        fit = ef.fit_split(given_x, y, nan_policy="omit")
        assert (fit.threshold, fit.means, fit.n, fit.n_dropped) == (5, (1.5, 8.5), 4, 2)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], [4, 4, 4], {}, "y is constant"),
        ([1, 2, 3], [4, 4, 4], {"ranks": True}, "y is constant"),
        ([1, 1, 1], [1, 2, 3], {}, "x is constant"),
        ([0] * 19 + [1], range(20), {}, "min_share=0.1 leaves no cut.* 2 rows"),
        ([1, 2], [1, 2], {"min_share": 0.6}, "min_share.*0 to 0.5"),
        ([1, 2], [1, 2], {"min_share": np.nan}, "min_share"),
        ([1, 2], [1, np.inf], {}, "1 infinite value"),
        ([1, 2], [1, np.inf], {"ranks": True}, "1 infinite value"),
        ([1, 2, 3, 4], [1e200, -1e200, 1e200, 0], {}, "overflows"),
        ([1, 2], ["a", "b"], {}, "fit_threshold"),
        ([1, 2], np.array([1, 2], "m8[D]"), {}, "Survival"),
        (["a", "b"], [1, 2], {}, "x holds strings"),
        ([1, 2, 3], [[5, 1], [6, 0], [7, 1]], {}, "Survival"),
        ([1, 2], [1, 2], {"sample_weight": [1, 1e-12], "min_share": 0}, "too wide a range"),
        ([], [], {}, "empty"),
        ([1, 2], [1, 2, 3], {}, "length"),
        ([1, 2], [1, 2], {"ranks": "yes"}, "ranks must be"),
        ([1, 2], [1, 2], {"sample_weight": [1, -1]}, "negative"),
    ],
)
def test_refusals(x, y, options, message):
    for learner in ef.fit_split, ef.report_split:
        with pytest.raises((ValueError, TypeError), match=message):
            learner(x, y, **options)


def test_there_is_no_certificate():
    with pytest.raises(ef.NotCertifiable, match="pvalue"):
        ef.fit_split([1, 2], [1, 2]).certificate()
