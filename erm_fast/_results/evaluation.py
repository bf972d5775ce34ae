"""How a rule that was fixed beforehand does on a sample."""

import math
from typing import Any

import numpy as np

from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.rows import SampleSize
from erm_fast._results.certificate import (
    Certificate,
    NotCertifiable,
    over_clusters,
    sampling,
)
from erm_fast._results.fit import Sampled, sample_fields
from erm_fast._results.interval import Interval, as_intervals, read_prevalence
from erm_fast._results.rates import Rates
from erm_fast._results.record import require
from erm_fast._results.text import MEASURES, count_lines, limits_note, two_columns
from erm_fast._risk.histogram import histogram_of_means, is_histogram
from erm_fast._utils.arguments import (
    check_choice,
    check_flag,
    read_optional_delta,
    read_probability,
)
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array
from erm_fast._values.exact import show
from erm_fast.bounds._betting import Histogram, betting_limit
from erm_fast.bounds._binomial import clopper_pearson
from erm_fast.bounds._rates import fixed_rule_limits, rate_estimates

_COLUMNS = "measure", "estimate", "lower", "upper", "basis"
_COUNTS = "True positives", "False positives", "False negatives", "True negatives"
_NO_INTERVALS = (
    "Exact limits on the rates hold only for independent rows, and these come in clusters. "
    "report(x, y, threshold=, clusters=) gives approximate ones for a cut-off."
)


