"""The loosest threshold that meets a precision or a mean loss, or else a refusal that says why."""

from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.exact import native, require_comparable
from erm_fast._inputs.scales import Scale
from erm_fast._learners.threshold.ranking import Ranking, threshold_keys
from erm_fast._learners.threshold.rule import Rule
from erm_fast._learners.threshold.shortfall import Shortfall
from erm_fast._learners.threshold.walk import Candidates, Claim, certified_rows
from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.counting import read_cut_values
from erm_fast._utils.types import TIE, Data

MAX_CANDIDATES = 10**5


class Acceptance(NamedTuple):
    rule: Rule
    rows: int
    total_loss: float


class Request(NamedTuple):
    """What the caller asked for, in the caller's own units."""

    target: float
    is_precision: bool
    delta: float | None
    seed: int
    loss_range: tuple[float, float] | None = None

    def rate(self) -> float:
        low, high = self.loss_range or (0, 1)
        rate = 1 - self.target if self.is_precision else (self.target - low) / (high - low)
        return min(max(rate, 5e-324), 1 - 2**-53)


def read_candidates(
    candidates: Data, name: str, dtype: np.dtype[Any], scale: Scale | None, flags_below: bool
) -> Candidates | None:
    """Thresholds for the column `name`, which has that dtype and scale."""
    if candidates is None:
        return None
    values = read_cut_values(candidates, "candidates", scale, name)
    if len(values) > MAX_CANDIDATES:
        raise ValueError(
            f"candidates is limited to {MAX_CANDIDATES:,} values, since they share delta. "
            "A few are enough: the test goes on from any that passes."
        )
    require_comparable(values, "candidates", np.zeros(0, dtype), name)
    return Candidates(threshold_keys(values, native(dtype), flags_below), len(values))


def accept(
    ranking: Ranking,
    request: Request,
    candidates: Candidates | None,
    dtype: np.dtype[Any],
    scale: Scale | None,
) -> Acceptance:
    shortfall = Shortfall(ranking, request.target, request.is_precision)
    if request.delta is None:
        if not (rows := _rows_on_the_sample(ranking, request)):
            raise NotCertifiable(shortfall.on_the_sample())
    else:
        claim = Claim(request.rate(), request.delta, request.loss_range)
        if not (rows := certified_rows(ranking, claim, candidates, request.seed)):
            raise NotCertifiable(shortfall.under(claim, candidates))
    rule = ranking.rule(rows, None if candidates is None else candidates.keys, native(dtype), scale)
    losses = ranking.losses[:rows]
    total = np.count_nonzero(losses) if request.loss_range is None else losses.sum()
    return Acceptance(rule, rows, float(total))


def _rows_on_the_sample(ranking: Ranking, request: Request) -> int:
    """The most rows that meet the target; for precision, the fewest with as many positives."""
    best = accepted = 0
    slack = 0 if request.loss_range is None else TIE * abs(request.target)
    for rows, totals in ranking.every_cut():
        # Rates are compared as a reader would compute them, so 15 of 100 meets 0.15.
        if request.is_precision:
            gains = (rows - totals) * ((rows - totals) / rows >= request.target)
        else:
            gains = rows * (totals / rows <= request.target + slack)
        if gains.max() > best:
            best, accepted = gains.max(), int(rows[gains.argmax()])
    return accepted
