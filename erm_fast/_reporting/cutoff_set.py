"""The cut-offs that a sample cannot rule out as the best."""

import math
from functools import partial
from typing import Any, cast

import numpy as np

from erm_fast._inputs import points
from erm_fast._kernels import rejected_runs
from erm_fast._reporting.decimals import range_text
from erm_fast._results.record import Record, require
from erm_fast._utils import threads
from erm_fast._utils.types import ORDERED, Array, Side
from erm_fast._values.exact import on_side
from erm_fast._values.scales import SavedScale, from_ranks, lies_on, load_scale
from erm_fast.bounds._permutation import Costs
from erm_fast.bounds._walks import Walk, rejection_boundary

#: More cuts than this are tested in runs, each of which stands or falls whole.
_MAX_RUNS = 4096
#: The ranges that its text lists.
_LISTED = 3


class CutoffSet(Record):
    """The cut-offs that cannot be ruled out as the truly best one.

    With probability at least 1 − `delta` it holds any given best cut-off, whatever the
    distribution. `t in result` asks about one value; None, a constant rule's threshold, is in it
    if it is unbounded. Ranges that no recorded value separates print as one.

    It is about the rules of one direction. If that was chosen from the data, as a report's is, the
    set pays for the choice and prints the direction. It then also holds the other direction's best
    cut-off, if that direction beats chance.

    Attributes
    ----------
    delta
        The chance that it misses.

    Examples
    --------
    >>> cutoffs = threshold_curve(range(100), [0] * 60 + [1] * 40).cutoff_set()
    >>> cutoffs, 60 in cutoffs
    (CutoffSet(47 to 67, delta=0.05), True)
    """

    delta: float
    #: The two ends of each range in turn, as ranks if there are levels.
    _ends: Array
    _open_below: bool
    _open_above: bool
    _scale: SavedScale = None
    #: The direction of its rules, if that was chosen from the data.
    _direction: Side | None = None
    #: If it covers both directions, the `CutoffSet` of each.
    _parts: tuple[Record, ...] = ()
    #: The ranges that no recorded value separates from the next.
    _joined: tuple[int, ...] = ()

    @property
    def ranges(self) -> tuple[tuple[Any, Any], ...]:
        """The closed ranges (low, high) of which it consists, rising. None is an unbounded end."""
        ends = list(from_ranks(self._ends, load_scale(self._scale)))
        ends[0] = None if self._open_below else ends[0]
        ends[-1] = None if self._open_above else ends[-1]
        return tuple(zip(ends[0::2], ends[1::2], strict=True))

    @property
    def lower(self) -> Any:
        """Its least value, or None if it is unbounded below."""
        return self.ranges[0][0]

    @property
    def upper(self) -> Any:
        """Its greatest value, or None if it is unbounded above."""
        return self.ranges[-1][1]

    def __contains__(self, threshold: Any) -> bool:
        if threshold is None:
            return self._open_below or self._open_above
        scale = load_scale(self._scale)
        # A fit's own threshold is in UTC, with no zone.
        scale = None if isinstance(threshold, np.datetime64) and scale and scale.zone else scale
        (value,) = points.read_points([threshold], self._ends, scale)
        starts, stops = (
            on_side(self._ends[0::2], "<=", value),
            on_side(self._ends[1::2], ">=", value),
        )
        starts[0] |= self._open_below
        stops[-1] |= self._open_above
        return bool((starts & stops).any())

    def __repr__(self) -> str:
        return f"CutoffSet({self._text()}, delta={self.delta:.6g})"

    def _shown_ranges(self) -> list[tuple[Any, Any]]:
        """A reader cannot tell those that are `_joined` apart, so they show as one."""
        ranges, joined = self.ranges, set(self._joined)
        lows = [low for i, (low, _) in enumerate(ranges) if i - 1 not in joined]
        highs = [high for i, (_, high) in enumerate(ranges) if i not in joined]
        return list(zip(lows, highs, strict=True))

    def _text(self, separator: str = " ") -> str:
        if self._parts:
            texts = (cast(CutoffSet, part)._text(separator) for part in self._parts)
            return f"{separator}or ".join(texts)
        ranges, scale = self._shown_ranges(), load_scale(self._scale)
        if len(ranges) > _LISTED:
            text = range_text(self.lower, self.upper, scale)
            text += f",{separator}with {len(ranges) - 1} gaps"
        else:
            text = f"{separator}or ".join(range_text(low, high, scale) for low, high in ranges)
        return f"{text} (for {self._direction})" if self._direction else text

    def _check(self) -> None:
        ends = self._ends
        require(0 < self.delta < 1, "its delta is out of range")
        require(len(ends) and not len(ends) % 2 and ends.dtype.kind in ORDERED, "it has no ranges")
        require(all(type(part) is CutoffSet for part in self._parts), "a part is no set")
        require(all(0 <= i < len(ends) // 2 - 1 for i in self._joined), "a join is wrong")
        require((ends[:-1] <= ends[1:]).all(), "its ranges are out of order")
        scale = load_scale(self._scale)
        require(lies_on(from_ranks(ends, scale), scale), "its levels or its zone are wrong")


def cutoff_set(
    values: Array, kept: dict[Side | None, Array], delta: float, scale: SavedScale
) -> CutoffSet:
    """The union of some directions' sets. A direction that was stated has the key None.

    Entry k of a mask says whether the cut just below `values[k]`, which rise, is in the set.
    """
    direction, parts = next(iter(kept)), []
    if len(kept) > 1:
        direction = None
        parts = [cutoff_set(values, {side: mask}, delta, scale) for side, mask in kept.items()]
    union = np.logical_or.reduce(list(kept.values()))
    changes = np.flatnonzero(np.diff(union, prepend=False, append=False))
    return CutoffSet(
        delta=delta,
        _ends=values.take(changes - 1, mode="clip"),
        _open_below=union[0],
        _open_above=union[-1],
        _scale=scale,
        _direction=direction,
        _parts=tuple(parts),
        _joined=tuple(np.flatnonzero(changes[2::2] - changes[1:-1:2] == 1).tolist()),
    )


def kept_cuts(
    tp: Array, fp: Array, costs: Costs, log_inv_delta: float, n_threads: int | None = None
) -> Array:
    """The mask of the rules that no walk rejects. They run from flagging no row to flagging all."""
    n1, n0, last = int(tp[-1]), int(fp[-1]), len(tp) - 1
    level = math.log(2) + log_inv_delta
    # A walk that flags more rows shows the cut to be wrong by meeting positives.
    walks = Walk(n1, n0, costs and costs[1] / costs[0]), Walk(n0, n1, costs and costs[0] / costs[1])
    workers = threads.thread_count(n_threads, 32 * (n0 + n1))
    more, fewer = threads.run([partial(rejection_boundary, walk, level) for walk in walks], workers)
    tn, fn = n0 - fp[::-1], n1 - tp[::-1]
    cuts, run_length = np.arange(last + 1), math.inf
    # Each round tests the cuts that are left in shorter runs.
    while (shorter := -(-len(cuts) // _MAX_RUNS)) < run_length * 0.75:
        run_length = shorter
        firsts = cuts[::shorter].copy()
        lasts = cuts.take(np.arange(1, len(firsts) + 1) * shorter - 1, mode="clip")
        jobs = [
            partial(rejected_runs, tp, fp, firsts, lasts, more),
            partial(rejected_runs, tn, fn, last - lasts, last - firsts, fewer),
        ]
        rejected = np.logical_or(*threads.run(jobs, workers))
        cuts = cuts[~rejected.repeat(shorter)[: len(cuts)]]
    kept = np.zeros(last + 1, bool)
    kept[cuts] = True
    return kept
