"""A tree of three or more classes on new rows."""

import pickle

import numpy as np
import pytest
from scipy.stats import binomtest

import erm_fast as ef
from erm_fast import bounds

pd = pytest.importorskip("pandas")
metrics = pytest.importorskip("sklearn.metrics")

rng = np.random.default_rng(0)
X = pd.DataFrame({"age": rng.random(300), "job": rng.choice(["clerk", "cook", "nurse"], 300)})
Y = np.where(X.job == "cook", "mid", np.where(X.age > 0.5, "high", "low"))
Y = np.where(rng.random(300) < 0.2, rng.permutation(Y), Y)
GAPS = X.assign(age=X.age.where(rng.random(300) > 0.1))
COUNTS = rng.integers(4, size=300)


@pytest.mark.parametrize("weights", [None, COUNTS, COUNTS / 7])
@pytest.mark.parametrize(
    ("table", "policy", "depth"), [(X, "raise", 2), (GAPS, "learn", 3), (X, "raise", 0)]
)
def test_it_counts_as_scikit_learn_does(table, policy, depth, weights):
    fit = ef.fit_tree(table[:100], Y[:100], depth=depth, nan_policy=policy)
    result = fit.evaluate(table, pd.Series(Y, dtype="category"), sample_weight=weights)
    expected = metrics.confusion_matrix(Y, fit.predict(table), sample_weight=weights)
    assert result.classes.tolist() == ["high", "low", "mid"]
    assert result.confusion == pytest.approx(expected)
    assert result.empirical_risk == pytest.approx(1 - expected.trace() / expected.sum())
    assert pickle.loads(pickle.dumps(result)) == ef.from_dict(result.to_dict()) == result
    assert result.to_frame().upper.isna().all() == (weights is not None)
    assert ("limits" in result.summary()) == (weights is None)


def test_its_limits_are_exact():
    result = ef.fit_tree(X[:100], Y[:100]).evaluate(X[100:], Y[100:])
    assert result.certificate(0.1).upper == bounds.binomial_upper(result.errors, 200, 0.1)
    frame, counts = result.to_frame(0.1).set_index("measure"), result.confusion
    for measure, rows in ("Sensitivity", counts[1]), ("Positive predictive value", counts[:, 1]):
        exact = binomtest(counts[1, 1], rows.sum())
        found = frame.loc[f"{measure} for 'low'", ["estimate", "lower", "upper"]].tolist()
        assert found == pytest.approx([exact.statistic, *exact.proportion_ci(0.9)])


def test_counted_weights_are_copies():
    fit, rows = ef.fit_tree(X, Y), np.arange(300).repeat(COUNTS)
    counted = fit.evaluate(X, Y, sample_weight=COUNTS).to_frame(weights_are_counts=True)
    pd.testing.assert_frame_equal(counted, fit.evaluate(X.iloc[rows], Y[rows]).to_frame())


def test_clusters_and_dropped_rows():
    fit, clusters, kept = ef.fit_tree(X, Y), np.arange(300) // 6, GAPS.age.notna().to_numpy()
    result = fit.evaluate(GAPS, Y, clusters=clusters, nan_policy="omit")
    rates = pd.Series(fit.predict(X) != Y)[kept].groupby(clusters[kept]).mean()
    assert (result.n_dropped, result.n_clusters) == ((~kept).sum(), 50)
    assert result.certificate().upper == pytest.approx(bounds.betting_upper(rates, 0.05))
    assert result.to_frame().upper.notna().sum() == 1
    with pytest.raises(ef.NotCertifiable, match="clusters"):
        result.intervals()
    with pytest.raises(ValueError, match="missing values"):
        fit.evaluate(GAPS, Y)


def test_a_new_class_is_an_error_and_another_coding_is_refused():
    rows = [[1], [2], [3]]
    words, numbers = ef.fit_tree(rows, ["b", "c", "d"]), ef.fit_tree(rows, [0, 1, 2])
    result = words.evaluate(rows, ["b", "a", "d"])
    assert (result.errors, result.classes.tolist()) == (1, ["a", "b", "c", "d"])
    assert result.confusion[0].tolist() == [0, 0, 1, 0]
    assert numbers.evaluate(rows, [1.0, 1.0, 2.0]).errors == 1
    for fit, y in (words, [0, 1, 2]), (words, ["x", "y", "z"]), (numbers, [1, 2, 3]):
        with pytest.raises(ValueError, match="Give y the tree's labels"):
            fit.evaluate(rows, y)
    with pytest.raises(ValueError, match="differ only in case"):
        words.evaluate(rows, ["B", "c", "d"])
    with pytest.raises(ValueError, match="pos_label has no effect"):
        words.evaluate(rows, ["b", "c", "d"], pos_label="b")


def test_a_missing_label_under_learn_says_what_omit_would_cost():
    with pytest.raises(ValueError, match='To keep "learn", drop them first'):
        ef.fit_tree([[1], [None], [3]], [0, 1, None], nan_policy="learn")
