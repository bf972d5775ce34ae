"""Gives each row a score: its outcome, the outcome's mid-rank, or its log-rank score."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast._kernels import RiskSets, SplitSearch
from erm_fast._utils.types import Array

ScoreKind: TypeAlias = Literal["values", "ranks", "logrank"]

#: Shuffles and Cox's model take a row of weight k as k rows, up to this many in all.
MAX_COUNTED = 10**7
#: Sums in fixed point lose the lightest rows, so a group must not consist of those alone.
_WIDEST_WEIGHTS, _SMALL_SHARE = 1e9, 0.001


class Scored(NamedTuple):
    """Complete rows. The arrays are contiguous, and none is the caller's own."""

    kind: ScoreKind
    scores: Array
    weights: Array | None
    whole: bool  #: whether each row counts as a whole number of rows
    values: Array | None = None  #: what the means are of, unless that is the scores
    offset: int = 0  #: taken from integers that are too large for doubles
    risk_sets: RiskSets | None = None

    def search(self, min_share: float) -> SplitSearch:
        if (
            (weights := self.weights) is not None
            and min_share < _SMALL_SHARE
            and float(weights.max()) / _WIDEST_WEIGHTS > weights.min()
        ):
            raise ValueError(
                "One sample_weight is over 1e9 times another, which is too wide a range for "
                f"min_share={min_share:g}. Set the lightest to 0, or raise min_share to 0.001."
            )
        return SplitSearch(
            self.scores, self.weights, min_share, self.whole, self.values, self.risk_sets
        )


def score_rows(y: Array, weights: Array | None, ranks: bool) -> Scored:
    """`y` holds the values of `read_outcome`."""
    whole = weights is None or bool((weights == np.floor(weights)).all())
    if weights is not None:
        weights = weights.astype(np.float64)
    if y.ndim == 2:
        return _logrank_scores(y[0], y[1], weights, whole)
    offset = 0
    if y.dtype.kind != "f" and y.itemsize == 8:
        least, most = int(y.min()), int(y.max())
        offset = least if max(-least, most) > 2**53 > most - least else 0
    values = (y - y.dtype.type(offset) if offset else y).astype(np.float64)
    if not ranks:
        return Scored("values", values, weights, whole, None, offset)
    places, sizes = _tie_blocks(y, weights)
    total = 1 if whole else sizes.sum() / len(y)  # other weights are scaled to a mean of 1
    midranks = (sizes.cumsum() - sizes / 2) / total + 0.5
    return Scored("ranks", midranks[places], weights, whole, values, offset)


def _tie_blocks(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each row's place among the distinct values, and the weight of each of those."""
    places = np.unique(values, return_inverse=True)[1]
    if weights is None:
        return places, np.bincount(places)
    # Adding the weights in rising order makes the totals the same for any order of the rows.
    order = weights.argsort()
    return places, np.bincount(places[order], weights[order])


def _logrank_scores(times: Array, events: Array, weights: Array | None, whole: bool) -> Scored:
    if not whole:
        raise ValueError(
            "With a Survival, sample_weight must hold whole numbers: log-rank scores and Cox's "
            "model count the subjects at risk, and a row of weight k stands for k of them."
        )
    if weights is not None:
        require_countable(weights.sum())
    places, sizes = _tie_blocks(times, weights)
    deaths = np.bincount(places, events if weights is None else events * weights)
    # Hothorn and Lausen's form, in which tied times all take the greatest of their ranks.
    hazard = np.cumsum(deaths / (sizes.sum() - sizes.cumsum() + 1))
    counts = None if weights is None else weights.astype(np.int64)
    # Censoring between two events is the same to Cox's model as censoring at the first.
    risk_sets = RiskSets(2 * np.cumsum(deaths > 0)[places] + events.astype(np.int64), counts)
    return Scored("logrank", events - hazard[places], weights, True, risk_sets=risk_sets)


def require_countable(total: float) -> None:
    if total > MAX_COUNTED:
        raise ValueError(
            f"sample_weight counts {total:,.12g} rows, but a p-value, a report and a Survival are "
            f"limited to {MAX_COUNTED:,} counted rows."
        )


def unusable_outcome(y: Array) -> ValueError:
    """Why the scores of these complete rows cannot be split."""
    if y.ndim == 2 and not y[1].any():
        return ValueError(
            "y has no events: every row is censored, so no cut can separate survival. The event "
            "is True or 1."
        )
    if y.ndim == 2:
        return ValueError(
            "y is a constant outcome: every row has the same log-rank score, since nobody is "
            "known to outlive an event. No cut can separate it."
        )
    if count := int(np.isinf(y).sum()):
        return ValueError(
            f"y has {count} infinite value{'s' * (count > 1)}, so it has no mean. Replace or drop "
            "those rows."
        )
    return ValueError(f"y is constant: every row has {y[0]}, so no cut can separate it.")


def too_large() -> ValueError:
    return ValueError("y is so large that its squared error overflows. Scale it down.")
