"""Chooses a column's bins from its counted blocks, or says why there is only one."""

from typing import NamedTuple

import numpy as np

from erm_fast._learners.bins import levels
from erm_fast._learners.bins.blocks import Blocks, Tally, both, candidate_starts
from erm_fast._learners.bins.gate import ordered_pvalue
from erm_fast._learners.bins.options import MAX_GRID, MAX_VALUES, Options, Size
from erm_fast._learners.bins.steps import best_starts
from erm_fast._utils.types import Array
from erm_fast.bounds._bins import table_pvalue

#: The default sizes of a bin. The second is tried if the first allows no cut.
BIN_SIZES = Size(0.05), Size(0.01)
LEVEL_SIZE = Size(0.01)
#: If that pools most rows, it falls to this share or this many rows, whichever is more.
SMALL_LEVEL_SHARE, SMALL_LEVEL_ROWS = 0.001, 20


class Choice(NamedTuple):
    blocks: Blocks
    order: Array | None  #: of unordered levels, by their rates
    starts: Array  #: the first block of each bin
    pvalue: float | None
    why_one_bin: str


class _Observed(NamedTuple):
    """The independent rows, under one reading of the weights."""

    rows: Array  #: the negatives and the positives in each ordinary block
    n: int  #: in the whole sample


def choose_bins(
    tally: Tally, is_ordered: bool, options: Options, weights_are_counts: bool | None
) -> Choice:
    size, blocks = tally.size, tally.ordinary
    as_rows = _Observed(blocks.rows, size.n)
    if weights_are_counts is False or size.mass == size.n:
        return _choose(tally, is_ordered, options, as_rows)
    as_counts = _Observed(blocks.mass.astype(np.int64), int(size.mass))
    if weights_are_counts:
        return _choose(tally, is_ordered, options, as_counts)
    choice = _choose(tally, is_ordered, options, as_rows)
    pvalue = _pvalue(as_counts, is_ordered, options)
    if _opens(pvalue, options) != _opens(choice.pvalue, options):
        raise _ambiguous(
            f"whether x is cut: the gate's p-value is {pvalue:.2g} if they are counts, and "
            f"{choice.pvalue:.2g} if not"
        )
    if is_ordered and options.shape == "auto" and _opens(pvalue, options):
        counted = _choose(tally, is_ordered, options._replace(delta=None), as_counts)
        if not np.array_equal(counted.starts, choice.starts):
            raise _ambiguous('whether shape="auto" takes a turn')
    return choice


def _ambiguous(matter: str) -> ValueError:
    return ValueError(
        f"sample_weight holds whole numbers, and their meaning decides {matter}. Pass "
        "weights_are_counts=True if a weight of k stands for k independent rows, or else False."
    )


def _pvalue(observed: _Observed, is_ordered: bool, options: Options) -> float | None:
    if options.delta is None:
        return None
    if is_ordered:
        return ordered_pvalue(observed.rows, options.shape)
    return table_pvalue(levels.pooled(observed.rows, _level_size(observed, options).of(observed.n)))


def _opens(pvalue: float | None, options: Options) -> bool:
    return pvalue is None or options.delta is None or pvalue <= options.delta


def _level_size(observed: _Observed, options: Options) -> Size:
    """It depends on x alone, so the gate keeps its level."""
    if options.min_level_size is not None:
        return options.min_level_size
    sizes = both(observed.rows)
    if 2 * sizes[sizes < LEVEL_SIZE.of(observed.n)].sum() <= sizes.sum():
        return LEVEL_SIZE
    return min(Size(max(SMALL_LEVEL_SHARE, SMALL_LEVEL_ROWS / observed.n)), LEVEL_SIZE)


def _choose(tally: Tally, is_ordered: bool, options: Options, observed: _Observed) -> Choice:
    blocks, mass, order = tally.ordinary, tally.size.mass, None
    why = _nothing_to_cut(blocks, options)
    if not is_ordered:
        level_size = _level_size(observed, options)
        blocks, order = levels.by_rate(blocks, level_size.of(mass))
        if not why and blocks.size() == 1:
            why = f"every level is under min_level_size={level_size}"
    candidates, pvalue = _candidates(blocks, options.grid), _pvalue(observed, is_ordered, options)
    if not why and not _opens(pvalue, options):
        why = f"pvalue is above delta={options.delta:g}"
    if why:
        return Choice(blocks, order, candidates[:1], pvalue, why)
    joined, shape = np.add.reduceat(blocks.mass, candidates), options.shape
    for bin_size in BIN_SIZES if options.min_bin_size is None else [options.min_bin_size]:
        least, row_weight = bin_size.of(mass), mass / observed.n
        starts = best_starts(
            joined, shape if is_ordered else "increasing", options.max_bins, least, row_weight
        )
        if len(starts) > 1:
            return Choice(blocks, order, candidates[starts], pvalue, "")
    below = both(joined).cumsum()
    why = f"no cut leaves min_bin_size={bin_size} on each side"
    if np.minimum(below, below[-1] - below)[:-1].max(initial=-1) >= least:
        why = f"no cut with min_bin_size={bin_size} and shape={shape!r} lowers the loss"
    return Choice(blocks, order, candidates[:1], pvalue, why)


def _nothing_to_cut(blocks: Blocks, options: Options) -> str:
    if options.max_bins == 1:
        return "max_bins=1"
    if blocks.size() < 2:
        return f"x has {'one' if blocks.size() else 'no'} value to bin"
    return "" if blocks.rows.any(axis=0).all() else "its rows are of one class"


def _candidates(blocks: Blocks, grid: int | None) -> Array:
    if grid is None and blocks.size() > MAX_VALUES:
        raise ValueError(
            f"grid=None is limited to {MAX_VALUES:,} distinct values, and x has more. "
            f"Pass a grid of up to {MAX_GRID:,} quantiles."
        )
    return candidate_starts(blocks.mass, grid or MAX_VALUES)
