"""Other packages on the same work."""

import timeit
import warnings
from functools import partial
from statistics import NormalDist

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import erm_fast as ef
from erm_fast.estimators import ExactThresholdClassifier

from .report import best_time, duration, named, table


def scored_sample(n, prevalence, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < prevalence).astype(int)
    return rng.normal(size=(n, 1)) + 2.5 * y[:, None], y


def costs():
    model = LogisticRegression().fit(*scored_sample(200_000, 0.002, 0))

    def cost(y, predicted):
        return np.sum(predicted > y) + 500 * np.sum(predicted < y)

    tuned = partial(
        TunedThresholdClassifierCV,
        model,
        scoring=make_scorer(cost, greater_is_better=False),
        cv="prefit",
        refit=False,
    )
    rivals = {
        "`ExactThresholdClassifier`": ExactThresholdClassifier(
            model, objective=ef.Cost(fp=1, fn=500), cv="prefit"
        ),
        "`TunedThresholdClassifierCV`, 100 thresholds (default)": tuned(),
        "`TunedThresholdClassifierCV`, 1,000 thresholds": tuned(thresholds=1000),
    }
    cut_on, fresh = scored_sample(200_000, 0.002, 1), scored_sample(2_000_000, 0.002, 2)
    rows = []
    for name, rival in rivals.items():
        seconds = best_time(partial(rival.fit, *cut_on))
        means = [f"{cost(y, rival.predict(x)) / len(y):.4f}" for x, y in (cut_on, fresh)]
        rows.append([name, *means, duration(seconds)])
    return table(["Method", "Mean cost, sample", "Mean cost, fresh rows", "Time"], rows)


def by_mapie(metric, target, method, grid, scores, y):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda column: np.hstack([1 - column, column]),
        metric,
        target,
        confidence_level=0.95,
        list_predict_params=grid,
        fwer_method=method,
    )
    with warnings.catch_warnings(action="ignore"):
        return controller.calibrate(scores[:, None], y).best_predict_param


def guarantees():
    normal = NormalDist()
    # Scores are Φ(x - 2.5), which spreads the useful thresholds over the whole grid.
    to_score = np.vectorize(lambda x: normal.cdf(x - 2.5))
    rivals = {
        "`control_threshold`": lambda s, y: ef.control_threshold(s, y, max_fpr=0.01).threshold
    }
    for method in ("bonferroni_holm", "fixed_sequence"):
        for points in (100, 1000):
            grid = np.arange(points) / points
            rivals[named("mapie", f"{method}, {points:,} thresholds")] = partial(
                by_mapie, "fpr", 0.01, method, grid
            )
    draws = [scored_sample(5000, 0.3, seed) for seed in range(300)]
    draws = [(to_score(x[:, 0]), y) for x, y in draws]
    rows = []
    for name, rival in rivals.items():
        started = timeit.default_timer()
        found = [rival(*draw) for draw in draws]
        seconds = (timeit.default_timer() - started) / len(draws)
        # The true recall of the rule score >= t is 1 - t.
        cuts = np.array([1.0 if cut is None else cut for cut in found])
        broken = np.sum(cuts < normal.cdf(normal.inv_cdf(0.99) - 2.5))
        rows.append(
            [name, f"{1 - cuts.mean():.4f}", f"{broken} of {len(draws)}", duration(seconds)]
        )
    return table(["Method", "Mean true recall", "Limit broken", "Time"], rows)


def confidence_levels():
    """Equally likely levels of stated confidence, and the true error rate at each."""
    fine = (np.arange(10**7) + 0.5) / 10**7  # so many that a sample seldom has a tie
    return {
        "two levels": np.array([[0.5, 0.95], [0.5, 0.024]]),
        "five levels": np.array([[0.55, 0.65, 0.75, 0.85, 0.95], [0.4, 0.2, 0.05, 0.02, 0.01]]),
        "continuous": (fine, 0.5 * (1 - fine) ** 3),
    }


def selective(repeats=200):
    """An error rate of at most 5% among accepted rows, on samples of 1,000."""
    from mapie.risk_control import FWERFixedSequenceTesting

    def ours(scores, right):
        try:
            return ef.control_risk(scores, 1 - right, max_risk=0.05).threshold
        except ef.NotCertifiable:
            return None

    rows = []
    for kind, (levels, rates) in confidence_levels().items():
        rivals = {"`control_risk`": ours}
        # MAPIE does best with few thresholds, so on tied scores it is told the levels.
        grids = [levels] if len(levels) < 100 else [np.arange(k) / k for k in (20, 100)]
        for grid in grids:
            rivals[named("mapie", f"bonferroni_holm, {len(grid)} thresholds")] = partial(
                by_mapie, "precision", 0.95, "bonferroni_holm", grid
            )
        starts = FWERFixedSequenceTesting(min(len(grid), 5))
        rivals[named("mapie", f"fixed_sequence, {starts.n_starts} starts")] = partial(
            by_mapie, "precision", 0.95, starts, grid
        )
        rng = np.random.default_rng(0)
        drawn = rng.integers(len(levels), size=(repeats, 1000))
        draws = [(levels[i], (rng.random(1000) >= rates[i]).astype(int)) for i in drawn]
        for name, rival in rivals.items():
            started = timeit.default_timer()
            cuts = [rival(*draw) for draw in draws]
            seconds = (timeit.default_timer() - started) / repeats
            accepted = [rates[levels.searchsorted(2 if cut is None else cut) :] for cut in cuts]
            coverage = np.mean([len(a) for a in accepted]) / len(levels)
            refused = sum(not len(a) for a in accepted)
            broken = sum(a.sum() > 0.05 * len(a) for a in accepted)
            counts = (f"{count} of {repeats}" for count in (refused, broken))
            rows.append([kind, name, f"{coverage:.3f}", *counts, duration(seconds)])
    return table(
        ["Scores", "Method", "Mean true coverage", "Refused", "Limit broken", "Time"], rows
    )
