"""Everything that a paper says of one cut-off, from one call."""

import sys
from functools import partial
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.sample import require_in_memory
from erm_fast._learners.threshold.direction import require_rising
from erm_fast._learners.threshold.result import ThresholdFit, fit_fields
from erm_fast._learners.threshold.rule import middle_of
from erm_fast._reporting import auc
from erm_fast._reporting.approximate import Design, approximate_limits
from erm_fast._reporting.clusters import ClusteredRows, area_errors
from erm_fast._reporting.curve import (
    LinearObjective,
    NamedObjective,
    ThresholdCurve,
    curve_of,
    read_named,
)
from erm_fast._reporting.decimals import short_cut
from erm_fast._reporting.draws import (
    MAX_REPEATS,
    REPEATS,
    Draws,
    affordable_repeats,
    check_rows,
    read_cluster_repeats,
)
from erm_fast._reporting.published import marker_name
from erm_fast._reporting.report_result import Report
from erm_fast._reporting.reported_fit import ReportedFit, fixed_fit, require_both_classes
from erm_fast._results.fit import observations
from erm_fast._results.interval import read_prevalence
from erm_fast._risk.objectives import Objective, read_objective
from erm_fast._search.minimise import minimise
from erm_fast._utils.arguments import check_choice, check_flag, read_integer, read_probability
from erm_fast._utils.types import DIRECTIONS, Array, Data, Direction, NanPolicy


