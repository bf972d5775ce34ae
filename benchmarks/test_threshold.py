from functools import partial
from operator import attrgetter

import numpy as np
import pytest

import erm_fast as ef

from . import baselines, samples

errors = attrgetter("errors")
labels = pytest.mark.parametrize("dtype", ["bool", "int64"])
USUAL, BEST, READ = "argsort + cumsum", "sort each class", "one read"


def race_threshold(race, section, shape, n, dtype, targets, **options):
    x, y = samples.sample(shape, n)
    y = y.astype(dtype)
    known = {
        USUAL: baselines.argsort_cumsum,
        BEST: baselines.sort_each_class,
        READ: baselines.read_once,
    }
    rivals = {name: (partial(known[name], x, y), target) for name, target in targets.items()}
    ours = partial(ef.fit_threshold, x, y, direction=">=", **options)  # as the rivals search
    race(section, f"{shape}, {dtype}", ours, rivals, errors, unchecked=[READ])


#: Each size's name, and its target over the best NumPy on Gaussian scores.
SIZES = {
    100: ("100", 1),
    1000: ("1,000", 2),
    10**4: ("1e4", 5),
    10**5: ("1e5", 8),
    10**6: ("1e6", 16),
}


@pytest.mark.parametrize("shape", samples.ORDINARY)
@pytest.mark.parametrize("n", SIZES)
def test_each_size(race, n, shape):
    name, target = SIZES[n]
    targets = {USUAL: None, BEST: target} if shape == "Gaussian" else {BEST: max(target / 2, 1)}
    if (shape, n) == ("pure noise", 10**6):
        targets = {BEST: 12}
    race_threshold(race, f"Threshold, n = {name}", shape, n, "bool", targets)


@pytest.mark.parametrize("n", SIZES)
def test_int64_labels(race, n):
    race_threshold(race, f"Threshold, n = {SIZES[n][0]}", "Gaussian", n, "int64", {BEST: None})


OPTIONS = {
    "Youden": {"objective": "youden"},
    "a cost": {"objective": ef.Cost(fp=1, fn=5)},
    "F1": {"objective": "f1"},
    'direction="auto"': {"direction": "auto"},
}


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("n", SIZES)
def test_objectives(race, n, option):
    x, y = samples.sample("Gaussian", n)
    plain = partial(ef.fit_threshold, x, y, direction=">=")
    ours, curve = partial(plain, **OPTIONS[option]), ef.threshold_curve(x, y)
    tp, fp, fn = curve.tp, curve.fp, curve.fn
    risks = {
        "Youden": (curve.fpr + 1 - curve.tpr) / 2,
        "a cost": (fp + 5 * fn) / n,
        "F1": (fp + fn) / (2 * tp + fp + fn),
    }
    assert ours().empirical_risk == pytest.approx(risks.get(option, (fp + fn) / n).min())
    rivals = {"plain error": (plain, 1 / 1.5)}
    race(f"Threshold, n = {SIZES[n][0]}", f"Gaussian, {option}", ours, rivals, unchecked=rivals)


@labels
@pytest.mark.parametrize("shape", samples.ORDINARY)
def test_ten_million(race, shape, dtype):
    targets = {USUAL: 40, BEST: 10, READ: 1 / 2} if shape == "Gaussian" else {BEST: 10}
    race_threshold(race, "Threshold, n = 1e7", shape, 10**7, dtype, targets)


@labels
def test_one_thread(race, dtype):
    section = "Threshold, n = 1e7, one thread"
    race_threshold(race, section, "Gaussian", 10**7, dtype, {BEST: 6, READ: None}, n_threads=1)


@pytest.mark.parametrize("shape", samples.AWKWARD)
def test_awkward(race, shape):
    section = "Threshold on awkward data, n = 1e6"
    targets = dict.fromkeys([BEST, USUAL], 10 if shape == "few values" else 1)
    race_threshold(race, section, shape, 10**6, "bool", targets)


@pytest.mark.parametrize("n", [10**5, 10**7])
def test_alternating_labels(race, n):
    section = f"Threshold, n = {'1e5' if n == 10**5 else '1e7'}"
    race_threshold(race, section, "alternating labels", n, "bool", {BEST: 1})


SECTION = "Other work on a score, n = 1e6 unless stated"


