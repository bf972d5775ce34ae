"""Tests whether the labels depend on x, in the ways that bins of a given shape could show."""

import numpy as np

from erm_fast._learners.bins.blocks import Blocks, candidate_starts, quantile_blocks
from erm_fast._learners.bins.steps import Shape
from erm_fast._utils.types import Array
from erm_fast.bounds._permutation import search_pvalue
from erm_fast.bounds._scan import Pattern, scan_pvalue

#: Up to this many rows the gate tries every cut, and beyond it those of this grid.
GATE_ROWS, GATE_GRID = 20_000, 100
#: Of the level. The rest goes to the Kolmogorov–Smirnov test, which is best for a steady trend.
SCAN_SHARE = 0.2

_PATTERNS: dict[Shape, tuple[Pattern, ...]] = {
    "increasing": ("increasing",),
    "decreasing": ("decreasing",),
    "monotone": ("increasing", "decreasing"),
    "peak": ("increasing", "decreasing", "peak"),
    "valley": ("increasing", "decreasing", "valley"),
    "auto": ("increasing", "decreasing", "peak", "valley"),
}


def ordered_pvalue(rows: Array, shape: Shape) -> float:
    """Its cuts must depend on x alone, so they are never those of a weighted grid."""
    if len(rows) < 2:
        return 1.0
    rows, patterns = np.add.reduceat(rows, candidate_starts(rows, _grid(rows))), _PATTERNS[shape]
    below = np.vstack([(0, 0), rows.cumsum(axis=0)])
    low, high = (below[:, ::-1] if shape == "decreasing" else below).T
    trend = search_pvalue(low, high, two_sided=len(patterns) > 1).value
    if len(rows) == 2:  # there is one cut, which that test has tried
        return trend
    return min(trend / (1 - SCAN_SHARE), scan_pvalue(rows, patterns) / SCAN_SHARE, 1.0)


def gate_blocks(blocks: Blocks) -> Array:
    """The blocks beside which the gate may cut, whether or not weights are counts."""
    by_rows = quantile_blocks(blocks.rows, _grid(blocks.rows))
    if blocks.mass is blocks.rows:
        return by_rows
    return np.append(by_rows, quantile_blocks(blocks.mass, GATE_GRID))


def _grid(rows: Array) -> int:
    return GATE_ROWS if rows.sum() <= GATE_ROWS else GATE_GRID
