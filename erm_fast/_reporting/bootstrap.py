"""The best cut-off of many resamples."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from erm_fast._inputs.scales import SavedScale, from_ranks, lies_on, load_scale
from erm_fast._kernels import resampled_cuts
from erm_fast._results.interval import Interval
from erm_fast._results.record import Record, require
from erm_fast._risk.objectives import ObjectiveLabel, objective_of
from erm_fast._utils import threads
from erm_fast._utils.arguments import read_integer, read_probability
from erm_fast._utils.kernel_types import Confusion, Goal, ResampledCuts
from erm_fast._utils.types import ORDERED, Array

#: A row is drawn with 32 random bits, which up to this many rows favour none by over 2.4%.
_MAX_ROWS = 10**8
MAX_REPEATS = 10**8
#: The rows drawn in one job. It is fixed, so that the answer does not depend on the threads.
_JOB_ROWS = 1 << 17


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
    Interval(60, 60 to 63, approximate)
    """

    objective: ObjectiveLabel
    #: The sample's own cut-off, and then each resample's, as ranks if there are levels.
    _values: Array
    #: For each, 0; or for a constant rule, −1 if it cuts below every value and 1 if above.
    _beyond: Array
    _out_of_bag: tuple[int, ...]  #: tp, fp, fn and tn, over all resamples
    _scale: SavedScale = None
    _turned: Array | None = None  #: `turned`, unless it is all False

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

    def interval(self, delta: float = 0.05) -> Interval:
        """The approximate percentile interval for the cut-off.

        It is narrower than `cutoff_set`, but can miss far more often than `delta` where a class
        is rare or the risk is lopsided about its minimum.

        Parameters
        ----------
        delta
            The share of the resamples to leave outside, half at each end.

        Returns
        -------
        Interval
            The sample's own threshold and two resampled ones. A constant rule gives None.
        """
        skipped = math.floor(read_probability("delta", delta) / 2 * self.repeats)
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


def check_rows(n: int) -> None:
    read_integer("A bootstrap's number of rows", n, least=1, most=_MAX_ROWS)


def resample(
    tp: Array,
    fp: Array,
    goal: Goal,
    flags_below: bool,
    repeats: int,
    seed: int,
    n_threads: int | None,
    advance: Callable[[int], object],
) -> ResampledCuts:
    """`tp` and `fp` are of every rule, from the one that flags no row to the one that flags all."""
    n = int(tp[-1] + fp[-1])
    each = max(_JOB_ROWS // n, 1)
    search = partial(resampled_cuts, tp, fp, goal=goal, flags_below=flags_below)
    jobs = [
        partial(_resample_part, search, n, min(each, repeats - done), (seed, done), advance)
        for done in range(0, repeats, each)
    ]
    return _joined(threads.run(jobs, threads.thread_count(n_threads, 4 * n * repeats)))


def _resample_part(
    search: Callable[[Array], ResampledCuts],
    n: int,
    repeats: int,
    seed: tuple[int, int],
    advance: Callable[[int], object],
) -> ResampledCuts:
    generator = np.random.SFC64(seed)
    parts, wanted = [], repeats
    while wanted:  # a resample that lacks a class which the objective needs is drawn again
        bits = generator.random_raw((wanted * n + 1) // 2).view(np.uint32)[: wanted * n]
        parts.append(search(bits.reshape(wanted, n)))
        wanted -= len(parts[-1].cuts)
    advance(repeats)
    return _joined(parts)


def _joined(parts: list[ResampledCuts]) -> ResampledCuts:
    cuts, left_out = zip(*parts, strict=True)
    return ResampledCuts(np.concatenate(cuts), Confusion(*map(sum, zip(*left_out, strict=True))))
