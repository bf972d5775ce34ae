"""Selection and evaluation on rows that come in clusters."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import erm_fast as ef
from erm_fast import _kernels, bounds
from erm_fast._risk import clusters as scoring
from tests.helpers import words


def means_by_cluster(losses, clusters, weights=None):
    """Of shape (K, clusters)."""
    weights = np.ones(len(clusters)) if weights is None else weights
    masks = [(clusters == c) & (weights > 0) for c in np.unique(clusters[weights > 0])]
    return np.array([np.average(losses[:, m], axis=1, weights=weights[m]) for m in masks]).T


def assert_matches(fit, means, loss_range=(0, 1)):
    risks = means.mean(axis=1)
    best = np.flatnonzero(risks <= risks.min() + 1e-13)[0]
    assert (fit.index, fit.n_clusters, fit.errors) == (best, means.shape[1], None)
    np.testing.assert_allclose(fit.risks, risks, atol=1e-13)
    unit = (means - loss_range[0]) / np.ptp(loss_range)
    np.testing.assert_allclose(fit._variances, unit.var(axis=1), atol=1e-13)
    certificate = fit.certificate(weights_are_counts=fit._total_weight is not None)
    upper = bounds.betting_upper(means[best], 0.05, size=len(means), loss_range=loss_range)
    assert (certificate.upper, certificate.n) == (pytest.approx(upper), means.shape[1])
    if fit.wins is not None:
        gaps = means - means[best]
        assert fit.wins.tolist() == (gaps < -1e-13).sum(axis=1).tolist()
        assert fit.losses.tolist() == (gaps > 1e-13).sum(axis=1).tolist()


def sample(seed=0, size=5, n=120, count=12):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, n)
    predictions = np.where(rng.random((size, n)) < 0.3, 1 - y, y)
    return y, predictions, (rng.random(n) ** 2 * count).astype(int)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda p: p.repeat(2, axis=1)[:, ::2],
    "reversed": lambda p: np.asfortranarray(p[:, ::-1])[:, ::-1],
    "part of F": lambda p: np.asfortranarray(np.vstack([p, p]))[: len(p)],
    "frame": lambda p: pd.DataFrame(p.T),
    "dict": lambda p: dict(enumerate(p)),
}


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    size=st.sampled_from([1, 2, 9, 63, 64, 65, 130]),
    n=st.sampled_from([1, 2, 33, 700, 4200]),
    count=st.sampled_from([1, 3, 40]),
    dtype=st.sampled_from(["?", "i1", "u1", "i2", ">i4", "i8", "f4"]),
    layout=st.sampled_from(sorted(LAYOUTS)),
)
def test_errors_match_brute_force(cpu_path, seed, size, n, count, dtype, layout):
    y, predictions, clusters = sample(seed, size, n, count)
    guesses = LAYOUTS[layout](predictions.astype(dtype.strip(">") if layout == "frame" else dtype))
    fit = ef.select_best(y, guesses, clusters=clusters, paired=True)
    assert_matches(fit, means_by_cluster(predictions != y, clusters))


@pytest.mark.parametrize("size", [2, 300, 1024, 1100, 2049])
@pytest.mark.parametrize("each", [False, True])
def test_adjacent_hypotheses_are_counted_in_place(cpu_path, size, each):
    rng = np.random.default_rng(size)
    clusters = rng.permutation(np.arange(6).repeat([1, 3, 3, 20, 255, 300]))
    y, table = rng.integers(3, size=582, dtype="i1"), rng.integers(3, size=(582, size), dtype="i1")
    rates = np.array([(table != y[:, None])[clusters == c].mean(0) for c in range(6)]).T
    found = _kernels.ClusteredRows(clusters, 6).count_errors([table.T], y, each)
    np.testing.assert_allclose(found, rates if each else [rates.sum(1), (rates**2).sum(1)])
    fit = ef.select_best(y, table.T, clusters=clusters)
    np.testing.assert_allclose(fit.risks, rates.mean(1))


def test_no_count_overflows(cpu_path):
    for size, count in (255, 66_000), (256, 3), (70_000, 2):
        rows = _kernels.ClusteredRows(np.arange(count, dtype=np.int32).repeat(size), count)
        wrong = np.ones((1, size * count), bool)
        assert rows.count_errors([wrong], ~wrong[0], False).tolist() == [[count], [count]]
        across = np.ones((size * count, 2), bool).T
        assert rows.count_errors([across], ~wrong[0], False).tolist() == [[count] * 2] * 2


def test_a_bool_is_true_whatever_its_byte(cpu_path):
    odd = np.array([[2, 0, 255, 1]], np.uint8).view(bool)
    fit = ef.select_best(np.array([1, 0, 4, 0], np.uint8).view(bool), odd, clusters=[0, 0, 0, 1])
    assert fit.empirical_risk == 0.5


@given(st.integers(0, 2**32), st.booleans(), st.sampled_from(sorted(LAYOUTS)))
def test_bounded_losses_and_weights_match_brute_force(seed, weighted, layout):
    rng = np.random.default_rng(seed)
    losses, clusters = rng.integers(-4, 12, (11, 60)) / 4, rng.integers(0, 25, 60)
    weights = rng.integers(0, 3, 60) if weighted else None
    options = {"clusters": clusters, "sample_weight": weights, "paired": True}
    fit = ef.select_best(losses=LAYOUTS[layout](losses), loss_range=(-1, 3), **options)
    assert_matches(fit, means_by_cluster(losses, clusters, weights), (-1, 3))
    fit = ef.select_best(losses=losses > 1, **options)
    assert_matches(fit, means_by_cluster(losses > 1, clusters, weights))


def test_batches_threads_and_row_order_change_nothing(monkeypatch):
    y, predictions, clusters = sample(size=150)
    whole = ef.select_best(y, predictions, clusters=clusters, paired=True)
    monkeypatch.setattr(scoring, "_JOB", 1)
    monkeypatch.setattr(scoring, "_MAX_MEANS", 100)
    monkeypatch.setattr(scoring.threads, "thread_count", lambda n_threads, work: 2)
    rows = np.random.default_rng(0).permutation(len(y))
    assert (
        ef.select_best(y[rows], predictions[:, rows], clusters=clusters[rows], paired=True) == whole
    )


def test_text_labels_and_clusters_of_two_columns():
    y, predictions, clusters = sample()
    strings = np.array(["no", "yes"])
    keys = pd.DataFrame({"book": [f"b{c // 4}" for c in clusters], "page": clusters % 4})
    for guesses in strings[predictions], pd.DataFrame(strings[predictions].T):
        fit = ef.select_best(strings[y], guesses, clusters=keys, paired=True)
        assert_matches(fit, means_by_cluster(predictions != y, clusters))


@pytest.mark.parametrize("dtype", ["float64", "Int8"])
def test_missing_values_are_refused_dropped_or_wrong(dtype):
    y, predictions, clusters = sample()
    holed = np.where((clusters == 3) & (np.arange(5) == 2)[:, None], np.nan, predictions)
    frame, labels = pd.DataFrame(holed.T).astype(dtype), np.where(clusters == 5, np.nan, clusters)
    with pytest.raises(ValueError, match=r"predictions has \d+ missing"):
        ef.select_best(y, frame, clusters=clusters)
    with pytest.raises(ValueError, match=r"clusters has \d+ missing"):
        ef.select_best(y, predictions, clusters=labels)
    fit = ef.select_best(y, frame, clusters=labels, nan_policy="omit", paired=True)
    kept = (clusters != 3) & (clusters != 5)
    assert_matches(fit, means_by_cluster(holed != y, clusters, kept))
    assert (fit.n, fit.n_dropped) == (kept.sum(), (~kept).sum())
    fit = ef.select_best(y, frame, clusters=labels, nan_policy="omit", missing="wrong")
    assert_matches(fit, means_by_cluster(holed != y, clusters, clusters != 5))


def test_what_is_refused_without_clusters_is_refused_with_them():
    y, predictions, clusters = sample()
    for labels, guesses in (y, predictions * 0.9), (y, 2 * predictions - 1), (y + 1, predictions):
        with pytest.raises(ValueError, match="predictions") as plain:
            ef.select_best(labels, guesses)
        with pytest.raises(ValueError, match="predictions") as clustered:
            ef.select_best(labels, guesses, clusters=clusters)
        assert str(clustered.value) == str(plain.value)
    with pytest.raises(ValueError, match="loss_range"):
        ef.select_best(losses=2 * predictions, loss_range=(0, 1), clusters=clusters)


def test_the_choice_and_the_sentence_are_about_the_mean_over_clusters():
    losses = {"long": [0, 0, 0, 0, 1, 1], "short": [1, 1, 1, 0, 0, 0]}
    assert ef.select_best(losses=losses).name == "long"
    fit = ef.select_best(losses=losses, clusters=list("aaaabc"))
    assert repr(fit) == "SelectionFit('short' of 2, empirical_risk=0.25, n=6 in 3 clusters)"
    sentence = str(fit.certificate())
    assert "true mean over clusters of each cluster's error rate" in sentence
    assert "the 3 clusters are independent" in sentence
    assert fit.certificate(method="hoeffding").n == 3
    with pytest.raises(ValueError, match="method"):
        fit.certificate(method="binomial")
    with pytest.raises(ValueError, match="different objectives"):
        ef.srm([fit, ef.select_best(losses=losses)])


def test_an_unbounded_loss_is_compared_but_not_certified():
    y, predictions, clusters = sample()
    fit = ef.select_best(y, 3 * predictions, loss="squared", clusters=clusters, paired=True)
    expected = means_by_cluster((3 * predictions - y) ** 2, clusters).mean(axis=1)
    np.testing.assert_allclose(fit.risks, expected)
    for statement in fit.certificate, fit.contenders:
        with pytest.raises(ef.NotCertifiable, match="loss_range"):
            statement()


def passages(rng, risks, count=50, size=20):
    """Each prompt's error rate varies by passage, about its own true risk."""
    risks = np.asarray(risks)[:, None]
    rates = rng.beta(risks, 1 - risks, (len(risks), count))
    return rng.random((len(risks), count * size)) < rates.repeat(size, axis=1)


