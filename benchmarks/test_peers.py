from functools import partial
from importlib.util import find_spec
from operator import attrgetter

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import erm_fast as ef

from . import baselines, samples
from .report import named


def test_other_packages(race):
    scores, y = samples.sample("Gaussian", 10**6)
    x = 1 / (1 + np.exp(-scores))  # one peer takes only probabilities
    # A tree minimises Gini impurity, so its split is another one.
    tree = named("scikit-learn", "stump")
    peers = {
        named("numba", "sort-and-sweep"): baselines.numba_sweep(),
        named("polars"): baselines.with_polars,
        named("pandas"): baselines.with_pandas,
        named("scikit-learn", "`roc_curve`"): baselines.with_roc_curve,
        tree: lambda x, y: DecisionTreeClassifier(max_depth=1).fit(x[:, None], y),
    }
    if find_spec("optimal_cutoffs"):  # it needs Python 3.12
        from optimal_cutoffs import optimize_thresholds

        def by_cutoffs(x, y):
            return np.sum(optimize_thresholds(y.astype(int), x, metric="accuracy").predict(x) != y)

        peers[named("optimal-classification-cutoffs")] = by_cutoffs
    rivals = {name: (partial(peer, x, y), None) for name, peer in peers.items()}
    section, ours = "Threshold beside other packages, n = 1e6", partial(ef.fit_threshold, x, y)
    race(section, "probabilities", ours, rivals, attrgetter("errors"), unchecked=[tree])
