"""A sample's losses, in the order in which a loosening threshold accepts its rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._learners.threshold.rule import Rule
from erm_fast._utils.kernel_types import ClassRows
from erm_fast._utils.types import Array
from erm_fast._values.scales import Scale

#: Rows whose cuts are listed at a time.
_PIECE = 1 << 15


class Cuts(NamedTuple):
    """Ends of blocks of ties, each with the rows that it accepts and their total loss."""

    rows: Array
    totals: Array

    def part(self, which: Any) -> "Cuts":
        return Cuts(self.rows[which], self.totals[which])


class RankedLosses(NamedTuple):
    """Rank 1 is the row that is accepted first. The order of the input leaves no trace."""

    #: Ascending. With 0-1 losses: of the rows with a loss, and of the others. Else: all, and none.
    keys: tuple[Array, Array]
    flags_below: bool
    losses: Array | None = None  #: by rank, unless they are 0 or 1
    totals: Array | None = None  #: of the first 0, 1, ..., n of those

    @staticmethod
    def of_classes(rows: ClassRows, flags_below: bool) -> "RankedLosses":
        """From each class's sorted keys. A negative has the loss 1."""
        return RankedLosses((rows.negatives, rows.positives), flags_below)

    @staticmethod
    def of_rows(scores: Array, losses: Array, flags_below: bool) -> "RankedLosses":
        keys, onwards = _kernels.to_keys(scores), slice(None, None, 1 if flags_below else -1)
        order = keys.argsort()
        keys = keys[order]
        steps = (keys[1:] != keys[:-1])[onwards]
        # Adding zero turns -0.0 into 0.0.
        losses = losses[order[onwards]].astype(np.float64, copy=False) + 0.0
        if not steps.all():
            # Tied losses are summed in sorted order. Complex numbers sort by their real part first.
            losses = np.sort(np.append(0, steps).cumsum() + 1j * losses).imag.copy()
        return RankedLosses((keys, keys[:0]), flags_below, losses, _kernels.running_totals(losses))

    @property
    def n(self) -> int:
        return len(self.keys[0]) + len(self.keys[1])

    def rescaled(self, low: float, high: float) -> "RankedLosses":
        """With the losses from `low` to `high` mapped onto [0, 1]."""
        if self.losses is None or (low, high) == (0, 1):
            return self
        losses = (self.losses - low) / (high - low)
        return self._replace(losses=losses, totals=_kernels.running_totals(losses))

    def cuts_at(self, ranks: Array) -> Cuts:
        """For each of the rising `ranks`, the first cut that accepts it."""
        return self._cuts(*_kernels.cuts_at(*self.keys, not self.flags_below, ranks))

    def cuts_before(self, ranks: Array) -> Cuts:
        """For each of the rising `ranks`, the last cut that does not accept it."""
        rows, lost = _kernels.cuts_at(*self.keys, self.flags_below, self.n + 1 - ranks[::-1])
        return self._cuts(self.n - rows[::-1], len(self.keys[0]) - lost[::-1])

    def accepted_by(self, thresholds: Array, *, strictly: bool = False) -> Cuts:
        """The cut that each of these keys makes; `strictly`, without the rows that equal it."""
        side: Any = "right" if self.flags_below != strictly else "left"
        lost, others = (keys.searchsorted(thresholds, side) for keys in self.keys)
        if self.flags_below:
            return self._cuts(lost + others, lost)
        return self._cuts(self.n - lost - others, len(self.keys[0]) - lost)

    def _cuts(self, rows: Array, lost: Array) -> Cuts:
        return Cuts(rows, lost if self.totals is None else self.totals[rows])

    def every_cut(self) -> Iterator[Cuts]:
        """All that accept a row, the strictest first, in pieces of bounded size."""
        done = 0
        while done < self.n:
            ranks = np.arange(done + 1, min(done + _PIECE, self.n) + 1)
            cuts = self.cuts_at(ranks)
            done = ranks[-1] = int(cuts.rows[-1])
            ends = cuts.rows == ranks
            yield cuts if ends.all() else cuts.part(ends)

    def rule(
        self, accepted: int, candidates: Array | None, dtype: np.dtype[Any], scale: Scale | None
    ) -> Rule:
        """The rule that accepts that many rows: at the loosest candidate that does so, if any."""
        _, (lost,) = _kernels.cuts_at(*self.keys, not self.flags_below, np.array([accepted]))
        inside, outside = [], []
        for keys, taken in zip(self.keys, (lost, accepted - lost), strict=True):
            onwards = keys if self.flags_below else keys[::-1]
            inside += onwards[:taken][-1:].tolist()
            outside += onwards[taken:][:1].tolist()
        if candidates is not None:
            inside += candidates[self.accepted_by(candidates).rows == accepted].tolist()
        loosest, strictest = (max, min) if self.flags_below else (min, max)
        ends = [loosest(inside), *([strictest(outside)] if outside else [])]
        threshold, *neighbor = _kernels.from_keys(np.array(ends, np.int64), dtype)
        side: Any = "<=" if self.flags_below else ">="
        return Rule(side, threshold, neighbor[0] if neighbor else None, dtype, scale)
