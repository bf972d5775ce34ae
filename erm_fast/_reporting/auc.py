"""The area under the ROC curve, and approximate statements about one area and about two."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Table
from erm_fast._inputs.reading import read_feature
from erm_fast._inputs.rows import require_same_rows
from erm_fast._kernels import to_keys
from erm_fast._learners.threshold.direction import CLEARLY, rank_statistic
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Sampled, observations, sample_fields
from erm_fast._results.interval import Interval, normal_interval
from erm_fast._results.record import require
from erm_fast._utils import threads
from erm_fast._utils.arguments import check_choice, check_flag, check_shared
from erm_fast._utils.types import Array, Data, NanPolicy, Side


class Placements(NamedTuple):
    """The share of the other class against which a row is ranked correctly, ties counting half."""

    of_positives: Array
    of_negatives: Array


def placements(tp: Array, fp: Array) -> Placements:
    """From the counts of every rule, the first of which flags no row."""
    return Placements(1 - (fp[:-1] + fp[1:]) / (2 * fp[-1]), (tp[:-1] + tp[1:]) / (2 * tp[-1]))


def area(tp: Array, fp: Array) -> float:
    if not (tp[-1] and fp[-1]):
        return math.nan
    tpr, fpr = tp / tp[-1], fp / fp[-1]
    return min(float((np.diff(fpr) * (tpr[:-1] + tpr[1:])).sum() / 2), 1.0)


def standard_error(placed: Placements, positives: Array, negatives: Array) -> float:
    """Of the area; or, given differences of placements, of a difference of areas."""
    variance = 0.0
    for values, rows in zip(placed, (positives, negatives), strict=True):
        if (n := float(rows.sum())) < 2:
            raise NotCertifiable("DeLong's variance needs at least two rows of each class.")
        variance += (rows * (values - (rows * values).sum() / n) ** 2).sum() / (n * (n - 1))
    return math.sqrt(variance)


def score_interval(estimate: float, error: float, n0: int, n1: int, delta: float) -> Interval:
    """The areas that lie within z of their own standard errors of `estimate`.

    The variance is Newcombe's form of Hanley and McNeil's, raised to DeLong's `error` at `estimate`
    if that is greater.
    """
    from scipy.special import ndtri_exp

    def variance(area: float) -> float:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + ((n0 + n1) / 2 - 1) * shape) / (n0 * n1)

    inflation = max(1, error**2 / variance(estimate)) if 0 < estimate < 1 else 1
    reach = inflation * float(ndtri_exp(math.log(delta) - math.log(2))) ** 2

    def limit(outside: float) -> float:
        inside = estimate
        while inside != (middle := (inside + outside) / 2) != outside:
            if (middle - estimate) ** 2 <= reach * variance(middle):
                inside = middle
            else:
                outside = middle
        return outside

    return Interval(estimate, limit(0.0), limit(1.0), approximate=True)


class AucComparison(Sampled):
    """DeLong's test of two markers on the same rows. It is approximate, and poor on few rows.

    Attributes
    ----------
    auc1, auc2
        The two areas.
    standard_error
        Of their difference.

    Examples
    --------
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> compare_auc([1, 2, 3, 4, 5, 6], [1, 5, 3, 2, 4, 6], y)
    AucComparison(1 - 0.6667 = 0.3333, p=0.221, approximate, n=6)
    """

    auc1: float
    auc2: float
    standard_error: float

    @property
    def difference(self) -> float:
        """The first area less the second."""
        return self.auc1 - self.auc2

    @property
    def statistic(self) -> float:
        """The difference in standard errors."""
        return self.difference / self.standard_error if self.standard_error else 0.0

    @property
    def pvalue(self) -> float:
        """The approximate two-sided p-value for equal true areas."""
        return max(math.erfc(abs(self.statistic) / math.sqrt(2)), math.ulp(0))

    def interval(self, delta: float = 0.05) -> Interval:
        """The approximate interval for the true difference.

        Parameters
        ----------
        delta
            About the chance that it misses.
        """
        if not self.standard_error:
            raise NotCertifiable(
                "The two markers rank the classes alike on these rows, so DeLong's variance is 0 "
                "and gives no interval."
            )
        return normal_interval(self.difference, self.standard_error, delta, least=-1.0)

    def __repr__(self) -> str:
        return (
            f"AucComparison({self.auc1:.4g} - {self.auc2:.4g} = {self.difference:.4g}, "
            f"p={self.pvalue:.3g}, approximate, n={self.n})"
        )

    def _check(self) -> None:
        super()._check()
        figures = self.auc1, self.auc2, self.standard_error / 2
        require(all(0 <= figure <= 1 for figure in figures), "an area is out of range")


def compare_auc(
    x1: Data,
    x2: Data,
    y: Data,
    *,
    direction: Side | tuple[Side, Side] | None = None,
    sample_weight: Data = None,
    weights_are_counts: bool = False,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> AucComparison:
    """DeLong's paired test of whether two markers have the same area under the ROC curve.

    The test is approximate. It assumes independent rows, and markers not fitted to them.

    Parameters
    ----------
    x1, x2
        The two markers, on the same rows.
    y
        The labels, of which there are two.
    direction
        ">=" if high values point to the positive class, and "<=" if low ones do; or a pair of
        these, one for each marker. By default it is ">=", and a marker that clearly points the
        other way is refused.
    sample_weight
        How many rows each stands for.
    weights_are_counts
        Must be True with `sample_weight`, since the test counts independent rows.
    pos_label
        The positive label, unless the labels are bool, {0, 1} or {-1, 1}.
    nan_policy
        "omit" drops the rows that lack either marker or the label.
    n_threads
        The most threads to use.

    Returns
    -------
    AucComparison
        The difference, with its `statistic`, `pvalue` and `interval`.

    Examples
    --------
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> round(compare_auc([1, 2, 3, 4, 5, 6], [1, 5, 3, 2, 4, 6], y).statistic, 3)
    1.225
    """
    check_shared(nan_policy, n_threads)
    check_flag("weights_are_counts", weights_are_counts)
    is_pair = isinstance(direction, tuple | list) and len(direction) == 2
    sides: Any = direction if is_pair else [">=" if direction is None else direction] * 2
    for side in sides:
        check_choice("direction", side, (">=", "<="))
    first, second = read_feature(x1, "x1"), read_feature(x2, "x2")
    require_same_rows([("x1", first), ("x2", second)])
    markers, shared = (
        Table([first, second], None),
        (sample_weight, pos_label, nan_policy, n_threads),
    )
    given = BinarySample(
        x1, y, *shared, x_name="x1 or x2", read_x=lambda *_: markers, streams=False
    )
    sample = given.complete()
    observations(sample.sample_size, weights_are_counts)
    is_positive = given.positives(sample)
    if is_positive.all() or not is_positive.any():
        raise ValueError("An area under the ROC curve needs both classes, but y holds only one.")
    weights = 1.0 if sample.weights is None else sample.weights
    classes = weights * is_positive, weights * ~is_positive
    jobs = [partial(_rank, *marker, *classes) for marker in zip(sample.columns, sides, strict=True)]
    one, two = threads.run(jobs, threads.thread_count(n_threads, 16 * len(is_positive)))
    if direction is None:
        _require_both_rising((first, second), (one.statistic, two.statistic))
    differences = Placements(*map(np.subtract, one.placed, two.placed))
    error = standard_error(differences, *classes)
    error = error if error >= 1e-15 else 0.0  # less is rounding
    if not error and abs(one.area - two.area) > 1e-15:
        raise NotCertifiable(
            f"The areas are {one.area:.4g} and {two.area:.4g}, but the rows all agree on their "
            "difference, so DeLong's variance is 0 and gives no test."
        )
    return AucComparison(
        **sample_fields(sample.sample_size), auc1=one.area, auc2=two.area, standard_error=error
    )


def _require_both_rising(markers: tuple[Data, Data], statistics: tuple[float, float]) -> None:
    """Its remedy is a pair, since a single "<=" would turn the other marker round too."""
    falling, sides = [], []
    for argument, marker, z in zip(("x1", "x2"), markers, statistics, strict=True):
        sides.append('"<="' if z < -CLEARLY else '">="')
        if z < -CLEARLY:
            name = marker.name
            shown = argument if name is None else f"{argument} ({name!r})"
            falling.append(f"low values of {shown} mark the positive class, by {-z:.1f}")
    if falling:
        raise NotCertifiable(
            f"In this sample, {', and '.join(falling)} standard errors. Pass "
            f'direction=({", ".join(sides)}) if you expected that, or direction=">=" to insist on '
            "high values."
        )


class _Ranked(NamedTuple):
    area: float
    placed: Placements  #: by row
    statistic: float  #: the standard errors by which the area exceeds a half


def _rank(values: Array, side: Side, positives: Array, negatives: Array) -> _Ranked:
    keys = to_keys(values)
    _, places = np.unique(~keys if side == ">=" else keys, return_inverse=True)
    hits, false_alarms = (np.bincount(places, rows) for rows in (positives, negatives))
    tp, fp = np.append(0, hits.cumsum()), np.append(0, false_alarms.cumsum())
    placed = Placements(*(by_value[places] for by_value in placements(tp, fp)))
    return _Ranked(area(tp, fp), placed, -rank_statistic(false_alarms, hits))