class Evaluation(Sampled, Rates):
    """The counts of a fixed rule on new rows. Its limits assume that they did not shape the rule.

    Attributes
    ----------
    tp, fp, fn, tn
        The true and false positives, and the false and true negatives; with weights, their totals.
    n, n_dropped
        The rows that were used, and those left out for a missing value.
    n_clusters
        With `clusters`, how many have a row in use; otherwise None. The counts and rates are still
        of rows, but `empirical_risk` and the certificate count each cluster once.

    Examples
    --------
    >>> result = evaluate([1, 2, 3, 4], [0, 1, 0, 1], threshold=2)
    >>> result, result.sensitivity
    (Evaluation(x >= 2, errors=1, n=4), 1.0)
    """

    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float
    _rule: str
    n_clusters: int | None = None
    #: The `Histogram` of the clusters' error rates.
    _loss_values: Array | None = None
    _loss_masses: Array | None = None
    _positive: str = ""  #: the positive label as it prints, unless that is 1 or True

    @property
    def empirical_risk(self) -> float:
        """The error rate on these rows; with `clusters`, the mean of each cluster's."""
        if self.n_clusters:
            values, masses = self._histogram()
            return min(math.fsum(values * masses) / self.n_clusters, 1.0)
        return self.errors / sum(self._counts())

    def intervals(
        self,
        delta: float = 0.05,
        *,
        prevalence: float | None = None,
        weights_are_counts: bool = False,
    ) -> dict[str, Interval]:
        """Guaranteed limits on the rule's true rates. Each holds by itself.

        A rate gets its exact two-sided Clopper–Pearson interval. A measure that combines the two
        classes gets the worst ends of two such intervals, widened so that they hold together.

        Parameters
        ----------
        delta
            The chance that any given interval misses.
        prevalence
            The share of positives where the rule will be used, if this sample's is not it.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.

        Returns
        -------
        dict[str, Interval]
            The keys are "sensitivity", "specificity", "youden", "lr_positive", "lr_negative",
            "ppv", "npv" and "flag_rate".

        Raises
        ------
        NotCertifiable
            With `clusters`, since these limits hold only for independent rows.
        """
        log_inv_delta = -math.log(read_probability("delta", delta))
        if self.n_clusters:
            raise NotCertifiable(_NO_INTERVALS)
        self._observations(weights_are_counts)
        spans = fixed_rule_limits(self._counts(), log_inv_delta, read_prevalence(prevalence))
        return as_intervals(spans)

    def certificate(
        self, delta: float = 0.05, *, method: str = "auto", weights_are_counts: bool = False
    ) -> Certificate:
        """A one-sided upper limit on the rule's true error rate.

        With `clusters`, it is on the mean over clusters of each cluster's error rate.

        Parameters
        ----------
        delta
            The chance that the limit fails.
        method
            "binomial", which is exact, or "betting". "auto" is the first for independent rows.
            Clusters allow only the second.
        weights_are_counts
            Declares that a weight of k stood for k independent rows, or k rows of its cluster.
        """
        methods = ("betting",) if self.n_clusters else ("binomial", "betting")
        check_choice("method", method, ("auto", *methods))
        method = methods[0] if method == "auto" else method
        delta, rows = read_probability("delta", delta), self._observations(weights_are_counts)
        n = self.n_clusters or rows
        if method == "betting":
            upper = betting_limit(self._histogram(), n, -math.log(delta))
        else:
            upper = clopper_pearson(self.errors, n, -math.log(delta))
        return Certificate(
            lower=0.0,
            upper=float(upper),
            delta=delta,
            method=method,
            n=n,
            empirical_risk=self.empirical_risk,
            _subject=over_clusters("error rate") if self.n_clusters else "error rate",
            _assumptions=sampling(
                n,
                self.n_dropped,
                "the scores were not fitted to them",
                "those rows played no part in choosing it",
                kind="clusters" if self.n_clusters else "rows",
            ),
        )

    def to_frame(
        self,
        delta: float | None = 0.05,
        *,
        prevalence: float | None = None,
        weights_are_counts: bool = False,
    ) -> Any:
        """The rates, the certificate and the four counts, as a pandas dataframe.

        Parameters
        ----------
        delta
            The chance that any given row's limits fail. None leaves them out.
        prevalence
            As for `intervals`.
        weights_are_counts
            Declares that a weight of k stood for k independent rows, or k rows of its cluster.

        Returns
        -------
        pandas.DataFrame
            `measure`, `estimate`, `lower`, `upper` and `basis`, which is "guaranteed", "estimated"
            or "counted". Limits that would not hold are NaN: all under other weights, and with
            `clusters` all but the certificate's.

        Examples
        --------
        >>> frame = evaluate([1, 2, 3, 4], [0, 1, 0, 1], threshold=2).to_frame()
        >>> frame.head(2).round(3)
               measure  estimate  lower  upper       basis
        0  Sensitivity       1.0  0.158  1.000  guaranteed
        1  Specificity       0.5  0.013  0.987  guaranteed
        """
        check_flag("weights_are_counts", weights_are_counts)
        delta, stated = read_optional_delta(delta, weights_are_counts), read_prevalence(prevalence)
        error = "Mean error rate of a cluster" if self.n_clusters else "Error rate"
        estimates = {MEASURES[k]: v for k, v in rate_estimates(self._counts(), stated).items()}
        limits: dict[str, Interval | Certificate] = {}
        if delta is not None and (weights_are_counts or self._total_weight is None):
            options: dict[str, Any] = {"weights_are_counts": weights_are_counts}
            limits[error] = self.certificate(delta, **options)
            if not self.n_clusters:
                intervals = self.intervals(delta, prevalence=stated, **options)
                limits |= {MEASURES[name]: interval for name, interval in intervals.items()}
        rows = [
            (name, estimate, span.lower, span.upper, "guaranteed")
            if (span := limits.get(name))
            else (name, estimate, math.nan, math.nan, "estimated")
            for name, estimate in (estimates | {error: self.empirical_risk}).items()
        ]
        counts = zip(_COUNTS, self._counts(), strict=True)
        rows += [(name, count, math.nan, math.nan, "counted") for name, count in counts]
        return make_frame(dict(zip(_COLUMNS, map(list, zip(*rows, strict=True)), strict=True)))

    def summary(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> str:
        """The rule, its counts, its rates with their limits, and its certificate, as text.

        Parameters
        ----------
        delta
            The chance that any given limit fails.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        try:
            certificate = str(self.certificate(delta, weights_are_counts=weights_are_counts))
            limits = (
                {}
                if self.n_clusters
                else self.intervals(delta, weights_are_counts=weights_are_counts)
            )
        except NotCertifiable as reason:
            certificate, limits = f"None. {reason}", {}
        lines = {
            "Rule": f"{self._rule}, fixed beforehand",
            "Positive class": self._positive or None,
            **count_lines(self._size(), self._counts(), limits),
            "Clusters": f"{self.n_clusters:,}. {_NO_INTERVALS}" if self.n_clusters else None,
            "Certificate": certificate,
            "Note": limits_note(delta if limits else None, "this sample's prevalence"),
        }
        return two_columns(lines)

    def __repr__(self) -> str:
        clusters = f" in {self.n_clusters} clusters" if self.n_clusters else ""
        return f"Evaluation({self._rule}, errors={self.errors:.12g}, n={self.n}{clusters})"

    def _histogram(self) -> Histogram:
        if self._loss_values is None or self._loss_masses is None:
            return Histogram(np.array([0.0, 1.0]), np.array([self.tp + self.tn, self.errors]))
        return Histogram(self._loss_values, self._loss_masses)

    def _check(self) -> None:
        super()._check()
        self._check_counts(self._counts())
        count, values, masses = self.n_clusters, self._loss_values, self._loss_masses
        if count is None:
            require(values is masses is None, "it has the losses of clusters, but no clusters")
        else:
            require(
                0 < count <= self.n and is_histogram(values, masses, count),
                "its clusters are wrong",
            )


def evaluation(
    rule: str,
    counts: Confusion,
    size: SampleSize,
    cluster_rates: Array | None = None,
    *,
    positive: Any = 1,
) -> Evaluation:
    """`positive` is y's label for that class."""
    tp, fp, fn, tn = map(int if size.total_weight is None else float, counts)
    label = show(positive)
    fields: dict[str, Any] = {"_positive": "" if label in ("1", "1.0", "True") else label}
    if cluster_rates is not None:
        values, masses = histogram_of_means(cluster_rates)
        fields |= {"n_clusters": len(cluster_rates), "_loss_values": values, "_loss_masses": masses}
    return Evaluation(**sample_fields(size), tp=tp, fp=fp, fn=fn, tn=tn, _rule=rule, **fields)


def rates_by_cluster(numbers: Array, wrong: Array, weights: Array | None) -> Array:
    """Each cluster's error rate, given the rows in use."""
    errors = np.bincount(numbers, wrong if weights is None else wrong * weights)
    return np.asarray(errors / np.bincount(numbers, weights))
