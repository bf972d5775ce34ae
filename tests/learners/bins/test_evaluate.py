"""Fitted bins on other rows."""

import numpy as np
import pytest
from scipy import stats

import erm_fast as ef
from tests.helpers import through_json

pd = pytest.importorskip("pandas")

X = np.repeat([1, 2, -9, np.nan], [50, 30, 10, 10])
Y = np.repeat([1, 0] * 4, [5, 45, 15, 15, 2, 8, 6, 4])
LATER = np.repeat([0.5, 7, -9, np.nan], [10, 20, 5, 15])
LATER_Y = np.repeat([1, 0] * 4, [4, 6, 10, 10, 0, 5, 15, 0])
FIT = ef.fit_bins(pd.Series(X, name="debt"), Y, cuts=[2], special=[-9])


def test_the_table():
    result = FIT.evaluate(LATER, LATER_Y)
    now, then = np.array([0.2, 0.4, 0.1, 0.3]), np.array([0.5, 0.3, 0.1, 0.1])
    exact = [stats.binomtest(*pair) for pair in [(4, 10), (10, 20), (0, 5), (15, 15)]]
    lower, upper = zip(*(test.proportion_ci(0.9) for test in exact), strict=True)
    expected = {
        "bin": ["< 2", ">= 2", "special: -9", "missing"],
        "rows": [10, 20, 5, 15],
        "fitted_rows": [50, 30, 10, 10],
        "share": now,
        "fitted_share": then,
        "psi": (now - then) * np.log(now / then),
        "events": [4, 10, 0, 15],
        "rate": [0.4, 0.5, 0, 1],
        "lower": lower,
        "upper": upper,
        "fitted_rate": [0.1, 0.5, 0.2, 0.6],
    }
    pd.testing.assert_frame_equal(result.to_frame(0.1), pd.DataFrame(expected))
    assert result.psi == pytest.approx(stats.entropy(now, then) + stats.entropy(then, now))
    assert repr(result) == "BinEvaluation('debt': psi=0.523, rate=0.58 against 0.28, n=50)"
    assert "lower" not in result.to_frame(None)
    without = FIT.evaluate(LATER)
    pd.testing.assert_frame_equal(without.to_frame(), result.to_frame().iloc[:, :6])
    assert (without.psi, without.rates) == (result.psi, None)


def test_rates_can_move_while_shares_stay():
    result = FIT.evaluate(X, 1 - Y)
    assert (result.psi, result.rates.tolist()) == (0, [0.9, 0.5, 0.8, 0.4])


def test_unseen_values_get_a_row():
    fit = ef.fit_bins(["own", "unseen"] * 50, [0, 1] * 50, special=["?"])
    result = fit.evaluate(["own"] * 7 + ["boat", "boat", None], [0] * 8 + [1] * 2)
    assert result.labels == ("own", "'unseen'", "special: ?", "unseen")
    assert (result.counts.tolist(), result.positives.tolist()) == ([7, 0, 0, 3], [0, 0, 0, 2])
    # An empty bin is half a row: of 10 here, and of 100 in the fitted sample.
    terms = [0.2 * np.log(0.7 / 0.5), 0.5 * np.log(0.5 / 0.05), 0, 0.3 * np.log(0.3 / 0.005)]
    assert result.to_frame()["psi"].tolist() == pytest.approx(terms)
    assert result.to_frame().loc[1, ["lower", "upper"]].tolist() == [0, 1]
    assert "30% unseen" in repr(result)
    assert "unseen" not in fit.evaluate(["own", "unseen"]).labels


def test_a_bin_too_rare_to_be_expected_adds_nothing():
    assert FIT.evaluate([1, 2]).to_frame()["psi"].tolist()[2:] == [0, 0]


def test_rows_without_a_label_count_in_the_shares():
    y = np.where(np.arange(50) % 2, np.nan, LATER_Y)
    with pytest.raises(ValueError, match="y has 25 missing"):
        FIT.evaluate(LATER, y)
    result = FIT.evaluate(LATER, y, nan_policy="omit")
    table, known = result.to_frame(), FIT.evaluate(LATER[::2], LATER_Y[::2]).to_frame()
    assert (result.psi, result.n, result.n_dropped) == (FIT.evaluate(LATER).psi, 50, 0)
    assert table["labelled"].tolist() == known["rows"].tolist()
    pd.testing.assert_frame_equal(table.loc[:, "events":], known.loc[:, "events":])


