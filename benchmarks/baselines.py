"""What users would write without erm_fast. Each returns the figure that erm_fast must match."""

import numpy as np


def argsort_cumsum(x, y, weights=None):
    """The usual recipe for the least error of a rule x >= t."""
    order = np.argsort(x)
    ordered, labels = x[order], y[order]
    if weights is None:
        negatives = len(x) - np.count_nonzero(labels)
        gains = 2 * np.cumsum(labels) - np.arange(1, len(x) + 1)
    else:
        signed = weights[order] * (2 * labels - 1)
        negatives = (weights.sum() - signed.sum()) / 2
        gains = np.cumsum(signed)
    return negatives + min(gains[:-1][ordered[1:] != ordered[:-1]].min(initial=0), gains[-1])


def sorted_classes(x, y):
    positive = y.astype(bool, copy=False)
    # On shuffled labels, compress is several times quicker than a boolean index.
    negatives, positives = x.compress(~positive), x.compress(positive)
    negatives.sort()
    positives.sort()
    return negatives, positives


def sort_each_class(x, y):
    """The best NumPy that we can write: no argsort, and only positives tried as thresholds."""
    negatives, positives = sorted_classes(x, y)
    errors = np.arange(len(positives)) - negatives.searchsorted(positives)
    return min(errors.min(initial=len(x)) + len(negatives), len(positives))


def threshold_errors(x, y, thresholds):
    negatives, positives = sorted_classes(x, y)
    return positives.searchsorted(thresholds) + len(negatives) - negatives.searchsorted(thresholds)


def count_nonzero_loop(y, predictions):
    return np.array([np.count_nonzero(row != y) for row in predictions])


def read_once(*arrays):
    """The floor: one vectorised read of every byte."""
    return [(array.view(np.uint8) if array.dtype == bool else array).max() for array in arrays]


def sorted_lookup(keys, labels, queries):
    places = np.minimum(keys.searchsorted(queries), len(keys) - 1)
    return labels[places] & (keys[places] == queries)


def segment_programme(x, y, max_cuts):
    """The least errors with 0 to `max_cuts` cuts, vectorised over the sorted values."""
    order = np.argsort(x)
    ordered = x[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    positives = np.append(0, np.cumsum(y[order])[ends]).astype(np.int32)
    negatives = np.append(0, ends + 1).astype(np.int32) - positives
    lead = positives - negatives
    # Each is a prefix's least error, less what its last label would cost over the whole prefix.
    ends_low = ends_high = np.zeros_like(lead)
    least = [min(positives[-1], negatives[-1])]
    for _ in range(max_cuts):
        ends_low, ends_high = (
            np.minimum.accumulate(ends_high - lead),
            np.minimum.accumulate(ends_low + lead),
        )
        least.append(min(ends_low[-1] + positives[-1], ends_high[-1] + negatives[-1]))
    return least


def partition(x, members, rank):
    """The score of that rank within one class."""
    scores = x.compress(members)
    scores.partition(rank)
    return scores[rank]


def numba_sweep():
    """A compiled sort-and-sweep: NumPy sorts each class, and Numba merges them."""
    import numba

    @numba.njit
    def sweep(negatives, positives):
        best, below = len(positives), 0
        for missed in range(len(positives)):
            while below < len(negatives) and negatives[below] < positives[missed]:
                below += 1
            best = min(best, missed + len(negatives) - below)
        return best

    return lambda x, y: sweep(*sorted_classes(x, y))


def with_pandas(x, y):
    import pandas as pd

    gains = pd.Series(2 * y.astype(np.int64) - 1).groupby(x).sum().cumsum()
    return len(y) - y.sum() + min(gains.min(), 0)


def with_polars(x, y):
    import polars as pl

    gains = (2 * pl.col("y").cast(pl.Int32) - 1).cum_sum()
    last_of_value = (pl.col("x") != pl.col("x").shift(-1)).fill_null(True)
    frame = pl.DataFrame({"x": x, "y": y}).sort("x")
    return len(y) - y.sum() + min(frame.select(gains.filter(last_of_value).min()).item(), 0)


def with_roc_curve(x, y):
    from sklearn.metrics import roc_curve

    fpr, tpr, _ = roc_curve(y, x)
    return round((fpr * (len(y) - y.sum()) + (1 - tpr) * y.sum()).min())


def argsort_cumsum_columns(table, y, both_directions=False):
    """The usual recipe on every column at once, along the axis that is contiguous."""
    columns = np.ascontiguousarray(table.T)
    order = columns.argsort(axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    gains = (2 * y.astype(np.int8) - 1)[order].cumsum(axis=1, dtype=np.int32)
    gains[:, :-1] *= ordered[:, 1:] != ordered[:, :-1]
    positives = np.count_nonzero(y)
    errors = len(y) - positives + np.minimum(gains.min(axis=1), 0)
    if both_directions:
        return np.minimum(errors, positives - np.maximum(gains.max(axis=1), 0)).min()
    return errors


def best_f1_loop(scores, labels):
    """Each label's least 1 - F1, by sorting each class."""
    risks = []
    for x, y in zip(scores.T, labels.T, strict=True):
        negatives, positives = sorted_classes(np.ascontiguousarray(x), np.ascontiguousarray(y))
        tp = len(positives) - np.arange(len(positives))
        fp = len(negatives) - negatives.searchsorted(positives)
        risks.append(1 - (2 * tp / (tp + fp + len(positives))).max())
    return risks


def polars_by_group(frame):
    """The least errors of each group of a frame of x, y and group, in one expression."""
    import polars as pl

    ordered = pl.col("x").sort()
    gains = (2 * pl.col("y").sort_by("x").cast(pl.Int32) - 1).cum_sum()
    last_of_value = (ordered != ordered.shift(-1)).fill_null(True)
    errors = (~pl.col("y")).sum() + gains.filter(last_of_value).min().clip(upper_bound=0)
    return frame.group_by("group").agg(errors=errors).sort("group")["errors"].to_numpy()
