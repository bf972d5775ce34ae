"""P-values and limits for every entry of a table of thresholds."""

from typing import Any

import numpy as np

from erm_fast._kernels import TieSearch, tied_blocks
from erm_fast._results.record import require
from erm_fast._search.batches import Batch
from erm_fast._utils.kernel_types import Confusion, TiedBlocks
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array, Direction
from erm_fast.bounds._permutation import MAX_EXACT_PAIRS, Costs, rule_pvalue
from erm_fast.bounds._rates import chosen_rule_limits

#: Ties are noted only in an entry of at most this many rows, which bounds the cost of a sort.
_MOST_ROWS = 1 << 20


class TieScan:
    """Notes, during a table's search, what its p-values and its areas need from the rows."""

    def __init__(self, with_areas: bool) -> None:
        self.with_areas = with_areas
        self._parts: dict[int, TiedBlocks] = {}

    def add(self, first: int, batch: Batch, starts: Array, found: Array) -> None:
        with np.errstate(all="ignore"):
            n1, n0 = found["tp"] + found["fn"], found["fp"] + found["tn"]
            pairs, rows = n0 * n1, n0 + n1
        # Only an exact p-value has a use for them.
        wanted = (pairs > 0) & (pairs <= MAX_EXACT_PAIRS) & (rows <= _MOST_ROWS)
        searches = wanted * np.uint8(TieSearch.PROBED_TIES)
        if batch.weights is not None:
            # A count above 1 is a block of ties by itself.
            used = found["rows"] - found["incomplete"] - found["weightless"]
            searches[wanted & (rows > used)] = TieSearch.ALL_TIES
            searches[found["fractional"] > 0] = TieSearch.NO_TIES
        self._parts[first] = tied_blocks(*batch[:4], starts, searches, self.with_areas)

    def result(self) -> TiedBlocks:
        parts = (self._parts[first] for first in sorted(self._parts))
        return TiedBlocks(*map(np.concatenate, zip(*parts, strict=True)))


def check_ties(counts: Any, bounds: Any, rows: Array) -> None:
    """Of a restored table, whose entries have those numbers of `rows`."""
    require(counts.dtype.kind == bounds.dtype.kind == "i", "its ties are wrong")
    sizes_fit = len(counts) == len(rows) and 0 <= counts.min() <= counts.max() <= len(bounds)
    require(sizes_fit and 2 * counts.sum() == len(bounds), "its ties are ragged")
    starts, stops = bounds[0::2], bounds[1::2]
    inside = (starts >= 0) & (starts < stops) & (stops <= rows.repeat(counts))
    require(inside.all() and rows[counts > 0].max() <= _MOST_ROWS, "a tie is out of range")


def entry_pvalues(
    counts: Confusion,
    costs: Costs,
    direction: Direction,
    tie_counts: Array | None,
    tie_bounds: Array | None,
    progress: bool,
) -> Array:
    """Untied entries with the same counts share one computation."""
    cells = np.transpose(counts).astype(np.int64)
    ends = np.zeros(len(cells) + 1, np.int64)
    if tie_counts is not None:
        ends[1:] = 2 * tie_counts.cumsum()
    is_tied = ends[1:] > ends[:-1]
    distinct, entries = _distinct(Confusion(*cells[~is_tied].T))
    pvalues, two_sided = np.empty(len(cells)), direction == "auto"
    with progress_line(progress, "P-values", len(distinct.tp) + int(is_tied.sum())) as advance:

        def test(own: list[int], bounds: Array | None = None) -> float:
            cuts = None if bounds is None else _cuts(bounds, sum(own), direction == "<=")
            pvalue = rule_pvalue(Confusion(*own), costs, two_sided, cuts)
            advance()
            return pvalue

        pvalues[~is_tied] = np.array(list(map(test, np.transpose(distinct).tolist())))[entries]
        if tie_bounds is not None:
            for i in np.flatnonzero(is_tied):
                pvalues[i] = test(cells[i].tolist(), tie_bounds[ends[i] : ends[i + 1]])
    return pvalues


def _cuts(bounds: Array, n: int, from_top: bool) -> Array:
    """The numbers of rows that can lie before a cut, which is never inside a block."""
    changes = np.zeros(n + 2, np.int8)
    changes[bounds[0::2] + 1] += 1
    changes[bounds[1::2]] -= 1
    is_cut = changes[:-1].cumsum() == 0
    return np.flatnonzero(is_cut[::-1] if from_top else is_cut).astype(np.int64, copy=False)


def limit_columns(counts: Confusion, log_inv_delta: float) -> dict[str, Array]:
    distinct, entries = _distinct(counts)
    return {
        name + suffix: values[entries]
        for name, span in chosen_rule_limits(distinct, log_inv_delta, None).items()
        for suffix, values in zip(("", "_lower", "_upper"), span, strict=True)
    }


def _distinct(counts: Confusion) -> tuple[Confusion, Array]:
    """The different sets of counts, and the place of each entry's among them."""
    cells = np.array(counts, np.int64)
    order = np.lexsort(cells)
    is_new = np.diff(cells[:, order], prepend=-1).any(axis=0)
    entries = np.empty(len(order), np.intp)
    entries[order] = is_new.cumsum() - 1
    return Confusion(*cells[:, order[is_new]]), entries
