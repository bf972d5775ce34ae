"""Says why a precision target was refused, and what it would take."""

import math

import numpy as np

from erm_fast._learners.threshold.precision import first_start
from erm_fast._results.certificate import confidence, rounded
from erm_fast._utils.types import Array

#: A precision is taken for luck if proving it needs more than this many times its rows.
_CREDIBLE = 5


def explain_shortfall(neg: Array, pos: Array, target: float, delta: float | None) -> str:
    """`neg` and `pos` count each tie block, in the order in which a threshold flags them."""
    tp, flagged = pos.cumsum(), (neg + pos).cumsum()
    best = f"The best precision on this sample is {_best(tp, flagged)}"
    if delta is None:
        return (
            f"No threshold has a precision of {target!r} on this sample. {best}. "
            "Lower the target to that, or use a better score."
        )
    least = first_start(target, delta) + 1
    enough = flagged >= least
    if enough.any() and (among := _best(tp[enough], flagged[enough])) != _best(tp, flagged):
        best += f", and {among} where at least {least:,} are flagged"
    return (
        f"No threshold supports min_precision={target!r} at {confidence(delta)} confidence. "
        f"That needs at least {least} top-scoring rows if all are positive, and more if not. "
        f"{best}. {_remedy(tp, flagged, target, delta)}"
    )


def _best(tp: Array, flagged: Array) -> str:
    """The highest precision, on the most rows that have it."""
    shares = tp / flagged
    cut = np.flatnonzero(shares == shares.max())[-1]
    return _share(tp[cut], flagged[cut])


def _share(tp: int, flagged: int) -> str:
    return f"{rounded(tp / flagged, up=False)} ({tp:,} of {flagged:,} flagged)"


def _remedy(tp: Array, flagged: Array, target: float, delta: float) -> str:
    above = tp / flagged > target
    tp, flagged = tp[above], flagged[above]
    shares, rest = tp / flagged, 1 - tp / flagged
    # Chernoff's exponent: the evidence against the target that one such row gives.
    evidence = shares * (np.log(shares) - math.log(target))
    evidence += rest * np.log(np.where(rest > 0, rest / (1 - target), 1))
    if not (evidence > 0).any():
        return (
            "The target is out of reach, and more rows like these will not help: "
            "lower it below that precision, or use a better score."
        )
    cut = int((evidence * flagged).argmax())
    estimate = (math.log(2) - math.log(delta)) / evidence[cut]
    # The test starts again each time that the rows double, and certifies only rows past a start.
    start = first_start(target, delta)
    while start < max(estimate, flagged[cut]):
        start *= 2
    rows = start + 1
    needed = (
        f"A precision of {_share(tp[cut], flagged[cut])} would have to hold on about {rows:,} rows."
    )
    if rows > _CREDIBLE * flagged[cut]:
        return f"{needed} The target may be out of reach: lower it, or use a better score."
    return f"{needed} Add rows, or relax the target or delta."
