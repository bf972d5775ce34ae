"""Batched counts of errors: of many predictions, or of many thresholds."""

from collections.abc import Sized
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.adapters.dispatch import is_lazy
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import require_complete
from erm_fast._inputs.predictions import open_predictions
from erm_fast._inputs.reading import on_scale, read_query
from erm_fast._inputs.rows import SampleSize
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._risk.mismatches import count_wrong
from erm_fast._risk.scoring import Missing, is_wrong
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import MAX_KEY, Array, Data, NanPolicy, Side
from erm_fast._values.exact import place_cuts, require_comparable
from erm_fast._values.scales import Scale

MAX_THRESHOLDS = 10**8


def count_errors(
    y: Data,
    predictions: Data,
    *,
    missing: Missing = None,
    sample_weight: Data = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> Any:
    """How many of `y`'s labels each hypothesis gets wrong, for any number of classes.

    Parameters
    ----------
    y : array-like of shape (n,)
        The true labels: numbers, times or strings.
    predictions : array-like of shape (K, n) or (n,), dataframe or dict
        Predicted labels. In a dataframe each column is a hypothesis, and in a dict each value.
    missing : {None, "wrong"}, default None
        "wrong" counts a missing prediction as an error. With None it falls under `nan_policy`.
    sample_weight : array-like of shape (n,), optional
    nan_policy : {"raise", "omit"}, default "raise"
        "omit" drops an example that is missing for any hypothesis.
    n_threads : int, optional

    Returns
    -------
    ndarray of shape (K,), or a scalar for predictions of shape (n,)
        int64 counts, or float64 with weights.

    Notes
    -----
    It takes O(Kn) time. An array needs no K × n temporary, and a frame of strings a byte an entry.

    Examples
    --------
    >>> count_errors([0, 1, 2], [[0, 1, 2], [0, 0, 0]])
    array([0, 2])
    """
    sample = open_predictions(
        predictions, "predictions", y, sample_weight, nan_policy, n_threads, as_labels=True
    )
    errors, _ = count_wrong(sample, is_wrong(missing))
    return errors[0] if sample.single else errors


def count_threshold_errors(
    x: Data,
    y: Data,
    thresholds: Data,
    *,
    direction: Side = ">=",
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> Array:
    """The errors of the rule "positive when x `direction` t", for K thresholds in any order.

    Parameters
    ----------
    x : array-like of shape (n,)
        Numbers, times, or levels in a declared order.
    y : array-like of shape (n,)
        Two labels.
    thresholds : array-like of shape (K,)
        They are compared with `x` exactly, but floats of two widths at the narrower.
    direction : {">=", "<="}, default ">="
    sample_weight : array-like of shape (n,), optional
    pos_label : optional
        The positive label; not needed for bool, {0, 1} or {-1, 1}.
    nan_policy : {"raise", "omit"}, default "raise"
    n_threads : int, optional

    Returns
    -------
    ndarray of shape (K,)
        int64 counts, or float64 with weights.

    Notes
    -----
    It takes O((n + K) log K) time, with no K × n array.

    Examples
    --------
    >>> count_threshold_errors([1, 2, 3, 4], [0, 0, 1, 1], [2.5, 0, 4])
    array([0, 2, 1])
    """
    check_choice("direction", direction, (">=", "<="))
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads)
    counts = count_grid(sample, read_thresholds(thresholds, sample), [direction]).confusion
    errors = counts.fp + counts.fn
    return errors.astype(np.int64) if sample_weight is None else errors


def read_thresholds(thresholds: Data, sample: BinarySample) -> Array:
    """The thresholds as the sample's x is searched: as ranks, if it has levels."""
    if (_length(thresholds) or 0) > MAX_THRESHOLDS:
        raise ValueError(
            f"thresholds is limited to {MAX_THRESHOLDS:,} values. fit_threshold needs no grid."
        )
    return read_cut_values(thresholds, "thresholds", sample.scales[0])


def read_cut_values(values: Data, name: str, scale: Scale | None) -> Array:
    """The argument `name`, whose values are to be compared with a column on that scale."""
    if _length(values) == 0:
        raise ValueError(f"{name} is empty. At least one is needed.")
    return require_complete(on_scale(read_query(values, name), scale, name), name)


def _length(values: Data) -> int | None:
    is_sized = isinstance(values, Sized) and getattr(values, "ndim", True) and not is_lazy(values)
    return len(values) if is_sized else None


class GridCounts(NamedTuple):
    confusion: Confusion  #: with an entry for each side and threshold
    sample_size: SampleSize


def count_grid(sample: BinarySample, grid: Array, sides: list[Side]) -> GridCounts:
    """One pass."""
    require_comparable(grid, "thresholds", np.zeros(0, sample.dtypes[0]), "x")
    cuts = {side: _cut_keys(grid, sample.dtypes[0], side) for side in sides}
    edges, ranks = np.unique(np.concatenate([cuts[side][0] for side in sides]), return_inverse=True)
    count = partial(BucketTotals.between, edges)
    totals: BucketTotals = sample.source.reduce(count, BucketTotals.merge, cost=4)
    mass = (totals.counts if totals.weights is None else totals.weights).astype(np.float64)
    with np.errstate(all="ignore"):
        sample_size = sample.accept(totals.row_counts, float(mass.sum()))
    by_class = mass[1::2], mass[0::2]
    below = np.array([_kernels.running_totals(m) for m in by_class])
    above = np.array([_kernels.running_totals(m[::-1])[::-1] for m in by_class])
    confusions = []
    for side, rank in zip(sides, np.split(ranks, len(sides)), strict=True):
        buckets_below = np.where(cuts[side][1], len(edges), rank) + 1
        halves = (above, below) if side == ">=" else (below, above)
        confusions.append(np.vstack([half[:, buckets_below] for half in halves]))
    return GridCounts(Confusion(*np.hstack(confusions)), sample_size)


def _cut_keys(grid: Array, dtype: np.dtype[Any], side: Side) -> tuple[Array, Array]:
    """The key before which each rule cuts, and whether it cuts after all keys instead."""
    ceiling, exact, beyond = place_cuts(grid, dtype, side == "<=")
    keys = _kernels.to_keys(ceiling)
    if side == ">=":
        return keys, beyond
    last = keys == MAX_KEY
    return keys + (exact & ~last), beyond | (exact & last)
