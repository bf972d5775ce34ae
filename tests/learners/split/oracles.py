"""Splits, scores and Cox's model, straight from their definitions."""

import math
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar


class Best(NamedTuple):
    threshold: object
    neighbor: object
    counts: tuple
    statistic: float
    risk: float


def best_split(x, scores, min_share, weights=None):
    """The lowest cut of least squared error, in exact arithmetic; or None if there is no cut."""
    weights = [Fraction(w) for w in ([1] * len(x) if weights is None else weights)]
    scores, total = [Fraction(a) for a in scores], sum(weights)
    whole, least = all(w.denominator == 1 for w in weights), Fraction(str(min_share)) * total
    least = math.floor(least) if whole else least

    def error(rows):
        mean = sum(weights[i] * scores[i] for i in rows) / sum(weights[i] for i in rows)
        return sum(weights[i] * (scores[i] - mean) ** 2 for i in rows)

    values, found, spread = np.unique(x), [], error(range(len(x)))
    for neighbor, threshold in pairwise(values):
        sides = np.flatnonzero(x < threshold), np.flatnonzero(x >= threshold)
        counts = tuple(sum(weights[i] for i in side) for side in sides)
        if min(counts) >= least:
            found.append((spread - sum(map(error, sides)), threshold, neighbor, counts))
    if not found or not spread:
        return None
    enough = max(cut[0] for cut in found) * (1 - Fraction(1, 10**12)) - spread / 10**26
    gain, threshold, neighbor, counts = next(cut for cut in found if cut[0] >= enough)
    statistic = math.sqrt(((total if whole else len(x)) - 1) * gain / spread)
    return Best(threshold, neighbor, counts, statistic, float((spread - gain) / total))


def logrank_scores(time, event):
    n = len(time)
    steps = [
        Fraction(int(e), n - int(np.sum(time <= t)) + 1) for t, e in zip(time, event, strict=True)
    ]
    return [int(event[i]) - sum(steps[j] for j in range(n) if time[j] <= time[i]) for i in range(n)]


def statistics(x, scores, min_share=0.1):
    """The least value of each cut's high group, and the cut's statistic, by NumPy."""
    order, n = x.argsort(), len(x)
    rising, below, centred = x[order], np.arange(1, n), scores - scores.mean()
    z = abs(centred[order].cumsum()[:-1]) / np.sqrt(below * (n - below) / (n - 1) * centred.var())
    allowed = (rising[1:] != rising[:-1]) & (np.minimum(below, n - below) >= int(min_share * n))
    return rising[1:][allowed], z[allowed]


def efron_likelihood(beta, time, event, high):
    risk, total = np.exp(beta * high), 0.0
    for t in np.unique(time[event]):
        died = event & (time == t)
        shares = np.arange(died.sum()) / died.sum()
        total += beta * high[died].sum()
        total -= np.log(risk[time >= t].sum() - shares * risk[died].sum()).sum()
    return total


def hazard_ratio(time, event, high):
    low_end, middle, high_end = (efron_likelihood(b, time, event, high) for b in (-25, 0, 25))
    if low_end > middle - 1e-6 or high_end > middle - 1e-6:
        return math.nan if abs(high_end - low_end) < 1e-6 else math.inf if high_end > low_end else 0
    options = {"bounds": (-12, 12), "method": "bounded", "options": {"xatol": 1e-9}}
    return math.exp(minimize_scalar(lambda b: -efron_likelihood(b, time, event, high), **options).x)


def censored(rng, log_hazard, days=None):
    """Exponential times, about 30% of them censored. With `days`, they are rounded up and tie."""
    death = rng.exponential(size=len(log_hazard)) / np.exp(log_hazard)
    leaving = rng.exponential(2.5, len(log_hazard))
    time = np.minimum(death, leaving)
    return time if days is None else np.ceil(time * days), death <= leaving
