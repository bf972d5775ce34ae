"""The best cut-off of many resamples."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from erm_fast._kernels import resampled_cuts
from erm_fast._reporting.draws import Draws
from erm_fast._results.interval import Interval
from erm_fast._results.record import Record, require
from erm_fast._risk.objectives import Objective, ObjectiveLabel, objective_of
from erm_fast._search.goals import goal_of
from erm_fast._utils.arguments import check_choice, read_probability
from erm_fast._utils.kernel_types import Confusion, ResampledCuts
from erm_fast._utils.types import ORDERED, TIE, Array, Side
from erm_fast._values.scales import SavedScale, from_ranks, lies_on, load_scale

#: Resamples understate the regret of the truly best cut, since their own best is the sample's.
#: docs/reporting-proofs.md says how this factor was set.
_STRETCH = 1.5


class Bootstrap(Record):
    """The best cut-offs of resamples of the rows. All that it gives is approximate.

    Attributes
    ----------
    objective
        What each resample's cut-off minimises.

    Examples
    --------
    >>> curve = threshold_curve(range(100), [0] * 60 + [1] * 40)
    >>> curve.bootstrap().interval()
    Interval(60, 57 to 63, approximate)
    """

    objective: ObjectiveLabel
    #: The sample's own cut-off, and then each resample's, as ranks if there are levels.
    _values: Array
    #: For each, 0; or for a constant rule, −1 if it cuts below every value and 1 if above.
    _beyond: Array
    _out_of_bag: tuple[int, ...]  #: tp, fp, fn and tn, over all resamples
    _scale: SavedScale = None
    _turned: Array | None = None  #: `turned`, unless it is all False
    #: The ends of the nested intervals that the resamples' regrets give, the narrowest first.
    #: Each array stops where that end becomes unbounded. Format 1 has neither.
    _lows: Array | None = None
    _highs: Array | None = None

    @property
    def repeats(self) -> int:
        """The number of resamples."""
        return len(self._values) - 1

    @property
    def thresholds(self) -> Array:
        """Each resample's threshold, masked where its best rule is constant."""
        values = from_ranks(self._values[1:], load_scale(self._scale))
        return np.ma.array(values, mask=self._beyond[1:] != 0)

    @property
    def turned(self) -> Array:
        """The mask of the resamples whose rule has the other direction than the curve's.

        There are none unless that direction was chosen from the rows, as a report's is by default.
        """
        return np.zeros(self.repeats, bool) if self._turned is None else self._turned

    @property
    def out_of_bag_risk(self) -> float:
        """The objective of each resample's rule on the rows that it left out, pooled.

        It estimates the true risk without the optimism of the sample's own. For Youden's J it is
        (1 − J)/2. NaN if those rows do not define it.
        """
        with np.errstate(all="ignore"):
            counts = Confusion(*np.array(self._out_of_bag, float))
            return float(objective_of(self.objective)._risk(counts))

    def interval(
        self, delta: float = 0.05, *, method: Literal["regret", "percentile"] = "regret"
    ) -> Interval:
        """An approximate interval for the truly best cut-off.

        Parameters
        ----------
        delta
            About the chance that it misses.
        method
            "percentile" is pROC's and cutpointr's: the middle of the resamples' thresholds. It
            misses far more often than `delta` where a class is rare or the risk is lopsided.
            "regret" widens it to every cut-off that falls short of the sample's best by no more
            than chance explains. A bootstrap saved before version 0.3 has only the first.

        Returns
        -------
        Interval
            The sample's own threshold, and two values of the marker. None is a constant rule's
            threshold, or an unbounded end.
        """
        delta = read_probability("delta", delta)
        check_choice("method", method, ("regret", "percentile"))
        if method == "percentile" or self._lows is None or self._highs is None:
            return self._percentiles(delta)
        place, scale = self.repeats - 1 - math.floor(delta * self.repeats), load_scale(self._scale)
        lower, upper = (
            from_ranks(ends[place], scale) if place < len(ends) else None
            for ends in (self._lows, self._highs)
        )
        return Interval(self._threshold(0), lower, upper, approximate=True)

    def _percentiles(self, delta: float) -> Interval:
        skipped = math.floor(delta / 2 * self.repeats)
        order = 1 + np.lexsort((self._values[1:], self._beyond[1:]))
        estimate, lower, upper = map(self._threshold, (0, order[skipped], order[-1 - skipped]))
        # Where nearly every rule is the same constant, the interval runs outwards from the data.
        if self._beyond[order[skipped]] > 0:
            lower = self._value(order[skipped])
        if self._beyond[order[-1 - skipped]] < 0:
            upper = self._value(order[-1 - skipped])
        return Interval(estimate, lower, upper, approximate=True)

    def _value(self, i: int) -> Any:
        return from_ranks(self._values[i], load_scale(self._scale))

    def _threshold(self, i: int) -> Any:
        return None if self._beyond[i] else self._value(i)

    def __repr__(self) -> str:
        return f"Bootstrap({self.repeats} resamples, objective={self.objective!r}, approximate)"

    def _check(self) -> None:
        values, scale = self._values, load_scale(self._scale)
        require(len(self._beyond) == len(values) > 1, "it has no resamples")
        require(self._beyond.dtype.kind == "i" and values.dtype.kind in ORDERED, "a cut is wrong")
        require(lies_on(from_ranks(values, scale), scale), "its levels or its zone are wrong")
        require(len(self._out_of_bag) == 4 and min(self._out_of_bag) >= 0, "its counts are wrong")
        turned = self.turned
        require(turned.dtype == bool and turned.shape == (self.repeats,), "a direction is wrong")
        require(self.objective != "custom", "its objective is unknown")
        for ends in (self._lows, self._highs):
            if ends is not None:
                fits = ends.dtype == values.dtype and len(ends) <= self.repeats
                require(fits and lies_on(from_ranks(ends, scale), scale), "an end is wrong")


