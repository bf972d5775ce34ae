from functools import partial

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_curve

import erm_fast as ef

from . import baselines, samples

SECTION = "Reporting"


@pytest.mark.parametrize("shape", ["Gaussian", "pure noise"])
@pytest.mark.parametrize("n", [1000, 10**6])
def test_report(race, n, shape):
    x, y = samples.sample(shape, n)
    resamples = ef.report(x, y).bootstrap

    def by_hand():
        """Less than a report: nothing here has guaranteed limits."""
        fpr, tpr, _ = roc_curve(y, x)
        draws = np.random.default_rng(0).integers(
            n, size=(resamples.repeats if resamples else 0, n)
        )
        for rows in draws:
            baselines.sort_each_class(x.take(rows), y.take(rows))
        ks_2samp(x[y], x[~y])
        return abs(tpr - fpr).max()

    rivals = {"roc_curve, ks_2samp and as many resamples": (by_hand, None)}
    work, ours = f"report, {n:,} rows, {shape}", partial(ef.report, x, y)
    race(SECTION, work, ours, rivals, lambda report: 1 - 2 * report.fit.empirical_risk)


def test_bootstrap(race):
    x, y = samples.sample("Gaussian", 1000)

    def loop():
        resamples = np.random.default_rng(0).integers(len(x), size=(2000, len(x)))
        return [baselines.sort_each_class(x.take(rows), y.take(rows)) for rows in resamples]

    def ours():
        return ef.threshold_curve(x, y).bootstrap(objective="error")

    rivals = {"a loop that sorts each class": (loop, 5)}
    race(SECTION, "2,000 resamples of 1,000 rows", ours, rivals, unchecked=rivals)


def test_clustered_report(race):
    x, _ = samples.sample("Gaussian", 1000)
    ids = np.arange(1000) // 10
    y = ids % 5 < 2
    x, members = x + y, np.arange(1000).reshape(100, 10)

    def loop():
        """Each resample's best cut and area, and each shuffle's greatest J."""
        rng, order = np.random.default_rng(0), x.argsort()
        for drawn in rng.integers(100, size=(2000, 100)):
            rows = members[drawn].ravel()
            labels = y[rows][x[rows].argsort()]
            fnr, tnr = labels.cumsum() / labels.sum(), (~labels).cumsum() / (~labels).sum()
            abs(tnr - fnr).argmax(), tnr[labels].mean()
            shuffled = rng.permutation(y[::10])[ids[order]]
            abs(shuffled.cumsum() / 400 - (~shuffled).cumsum() / 600).max()

    rivals = {"a NumPy loop over as many resamples and shuffles": (loop, 5)}
    ours = partial(ef.report, x, y, clusters=ids)
    race(SECTION, "report, 1,000 rows in 100 clusters", ours, rivals, unchecked=rivals)


def test_screening_counts(race):
    rng, y = np.random.default_rng(0), np.arange(200) < 100
    table = rng.poisson(1 + 0.3 * y[:, None], (200, 2000))

    def ours():
        return ef.fit_thresholds(table, y, objective="youden").pvalues(None).min()

    def loop():
        return min(ef.threshold_curve(x, y).pvalue() for x in table.T)

    rivals = {"a loop over threshold_curve": (loop, None)}
    race(SECTION, "Cuts and exact p-values, 200 × 2,000 counts", ours, rivals)


def test_screening(race):
    table, y = samples.markers(200, 20_000)

    def ours():
        found = ef.fit_thresholds(table, y, objective="youden", direction="auto")
        return found.pvalues("holm").min()

    def loop():
        return min(ks_2samp(x[y], x[~y]).pvalue for x in table.T) * table.shape[1]

    race(
        SECTION,
        "Cuts and adjusted p-values, 200 × 20,000",
        ours,
        {"a loop over ks_2samp": (loop, 20)},
    )
