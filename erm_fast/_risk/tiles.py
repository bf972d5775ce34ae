"""Cuts a matrix of predictions into tiles that suit its layout."""

from collections.abc import Iterator

from erm_fast._utils.types import Array

#: Predictions in a tile that is copied, or that goes through NumPy.
SMALL_TILE = 1 << 16


def runs_across(block: Array) -> bool:
    """Whether the hypotheses, and not the examples, are adjacent in memory."""
    return len(block) > 1 and abs(block.strides[0]) < abs(block.strides[1])


def tiles(block: Array, size: int, line: int) -> Iterator[tuple[slice, slice]]:
    """(hypotheses, examples) of about `size` entries, `line` at most along the adjacent axis."""
    k, n = block.shape
    inner = min(k if runs_across(block) else n, line)
    outer = max(size // inner, 1)
    k_step, n_step = (inner, outer) if runs_across(block) else (outer, inner)
    for i in range(0, k, k_step):
        for j in range(0, n, n_step):
            yield slice(i, i + k_step), slice(j, j + n_step)
