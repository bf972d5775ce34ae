"""The sequential test that limits the mean loss among accepted rows. See docs/proofs.md.

Precision is the case in which a negative has the loss 1 and a positive 0.
"""

import math
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._learners.threshold.ranking import Ranking
from erm_fast._utils.types import Array
from erm_fast.bounds._binomial import log_cdf
from erm_fast.bounds._finite import log_bentkus_tail

#: One row in this many is a pilot row, which is used to find ties and is never walked.
PILOT_EVERY = 40
#: Ranks that are tested at once.
_LEAF = 256
_NO_ROWS = np.zeros(0, np.int64)


class Claim(NamedTuple):
    """With probability 1 − `delta`, a mean loss is at most `rate` of the way up its range."""

    rate: float
    delta: float
    loss_range: tuple[float, float] | None = None  #: None if every loss is 0 or 1

    def first_start(self) -> int:
        """The fewest rows that, with no loss, pass at δ/2."""
        return math.ceil(min((math.log(self.delta) - math.log(2)) / math.log1p(-self.rate), 2**62))

    def log_pvalue(self, total: Array, rows: Array | int) -> Array:
        """It rises with the total loss, scaled to [0, 1] a row, and falls with the rows."""
        return (log_cdf if self.loss_range is None else log_bentkus_tail)(total, rows, self.rate)


class Start(NamedTuple):
    """A place where the walk may gain a share of δ."""

    rows: int  #: walked before it
    parts: int  #: its share, as a whole number, so that sums of shares are exact
    accepted: int | None = None  #: for a start at a fixed threshold: its rows, with the pilot's


class Plan(NamedTuple):
    starts: list[Start]  #: in the order in which the walk meets them
    parts: int  #: in the whole of δ


class Candidates(NamedTuple):
    keys: Array
    given: int  #: with those that accept no value, and so have no key


