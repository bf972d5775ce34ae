"""What a report holds."""

import math
from typing import Any

import numpy as np

from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._reporting import report_text
from erm_fast._reporting.approximate import RATES
from erm_fast._reporting.bootstrap import Bootstrap
from erm_fast._reporting.curve import ConservativeP, ThresholdCurve
from erm_fast._reporting.cutoff_set import CutoffSet
from erm_fast._reporting.decimals import short_cut
from erm_fast._reporting.report_text import Findings
from erm_fast._reporting.reported_fit import ReportedFit
from erm_fast._results.interval import Interval
from erm_fast._results.record import Record, require
from erm_fast._risk.objectives import BalancedError
from erm_fast._utils.types import Array
from erm_fast._values.scales import load_scale


class Report(Record):
    """One cut-off with its uncertainty. Print it, or show it in a notebook.

    Attributes
    ----------
    name
        The marker's name.
    fit
        The rule: the best one, or the one that was given.
    curve
        The counts of every threshold in the rule's direction.
    delta
        The chance of a miss, for each statement.
    prevalence
        That of the predictive values, or None for the sample's own.
    optima
        Every threshold of that direction that ties with the best, as observed values.
    cutoff_set
        The guaranteed set for the best cut-off of each direction that it prints, or None if the
        objective has none, the rule was given or the rows are clustered.
    bootstrap
        The resampled cut-offs, or None if they were left out.
    auc
        The area under the ROC curve with approximate limits, or None if a class has one row.
    n_clusters
        How many clusters the rows form, or None if they are independent.

    Examples
    --------
    >>> result = report(range(100), [0] * 60 + [1] * 40, name="dose")
    >>> result, result.pvalue < 1e-20
    (Report(dose >= 60, n=100), True)
    """

    name: str
    fit: ThresholdFit
    curve: ThresholdCurve
    delta: float
    prevalence: float | None
    optima: Array
    cutoff_set: CutoffSet | None
    bootstrap: Bootstrap | None
    auc: Interval | None
    _pvalue: float | None
    _pvalue_is_exact: bool
    _chose_direction: bool
    _shortened: bool  #: whether the sample's size cut the bootstrap short, or out
    #: The thresholds of the other direction that tie with the rule, if there are any.
    _opposite_optima: Array | None = None
    _both_beat_chance: bool = False
    #: Whether it was saved in format 1, whose figures did not pay for the choice of direction.
    _outdated: bool = False
    n_clusters: int | None = None
    _approximate: tuple[Interval, ...] = ()  #: for each of `RATES`, unless they were left out
    _cluster_repeats: int = 0  #: the resamples of clusters, and the shuffles

    @property
    def pvalue(self) -> float | None:
        """The chance of a cut-off this good if the labels had nothing to do with the marker.

        None if the rows are clustered, and some cluster holds both labels.
        """
        if self._pvalue is None or self._pvalue_is_exact:
            return self._pvalue
        return ConservativeP(self._pvalue)

    def intervals(self) -> dict[str, Interval]:
        """The guaranteed limits on the rule's rates, at this report's `delta` and `prevalence`.

        For a rule that was chosen here, J's are those of its certificate and hold by themselves,
        and the others all hold at once. For a rule that was given, each holds by itself. Clustered
        rows have none.
        """
        weighted = self.fit._total_weight is not None
        found = self.fit.intervals(
            self.delta, prevalence=self.prevalence, weights_are_counts=weighted
        )
        if not self._is_fixed():
            risk = BalancedError()._limits(self.fit._counts(), -math.log(self.delta), "balanced")
            estimate = found["youden"].estimate
            found["youden"] = Interval(estimate, 1.0 - 2 * risk.upper, 1.0 - 2 * risk.lower)
        return {name: found[name] for name in RATES}

    def approximate_intervals(self) -> dict[str, Interval]:
        """Each rate's estimate, corrected for the optimism of the search, with approximate limits.

        The keys are those of `intervals`. It is empty if the bootstrap was left out of a search.
        """
        return dict(zip(RATES, self._approximate, strict=False))

    def to_frame(self) -> Any:
        """A pandas dataframe with a row for each figure.

        Its columns are `measure`, `estimate`, `lower`, `upper` and their `basis`; and `corrected`,
        `approximate_lower` and `approximate_upper`. A figure that was left out is None.
        """
        return report_text.as_frame(self._findings())

    def __repr__(self) -> str:
        return f"Report({report_text.rule_text(self.fit, self.name)}, n={self.fit.n})"

    def __str__(self) -> str:
        return report_text.as_text(self._findings())

    def _repr_html_(self) -> str:
        return report_text.as_html(self._findings())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _findings(self) -> Findings:
        return Findings(
            name=self.name,
            fit=self.fit,
            side=self.curve.direction,
            chose_direction=self._chose_direction,
            delta=self.delta,
            prevalence=self.prevalence,
            optima=self._as_cuts(self.optima, 1),
            opposite_optima=self._as_cuts(self._opposite_optima, -1),
            both_beat_chance=self._both_beat_chance,
            outdated=self._outdated,
            intervals={} if self.n_clusters else self.intervals(),
            approximate=self.approximate_intervals(),
            cutoff_set=self.cutoff_set,
            bootstrap=self.bootstrap,
            shortened=self._shortened,
            auc=self.auc or self.curve.auc,
            pvalue=self.pvalue,
            is_fixed=self._is_fixed(),
            n_clusters=self.n_clusters,
            repeats=self.bootstrap.repeats if self.bootstrap else self._cluster_repeats,
        )

    def _is_fixed(self) -> bool:
        return isinstance(self.fit, ReportedFit) and self.fit._fixed

    def _as_cuts(self, optima: Array | None, step: int) -> list[Any]:
        """The first few are shortened, each towards the value that lies `step` along the curve."""
        cuts, values = [] if optima is None else list(optima), self.curve.thresholds
        scale = load_scale(self.curve._scale)
        for i, cut in enumerate(cuts[: report_text.LISTED_TIES]):
            if 0 <= (beside := int(np.argmax(values == cut)) + step) < len(values):
                cuts[i] = short_cut(cut, values[beside], scale)
            elif values.dtype.kind == "f" and scale is None:  # it flags every row
                outwards = -np.inf if self.curve.direction == ">=" else np.inf
                cuts[i] = short_cut(cut, values.dtype.type(outwards), None)
        return cuts

    def _check(self) -> None:
        require(0 < self.delta < 1, "its delta is out of range")
        require(self._pvalue is None or 0 < self._pvalue <= 1, "its p-value is out of range")
        require(len(self._approximate) in (0, len(RATES)), "its approximate limits are ragged")
        require(bool(self.n_clusters) == self.curve._clustered, "its clusters are wrong")
        require(self.prevalence is None or 0 < self.prevalence < 1, "its prevalence is wrong")
        require(self.fit.n == self.curve.n, "its fit and its curve disagree")