PASSAGES = np.arange(50).repeat(20)


def test_clustered_statements_hold_their_level_where_the_others_fail():
    rng, misses = np.random.default_rng(0), []
    for _ in range(60):
        wrong = passages(rng, [0.3] * 10)
        for clusters in None, PASSAGES:
            fit = ef.select_best(losses=wrong, clusters=clusters)
            paired = ef.select_best(losses=wrong, clusters=clusters, paired=True)
            left_out = [0 not in found.contenders() for found in (fit, paired)]
            misses.append([fit.certificate().upper < 0.3, *left_out])
    as_rows, as_clusters = np.reshape(misses, (-1, 2, 3)).mean(axis=0)
    assert (as_rows > 0.15).all()
    assert (as_clusters <= 0.05).all()


@pytest.mark.parametrize("paired", [False, True])
def test_a_clearly_worse_hypothesis_is_ruled_out(paired):
    wrong = passages(np.random.default_rng(0), [0.1, 0.1, 0.8])
    fit = ef.select_best(losses=wrong, clusters=PASSAGES, paired=paired)
    assert fit.contenders().tolist() == [0, 1]
    assert fit.to_frame().standing[2] == "worse"
    fit = ef.select_best(losses=wrong, clusters=PASSAGES, prior=[0.5, 0.5, 0])
    assert fit.contenders().tolist() == [0, 1, 2]


