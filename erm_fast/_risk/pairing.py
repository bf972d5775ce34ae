"""Sets every hypothesis against the best one, row by row, in a second pass."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.column import Column
from erm_fast._inputs.predictions import Hypotheses
from erm_fast._inputs.rows import Rows, check_rows, hypothesis
from erm_fast._risk.histogram import histogram_of
from erm_fast._risk.losses import zero_one
from erm_fast._risk.mismatches import total_mismatches
from erm_fast._risk.scoring import Scorer, Scores, Statistics, add_up, losses_of
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import Array
from erm_fast._values.exact import differ
from erm_fast.bounds._betting import Histogram
from erm_fast.bounds._finite import paired_bets

#: Rows of the best hypothesis that are scored at a time.
_PIECE = 1 << 16


class Pairing(NamedTuple):
    """For each hypothesis, in rows, in weight or in clusters."""

    wins: Array  #: where its loss is below the best's
    losses: Array  #: where it is above
    #: For a bounded loss that is not 0-1: ln of the evidence that it is truly worse than the best.
    log_evidence: Array | None = None


def pair_errors(given: Hypotheses, scorer: Scorer, scores: Scores, best: int) -> Pairing:
    """Under a 0-1 loss, the errors that each shares with the best give the rest."""
    task = partial(_shared_errors, scorer, best, not scores.sample_size.n_dropped)
    shared, errors = given.total(task, _add), scores.totals
    wins, losses = shared[best] - shared, errors - shared
    # Sums of weights are rounded, so they may disagree a little.
    slack = 0 if scores.sample_size.total_weight is None else 1e-9 * errors.max()
    if losses[best] > slack or losses.min() < -slack:
        raise source_changed()
    if slack:
        wins, losses = np.maximum(wins, 0), np.maximum(losses, 0)
    losses[best] = 0
    return Pairing(wins, losses)


def pair_losses(given: Hypotheses, scorer: Scorer, scores: Scores, best: int) -> Pairing:
    size = scores.sample_size
    # Only whole weights can stand for rows, and so count as evidence.
    can_bet = scorer.loss_range is not None and size.whole_weights and size.mass < 2**53
    bets = paired_bets(size.mass) if can_bet else np.zeros(0)
    task = partial(_compare_chunk, scorer, best, not size.n_dropped, bets)
    return weigh_evidence(given.total(task, _add), size.mass)


def weigh_evidence(sums: Array, n: float) -> Pairing:
    """From the sums of `compare_tile` over `n` independent rows or clusters."""
    wins, losses, *wealths = sums
    if not wealths:
        return Pairing(wins, losses)
    # Each row's factor is rounded a few times, which must not add to the evidence.
    return Pairing(wins, losses, np.logaddexp.reduce(wealths) - math.log(len(wealths)) - n * 2**-48)


def histogram_of_best(given: Hypotheses, scorer: Scorer, scores: Scores, best: int) -> Histogram:
    """Scores the best one again, on a sample in memory, and scales its losses to [0, 1]."""
    assert scorer.loss_range is not None
    rows, (low, high) = given.whole(), scorer.loss_range
    used = _used(scorer, not scores.sample_size.n_dropped, rows)
    kept = slice(None) if used is None else used
    losses = _row_losses(scorer, rows, hypothesis(rows, best), used)[kept]
    losses -= low
    losses /= high - low
    return histogram_of(
        losses, None if rows.weights is None else rows.weights.values[kept].astype(float)
    )


def _add(parts: Sequence[Array]) -> Array:
    return sum(parts[1:], parts[0])


def _used(scorer: Scorer, is_complete: bool, rows: Rows) -> Array | None:
    return check_rows(rows, not is_complete and scorer.missing_loss is None).used


def _row_losses(scorer: Scorer, rows: Rows, h: Column, used: Array | None) -> Array:
    """One hypothesis's loss on each row, or 0 where the row is not used."""
    losses = np.zeros(rows.size())
    for start in range(0, len(losses), _PIECE):
        piece = slice(start, start + _PIECE)
        kept = piece if used is None else start + np.flatnonzero(used[piece])
        if len(y := rows.y.values[kept]):
            losses[kept] = losses_of(scorer, y, h.part(kept))[0]
    return losses


def _shared_errors(scorer: Scorer, best: int, is_complete: bool, rows: Rows) -> Array:
    used, h, y = _used(scorer, is_complete, rows), hypothesis(rows, best), rows.y.values
    if scorer.loss != zero_one:
        return add_up(scorer, rows, _row_losses(scorer, rows, h, used) > 0)[0]
    kinds = {y.dtype.kind, h.values.dtype.kind}
    # NumPy itself is exact unless it has to bring integers and floats, or two units, together.
    is_exact = kinds <= set("bi") or kinds <= set("bu") or kinds <= set("bf")
    with np.errstate(all="ignore"):
        wrong = y != h.values[0] if is_exact else differ(y, h.values[0])
    wrong = wrong if h.masked is None else wrong | h.masked[0]
    wrong = wrong if used is None else wrong & used
    return total_mismatches(rows, wrong, scorer.missing_loss is not None, scorer.n_threads)[0]


def _compare_chunk(scorer: Scorer, best: int, is_complete: bool, bets: Array, rows: Rows) -> Array:
    used = _used(scorer, is_complete, rows)
    least = _row_losses(scorer, rows, hypothesis(rows, best), used)
    compare = partial(compare_tile, least, scorer.loss_range or (0, 1), bets)
    return add_up(scorer, rows, used, Statistics(2 + len(bets), compare))


def compare_tile(
    least: Array,
    loss_range: tuple[float, float],
    bets: Array,
    losses: Array,
    kept: slice | Array,
    weights: Array | None,
) -> Array:
    least = least[kept]
    sides = losses < least, losses > least
    sums = [np.count_nonzero(s, axis=1) if weights is None else (s * weights).sum(1) for s in sides]
    if len(bets):
        gaps = (losses - least) / (loss_range[1] - loss_range[0])
        if weights is None:
            sums += list(_kernels.log_wealth(gaps, bets))
        else:
            sums += [(np.log1p(bet * gaps) * weights).sum(1) for bet in bets]
    return np.array(sums, np.float64)
