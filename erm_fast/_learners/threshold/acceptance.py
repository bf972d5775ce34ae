"""The loosest threshold that meets a precision or a mean loss, or else a refusal that says why."""

import math
from typing import Any, NamedTuple

import numpy as np

from erm_fast._learners.threshold.candidates import Candidates
from erm_fast._learners.threshold.direction import CLEARLY, rank_statistic, require_rising
from erm_fast._learners.threshold.fixed_sequence import Claim, certified_rows
from erm_fast._learners.threshold.ranking import RankedLosses
from erm_fast._learners.threshold.rule import Rule
from erm_fast._learners.threshold.shortfall import Shortfall
from erm_fast._results.certificate import NotCertifiable
from erm_fast._utils.types import TIE, Array
from erm_fast._values.exact import native
from erm_fast._values.scales import Scale

#: The test of the direction takes a longer sample in this many groups of neighbouring ranks.
_RANK_GROUPS = 4096


class Acceptance(NamedTuple):
    rule: Rule
    rows: int
    total_loss: float


class Request(NamedTuple):
    """What the caller asked for, in the caller's own units."""

    target: float
    is_precision: bool
    delta: float | None
    #: If no direction was given: the scores' name, and what their high values should mark.
    assumed: tuple[str, str] | None
    loss_range: tuple[float, float] | None = None

    def rate(self) -> float:
        low, high = self.loss_range or (0, 1)
        rate = 1 - self.target if self.is_precision else (self.target - low) / (high - low)
        return min(max(rate, 5e-324), 1 - 2**-53)


def accept(
    ranked: RankedLosses,
    request: Request,
    candidates: Candidates | None,
    dtype: np.dtype[Any],
    scale: Scale | None,
) -> Acceptance:
    loss_range, claim = request.loss_range or (0, 1), None
    if request.delta is None:
        rows = _rows_on_the_sample(ranked, request)
    else:
        claim = Claim(request.rate(), request.delta, request.loss_range is None)
        rows = certified_rows(ranked.rescaled(*loss_range), claim, candidates)
    n = ranked.n
    if request.assumed and _trend(ranked, np.array([rows or n, n])) <= CLEARLY:
        groups = min(n, _RANK_GROUPS)
        require_rising(_trend(ranked, np.arange(1, groups + 1) * n // groups), *request.assumed)
    if not rows:
        shortfall = Shortfall(ranked, request.target, request.is_precision, loss_range)
        raise NotCertifiable(
            shortfall.on_the_sample() if claim is None else shortfall.under(claim, candidates)
        )
    rule = ranked.rule(rows, None if candidates is None else candidates.keys, native(dtype), scale)
    return Acceptance(rule, rows, float(ranked.cuts_at(np.array([rows])).totals[0]))


def _rows_on_the_sample(ranked: RankedLosses, request: Request) -> int:
    """The most rows that meet the target; for precision, the fewest with as many positives."""
    best = accepted = 0
    slack = 0 if request.loss_range is None else TIE * abs(request.target)
    for rows, totals in ranked.every_cut():
        # Rates are compared as a reader would compute them, so 15 of 100 meets 0.15.
        if request.is_precision:
            gains = (rows - totals) * ((rows - totals) / rows >= request.target)
        else:
            gains = rows * (totals / rows <= request.target + slack)
        if gains.max() > best:
            best, accepted = gains.max(), int(rows[gains.argmax()])
    return accepted


def _trend(ranked: RankedLosses, ranks: Array) -> float:
    """By how many standard errors the loss rises with the rank, in groups that end at `ranks`."""
    rows, totals = ranked.cuts_at(ranks)
    sizes, lost, sharpening = np.diff(rows, prepend=0), np.diff(totals, prepend=0), 1.0
    if (losses := ranked.losses) is not None:
        if (low := losses.min()) == (high := losses.max()):
            return 0.0
        losses, sizes = (losses - low) / (high - low), sizes[sizes > 0]
        lost, mean = np.add.reduceat(losses, sizes.cumsum() - sizes), losses.mean()
        # The statistic assumes the variance of a 0-1 loss, which is the greatest.
        sharpening = math.sqrt(mean * (1 - mean) / losses.var())
    return sharpening * rank_statistic(sizes - lost, lost)
