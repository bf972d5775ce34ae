"""Fits the bins of one column."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.rows import SampleSize
from erm_fast._kernels import from_keys, to_keys
from erm_fast._learners.bins import levels
from erm_fast._learners.bins.blocks import Blocks, Tally, quantile_blocks
from erm_fast._learners.bins.choice import choose_bins
from erm_fast._learners.bins.events import named_pair
from erm_fast._learners.bins.evidence import mean_log_loss
from erm_fast._learners.bins.gate import gate_blocks
from erm_fast._learners.bins.given import count_given, read_cuts
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._learners.bins.lookup import Lookup
from erm_fast._learners.bins.options import (
    MAX_VALUES,
    Options,
    check_counts_flag,
    read_options,
    settle_counts_flag,
)
from erm_fast._learners.bins.quantiles import count_ordered
from erm_fast._learners.bins.reading import Levels, read_binned, read_special, read_to_fit
from erm_fast._learners.bins.result import BinFit
from erm_fast._learners.bins.steps import Shape
from erm_fast._results.fit import sample_fields
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.exact import at_narrower_width, place


class _Bins(NamedTuple):
    size: SampleSize
    mass: Array  #: the negatives and the positives in each bin
    cuts: Array
    levels: Array | None
    zone: str | None
    pvalue: float | None = None
    why_one_bin: str = ""


def fit_bins(
    x: Data,
    y: Data,
    *,
    cuts: Data = None,
    max_bins: int = 8,
    min_bin_size: float | None = None,
    shape: Shape = "monotone",
    grid: int | None = 100,
    delta: float | None = 0.05,
    special: Data = (),
    min_level_size: float | None = None,
    sample_weight: Data = None,
    weights_are_counts: bool | None = None,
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
    cuts : list, optional
        Your own cuts, in rising order: the first value or declared level of each bin after the
        first. They are taken as they are, so the options of the search and the gate are refused.
    max_bins : int
        The most bins, not counting those of special codes and missing values.
    min_bin_size : float or int, optional
        The least size of those bins: a float is a share of all rows, and an int a count. By
        default it is 0.05, or 0.01 if that allows no cut.
    shape : {"monotone", "increasing", "decreasing", "peak", "valley", "auto"}
        How the rate moves with x. A peak or a valley may also be monotone. "auto" is monotone
        unless one turn gains 10 in log-likelihood. Unordered categories take only "monotone" and
        "auto", which are then the same.
    grid : int or None
        Cuts are tried at this many quantiles, up to 1,000, or everywhere if x has no more
        distinct values than that. None tries every cut, for up to 3,000 distinct values.
    delta : float or None
        The gate: x is cut only if its `pvalue` is at most this. So a column that is independent
        of y is cut with a chance of at most `delta`. None turns the gate off, and then
        there is no p-value.
    special : list
        Values of x, such as -999, that each get a bin of their own.
    min_level_size : float or int, optional
        Unordered categories smaller than this share or count are pooled, and so share a bin. By
        default it is 0.01. If that would pool most rows, it falls to 0.001 or 20 rows, whichever
        is more.
    sample_weight : array of shape (n,), optional
        Sizes, quantiles, rates and the loss are then weighted.
    weights_are_counts : bool, optional
        True: a weight of k is k independent rows. False: the gate counts each row once. Only
        under True do the rates have limits. Left out, whole weights are refused if the two
        readings decide the gate, or the turn of "auto", differently.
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
    >>> fit_bins(range(100), [0] * 45 + [1] * 55, cuts=[40, 50]).rates
    array([0. , 0.5, 1. ])
    """
    options = read_options(max_bins, min_bin_size, shape, grid, delta, min_level_size)
    if cuts is not None:
        options.refuse_beside_cuts()
    check_counts_flag(weights_are_counts, sample_weight is not None)
    check_shared(nan_policy, n_threads)
    column = read_binned(x := read_to_fit(x))
    like = column.names if isinstance(column, Levels) else column
    if not like.is_blank():
        options.refuse_idle(_is_ordered(column))
    codes = read_special(special, like)
    labelled = Labelled(x, y, sample_weight, pos_label, nan_policy, n_threads)
    if cuts is None:
        bins = _search(column, labelled, codes, options, weights_are_counts)
    else:
        bins = _as_given(read_cuts(cuts, column, codes), column, labelled)
    negatives, positives = bins.mass.T.copy()
    return BinFit(
        **sample_fields(bins.size),
        empirical_risk=mean_log_loss(negatives, positives),
        cuts=bins.cuts,
        negatives=negatives,
        positives=positives,
        special=codes,
        pvalue=bins.pvalue,
        name=x.name,
        _levels=bins.levels,
        _is_ordered=cuts is not None or _is_ordered(column),
        _zone=bins.zone,
        _pair=named_pair(labelled.pair),
        _weights_are_counts=settle_counts_flag(weights_are_counts, bins.size),
        _why_one_bin=bins.why_one_bin,
        _cuts_are_given=cuts is not None,
        _woe_follows_rates=True,
    )


