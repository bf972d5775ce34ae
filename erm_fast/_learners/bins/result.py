"""Fitted bins, with their rates and weights of evidence."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.column import Name
from erm_fast._learners.bins import wording
from erm_fast._learners.bins.evaluation import BinEvaluation
from erm_fast._learners.bins.evidence import in_order_of_rates, log_ratio, mean_log_loss
from erm_fast._learners.bins.lookup import Lookup
from erm_fast._learners.bins.reading import find, read_binned
from erm_fast._learners.bins.recount import recount
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Fit, Limits, Measure, sample_fields
from erm_fast._results.record import require
from erm_fast._results.rule_model import RuleModel
from erm_fast._results.sql import SqlColumns, write_sql
from erm_fast._utils.arguments import check_shared, read_probability
from erm_fast._utils.types import ORDERED, Array, Data, NanPolicy
from erm_fast._values.exact import show
from erm_fast._values.scales import load_scale
from erm_fast.bounds._bins import RateLimits, is_monte_carlo, rate_limits


class BinFit(Fit):
    """The bins of one column, from `fit_bins`.

    Each array has an entry a bin: first the ordinary bins, then one for each special code, and
    last one for missing values if the sample had any. With weights, counts are total weights.

    Attributes
    ----------
    cuts : array
        The first value of each ordinary bin after the first.
    counts, positives, negatives : array
        The rows in each bin, and those of each class.
    rates : array
        The share of positives; NaN in a bin without rows.
    woe : array
        ln(share of the negatives / share of the positives), so it is high where events are rare.
    iv : float
        The information value.
    labels : tuple of str
        What each bin holds, in words.
    levels : tuple of arrays, or None
        For text and categories, the levels in each ordinary bin.
    special : array
        The special codes.
    pvalue : float or None
        Of the gate's test that the ordinary values are independent of the labels. It is valid
        though the cuts were searched for, and conservative on large samples. For unordered
        categories it is a Monte Carlo p-value. None if there was no gate.
    empirical_risk : float
        The mean log loss. That loss is unbounded, so it has no certificate.
    name : str, int or None
        The column's name.

    Examples
    --------
    >>> fit = fit_bins([1, 2, 3, None] * 25, [0, 0, 1, 1] * 25)
    >>> fit.labels, fit.counts, fit.bins([2.5, 7, None])
    (('< 3', '>= 3', 'missing'), array([50, 25, 25]), array([0, 1, 2]))
    """

    cuts: Array
    negatives: Array
    positives: Array
    special: Array
    pvalue: float | None
    name: Name | None
    _levels: Array | None  #: in their declared order, or else in that of their rates
    _is_ordered: bool
    _zone: str | None
    _pair: Array | None = None  #: from `named_pair`
    _weights_are_counts: bool | None = None  #: None if they may be, or there are none
    _why_one_bin: str = ""
    _cuts_are_given: bool = False
    _woe_follows_rates: bool = False  #: not in a fit that version 0.2 saved

    @property
    def counts(self) -> Array:
        """The rows in each bin, or their total weight."""
        return self.negatives + self.positives

    @property
    def rates(self) -> Array:
        """The share of positives in each bin; NaN in one without rows."""
        with np.errstate(invalid="ignore"):
            return self.positives / self.counts

    @property
    def woe(self) -> Array:
        """The weight of evidence of each bin; 0 throughout if the sample has one class.

        Each bin is given one more row, at the sample's rate, which keeps a pure bin's finite.
        Among the ordinary bins, a higher rate always has a lower WoE.
        """
        negatives, positives = self._class_shares()
        woe = log_ratio(negatives, positives, self._row_share())
        if self._woe_follows_rates and len(self.cuts) and negatives.any():
            bins = slice(len(self.cuts) + 1)
            raw = log_ratio(negatives[bins], positives[bins])
            woe[bins] = in_order_of_rates(woe[bins], raw, self.rates[bins], self.counts[bins])
        return woe

    @property
    def iv(self) -> float:
        """The sum over the bins of (share of the negatives − share of the positives) × `woe`."""
        return float(self._iv_terms().sum())

    @property
    def levels(self) -> tuple[Array, ...] | None:
        """The levels in each ordinary bin; None for numbers and times."""
        return None if self._levels is None else tuple(np.split(self._levels, self._edges))

    @property
    def labels(self) -> tuple[str, ...]:
        """What each bin holds, in words. No value is rounded."""
        return self._labels

    def bins(self, x: Data) -> Any:
        """The index of each value's bin. Lazy for Dask input.

        It is −1 for a level that was never seen, and for a missing value if the sample had none.

        Parameters
        ----------
        x
            New values of the fitted column.
        """
        return points.apply(self._bins, x, np.dtype(np.intp))

    def transform(self, x: Data) -> Any:
        """The weight of evidence of each value; 0 for what was never seen. Lazy for Dask input.

        Parameters
        ----------
        x
            New values of the fitted column.
        """
        return points.apply(self._transform, x, np.dtype(np.float64))

    def predict_proba(self, x: Data) -> Any:
        """The rate of positives in each value's bin, of shape (n,). Lazy for Dask input.

        What was never seen gets the whole sample's rate. A pure bin gives exactly 0 or 1.

        Parameters
        ----------
        x
            New values of the fitted column.
        """
        return points.apply(self._predict_proba, x, np.dtype(np.float64))

    def evaluate(
        self,
        x: Data,
        y: Data = None,
        *,
        clusters: Data = None,
        sample_weight: Data = None,
        pos_label: Any = None,
        nan_policy: NanPolicy = "raise",
        n_threads: int | None = None,
    ) -> BinEvaluation:
        """Count other rows in these bins, to see whether the shares or the rates have moved.

        Parameters
        ----------
        x
            New values of the fitted column, in memory.
        y : optional
            Their labels.
        clusters : optional
            Labels rows that are not independent, such as one borrower's loans. A bin's limits are
            then on the mean of each cluster's rate in it, over the clusters that have a row there.
        sample_weight : optional
            A weight for each row.
        pos_label : optional
            The event's label, if `y` words it differently from the fitted sample.
        nan_policy : {"raise", "omit"}
            Under "omit", a row without a label or a cluster counts in the shares but not in the
            rates, and one without a weight is dropped.
        n_threads : int, optional
            At most this many threads.

        Returns
        -------
        BinEvaluation
            With `psi`, and `to_frame()` for each bin's share and rate beside the fitted ones.
        """
        check_shared(nan_policy, n_threads)
        for option, value in (("pos_label", pos_label), ("clusters", clusters)):
            if y is None and value is not None:
                raise ValueError(f"{option} has no effect without y.")
        size, counts, classes, by_cluster = recount(
            self._lookup,
            self._pair,
            x,
            y,
            clusters,
            sample_weight,
            pos_label,
            nan_policy,
            n_threads,
        )
        n_unseen = len(counts) - len(self.positives)
        zeros = np.zeros(n_unseen, self.positives.dtype)
        return BinEvaluation(
            **sample_fields(size),
            name=self.name,
            labels=(*self.labels, *["unseen"] * n_unseen),
            counts=counts,
            negatives=None if classes is None else classes[:, 0].copy(),
            positives=None if classes is None else classes[:, 1].copy(),
            fitted_counts=np.append(self.counts, zeros),
            _fitted_positives=np.append(self.positives, zeros),
            _fitted_row_share=self._row_share(),
            _event=self._event(),
            **by_cluster,
        )

    def to_frame(self, delta: float | None = 0.05) -> Any:
        """The scorecard's table.

        Parameters
        ----------
        delta : float or None
            With probability at least 1 − `delta`, every bin's true rate is within its limits,
            although the bins were chosen on these rows, by the search or by hand. That assumes
            independent rows from one distribution. None leaves the limits out.

        Returns
        -------
        pandas.DataFrame
            A row a bin: `bin`, `rows`, `share`, `events`, `rate`, `lower`, `upper`, `woe` and
            `iv`. With weights, `rows` and `events` are their totals. The limits are NaN for a
            bin that merges unordered categories, and for weights that were not declared counts.
        """
        return make_frame(
            {
                "bin": self.labels,
                "rows": self.counts,
                "share": self.counts / self._mass(),
                "events": self.positives,
                "rate": self.rates,
                **({} if delta is None else self._rate_limits(delta)._asdict()),
                "woe": self.woe,
                "iv": self._iv_terms(),
            }
        )

    def to_sql(self, dialect: str | None = None, *, columns: SqlColumns = None) -> str:
        """One SQL expression that equals `transform`. It needs the extra `[sql]`.

        NULL and NaN are missing values, and what was never seen gives 0.

        Parameters
        ----------
        dialect
            "duckdb", "postgres", "sqlite" or another that sqlglot knows. None is standard SQL.
        columns
            The column's name in the database, if the sample's had none or had another.

        Examples
        --------
        >>> fit = fit_bins([1, 2, 3, None] * 25, [0, 0, 1, 1] * 25)
        >>> print(fit.to_sql("sqlite", columns="x"))
        CASE WHEN `x` IS NULL THEN -3.93... WHEN `x` < 3 THEN 4.61... ELSE -3.93... END
        """
        return write_sql(self._woe_model(), dialect, columns)

    def _woe_model(self) -> RuleModel:
        model = self._lookup.model(np.append(self.woe, 0.0))
        return model._replace(names=[] if self.name is None else [self.name])

    def __repr__(self) -> str:
        count = len(self.cuts) + 1
        trend = wording.trend(self.rates[:count]) if self._is_ordered else ""
        note = self._why_one_bin
        if self._cuts_are_given:
            n_empty = count - np.count_nonzero(self.counts[:count])
            note = "given cuts" + f", {n_empty} empty" * bool(n_empty)
        parts = [f"{count} bin{'s' * (count > 1)}{trend}" + f" ({note})" * bool(note)]
        parts += [f"{len(self.special)} special"] * bool(len(self.special))
        parts += ["missing"] * self._has_missing()
        name = "" if self.name is None else f"{self.name!r}: "
        figures = [f"iv={self.iv:.3g}", *self._pvalue_text(), f"n={self.n}"]
        figures += ["weighted"] * (self._total_weight is not None)
        figures += [f"event={self._event()}"] * (self._pair is not None)
        return f"BinFit({name}{' + '.join(parts)}; {', '.join(figures)})"

    def _event(self) -> str:
        return "" if self._pair is None else show(self._pair[-1])

    def _pvalue_text(self) -> list[str]:
        if self.pvalue is None:
            return []
        tested = self.counts[: len(self.cuts) + 1].sum() if self._weights_are_counts else self.n
        kind = "Monte Carlo" if is_monte_carlo(self.pvalue, tested) else "bound, past Monte Carlo"
        return [f"pvalue={self.pvalue:.2g}" + f" ({kind})" * (not self._is_ordered)]

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        scale = load_scale(self._zone)
        if (levels := self.levels) is None:
            ordinary = wording.intervals(self.cuts, scale, has_special=len(self.special) > 0)
        else:
            ordinary = [wording.level_list(part, scale, self._is_ordered) for part in levels]
        special = [f"special: {wording.value(code, scale)}" for code in self.special]
        return (*ordinary, *special, *["missing"] * self._has_missing())

    @cached_property
    def _edges(self) -> Array:
        """The cuts, as places among the levels if there are any."""
        return self.cuts if self._levels is None else find(self.cuts, self._levels)

    @cached_property
    def _lookup(self) -> Lookup:
        has_ordinary = bool(len(self.cuts) or self.counts[0])
        return Lookup(
            self._edges, self._levels, self.special, self._zone, has_ordinary, self._has_missing()
        )

    def _has_missing(self) -> bool:
        return len(self.positives) > len(self.cuts) + 1 + len(self.special)

    def _base_rate(self) -> float:
        return float(self.positives.sum() / self.counts.sum())

    def _row_share(self) -> float:
        """The share of the sample that one row holds."""
        return 1 / (self.n if self._weights_are_counts is False else max(self._mass(), self.n))

    def _class_shares(self) -> tuple[Array, Array]:
        if not (self.negatives.any() and self.positives.any()):
            return np.zeros(len(self.positives)), np.zeros(len(self.positives))
        return self.negatives / self.negatives.sum(), self.positives / self.positives.sum()

    def _iv_terms(self) -> Array:
        negatives, positives = self._class_shares()
        return np.abs((negatives - positives) * self.woe)

    def _rate_limits(self, delta: float) -> RateLimits:
        delta = read_probability("delta", delta)
        if self._total_weight is not None and not self._weights_are_counts:
            return RateLimits(*np.full((2, len(self.positives)), np.nan))
        n, anywhere = int(self._mass()), self._cuts_are_given
        limits = rate_limits(self.positives, self.counts, n, delta, cut_anywhere=anywhere)
        if not self._is_ordered:
            merged = [i for i, part in enumerate(self.levels or ()) if len(part) > 1]
            limits.lower[merged] = limits.upper[merged] = np.nan
        return limits

    def _transform(self, x: Data) -> Array:
        return np.append(self.woe, 0.0)[self._bins(x)]

    def _predict_proba(self, x: Data) -> Array:
        rates = np.append(self.rates, np.nan)
        return np.where(np.isnan(rates), self._base_rate(), rates)[self._bins(x)]

    def _bins(self, x: Data) -> Array:
        return self._lookup.bins(read_binned(x))

    def _measure(self) -> Measure:
        return Measure("log_loss", None)

    def _methods(self) -> tuple[str, ...]:
        return ("none",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        raise NotCertifiable(
            "The log loss is unbounded, so no sample limits its mean. to_frame() gives limits on "
            "the rate in each bin."
        )

    def _check(self) -> None:
        super()._check()
        classes, extra = (self.negatives, self.positives), len(self.special)
        n_bins, n_ordinary = len(self.positives), len(self.cuts) + 1
        require(len(self.negatives) == n_bins, "it is ragged")
        require(n_bins - n_ordinary - extra in (0, 1), "its cuts and its bins disagree")
        kind = "i8" if self._total_weight is None else "f8"
        require(all(c.dtype.str[1:] == kind and c.min() >= 0 for c in classes), "a count is wrong")
        require(math.isclose(self.counts.sum(), self._mass()), "its counts do not add up")
        risk = mean_log_loss(*classes)
        require(math.isclose(risk, self.empirical_risk), "its counts and risk disagree")
        require(self.pvalue is None or 0 < self.pvalue <= 1, "its p-value is out of range")
        require(self._whole_weights or not self._weights_are_counts, "its weights are not counts")
        require(self._pair is None or len(self._pair) in (1, 2), "its labels are wrong")
        require(len(np.unique(self.special)) == extra, "a special code is repeated")
        if (levels := self._levels) is None:
            require(self._is_ordered and self.cuts.dtype.kind in ORDERED, "its cuts have no order")
        else:
            require(len(np.unique(levels)) == len(levels), "a level is repeated")
            require(all(0 < edge < len(levels) for edge in self._edges), "a cut is no level")
        require(all(a < b for a, b in pairwise(self._edges)), "its cuts are unsorted")
