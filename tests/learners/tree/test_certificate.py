"""The certificate of a tree: its values, and its coverage where the truth is known."""

import numpy as np
import pytest
from scipy.stats import binom

import erm_fast as ef
from erm_fast import bounds

X = np.random.default_rng(0).random((1000, 5))
XOR = (X[:, 0] < 0.5) ^ (X[:, 1] < 0.5)


def test_the_bound_inverts_the_binomial_tail():
    limits = bounds.tree_upper([100, 0], 1000, 0.05, features=[20, 2])
    assert limits == pytest.approx([0.1935433, 0.0288186], abs=5e-8)
    tails = binom.cdf([100, 0], 1000, limits - 2 / 1000)
    assert tails * 4 * (np.array([20, 2]) * 1000.0) ** 3 == pytest.approx(0.05, rel=1e-9)
    assert bounds.tree_upper(0, 2, 0.05, features=1) == 1
    assert 0.1 < bounds.tree_upper(10**14, 10**15, 1e-300, features=10**6) < 0.1001
    with pytest.raises(ValueError, match="features"):
        bounds.tree_upper(1, 10, 0.05, features=0)


def test_each_depth_pays_for_what_it_was_allowed():
    y = X[:, 2] > 0.3
    constant, stump, tree = (ef.fit_tree(X, y, depth=depth) for depth in range(3))
    assert binom.cdf(constant.errors, 1000, constant.certificate().upper) == pytest.approx(0.025)
    assert stump.certificate() == ef.fit_stump(X, y).certificate()
    assert tree.n_splits == 1
    assert tree.certificate(0.1).upper == bounds.tree_upper(0, 1000, 0.1, features=5)


def test_weights_and_other_objectives():
    counted = ef.fit_tree(X, XOR, sample_weight=np.full(1000, 3))
    limit = counted.certificate(weights_are_counts=True).upper
    assert limit == bounds.tree_upper(0, 3000, 0.05, features=5)
    with pytest.raises(ef.NotCertifiable, match="Weights"):
        counted.certificate()
    for objective in ("balanced", ef.Cost(fp=1, fn=2)):
        with pytest.raises(ef.NotCertifiable, match="plain error only"):
            ef.fit_tree(X, XOR, objective=objective).certificate()


@pytest.mark.parametrize(("depth", "signal"), [(0, X[:, 0] < 2), (1, X[:, 3] < 0.5), (2, XOR)])
def test_srm_finds_the_depth_that_made_the_labels(depth, signal):
    y = signal ^ (np.random.default_rng(1).random(1000) < 0.2)
    assert ef.srm([ef.fit_tree(X, y, depth=d) for d in (0, 1, 2)]).index == depth


def true_error(fit, rate):
    """Exactly, for uniform columns whose positive `rate` changes only at 0.5 in the first two."""
    splits = [split for split in (fit.root, fit.left, fit.right) if split]
    edges = {0: {0.5}, 1: {0.5}}
    for split in splits:
        edges.setdefault(split.feature, set()).add(split.threshold)
    edges = {j: np.array(sorted({0, 1, *inner})) for j, inner in edges.items()}
    middles = np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges.values()))
    volumes = np.prod(np.meshgrid(*map(np.diff, edges.values())), axis=0).ravel()
    cells = np.zeros((len(volumes), fit.n_features))
    cells[:, list(edges)] = np.column_stack([middle.ravel() for middle in middles])
    return volumes @ np.where(fit.predict(cells), 1 - rate(cells), rate(cells))


@pytest.mark.unchecked_results
@pytest.mark.parametrize("noise", [0.5, 0.2], ids=["noise", "exclusive-or"])
def test_it_covers_where_the_limit_for_one_fixed_rule_fails(noise):
    def rate(table):
        return np.where((table[:, 0] < 0.5) ^ (table[:, 1] < 0.5), 1 - noise, noise)

    rng, delta, repeats = np.random.default_rng(0), 0.2, 100
    misses = {"tree": 0, "srm": 0, "fixed rule": 0}
    for _ in range(repeats):
        table = rng.random((200, 6))
        y = rng.random(200) < rate(table)
        fits = [ef.fit_tree(table, y, depth=depth) for depth in range(3)]
        chosen, truth = ef.srm(fits, delta=delta), true_error(fits[2], rate)
        limit = fits[2].certificate(delta).upper
        assert limit < 0.75
        misses["tree"] += truth > limit
        misses["srm"] += true_error(chosen.fit, rate) > chosen.certificate.upper
        misses["fixed rule"] += truth > bounds.binomial_upper(fits[2].errors, 200, delta)
    assert max(misses["tree"], misses["srm"]) <= delta * repeats < misses["fixed rule"]