def test_weights():
    counts = np.arange(50) % 3
    weighted = FIT.evaluate(LATER, LATER_Y, sample_weight=counts)
    repeated = FIT.evaluate(LATER.repeat(counts), LATER_Y.repeat(counts)).to_frame()
    counted = weighted.to_frame(weights_are_counts=True)
    pd.testing.assert_frame_equal(counted, repeated, check_dtype=False)
    assert weighted.to_frame()["lower"].isna().all()
    assert FIT.evaluate(LATER, sample_weight=counts / 7).psi == pytest.approx(weighted.psi)
    with pytest.raises(ef.NotCertifiable, match="not counts"):
        FIT.evaluate(LATER, LATER_Y, sample_weight=counts / 7).to_frame(weights_are_counts=True)
    for result in (FIT.evaluate(LATER, LATER_Y), FIT.evaluate(LATER, sample_weight=counts)):
        with pytest.raises(ValueError, match="no effect"):
            result.to_frame(weights_are_counts=True)


@pytest.mark.parametrize("container", [np.array, pd.Series, pd.Categorical])
@pytest.mark.parametrize(("other", "event"), [("good", "bad"), (2, 1), (1, 0)])
def test_the_fit_remembers_its_event(other, event, container):
    def strings(y):
        return container([event if label else other for label in y])

    fit = ef.fit_bins(X, strings(Y), cuts=[2], special=[-9], pos_label=event)
    fit = ef.from_dict(through_json(fit.to_dict()))
    result = fit.evaluate(LATER, strings(LATER_Y))
    assert result.positives.tolist() == [4, 10, 0, 15]
    assert f"event={event!r}" in repr(result)
    assert fit.evaluate(LATER, strings(LATER_Y), pos_label=event) == result
    assert fit.evaluate(LATER, np.where(LATER_Y, "yes", "no"), pos_label="yes") == result
    assert fit.evaluate([1], strings([0])).positives.sum() == 0
    assert fit.evaluate([1], strings([1])).positives.sum() == 1
    with pytest.raises(ValueError, match=f"fitted rates are those of {event!r}"):
        fit.evaluate(LATER, strings(LATER_Y), pos_label=other)
    with pytest.raises(ValueError, match="y holds 'poor', but the fitted sample held"):
        fit.evaluate([1], ["poor"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": []}, "x is empty"),
        ({"x": ["a"]}, "x holds strings"),
        ({"x": [1], "pos_label": 1}, "no effect without y"),
        ({"x": [1], "y": [0, 1]}, "length"),
        ({"x": [1, 2], "y": ["bad", "good"]}, "pos_label="),
        ({"x": [1, 2, 3], "y": [0, 1, 2]}, "at most two labels"),
        ({"x": pd.Series([1, 2]), "y": pd.Series([0, 1])[::-1]}, "different pandas indexes"),
    ],
)
def test_what_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        FIT.evaluate(**arguments)


@pytest.mark.unchecked_results
def test_each_bins_limits_cover():
    rng, truth, missed = np.random.default_rng(0), np.array([0.05, 0.4]), np.zeros(2)
    fit = ef.fit_bins([0, 1] * 20, [0, 1] * 20)
    for _ in range(200):
        x = rng.integers(2, size=300)
        table = fit.evaluate(x, rng.random(300) < truth[x]).to_frame(0.2)
        missed += (truth < table["lower"].to_numpy()) | (table["upper"].to_numpy() < truth)
    assert 10 < missed.min() <= missed.max() <= 40


@pytest.mark.parametrize(
    "change", [{"n": 7}, {"labels": ("a",)}, {"negatives": None}, {"positives": np.full(4, 99)}]
)
@pytest.mark.unchecked_results
def test_a_record_that_makes_no_sense_is_refused(change):
    result = FIT.evaluate(LATER, LATER_Y)
    fields = {name: getattr(result, name) for name in result._types}
    with pytest.raises(ValueError, match="damaged"):
        ef.from_dict(through_json(ef.BinEvaluation(**fields | change).to_dict()))
