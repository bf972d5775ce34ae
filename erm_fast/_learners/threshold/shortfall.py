"""Says why a precision or a bound on the mean loss was refused, and what it would take."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erm_fast._learners.threshold.candidates import Candidates
from erm_fast._learners.threshold.fixed_sequence import Claim, starts_for
from erm_fast._learners.threshold.ranking import Cuts, RankedLosses
from erm_fast._results.certificate import confidence, rounded
from erm_fast._utils.types import Array
from erm_fast.bounds._arguments import MAX_ROWS
from erm_fast.bounds._binomial import kl, least_integer

#: The sample's rates are taken for luck if proving them needs more than this many times its rows.
_CREDIBLE = 5
#: Larger samples are tried in this many steps to a doubling, up to this multiple.
_STEPS, _FARTHEST = 4, 32


class _Wording(NamedTuple):
    argument: str
    figure: str
    taken: str
    flawless: str
    relax: str
    past: str


_PRECISION = _Wording("min_precision", "precision", "flagged", "are positive", "lower", "below")
_RISK = _Wording("max_risk", "mean loss", "accepted", "have the least loss", "raise", "above")


class _Cut(NamedTuple):
    merit: float
    rows: int
    total: float


class Shortfall(NamedTuple):
    ranked: RankedLosses
    target: float
    is_precision: bool
    loss_range: tuple[float, float]

    def on_the_sample(self) -> str:
        text, best = self._wording(), self._least_loss(1)
        advice = f"{text.relax.title()} the target to that, or use"
        return (
            f"No threshold has a {text.figure} of {self.target!r} on this sample. The best "
            f"{text.figure} on this sample is {self._show(best)}. "
            f"{advice if self._rate(best.total, best.rows) < 1 else 'Use'} a better score."
        )

    def under(self, claim: Claim, candidates: Candidates | None) -> str:
        text, least = self._wording(), _least_rows(claim, self.ranked.n, candidates)
        best = self._least_loss(1)
        shown = self._show(best)
        if best.rows < least <= self.ranked.n:
            among = self._show(self._least_loss(least))
            shown += f", and {among} where at least {least:,} are {text.taken}"
        # 1 - 0.9 is rounded, and must not leave a precision of just 0.9 in reach.
        if self._rate(best.total, best.rows) >= claim.rate * (1 - 1e-14):
            remedy = (
                "The target is out of reach, and more rows like these will not help: "
                f"{text.relax} it {text.past} that {text.figure}, or use a better score."
            )
        elif candidates is None:
            remedy = self._more_rows(claim, least)
        else:
            remedy = self._other_candidates(claim, candidates)
        return (
            f"No {'threshold' if candidates is None else 'candidate'} supports "
            f"{text.argument}={self.target!r} at {confidence(claim.delta)} confidence. That needs "
            f"at least {least:,} {'lowest' if self.ranked.flags_below else 'top'}-scoring rows, "
            f"even if all {text.flawless}. The best {text.figure} on this sample is {shown}. "
            f"{remedy}"
        )

    def _wording(self) -> _Wording:
        return _PRECISION if self.is_precision else _RISK

    def _rate(self, totals: Array | float, rows: Array | int) -> Array:
        low, high = self.loss_range
        return np.asarray(np.clip((totals / rows - low) / (high - low), 0, 1))

    def _best(self, merit: Callable[[Cuts], Array]) -> _Cut:
        """The cut of most merit, on the most rows."""
        found = []
        for cuts in self.ranked.every_cut():
            merits = merit(cuts)
            i = len(merits) - 1 - int(merits[::-1].argmax())
            found.append(_Cut(merits[i], int(cuts.rows[i]), cuts.totals[i]))
        return max(found)

    def _least_loss(self, least_rows: int) -> _Cut:
        return self._best(lambda c: np.where(c.rows >= least_rows, -c.totals / c.rows, -np.inf))

    def _show(self, cut: _Cut) -> str:
        if not self.is_precision:
            return f"{rounded(cut.total / cut.rows, up=True)} (on {cut.rows:,} accepted)"
        tp = cut.rows - int(cut.total)
        return f"{rounded(tp / cut.rows, up=False)} ({tp:,} of {cut.rows:,} flagged)"

    def _other_candidates(self, claim: Claim, candidates: Candidates) -> str:
        def evidence(cuts: Cuts) -> Array:
            """Chernoff's exponent."""
            rates = np.minimum(self._rate(cuts.totals, cuts.rows), claim.rate)
            return np.asarray(cuts.rows * kl(rates, claim.rate - rates))

        return (
            f"Delta is split among {candidates.given:,} candidate{'s' * (candidates.given != 1)}, "
            f"and the best evidence lies at a {self._wording().figure} of "
            f"{self._show(self._best(evidence))}. Choose candidates anew only for fresh rows."
        )

    def _more_rows(self, claim: Claim, least: int) -> str:
        ranked = self.ranked.rescaled(*self.loss_range)
        doubt = (
            f"The target may be out of reach: {self._wording().relax} it, or use a better score."
        )
        short, usual = max(ranked.n, least - 1), max(ranked.n, least)
        # The steps include every size at which a new start appears, where a pass is likeliest.
        for step in itertools.count():
            size = math.ceil(least * 2 ** (step / _STEPS))
            if size >= MAX_ROWS or short >= _FARTHEST * usual:
                break
            if size > short and _passes_if_grown(ranked, claim, size):
                size = least_integer(lambda n: _passes_if_grown(ranked, claim, n), short, size)
                advice = "Add rows, or relax the target or delta."
                return (
                    f"At this sample's rates, about {size:,} rows in all would be enough. "
                    f"{advice if size <= _CREDIBLE * usual else doubt}"
                )
            short = max(short, size)
        return f"At this sample's rates, even {short:,} rows would not be enough. {doubt}"


def _least_rows(claim: Claim, n: int, candidates: Candidates | None) -> int:
    """The fewest that a passing cut accepts, in a sample of n rows or of as many as it needs."""
    if candidates is not None:
        share = int(candidates.repeats.max(initial=1)), candidates.given
        # Where a tail equals its level, the formula and the test can round differently.
        near = np.maximum(claim.rows_without_loss(*share) + np.arange(-1, 1), 1)
        fails = claim.candidate_tail(Cuts(near, 0 * near)) > claim.log_level(*share)
        return int(near[fails].max(initial=near[0] - 1)) + 1
    rows = claim.rows_without_loss(1, 2)
    while rows < MAX_ROWS:
        starts = starts_for(claim, max(n, rows))
        if rows in starts.rows[starts.allowed >= 0]:
            break
        rows *= 2
    return rows


def _passes_if_grown(ranked: RankedLosses, claim: Claim, n: int) -> bool:
    """Whether a cut would pass if every block of ties, and its loss, grew to make n rows."""

    def grown(cuts: Cuts) -> Cuts:
        rows, totals = (column * float(n) / ranked.n for column in cuts)
        return Cuts(np.floor(rows), np.rint(totals) if claim.is_binary else totals)

    starts = starts_for(claim, n)
    ranks = np.ceil(starts.rows * float(ranked.n) / n).astype(np.int64)
    return any(starts.runs(grown(ranked.cuts_before(ranks)), grown(ranked.cuts_at(ranks))))