def test_the_paired_evidence_is_a_bet_on_the_clusters_means():
    wrong = passages(np.random.default_rng(0), [0.2, 0.4])
    means = means_by_cluster(wrong, PASSAGES)
    logs = [np.log1p(bet * (means[1] - means[0])).sum() for bet in [0.7]]
    fit = ef.select_best(losses=wrong, clusters=PASSAGES, paired=True)
    assert fit._log_evidence[1] == pytest.approx(special.logsumexp(logs))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("direction", [">=", ">", "<=", "<"])
def test_evaluate_matches_brute_force(direction, weighted):
    rng = np.random.default_rng(0)
    x, y, clusters = (
        rng.integers(0, 5, 200).astype(float),
        rng.random(200) < 0.5,
        rng.integers(0, 40, 200),
    )
    x[clusters == 7] = np.nan
    weights = rng.integers(0, 3, 200) if weighted else None
    options = {
        "threshold": 2,
        "direction": direction,
        "sample_weight": weights,
        "nan_policy": "omit",
    }
    result = ef.evaluate(x, y, clusters=np.where(clusters == 9, np.nan, clusters), **options)
    flagged = {">=": x >= 2, ">": x > 2, "<=": x <= 2, "<": x < 2}[direction]
    used = (clusters != 7) * (clusters != 9) * (weights if weighted else 1)
    (means,) = means_by_cluster((flagged != y)[None], clusters, used)
    assert (result.n_clusters, result.errors) == (len(means), used @ (flagged != y))
    assert result.empirical_risk == pytest.approx(means.mean())
    upper = result.certificate(weights_are_counts=weighted).upper
    assert upper == pytest.approx(bounds.betting_upper(means, 0.05))


