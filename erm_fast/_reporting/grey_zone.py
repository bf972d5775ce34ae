"""Two cut-offs, to rule out and to rule in, with the rows between them left undecided."""

from decimal import Decimal
from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.target import BOOLEANS
from erm_fast._learners.threshold.guarantee import ControlledFit, controlled_fit, read_options
from erm_fast._learners.threshold.rate_cut import RateTarget, rate_cut, require_rising_sample
from erm_fast._reporting.published import marker_name
from erm_fast._results.certificate import confidence, rounded
from erm_fast._results.record import Record, require
from erm_fast._results.rule_model import Region, Regions, RuleModel
from erm_fast._results.sql import SqlColumns, write_sql
from erm_fast._results.text import two_columns
from erm_fast._utils.arguments import (
    read_number,
    read_optional_delta,
    read_probability,
)
from erm_fast._utils.types import Array, Data, NanPolicy, Side


class GreyZone(Record):
    """Three zones: ruled out (−1), undecided (0) and ruled in (1). It prints as a table.

    Attributes
    ----------
    rule_out
        The fit with the guaranteed sensitivity. What it does not flag is ruled out.
    rule_in
        The fit with the guaranteed specificity. What it flags is ruled in.
    delta
        The chance that either guarantee fails, or None if they hold on the sample only.

    Examples
    --------
    >>> x, y = [1, 2, 3, 4, 5, 6], [0, 0, 1, 0, 1, 1]
    >>> zones = grey_zone(x, y, min_sensitivity=1, min_specificity=1, delta=None)
    >>> zones.counts, zones.positives
    (array([2, 2, 2]), array([0, 1, 2]))
    """

    rule_out: ControlledFit
    rule_in: ControlledFit
    delta: float | None
    _name: str

    @property
    def crossed(self) -> bool:
        """Whether `rule_in` flags rows that `rule_out` would clear.

        Then no grey zone is needed: `rule_in` alone meets both targets, and decides every row.
        """
        if self.rule_in.threshold is None:
            return self.rule_in.flag_rate > self.rule_out.flag_rate
        return not self.rule_out._label(np.array([self.rule_in._cut()]), BOOLEANS)[0]

    @property
    def positives(self) -> Array:
        """The sample's positives in each of the three zones."""
        cleared = self._clearing().fn
        return np.array([cleared, self.rule_in.fn - cleared, self.rule_in.tp])

    @property
    def negatives(self) -> Array:
        """The sample's negatives in each of the three zones."""
        cleared = self._clearing().tn
        return np.array([cleared, self.rule_in.tn - cleared, self.rule_in.fp])

    @property
    def counts(self) -> Array:
        """The sample's rows in each of the three zones."""
        return self.positives + self.negatives

    def zones(self, x: Data) -> Any:
        """−1 for each value that is ruled out, 1 for each ruled in, and 0 for the rest.

        Parameters
        ----------
        x
            The new values. None may be missing. For Dask input the result is lazy.
        """
        return points.apply(self._zones, x, np.dtype(np.int8))

    def to_sql(self, dialect: str | None = None, *, columns: SqlColumns = None) -> str:
        """One SQL expression that equals `zones`, and is NULL for a missing value.

        Parameters
        ----------
        dialect
            "duckdb", "postgres", "sqlite" or another that sqlglot knows. None is standard SQL.
        columns
            The column's name in the database, if the sample's had none or had another.

        Examples
        --------
        >>> x, y = [1, 2, 3, 4, 5, 6], [0, 0, 1, 0, 1, 1]
        >>> zones = grey_zone(x, y, min_sensitivity=1, min_specificity=1, delta=None)
        >>> print(zones.to_sql("sqlite", columns="x"))
        CASE WHEN `x` IS NULL THEN NULL WHEN `x` >= 5 THEN 1 WHEN `x` >= 3 THEN 0 ELSE -1 END
        """
        return write_sql(self._model(), dialect, columns)

    def _model(self) -> RuleModel:
        regions = [
            Region(fit._model().regions[0].conditions, zone)
            for fit, zone in ((self.rule_in, 1), (self.rule_out, 0))
            if fit.direction != "never"
        ]
        names = [] if self._name == "x" else [self._name]
        variables = self.rule_in._model().variables
        return RuleModel(variables, Regions([*regions, Region((), -1)]), names=names)

    def _zones(self, x: Data) -> Array:
        ruled_in, flagged = self.rule_in._flags(x), self.rule_out._flags(x)
        return np.where(ruled_in, 1, flagged.view(np.int8) - 1).astype(np.int8)

    def _clearing(self) -> ControlledFit:
        return self.rule_in if self.crossed else self.rule_out

    def __repr__(self) -> str:
        rules = (fit._rule(self._name) for fit in (self._clearing(), self.rule_in))
        return "GreyZone(out unless {}, in if {}, {} undecided)".format(*rules, self.counts[1])

    def __str__(self) -> str:
        names, total = ("Ruled out", "Undecided", "Ruled in"), self.rule_in.n
        rules = (
            f"unless {self._clearing()._rule(self._name)}",
            "between the two",
            f"if {self.rule_in._rule(self._name)}",
        )
        zones = zip(names, rules, self.counts, self.positives, strict=True)
        lines = {
            name: f"{rule}: {rows:,} rows ({rows / total:.1%}), of which {positives:,} positive"
            for name, rule, rows, positives in zones
        }
        if self.crossed:
            lines["Undecided"] = "none: the cuts cross, so one of them meets both targets"
        guarantee = self.rule_in.guarantee
        missed = rounded(_rest(self.rule_out.guarantee.target), up=True, digits=6)
        claim = (
            f"at most {missed} of positives are ruled out, and at most "
            f"{rounded(guarantee.target, up=True, digits=6)} of negatives are ruled in"
            f"{guarantee._class_note()}"
        )
        lines["Guarantee"] = f"On this sample, {claim}; nothing is promised for new data."
        if self.delta is not None:
            lines["Guarantee"] = (
                f"With probability at least {confidence(self.delta)}, {claim}, "
                f"{guarantee._assumptions(total, 'rows')}."
            )
        return two_columns(lines)

    def _check(self) -> None:
        metrics = self.rule_out.guarantee.metric, self.rule_in.guarantee.metric
        require(metrics == ("recall", "fpr"), "its guarantees are wrong")
        require(self.delta is None or 0 < self.delta < 1, "its delta is out of range")


