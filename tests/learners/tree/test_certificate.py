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


def test_reference_values_for_deeper_trees():
    deep = bounds.tree_upper(1000, 10_000, 0.05, features=10, depth=3, classes=5)
    mixed = {"features": 6, "classes": 3, "unordered": 2, "missing": True}
    common, rare = bounds.tree_upper(100, 1000, 0.05, **mixed, rarest_level=[13, 12])
    assert [deep, common] == pytest.approx([0.1459097, 0.1946549], abs=5e-8)
    assert bounds.tree_upper(100, 1000, 0.05, **mixed, rarest_level=None) == common
    sets = 16_008**3 * 12_004 * 6**2
    assert binom.cdf(100, 1000, rare - 2 / 1000) * sets == pytest.approx(0.05, rel=1e-8)
    with pytest.raises(ValueError, match="unordered cannot exceed"):
        bounds.tree_upper(1, 10, 0.05, features=1, unordered=2)


@pytest.mark.parametrize("level_rows", [300, 5])
def test_a_fit_pays_for_its_classes_levels_and_missing_values(level_rows):
    table = np.column_stack([X[:, :4].astype(object), np.full((1000, 2), "a")])
    table[:level_rows, 5] = "b"
    table[900:, 5], y = "c", np.where(np.arange(1000) < level_rows, 2, X[:, 0] > 0.5)
    sizes = {"features": 6, "classes": 3, "unordered": 2}
    fit = ef.fit_tree(table, y, nan_policy="learn")
    expected = bounds.tree_upper(0, 1000, 0.05, **sizes, missing=True, rarest_level=level_rows)
    assert fit.certificate().upper == expected
    assert "the population has only these 3 classes" in str(fit.certificate())
    constant, stump = (ef.fit_tree(table, y, depth=depth) for depth in (0, 1))
    assert binom.cdf(constant.errors, 1000, constant.certificate().upper) == pytest.approx(0.05 / 3)
    assert stump.certificate().upper == bounds.tree_upper(
        stump.errors, 1000, 0.05, **sizes, depth=1
    )


@pytest.mark.unchecked_results
@pytest.mark.parametrize("noise", [1, 0.6])
def test_it_covers_with_classes_levels_and_missing_values(noise):
    """The population is finite, so a tree's true error is a mean over it."""
    rng, delta, repeats, size = np.random.default_rng(0), 0.2, 30, 4000
    population = np.empty((size, 3), object)
    population[:, :2] = rng.integers(12, size=(size, 2))
    population[:, 2] = [f"level {min(level, 60)}x" for level in rng.zipf(1.5, size)]
    signal = (population[:, 0] > 5) * 1 + (population[:, 2] == "level 1x")
    labels = np.where(rng.random(size) < noise, rng.integers(3, size=size), signal)
    population[rng.random((size, 3)) < [0, 0.2, 0.1]] = None
    misses = {"tree": 0, "srm": 0, "fixed rule": 0}
    for _ in range(repeats):
        rows = rng.integers(size, size=600)
        options = {"nan_policy": "learn"}
        fits = [ef.fit_tree(population[rows], labels[rows], depth=d, **options) for d in (1, 3)]
        chosen = ef.srm(fits, delta=delta)
        truth, winners = ((f.predict(population) != labels).mean() for f in (fits[1], chosen.fit))
        limit = fits[1].certificate(delta).upper
        assert limit < truth + 0.3
        misses["tree"] += truth > limit
        misses["srm"] += winners > chosen.certificate.upper
        misses["fixed rule"] += truth > bounds.binomial_upper(fits[1].errors, 600, delta)
    assert max(misses["tree"], misses["srm"]) <= delta * repeats < misses["fixed rule"]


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