def report(
    x: Data,
    y: Data,
    *,
    objective: NamedObjective = "youden",
    direction: Direction | Literal[">", "<"] = "auto",
    threshold: Any = None,
    clusters: Data = None,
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
        ">=", "<=", or "auto" for the better of the two. Every figure allows for that choice. With
        `threshold` it may also be ">" or "<". Nothing is then chosen: "auto" means ">=", and a
        marker that clearly points the other way is refused.
    threshold
        A cut-off that was fixed before these rows were seen, to report in place of the best.
    clusters
        Labels rows that are not independent, such as one patient's visits. Whole clusters are
        then resampled, and what holds only for independent rows is left out.
    delta
        The chance of a miss, for each statement.
    prevalence
        The share of positives where the rule will be used, for the predictive values. It does not
        move the cut-off.
    name
        The marker's name. By default it is the series' own.
    midpoint
        Puts the threshold halfway to the next value. Either way, one of more than six digits gives
        way to the shortest decimal that makes the same cut.
    repeats
        The bootstrap's resamples, or 0 for none. By default there are 2,000 up to 25,000 rows,
        then fewer, and none beyond 250,000 rows, where clusters get 200. The report says which.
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
    >>> report(range(100), [0] * 30 + [1] * 70, threshold=25).fit.fp
    5
    """
    chosen, delta = read_named(objective), read_probability("delta", delta)
    prevalence, seed = read_prevalence(prevalence), read_integer("seed", seed, least=0)
    check_flag("progress", progress)
    check_flag("midpoint", midpoint)
    if not isinstance(name, str | None):
        raise TypeError(f"name must be text; got {name!r}.")
    check_flag("weights_are_counts", weights_are_counts)
    is_fixed, is_clustered = threshold is not None, clusters is not None
    check_choice("direction", direction, (*DIRECTIONS, ">", "<") if is_fixed else DIRECTIONS)
    if repeats is not None:
        repeats = read_integer("repeats", repeats, least=0, most=MAX_REPEATS)
        repeats = read_cluster_repeats(repeats) if is_clustered else repeats
    if repeats == 0 and seed:
        raise ValueError("seed has no effect with repeats=0.")
    if is_fixed:
        searching = {"objective": chosen._label() != "balanced", "midpoint": midpoint}
        resampling = {"repeats": repeats, "seed": seed, "progress": progress}
        _check_threshold(threshold, searching | ({} if is_clustered else resampling))
    require_in_memory("report", "fit_threshold does.", x=x, y=y, sample_weight=sample_weight)
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads, streams=False)
    numbers = sample.read_clusters(clusters) if is_clustered else None
    if is_fixed:
        sign: Any = ">=" if direction == "auto" else direction
        fit: ThresholdFit = fixed_fit(sample, threshold, sign, is_clustered)
    else:
        fit = _best_fit(sample, chosen, cast(Direction, direction), midpoint)
    n = observations(fit._size(), weights_are_counts)
    require_both_classes(fit._counts())
    if repeats or is_clustered:
        check_rows(n)
    curve = _curve_for(sample, fit, direction, is_fixed)
    count = affordable_repeats(n, needed=is_clustered) if repeats is None else repeats
    draws = Draws(count, seed, progress, n_threads)
    study = _Study(fit, curve, objective, is_fixed, delta, prevalence, draws, weights_are_counts)
    fields = {
        "name": marker_name(sample) if name is None else name,
        "fit": fit,
        "curve": curve,
        "delta": delta,
        "prevalence": prevalence,
        "_chose_direction": curve._origin == "chosen",
        "_shortened": repeats is None and count < REPEATS,
        **study.ties(),
    }
    return Report(
        **fields | (study.of_rows() if numbers is None else study.of_clusters(sample, numbers))
    )


def _check_threshold(threshold: Any, unused: dict[str, Any]) -> None:
    if np.ndim(threshold):
        raise TypeError(f"threshold must be one value of x's kind; got {threshold!r}.")
    for option, is_given in unused.items():
        if is_given:
            raise ValueError(f"{option} has no effect with threshold=, which leaves no search.")


def _best_fit(
    sample: BinarySample, objective: Objective, direction: Direction, midpoint: bool
) -> ThresholdFit:
    _, cut = minimise(sample, objective, direction)
    if (threshold := cut["threshold"]) is not None:
        wanted = middle_of(threshold, cut["neighbor"]) if midpoint else None
        cut["threshold"] = short_cut(threshold, cut["neighbor"], cut["_scale"], wanted)
    return ThresholdFit(**fit_fields(cut, sample.pair, objective))


def _curve_for(
    sample: BinarySample, fit: ThresholdFit, direction: str, is_fixed: bool
) -> ThresholdCurve:
    of_side = partial(curve_of, sample, name=sample.marker)
    if direction != "auto":
        return of_side("<=" if "<" in direction else ">=", "stated")
    if is_fixed:
        return of_side(">=", "assumed")
    curve = of_side("<=" if fit.direction == "<=" else ">=", "chosen")
    # A constant rule points neither way, so the area decides.
    return of_side("<=", "chosen") if fit.threshold is None and curve.auc < 0.5 else curve


class _Study(NamedTuple):
    """Works out a report's fields."""

    fit: ThresholdFit
    curve: ThresholdCurve
    objective: NamedObjective
    is_fixed: bool
    delta: float
    prevalence: float | None
    draws: Draws
    counted: bool  #: whether there are weights, which are counts

    def ties(self) -> dict[str, Any]:
        curve = self.curve
        if self.is_fixed:
            return {"optima": curve.thresholds[:0].copy()}
        fields = {"optima": curve.optima(self.objective)}
        if curve._origin == "chosen":
            tied = curve._opposite_optima(self.fit._objective(), self.fit.empirical_risk)
            fields |= {"_opposite_optima": tied} if len(tied) else {}
        return fields

    def of_rows(self) -> dict[str, Any]:
        fit, curve, delta, counted = self.fit, self.curve, self.delta, self.counted
        has_area = min(fit.tp + fit.fn, fit.fp + fit.tn) > 1
        fields: dict[str, Any] = {
            "auc": curve.auc_interval(delta, weights_are_counts=counted) if has_area else None,
            "cutoff_set": None,
            "bootstrap": None,
        }
        if curve._origin == "assumed":
            require_rising(curve._rank_statistic(), "x")
        if self.is_fixed:
            return fields | self._limits() | {"_pvalue": _fisher(fit), "_pvalue_is_exact": True}
        chosen, is_auto, cutoffs = fit._objective(), curve._origin == "chosen", None
        if chosen._is_linear and min(chosen._costs() or [1]):
            fields["cutoff_set"] = cutoffs = curve.cutoff_set(
                delta,
                objective=cast(LinearObjective, self.objective),
                weights_are_counts=counted,
                n_threads=self.draws.n_threads,
            )
        if self.draws.repeats:
            search = curve._search(chosen, curve._place(fit.tp + fit.fp), counted)
            found = search.resample(self.draws)
            fields["bootstrap"] = search.bootstrap(found, curve._ranks(), curve._scale)
            fields |= self._limits(search.optimism(found))
        tested = chosen if chosen._is_linear else read_objective("youden")
        fields["_pvalue"], fields["_pvalue_is_exact"] = curve._pvalue(tested, is_auto, counted)
        # A cut-off set of one direction has already found the other to be of no use.
        may_turn = is_auto and (cutoffs is None or bool(cutoffs._parts))
        return fields | {"_both_beat_chance": may_turn and curve._both_beat_chance(delta, counted)}

    def of_clusters(self, sample: BinarySample, numbers: Array) -> dict[str, Any]:
        fit, curve, draws, complete = self.fit, self.curve, self.draws, sample.complete()
        marker, labels = complete.columns[0], sample.positives(complete)
        rows = ClusteredRows(
            marker, curve.direction, labels, numbers[numbers >= 0], complete.weights
        )
        if curve._origin == "assumed":
            require_rising(rows.discounted(curve._rank_statistic()), "x")
        search = curve._search(fit._objective(), curve._place(fit.tp + fit.fp), self.counted)
        found = search.resample(draws, rows.by_class)
        design = rows.design(search.own, found.counts[:, 1], self.delta)
        if self.is_fixed:
            fields = self._limits(design=design) | {"bootstrap": None}
            pvalue = rows.pvalue([search.own], True, draws)
        else:
            fields = self._limits(search.optimism(found), design)
            slack = design.effects[:2]
            fields["bootstrap"] = search.bootstrap(found, curve._ranks(), curve._scale, slack)
            fields["fit"] = ReportedFit(**fit._saved_values(), _clustered=True)
            pvalue = rows.pvalue(slice(None), search.may_turn, draws)
        (error,), freedom = area_errors([rows], draws), rows.scarcer.freedom
        return fields | {
            "curve": curve._of_clusters(),
            "cutoff_set": None,
            "auc": auc.score_interval(curve.auc, error, *rows.area_sizes(), self.delta, freedom),
            "n_clusters": rows.count,
            "_pvalue": pvalue,
            "_pvalue_is_exact": True,
            "_cluster_repeats": draws.repeats,
        }

    def _limits(
        self, optimism: tuple[float, float] = (0.0, 0.0), design: Design | None = None
    ) -> dict[str, Any]:
        counts, design = self.fit._counts(), design or Design()
        limits = approximate_limits(counts, optimism, design, self.delta, self.prevalence)
        return {"_approximate": limits}


def _fisher(fit: ThresholdFit) -> float:
    from scipy.stats import fisher_exact

    table = np.reshape(fit._counts(), (2, 2)).astype(np.int64)
    return max(float(fisher_exact(table).pvalue), sys.float_info.min)