@pytest.mark.parametrize("learner", [ef.fit_stump, ef.fit_tree, ef.fit_box, ef.fit_memorizer])
def test_a_classifier_is_evaluated_by_cluster(learner):
    rng = np.random.default_rng(0)
    X, clusters = rng.integers(0, 6, (300, 2)), rng.integers(0, 30, 300).astype(str)
    y = np.where(X[:, 0] + rng.normal(size=300) > 3, "ill", "well")
    fit = learner(
        X, y, **({"default": "well"} if learner is ef.fit_memorizer else {"pos_label": "ill"})
    )
    result = fit.evaluate(X, y, clusters=clusters, pos_label="ill")
    (means,) = means_by_cluster((fit.predict(X) != y)[None], clusters)
    assert result.certificate().upper == pytest.approx(bounds.betting_upper(means, 0.05))
    assert result.tp == fit.evaluate(X, y, pos_label="ill").tp


def test_an_evaluation_leaves_out_what_needs_independent_rows():
    result = ef.evaluate([1, 2, 3, 4], [0, 1, 0, 1], threshold=2, clusters=list("aaab"))
    assert repr(result) == "Evaluation(x >= 2, errors=1, n=4 in 2 clusters)"
    with pytest.raises(ef.NotCertifiable, match="independent rows"):
        result.intervals()
    with pytest.raises(ValueError, match="method"):
        result.certificate(method="binomial")
    summary = words(result.summary())
    assert "mean over clusters of each cluster's error rate" in summary
    assert ", limits" not in summary
    assert "Clopper" not in summary
    limited = result.to_frame().dropna()
    assert limited.measure.tolist() == ["Mean error rate of a cluster"]
    assert limited.estimate.item() == pytest.approx(1 / 6)


def test_a_clustered_evaluation_holds_its_level_where_the_other_fails():
    rng, misses = np.random.default_rng(0), []
    for _ in range(100):
        (wrong,) = passages(rng, [0.3])
        for clusters in None, PASSAGES:
            result = ef.evaluate(np.ones(1000), ~wrong, threshold=0, clusters=clusters)
            misses.append(result.certificate().upper < 0.3)
    as_rows, as_clusters = np.reshape(misses, (-1, 2)).mean(axis=0)
    assert as_clusters <= 0.05 < 0.15 < as_rows


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_an_evaluations_frame_holds_its_intervals(prevalence):
    y, (x, *_), _ = sample()
    result = ef.evaluate(x, y, threshold=1)
    frame = result.to_frame(prevalence=prevalence)
    expected = [tuple(span) for span in result.intervals(prevalence=prevalence).values()]
    expected += [(result.empirical_risk, 0, result.certificate().upper)]
    np.testing.assert_allclose(frame[["estimate", "lower", "upper"]][:9], expected)
    assert frame.estimate[9:].tolist() == [result.tp, result.fp, result.fn, result.tn]
    weighted = ef.evaluate(x, y, threshold=1, sample_weight=np.full(len(y), 0.5))
    for bare in (
        weighted.to_frame(prevalence=prevalence),
        result.to_frame(None, prevalence=prevalence),
    ):
        assert bare.upper.isna().all()
        np.testing.assert_allclose(bare.estimate[:9], frame.estimate[:9])


def test_dask_refuses_clusters_by_name():
    y, (x, *_), clusters = sample()
    da = pytest.importorskip("dask.array")
    x, y = da.from_array(x), da.from_array(y)
    with pytest.raises(TypeError, match="clusters= does not stream"):
        ef.select_best(y, x[None], clusters=clusters)
    with pytest.raises(TypeError, match="clusters= does not stream"):
        ef.evaluate(x, y, threshold=1, clusters=clusters)


def test_the_kernel_refuses_unsound_arguments():
    rows, flags = _kernels.ClusteredRows([0, -1, 1], 2), np.zeros((1, 3), bool)
    for call in (
        lambda: _kernels.ClusteredRows([0, 2], 2),
        lambda: _kernels.ClusteredRows([0, 0], 2),
        lambda: rows.count_errors([flags[:, :2]], flags[0], False),
        lambda: rows.count_errors([flags], flags[0, :2], False),
        lambda: rows.add_losses(np.ones((1, 1)), np.int64([1]), np.zeros((1, 2))),
        lambda: rows.add_losses(np.ones((1, 1)), np.int64([0]), np.zeros((1, 1))),
        lambda: _kernels.spread_on_grid(np.array([np.nan]), None, 4),
    ):
        with pytest.raises(ValueError, match=r"range|empty|wrong|match|no cluster"):
            call()
