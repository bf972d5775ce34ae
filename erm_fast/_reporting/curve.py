"""The confusion counts of every threshold, and the questions that they answer."""

import copy
import math
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from erm_fast import bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Name
from erm_fast._kernels import from_keys, merge_curve
from erm_fast._learners.threshold.direction import rank_statistic, require_rising
from erm_fast._reporting import auc
from erm_fast._reporting.bootstrap import Bootstrap, Search
from erm_fast._reporting.cutoff_set import CutoffSet, cutoff_set, kept_cuts
from erm_fast._reporting.draws import MAX_REPEATS, Draws, check_rows
from erm_fast._reporting.reported_fit import refuse_clusters
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.field_types import normalise
from erm_fast._results.fit import Sampled, sample_fields
from erm_fast._results.interval import Interval, normal_interval
from erm_fast._results.record import require
from erm_fast._risk.objectives import Cost, FBeta, Objective, ObjectiveLike, read_objective
from erm_fast._search.goals import tolerance_of
from erm_fast._search.sorting import confusions, distinct_values, sorted_classes
from erm_fast._utils.arguments import (
    check_choice,
    check_flag,
    check_shared,
    read_integer,
    read_probability,
)
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import OPPOSITE, Array, Data, NanPolicy, Side
from erm_fast._values.exact import native
from erm_fast._values.scales import (
    SavedScale,
    from_ranks,
    lies_on,
    load_scale,
    save_scale,
    to_ranks,
)
from erm_fast.bounds._permutation import PValue, search_pvalue

#: The objectives that add up a cost for each error, and all that are not the caller's own function.
LinearObjective: TypeAlias = Literal["youden", "balanced", "error"] | Cost
NamedObjective: TypeAlias = LinearObjective | Literal["f1", "mcc", "closest_topleft"] | FBeta
#: Where a curve's direction came from: the caller, the default, or a search of the same rows.
Origin: TypeAlias = Literal["stated", "assumed", "chosen"]
#: The standard errors that contradict an assumed direction. Curves are made in loops over columns
#: and simulations, so this is stricter than for other calls: noise passes it once in 30,000.
_CONTRADICTED = 4.0


class ConservativeP(float):
    """A p-value that is valid but not exact, and says so."""

    __str__ = float.__repr__

    def __repr__(self) -> str:
        return f"{self!s} (conservative)"

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)


