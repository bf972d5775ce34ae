"""The test of a precision or a mean loss, against a literal transcription of docs/proofs.md."""

import math
from functools import cache
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import bdtr, rel_entr

import erm_fast as ef
from erm_fast._learners.threshold import fixed_sequence
from erm_fast._learners.threshold.candidates import read_candidates
from erm_fast._learners.threshold.fixed_sequence import Claim, starts_for
from erm_fast._learners.threshold.ranking import RankedLosses
from erm_fast._utils.kernel_types import ClassRows
from tests import oracles, strategies

pytestmark = pytest.mark.unchecked_results
RANKS = np.arange(1, 1001)
WRONG = (RANKS % 50 == 0) | (RANKS > 500)
keys = st.lists(st.integers(-3, 3) | st.sampled_from([-(2**63), 2**63 - 1]), max_size=25)


@given(keys, keys, st.booleans(), st.data())
def test_both_rankings_match_a_sort(negatives, positives, flags_below, data):
    negatives = negatives or [0] * (not positives)
    rows = [(key, 1) for key in negatives] + [(key, 0) for key in positives]
    scores, losses = np.array(rows).T
    classes = ClassRows(
        *(np.sort(np.array(k, np.int64)) for k in (negatives, positives)), *[None] * 2
    )
    rows.sort(reverse=not flags_below)
    n = len(rows)
    ends = [k for k in range(n + 1) if k in (0, n) or rows[k - 1][0] != rows[k][0]]
    cuts = [(k, sum(loss for _, loss in rows[:k])) for k in ends]
    ranks = np.sort(data.draw(st.lists(st.integers(1, n), min_size=1)))

    def listed(*pieces):
        return [cut for piece in pieces for cut in zip(*piece, strict=True)]

    for ranked in (
        RankedLosses.of_classes(classes, flags_below),
        RankedLosses.of_rows(scores, losses, flags_below),
    ):
        assert listed(ranked.cuts_at(ranks)) == [min(c for c in cuts if c[0] >= r) for r in ranks]
        assert listed(ranked.cuts_before(ranks)) == [
            max(c for c in cuts if c[0] < r) for r in ranks
        ]
        with mock.patch("erm_fast._learners.threshold.ranking._PIECE", 4):
            assert listed(*ranked.every_cut()) == cuts[1:]
        for k in ends[1:]:
            rule = ranked.rule(k, None, np.dtype(np.int64), None)
            assert rule.threshold == rows[k - 1][0]
            assert rule.neighbor == (rows[k][0] if k < n else None)


@given(st.data(), st.booleans())
def test_candidates_accept_the_same_values_in_the_scores_dtype(data, flags_below):
    x, cut = (data.draw(strategies.columns(n, strategies.NUMBERS)) for n in (8, 1))
    found = read_candidates(cut, "x", x.dtype, None, flags_below).keys
    accepted = RankedLosses.of_rows(x, np.zeros(8), flags_below).accepted_by(found).rows.sum()
    if x.dtype.kind == cut.dtype.kind == "f":
        with np.errstate(all="ignore"):
            x, cut = (a.astype(f"f{min(x.itemsize, cut.itemsize)}") for a in (x, cut))
    (t,) = oracles.exact(cut)
    assert accepted == sum(v <= t if flags_below else v >= t for v in oracles.exact(x))


def cdf(losses, rows, rate):
    return bdtr(losses, rows, rate) if losses < rows else 1.0


@cache
def plain_starts(n, rate, delta, bounded):
    """Each start's rows, share and allowed losses."""
    first = math.ceil(math.log(delta / 2) / math.log(1 - rate))
    rows = [first * 2**k for k in range(30) if first * 2**k <= n]
    if bounded:
        rows = rows[1:] or rows
        shares = [delta / 4 / len(rows) for _ in rows]
    else:
        shares = [delta / 2 / (1 if m == first else len(rows) - 1) for m in rows]
    return [
        (m, w, max([c for c in range(m + 1) if cdf(c, m, rate) <= w], default=-1))
        for m, w in zip(rows, shares, strict=True)
    ]


def accepted_at(blocks, threshold):
    """`blocks` holds (score, loss, count). Losses are in eighths, so their total is exact."""
    taken = [(loss, count) for score, loss, count in blocks if score >= threshold]
    return sum(count for _, count in taken), sum(loss * count for loss, count in taken)


def plain_test(blocks, rate, delta, bounded):
    """The lowest score that passes, or None."""
    starts = plain_starts(sum(count for *_, count in blocks), rate, delta, bounded)
    m_f, i_f, lowest = 0, 0, None
    for score in sorted({score for score, *_ in blocks}, reverse=True):
        m_b, total = accepted_at(blocks, score)
        i_b = math.ceil(total)
        level = sum(w for m, w, c in starts if m_f < m <= m_b and i_f <= c and m_b - i_b >= m - c)
        if level > 0 and cdf(i_b, m_b, rate) <= level:
            lowest = score
        else:
            m_f, i_f = m_b, i_b
    return lowest


def plain_test_from_candidates(blocks, rate, delta, bounded, candidates):
    level, lowest = 0, None
    for threshold in sorted({score for score, *_ in blocks} | {*candidates}, reverse=True):
        level += delta * candidates.count(threshold) / len(candidates)
        m, total = accepted_at(blocks, threshold)
        p = cdf(math.ceil(total), m, rate)
        if bounded and m:
            mean = min(total / m, rate)
            p = min(
                math.e * p, math.exp(-m * (rel_entr(mean, rate) + rel_entr(1 - mean, 1 - rate)))
            )
        if 0 < level >= p:
            lowest = threshold
        else:
            level = 0
    return lowest


