"""The table that a search refines: disjoint ranges of keys, with each class's mass."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.rows import SampleSize
from erm_fast._inputs.sources import source_changed
from erm_fast._kernels import Outcome
from erm_fast._utils.kernel_types import BestCut, Confusion
from erm_fast._utils.types import Array


class KeyRanges(NamedTuple):
    """Non-empty ranges [low, high] of keys, in order. Rules cut between them.

    A range is a single value (low == high), or pending (its `pending` rows hide cuts not yet
    scored), or closed (it holds no cut that can win).
    """

    low: Array
    high: Array
    neg: Array
    pos: Array
    pending: Array

    @staticmethod
    def of_buckets(low: Array, high: Array, counts: Array, weights: Array | None) -> "KeyRanges":
        """From per-slot totals, dropping the empty buckets."""
        rows = counts[0::2] + counts[1::2]
        filled = np.flatnonzero(rows > 0)
        low, high = low.take(filled), high.take(filled)
        mass = (counts if weights is None else weights).reshape(-1, 2).take(filled, axis=0)
        neg, pos = np.array(mass.T, np.float64, order="C")
        return KeyRanges(low, high, neg, pos, rows.take(filled) * (low != high))

    def weight(self) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float(self.neg.sum() + self.pos.sum())

    def thin(self, keep: Array) -> "KeyRanges":
        """Close each run of ranges that are not kept into one."""
        begins = keep.copy()
        begins[1:] |= keep[:-1]
        begins[0] = True
        starts = np.flatnonzero(begins)
        return KeyRanges(
            self.low[starts],
            self.high[np.append(starts[1:], 0) - 1],
            np.add.reduceat(self.neg, starts),
            np.add.reduceat(self.pos, starts),
            self.pending[starts] * keep[starts],
        )

    def replace(self, chosen: Array, finer: "KeyRanges") -> "KeyRanges":
        """Swap the ranges at the `chosen` positions for finer ones over the same rows."""
        for old, new in ((self.neg, finer.neg), (self.pos, finer.pos)):
            if not math.isclose(old[chosen].sum(), new.sum(), rel_tol=1e-11):
                raise source_changed()
        if len(chosen) == len(self.low):
            return finer
        stays = np.ones(len(self.low), bool)
        stays[chosen] = False
        places = finer.low.searchsorted(self.low[stays])
        places += np.arange(len(places))
        is_finer = np.ones(len(places) + len(finer.low), bool)
        is_finer[places] = False
        columns = []
        for old, new in zip(self, finer, strict=True):
            columns.append(np.empty(len(is_finer), old.dtype))
            columns[-1][places], columns[-1][is_finer] = old[stays], new
        return KeyRanges(*columns)

    def confusions(self, flags_below: bool) -> Confusion:
        """The counts with 0, 1, ... ranges flagged, from the bottom if `flags_below`."""
        neg, pos = (self.neg, self.pos) if flags_below else (self.neg[::-1], self.pos[::-1])
        totals = _kernels.running_totals
        return Confusion(totals(pos), totals(neg), totals(pos[::-1])[::-1], totals(neg[::-1])[::-1])


CutSelector = Callable[[KeyRanges], BestCut]


class SampleRanges(NamedTuple):
    """One column of a sample that has been checked."""

    ranges: KeyRanges
    size: SampleSize


class Found(NamedTuple):
    """The result of a search: a cut between two ranges that are single values."""

    column: int
    ranges: KeyRanges
    best_cut: BestCut
    size: SampleSize


def write_found(found: Array, ranges: KeyRanges, best: BestCut) -> None:
    """Put a final cut in one entry of FOUND, as the compiled search would."""
    keys = [0, 0]
    if 0 < best.cut < len(ranges.low):
        outcome = Outcome.AT_MOST if best.flags_below else Outcome.AT_LEAST
        keys = ranges.low[best.cut - 1 : best.cut + 1].tolist()[:: 1 if best.flags_below else -1]
    else:
        outcome = Outcome.ALWAYS if (best.cut == 0) != best.flags_below else Outcome.NEVER
    fields = ["outcome", "threshold", "neighbor", *Confusion._fields, "loss", "other_is_better"]
    found[fields] = outcome, *keys, *best.confusion, best.loss, False