class ThresholdCurve(Sampled):
    """The counts of every threshold on one score, from the fewest rows flagged to all.

    Its methods assume independent rows, and a score that was chosen before they were seen. The
    direction of a report's curve may have been chosen from the rows. Its methods allow for that.
    If a report's rows are clustered, its curve refuses all that needs independent ones.

    Attributes
    ----------
    direction
        ">=" or "<=".
    thresholds
        The distinct values of the score.
    tp, fp
        The true and the false positives at each threshold; with weights, their totals.

    Examples
    --------
    >>> curve = threshold_curve([1, 2, 3], [0, 1, 1])
    >>> curve.thresholds, curve.tpr, curve.fpr
    (array([3, 2, 1]), array([0.5, 1. , 1. ]), array([0., 0., 1.]))
    """

    direction: Side
    thresholds: Array
    tp: Array
    fp: Array
    #: Counts that follow from `tp` and `fp` are None until they are asked for, to save memory.
    _fn: Array | None
    _tn: Array | None
    _scale: SavedScale = None
    _origin: Origin = "stated"
    _clustered: bool = False

    @property
    def fn(self) -> Array:
        """The positives that are not flagged."""
        return self._unflagged("_fn", self.tp)

    @property
    def tn(self) -> Array:
        """The negatives that are not flagged."""
        return self._unflagged("_tn", self.fp)

    def _unflagged(self, field: str, flagged: Array) -> Array:
        if getattr(self, field) is None:
            vars(self)[field] = normalise(flagged[-1] - flagged, Array)
        return vars(self)[field]

    def _saved_values(self) -> dict[str, Any]:
        values = super()._saved_values() | {"_fn": self.fn, "_tn": self.tn}
        # A default that the sample does not contradict answers as the stated direction does.
        if self._origin == "assumed" and not self._is_contradicted():
            values["_origin"] = "stated"
        return values

    @property
    def tpr(self) -> Array:
        """The true-positive rate, or recall. NaN without positives."""
        return _rates(self.tp)

    @property
    def fpr(self) -> Array:
        """The false-positive rate. NaN without negatives."""
        return _rates(self.fp)

    @property
    def auc(self) -> float:
        """The area under the ROC curve, with ties counting half. NaN without both classes."""
        return auc.area(np.append(0, self.tp), np.append(0, self.fp))

    def auc_interval(
        self,
        delta: float = 0.05,
        *,
        method: Literal["newcombe", "delong"] = "newcombe",
        weights_are_counts: bool = False,
    ) -> Interval:
        """An approximate interval for the true area.

        Parameters
        ----------
        delta
            About the chance that it misses.
        method
            "newcombe" is a score interval, which covers well on few rows and at areas near 1.
            "delong" is pROC's, which is far too narrow there.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        delta = read_probability("delta", delta)
        check_choice("method", method, ("newcombe", "delong"))
        tp, fp = self._flagged(weights_are_counts)
        self._require_both_classes("An area")
        error = auc.standard_error(auc.placements(tp, fp), np.diff(tp), np.diff(fp))
        if method == "delong":
            return normal_interval(self.auc, error, delta, least=0.0)
        return auc.score_interval(self.auc, error, int(fp[-1]), int(tp[-1]), delta)

    def optima(self, objective: NamedObjective = "youden") -> Array:
        """Every threshold that ties for best in this direction, in the order of `thresholds`.

        Parameters
        ----------
        objective
            A named objective, a `Cost` or an `FBeta`.

        Returns
        -------
        Array
            It is empty if flagging no row is better than any threshold.
        """
        chosen = read_named(objective)
        self._require_direction()
        best = self._best_rules(chosen)
        return self.thresholds[best[best > 0] - 1]

    def cutoff_set(
        self,
        delta: float = 0.05,
        *,
        objective: LinearObjective = "youden",
        weights_are_counts: bool = False,
        n_threads: int | None = None,
    ) -> CutoffSet:
        """The cut-offs that cannot be ruled out as the truly best in this direction.

        The guarantee needs no smooth or single peak. Youden's set survives case-control sampling,
        and a cost's does not.

        If the direction was chosen from the rows, each direction's set takes half of `delta`, and
        the other direction's is included if that direction beats chance.

        Parameters
        ----------
        delta
            The chance that the set misses a given best cut-off.
        objective
            "youden", "error", or a `Cost` with both costs above 0.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        n_threads
            The most threads to use.
        """
        delta, chosen = read_probability("delta", delta), _read_linear(objective)
        check_shared("raise", n_threads)
        if (costs := chosen._costs()) is None:
            self._require_both_classes("Youden's J")
        elif not min(costs) > 1e-300 * max(costs):
            raise ValueError(f"A cut-off set needs both costs above 0; got {objective!r}.")
        tp, fp = self._flagged(weights_are_counts)
        self._require_direction()
        rising = slice(None, None, -1 if self.direction == ">=" else 1)
        level = -math.log(delta)
        kept: dict[Side | None, Array]
        if self._origin == "chosen":
            level += math.log(2)
            kept = {self.direction: kept_cuts(tp, fp, costs, level, n_threads)[rising]}
            if _opposite_beats_chance(tp, fp, delta):
                mask = kept_cuts(*_opposite(tp, fp), costs, level, n_threads)
                kept[OPPOSITE[self.direction]] = mask[::-1][rising]
        else:
            kept = {None: kept_cuts(tp, fp, costs, level, n_threads)[rising]}
        return cutoff_set(self._ranks()[rising], kept, delta, self._scale)

    def pvalue(
        self,
        *,
        objective: LinearObjective = "youden",
        two_sided: bool = True,
        weights_are_counts: bool = False,
    ) -> float:
        """The chance of a best cut-off this good if the labels had nothing to do with the score.

        It pays for the search, and is exact, ties included, while the product of the class sizes
        is at most 10**8. Beyond that it is valid but conservative, is the same for every
        objective, and says so in its `repr`.

        Parameters
        ----------
        objective
            "youden", which makes it the Kolmogorov–Smirnov test; "error", which has little power
            when a class is rare; or a `Cost`.
        two_sided
            Whether the search may take either direction, or only this curve's.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        value, is_exact = self._pvalue(_read_linear(objective), two_sided, weights_are_counts)
        return value if is_exact else ConservativeP(value)

    def bootstrap(
        self,
        *,
        objective: NamedObjective = "youden",
        repeats: int = 2000,
        seed: int = 0,
        weights_are_counts: bool = False,
        progress: bool = False,
        n_threads: int | None = None,
    ) -> Bootstrap:
        """Find the best cut-off again in resamples of the rows. The results are approximate.

        Each resample draws n rows with replacement. It keeps this curve's direction, unless that
        was chosen from the rows: then it chooses again. One that lacks a class which the objective
        needs is drawn again.

        Parameters
        ----------
        objective
            A named objective, a `Cost` or an `FBeta`.
        repeats
            The number of resamples. Each takes O(n) time.
        seed
            The same seed gives the same resamples, on any number of threads.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        progress
            Shows a progress bar.
        n_threads
            The most threads to use.
        """
        chosen, seed = read_named(objective), read_integer("seed", seed, least=0)
        repeats = read_integer("repeats", repeats, least=1, most=MAX_REPEATS)
        check_flag("progress", progress)
        check_shared("raise", n_threads)
        check_rows(self._observations(weights_are_counts))
        self._require_direction()
        search = self._search(chosen, self._best_rules(chosen)[0], weights_are_counts)
        found = search.resample(Draws(repeats, seed, progress, n_threads))
        return search.bootstrap(found, self._ranks(), self._scale)

    def band(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> tuple[float, float]:
        """Half-widths for `fpr` and `tpr` that hold at all thresholds at once.

        Parameters
        ----------
        delta
            The chance that the band fails anywhere.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        self._observations(weights_are_counts)
        delta = read_probability("delta", delta)
        self._require_both_classes("A band")
        return bounds.band_epsilon(self.fp[-1], delta), bounds.band_epsilon(self.tp[-1], delta)

    def __repr__(self) -> str:
        return f"ThresholdCurve(x {self.direction} t, {len(self.tp)} thresholds, n={self.n})"

    def _name(self) -> Name | None:
        """The score's name, for figures. It is neither saved nor compared."""
        return vars(self).get("_score_name")

    def _observations(self, weights_are_counts: bool) -> int:
        if self._clustered:
            refuse_clusters()
        return super()._observations(weights_are_counts)

    def _of_clusters(self) -> "ThresholdCurve":
        twin = copy.copy(self)
        vars(twin)["_clustered"] = True
        return twin

    def _search(self, objective: Objective, own: int, weights_are_counts: bool) -> Search:
        tp, fp = self._flagged(weights_are_counts)
        return Search(tp, fp, self.direction, self._origin == "chosen", objective, int(own))

    def _place(self, flagged: float) -> int:
        """That of the rule which flags so many rows, among `_counts`."""
        return int(np.searchsorted(self.tp + self.fp, flagged, "right"))

    def _ranks(self) -> Array:
        return to_ranks(self.thresholds, load_scale(self._scale))

    def _require_both_classes(self, what: str) -> None:
        if not (self.fp[-1] and self.tp[-1]):
            raise NotCertifiable(f"{what} needs both classes, but y holds only one.")

    def _rank_statistic(self) -> float:
        """The standard errors by which the area exceeds a half."""
        # Weights that cannot be counts are scaled to add up to the number of rows.
        may_be_counts = self._total_weight is None or (self._whole_weights and self._mass() < 2**53)
        unit = 1 if may_be_counts else self._mass() / self.n
        return -rank_statistic(*(np.diff(c, prepend=0) / unit for c in (self.fp, self.tp)))

    def _is_contradicted(self) -> bool:
        is_checked = self._origin == "assumed" and not self._clustered
        return is_checked and self._rank_statistic() < -_CONTRADICTED

    def _require_direction(self) -> None:
        """The best cut-off of the wrong direction is not what a caller who gave none asks for."""
        if self._is_contradicted():
            require_rising(self._rank_statistic(), "threshold_curve's x")

    def _flagged(self, weights_are_counts: bool) -> tuple[Array, Array]:
        """`tp` and `fp` as numbers of independent rows, after those of the rule "never"."""
        self._observations(weights_are_counts)
        tp, fp = (np.append(0, c).astype(np.int64, copy=False) for c in (self.tp, self.fp))
        return tp, fp

    def _counts(self) -> Confusion:
        """Of the rule "never", and then of each threshold."""
        never = 0, 0, self.tp[-1], self.fp[-1]
        return Confusion(*map(np.append, never, (self.tp, self.fp, self.fn, self.tn)))

    def _risks(self, objective: Objective) -> Array:
        with np.errstate(all="ignore"):
            risks = objective._risk(self._counts())
        if not math.isfinite(risks.min()):
            raise objective._undefined()
        return risks

    def _best_rules(self, objective: Objective) -> Array:
        """Their places among `_counts`."""
        risks, weighted = self._risks(objective), self._total_weight is not None
        return np.flatnonzero(risks <= risks.min() * (1 + tolerance_of(objective, weighted)))

    def _opposite_optima(self, objective: Objective, risk: float) -> Array:
        """The thresholds of the other direction that do as well as `risk`, fewest flagged first."""
        # Each flags the rows that a rule of this direction leaves. The last of those is constant.
        with np.errstate(all="ignore"):
            risks = objective._risk(Confusion(self.fn, self.tn, self.tp, self.fp))[:-1]
        tolerance = tolerance_of(objective, self._total_weight is not None)
        return self.thresholds[1:][risks <= risk * (1 + tolerance)][::-1]

    def _both_beat_chance(self, delta: float, weights_are_counts: bool) -> bool:
        own = self._flagged(weights_are_counts)
        beats = partial(_opposite_beats_chance, delta=delta)
        return beats(*own) and beats(*_opposite(*own))

    def _pvalue(self, objective: Objective, two_sided: bool, weights_are_counts: bool) -> PValue:
        check_flag("two_sided", two_sided)
        if self._origin == "chosen" and not two_sided:
            raise NotCertifiable(
                "This curve's direction was chosen from its rows, so its test must be two-sided. "
                "For a one-sided test, state direction= beforehand."
            )
        fn, tn = _opposite(*self._flagged(weights_are_counts))
        return search_pvalue(tn, fn, objective._costs(), two_sided)

    def _check(self) -> None:
        super()._check()
        ordered = lies_on(self.thresholds, load_scale(self._scale))
        require(len(self.thresholds) and ordered, "it has no values")
        for cell in (self.tp, self.fp, self.fn, self.tn):
            fits = cell.dtype.kind in "if" and cell.shape == self.thresholds.shape
            require(fits and cell.min() >= 0, "its counts are wrong")
            require(not self._whole_weights or (cell == cell.round()).all(), "a count is not whole")
        rises = min(np.diff(cell).min(initial=0) for cell in (self.tp, self.fp)) >= 0
        require(rises or not self._whole_weights, "its counts fall")
        totals = self.tp + self.fp + self.fn + self.tn
        require(np.allclose(totals, self._mass(), rtol=1e-9, atol=0), "its counts do not add up")


def _opposite(tp: Array, fp: Array) -> tuple[Array, Array]:
    """From the counts of every rule of one direction, "never" first, those of the other."""
    return tp[-1] - tp[::-1], fp[-1] - fp[::-1]


def _opposite_beats_chance(tp: Array, fp: Array, delta: float) -> bool:
    """Whether the greatest Youden's J of the other direction passes its one-sided test."""
    # It leaves unflagged the rows that these rules flag.
    return search_pvalue(fp, tp, two_sided=False).value <= delta


def read_named(objective: ObjectiveLike) -> Objective:
    if not (chosen := read_objective(objective))._prunes:
        raise TypeError("objective must be a name, a Cost or an FBeta here, not a function.")
    return chosen


def _read_linear(objective: ObjectiveLike) -> Objective:
    if not (chosen := read_objective(objective))._is_linear:
        raise ValueError(
            f'objective must be "youden", "error" or a Cost, since the proof adds up a cost for '
            f"each error; got {objective!r}."
        )
    return chosen


def _rates(flagged: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(flagged / flagged[-1])


def threshold_curve(
    x: Data,
    y: Data,
    *,
    direction: Side | None = None,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ThresholdCurve:
    """The counts of the rule "positive when x `direction` t", at every distinct value t of x.

    It sorts the sample, in O(n log n) time.

    Parameters
    ----------
    x
        The score: numbers, times, or ordered categories.
    y
        The labels, of which there are at most two.
    direction
        ">=" or "<=". By default it is ">=", as for any ROC curve, but `optima`, `cutoff_set` and
        `bootstrap` then refuse a score that clearly points the other way.
    sample_weight
        A weight for each row.
    pos_label
        The positive label, unless the labels are bool, {0, 1} or {-1, 1}.
    nan_policy
        "omit" drops the rows with a missing value.
    n_threads
        The most threads to use.

    Returns
    -------
    ThresholdCurve
        The counts, as int64, or as float64 with weights.

    Examples
    --------
    >>> threshold_curve([1, 2, 3], [0, 1, 1]).tp
    array([1, 2, 2])
    """
    if direction is not None:
        check_choice("direction", direction, (">=", "<="))
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads, streams=False)
    return curve_of(sample, direction or ">=", "stated" if direction else "assumed", sample.marker)


def curve_of(
    sample: BinarySample, direction: Side, origin: Origin, name: Name | None
) -> ThresholdCurve:
    dtype, scale = native(sample.dtypes[0]), sample.scales[0]
    fn = tn = None
    if sample.weighted:
        values, size = distinct_values(sample)
        thresholds = from_keys(values.keys[:: 1 if direction == "<=" else -1], dtype)
        tp, fp, fn, tn = (cell[1:] for cell in confusions(values, direction == "<="))
    else:
        rows, size = sorted_classes(sample)
        thresholds, tp, fp = merge_curve(rows.negatives, rows.positives, direction == ">=", dtype)
    curve = ThresholdCurve(
        **sample_fields(size),
        direction=direction,
        thresholds=from_ranks(thresholds, scale),
        tp=tp,
        fp=fp,
        _fn=fn,
        _tn=tn,
        _scale=save_scale(scale),
        _origin=origin,
    )
    vars(curve)["_score_name"] = name
    return curve
