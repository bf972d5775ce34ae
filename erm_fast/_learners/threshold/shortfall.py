"""Says why a precision or a limit on the mean loss was refused, and what it would take."""

import math
from typing import NamedTuple

from erm_fast._learners.threshold.ranking import Cuts, Ranking
from erm_fast._learners.threshold.walk import PILOT_EVERY, Candidates, Claim
from erm_fast._results.certificate import confidence, rounded
from erm_fast._utils.types import Array
from erm_fast.bounds._binomial import kl

#: A figure is taken for luck if proving it needs more than this many times its rows.
_CREDIBLE = 5


class _Words(NamedTuple):
    argument: str
    figure: str
    taken: str
    flawless: str
    relax: str
    past: str


_PRECISION = _Words("min_precision", "precision", "flagged", "all are positive", "lower", "below")
_RISK = _Words("max_risk", "mean loss", "accepted", "all have the least loss", "raise", "above")


class _Cut(NamedTuple):
    merit: float
    rows: int
    total: float


def _best(cuts: Cuts, merits: Array) -> list[_Cut]:
    """The cut of most merit, on the most rows; or none."""
    if not len(merits):
        return []
    i = len(merits) - 1 - int(merits[::-1].argmax())
    return [_Cut(merits[i], int(cuts.rows[i]), cuts.totals[i])]


class Shortfall(NamedTuple):
    ranking: Ranking
    target: float
    is_precision: bool

    def on_the_sample(self) -> str:
        words = self._words()
        return (
            f"No threshold has a {words.figure} of {self.target!r} on this sample. The best "
            f"{words.figure} on this sample is {self._least_loss(1)}. "
            f"{words.relax.title()} the target to that, or use a better score."
        )

    def under(self, claim: Claim, candidates: Candidates | None) -> str:
        words, least = self._words(), claim.first_start() + 1
        if candidates is not None:
            log_share = math.log(claim.delta) - math.log(candidates.given)
            least = math.ceil(min(log_share / math.log1p(-claim.rate), 2**62))
        best = self._least_loss(1)
        if least <= len(self.ranking.losses) and (among := self._least_loss(least)) != best:
            best += f", and {among} where at least {least:,} are {words.taken}"
        return (
            f"No {'threshold' if candidates is None else 'candidate'} supports "
            f"{words.argument}={self.target!r} at {confidence(claim.delta)} confidence. That needs "
            f"roughly {least} top-scoring rows if {words.flawless}, and more if not. The best "
            f"{words.figure} on this sample is {best}. {self._remedy(claim, candidates)}"
        )

    def _words(self) -> _Words:
        return _PRECISION if self.is_precision else _RISK

    def _least_loss(self, least_rows: int) -> str:
        found = []
        for cuts in self.ranking.every_cut():
            enough = Cuts(*(part[cuts.rows.searchsorted(least_rows) :] for part in cuts))
            found += _best(enough, -enough.totals / enough.rows)
        return self._show(max(found))

    def _show(self, cut: _Cut) -> str:
        if not self.is_precision:
            return f"{rounded(cut.total / cut.rows, up=True)} (on {cut.rows:,} accepted)"
        tp = cut.rows - int(cut.total)
        return f"{rounded(tp / cut.rows, up=False)} ({tp:,} of {cut.rows:,} flagged)"

    def _remedy(self, claim: Claim, candidates: Candidates | None) -> str:
        words, (low, high), found = self._words(), claim.loss_range or (0, 1), []
        for cuts in self.ranking.every_cut():
            rates = ((cuts.totals / cuts.rows - low) / (high - low)).clip(0, 1)
            # 1 - 0.9 is rounded, and must not leave a precision of just 0.9 in reach.
            under = rates < claim.rate - 2**-52
            cuts, rates = Cuts(cuts.rows[under], cuts.totals[under]), rates[under]
            # Chernoff's exponent: the evidence against the target that these rows give.
            found += _best(cuts, cuts.rows * kl(rates, claim.rate - rates))
        if not found or (cut := max(found)).merit <= 0:
            return (
                "The target is out of reach, and more rows like these will not help: "
                f"{words.relax} it {words.past} that {words.figure}, or use a better score."
            )
        if candidates is not None:
            return (
                f"Delta is split among {candidates.given:,} candidate"
                f"{'s' * (candidates.given != 1)}, and the best evidence lies at a {words.figure} "
                f"of {self._show(cut)}. Choose candidates anew only for fresh rows."
            )
        estimate = (math.log(2) - math.log(claim.delta)) * cut.rows / cut.merit
        # The test starts again each time that the rows double, and certifies only past a start.
        start = claim.first_start()
        while start < max(estimate, cut.rows):
            start *= 2
        rows = math.ceil((start + 1) * PILOT_EVERY / (PILOT_EVERY - 1))
        needed = f"A {words.figure} of {self._show(cut)} would have to hold on about {rows:,} rows."
        if rows > _CREDIBLE * cut.rows:
            return (
                f"{needed} The target may be out of reach: {words.relax} it, or use a better score."
            )
        return f"{needed} Add rows, or relax the target or delta."
