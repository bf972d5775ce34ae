"""The rows of a split report, and what they say of each cut and of the two groups."""

import math
from typing import NamedTuple

import numpy as np

from erm_fast._kernels import least_rows
from erm_fast._learners.split.scores import score_rows
from erm_fast._utils.types import Array


class SurvivalCurve(NamedTuple):
    """Kaplan and Meier's estimate."""

    times: Array  #: distinct and rising, of events or of censoring
    survival: Array  #: from each of those times on
    censored: Array  #: the mask of those at which someone was censored

    def median(self) -> float:
        """NaN if it is not reached. Where the curve lies at one half, the middle, as in R."""
        reached, passed = (self.times[self.survival < 0.5 + gap] for gap in (1e-9, -1e-9))
        if not len(reached):
            return math.nan
        return float(reached[0] / 2 + (passed if len(passed) else reached)[0] / 2)


class SplitRows(NamedTuple):
    """In the order of x, and then of the outcome. A row of weight k is here k times."""

    x: Array  #: as it is searched
    y: Array  #: the numbers, or the times
    events: Array | None

    @staticmethod
    def in_order(x: Array, outcome: Array, weights: Array | None) -> "SplitRows":
        """`outcome` holds the values of `read_outcome`."""
        order = np.lexsort([*np.atleast_2d(outcome), x])
        if weights is not None:
            order = order.repeat(weights[order].astype(np.int64))
        if outcome.ndim == 1:
            return SplitRows(x[order], outcome[order], None)
        return SplitRows(x[order], outcome[0, order], outcome[1, order] == 1)

    def part(self, rows: slice) -> "SplitRows":
        events = None if self.events is None else self.events[rows]
        return SplitRows(self.x[rows], self.y[rows], events)

    def statistics(self, ranks: bool, min_share: float) -> tuple[Array, Array]:
        """The rows below each cut that was searched, and its statistic."""
        outcome = self.y if self.events is None else np.stack([self.y, self.events])
        scores, n = score_rows(outcome, None, ranks).scores, len(self.x)
        least = least_rows(min_share, n)
        cuts = np.flatnonzero(self.x[1:] != self.x[:-1]) + 1
        cuts = cuts[(cuts >= least) & (cuts <= n - least)]
        scores = (scores - scores.min()) / np.ptp(scores)
        sums = np.cumsum((scores - scores.mean()) / scores.std())[cuts - 1]
        return cuts, abs(sums) * np.sqrt((n - 1) / (cuts * (n - cuts)))

    def event_count(self) -> int:
        assert self.events is not None
        return int(np.count_nonzero(self.events))

    def survival_curve(self) -> SurvivalCurve:
        from scipy.stats import CensoredData, ecdf

        assert self.events is not None
        estimate = ecdf(CensoredData.right_censored(self.y, ~self.events)).sf
        times = estimate.quantiles
        return SurvivalCurve(times, estimate.probabilities, np.isin(times, self.y[~self.events]))

    def median(self) -> float:
        if self.events is None:
            return float(np.median(self.y.astype(np.float64)))
        return self.survival_curve().median()
