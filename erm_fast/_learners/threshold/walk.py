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

#: One row in this many is a pilot row, which is used to find ties and is never tested.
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
    """A place where the walk may gain a share of δ. Starts sort in the order that it meets them."""

    rows: int  #: walked before it
    by_rank: bool  #: and not at a fixed threshold
    parts: int  #: its share, as a whole number, so that sums of shares are exact


class Plan(NamedTuple):
    starts: list[Start]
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
    return walk(ranking, claim, candidates, pilot)


def walk(ranking: Ranking, claim: Claim, candidates: Candidates | None, pilot: Array) -> int:
    """As `certified_rows`, once ties are in random order and the `pilot` places are drawn."""
    if candidates is None:
        plan = _pilot_plan(ranking, pilot, claim.first_start())
    else:
        plan = _given_plan(ranking, candidates)
    if claim.loss_range is None:
        totals = _kernels.running_counts(ranking.losses, pilot)
    else:
        low, high = claim.loss_range
        totals = _kernels.running_totals((np.delete(ranking.losses, pilot) - low) / (high - low))
    walked_before_pilot = pilot - np.arange(len(pilot))
    for start, last in reversed(_runs(totals, plan, claim)):
        # The run covers every threshold that stops short of the first walked row to fail.
        failed_at = last + int(walked_before_pilot.searchsorted(last, "right"))
        accepted = ranking.cut_before(failed_at)
        if accepted - pilot.searchsorted(accepted) >= start.rows + start.by_rank:
            return accepted
    return 0


def _generator(ranking: Ranking, seed: int) -> np.random.Generator:
    """Seeded by the ranked losses too, or one seed would set the same ranks aside every time."""
    top, losses = slice(1 << 16), ranking.losses
    spread = losses[:: len(losses) // top.stop + 1]
    digest = zlib.crc32(np.append(losses[top], spread).astype("<f8").tobytes() + ranking.cuts[top])
    return np.random.default_rng([digest, int(np.count_nonzero(losses)), len(losses), seed])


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
            starts.append(Start(rank, True, parts))
    starts += [Start(end - int(pilot.searchsorted(end)), False, p) for end, p in fixed.items()]
    # The sort is stable, so fixed starts with no walked row between them stay in order.
    return Plan(sorted(starts, key=lambda start: start[:2]), 2 * half)


def _given_plan(ranking: Ranking, candidates: Candidates) -> Plan:
    keys, repeats = np.unique(candidates.keys, return_counts=True)
    pairs = zip(ranking.accepted_by(keys).tolist(), repeats.tolist(), strict=True)
    starts = [Start(rows, False, parts) for rows, parts in pairs]
    return Plan(starts if ranking.flags_below else starts[::-1], candidates.given)


class _Run(NamedTuple):
    start: Start
    last: int  #: the last rank to pass


def _runs(totals: Array, plan: Plan, claim: Claim) -> list[_Run]:
    """The stretches over which the level stays positive."""
    if not plan.starts:
        return []
    rows, _, parts = np.array(plan.starts).T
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
