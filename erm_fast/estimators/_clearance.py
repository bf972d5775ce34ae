"""Keeps a cut clear of a model's rounding.

A model's score for one row can change in its last bits with the batch that holds the row. A cut
on a block of tied scores, or one step from it, would then flip the whole block.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._utils.types import Array

#: Scores this many roundings apart count as tied.
_ROUNDINGS = 16
#: The margin is at most this power of the dtype's epsilon: 4e-10 for float64, 7e-5 for float32.
_MARGIN_POWER = 0.6
#: Where rounding allows, it is also at most this share of the gap between the two sides.
_GAP_SHARE = 2.0**-10


def fit_clear_of_ties(
    learner: Callable[[Array], ThresholdFit], scores: Array, *, are_probabilities: bool
) -> ThresholdFit:
    """`learner`'s rule "score >= t", with t moved a little way from the scores on either side.

    Near-ties are joined first, so the move changes none of the fit's counts. Both steps take a
    cut that limits false positives up, and one that limits misses down, so guarantees hold.
    """
    if scores.dtype.kind != "f" or not np.isfinite(scores).any():
        return learner(scores)
    values = np.unique(scores[np.isfinite(scores)]).astype(np.float64)
    # A small probability keeps its digits. A small margin is what is left of larger terms.
    typical = 0.0 if are_probabilities else float(np.median(abs(values)))
    eps = float(np.finfo(scores.dtype).eps)
    joined = _join_near_ties(scores, values, _ROUNDINGS * eps * np.maximum(abs(values), typical))
    fit = learner(joined)
    if fit.threshold is None or np.isinf(fit.threshold):
        return fit
    flagged = joined >= fit.threshold
    below = float(scores[~flagged].max(initial=-np.inf))
    above = float(scores[flagged].min(initial=np.inf))
    edge = below if fit.threshold - np.float64(below) < above - np.float64(fit.threshold) else above
    scale, gap = max(abs(edge), typical), above - below
    margin = min(eps**_MARGIN_POWER * (scale or 1.0), _GAP_SHARE * gap)
    margin = min(max(margin, _ROUNDINGS * eps * scale), gap / 2)
    cut = scores.dtype.type(min(max(float(fit.threshold), below + margin), above - margin))
    if not below < float(cut) <= above:  # no value lies between the two sides
        cut = scores.dtype.type(above)
    neighbor = None if fit.neighbor is None else scores.dtype.type(below)
    return replace(fit, threshold=cut, neighbor=neighbor)


def _join_near_ties(scores: Array, values: Array, rounding: Array) -> Array:
    """Give one value to each tight group. A long chain of close scores is no tie, and is kept."""
    starts = np.append(True, np.diff(values) > rounding[1:])
    group = starts.cumsum() - 1
    least, most = values[starts][group], values[np.append(starts[1:], True)][group]
    shared = np.where(most - least <= 4 * rounding[starts][group], least, values)
    if not (moves := shared != values).any():
        return scores
    places = values[moves].searchsorted(scores).clip(max=moves.sum() - 1)
    joined = np.where(values[moves][places] == scores, shared[moves][places], scores)
    return joined.astype(scores.dtype)
