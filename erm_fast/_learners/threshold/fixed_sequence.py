"""The fixed-sequence test that bounds the mean loss among accepted rows. See docs/proofs.md.

It tests the cuts in order, the strictest first. A failure loses the level, and a later start can
open a new run of passes. Precision is the case in which a negative has the loss 1.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from erm_fast._learners.threshold.candidates import Candidates
from erm_fast._learners.threshold.ranking import Cuts, RankedLosses
from erm_fast._utils.types import Array
from erm_fast.bounds._arguments import MAX_ROWS
from erm_fast.bounds._binomial import log_cdf
from erm_fast.bounds._finite import log_bentkus_tail

#: A round of the search splits at most this many stretches, into at least this many in all.
_MOST_STRETCHES, _LEAST_PROBES = 1 << 10, 32


class Claim(NamedTuple):
    """With probability 1 − `delta`, the mean of a loss in [0, 1] is at most `rate`."""

    rate: float
    delta: float
    is_binary: bool  #: whether every loss is 0 or 1

    def log_level(self, parts: Array | int, whole: int) -> Array:
        """ln of that share of δ, which itself may underflow."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(parts / whole) + math.log(self.delta))

    def rows_without_loss(self, parts: int, whole: int) -> int:
        """The fewest rows that, with no loss, pass at that share of δ."""
        rows = float(self.log_level(parts, whole)) / math.log1p(-self.rate)
        return math.ceil(min(rows, MAX_ROWS))

    def binomial_tail(self, cuts: Cuts) -> Array:
        return np.asarray(log_cdf(np.ceil(cuts.totals), cuts.rows, self.rate))

    def candidate_tail(self, cuts: Cuts) -> Array:
        if self.is_binary:
            return self.binomial_tail(cuts)
        return np.asarray(log_bentkus_tail(cuts.totals, cuts.rows, self.rate))


class Run(NamedTuple):
    """A cut that passes even if the one before it fails, and the test of the cuts that follow."""

    rows: int
    counts_from: int  #: a failure at this many rows, or more, comes after its start and spends it
    log_pvalue: Callable[[Cuts], Array]
    log_level: Callable[[Cuts], Array]  #: it never falls from one cut to the next


def certified_rows(ranked: RankedLosses, claim: Claim, candidates: Candidates | None) -> int:
    """The rows accepted by the last cut that passes; or 0. The losses lie in [0, 1]."""
    if candidates is None:
        starts = starts_for(claim, ranked.n)
        runs = starts.runs(ranked.cuts_before(starts.rows), ranked.cuts_at(starts.rows))
    else:
        runs = _runs_from_candidates(ranked, claim, candidates)
    failure = 0
    for run in runs:
        if failure < run.counts_from:
            failure = _first_failure(ranked, run)
    return int(ranked.cuts_before(np.array([failure])).rows[0]) if failure else 0


class Starts(NamedTuple):
    """The ranks that hold δ. Their shares are whole numbers of parts, so that sums are exact."""

    claim: Claim
    rows: Array
    parts: Array
    whole: int
    allowed: Array  #: the most losses with which those rows pass at their own share; or −1

    def runs(self, before: Cuts, at: Cuts) -> Iterator[Run]:
        """Those that can open, given the cuts on each side of every start."""
        # Entry (f, k) holds start k's share if it outlives a failure at the cut before start f.
        alive = (before.rows[:, None] < self.rows) & (before.totals[:, None] <= self.allowed)
        parts = alive * self.parts
        tail = self.claim.binomial_tail
        for f in np.flatnonzero(tail(at) <= self._log_level(parts, at)):
            yield Run(int(at.rows[f]), int(at.rows[f]), tail, partial(self._log_level, parts[f]))

    def _log_level(self, parts: Array, cuts: Cuts) -> Array:
        rows, others = cuts.rows[:, None], (cuts.rows - np.ceil(cuts.totals))[:, None]
        reached = (rows >= self.rows) & (others >= self.rows - self.allowed)
        return self.claim.log_level((reached * parts).sum(axis=1), self.whole)


def starts_for(claim: Claim, n: int) -> Starts:
    first = claim.rows_without_loss(1, 2)
    return _doubling_starts(claim, first, (n // first).bit_length())


@lru_cache(maxsize=256)
def _doubling_starts(claim: Claim, first: int, count: int) -> Starts:
    rows, later = first << np.arange(count), max(count - 1, 1)
    if claim.is_binary:
        parts, whole = np.where(rows == first, later, 1), 2 * later
    else:
        rows = rows[-later:]
        parts, whole = np.ones_like(rows), 4 * later
    levels = claim.log_level(parts, whole)
    passing, failing = np.full_like(rows, -1), rows
    while np.any(failing - passing > 1):
        middle = (passing + failing + 1) // 2
        passes = log_cdf(middle, rows, claim.rate) <= levels
        passing, failing = np.where(passes, middle, passing), np.where(passes, failing, middle)
    return Starts(claim, rows, parts, whole, passing)


def _runs_from_candidates(
    ranked: RankedLosses, claim: Claim, candidates: Candidates
) -> Iterator[Run]:
    at, past = (ranked.accepted_by(candidates.keys, strictly=flag) for flag in (False, True))
    # A candidate between two scores is reached only after the first of them has been tested.
    counts_from = at.rows + ~(candidates.exact & (past.rows < at.rows))
    reached = np.append(0, candidates.repeats.cumsum())

    def log_level(first: int, cuts: Cuts) -> Array:
        last = np.maximum(counts_from.searchsorted(cuts.rows, "right"), first + 1)
        return claim.log_level(reached[last] - reached[first], candidates.given)

    tail, used = claim.candidate_tail, np.flatnonzero(at.rows)
    passes = tail(at.part(used)) <= claim.log_level(candidates.repeats[used], candidates.given)
    for k in used[passes].tolist():
        yield Run(int(at.rows[k]), int(counts_from[k]), tail, partial(log_level, k))


def _first_failure(ranked: RankedLosses, run: Run) -> int:
    """The rows of the first cut after the run's own that fails; or n + 1.

    A stretch of cuts is cleared by one test of its worst case, and otherwise is split. So only the
    cuts that come close to failing are tested one by one.
    """
    failure = ranked.n + 1
    # Each stretch begins at a cut that passes, and holds the cuts that are short of its end.
    stretches = np.array([[run.rows, failure]])
    while len(stretches := stretches[stretches[:, 0] + 1 < stretches[:, 1].clip(max=failure)]):
        now, later = stretches[:_MOST_STRETCHES], stretches[_MOST_STRETCHES:]
        ways = max(_LEAST_PROBES // len(now), 4)
        ranks = now[:, :1] + np.diff(now) * np.arange(ways + 1) // ways
        cuts = ranked.cuts_at(ranks.ravel())
        grid = Cuts(*(column.reshape(ranks.shape) for column in cuts))
        first, last = grid.part(np.s_[:, :-1]), grid.part(np.s_[:, 1:])
        ends, holds_more = ranks[:, 1:], first.rows < last.rows
        ends, first, last = ends[holds_more], first.part(holds_more), last.part(holds_more)
        # At worst, all the losses of a stretch come first.
        worst = Cuts(first.rows + np.floor(last.totals - first.totals), last.totals)
        doubtful = ~(run.log_pvalue(worst) <= run.log_level(first))
        ends, first, last = ends[doubtful], first.part(doubtful), last.part(doubtful)
        failed = ~(run.log_pvalue(last) <= run.log_level(last))
        failure = int(last.rows[failed].min(initial=failure))
        stretches = np.vstack([np.column_stack([first.rows, ends]), later])
    return failure
