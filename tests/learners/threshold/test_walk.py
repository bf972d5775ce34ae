"""The ranking's kernels and the sequential test, against plain loops."""

import math
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr
from scipy.stats import binom, chisquare

from erm_fast import _kernels
from erm_fast._learners.threshold.ranking import Ranking, threshold_keys
from erm_fast._learners.threshold.walk import Candidates, Claim, Totals, make_plan, walk
from erm_fast._utils.kernel_types import ClassRows
from tests import oracles, strategies

keys = st.lists(st.integers(-3, 3) | st.sampled_from([-(2**63), 2**63 - 1]), max_size=12)


@given(keys, keys, st.booleans())
def test_both_rankings_match_a_sort(negatives, positives, flags_below):
    negatives = negatives or [0] * (not positives)
    rows = [(key, 1) for key in negatives] + [(key, 0) for key in positives]
    scores, losses = np.array(rows).T
    sides = (np.sort(np.array(side, np.int64)) for side in (negatives, positives))
    merged = Ranking.of_classes(ClassRows(*sides, None, None), flags_below)
    for ranking, tied in (merged, -1), (Ranking.of_rows(scores, losses, flags_below), 1):
        rows.sort(key=lambda row, tied=tied: (row[0] if flags_below else -row[0], tied * row[1]))
        assert ranking.losses.tolist() == [loss for _, loss in rows]
        ends = [k for k in range(1, len(rows)) if rows[k - 1][0] != rows[k][0]] + [len(rows)]
        assert np.flatnonzero(ranking.cuts).tolist() == [0, *ends]
        for k in ends:
            rule = ranking.rule(k, None, np.dtype(np.int64), None)
            assert rule.threshold == rows[k - 1][0]
            assert rule.neighbor == (rows[k][0] if k < len(rows) else None)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=20))
def test_running_counts(rows):
    flags, skip = np.array(rows, bool).reshape(-1, 2).T
    totals = _kernels.running_counts(flags.astype(np.uint8), np.flatnonzero(skip))
    assert totals.tolist() == [0, *flags[~skip].cumsum()]


@pytest.mark.parametrize("skipped", [[-1], [4], [1, 1], [2, 1], [3, 0, 1], [0, 1, 2, 3, 4]])
def test_running_counts_refuses_wild_positions(skipped):
    with pytest.raises(ValueError, match="skipped"):
        _kernels.running_counts(np.ones(4, np.uint8), np.array(skipped))


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_ties_are_shuffled_evenly_and_stay_in_their_blocks(dtype):
    losses = np.tile(np.arange(5, dtype=dtype), 24_000)
    _kernels.shuffle_ties(losses, bytearray(b"\1\1\0\0\0" * 24_000 + b"\1"), 7)
    seen = Counter(map(tuple, losses.reshape(-1, 5).tolist()))
    assert set(seen) == {(0, *order) for order in permutations(range(1, 5))}
    assert chisquare(list(seen.values())).pvalue > 0.001


@given(st.data(), st.booleans())
def test_candidates_accept_the_same_values_in_the_scores_dtype(data, flags_below):
    x, cut = (data.draw(strategies.columns(n, strategies.NUMBERS)) for n in (8, 1))
    found, (t,) = threshold_keys(cut, x.dtype, flags_below), oracles.exact(cut)
    own = _kernels.to_keys(x)[:, None]
    accepted = (own <= found if flags_below else own >= found).any(axis=1)
    assert accepted.tolist() == [v <= t if flags_below else v >= t for v in oracles.exact(x)]


def pvalues(losses, claim):
    m, totals, rate = np.arange(1, len(losses) + 1), losses.cumsum(), claim.rate
    if claim.loss_range is None:
        return [1, *binom.cdf(totals, m, rate)]
    mean = np.minimum(totals / m, rate)
    chernoff = np.exp(-m * (rel_entr(mean, rate) + rel_entr(1 - mean, 1 - rate)))
    return [1, *np.minimum(chernoff, math.e * binom.cdf(np.ceil(totals), m, rate))]


def plain_walk(scores, losses, pilot, candidates, claim):
    """Each certified number of walked rows. `scores` rise, and the low ones are accepted."""
    n, delta, by_rank, fixed = len(scores), claim.delta, {}, Counter()
    if candidates is None:
        first = math.ceil(math.log(delta / 2) / math.log(1 - claim.rate))
        starts = [first << i for i in range(30) if first << i < n]
        for m in starts:
            share = delta / 2 / (len(starts) - 1 if m > first else 1)
            v = pilot[math.ceil(m * len(pilot) / n) - 1]
            if pilot.count(v) > 1:
                fixed[v] += share
            else:
                by_rank[m] = share
    for v in candidates or ():
        fixed[v] += delta / len(candidates)
    level, certified = 0, set()
    for m, p in enumerate(pvalues(losses, claim)):
        level = level if 0 < level >= p else 0
        if level and (m == n or scores[m] != scores[m - 1]):
            certified.add(m)
        for v in sorted(fixed):
            is_here = m > 0 and scores[m - 1] <= v and (m == n or v < scores[m])
            if is_here and (level or p <= fixed[v]):
                level += fixed[v]
                certified.add(m)
        if m in by_rank and (level or p <= by_rank[m]):
            level += by_rank[m]
    return certified


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("with_candidates", [False, True])
def test_the_walk_matches_the_plain_scheme(bounded, with_candidates):
    outcomes = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n, levels = rng.choice([300, 3000]), rng.choice([3, 20, 300, 10**6])
        scores = np.sort(rng.integers(levels, size=n))
        rates = rng.uniform(0, 0.2, 12)[(12 * np.sqrt(np.arange(n) / n)).astype(int)]
        losses = (rng.random(n) < rates * (1 + bounded / 2)).astype(np.uint8)
        losses = losses * rng.integers(2, 5, n) / 4 if bounded else losses
        claim = Claim(0.12, 0.05, (0, 1) if bounded else None)
        cuts = bytearray(np.r_[True, np.diff(scores) > 0, True].tobytes())
        values = rng.integers(-1, levels + 1, 5).tolist() if with_candidates else None
        candidates = values and Candidates(np.array(values), 5)
        pilot = np.sort(rng.permutation(n)[: 0 if values else -(-n // 40)])
        ranking = Ranking(losses, cuts, (scores,), True)
        plan = make_plan(ranking, claim, candidates, pilot)
        stretches = walk(Totals.of(ranking, claim, pilot), plan, claim)
        accepted = [k for stretch in stretches for k in stretch if cuts[k]]
        walked = np.delete(scores, pilot).tolist(), np.delete(losses, pilot)
        expected = plain_walk(*walked, scores[pilot].tolist(), values, claim)
        assert set(accepted - pilot.searchsorted(accepted)) == expected
        outcomes.add("none" if not accepted else "all" if accepted[-1] == n else "some")
    assert outcomes == {"none", "some", "all"}
