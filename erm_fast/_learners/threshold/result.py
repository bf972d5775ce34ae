"""What all fits of a single cut share: the rule, its confusion counts and its certificate."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.column import Column
from erm_fast._inputs.reading import on_scale, read_query
from erm_fast._inputs.rows import SampleSize
from erm_fast._inputs.target import BOOLEANS
from erm_fast._learners.threshold.labelling import Labeller
from erm_fast._learners.threshold.rule import Rule, RuleDirection, middle_of
from erm_fast._learners.threshold.summary import Summary
from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.classifier import Classifier
from erm_fast._results.field_types import normalise
from erm_fast._results.fit import Limits, check_labels, sample_fields
from erm_fast._results.interval import Interval, as_intervals, read_prevalence
from erm_fast._results.rates import Rates
from erm_fast._results.record import require
from erm_fast._results.rule_model import Compare, Regions, RuleModel, Variable
from erm_fast._results.rule_text import where
from erm_fast._risk.objectives import ERROR_RATE, Objective, ObjectiveLabel, objective_of
from erm_fast._utils.arguments import read_probability
from erm_fast._utils.kernel_types import Confusion, Cut, cells_of
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import ORDERED, Array, Data
from erm_fast._values.exact import family_of, show
from erm_fast._values.scales import (
    SavedScale,
    from_ranks,
    levels_of,
    lies_on,
    list_levels,
    load_scale,
    one_value,
    save_scale,
    to_rank,
)
from erm_fast.bounds._rates import chosen_rule_limits


class ThresholdFit(AxisParallel, Classifier, Rates):
    """The rule "positive when x `direction` `threshold`", or a constant rule.

    Attributes
    ----------
    direction
        ">=" or "<="; or "always" or "never" for a constant rule.
    threshold
        The observed value nearest the cut on the positive side, or None for a constant rule. If x
        declares an order of levels, the rule follows it, and this is one of the levels.
    neighbor
        The observed value nearest the cut on the other side.
    tp, fp, fn, tn
        The true and false positives, and the false and true negatives; with weights, their totals.
    objective
        What the rule minimises.

    Examples
    --------
    >>> fit = fit_threshold([1.0, 2.0, 3.0, 4.0], [0, 0, 1, 1])
    >>> float(fit.threshold), float(fit.neighbor), fit.recall
    (3.0, 2.0, 1.0)
    >>> fit.predict([2.5, 3.5])
    array([0, 1])
    """

    direction: RuleDirection
    threshold: Any
    neighbor: Any
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float
    objective: ObjectiveLabel
    _labels: Array
    _dtype: str  #: of the values as they are searched, which for levels are ranks
    _scale: SavedScale = None

    def predict(self, x: Data) -> Any:
        """The label of each row, in the sample's own labels. Lazy for Dask input.

        Parameters
        ----------
        x
            The new values, or for a stump the table. None may be missing.
        """
        return points.apply(self._predict, x, self._labels.dtype)

    def intervals(
        self,
        delta: float = 0.05,
        *,
        prevalence: float | None = None,
        weights_are_counts: bool = False,
    ) -> dict[str, Interval]:
        """Guaranteed limits on the rule's true rates, although it was chosen on these rows.

        They assume independent rows, and a score that was not fitted to them. They also pay for
        the choice of a stump's column, a table's entry or the winner of `srm`.

        Parameters
        ----------
        delta
            The chance that any of the intervals misses: they all hold at once.
        prevalence
            The share of positives where the rule will be used, for the predictive values. By
            default it is estimated from the sample, which a case-control study must not do.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.

        Returns
        -------
        dict[str, Interval]
            The keys are "sensitivity", "specificity", "youden", "lr_positive", "lr_negative",
            "ppv" and "npv".
        """
        log_level = self._log_level(read_probability("delta", delta))
        log_inv_delta = math.log(self._n_searched()) - log_level
        self._observations(weights_are_counts)
        spans = chosen_rule_limits(self._counts(), log_inv_delta, read_prevalence(prevalence))
        return as_intervals(spans)

    def summary(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> str:
        """The rule, its counts, its rates with their limits, and its certificate, as text.

        Parameters
        ----------
        delta
            The chance that the limits fail; and, separately, that the certificate does.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        limits = {}
        try:
            limits = self.intervals(delta, weights_are_counts=weights_are_counts)
            certificate = str(self.certificate(delta, weights_are_counts=weights_are_counts))
        except NotCertifiable as reason:
            certificate = f"None. {reason}"
        label = show(self._labels[-1])
        rule = f"{self.direction} predict {label}"
        if self.threshold is not None:
            rule = f"predict {label} when {self._rule()}"
        levels = levels_of(load_scale(self._scale))
        return str(
            Summary(
                rule=rule,
                order=None if levels is None else list_levels(levels),
                objective=self._subject(),
                guarantee=self._promise(),
                size=self._size(),
                counts=self._counts(),
                certificate=certificate,
                limits=limits,
                delta=float(delta),
                is_one_of_many=self._share < 1,
            )
        )

    def _promise(self) -> str | None:
        """The guarantee for which the rule was chosen, in words."""
        return None

    def _class_labels(self) -> Array:
        return self._labels

    def _predict(self, x: Data) -> Array:
        return self._predict_column(read_query(x, "x"), "x")

    def _predict_column(self, column: Column, name: str) -> Array:
        if column.scale is not None or self._scale is not None:
            column = on_scale(column, load_scale(self._scale), name)
        values = column.values
        labeller = self._labellers.get(values.dtype) or self._new_labeller(values)
        # The kernel notices NaN as it goes, which spares a pass.
        if labeller and column.masked is None and (labelled := labeller.label(values)) is not None:
            return labelled
        like = np.zeros(0, self._dtype)
        return self._label(points.comparable_values(column, name, like), self._labels)

    @cached_property
    def _labellers(self) -> dict[np.dtype[Any], Labeller]:
        """Placing the cut in a dtype costs more than labelling thousands of its values."""
        return {}

    def _new_labeller(self, values: Array) -> Labeller | None:
        if family_of(values) != family_of(np.zeros(0, self._dtype)):
            return None
        labeller = Labeller(values.dtype, *self._test(values), self._labels)
        return self._labellers.setdefault(values.dtype, labeller)

    def _flags(self, x: Data) -> Array:
        """The mask of the values that it calls positive."""
        like = np.zeros(0, self._dtype)
        return self._label(points.read_points(x, like, load_scale(self._scale)), BOOLEANS)

    def _cut(self) -> Any:
        """The threshold, as a rank if there are levels."""
        return None if self.threshold is None else to_rank(self.threshold, load_scale(self._scale))

    def _condition(self) -> Compare | None:
        """What it asks of a value that it flags, unless it is constant."""
        if self.direction == "always" or self.direction == "never":
            return None
        return Compare(0, self.direction, self._cut())

    def _test(self, values: Array) -> tuple[str, Any]:
        """The sign and the cut with which it compares such values."""
        if (condition := self._condition()) is None:
            return self.direction, None
        return condition.for_dtype(values.dtype)[1:3]

    def _label(self, values: Array, labels: Array) -> Array:
        labelled = Labeller(values.dtype, *self._test(values), labels).label(values)
        if labelled is None:
            raise source_changed()
        return labelled

    def _variable(self) -> str:
        return "x"

    def _rule(self, variable: str | None = None) -> str:
        if self.threshold is None:
            return self.direction
        model = self._model()
        return where(model, model.regions[0], [variable or self._variable()])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._rule()}, errors={self.errors:.12g}, n={self.n})"

    def _model(self) -> RuleModel:
        condition = self._condition()
        inside = [condition] if condition else [] if self.direction == "always" else None
        return RuleModel(
            [Variable(0, np.dtype(self._dtype), load_scale(self._scale))],
            Regions.flagging(inside, self._labels),
            positive_label=self._labels[-1],
        )

    def _apply(self, columns: Sequence[Column]) -> Array:
        like = np.zeros(0, self._dtype)
        return self._label(points.comparable_values(columns[0], "x", like), self._labels)

    def _n_searched(self) -> int:
        """How many columns the search tried."""
        return 1

    def _objective(self) -> Objective:
        return objective_of(self.objective)

    def _methods(self) -> tuple[str, ...]:
        return self._objective()._methods

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        log_inv_delta = math.log(self._n_searched()) - math.log(delta)
        if limits := self._objective()._limits(self._counts(), log_inv_delta, method):
            return Limits(limits.lower, limits.upper, method)
        raise NotCertifiable(
            f"No bound is known for the {self._subject()}, so it has no certificate. Use another "
            "objective, or bound the rule's errors with bounds.threshold_upper."
        )

    def _check(self) -> None:
        super()._check()
        check_labels(self._labels)
        dtype, cells = np.dtype(self._dtype), self._counts()
        require(dtype.kind in ORDERED, "its values have no order")
        constant = self.direction in ("always", "never")
        require(constant == (self.threshold is None), "its direction and threshold disagree")
        scale = load_scale(self._scale)
        require(lies_on(np.zeros(0, dtype), scale), "its levels or its zone are wrong")
        for value in (self.threshold, self.neighbor):
            if value is not None:
                known = isinstance(value, np.generic | str) and lies_on(one_value(value), scale)
                require(
                    known and to_rank(value, scale).dtype == dtype,
                    "its threshold is of the wrong type",
                )
        self._check_counts(cells)
        if (objective := self._objective())._is_remembered:
            risk = objective._risk(cells)
            require(math.isclose(risk, self.empirical_risk), "its counts and risk disagree")


