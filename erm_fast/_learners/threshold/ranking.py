"""A sample's losses, in the order in which a loosening threshold accepts its rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.exact import place
from erm_fast._inputs.scales import Scale
from erm_fast._learners.threshold.rule import Rule
from erm_fast._utils.kernel_types import ClassRows
from erm_fast._utils.types import Array

#: Rows whose cuts are listed at a time.
_PIECE = 1 << 16


class Cuts(NamedTuple):
    """Some thresholds, each with the rows that it accepts and their total loss."""

    rows: Array
    totals: Array


class Ranking(NamedTuple):
    """Tied rows are in the order of their losses, so the order of the input leaves no trace."""

    losses: Array  #: uint8 if they are declared to be 0 or 1, and otherwise float64
    #: n + 1 flags: whether some threshold accepts just that many rows. Bytes are quick to search.
    cuts: bytearray
    keys: tuple[Array, ...]  #: ascending: of all rows, or of those with loss 0 and with loss 1
    flags_below: bool

    @staticmethod
    def of_classes(rows: ClassRows, flags_below: bool) -> "Ranking":
        """From each class's sorted keys. A negative has the loss 1."""
        n = len(rows.negatives) + len(rows.positives)
        losses, cuts = np.empty(n, np.uint8), bytearray(n + 1)
        _kernels.merge_ranks(rows.negatives, rows.positives, not flags_below, losses, cuts)
        return Ranking(losses, cuts, (rows.positives, rows.negatives), flags_below)

    @staticmethod
    def of_rows(scores: Array, losses: Array, flags_below: bool) -> "Ranking":
        keys, onwards = _kernels.to_keys(scores), slice(None, None, 1 if flags_below else -1)
        order = keys.argsort()
        keys = keys[order]
        steps = (keys[1:] != keys[:-1])[onwards]
        # Adding zero turns -0.0 into 0.0.
        losses = losses[order[onwards]].astype(np.float64, copy=False) + 0.0
        if not steps.all():
            # Complex numbers sort by their real part, and then by their imaginary part.
            losses = np.sort(np.append(0, steps).cumsum() + 1j * losses).imag.copy()
        return Ranking(losses, bytearray(b"\1" + steps.tobytes() + b"\1"), (keys,), flags_below)

    def cut_before(self, rows: int) -> int:
        """The most rows, up to this many, that a threshold can accept."""
        return self.cuts.rfind(1, 0, rows + 1)

    def cut_after(self, rows: int) -> int:
        """The fewest rows, more than this many, that a threshold can accept."""
        return self.cuts.find(1, rows + 1)

    def every_cut(self) -> Iterator[Cuts]:
        """All thresholds that accept a row, the strictest first, in pieces of bounded size."""
        flags, total = np.frombuffer(self.cuts, bool)[1:], 0.0
        for start in range(0, len(flags), _PIECE):
            piece = slice(start, start + _PIECE)
            totals = total + self.losses[piece].cumsum(dtype=np.float64)
            total = totals[-1]
            if len(ends := np.flatnonzero(flags[piece])):
                yield Cuts(ends + (start + 1), totals[ends])

    def accepted_by(self, thresholds: Array) -> Array:
        """How many rows each of these keys accepts."""
        if self.flags_below:
            return np.sum([keys.searchsorted(thresholds, "right") for keys in self.keys], axis=0)
        return np.sum([len(keys) - keys.searchsorted(thresholds) for keys in self.keys], axis=0)

    def rule(
        self, accepted: int, candidates: Array | None, dtype: np.dtype[Any], scale: Scale | None
    ) -> Rule:
        """The rule that accepts that many rows: at the loosest candidate that does so, if any."""
        lost = int(np.count_nonzero(self.losses[:accepted])) if len(self.keys) == 2 else 0
        inside, outside = [], []
        for keys, taken in zip(self.keys, (accepted - lost, lost), strict=False):
            onwards = keys if self.flags_below else keys[::-1]
            inside += onwards[:taken][-1:].tolist()
            outside += onwards[taken:][:1].tolist()
        if candidates is not None:
            inside += candidates[self.accepted_by(candidates) == accepted].tolist()
        loosest, strictest = (max, min) if self.flags_below else (min, max)
        ends = [loosest(inside), *([strictest(outside)] if outside else [])]
        threshold, *neighbor = _kernels.from_keys(np.array(ends, np.int64), dtype)
        side: Any = "<=" if self.flags_below else ">="
        return Rule(side, threshold, neighbor[0] if neighbor else None, dtype, scale)


def threshold_keys(thresholds: Array, dtype: np.dtype[Any], flags_below: bool) -> Array:
    """The same rules as keys of `dtype`, without those that accept none of its values."""
    ceiling, exact, beyond = place(thresholds, dtype)
    keys = _kernels.to_keys(ceiling)
    if not flags_below:
        return keys[~beyond]
    stays = exact | beyond
    floor = _kernels.from_keys(keys - ~stays, dtype)
    # Below the least value, a key wraps round or becomes NaN or NaT.
    return _kernels.to_keys(floor[stays | (floor < ceiling)])