@labels
def test_weighted(race, dtype):
    x, y = samples.sample("Gaussian", 10**6)
    y, weights = y.astype(dtype), np.random.default_rng(1).random(len(x))
    rivals = {f"weighted {USUAL}": (partial(baselines.argsort_cumsum, x, y, weights), 8)}
    ours = partial(ef.fit_threshold, x, y, direction=">=", sample_weight=weights)
    race(SECTION, f"weighted threshold, {dtype}", ours, rivals, errors)


@labels
def test_a_thousand_thresholds(race, dtype):
    x, y = samples.sample("Gaussian", 10**6)
    arguments = x, y.astype(dtype), np.linspace(-3, 4, 1000)
    rivals = {BEST: (partial(baselines.threshold_errors, *arguments), 2)}
    race(
        SECTION,
        f"1,000 thresholds, {dtype}",
        partial(ef.count_threshold_errors, *arguments),
        rivals,
    )


def test_curve(race):
    from sklearn.metrics import roc_curve

    x, y = samples.sample("Gaussian", 10**6)
    rivals = {"roc_curve": (lambda: roc_curve(y, x, drop_intermediate=False)[1][1:], 4)}
    race(SECTION, "threshold_curve", partial(ef.threshold_curve, x, y), rivals, attrgetter("tpr"))


def test_a_long_curve(race):
    x, y = samples.sample("Gaussian", 10**7)
    rivals = {"np.sort": (lambda: np.sort(x)[::-1], 1 / 2.5)}
    ours = partial(ef.threshold_curve, x, y)
    race(SECTION, "threshold_curve, n = 1e7", ours, rivals, attrgetter("thresholds"))


def test_predict(race):
    x, y = samples.sample("Gaussian", 10**7)
    fit = ef.fit_threshold(x, y)
    rivals = {"x >= t": (lambda: x >= fit.threshold, 1 / 1.2)}
    race(SECTION, "predict, n = 1e7", partial(fit.predict, x), rivals)


def test_guaranteed_fpr(race):
    x, y = samples.sample("Gaussian", 10**7)
    allowed = ef.bounds.allowed_errors(np.sum(~y), 0.01, 0.05)
    rivals = {"np.partition": (lambda: baselines.partition(x, ~y, -1 - allowed), 2)}
    ours = partial(ef.control_threshold, x, y, max_fpr=0.01)
    race(SECTION, "guaranteed FPR, n = 1e7", ours, rivals, attrgetter("neighbor"))


def test_guaranteed_recall(race):
    x, y = samples.sample("Gaussian", 10**7)
    allowed = ef.bounds.allowed_errors(np.sum(y), 0.01, 0.05)
    rivals = {"np.partition": (partial(baselines.partition, x, y, allowed), 2)}
    ours = partial(ef.control_threshold, x, y, min_recall=0.99)
    race(SECTION, "guaranteed recall, n = 1e7", ours, rivals, attrgetter("threshold"))


def test_segments(race):
    x, y = samples.sample("Gaussian", 10**6)
    rivals = {"NumPy dynamic programme": (partial(baselines.segment_programme, x, y, 32), 5)}
    ours = partial(ef.segment_path, x, y)
    race(SECTION, "segment_path, 32 cuts", ours, rivals, lambda path: list(map(errors, path)))


@pytest.mark.parametrize("order", "CF")
def test_stump(race, order):
    from sklearn.tree import DecisionTreeClassifier

    rng = np.random.default_rng(0)
    y = rng.random(10**6) < 0.5
    table = np.asarray(
        rng.normal(size=(10**6, 20)) + np.outer(y, np.linspace(0, 1, 20)), order=order
    )

    def by_numpy():
        return min(baselines.sort_each_class(x, labels) for x in table.T for labels in (y, ~y))

    # A tree minimises Gini impurity, so its split is another one.
    tree = "DecisionTreeClassifier(max_depth=1)"
    rivals = {
        tree: (lambda: DecisionTreeClassifier(max_depth=1).fit(table, y), 40),
        BEST: (by_numpy, None),
    }
    race(
        SECTION,
        f"stump, 20 columns, {order} order",
        partial(ef.fit_stump, table, y),
        rivals,
        errors,
        [tree],
    )
