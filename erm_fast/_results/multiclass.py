"""How a rule of three or more classes does on rows that played no part in choosing it."""

import math
from typing import Any

import numpy as np

from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.rows import SampleSize
from erm_fast._results.certificate import Certificate, NotCertifiable
from erm_fast._results.evaluation import Evaluation, evaluation, rates_by_cluster
from erm_fast._results.interval import Interval
from erm_fast._results.record import Record, require
from erm_fast._results.text import MEASURES, limits_note, limits_text, rate_text, two_columns
from erm_fast._utils.arguments import check_flag, read_optional_delta, read_probability
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array
from erm_fast._values.exact import show
from erm_fast.bounds._rates import exact_span

_COLUMNS = "measure", "estimate", "lower", "upper", "basis"
_NO_INTERVALS = (
    "Exact limits on a class's rates hold only for independent rows, and these come in clusters."
)


class MulticlassEvaluation(Record):
    """The counts of a fixed rule of three or more classes, on rows that did not shape it.

    Attributes
    ----------
    classes
        The rule's labels and any others in y, in sorted order.

    Examples
    --------
    >>> from erm_fast import fit_tree
    >>> result = fit_tree([[1], [2], [3]], list("abc")).evaluate([[1], [3], [3]], list("abc"))
    >>> result, result.confusion.tolist()
    (MulticlassEvaluation(3 classes, errors=1, n=3), [[1, 0, 0], [0, 0, 1], [0, 0, 1]])
    """

    classes: Array
    _confusion: Array  #: row by row
    #: Its true positives are the rows that are right, and its false negatives the others.
    _overall: Evaluation

    @property
    def confusion(self) -> Array:
        """The counts or weights, with a row for each true class and a column for each predicted."""
        return self._confusion.reshape(len(self.classes), -1)

    @property
    def errors(self) -> int | float:
        """The misclassified rows, or their total weight."""
        return self._overall.errors

    @property
    def empirical_risk(self) -> float:
        """The error rate on these rows; with `clusters`, the mean of each cluster's."""
        return self._overall.empirical_risk

    @property
    def n(self) -> int:
        """The rows that were used."""
        return self._overall.n

    @property
    def n_dropped(self) -> int:
        """The rows that were left out for a missing value."""
        return self._overall.n_dropped

    @property
    def n_clusters(self) -> int | None:
        """With `clusters`, how many have a row in use; otherwise None."""
        return self._overall.n_clusters

    def certificate(
        self, delta: float = 0.05, *, method: str = "auto", weights_are_counts: bool = False
    ) -> Certificate:
        """A one-sided upper limit on the rule's true error rate, as an `Evaluation` gives it.

        Parameters
        ----------
        delta
            The chance that the limit fails.
        method
            "binomial", which is exact, or "betting", which clusters need. "auto" chooses.
        weights_are_counts
            Declares that a weight of k stood for k independent rows, or k rows of its cluster.
        """
        overall = self._overall
        return overall.certificate(delta, method=method, weights_are_counts=weights_are_counts)

    def intervals(
        self, delta: float = 0.05, *, weights_are_counts: bool = False
    ) -> list[dict[str, Interval]]:
        """Exact two-sided Clopper–Pearson limits on each class's rates. Each holds by itself.

        Parameters
        ----------
        delta
            The chance that any given interval misses.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.

        Returns
        -------
        list of dict
            For each of `classes`, its "sensitivity" (recall) and its "ppv" (precision).

        Raises
        ------
        NotCertifiable
            With `clusters`, since these limits hold only for independent rows.
        """
        log_inv_delta = -math.log(read_probability("delta", delta))
        if self.n_clusters:
            raise NotCertifiable(_NO_INTERVALS)
        self._overall._observations(weights_are_counts)
        found: list[dict[str, Interval]] = [{} for _ in self.classes]
        for (k, measure), rows in self._rates().items():
            estimate, lower, upper = map(float, exact_span(*rows, log_inv_delta))
            found[k][measure] = Interval(estimate, lower, upper)
        return found

    def to_frame(self, delta: float | None = 0.05, *, weights_are_counts: bool = False) -> Any:
        """The error rate and each class's rates, as a pandas dataframe.

        Parameters
        ----------
        delta
            The chance that any given row's limits fail. None leaves them out.
        weights_are_counts
            Declares that a weight of k stood for k independent rows, or k rows of its cluster.

        Returns
        -------
        pandas.DataFrame
            `measure`, `estimate`, `lower`, `upper` and `basis`, which is "guaranteed" or
            "estimated". Limits that would not hold are NaN, as for an `Evaluation`.
        """
        check_flag("weights_are_counts", weights_are_counts)
        delta, certificate = read_optional_delta(delta, weights_are_counts), None
        limits: list[dict[str, Interval]] = []
        if delta is not None and (weights_are_counts or self._overall._total_weight is None):
            certificate, limits = self._limits(delta, weights_are_counts)
        error = "Mean error rate of a cluster" if self.n_clusters else "Error rate"
        rows = [_row(error, self.empirical_risk, certificate)]
        for (k, measure), (hits, misses) in self._rates().items():
            name = f"{MEASURES[measure]} for {show(self.classes[k])}"
            estimate = hits / (hits + misses) if hits or misses else math.nan
            rows.append(_row(name, estimate, limits[k][measure] if limits else None))
        return make_frame(dict(zip(_COLUMNS, map(list, zip(*rows, strict=True)), strict=True)))

    def summary(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> str:
        """The errors, each class's rates with their limits, and the certificate, as text.

        Parameters
        ----------
        delta
            The chance that any given limit fails.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        try:
            certificate, limits = self._limits(delta, weights_are_counts)
            claim = str(certificate)
        except NotCertifiable as reason:
            claim, limits = f"None. {reason}", []
        total = self._overall._total_weight
        weight = "" if total is None else f" (total weight {total:,.12g})"
        lines: dict[str, str | None] = {
            "Rule": f"{self._overall._rule}, fixed beforehand",
            "Rows": f"{self.n:,} used{weight}, {self.n_dropped:,} dropped for missing values",
            "Errors": rate_text(self.errors, self._overall.tp),
        }
        for (k, measure), rows in self._rates().items():
            text = rate_text(*rows)
            if limits and any(rows):
                text += f", limits {limits_text(measure, limits[k][measure])}"
            lines[f"{MEASURES[measure]} for {show(self.classes[k])}"] = text
        lines["Clusters"] = f"{self.n_clusters:,}. {_NO_INTERVALS}" if self.n_clusters else None
        lines["Certificate"] = claim
        lines["Note"] = limits_note(delta if limits else None, "this mix of classes")
        return two_columns(lines)

    def __repr__(self) -> str:
        clusters = f" in {self.n_clusters} clusters" if self.n_clusters else ""
        figures = f"errors={self.errors:.12g}, n={self.n}{clusters}"
        return f"MulticlassEvaluation({len(self.classes)} classes, {figures})"

    def _limits(
        self, delta: float, are_counts: bool
    ) -> tuple[Certificate, list[dict[str, Interval]]]:
        limits = [] if self.n_clusters else self.intervals(delta, weights_are_counts=are_counts)
        return self.certificate(delta, weights_are_counts=are_counts), limits

    def _rates(self) -> dict[tuple[int, str], tuple[float, float]]:
        """The hits and the misses, by class and measure."""
        hits, wrong = self.confusion.diagonal().tolist(), _off_diagonal(self.confusion)
        misses = {"sensitivity": wrong.sum(axis=1).tolist(), "ppv": wrong.sum(axis=0).tolist()}
        return {(k, m): (hit, misses[m][k]) for k, hit in enumerate(hits) for m in misses}

    def _check(self) -> None:
        count, overall = len(self.classes), self._overall
        require(count > 2 and (self.classes[1:] > self.classes[:-1]).all(), "its classes are wrong")
        dtype = np.int64 if overall._total_weight is None else np.float64
        is_square = self._confusion.dtype == dtype and len(self._confusion) == count**2
        require(is_square and self._confusion.min() >= 0, "its counts are wrong")
        agree = map(math.isclose, _right_and_wrong(self.confusion), overall._counts())
        require(all(agree), "its counts and errors disagree")
        require(not overall._whole_weights or not (self._confusion % 1).any(), "one is not whole")


def _row(name: str, estimate: float, limits: Interval | Certificate | None) -> tuple[Any, ...]:
    if limits is None:
        return name, estimate, math.nan, math.nan, "estimated"
    return name, estimate, limits.lower, limits.upper, "guaranteed"


def _off_diagonal(confusion: Array) -> Array:
    return confusion - np.diag(confusion.diagonal())


def _right_and_wrong(confusion: Array) -> Confusion:
    return Confusion(confusion.trace().item(), 0, _off_diagonal(confusion).sum().item(), 0)


def multiclass_evaluation(
    rule: str,
    labels: Array,
    actual: Array,
    predicted: Array,
    weights: Array | None,
    clusters: Array | None,
    size: SampleSize,
) -> MulticlassEvaluation:
    """`actual` and `predicted` are places in `labels`. The arrays hold just the rows in use."""
    count, order = len(labels), labels.argsort()
    cells = np.bincount(actual * count + predicted, weights, count**2).reshape(count, count)
    confusion = cells[order][:, order].astype(np.int64 if weights is None else np.float64)
    rates = None if clusters is None else rates_by_cluster(clusters, actual != predicted, weights)
    return MulticlassEvaluation(
        classes=labels[order],
        _confusion=confusion.ravel(),
        _overall=evaluation(rule, _right_and_wrong(confusion), size, rates),
    )
