"""The rule of a report that was given its threshold, or its rows' clusters."""

from typing import Any, Literal, NoReturn

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._learners.threshold.result import ThresholdFit, as_cut, fit_fields
from erm_fast._learners.threshold.rule import Rule
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.evaluation import Evaluation, evaluation
from erm_fast._results.interval import Interval
from erm_fast._results.rule_model import COMPLEMENT, Sign
from erm_fast._risk.counting import count_grid, read_thresholds
from erm_fast._risk.objectives import BalancedError
from erm_fast._utils.kernel_types import Confusion
from erm_fast._values.exact import native


class ReportedFit(ThresholdFit):
    """A report's `ThresholdFit`, where the rule was fixed beforehand or the rows are clustered.

    A fixed rule has the intervals and the summary of an `Evaluation`. Clustered rows give no
    guarantee.

    Attributes
    ----------
    direction
        As for any fit; a fixed rule's may also be ">" or "<".

    Examples
    --------
    >>> report([1, 2, 3, 4], [0, 0, 1, 1], threshold=2, direction=">").fit
    ReportedFit(x > 2, errors=0, n=4)
    """

    direction: Literal[">=", "<=", ">", "<", "always", "never"]  # type: ignore[assignment]
    _fixed: bool = False
    _clustered: bool = False

    def intervals(
        self,
        delta: float = 0.05,
        *,
        prevalence: float | None = None,
        weights_are_counts: bool = False,
    ) -> dict[str, Interval]:
        """For a fixed rule on independent rows, `Evaluation.intervals`.

        Parameters
        ----------
        delta
            The chance that any given interval misses.
        prevalence
            The share of positives where the rule will be used, if this sample's is not it.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        self._observations(weights_are_counts)
        return self._evaluation().intervals(
            delta, prevalence=prevalence, weights_are_counts=weights_are_counts
        )

    def summary(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> str:
        """The rule, its counts and its rates, with any guarantee that holds, as text.

        Parameters
        ----------
        delta
            The chance that any given limit fails.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        if not self._fixed:
            return super().summary(delta, weights_are_counts=weights_are_counts)
        if self._clustered:
            refuse_clusters()
        return self._evaluation().summary(delta, weights_are_counts=weights_are_counts)

    def _evaluation(self) -> Evaluation:
        return evaluation(self._rule(), self._counts(), self._size(), positive=self._labels[-1])

    def _observations(self, weights_are_counts: bool) -> int:
        if self._clustered:
            refuse_clusters()
        return super()._observations(weights_are_counts)


def refuse_clusters() -> NoReturn:
    raise NotCertifiable(
        "This holds only for independent rows, and these come in clusters. Their report has "
        "approximate_intervals(), and evaluate(..., clusters=) certifies a rule on new clusters."
    )


def fixed_fit(sample: BinarySample, threshold: Any, sign: Sign, clustered: bool) -> ReportedFit:
    """The rule "positive when x `sign` `threshold`", on a sample that must have both classes."""
    grid, is_strict = read_thresholds([threshold], sample), sign in (">", "<")
    side: Any = COMPLEMENT[sign] if is_strict else sign
    cells, size = count_grid(sample, grid, [side])
    counts = Confusion(*np.roll(np.ravel(cells), 2 * is_strict).tolist())
    require_both_classes(counts)
    rule = Rule(sign, grid[0], None, native(grid.dtype), sample.scales[0])  # type: ignore[arg-type]
    fields = fit_fields(as_cut(rule, counts, size), sample.pair, BalancedError())
    return ReportedFit(**fields, _fixed=True, _clustered=clustered)


def require_both_classes(counts: Confusion) -> None:
    if not (counts.tp + counts.fn and counts.fp + counts.tn):
        raise ValueError("A report needs both classes, but y holds only one.")
