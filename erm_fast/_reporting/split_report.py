"""Everything that a paper says of a cut-off for a numeric or a survival outcome."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from erm_fast._inputs.reading import one_feature
from erm_fast._inputs.sample import Sample
from erm_fast._learners.split.fit import read_options, split_sample
from erm_fast._learners.split.null import REPEATS, pvalue_of, read_shuffling, require_counts
from erm_fast._learners.split.outcome import read_outcome
from erm_fast._learners.split.result import SplitFit
from erm_fast._reporting import split_text
from erm_fast._reporting.split_groups import SplitRows
from erm_fast._results.record import Record, require
from erm_fast._utils.arguments import read_probability
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.scales import from_ranks, load_scale


class SplitReport(Record):
    """One cut-off of a numeric or a survival outcome. Print it, or show it in a notebook.

    It keeps the rows, which its figure needs, and is saved with them.

    Attributes
    ----------
    name
        The marker's name.
    fit
        The best cut.
    pvalue
        The chance of a cut this good if the marker were independent of the outcome.
    repeats
        The shuffles behind the p-value.
    delta
        The level of the test that `critical_value` belongs to.
    critical_value
        The p-value is at most `delta` for a statistic above this. It is infinite if the shuffles
        are too few.
    shrinkage
        The share of the observed difference, or of the log hazard ratio, that `corrected_effect`
        keeps. It is 1 if there was only one cut to choose.

    Examples
    --------
    >>> result = report_split(range(40), [0, 2] * 10 + [3, 5] * 10, name="dose")
    >>> result, result.pvalue, result.effect, round(result.corrected_effect, 2)
    (SplitReport(dose >= 20, n=40), 0.0001, 3.0, 2.93)
    """

    name: str
    fit: SplitFit
    pvalue: float
    repeats: int
    delta: float
    critical_value: float
    shrinkage: float
    #: The fields of `SplitRows`.
    _x: Array
    _y: Array
    _events: Array | None

    @property
    def effect(self) -> float:
        """The hazard ratio of the high group against the low, or its mean less the low group's."""
        means = self.fit.means
        return self.fit.hazard_ratio if means is None else means[1] - means[0]

    @property
    def corrected_effect(self) -> float:
        """The `effect`, less what the search adds to it. It is an estimate, with no guarantee."""
        if self.fit.means is None:
            return self.effect**self.shrinkage
        return self.effect * self.shrinkage + 0.0

    @property
    def medians(self) -> tuple[float, ...]:
        """The median of y, or of survival, in the low and the high group. NaN if not reached."""
        return self._medians

    @property
    def events(self) -> tuple[int, ...] | None:
        """The events in the low and in the high group, or None for numbers."""
        if self._events is None:
            return None
        return tuple(group.event_count() for group in self._groups())

    @property
    def thresholds(self) -> Array:
        """The least value of the high group, for each cut that was searched."""
        return from_ranks(self._x[self._path[0]], load_scale(self.fit._scale))

    @property
    def statistics(self) -> Array:
        """The statistic at each of `thresholds`."""
        return self._path[1].copy()

    def to_frame(self) -> Any:
        """A pandas dataframe of `measure`, `estimate` and `basis`."""
        return split_text.as_frame(self._findings())

    def __repr__(self) -> str:
        return f"SplitReport({self.fit._rule(self.name)}, n={self.fit.n})"

    def __str__(self) -> str:
        return split_text.as_text(self._findings())

    def _repr_html_(self) -> str:
        return split_text.as_html(self._findings())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _groups(self) -> tuple[SplitRows, SplitRows]:
        rows, low = SplitRows(self._x, self._y, self._events), int(self.fit.counts[0])
        return rows.part(slice(low)), rows.part(slice(low, None))

    @cached_property
    def _medians(self) -> tuple[float, ...]:
        return tuple(group.median() for group in self._groups())

    @cached_property
    def _path(self) -> tuple[Array, Array]:
        rows = SplitRows(self._x, self._y, self._events)
        return rows.statistics(self.fit.scores == "ranks", self.fit.min_share)

    def _findings(self) -> split_text.SplitFindings:
        return split_text.SplitFindings(
            name=self.name,
            fit=self.fit,
            cuts=len(self._path[0]),
            pvalue=self.pvalue,
            repeats=self.repeats,
            events=self.events,
            medians=self.medians,
            effect=self.effect,
            corrected_effect=self.corrected_effect,
        )

    def _check(self) -> None:
        require(0 < self.delta < 1 and 0 < self.pvalue <= 1, "a probability is out of range")
        require(0 <= self.shrinkage <= 1, "its shrinkage is out of range")
        require(self.repeats > 0 and self.critical_value >= 0, "its shuffles are wrong")
        x, y, events, low = self._x, self._y, self._events, int(self.fit.counts[0])
        require(len(x) == len(y) == self.fit._mass(), "its fit and its rows disagree")
        require(y.dtype.kind in "biuf" and np.isfinite(y).all(), "its outcome is wrong")
        require((events is None) == (self.fit.scores != "logrank"), "its events are wrong")
        require(events is None or (events.dtype == bool and len(events) == len(x)), "it is ragged")
        require(x.dtype == self.fit._cut.dtype and (x[1:] >= x[:-1]).all(), "its rows are unsorted")
        require(x[low - 1] < self.fit._cut <= x[low], "its fit and its rows disagree")
        from_ranks(x, load_scale(self.fit._scale))