def assert_agrees(blocks, rate, delta, bounded, candidates, sign):
    """Returns the share of the rows that is accepted."""
    if candidates is None:
        expected = plain_test(blocks, rate, delta, bounded)
    else:
        expected = plain_test_from_candidates(blocks, rate, delta, bounded, candidates)
    scores, losses, counts = map(np.array, zip(*blocks, strict=True))
    order = np.random.default_rng(0).permutation(counts.sum())
    scores, losses = sign * scores.repeat(counts)[order], losses.repeat(counts)[order]
    options = {
        "delta": delta,
        "direction": ">=" if sign > 0 else "<=",
        "candidates": candidates and [sign * candidate for candidate in candidates],
    }
    calls = [
        lambda: ef.control_risk(
            scores, losses, max_risk=rate, loss_range=(0, 1) if bounded else None, **options
        ),
        lambda: ef.control_threshold(scores, losses == 0, min_precision=1 - rate, **options),
    ]
    for call in calls[: 2 - bounded]:
        if expected is None:
            with pytest.raises(ef.NotCertifiable, match="supports"):
                call()
            continue
        threshold = sign * call().threshold
        # Among whole numbers, a candidate between two of them makes the rule of the stricter one.
        assert threshold == (math.ceil(expected) if scores.dtype.kind == "i" else expected)
    return 0 if expected is None else accepted_at(blocks, expected)[0] / len(order)


@settings(max_examples=4 * settings().max_examples)
@given(
    st.data(),
    st.sampled_from([0.11, 0.3, 0.62, 0.93]),
    st.sampled_from([0.05, 0.2, 0.9]),
    st.booleans(),
    st.none() | st.lists(st.integers(-2, 42).map(lambda k: k / 2), min_size=1, max_size=6),
    st.sampled_from([1, -1]),
)
def test_it_matches_the_transcription(data, rate, delta, bounded, candidates, sign):
    scores = st.integers(0, 20).map(data.draw(st.sampled_from([int, float])))
    losses = st.sampled_from([0, 0, 1, *[0.125, 0.75] * bounded])
    counts = st.integers(1, 3) | st.integers(1, 60)
    blocks = data.draw(st.lists(st.tuples(scores, losses, counts), min_size=1, max_size=40))
    assert_agrees(blocks, rate, delta, bounded, candidates, sign)


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("with_candidates", [False, True])
def test_it_matches_the_transcription_where_the_risk_hovers(bounded, with_candidates):
    shares = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n, levels = 240, rng.choice([3, 20, 10**6])
        scores = -np.sort(rng.integers(levels, size=n)).astype(float)
        rates = rng.uniform(0, 0.5, 8)[(8 * np.sqrt(np.arange(n) / n)).astype(int)]
        losses = (rng.random(n) < rates) * (rng.integers(2, 5, n) / 4 if bounded else 1)
        blocks = list(zip(scores.tolist(), losses.tolist(), [1] * n, strict=True))
        candidates = (rng.choice(scores, 5) - rng.integers(2, size=5) / 2).tolist()
        options = bounded, candidates if with_candidates else None, (-1) ** seed
        # With few stretches to a round, the others must wait for their turn.
        with mock.patch.multiple(fixed_sequence, _MOST_STRETCHES=1 + seed, _LEAST_PROBES=seed):
            shares.append(assert_agrees(blocks, 0.25 if bounded else 0.3, 0.2, *options))
    assert {math.ceil(share) + math.floor(share) for share in shares} == {0, 1, 2}


@pytest.mark.parametrize(
    ("blocks", "share"),
    [
        ([(2, 1, 1), (1, 0, 26)], 1),
        ([(2, 1, 2), (1, 0, 25)], 0),
        ([(2, 0, 7), (1, 0, 6), (1, 1, 2)], 1),
        ([(2, 0, 7), (1, 0, 5), (1, 1, 2)], 0.5),
    ],
)
def test_a_share_needs_few_losses_before_its_start_and_enough_other_rows(blocks, share):
    """The starts are 7 and 14, and allow 0 losses and 1. Both shares would pass each sample."""
    assert assert_agrees(blocks, 0.3, 0.2, False, None, 1) == share


def test_reference_starts():
    starts = starts_for(Claim(0.05, 0.05, True), 1000)
    assert (starts.rows.tolist(), starts.allowed.tolist()) == ([72, 144, 288, 576], [0, 1, 5, 16])


@pytest.mark.parametrize(("rate", "binary", "halved"), [(0.1, 528, 568), (0.05, 503, 516)])
def test_reference_values(rate, binary, halved):
    for scores, expected in (-RANKS, (binary, halved)), (-((RANKS - 1) // 100), (500, 500)):
        assert ef.control_risk(scores, WRONG, max_risk=rate).n_accepted == expected[0]
        rule = ef.control_risk(scores, WRONG / 2, max_risk=rate, loss_range=(0, 1))
        assert rule.n_accepted == expected[1]
        fit = ef.control_threshold(scores, ~WRONG, min_precision=1 - rate)
        assert fit.tp + fit.fp == expected[0]


@pytest.mark.parametrize("shape", ["falling", "hovering"])
def test_few_cuts_of_a_long_sample_are_tested(shape):
    rng, n = np.random.default_rng(0), 10**6
    ranks = np.arange(n)
    wrong = rng.random(n) < (ranks / n / 2 if shape == "falling" else 0.1 * (ranks > 8000))
    with mock.patch.object(fixed_sequence, "log_cdf", wraps=fixed_sequence.log_cdf) as tail:
        rule = ef.control_risk(-ranks, wrong, max_risk=0.1)
    assert rule.coverage > 0.3
    tested = sum(np.size(call.args[0]) for call in tail.call_args_list)
    assert tested < (1000 if shape == "falling" else 5000)
