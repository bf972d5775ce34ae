"""The table that a search refines: disjoint ranges of keys, with each class's mass."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._gate.sources import source_changed
from .._types import Array

Confusion = tuple[float, float, float, float]  #: tp, fp, fn, tn


class Spans(NamedTuple):
    """Non-empty ranges [low, high] of keys, in order. Rules cut between them.

    A span is a single value (low == high), or pending (its `pending` rows hide cuts not yet
    scored), or closed (it holds no cut that can win).
    """

    low: Array
    high: Array
    neg: Array
    pos: Array
    pending: Array

    @staticmethod
    def of_buckets(low: Array, high: Array, counts: Array, weights: Array | None) -> "Spans":
        """From per-slot totals, dropping the empty buckets."""
        rows = counts[0::2] + counts[1::2]
        filled = np.flatnonzero(rows > 0)
        low, high = low.take(filled), high.take(filled)
        mass = (counts if weights is None else weights).reshape(-1, 2).take(filled, axis=0)
        neg, pos = np.array(mass.T, np.float64, order="C")
        return Spans(low, high, neg, pos, rows.take(filled) * (low != high))

    def weight(self) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float(self.neg.sum() + self.pos.sum())

    def thin(self, keep: Array) -> "Spans":
        """Close each run of spans that are not kept into one."""
        begins = keep.copy()
        begins[1:] |= keep[:-1]
        begins[0] = True
        starts = np.flatnonzero(begins)
        return Spans(
            self.low[starts],
            self.high[np.append(starts[1:], 0) - 1],
            np.add.reduceat(self.neg, starts),
            np.add.reduceat(self.pos, starts),
            self.pending[starts] * keep[starts],
        )

    def replace(self, chosen: Array, finer: "Spans") -> "Spans":
        """Swap the spans at the `chosen` positions for finer ones over the same rows."""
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
        return Spans(*columns)

    def confusions(self, upward: bool) -> tuple[Array, Array, Array, Array]:
        """(tp, fp, fn, tn) with 0, 1, ... spans flagged, from the bottom if `upward`."""
        neg, pos = (self.neg, self.pos) if upward else (self.neg[::-1], self.pos[::-1])
        totals = _kernels.running_totals
        return totals(pos), totals(neg), totals(pos[::-1])[::-1], totals(neg[::-1])[::-1]


class Verdict(NamedTuple):
    """The best rule between the spans so far."""

    cut: int  #: the rule cuts before this span
    upward: bool  #: it flags the spans below the cut
    loss: float
    floor: float  #: no rule, even inside a pending span, does better
    keep: Array  #: the spans that hold or touch a cut which may yet win
    confusion: Confusion


Judge = Callable[[Spans], Verdict]