def certified_rows(ranking: Ranking, claim: Claim, candidates: Candidates | None, seed: int) -> int:
    """The most rows that a threshold can accept under the claim; or 0. Reorders tied losses."""
    n, rng = len(ranking.losses), _generator(ranking, seed)
    if 0 in ranking.cuts:
        _kernels.shuffle_ties(ranking.losses, ranking.cuts, int(rng.integers(2**63)))
    pilot = _NO_ROWS
    if candidates is None:
        pilot = np.sort(rng.choice(n, -(-n // PILOT_EVERY), replace=False, shuffle=False))
    plan = make_plan(ranking, claim, candidates, pilot)
    totals = Totals.of(ranking, claim, pilot)
    for stretch in reversed(walk(totals, plan, claim)):
        if accepted := _last_confirmed(ranking, totals, stretch, claim):
            return accepted
    return 0


class Totals(NamedTuple):
    """Running totals of the losses, scaled to [0, 1] a row."""

    walked: Array
    set_aside: Array
    pilot: Array  #: the places of the rows that are set aside

    @staticmethod
    def of(ranking: Ranking, claim: Claim, pilot: Array) -> "Totals":
        losses = ranking.losses
        if claim.loss_range is None:
            counts = _kernels.running_counts
            return Totals(counts(losses, pilot), counts(losses[pilot], _NO_ROWS), pilot)
        low, high = claim.loss_range
        parts = ((part - low) / (high - low) for part in (np.delete(losses, pilot), losses[pilot]))
        walked, set_aside = map(_kernels.running_totals, parts)
        return Totals(walked, set_aside, pilot)

    def of_all(self, rows: Array) -> Array:
        """Over that many rows from the top, whether walked or not."""
        aside = self.pilot.searchsorted(rows)
        return self.walked[rows - aside] + self.set_aside[aside]


def walk(totals: Totals, plan: Plan, claim: Claim) -> list[range]:
    """The stretches in which every cut is certified, as numbers of rows that include the pilot."""
    walked_before_pilot = totals.pilot - np.arange(len(totals.pilot))

    def place(rank: int) -> int:
        """How many rows precede the walked row that has `rank` walked rows before it."""
        return rank + int(walked_before_pilot.searchsorted(rank, "right"))

    # A run covers every threshold that stops short of the first walked row to fail.
    return [
        range(start.accepted or place(start.rows) + 1, place(last) + 1)
        for start, last in _runs(totals.walked, plan, claim)
    ]


def _last_confirmed(ranking: Ranking, totals: Totals, stretch: range, claim: Claim) -> int:
    """The last cut that also passes at δ with the pilot rows put back; or 0.

    Scores with very few levels leave a fixed seed few samples to average over. Without this check,
    one lucky pilot could then decide a large share of them.
    """
    flags, last = np.frombuffer(ranking.cuts, bool), stretch.stop - 1
    while (last := ranking.cut_before(last)) >= stretch.start:
        first = max(last - _LEAF + 1, stretch.start)
        rows = first + np.flatnonzero(flags[first : last + 1])
        passed = rows[claim.log_pvalue(totals.of_all(rows), rows) <= math.log(claim.delta)]
        if len(passed):
            return int(passed[-1])
        last = first - 1
    return 0


def _generator(ranking: Ranking, seed: int) -> np.random.Generator:
    """Seeded by the ranked losses too, or one seed would set the same ranks aside every time."""
    top, losses = slice(1 << 16), ranking.losses
    spread = losses[:: len(losses) // top.stop + 1]
    digest = zlib.crc32(np.append(losses[top], spread).astype("<f8").tobytes() + ranking.cuts[top])
    return np.random.default_rng([digest, int(np.count_nonzero(losses)), len(losses), seed])


def make_plan(ranking: Ranking, claim: Claim, candidates: Candidates | None, pilot: Array) -> Plan:
    if candidates is None:
        return _pilot_plan(ranking, pilot, claim.first_start())
    return _given_plan(ranking, candidates)


def _pilot_plan(ranking: Ranking, pilot: Array, first: int) -> Plan:
    """Starts at doubling ranks, each moved to the end of any block of ties that the pilot sees."""
    n = len(ranking.losses) - len(pilot)
    ranks = [first << i for i in range(n.bit_length()) if first << i < n]
    half = max(len(ranks) - 1, 1)
    starts, fixed = [], dict[int, int]()
    for rank in ranks:
        parts = half if rank == first else 1
        row = int(pilot[-(-rank * len(pilot) // n) - 1])
        end = ranking.cut_after(row)
        if pilot.searchsorted(end) - pilot.searchsorted(ranking.cut_before(row)) > 1:
            fixed[end] = fixed.get(end, 0) + parts
        else:
            starts.append(Start(rank, parts))
    moved = [Start(end - int(pilot.searchsorted(end)), p, end) for end, p in fixed.items()]
    # The sort is stable, so fixed starts stay in order, and before a start at the same rank.
    return Plan(sorted(moved + starts, key=lambda start: start.rows), 2 * half)


def _given_plan(ranking: Ranking, candidates: Candidates) -> Plan:
    keys, repeats = np.unique(candidates.keys, return_counts=True)
    pairs = zip(ranking.accepted_by(keys).tolist(), repeats.tolist(), strict=True)
    starts = [Start(rows, parts, rows) for rows, parts in pairs]
    return Plan(starts if ranking.flags_below else starts[::-1], candidates.given)


class _Run(NamedTuple):
    start: Start
    last: int  #: the last rank to pass


def _runs(totals: Array, plan: Plan, claim: Claim) -> list[_Run]:
    """The stretches over which the level stays positive."""
    if not plan.starts:
        return []
    rows, parts = np.array([(start.rows, start.parts) for start in plan.starts]).T
    owned, n = np.append(0, parts.cumsum()), len(totals) - 1
    # In logarithms, since a share of δ may underflow.
    log_part = math.log(claim.delta) - math.log(plan.parts)
    passes = (rows > 0) & (
        claim.log_pvalue(totals[rows], np.maximum(rows, 1)) <= np.log(parts) + log_part
    )
    runs: list[_Run] = []
    for i in np.flatnonzero(passes).tolist():
        if runs and rows[i] <= runs[-1].last:
            continue

        def log_level(ranks: Array | int, spent: int = owned[i]) -> Array:
            return np.log(owned[rows.searchsorted(ranks)] - spent) + log_part

        runs.append(_Run(plan.starts[i], _last_pass(totals, int(rows[i]), n, claim, log_level)))
    return runs


def _last_pass(
    totals: Array, last: int, n: int, claim: Claim, log_level: Callable[[Array | int], Array]
) -> int:
    """How far the ranks after `last` pass without a break, taken in strides as long as can be."""
    stride = _LEAF
    while last < n:
        stop = min(last + stride, n)
        if stride == _LEAF:
            ranks = np.arange(last + 1, stop + 1)
            failed = ~(claim.log_pvalue(totals[ranks], ranks) <= log_level(ranks))
            if failed.any():
                return last + int(failed.argmax())
        # No rank of the stride has more loss than its last, or fewer rows or less level than its
        # first.
        elif not claim.log_pvalue(totals[stop], last + 1) <= log_level(last + 1):
            stride //= 2
            continue
        last, stride = stop, 2 * stride
    return n
