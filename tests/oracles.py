"""Slow, exact twins of the kernels, in Python's own numbers. They share no code with them."""

from fractions import Fraction
from math import isqrt

import numpy as np

from erm_fast import Cost, FBeta


def exact(values):
    """Python numbers, which compare exactly whatever their types."""
    values = np.asarray(values)
    return (values.astype("i8") if values.dtype.kind in "Mm" else values).tolist()


def rows_of(x, y, weights):
    masses = [1] * len(y) if weights is None else map(Fraction, exact(weights))
    return [(v, bool(label), w) for v, label, w in zip(exact(x), y, masses, strict=True) if w]


def confusion(rows, direction, cut):
    cells = dict.fromkeys([(True, True), (True, False), (False, True), (False, False)], 0)
    for value, label, weight in rows:
        if direction in ("always", "never"):
            flagged = direction == "always"
        else:
            flagged = value >= cut if direction == ">=" else value <= cut
        cells[flagged, label] += weight
    return tuple(cells.values())


def square_root(value):
    """To 300 bits, and exactly for a square."""
    return Fraction(isqrt(value.numerator * value.denominator << 600), value.denominator << 300)


def loss_of(objective, tp, fp, fn, tn):
    if objective == "balanced":
        return (Fraction(fp) / (fp + tn) + Fraction(fn) / (fn + tp)) / 2
    if objective == "closest_topleft":
        return (Fraction(fp) / (fp + tn)) ** 2 + (Fraction(fn) / (fn + tp)) ** 2
    if objective == "mcc":
        margins = Fraction((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        return (1 - (tp * tn - fp * fn) / square_root(margins or Fraction(1))) / 2
    if isinstance(objective, FBeta):
        square = Fraction(objective.beta) ** 2
        return 1 - (1 + square) * tp / ((1 + square) * tp + square * fn + fp)
    cost = objective if isinstance(objective, Cost) else Cost(fp=1, fn=1)
    return (Fraction(cost.fp) * fp + Fraction(cost.fn) * fn) / (tp + fp + fn + tn)


def scored_rules(x, y, direction=">=", objective="error", weights=None):
    """(loss, direction, threshold, neighbor, confusion) of every rule, most preferred first."""
    rows = rows_of(x, y, weights)
    values = sorted({row[0] for row in rows})
    steps = list(zip(values[1:], values, strict=False))
    rules = [("never", None, None)]
    rules += [(">=", high, low) for high, low in reversed(steps) if direction != "<="]
    rules += [("always", None, None)]
    rules += [("<=", low, high) for high, low in steps if direction != ">="]
    cells = [confusion(rows, *rule[:2]) for rule in rules]
    return [(loss_of(objective, *c), *rule, c) for rule, c in zip(rules, cells, strict=True)]


def first_best(scored):
    bound = min(item[0] for item in scored) * (1 + Fraction(1, 10**12))
    return next(item for item in scored if item[0] <= bound)


def best_threshold(*arguments, **options):
    return first_best(scored_rules(*arguments, **options))


def segment_errors(x, y, max_cuts, weights=None):
    """The least error with at most 0, 1, ... cuts, by the O(nk) dynamic programme."""
    rows = rows_of(x, y, weights)
    best = [[0, 0] for _ in range(max_cuts + 1)]
    for value in sorted({row[0] for row in rows}):
        wrong = [sum(w for v, label, w in rows if v == value and label != c) for c in (0, 1)]
        best = [
            [wrong[c] + min(best[k][c], best[k - 1][1 - c] if k else best[k][c]) for c in (0, 1)]
            for k in range(max_cuts + 1)
        ]
    return [min(pair) for pair in best]


def majority_labels(points, y, weights=None):
    votes = {}
    masses = [1] * len(y) if weights is None else map(Fraction, exact(weights))
    for point, label, mass in zip(points, exact(y), masses, strict=True):
        if mass:
            tally = votes.setdefault(point, {})
            tally[label] = tally.get(label, 0) + mass
    return {
        point: first_best([(1 / Fraction(mass), label) for label, mass in sorted(tally.items())])[1]
        for point, tally in votes.items()
    }