class Search(NamedTuple):
    """The search of a sample, which each resample repeats."""

    #: Of every rule of one direction, from the one that flags no row to the one that flags all.
    tp: Array
    fp: Array
    side: Side
    may_turn: bool  #: whether the rules of the other direction compete too
    objective: Objective
    own: int  #: the place of the sample's rule

    def resample(self, draws: Draws, clusters: Array | None = None) -> ResampledCuts:
        """With `clusters`, in the kernel's order of the rows, whole ones are drawn."""
        goal = goal_of(self.objective, "auto" if self.may_turn else self.side, False)
        n = int(self.tp[-1] + self.fp[-1])

        def search(bits: Array) -> tuple[ResampledCuts, int]:
            options = self.side == "<=", self.own, clusters
            found = resampled_cuts(self.tp, self.fp, bits, goal, *options)
            return found, len(found.cuts)

        width = n if clusters is None else int(clusters.max()) + 1
        cuts, left_out, counts = zip(*draws.run("Resamples", n, width, search), strict=True)
        out_of_bag = Confusion(*map(sum, zip(*left_out, strict=True)))
        return ResampledCuts(np.concatenate(cuts), out_of_bag, np.concatenate(counts))

    def optimism(self, found: ResampledCuts) -> tuple[float, float]:
        """By how much a resample overstates its rule's sensitivity and specificity, on average."""
        # A constant rule's rates are known.
        if self.own in (0, len(self.tp) - 1):
            return 0.0, 0.0
        tp, fp, fn, tn = found.counts[:, 0].T
        tpr, fpr = (cell[np.abs(found.cuts)] / cell[-1] for cell in (self.tp, self.fp))
        tpr, fpr = (np.where(found.cuts < 0, 1 - rate, rate) for rate in (tpr, fpr))
        return _mean_excess(tp, fn, tpr), _mean_excess(tn, fp, 1 - fpr)

    def bootstrap(
        self,
        found: ResampledCuts,
        values: Array,
        scale: SavedScale,
        slack: tuple[float, ...] = (1, 1),
    ) -> Bootstrap:
        """`values` are the thresholds' ranks. `slack` is one independent row of each class."""
        cuts, turned = np.append(self.own, found.cuts), found.cuts < 0
        beyond = (cuts == 0).astype(np.int8) - (cuts == len(values))
        lows, highs = self._ends(found, values, slack)
        return Bootstrap(
            objective=self.objective._label(),
            _values=values.take(np.where(cuts < 0, -cuts, cuts - 1), mode="clip"),
            _beyond=-beyond if self.side == "<=" else beyond,
            _out_of_bag=tuple(found.out_of_bag),
            _scale=scale,
            _turned=turned if turned.any() else None,
            _lows=lows,
            _highs=highs,
        )

    def _ends(self, found: ResampledCuts, values: Array, slack: tuple[float, ...]) -> list[Array]:
        """For each resample's regret, the values just outside all the cuts that are within it."""
        n1, n0, risk = self.tp[-1], self.fp[-1], self.objective._risk
        cells = np.array([self.tp, self.fp, n1 - self.tp, n0 - self.fp], float)
        # No resample holds a row beyond the sample's, so one more error of each kind is allowed.
        lost, raised = np.minimum(slack, cells[::3, self.own])
        worse = cells[:, self.own] + [-lost, raised, lost, -raised]
        with np.errstate(all="ignore"):
            best, own = (risk(Confusion(*c.T.astype(float))) for c in found.counts.swapaxes(0, 1))
            risks = risk(Confusion(*cells))
            least = max(risk(Confusion(*worse)), risks[self.own])
            if self.may_turn:
                risks[1:-1] = np.minimum(risks, risk(Confusion(*np.roll(cells, 2, axis=0))))[1:-1]
        ceilings = (least + _STRETCH * np.sort(own - best).clip(0)) * (1 + TIE)
        ends, cuts = [], np.abs(found.cuts)
        for onwards, places in ((slice(None), cuts), (slice(None, None, -1), len(values) - cuts)):
            first = (-np.minimum.accumulate(risks[onwards])).searchsorted(-ceilings)
            # Each also spans the percentile interval of its level.
            first = np.minimum(first, np.sort(places)[np.arange(len(cuts))[::-1] // 2])
            ends.append(values[onwards][first[first > 0] - 1])
        return ends if self.side == "<=" else ends[::-1]


def _mean_excess(hits: Array, misses: Array, rates: Array) -> float:
    """Over the resamples that have rows of that class."""
    rows = hits + misses
    has_rows = rows > 0
    return float((hits[has_rows] / rows[has_rows] - rates[has_rows]).sum() / max(has_rows.sum(), 1))