def _rest(rate: float) -> float:
    """1 − rate as the caller would write it, where floats make 1 − 0.9 less than 0.1."""
    return float(1 - Decimal(repr(rate)))


def grey_zone(
    x: Data,
    y: Data,
    *,
    min_sensitivity: float,
    min_specificity: float,
    delta: float | None = 0.05,
    direction: Side | None = None,
    sample_weight: None = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> GreyZone:
    """One cut-off that safely rules out, and one that safely rules in.

    If they cross, the marker needs no grey zone, and the rule-in cut decides every row. The
    guarantees assume independent rows, and a marker that was not fitted to them.

    Parameters
    ----------
    x
        The marker.
    y
        The labels, of which there are two.
    min_sensitivity
        The least share of positives that must not be ruled out.
    min_specificity
        The least share of negatives that must not be ruled in.
    delta
        The chance that either target is missed; each gets half. With None, the targets are met on
        the sample only.
    direction
        ">=" if high values point to the positive class, and "<=" if low ones do. By default it is
        ">=", and a sample that clearly points the other way is refused.
    sample_weight
        Must be None, since a guarantee counts independent rows.
    pos_label
        The positive label, unless the labels are bool, {0, 1} or {-1, 1}.
    nan_policy
        "omit" drops the rows with a missing value.
    n_threads
        The most threads to use.

    Returns
    -------
    GreyZone
        The two fits, and the counts in the three zones.

    Raises
    ------
    NotCertifiable
        If a class has too few rows for its target. Also if no `direction` is given, and low values
        clearly mark the positive class.

    Examples
    --------
    >>> x, y = [1, 2, 3, 4, 5, 6], [0, 0, 1, 0, 1, 1]
    >>> grey_zone(x, y, min_sensitivity=1, min_specificity=1, delta=None).zones([2, 4, 6])
    array([-1,  0,  1], dtype=int8)
    """
    delta = read_optional_delta(delta)
    recall = _read_target("min_sensitivity", min_sensitivity, delta)
    specificity = _read_target("min_specificity", min_specificity, delta)
    side, half, fpr = (
        read_options(direction, sample_weight),
        delta and delta / 2,
        _rest(specificity),
    )
    level = "" if delta is None else f", with half of delta={delta!r},"
    targets = (
        RateTarget("positives", recall, half, f"min_sensitivity={recall!r}{level}"),
        RateTarget("negatives", fpr, half, f"min_specificity={specificity!r}{level}"),
    )
    sample = BinarySample(x, y, None, pos_label, nan_policy, n_threads)
    out, in_ = (rate_cut(sample, target, side) for target in targets)
    if direction is None:
        require_rising_sample(sample, [out, in_])
    return GreyZone(
        rule_out=controlled_fit(sample, out, "recall", recall, half),
        rule_in=controlled_fit(sample, in_, "fpr", fpr, half),
        delta=delta,
        _name=marker_name(sample),
    )


def _read_target(name: str, value: float, delta: float | None) -> float:
    if delta is None and read_number(name, value) == 1:
        return 1.0
    return read_probability(name, value)
