"""Everything that a paper says of one cut-off, from one call."""

from typing import Any, cast

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Name
from erm_fast._inputs.sample import require_in_memory
from erm_fast._learners.threshold.fit import read_options, threshold_fit
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._reporting import report_text
from erm_fast._reporting.bootstrap import MAX_REPEATS, Bootstrap, check_rows
from erm_fast._reporting.curve import (
    ConservativeP,
    LinearObjective,
    NamedObjective,
    ThresholdCurve,
    curve_of,
    read_named,
)
from erm_fast._reporting.cutoff_set import CutoffSet
from erm_fast._reporting.published import marker_name
from erm_fast._reporting.report_text import Findings
from erm_fast._results.interval import Interval, read_prevalence
from erm_fast._results.record import Record, require
from erm_fast._risk.objectives import read_objective
from erm_fast._search.minimise import minimise
from erm_fast._utils.arguments import check_flag, read_integer, read_probability
from erm_fast._utils.types import Array, Data, Direction, NanPolicy

#: By default the bootstrap has this many resamples, within this many draws of a row in all.
_REPEATS, _DRAWS = 2000, 5 * 10**7
#: With fewer than this, its interval would rest on too few at each end.
_LEAST_REPEATS = 200


class Report(Record):
    """One cut-off with its uncertainty. Print it, or show it in a notebook.

    Attributes
    ----------
    name
        The marker's name.
    fit
        The best rule.
    curve
        The counts of every threshold in the rule's direction.
    delta
        The chance of a miss, for each statement.
    prevalence
        That of the predictive values, or None for the sample's own.
    optima
        Every threshold of that direction that ties with the rule's.
    cutoff_set
        The guaranteed set for the best cut-off of each direction that it prints, or None if the
        objective has none.
    bootstrap
        The resampled cut-offs, or None if they were left out.
    auc
        The area under the ROC curve with approximate limits, or None if a class has one row.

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
    _pvalue: float
    _pvalue_is_exact: bool
    _chose_direction: bool
    _shortened: bool  #: whether the sample's size cut the bootstrap short, or out
    #: The thresholds of the other direction that tie with the rule, if there are any.
    _opposite_optima: Array | None = None
    _both_beat_chance: bool = False
    #: Whether it was saved in format 1, whose figures did not pay for the choice of direction.
    _outdated: bool = False

    @property
    def pvalue(self) -> float:
        """The chance of a cut-off this good if the labels had nothing to do with the marker."""
        return self._pvalue if self._pvalue_is_exact else ConservativeP(self._pvalue)

    def intervals(self) -> dict[str, Interval]:
        """The fit's guaranteed limits, at this report's `delta` and `prevalence`."""
        weighted = self.fit._total_weight is not None
        return self.fit.intervals(
            self.delta, prevalence=self.prevalence, weights_are_counts=weighted
        )

    def to_frame(self) -> Any:
        """A pandas dataframe of `measure`, `estimate`, `lower`, `upper` and `basis`."""
        return report_text.as_frame(self._findings())

    def __repr__(self) -> str:
        return f"Report({self.fit._rule(self.name)}, n={self.fit.n})"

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
            optima=self.optima,
            opposite_optima=self._opposite_optima,
            both_beat_chance=self._both_beat_chance,
            outdated=self._outdated,
            intervals=self.intervals(),
            cutoff_set=self.cutoff_set,
            bootstrap=self.bootstrap,
            shortened=self._shortened,
            auc=self.auc or self.curve.auc,
            pvalue=self.pvalue,
        )

    def _check(self) -> None:
        require(0 < self.delta < 1 and 0 < self._pvalue <= 1, "a probability is out of range")
        require(self.prevalence is None or 0 < self.prevalence < 1, "its prevalence is wrong")
        require(self.fit.n == self.curve.n, "its fit and its curve disagree")


def report(
    x: Data,
    y: Data,
    *,
    objective: NamedObjective = "youden",
    direction: Direction = "auto",
    delta: float = 0.05,
    prevalence: float | None = None,
    name: str | None = None,
    midpoint: bool = False,
    repeats: int | None = None,
    seed: int = 0,
    progress: bool = False,
    sample_weight: Data = None,
    weights_are_counts: bool = False,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> Report:
    """The best cut-off of one marker, with the intervals, the area and the test that a paper needs.

    The guarantees assume independent rows, and a marker that was neither chosen on them nor fitted
    to them. For the best of d markers, pass `delta / d` and multiply the p-value by d.

    Parameters
    ----------
    x
        The marker: numbers, times, or ordered categories.
    y
        The labels, of which there are two.
    objective
        A named objective, a `Cost` or an `FBeta`. Only "youden", "error" and a `Cost` have a
        cut-off set and a test of their own; the others get Youden's test.
    direction
        ">=", "<=", or "auto" for the better of the two. Every figure allows for that choice.
    delta
        The chance of a miss, for each statement.
    prevalence
        The share of positives where the rule will be used, for the predictive values. It does not
        move the cut-off.
    name
        The marker's name. By default it is the series' own.
    midpoint
        Puts the threshold halfway to the next value.
    repeats
        The bootstrap's resamples, or 0 for none. By default there are 2,000 up to 25,000 rows,
        then fewer, and none beyond 250,000 rows. The report says which.
    seed
        Fixes the resamples.
    progress
        Shows a progress bar for the bootstrap.
    sample_weight
        How many rows each stands for.
    weights_are_counts
        Must be True with `sample_weight`, since the limits count independent rows.
    pos_label
        The positive label, unless the labels are bool, {0, 1} or {-1, 1}.
    nan_policy
        "omit" drops the rows with a missing value.
    n_threads
        The most threads to use.

    Returns
    -------
    Report
        It prints, shows in a notebook, gives a dataframe, and can be drawn with `plot.report`.

    Examples
    --------
    >>> report(range(100), [1] * 30 + [0] * 70)
    Report(x <= 29, n=100)
    """
    chosen, delta = read_named(objective), read_probability("delta", delta)
    prevalence, seed = read_prevalence(prevalence), read_integer("seed", seed, least=0)
    check_flag("progress", progress)
    if not isinstance(name, str | None):
        raise TypeError(f"name must be text; got {name!r}.")
    check_flag("weights_are_counts", weights_are_counts)
    if repeats is not None:
        repeats = read_integer("repeats", repeats, least=0, most=MAX_REPEATS)
    if repeats == 0 and seed:
        raise ValueError("seed has no effect with repeats=0.")
    require_in_memory("report", "fit_threshold does.", x=x, y=y, sample_weight=sample_weight)
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads, streams=False)
    goal = read_options(direction, objective, midpoint)
    fit = threshold_fit(minimise(sample, goal, direction), sample.pair, goal, midpoint)
    n = fit._observations(weights_are_counts)
    counted: dict[str, Any] = {"weights_are_counts": weights_are_counts}
    if not (smaller_class := min(fit.tp + fit.fn, fit.fp + fit.tn)):
        raise ValueError("A report needs both classes, but y holds only one.")
    if repeats:
        check_rows(n)
    curve, is_auto = _curve_for(sample, fit, direction, sample.marker), direction == "auto"
    cutoffs = resamples = None
    if chosen._is_linear and min(chosen._costs() or [1]):
        linear = cast(LinearObjective, objective)
        cutoffs = curve.cutoff_set(delta, objective=linear, n_threads=n_threads, **counted)
    if count := _affordable_repeats(n) if repeats is None else repeats:
        options: dict[str, Any] = {"seed": seed, "progress": progress, "n_threads": n_threads}
        resamples = curve.bootstrap(objective=objective, repeats=count, **options, **counted)
    tested = chosen if chosen._is_linear else read_objective("youden")
    pvalue = curve._pvalue(tested, is_auto, weights_are_counts)
    tied = curve._opposite_optima(chosen, fit.empirical_risk) if is_auto else None
    # A cut-off set of one direction has already found the other to be of no use.
    may_turn = is_auto and (cutoffs is None or bool(cutoffs._parts))
    return Report(
        name=marker_name(sample) if name is None else name,
        fit=fit,
        curve=curve,
        delta=delta,
        prevalence=prevalence,
        optima=curve.optima(objective),
        cutoff_set=cutoffs,
        bootstrap=resamples,
        auc=curve.auc_interval(delta, **counted) if smaller_class > 1 else None,
        _pvalue=pvalue.value,
        _pvalue_is_exact=pvalue.is_exact,
        _chose_direction=is_auto,
        _shortened=repeats is None and count < _REPEATS,
        _opposite_optima=tied if tied is not None and len(tied) else None,
        _both_beat_chance=may_turn and curve._both_beat_chance(delta, weights_are_counts),
    )


def _curve_for(
    sample: BinarySample, fit: ThresholdFit, direction: Direction, name: Name | None
) -> ThresholdCurve:
    if direction != "auto":
        return curve_of(sample, direction, "stated", name)
    curve = curve_of(sample, "<=" if fit.direction == "<=" else ">=", "chosen", name)
    # A constant rule points neither way, so the area decides.
    if fit.threshold is None and curve.auc < 0.5:
        return curve_of(sample, "<=", "chosen", name)
    return curve


def _affordable_repeats(n: int) -> int:
    repeats = min(_REPEATS, _DRAWS // n)
    return repeats if repeats >= _LEAST_REPEATS else 0
