"""How a rule that was fixed beforehand does on a sample."""

import math

from erm_fast._inputs.rows import SampleSize
from erm_fast._results.certificate import Certificate, NotCertifiable, confidence, sampling
from erm_fast._results.fit import Sampled, sample_fields
from erm_fast._results.interval import Interval, as_intervals, read_prevalence
from erm_fast._results.rates import Rates
from erm_fast._results.text import count_lines, two_columns
from erm_fast._utils.arguments import read_probability
from erm_fast._utils.kernel_types import Confusion
from erm_fast.bounds._binomial import clopper_pearson
from erm_fast.bounds._rates import fixed_rule_limits


class Evaluation(Sampled, Rates):
    """The counts of a fixed rule on new rows. Its limits assume that they did not shape the rule.

    Attributes
    ----------
    tp, fp, fn, tn
        The true and false positives, and the false and true negatives; with weights, their totals.
    n, n_dropped
        The rows that were used, and those left out for a missing value.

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

    @property
    def empirical_risk(self) -> float:
        """The error rate on these rows."""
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
        """
        log_inv_delta = -math.log(read_probability("delta", delta))
        self._observations(weights_are_counts)
        spans = fixed_rule_limits(self._counts(), log_inv_delta, read_prevalence(prevalence))
        return as_intervals(spans)

    def certificate(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> Certificate:
        """The exact one-sided upper limit on the rule's true error rate.

        Parameters
        ----------
        delta
            The chance that the limit fails.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        delta, n = read_probability("delta", delta), self._observations(weights_are_counts)
        return Certificate(
            lower=0.0,
            upper=float(clopper_pearson(self.errors, n, -math.log(delta))),
            delta=delta,
            method="binomial",
            n=n,
            empirical_risk=self.empirical_risk,
            _subject="error rate",
            _assumptions=sampling(
                n,
                self.n_dropped,
                "the scores were not fitted to them",
                "those rows played no part in choosing it",
            ),
        )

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
            limits = self.intervals(delta, weights_are_counts=weights_are_counts)
        except NotCertifiable as reason:
            certificate, limits = f"None. {reason}", {}
        exact = f"Each pair of limits is an exact {confidence(delta)} Clopper-Pearson interval. "
        lines = {
            "Rule": f"{self._rule}, fixed beforehand",
            **count_lines(self._size(), self._counts(), limits),
            "Certificate": certificate,
            "Note": f"{exact * bool(limits)}Predictive values apply only at this sample's "
            "prevalence.",
        }
        return two_columns(lines)

    def __repr__(self) -> str:
        return f"Evaluation({self._rule}, errors={self.errors:.12g}, n={self.n})"

    def _check(self) -> None:
        super()._check()
        self._check_counts(self._counts())


def evaluation(rule: str, counts: Confusion, size: SampleSize) -> Evaluation:
    tp, fp, fn, tn = map(int if size.total_weight is None else float, counts)
    return Evaluation(**sample_fields(size), tp=tp, fp=fp, fn=fn, tn=tn, _rule=rule)
