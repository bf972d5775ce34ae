"""Fits the bins of one column."""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.columns import Column
from erm_fast._inputs.exact import place
from erm_fast._kernels import from_keys, to_keys
from erm_fast._learners.bins import levels
from erm_fast._learners.bins.blocks import (
    ROUNDING,
    Blocks,
    Tally,
    candidate_starts,
    quantile_blocks,
)
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._learners.bins.quantiles import count_ordered
from erm_fast._learners.bins.reading import Levels, is_blank, read_binned, read_special
from erm_fast._learners.bins.result import BinFit, mean_log_loss
from erm_fast._learners.bins.steps import SHAPES, Shape, best_starts
from erm_fast._results.fit import sample_fields
from erm_fast._utils.arguments import (
    check_choice,
    check_shared,
    read_integer,
    read_number,
    read_optional_delta,
)
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast.bounds._bins import table_pvalue
from erm_fast.bounds._permutation import search_pvalue

MAX_GRID = 1000
#: The most distinct values for which every cut is tried.
MAX_VALUES = 3000
#: Up to this many rows the gate tries every cut, and beyond it those of this grid.
GATE_ROWS, GATE_GRID = 20_000, 100
MIN_LEVEL_SIZE = 0.01


class _Size(NamedTuple):
    """A least size, as a share of the sample or else as a count."""

    amount: float
    is_share: bool

    def of(self, total: float) -> float:
        return self.amount * (total if self.is_share else 1) * (1 - ROUNDING)