def _is_ordered(column: Column | Levels) -> bool:
    return not isinstance(column, Levels) or column.is_ordered


def _as_given(lookup: Lookup, column: Column | Levels, labelled: Labelled) -> _Bins:
    cuts = lookup.edges if lookup.levels is None else lookup.levels[lookup.edges]
    return _Bins(*count_given(lookup, column, labelled), cuts, lookup.levels, lookup.zone)


def _search(
    column: Column | Levels,
    labelled: Labelled,
    codes: Array,
    options: Options,
    weights_are_counts: bool | None,
) -> _Bins:
    like, names = column.names if isinstance(column, Levels) else column, None
    if isinstance(column, Levels):
        tally, names = levels.count_levels(column, labelled, codes)
    else:
        tally = _count_values(column, labelled, codes, options)
    are_counts = settle_counts_flag(weights_are_counts, tally.size)
    blocks, order, starts, pvalue, why = choose_bins(
        tally, _is_ordered(column), options, are_counts
    )
    if names is not None and order is not None:
        names = names[order]
    firsts, zone = blocks.low[starts[1:]], like.scale.zone if like.scale else None
    cuts = from_keys(firsts, like.values.dtype) if names is None else names[firsts]
    return _Bins(tally.size, _bin_masses(blocks, starts, tally), cuts, names, zone, pvalue, why)


def _count_values(column: Column, labelled: Labelled, codes: Array, options: Options) -> Tally:
    keys, possible = np.empty(0, np.int64), np.zeros(len(codes), bool)
    if len(codes) and not column.is_blank():
        if codes.dtype.kind == column.values.dtype.kind == "f":
            column = _with_exact_codes(column, codes)
        placed = place(at_narrower_width(codes, column.values[:0])[0], column.values.dtype)
        keys, possible = to_keys(placed.ceiling[placed.exact]), placed.exact
    tally = count_ordered(column, labelled, keys, partial(_wanted, options))
    special = np.zeros((len(codes), 2), tally.special.dtype)
    special[possible] = tally.special
    return tally._replace(special=special)


def _with_exact_codes(column: Column, codes: Array) -> Column:
    """A code that is a narrower float than the column stands for all values that round to it."""
    if codes.itemsize >= column.values.itemsize:
        return column
    rounded = at_narrower_width(column.values, codes)[0]
    return replace(column, values=np.where(np.isin(rounded, codes), rounded, column.values))


def _wanted(options: Options, blocks: Blocks) -> Array:
    """The blocks beside which either the fit or the gate may cut."""
    for_fit = quantile_blocks(blocks.mass, options.grid or MAX_VALUES)
    return for_fit if options.delta is None else np.append(for_fit, gate_blocks(blocks))


def _bin_masses(blocks: Blocks, starts: Array, tally: Tally) -> Array:
    empty = np.zeros((1, 2), blocks.mass.dtype)
    ordinary = np.add.reduceat(blocks.mass, starts) if blocks.size() else empty
    return np.vstack([ordinary, tally.special, *[tally.missing] * bool(tally.missing.any())])
