"""Certificates and guarantees against a known truth. Each may fail at most δ of the time."""

import contextlib
from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

import erm_fast as ef
from erm_fast import bounds, simulate

# A large δ makes failures common enough to count.
pytestmark = pytest.mark.unchecked_results
DELTA, REPEATS = 0.2, 300
TRUTHS = {
    "noise": simulate.Steps([0.5]),
    "tied noise": simulate.Steps([0.5], levels=5),
    "ties": simulate.Steps([0.05, 0.4, 0.97], [0.4, 0.6], levels=12),
    "gaussians": simulate.TwoGaussians(3, prevalence=0.3),
}


def assert_rare(failures, trials=REPEATS):
    assert failures <= binom.ppf(0.999, trials, DELTA)


def misses(experiment):
    assert not np.isnan(experiment.upper).any()
    return round((1 - experiment.coverage[0]) * experiment.upper.shape[1])


threshold = ef.fit_threshold
LEARNERS = {
    "error": threshold,
    "midpoint": partial(threshold, midpoint=True),
    "balanced": partial(threshold, objective="balanced"),
    "cost": partial(threshold, objective=ef.Cost(fp=1, fn=4)),
    "f2": partial(threshold, objective=ef.FBeta(2)),
    "grid from the data": lambda x, y: ef.fit_grid(x, y, x),
    "segments": partial(ef.fit_segments, max_cuts=3),
    "srm": lambda x, y: ef.srm(ef.segment_path(x, y, max_cuts=3), delta=DELTA),
}


@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
def test_default_certificates(truth, learner):
    assert_rare(misses(simulate.run(truth, learner, [150], repeats=REPEATS, delta=DELTA)))


def test_the_naive_interval_fails_on_the_same_data():
    found = simulate.run(TRUTHS["noise"], threshold, [150], repeats=REPEATS, delta=DELTA)
    naive = bounds.binomial_upper(np.rint(found.training_risk * 150), 150, DELTA)
    assert np.mean(found.true_risk > naive) > 0.9


def test_the_line_bound_has_no_slack_to_hide_in():
    rng, n, trials = np.random.default_rng(0), 40, 20_000
    # Errors form an arc through one of two points of a circle of uniform rows.
    gaps = np.sort(rng.random((trials, n))) - np.arange(n) / n
    kuiper = gaps.max(axis=1) - gaps.min(axis=1) + 1 / n
    rate = np.mean(kuiper > bounds.threshold_epsilon(n, DELTA))
    assert 0.6 * DELTA < rate <= DELTA


def test_stumps_on_noise():
    rng = np.random.default_rng(1)
    fits = (ef.fit_stump(rng.random((80, 30)), rng.random(80) < 0.5) for _ in range(REPEATS))
    assert_rare(sum(fit.certificate(DELTA).upper < 0.5 for fit in fits))


@pytest.mark.parametrize("method", ["auto", "hoeffding", "kl", "bentkus", "bernstein"])
def test_the_best_of_equal_models(method):
    found = simulate.run(
        simulate.EqualModels(200),
        lambda predictions, y: ef.select_best(y, predictions),
        [200],
        repeats=REPEATS,
        delta=DELTA,
        method=method,
    )
    assert_rare(misses(found))


def test_bounded_losses_and_contenders():
    rng, means = np.random.default_rng(2), np.linspace(0.3, 0.4, 50)
    too_low = lost = 0
    for _ in range(100):
        h = rng.beta(means[:, None] / 2, (1 - means[:, None]) / 2, (50, 200))
        fit = ef.select_best(np.zeros(200), h, loss=ef.losses.absolute, loss_range=(0, 1))
        bare = ef.finite_class(fit.empirical_risk, 200, size=50)
        too_low += min(f.certificate(DELTA).upper for f in (fit, bare)) < means[fit.index]
        lost += 0 not in fit.contenders(DELTA)
    assert_rare(too_low, 100)
    assert_rare(lost, 100)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_tightest_box(noise):
    truth = simulate.NoisyBox([0.1, 0.1], [0.9, 0.8], noise)
    found = simulate.run(
        truth, partial(ef.fit_box, tightest=True), [60], repeats=REPEATS, delta=DELTA
    )
    assert np.isfinite(found.upper).mean() > 0.3
    assert_rare((found.true_risk > found.upper).sum())


