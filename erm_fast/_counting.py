"""Batched counts of errors: of many predictions, or of many thresholds."""

from collections.abc import Sized
from functools import partial
from typing import Any

import numpy as np

from . import _kernels
from ._gate.binary import BinarySample, Chunk
from ._gate.containers import is_dask, read_column, require_complete
from ._gate.exact import place, require_comparable
from ._gate.rows import Extent
from ._loss import zero_one
from ._options import check_choice
from ._scoring import score
from ._search.passes import Counted
from ._types import Array, Data, NanPolicy, Side

MOST_THRESHOLDS = 10**8


def count_errors(
    y: Data,
    predictions: Data,
    *,
    sample_weight: Data = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> Any:
    """How many of `y`'s labels each hypothesis gets wrong, for any number of classes.

    Shape (K, n) gives an int64 array of K counts, and shape (n,) a scalar; with weights they are
    float64. In a dataframe each column is a hypothesis. `"omit"` drops an example that is
    missing for any hypothesis. O(Kn) time, with no K × n temporary.

    >>> count_errors([0, 1, 2], [[0, 1, 2], [0, 0, 0]])
    array([0, 2])
    """
    scores = score(
        y, predictions, "predictions", zero_one, None, sample_weight, nan_policy, n_threads
    )
    errors = scores.totals.astype(np.int64) if sample_weight is None else scores.totals
    return errors[0] if scores.single else errors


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

    The result is int64, or float64 with weights. O((n + K) log K) time, with no K × n array.

    >>> count_threshold_errors([1, 2, 3, 4], [0, 0, 1, 1], [2.5, 0, 4])
    array([0, 2, 1])
    """
    check_choice("direction", direction, (">=", "<="))
    grid = read_thresholds(thresholds)
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads)
    (_, fp, fn, _), _ = grid_confusions(sample, grid, [direction])
    return (fp + fn).astype(np.int64) if sample_weight is None else fp + fn


def read_thresholds(thresholds: Data) -> Array:
    if (
        isinstance(thresholds, Sized)
        and getattr(thresholds, "ndim", True)
        and not is_dask(thresholds)
    ):
        if len(thresholds) > MOST_THRESHOLDS:
            raise ValueError(
                f"thresholds is limited to {MOST_THRESHOLDS:,} values. fit_threshold needs no grid."
            )
        if not len(thresholds):
            raise ValueError("thresholds is empty. At least one is needed.")
    return require_complete(read_column(thresholds, "thresholds"), "thresholds")


def grid_confusions(sample: BinarySample, grid: Array, sides: list[Side]) -> tuple[Array, Extent]:
    """Rows tp, fp, fn and tn, with a column for each side and threshold, from one pass."""
    require_comparable(grid, "thresholds", np.zeros(0, sample.dtypes[0]), "x")
    ceiling, exact, beyond = place(grid, sample.dtypes[0])
    keys = _kernels.to_keys(ceiling)
    # Each rule cuts before some key. For x <= t, that is the first key above t.
    last = keys == 2**63 - 1
    cuts = {">=": (keys, beyond), "<=": (keys + (exact & ~last), beyond | (exact & last))}
    edges, ranks = np.unique(np.concatenate([cuts[side][0] for side in sides]), return_inverse=True)
    counted: Counted = sample.source.reduce(partial(_count, edges), Counted.merge, cost=4)
    mass = (counted.counts if counted.weights is None else counted.weights).astype(np.float64)
    with np.errstate(all="ignore"):
        extent = sample.extent(counted.notes, float(mass.sum()))
    by_class = mass[1::2], mass[0::2]
    below = np.array([_kernels.running_totals(m) for m in by_class])
    above = np.array([_kernels.running_totals(m[::-1])[::-1] for m in by_class])
    confusions = []
    for side, rank in zip(sides, np.split(ranks, len(sides)), strict=True):
        buckets_below = np.where(cuts[side][1], len(edges), rank) + 1
        halves = (above, below) if side == ">=" else (below, above)
        confusions.append(np.vstack([half[:, buckets_below] for half in halves]))
    return np.hstack(confusions), extent


def _count(edges: Array, chunk: Chunk) -> Counted:
    totals, reader = _kernels.Totals(len(edges) + 1, chunk.weights is not None), chunk.reader(0)
    _kernels.count_between(reader, edges, totals)
    return Counted.of(totals, (chunk.size(), *reader.notes()))
