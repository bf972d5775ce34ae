"""What all fits of a single cut share: the rule, its confusion counts and its certificate."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from . import _predicting
from ._certificate import NotCertifiable
from ._fit import Fit, Limits, check_labels, sample_fields
from ._gate.containers import ORDERED
from ._gate.exact import on_side, show
from ._gate.labels import label_rows
from ._gate.rows import Extent
from ._kernels import from_keys
from ._objectives import Cost, FBeta, Named, describe, risk_of
from ._record import require
from ._search.spans import Confusion, Spans, Verdict
from ._summary import summarise
from ._types import Array, Data
from .bounds._lines import ladder_lower, ladder_upper
from .bounds._thresholds import balanced_width, cost_limit, fbeta_limit


@dataclass(frozen=True, eq=False, repr=False, init=False)
class ThresholdFit(Fit):
    """The rule "positive when x `direction` `threshold`", or a constant rule.

    `direction` is ">=", "<=", "always" or "never". `threshold` is the observed value nearest the
    cut on the positive side, and `neighbor` the one on the other side; both are None for a
    constant rule. `tp`, `fp`, `fn` and `tn` are counts, or total weights under `sample_weight`.

    >>> import erm_fast
    >>> fit = erm_fast.fit_threshold([1.0, 2.0, 3.0, 4.0], [0, 0, 1, 1])
    >>> float(fit.threshold), float(fit.neighbor), fit.recall
    (3.0, 2.0, 1.0)
    >>> fit.predict([2.5, 3.5])
    array([0, 1])
    """

    direction: Literal[">=", "<=", "always", "never"]
    threshold: Any
    neighbor: Any
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float
    objective: Named
    _labels: Array
    _dtype: str

    @property
    def errors(self) -> int | float:
        """The misclassified rows, or their total weight."""
        return self.fp + self.fn

    @property
    def recall(self) -> float:
        """Sensitivity: the share of positives that are flagged. NaN without positives."""
        return _share(self.tp, self.fn)

    @property
    def specificity(self) -> float:
        """The share of negatives that are not flagged. NaN without negatives."""
        return _share(self.tn, self.fp)

    @property
    def precision(self) -> float:
        """The share of flagged rows that are positive. NaN when none is flagged."""
        return _share(self.tp, self.fp)

    def predict(self, x: Data) -> Any:
        """The label of each value, in the sample's own labels. Lazy for Dask input."""
        return _predicting.apply(self._predict, x, self._labels.dtype)

    def summary(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> str:
        """The rule, its counts and rates, and its certificate, as text for a report."""
        return summarise(self, delta, weights_are_counts)

    def _predict(self, x: Data) -> Array:
        return self._label(_predicting.read_points(x, np.zeros(0, self._dtype)))

    def _label(self, values: Array) -> Array:
        if self.threshold is None:
            flagged = np.full(len(values), self.direction == "always")
        else:
            flagged = on_side(values, self.direction, self.threshold)
        return label_rows(flagged, self._labels)

    def _variable(self) -> str:
        return "x"

    def _rule(self) -> str:
        if self.threshold is None:
            return self.direction
        return f"{self._variable()} {self.direction} {show(self.threshold)}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._rule()}, errors={self.errors:.12g}, n={self.n})"

    def _features(self) -> int:
        """How many columns were searched."""
        return 1

    def _subject(self) -> str:
        return describe(self.objective)

    def _measure(self) -> tuple[object, tuple[float, float] | None]:
        cost = self.objective
        return cost, (0.0, max(cost.fp, cost.fn) if isinstance(cost, Cost) else 1.0)

    def _methods(self) -> tuple[str, ...]:
        return ("balanced",) if self.objective == "balanced" else ("ladder",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        objective, budget = self.objective, math.log(self._features()) - math.log(delta)
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        if objective == "error":
            return Limits(
                ladder_lower(fp + fn, n, budget), ladder_upper(fp + fn, n, budget), method
            )
        if objective == "balanced":
            risk, width = self.empirical_risk, balanced_width(fp + tn, tp + fn, budget)
            return Limits(max(risk - width, 0), min(risk + width, 1), method)
        if isinstance(objective, Cost):
            return Limits(0, cost_limit(fp, fn, n, budget, objective.fp, objective.fn), method)
        if isinstance(objective, FBeta):
            return Limits(0, 1 - fbeta_limit(tp, fp, fn, n, budget, objective.beta), method)
        raise NotCertifiable(
            "A callable objective has no certificate, since nothing is known of its range. Use a "
            "built-in objective, or bound the rule's errors with bounds.threshold_upper."
        )

    def _check(self) -> None:
        super()._check()
        check_labels(self._labels)
        dtype, cells = np.dtype(self._dtype), (self.tp, self.fp, self.fn, self.tn)
        require(dtype.kind in ORDERED, "its values have no order")
        constant = self.direction in ("always", "never")
        require(constant == (self.threshold is None), "its direction and threshold disagree")
        for value in (self.threshold, self.neighbor):
            is_scalar = isinstance(value, np.generic) and value.dtype == dtype
            require(value is None or is_scalar, "its threshold is of the wrong type")
        require(min(cells) >= 0 and math.isclose(sum(cells), self._mass()), "its counts are wrong")
        require(not self._whole_weights or all(c == int(c) for c in cells), "a count is not whole")
        if self.objective != "custom":
            risk = risk_of(self.objective, *cells)
            require(math.isclose(risk, self.empirical_risk), "its counts and risk disagree")


def _share(part: float, rest: float) -> float:
    return part / (part + rest) if part + rest else math.nan


def count_fields(
    confusion: Confusion, extent: Extent, labels: Array, objective: Named, loss: float = 0.0
) -> dict[str, Any]:
    """The fields that describe a rule's record on the sample. `loss` is a custom objective's."""
    tp, fp, fn, tn = confusion if extent.total_weight is not None else map(int, confusion)
    return {
        **sample_fields(extent),
        "empirical_risk": loss if objective == "custom" else risk_of(objective, tp, fp, fn, tn),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "objective": objective,
        "_labels": labels,
    }


def rule_fields(
    direction: str, threshold: Any, neighbor: Any, dtype: np.dtype[Any]
) -> dict[str, Any]:
    return {
        "direction": direction,
        "threshold": threshold,
        "neighbor": neighbor,
        "_dtype": dtype.str[1:],
    }


def rule_at(
    spans: Spans, verdict: Verdict, dtype: np.dtype[Any], midpoint: bool = False
) -> dict[str, Any]:
    """The fields of the rule that a final verdict names."""
    cut, upward = verdict.cut, verdict.upward
    if cut == 0 or cut == len(spans.low):
        return rule_fields("always" if (cut == 0) != upward else "never", None, None, dtype)
    return rule_between(spans.low[cut - 1 : cut + 1], upward, dtype, midpoint)


def rule_between(keys: Array, upward: bool, dtype: np.dtype[Any], midpoint: bool) -> dict[str, Any]:
    """The fields of the rule that cuts between two keys."""
    pair = from_keys(keys, dtype)
    threshold, neighbor = (pair[0], pair[1]) if upward else (pair[1], pair[0])
    if midpoint:
        threshold = _halfway(threshold, neighbor)
    return rule_fields("<=" if upward else ">=", threshold, neighbor, dtype)


def _halfway(threshold: Any, neighbor: Any) -> Any:
    """The value nearest the middle that still puts `neighbor` on the other side."""
    dtype = threshold.dtype
    if dtype.kind == "f":
        if np.isinf(threshold) or np.isinf(neighbor):
            return threshold
        with np.errstate(under="ignore"):
            middle = dtype.type(float((Fraction(float(threshold)) + Fraction(float(neighbor))) / 2))
        return threshold if middle == neighbor else middle + dtype.type(0)
    whole = np.dtype(np.int64) if dtype.kind in "Mm" else dtype
    near, far = np.array([threshold, neighbor]).view(whole).tolist()
    half = abs(far - near) // 2
    return np.array([near + half if far > near else near - half], whole).view(dtype)[0]
