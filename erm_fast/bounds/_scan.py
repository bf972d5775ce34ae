"""A p-value for the range of values whose event rate stands out most. See docs/bins.md."""

import math
import sys
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast._utils.types import Array
from erm_fast.bounds._binomial import log_choose

Pattern: TypeAlias = Literal["increasing", "decreasing", "peak", "valley"]

#: The grids on which ranges end, by their steps in percent of the rows.
_STEPS = (1, 2, 5, 10, 20)
#: A range, or else all that lies outside it, spans at most this many steps of its grid.
_SPAN = 4


class _Ranges(NamedTuple):
    start: Array
    stop: Array
    label: Array  #: the class that the range would hold too many of
    share: Array  #: of the test's level, up to a factor


def scan_pvalue(rows: Array, patterns: tuple[Pattern, ...]) -> float:
    """From the (negatives, positives) in two or more blocks of values, in ascending order.

    Each range gets Fisher's one-sided test, and Bonferroni's inequality pays for them all.
    """
    below = np.vstack([[0, 0], rows.cumsum(axis=0)]).astype(np.float64)
    edges, totals = below.sum(axis=1), below[-1]
    start, stop, label, share = _between_blocks(_ranges(patterns), edges)
    hits, sizes = below[stop, label] - below[start, label], edges[stop] - edges[start]
    log_tails = _log_tail(hits, sizes, totals[label], edges[-1])
    log_pvalue = np.min(log_tails - np.log(share / (share.sum() or 1)), initial=0)
    return max(math.exp(log_pvalue), sys.float_info.min)


@cache
def _ranges(patterns: tuple[Pattern, ...]) -> _Ranges:
    """With their ends in percent. Each grid has an equal share, which its ranges split."""
    found = []
    for step in _STEPS:
        count = 100 // step
        start, stop = np.triu_indices(count, 1)
        is_tried = np.minimum(stop - start, count - (stop - start)) <= _SPAN
        for pattern in patterns:
            # A range at the top is all that lies outside one at the bottom.
            kept = is_tried & ((start > 0) == (pattern in ("peak", "valley")))
            label, size = int(pattern in ("peak", "decreasing")), int(kept.sum())
            ends = step * start[kept], step * stop[kept]
            found.append((*ends, np.full(size, label), np.full(size, 1 / size)))
    return _Ranges(*map(np.concatenate, zip(*found, strict=True)))


def _between_blocks(ranges: _Ranges, edges: Array) -> _Ranges:
    """Each end moved to the nearest edge of a block. Ranges that then coincide are one."""
    count = len(edges)
    nearest = ((edges[:-1] + edges[1:]) / 2).searchsorted(np.arange(101) / 100 * edges[-1])
    start, stop = nearest[ranges.start], nearest[ranges.stop]
    kept = (start < stop) & (stop - start < count - 1)
    codes, places = np.unique(
        ((start * count + stop) * 2 + ranges.label)[kept], return_inverse=True
    )
    start, stop = np.divmod(codes // 2, count)
    return _Ranges(start, stop, codes % 2, np.bincount(places, ranges.share[kept]))


def _log_tail(hits: Array, sizes: Array, marked: Array, n: float) -> Array:
    """At least ln P(X ≥ hits), for the X marked rows among `sizes` drawn from `n`."""
    others, misses = n - marked, sizes - hits
    # Each term of the tail is a smaller multiple of the one before, so a geometric sum bounds it.
    ratio = misses * (marked - hits) / ((hits + 1) * (others - misses + 1))
    pools = np.array([marked, others, np.full(len(hits), n)])
    ways = log_choose(pools, np.array([hits, misses, sizes]))
    log_first = ways[0] + ways[1] - ways[2] + 1e-14 * n
    return np.where(ratio < 1, log_first - np.log1p(-np.where(ratio < 1, ratio, 0)), 0)
