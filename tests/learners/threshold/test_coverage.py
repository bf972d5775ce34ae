"""Each guarantee, through its default call, misses at most δ of the time where truth is known."""

import numpy as np
import pytest
from scipy.stats import binom, norm

import erm_fast as ef

pytestmark = pytest.mark.unchecked_results
REPEATS, ROWS, RATE = 200, 400, 0.2
#: The mean loss on equal parts of the scores' range, from the top.
RISKS = {
    "a hair too high": [0.2001],
    "rising": [0.02, 0.2, 0.4, 0.6],
    "a good top, and then a hair too high": [0.0, 0.4, 0.2001, 0.2001, 0.2001],
    "good, bad, good and bad": [0.0, 0.41, 0.0, 0.0, 0.6, 0.2, 0.2, 0.3],
    "a bad top": [0.25, 0.0, 0.0, 0.0, 0.76, 0.2],
}


def assert_rare(misses, delta=0.05):
    assert misses <= binom.ppf(0.999, REPEATS, delta)


def count_misses(means, ties, kind, repeats=REPEATS, **options):
    """The rules whose true risk is over RATE, and all rules."""
    rng, means, misses, rules = np.random.default_rng(0), np.array(means), 0, 0
    for _ in range(repeats):
        depth = rng.random(ROWS) * len(means)
        losses = rng.random(ROWS) < means[depth.astype(int)]
        scores = -(np.ceil(depth / ties) * ties if ties else depth)
        try:
            if kind == "precision":
                rule = ef.control_threshold(scores, ~losses, min_precision=1 - RATE, **options)
            else:
                extra = {"loss_range": (0, 1)} if "bounded" in kind else {}
                extra |= {"candidates": [-0.5, -1, -3]} if "candidates" in kind else {}
                rule = ef.control_risk(scores, losses, max_risk=RATE, **extra, **options)
        except ef.NotCertifiable:
            continue
        reach = np.floor(-rule.threshold / ties) * ties if ties else -rule.threshold
        shares = np.clip(reach - np.arange(len(means)), 0, 1)
        misses, rules = misses + (shares @ means > RATE * shares.sum()), rules + 1
    return misses, rules


@pytest.mark.parametrize("means", RISKS.values(), ids=RISKS)
@pytest.mark.parametrize(
    ("ties", "kind"),
    [(0, "precision"), (1, "precision"), (0.125, "risk"), (1, "bounded"), (0, "candidates")],
)
def test_a_precision_or_a_mean_loss(means, ties, kind):
    misses, rules = count_misses(means, ties, kind)
    assert_rare(misses)
    assert rules > REPEATS / 3 or min(means) > RATE


def test_the_same_samples_fool_a_cut_with_no_guarantee():
    assert count_misses(RISKS["rising"], 0, "precision", delta=None)[0] > REPEATS / 3


def test_a_flag_rate_when_only_low_scores_have_labels():
    rng, misses = np.random.default_rng(0), 0
    for _ in range(REPEATS):
        x = rng.random(ROWS)
        y = np.where(x < 0.9, rng.random(ROWS) < x, np.nan)
        misses += ef.control_threshold(x, y, max_flag_rate=0.05, nan_policy="omit").threshold < 0.95
    assert_rare(misses)


@pytest.mark.parametrize("shift", [0.0, -0.3, -1.0])
def test_a_caller_who_takes_the_direction_from_the_refusal(shift):
    """At -0.3, about half of the samples are refused."""
    rng, y, misses = np.random.default_rng(0), np.arange(ROWS) % 2, 0
    for _ in range(REPEATS):
        x = rng.normal(size=ROWS) + shift * y
        try:
            misses += norm.sf(ef.control_threshold(x, y, max_fpr=0.1).threshold) > 0.1
        except ef.NotCertifiable:
            fit = ef.control_threshold(x, y, max_fpr=0.1, direction="<=")
            misses += norm.cdf(fit.threshold) > 0.1
    assert_rare(misses)