def fit_bins(
    x: Data,
    y: Data,
    *,
    max_bins: int = 8,
    min_bin_size: float = 0.05,
    shape: Shape = "monotone",
    grid: int | None = 100,
    delta: float | None = 0.05,
    special: Data = (),
    min_level_size: float = MIN_LEVEL_SIZE,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> BinFit:
    """The bins of least log loss whose event rates have a given shape.

    The fit is the exact minimiser among step functions of that shape with at most `max_bins`
    steps, each of at least `min_bin_size`, that are cut at the candidates of `grid`. Among equals
    it has the fewest bins. Categories without an order are first put in order of their rates.

    Parameters
    ----------
    x : array of shape (n,)
        Numbers, times, text or categories, in memory. Missing values get a bin of their own.
    y : array of shape (n,)
        Two labels. The positive one is the event.
    max_bins : int
        The most bins, not counting those of special codes and missing values.
    min_bin_size : float or int
        The least size of those bins: a float is a share of all rows, and an int a count.
    shape : {"monotone", "increasing", "decreasing", "peak", "valley", "auto"}
        How the rate moves with x. A peak or a valley may also be monotone. "auto" is monotone
        unless one turn gains 10 in log-likelihood. Unordered categories take only "monotone" and
        "auto", which are then the same.
    grid : int or None
        Cuts are tried at this many quantiles, up to 1,000, or everywhere if x has no more
        distinct values than that. None tries every cut, for up to 3,000 distinct values.
    delta : float or None
        The gate: x is cut only if its `pvalue` is at most this. So a column that is independent
        of y is cut with a chance of at most `delta`. None turns the gate off.
    special : list
        Values of x, such as -999, that each get a bin of their own.
    min_level_size : float or int
        Unordered categories smaller than this share or count are pooled, and so share a bin.
    sample_weight : array of shape (n,), optional
        Sizes, quantiles, rates and the loss are then weighted. The gate is not, and the rates
        have no limits.
    pos_label : optional
        The event's label; not needed for bool, {0, 1} or {-1, 1}.
    nan_policy : {"raise", "omit"}
        What to do with a row that lacks its label or its weight.
    n_threads : int, optional
        At most this many threads.

    Returns
    -------
    BinFit
        The bins, with their counts, rates and weights of evidence. Its p-value and its limits
        assume independent rows from one distribution.

    Examples
    --------
    >>> fit = fit_bins(range(100), [0] * 45 + [1] * 5 + [0] * 5 + [1] * 45)
    >>> fit.cuts, fit.rates
    (array([45, 55]), array([0. , 0.5, 1. ]))
    """
    max_bins = read_integer("max_bins", max_bins, least=1)
    bin_size = _read_size("min_bin_size", min_bin_size)
    level_size = _read_size("min_level_size", min_level_size)
    check_choice("shape", shape, SHAPES)
    grid = None if grid is None else read_integer("grid", grid, least=2, most=MAX_GRID)
    delta = read_optional_delta(delta)
    check_shared(nan_policy, n_threads)
    column = read_binned(x)
    like, rows = (
        (column.names, column.codes) if isinstance(column, Levels) else (column, column.values)
    )
    is_ordered = not isinstance(column, Levels) or column.is_ordered
    if not is_blank(like):
        _refuse_idle_options(is_ordered, shape, level_size)
    codes = read_special(special, like)
    labelled = Labelled(rows, x, y, sample_weight, pos_label, nan_policy, n_threads)

    names = None
    if isinstance(column, Levels):
        tally, names = levels.count_levels(column, labelled, codes)
    else:
        tally = _count_values(column, labelled, codes, grid)
    blocks, size = tally.ordinary, tally.size
    if names is None or is_ordered:
        pvalue = _ordered_pvalue(blocks.rows)
    else:
        pvalue = table_pvalue(levels.pooled(blocks.rows, level_size.of(size.n)))
        blocks, order = levels.by_rate(blocks, level_size.of(size.mass))
        names, shape = names[order], "increasing"

    starts = _candidates(blocks, grid)
    if blocks.size() and (delta is None or pvalue <= delta):
        joined = np.add.reduceat(blocks.mass, starts)
        least, row_weight = bin_size.of(size.mass), size.mass / size.n
        starts = starts[best_starts(joined, shape, max_bins, least, row_weight)]
    else:
        starts = starts[:1]
    firsts = blocks.low[starts[1:]]
    negatives, positives = _bin_masses(blocks, starts, tally).T.copy()
    return BinFit(
        **sample_fields(size),
        empirical_risk=mean_log_loss(negatives, positives),
        cuts=from_keys(firsts, like.values.dtype) if names is None else names[firsts],
        negatives=negatives,
        positives=positives,
        special=codes,
        pvalue=pvalue,
        name=column.name,
        _levels=names,
        _is_ordered=is_ordered,
        _zone=like.scale.zone if like.scale else None,
    )


def _read_size(name: str, value: Any) -> _Size:
    amount = read_number(name, value, least=0)
    if amount > 1 and not isinstance(value, Integral):
        raise ValueError(
            f"{name} must be a share of the rows, up to 1.0, or an int that counts them; "
            f"got {value!r}."
        )
    return _Size(amount, not isinstance(value, Integral))


def _refuse_idle_options(is_ordered: bool, shape: Shape, level_size: _Size) -> None:
    if is_ordered and level_size != (MIN_LEVEL_SIZE, True):
        raise ValueError("min_level_size has no effect: x has an order, so nothing is pooled.")
    if not is_ordered and shape not in ("monotone", "auto"):
        raise ValueError(
            f"shape={shape!r} needs an order, and x holds text or categories without one. "
            "Make it an ordered categorical, or leave shape out."
        )


def _count_values(column: Column, labelled: Labelled, codes: Array, grid: int | None) -> Tally:
    keys, possible = np.empty(0, np.int64), np.zeros(len(codes), bool)
    if len(codes) and not is_blank(column):
        placed = place(codes, column.values.dtype)
        keys, possible = to_keys(placed.ceiling[placed.exact]), placed.exact
    tally = count_ordered(column, labelled, keys, partial(_wanted, grid or MAX_VALUES))
    special = np.zeros((len(codes), 2), tally.special.dtype)
    special[possible] = tally.special
    return tally._replace(special=special)


def _wanted(grid: int, blocks: Blocks) -> Array:
    """The blocks beside which either the fit or the gate may cut."""
    for_gate = quantile_blocks(blocks.rows, _gate_grid(blocks.rows))
    return np.append(quantile_blocks(blocks.mass, grid), for_gate)


def _gate_grid(rows: Array) -> int:
    return GATE_ROWS if rows.sum() <= GATE_ROWS else GATE_GRID


def _ordered_pvalue(rows: Array) -> float:
    """Its cuts must depend on x alone, so they are never those of a weighted grid."""
    if len(rows) < 2:
        return 1.0
    negatives, positives = np.add.reduceat(rows, candidate_starts(rows, _gate_grid(rows))).T
    return search_pvalue(negatives, positives).value


def _candidates(blocks: Blocks, grid: int | None) -> Array:
    if grid is None and blocks.size() > MAX_VALUES:
        raise ValueError(
            f"grid=None is limited to {MAX_VALUES:,} distinct values, and x has more. "
            f"Pass a grid of up to {MAX_GRID:,} quantiles."
        )
    return candidate_starts(blocks.mass, grid or MAX_VALUES)


def _bin_masses(blocks: Blocks, starts: Array, tally: Tally) -> Array:
    empty = np.zeros((1, 2), blocks.mass.dtype)
    ordinary = np.add.reduceat(blocks.mass, starts) if blocks.size() else empty
    return np.vstack([ordinary, tally.special, *[tally.missing] * bool(tally.missing.any())])