def test_counts_as_weights_certify_like_the_rows_they_stand_for():
    x, y = TRUTHS["ties"].sample(500)
    (values, labels), counts = np.unique([x, y], axis=1, return_counts=True)
    for learner in (LEARNERS[name] for name in ("error", "balanced", "cost", "f2", "segments")):
        fit = learner(values, labels, sample_weight=counts)
        assert fit.certificate(weights_are_counts=True) == learner(x, y).certificate()
        with pytest.raises(ef.NotCertifiable, match="weights_are_counts=True"):
            fit.certificate()
        with pytest.raises(ef.NotCertifiable, match="not counts"):
            learner(values, labels, sample_weight=counts / 2).certificate(weights_are_counts=True)


def test_roc_bands():
    truth, failures = TRUTHS["gaussians"], 0
    for seed in range(REPEATS):
        curve = ef.threshold_curve(*truth.sample(150, seed))
        below = truth._below(curve.thresholds) / [[0.7], [0.3]]
        gaps = abs(1 - below - [curve.fpr, curve.tpr]).max(axis=1)
        failures += (gaps > curve.band(DELTA)).any()
    assert_rare(failures)


@pytest.mark.parametrize("levels", [None, 6, 250])
@pytest.mark.parametrize("direction", [">=", "<="])
@pytest.mark.parametrize(
    ("target", "value"),
    [("max_fpr", 0.1), ("min_recall", 0.9), ("min_precision", 0.8), ("max_flag_rate", 0.3)],
)
def test_guarantees(levels, direction, target, value):
    rates = [0.1, 0.6, 0.78, 0.95][:: 1 if direction == ">=" else -1]
    truth, broken, certified = simulate.Steps(rates, [0.25, 0.5, 0.75], levels=levels), 0, 0
    for seed in range(REPEATS):
        x, y = truth.sample(300, seed)
        scores = x if levels is None else np.rint(x * levels).astype(np.uint8)
        try:
            fit = ef.control_threshold(
                scores, y, delta=DELTA, direction=direction, **{target: value}
            )
        except ef.NotCertifiable:
            continue
        certified += 1
        if levels is None:
            tp, fp, fn, tn = truth.confusion(fit)
        else:
            flagged = fit.predict(np.arange(levels, dtype=np.uint8)) == 1
            neg, pos = np.diff(truth._below(np.arange(levels + 1) / levels))
            tp, fp, fn, tn = (m[side].sum() for side in (flagged, ~flagged) for m in (pos, neg))
        if target == "max_fpr":
            broken += fp / (fp + tn) > value
        elif target == "max_flag_rate":
            broken += tp + fp > value
        else:
            broken += tp / (tp + (fn if target == "min_recall" else fp)) < value
    assert certified > REPEATS / 2
    assert_rare(broken)


def test_precision_is_seldom_certified_when_no_threshold_has_it():
    truth, certified = simulate.Steps([0.795]), 0
    for seed in range(REPEATS):
        try:
            ef.control_threshold(*truth.sample(400, seed), min_precision=0.8, delta=DELTA)
            certified += 1
        except ef.NotCertifiable:
            pass
    assert_rare(certified)


#: The mean loss at each level of score, from the top, against a limit of 0.2.
RISKS = {
    "just too high": [0.2001],
    "just too high, in three levels": [0.2001] * 3,
    "a good top": [0.02, 0.02, 0.57, 0.201, 0.2, 0.2],
    "a bad top": [0.21, 0.0, 0.0, 0.6, 0.2],
}


def loses_too_much(means, cut):
    """Whether the scores up to `cut`, of which level k takes up [k, k + 1], lose over 0.2."""
    shares = np.clip(cut - np.arange(len(means)), 0, 1)
    return shares @ means > 0.2 * shares.sum()


@pytest.mark.parametrize("means", RISKS.values(), ids=RISKS)
@pytest.mark.parametrize("kind", ["tied", "continuous", "candidates", "bounded"])
def test_the_mean_loss_among_accepted_rows(means, kind):
    rng, means, broken, certified = np.random.default_rng(3), np.array(means), 0, 0
    options = {
        "candidates": {"candidates": [0, 1, 2.5]},
        "bounded": {"loss_range": (-0.5, 0.75)},
    }.get(kind, {})
    for _ in range(REPEATS):
        doubt = rng.random(400) * len(means)
        chances = means[doubt.astype(int)]
        losses = rng.random(400) < chances
        if kind == "bounded":  # the two ends of the range are the hardest case
            losses = np.where(rng.random(400) < (chances + 0.5) / 1.25, 0.75, -0.5)
        scores = doubt if kind == "continuous" else np.floor(doubt)
        try:
            rule = ef.control_risk(
                scores, losses, max_risk=0.2, direction="<=", delta=DELTA, **options
            )
        except ef.NotCertifiable:
            continue
        certified += 1
        cut = rule.threshold if kind == "continuous" else np.floor(rule.threshold) + 1
        broken += loses_too_much(means, cut)
    assert certified > REPEATS / 10 or means.min() > 0.2
    assert_rare(broken)