def report_split(
    x: Data,
    y: Data,
    *,
    min_share: float = 0.1,
    ranks: bool = False,
    delta: float = 0.05,
    name: str | None = None,
    midpoint: bool = False,
    repeats: int = REPEATS,
    seed: int = 0,
    progress: bool = False,
    sample_weight: Data = None,
    weights_are_counts: bool = False,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> SplitReport:
    """The best cut-off for a numeric or a survival outcome, with the test and effect for a paper.

    It assumes independent rows, and a marker that was neither chosen on them nor fitted to them.
    For the best of many markers, take the p-value from `fit_splits`.

    Parameters
    ----------
    x
        The marker: numbers, times, or ordered categories.
    y
        Numbers, or a `Survival`.
    min_share
        Each group keeps this share of the rows, rounded down, and at least one row.
    ranks
        Whether to split the mid-ranks of y.
    delta
        The level of the test whose critical value the figure shows.
    name
        The marker's name. By default it is the series' own.
    midpoint
        Puts the threshold halfway across the gap.
    repeats
        The shuffles behind the p-value and the correction.
    seed
        Fixes the shuffles.
    progress
        Shows a progress bar for the shuffles.
    sample_weight
        How many rows each stands for.
    weights_are_counts
        Must be True with `sample_weight`, since the p-value shuffles independent rows.
    nan_policy
        "omit" drops the rows with a missing value.
    n_threads
        The most threads to use.

    Returns
    -------
    SplitReport
        It prints, shows in a notebook, gives a dataframe, and can be drawn with `plot.report`.

    Examples
    --------
    >>> report_split(range(6), Survival([9, 4, 8, 2, 5, 1], [0, 1, 1, 1, 1, 1]), name="age")
    SplitReport(age >= 1, n=6)
    """
    delta = read_probability("delta", delta)
    shuffling = read_shuffling(repeats, seed, progress, n_threads)
    if not isinstance(name, str | None):
        raise TypeError(f"name must be text; got {name!r}.")
    sample = Sample(x, y, sample_weight, nan_policy, n_threads, "x", one_feature, read_outcome)
    fit = split_sample(sample, read_options(sample, min_share, ranks, midpoint), ranks, midpoint)
    require_counts(fit._total_weight, fit._whole_weights, weights_are_counts)
    null = fit._sorted_null()
    maxima = np.sort(null.maxima(fit.min_share, shuffling))
    had_choice = len(null.searched(fit.min_share)) > 1
    complete = sample.complete()
    rows = SplitRows.in_order(complete.columns[0], complete.y.values, complete.weights)
    spared = math.floor(delta * (len(maxima) + 1) * (1 + 1e-12))
    return SplitReport(
        name=str("x" if sample.marker is None else sample.marker) if name is None else name,
        fit=fit,
        pvalue=pvalue_of(fit.statistic, maxima),
        repeats=shuffling.repeats,
        delta=delta,
        critical_value=maxima[-min(spared, len(maxima))] if spared else math.inf,
        shrinkage=shrinkage(fit.statistic, maxima, len(rows.x)) if had_choice else 1.0,
        _x=rows.x.astype(fit._cut.dtype),
        _y=rows.y,
        _events=rows.events,
    )


def shrinkage(statistic: float, maxima: Array, n: int) -> float:
    """The factor that takes from an effect's square what the search finds in noise.

    Both are measured as the variance that a cut explains over the variance that it leaves.
    """
    explained, by_chance = statistic**2 / (n - 1), float(np.mean(maxima**2)) / (n - 1)
    if explained <= by_chance * (1 + 1e-9):
        return 0.0
    return min(math.sqrt((explained - by_chance) / (explained * (1 - by_chance))), 1.0)
