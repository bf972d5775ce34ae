"""The best of many hypotheses on one validation set."""

import math
from typing import Any

import numpy as np

from erm_fast._inputs.containers import Name, read_column, require_complete
from erm_fast._learners.finite_class import BOUNDED_METHODS, error_variance, finite_limits
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Fit, Limits, Measure, sample_fields
from erm_fast._results.record import require
from erm_fast._risk.losses import Loss, sign_error, zero_one
from erm_fast._risk.scoring import LossFunction, read_loss, score
from erm_fast._utils.arguments import read_loss_range, read_probability
from erm_fast._utils.types import TIE, Array, Data, NanPolicy
from erm_fast.bounds._binomial import bentkus_limit, clopper_pearson, complement


class SelectionFit(Fit):
    """The first best of K hypotheses: its `index`, its `name` in a dataframe, and all `risks`.

    `errors` is None unless the loss is 0-1. The fit holds no rule, so it has no `predict`.

    >>> fit = select_best([0, 1, 1], [[0, 0, 0], [0, 1, 1]])
    >>> fit.index, fit.errors, fit.contenders()
    (1, 0, array([0, 1]))
    """

    index: int
    name: Name | None
    risks: Array
    errors: int | float | None
    _loss: str
    _loss_range: tuple[float, ...]
    _prior: Array | None
    _variance: float

    def contenders(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> Array:
        """Indices that include the truly best hypothesis with probability at least 1 − `delta`."""
        log_inv_deltas = (
            self._log_sizes() + math.log(2) - math.log(read_probability("delta", delta))
        )
        n, (low, high) = self._observations(weights_are_counts), self._range()
        # A hypothesis with no prior mass gets no share of δ, so nothing rules it out.
        judged = np.isfinite(log_inv_deltas)
        pairs = np.array([(self.risks[judged] - low) / (high - low), log_inv_deltas[judged]])
        (rates, log_inv_deltas), inverse = np.unique(pairs, axis=1, return_inverse=True)

        def upper(rates: Array) -> Array:
            if self.errors is None:
                return bentkus_limit(rates, n, log_inv_deltas)
            return clopper_pearson(np.rint(rates * n), n, log_inv_deltas)

        kept = ~judged
        kept[judged] = (complement(upper(1 - rates)) <= upper(rates).min())[inverse.ravel()]
        return np.flatnonzero(kept)

    def __repr__(self) -> str:
        best = self.index if self.name is None else self.name
        return (
            f"SelectionFit({best!r} of {len(self.risks)}, "
            f"empirical_risk={self.empirical_risk:.6g}, n={self.n})"
        )

    def _log_sizes(self) -> Array:
        if self._prior is None:
            return np.full(len(self.risks), math.log(len(self.risks)))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(max(self._prior.sum(), 1)) - np.log(self._prior))

    def _range(self) -> tuple[float, float]:
        if not self._loss_range:
            raise NotCertifiable(
                f"The {self._loss} loss has no known bound, so no sample limits its mean. "
                "Pass loss_range=(low, high) to select_best, clipping the loss if need be."
            )
        return read_loss_range(self._loss_range)

    def _subject(self) -> str:
        return f"mean {self._loss} loss" if self.errors is None else "error rate"

    def _measure(self) -> Measure:
        objective = self._loss if self.errors is None else "error"
        return Measure(objective, self._range() if self._loss_range else None)

    def _methods(self) -> tuple[str, ...]:
        exact = () if self.errors is None else ("binomial",)
        return *exact, *BOUNDED_METHODS, "bernstein"

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        risk, log_size = self.empirical_risk, float(self._log_sizes()[self.index])
        variance = self._variance * n / max(n - 1, 1)
        if self.errors is not None:
            variance = error_variance(risk, n)
        return finite_limits(method, risk, n, delta, log_size, self._range(), variance)

    def _check(self) -> None:
        super()._check()
        risks = self.risks
        require(risks.dtype == np.float64 and 0 <= self.index < len(risks), "its index is wrong")
        require(risks[self.index] == self.empirical_risk, "its risks disagree")
        require(self._variance >= 0, "its variance is negative")
        if self._loss_range:
            low, high = self._range()
            require(low <= risks.min() and risks.max() <= high, "its risks are out of range")
        if self.errors is not None:
            require(self._loss_range == (0, 1), "its loss range is wrong")
            self._check_errors(self.errors)
        if self._prior is not None:
            _read_prior(self._prior, len(risks))