@pytest.mark.parametrize("n", [120, 200, 333])
def test_delta_is_kept_exactly_on_one_level(n):
    """Here the count of losses is the whole sample, so its chances can be added up."""
    chance = 0
    for k in range(n // 10, n // 4):
        with contextlib.suppress(ef.NotCertifiable):
            ef.control_risk(np.zeros(n), np.arange(n) < k, max_risk=0.2, delta=DELTA)
            chance += binom.pmf(k, n, 0.2)
    assert DELTA / 3 < chance + binom.cdf(n // 10 - 1, n, 0.2) <= DELTA


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("prior", [None, [0.05, 0.5, *[0.05] * 8]])
def test_paired_contenders_keep_a_truly_best_model(bounded, prior):
    rng, lost, found_worse = np.random.default_rng(4), 0, 0
    for _ in range(REPEATS):
        # All err on the same hard rows. The first nine are equally good on the rest.
        wrong = (rng.random((10, 300)) < np.c_[[0.1] * 9 + [0.25]]) | (rng.random(300) < 0.3)
        options = {"losses": wrong, "prior": prior, "loss_range": (0, 1) if bounded else None}
        kept = ef.select_best(paired=True, **options).contenders(DELTA)
        lost += 0 not in kept
        found_worse += 9 not in kept
    assert_rare(lost)
    assert found_worse > REPEATS / 2


def test_a_cut_read_off_the_sample_breaks_its_limit_often():
    truth = TRUTHS["gaussians"]
    fits = (
        ef.control_threshold(*truth.sample(300, s), max_fpr=0.1, delta=None) for s in range(200)
    )
    assert np.mean([truth.confusion(fit)[1] / 0.7 > 0.1 for fit in fits]) > DELTA


def noise(rng, *shape):
    """Columns, and labels that no rule predicts: its error and balanced error are a half."""
    return rng.random(shape), rng.random(shape[0]) < 0.5


def covers_a_half(fit):
    certificate = fit.certificate(DELTA)
    return certificate.lower <= 0.5 <= certificate.upper


@pytest.mark.parametrize("objective", ["error", "youden"])
def test_the_best_entry_of_a_table(objective):
    rng, failures = np.random.default_rng(0), np.zeros(4, int)
    for _ in range(60):
        X, y = noise(rng, 100, 300)
        table = ef.fit_thresholds(X, y, objective=objective)
        best = table.empirical_risk.argmin()
        alone = ef.fit_threshold(X[:, best], y, objective=objective)
        groups = ef.fit_thresholds(
            X.T.ravel(), np.tile(y, 300), groups=np.repeat(range(300), 100), objective=objective
        )
        chosen = table[best], groups[groups.empirical_risk.argmin()], alone
        held = 0 in table[best].intervals(DELTA)["youden"], *map(covers_a_half, chosen)
        failures += np.logical_not(held)
    assert_rare(failures[:3].max(), 60)
    assert failures[3] > 45


@pytest.mark.parametrize("split_delta", [True, False])
def test_the_winner_of_srm(split_delta):
    rng, failures = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(60):
        fits = [ef.select_best(losses=[wrong]) for wrong in rng.random((20, 200)) < 0.5]
        result = ef.srm(fits, delta=DELTA, split_delta=split_delta)
        failures += [not covers_a_half(fit) for fit in (result.fit, fits[result.index])]
    assert_rare(failures[0], 60)
    assert failures[1] > binom.ppf(0.999, 60, DELTA)


def test_a_direction_chosen_from_the_data():
    rng, failures = np.random.default_rng(0), np.zeros(5, int)
    for _ in range(REPEATS):
        x, y = noise(rng, 120)
        youden = ef.fit_threshold(x, y, objective="youden")
        grid = ef.fit_grid(x, y, [0.5]).certificate(DELTA, method="binomial")
        # One group is nearly the whole sample, so the pooled direction is nearly its own choice.
        table = ef.fit_thresholds(x, y, groups=np.arange(120) < 2, objective="youden")
        held = (
            covers_a_half(ef.fit_threshold(x, y)),
            covers_a_half(youden),
            0 in youden.intervals(DELTA)["youden"],
            grid.upper >= 0.5,
            table.pvalues(None)[0] > DELTA,
        )
        failures += np.logical_not(held)
    assert_rare(failures.max())
