"""The log loss of bins, and their weights of evidence."""

import numpy as np

from erm_fast._utils.types import Array


def mean_log_loss(negatives: Array, positives: Array) -> float:
    """Of bins that predict their own rates."""
    counts = negatives + positives
    with np.errstate(invalid="ignore"):
        rarer = np.minimum(negatives, positives) / counts
    weights, rarer = (counts / counts.sum())[rarer > 0], rarer[rarer > 0]
    return float(np.sum(weights * -(rarer * np.log(rarer) + (1 - rarer) * np.log1p(-rarer))))


def log_ratio(negatives: Array, positives: Array, added: float = 0) -> Array:
    """The WoE, from each bin's share of each class, with a share `added` to both."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(negatives + added) - np.log(positives + added)


def in_order_of_rates(woe: Array, raw: Array, rates: Array, counts: Array) -> Array:
    """Holds each smoothed `woe` between the `raw` ones of the next lower and higher rates.

    Smoothing moves a small bin further than a large one, and could carry it past. Bins of one
    rate take the WoE of the largest.
    """
    order = np.lexsort((-counts, rates))[: np.count_nonzero(counts)]  # NaN sorts last
    _, firsts, ranks = np.unique(rates[order], return_index=True, return_inverse=True)
    leaders = order[firsts]
    limits = np.concatenate([[np.inf], raw[leaders], [-np.inf]])
    result = woe.copy()
    result[order] = np.clip(woe[leaders], limits[2:], limits[:-2])[ranks]
    return result