def as_cut(rule: Rule, counts: Confusion, size: SampleSize, loss: float = 0.0) -> Cut:
    """For a rule that no search made. `loss` is the risk under a callable objective."""
    tp, fp, fn, tn = map(int, counts) if size.total_weight is None else counts
    return {
        **sample_fields(size),
        "direction": rule.direction,
        "threshold": rule.threshold,
        "neighbor": rule.neighbor,
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "empirical_risk": loss,
        "_dtype": rule.dtype.str[1:],
        "_scale": rule.scale,
    }


def fit_fields(
    cut: Cut, labels: Array, objective: Objective = ERROR_RATE, midpoint: bool = False
) -> dict[str, Any]:
    """Turn a `Cut`, in place, into the fields of any `ThresholdFit`."""
    fields: Any = cut
    if midpoint and cut["threshold"] is not None:
        cut["threshold"] = middle_of(cut["threshold"], cut["neighbor"])
    if objective._is_remembered:
        cut["empirical_risk"] = objective._risk(cells_of(cut))
    if (scale := cut["_scale"]) is not None:
        cut["threshold"] = from_ranks(cut["threshold"], scale)
        cut["neighbor"] = from_ranks(cut["neighbor"], scale)
        cut["_scale"] = normalise(save_scale(scale), SavedScale)
    fields["objective"] = objective._label()
    fields["_labels"] = labels
    return fields
