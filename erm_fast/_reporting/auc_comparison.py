"""An approximate test of whether two markers have the same area under the ROC curve."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Table
from erm_fast._inputs.reading import read_feature
from erm_fast._inputs.rows import require_same_rows
from erm_fast._kernels import to_keys
from erm_fast._learners.threshold.direction import CLEARLY, rank_statistic
from erm_fast._reporting.approximate import difference, quantile
from erm_fast._reporting.auc import Placements, area, placements, score_interval, standard_error
from erm_fast._reporting.clusters import ClusteredRows, area_errors
from erm_fast._reporting.draws import Draws, affordable_repeats, read_cluster_repeats
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Sampled, observations, sample_fields
from erm_fast._results.interval import Interval
from erm_fast._results.record import require
from erm_fast._utils import threads
from erm_fast._utils.arguments import (
    check_choice,
    check_flag,
    check_shared,
    read_integer,
    read_probability,
)
from erm_fast._utils.types import Array, Data, NanPolicy, Side
from erm_fast.bounds._rates import Span


class AucComparison(Sampled):
    """Two markers' areas on the same rows. Its test and its interval are approximate.

    Attributes
    ----------
    auc1, auc2
        The two areas.
    standard_error
        Of their difference: DeLong's, or that of resampled clusters.
    n_clusters
        How many clusters the rows form, or None if they are independent.

    Examples
    --------
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> compare_auc([1, 2, 3, 4, 5, 6], [1, 5, 3, 2, 4, 6], y)
    AucComparison(1 - 0.6667 = 0.3333, p=0.221, approximate, n=6)
    """

    auc1: float
    auc2: float
    standard_error: float
    n_clusters: int | None = None
    #: For each marker: its area's standard error, and the independent negatives and positives that
    #: its rows are worth. Format 1 has neither.
    _first: tuple[float, ...] = ()
    _second: tuple[float, ...] = ()
    _freedom: float | None = None  #: with clusters, the degrees of freedom of Student's t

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
        if self._freedom is None:
            return max(math.erfc(abs(self.statistic) / math.sqrt(2)), math.ulp(0))
        from scipy.special import stdtr

        return max(2 * float(stdtr(self._freedom, -abs(self.statistic))), math.ulp(0))

    def interval(
        self, delta: float = 0.05, *, method: Literal["newcombe", "delong"] = "newcombe"
    ) -> Interval:
        """The approximate interval for the true difference.

        Parameters
        ----------
        delta
            About the chance that it misses.
        method
            "newcombe" combines the two areas' score intervals, and covers well on few rows.
            "delong" is pROC's, the difference plus or minus so many standard errors. It agrees with
            `pvalue`, but is too narrow there. A comparison saved before 0.3 has only that.
        """
        delta = read_probability("delta", delta)
        check_choice("method", method, ("newcombe", "delong"))
        if not self.standard_error:
            raise NotCertifiable(
                "The two markers rank the classes alike on these rows, so DeLong's variance is 0 "
                "and gives no interval."
            )
        if method == "delong" or not self._first:
            gap, reach = self.difference, quantile(delta, self._freedom) * self.standard_error
            return Interval(gap, max(gap - reach, -1.0), min(gap + reach, 1.0), approximate=True)
        first, second = (
            Span(*score_interval(estimate, error, n0, n1, delta, self._freedom))
            for estimate, (error, n0, n1) in ((self.auc1, self._first), (self.auc2, self._second))
        )
        a, b = self._first[0], self._second[0]
        correlation = (a * a + b * b - self.standard_error**2) / (2 * a * b) if a * b else 0.0
        gap, lower, upper = difference(first, second, correlation)
        return Interval(gap, lower, upper, approximate=True)

    def __repr__(self) -> str:
        return (
            f"AucComparison({self.auc1:.4g} - {self.auc2:.4g} = {self.difference:.4g}, "
            f"p={self.pvalue:.3g}, approximate, n={self.n}"
            + (")" if self.n_clusters is None else f" in {self.n_clusters} clusters)")
        )

    def _check(self) -> None:
        super()._check()
        figures = self.auc1, self.auc2, self.standard_error / 2
        require(all(0 <= figure <= 1 for figure in figures), "an area is out of range")
        require(len(self._first) == len(self._second) in (0, 3), "its errors are ragged")
        for error, *sizes in filter(None, (self._first, self._second)):
            require(
                0 <= error <= 2 and 1e-9 < min(sizes) <= max(sizes) < 2**53, "an error is wrong"
            )
        require(self._freedom is None or self._freedom >= 1, "its degrees of freedom are wrong")


def compare_auc(
    x1: Data,
    x2: Data,
    y: Data,
    *,
    direction: Side | tuple[Side, Side] | None = None,
    clusters: Data = None,
    repeats: int | None = None,
    seed: int = 0,
    sample_weight: Data = None,
    weights_are_counts: bool = False,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> AucComparison:
    """DeLong's paired test of whether two markers have the same area under the ROC curve.

    The test is approximate. It assumes independent rows, or independent `clusters`, and markers
    not fitted to them.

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
    clusters
        Labels rows that are not independent, such as one patient's visits. The standard error
        then comes from resamples of whole clusters.
    repeats
        With `clusters`, the number of resamples. By default there are 2,000 up to 25,000 rows, and
        then fewer, down to 200.
    seed
        With `clusters`, it fixes the resamples.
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
    seed = read_integer("seed", seed, least=0)
    if clusters is None and (repeats is not None or seed):
        raise ValueError("repeats and seed have no effect without clusters.")
    repeats = None if repeats is None else read_cluster_repeats(repeats)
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
    numbers = None if clusters is None else given.read_clusters(clusters)
    sample = given.complete()
    n = observations(sample.sample_size, weights_are_counts)
    is_positive = given.positives(sample)
    if is_positive.all() or not is_positive.any():
        raise ValueError("An area under the ROC curve needs both classes, but y holds only one.")
    weights = np.broadcast_to(1.0, len(is_positive)) if sample.weights is None else sample.weights
    members = is_positive, ~is_positive
    classes = [weights[rows] for rows in members]
    jobs = [
        partial(_rank, values, side, members, classes)
        for values, side in zip(sample.columns, sides, strict=True)
    ]
    one, two = threads.run(jobs, threads.thread_count(n_threads, 16 * len(is_positive)))
    statistics = [one.statistic, two.statistic]
    if numbers is None:
        differences = Placements(*map(np.subtract, one.placed, two.placed))
        *errors, error = (
            standard_error(p, *classes) for p in (one.placed, two.placed, differences)
        )
        sizes = [(float(classes[1].sum()), float(classes[0].sum()))] * 2
        n_clusters = freedom = None
    else:
        rows = [
            ClusteredRows(values, side, is_positive, numbers[numbers >= 0], sample.weights)
            for values, side in zip(sample.columns, sides, strict=True)
        ]
        draws = Draws(repeats or affordable_repeats(n, needed=True), seed, False, n_threads)
        *errors, error = area_errors(rows, draws)
        sizes = [marker.area_sizes() for marker in rows]
        statistics = [marker.discounted(z) for marker, z in zip(rows, statistics, strict=True)]
        n_clusters, freedom = rows[0].count, rows[0].scarcer.freedom
    if direction is None:
        _require_both_rising((first, second), statistics)
    error = error if error >= 1e-15 else 0.0  # less is rounding
    if not error and abs(one.area - two.area) > 1e-15:
        raise NotCertifiable(
            f"The areas are {one.area:.4g} and {two.area:.4g}, but the rows all agree on their "
            "difference, so DeLong's variance is 0 and gives no test."
        )
    return AucComparison(
        **sample_fields(sample.sample_size),
        auc1=one.area,
        auc2=two.area,
        standard_error=error,
        n_clusters=n_clusters,
        _first=(errors[0], *sizes[0]),
        _second=(errors[1], *sizes[1]),
        _freedom=freedom,
    )


def _require_both_rising(markers: tuple[Data, Data], statistics: list[float]) -> None:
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
    placed: Placements  #: by row of each class
    statistic: float  #: the standard errors by which the area exceeds a half


def _rank(values: Array, side: Side, members: Sequence[Array], weights: Sequence[Array]) -> _Ranked:
    """`members` are the masks of the positives and the negatives, and `weights` are theirs."""
    places = _places(values, side, members)
    count = 1 + max(int(rows.max()) for rows in places)
    tp, fp = (np.bincount(*rows, count) for rows in zip(places, weights, strict=True))
    statistic = -rank_statistic(fp, tp)
    tp, fp = np.append(0, tp.cumsum()), np.append(0, fp.cumsum())
    return _Ranked(area(tp, fp), Placements(*map(np.take, placements(tp, fp), places)), statistic)


def _places(values: Array, side: Side, members: Sequence[Array]) -> list[Array]:
    """For each class, its rows' places among the distinct values, from the first to be flagged."""
    keys = ~to_keys(values) if side == ">=" else to_keys(values)
    _, places = np.unique(keys, return_inverse=True)
    return [places[rows] for rows in members]