def _read_prior(prior: Data, size: int) -> Array:
    masses = require_complete(read_column(prior, "prior"), "prior")
    if masses.dtype.kind not in "iuf" or len(masses) != size:
        raise ValueError(f"prior must hold one number for each of the {size} hypotheses.")
    # A prior normalised in its own dtype may miss 1 by rounding; it is scaled back when used.
    slack = 1e-9 if masses.dtype.kind != "f" else max(1e-9, 4 * float(np.finfo(masses.dtype).eps))
    masses = masses.astype(np.float64)
    if masses.min() < 0 or masses.max() > 1 or not 0 < (total := masses.sum()) <= 1 + slack:
        raise ValueError("prior must hold masses of at least 0, with a sum above 0 and at most 1.")
    return masses / total if total > 1 + 1e-9 else masses


def select_best(
    y: Data,
    predictions: Data,
    *,
    loss: LossFunction | str | None = None,
    loss_range: tuple[float, float] | None = None,
    prior: Data = None,
    sample_weight: Data = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> SelectionFit:
    """The hypothesis of least mean loss, among K that were fixed before the sample was seen.

    `predictions` is (K, n), or a dataframe with a column per hypothesis. The loss is 0-1, on
    predicted labels, unless `loss` is a function of (y, h) or a built-in loss's name; a certificate
    then needs its `loss_range`. `prior`, masses fixed in advance with a sum of at most 1, shares δ
    out unevenly. It never changes the choice.

    >>> select_best([0, 1, 1], [[0, 0, 0], [0, 1, 1]])
    SelectionFit(1 of 2, empirical_risk=0, n=3)
    """
    loss = zero_one if loss is None else read_loss(loss)
    counts = loss in (zero_one, sign_error)
    bounds: Any = None if loss_range is None else read_loss_range(loss_range)
    if counts and bounds not in (None, (0, 1)):
        raise ValueError("loss_range has no effect on a 0-1 loss. Pass loss= too, or leave it out.")
    shared = sample_weight, nan_policy, n_threads
    totals, squares, size, names, _ = score(
        y, predictions, "predictions", loss, None if counts else bounds, *shared
    )
    least = float(totals.min())
    if not math.isfinite(least):
        raise ValueError(
            f"The least total loss is {least}, so no hypothesis is best. Clip the loss."
        )
    tolerance = 0 if counts and sample_weight is None else TIE
    index = int((totals <= least + abs(least) * tolerance).argmax())
    bounds = (0.0, 1.0) if counts else bounds
    risks = totals / size.mass if bounds is None else np.clip(totals / size.mass, *bounds)
    variance = 0.0
    if squares is not None:
        width = bounds[1] - bounds[0]
        spread = squares[index] / size.mass - ((risks[index] - bounds[0]) / width) ** 2
        variance = max(float(spread), 0.0) * width * width
    errors = (int if sample_weight is None else float)(totals[index]) if counts else None
    return SelectionFit(
        **sample_fields(size),
        empirical_risk=float(risks[index]),
        index=index,
        name=names[index] if names else None,
        risks=risks,
        errors=errors,
        _loss=loss.name if isinstance(loss, Loss) else getattr(loss, "__name__", "custom"),
        _loss_range=bounds or (),
        _prior=None if prior is None else _read_prior(prior, len(risks)),
        _variance=variance,
    )._remember_loss(loss)
