"""What can be said of a marker whose rows come in clusters. docs/reporting-proofs.md derives it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from erm_fast._kernels import resampled_areas, shuffled_gaps, to_keys
from erm_fast._reporting.approximate import Design, quantile
from erm_fast._reporting.draws import Draws, check_rows
from erm_fast._results.certificate import NotCertifiable
from erm_fast._utils.kernel_types import ShuffledGaps
from erm_fast._utils.types import Array, Side


class Spread(NamedTuple):
    """How some rows lie among the clusters."""

    rows: int
    size: float  #: the mean, over the rows, of how many of them share their cluster

    @property
    def clusters(self) -> float:
        """Kish's number of equal clusters that would be worth as much."""
        return self.rows / self.size

    def effect(self, correlation: float) -> float:
        """The design effect, at that correlation within a cluster."""
        return 1 + (self.size - 1) * correlation

    def unbiased(self, variance: float) -> float:
        """A variance among the clusters, which was taken about their own mean."""
        return variance / (1 - 1 / max(self.clusters, 2))

    @property
    def freedom(self) -> float:
        return max(self.clusters - 1, 1)


class ClusteredRows:
    """The rows in the order in which they are flagged. A row of weight k is there k times."""

    def __init__(
        self, values: Array, side: Side, is_positive: Array, clusters: Array, weights: Array | None
    ) -> None:
        keys = ~to_keys(values) if side == ">=" else to_keys(values)
        order = keys.argsort()
        if weights is not None:
            check_rows(int(weights.sum()))
            order = order.repeat(weights[order].astype(np.int64))
        check_rows(len(order))
        keys, self.is_positive = keys[order], is_positive[order]
        self.clusters, self.count = clusters[order].astype(np.int32), int(clusters.max()) + 1
        #: Of every rule, from the one that flags no row to the one that flags all.
        self.flagged = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        self.tp = np.append(0, self.is_positive.cumsum())[self.flagged]
        self.fp = self.flagged - self.tp
        self.classes = self.clusters[self.is_positive], self.clusters[~self.is_positive]
        #: The rows' clusters, in the resampling kernels' order.
        self.by_class = np.concatenate(self.classes)
        self.spreads = [spread_of(members) for members in self.classes]
        if any(members.min() == members.max() for members in self.classes):
            raise NotCertifiable(
                "All the rows of one class lie in one cluster, so nothing shows how they vary. "
                "Each class needs at least two clusters."
            )

    @property
    def scarcer(self) -> Spread:
        """The class that has fewer clusters."""
        return min(self.spreads, key=lambda spread: spread.clusters)

    @cached_property
    def _ranks(self) -> list[Array]:
        """Of each class, within that class."""
        return [_centred_ranks(flagged) for flagged in (self.tp, self.fp)]

    @cached_property
    def _likeness(self) -> list[float]:
        """For each class, the correlation of the marker within a cluster."""
        return list(map(_intraclass, self.classes, self._ranks))

    def design(self, own: int, counts: Array, delta: float) -> Design:
        """Of the rule at place `own`, whose four cells in each resample are `counts`."""
        tp, fp, fn, tn = counts.T.astype(float)
        hits, false_alarms, cut = self.tp[own], self.fp[own], self.flagged[own]
        passed = self.fp[-1] - false_alarms
        of_labels = _intraclass(self.clusters, self.is_positive - self.is_positive.mean())
        spreads = *self.spreads, spread_of(self.clusters[:cut]), spread_of(self.clusters[cut:])
        likeness = *self._likeness, of_labels, of_labels
        with np.errstate(invalid="ignore"):
            rates = tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)
        parts = zip(spreads, likeness, (hits, passed, hits, passed), rates, strict=True)
        effects = tuple(_effect(*part, delta) for part in parts)
        correlation = _correlation(*(rate - rate.mean() for rate in rates[:2]))
        # A negative one narrows the limits, and two clusters give -1 or 1 whatever the truth.
        return Design(effects, max(correlation, correlation * (1 - self.scarcer.freedom**-2)))

    def area_sizes(self) -> tuple[float, float]:
        """The independent negatives and positives that would pin the area down as well."""
        pairs = zip(self.spreads, self._likeness, strict=True)
        v1, v0 = (spread.effect(likeness) / spread.rows for spread, likeness in pairs)
        # A cluster that is high in both classes moves the area less than either alone would.
        sums = (
            np.bincount(*pair, self.count) for pair in zip(self.classes, self._ranks, strict=True)
        )
        shared = 1 - 2 * _correlation(*sums) * math.sqrt(v0 * v1) / (v0 + v1)
        n1, n0 = (spread.rows for spread in self.spreads)
        return 1 / max(v0 * shared, 1 / n0), 1 / max(v1 * shared, 1 / n1)

    def discounted(self, statistic: float) -> float:
        """A rank statistic that took the rows as independent, on the same scale for clusters."""
        effect = sum(1 / n for n in self.area_sizes()) / sum(1 / s.rows for s in self.spreads)
        return statistic / math.sqrt(effect)

    def pvalue(self, rules: list[int] | slice, two_sided: bool, draws: Draws) -> float | None:
        """For the greatest J of those rules, against whole clusters' labels shuffled.

        None if some cluster holds both labels.
        """
        n, n1 = len(self.clusters), self.spreads[0].rows
        sizes, positives = (
            np.bincount(c, minlength=self.count) for c in (self.clusters, self.classes[0])
        )
        if ((positives > 0) & (positives < sizes)).any():
            return None
        flagged, squares = np.ascontiguousarray(self.flagged[rules]), sizes @ sizes
        # It uses no label, so the test stays exact.
        likeness = _intraclass(self.clusters, _centred_ranks(self.flagged))

        def statistic(gaps: ShuffledGaps) -> Array:
            """J over its standard error, in case one class has the larger clusters."""
            ones, zeros = gaps.positives * 1.0, n - gaps.positives * 1.0
            between = gaps.squares / ones**2 + (squares - gaps.squares) / zeros**2
            variance = likeness * between + (1 - likeness) * (1 / ones + 1 / zeros)
            gap = np.maximum(gaps.most, -gaps.least) if two_sided else gaps.most
            return gap / (ones * zeros * np.sqrt(variance))

        own = np.append(0, self.tp[rules] * n - flagged * n1)
        observed = statistic(ShuffledGaps(own.min(), own.max(), n1, positives @ positives))

        def count(bits: Array) -> tuple[int, int]:
            found = statistic(shuffled_gaps(flagged, self.clusters, self.count, bits))
            return int(np.count_nonzero(found >= observed * (1 - 1e-12))), len(bits)

        hits = draws.run("Shuffles", n, int(np.count_nonzero(positives)), count)
        return (1 + sum(hits)) / (1 + draws.repeats)


def area_errors(markers: Sequence[ClusteredRows], draws: Draws) -> list[float]:
    """The standard error of each marker's area and, if there are two, of their difference."""
    first = markers[0]

    def measure(bits: Array) -> tuple[Array, int]:
        areas = np.array([resampled_areas(m.tp, m.fp, bits, m.by_class) for m in markers])
        areas = areas[:, ~np.isnan(areas[0])]
        return areas, areas.shape[1]

    areas = np.hstack(draws.run("Areas", len(first.clusters), first.count, measure))
    figures = *areas, *np.diff(areas, axis=0)
    return [math.sqrt(first.scarcer.unbiased(figure.var(ddof=1))) for figure in figures]


def spread_of(clusters: Array) -> Spread:
    sizes = np.bincount(clusters)
    return Spread(len(clusters), float(sizes @ sizes / len(clusters)) if len(clusters) else 1.0)


def _effect(spread: Spread, likeness: float, hits: int, resampled: Array, delta: float) -> float:
    """The design effect of one rate, raised for being estimated from few clusters.

    A rate near 0 or 1 hardly varies among resamples, so the rows' `likeness` sets a floor.
    """
    effect, resampled = spread.effect(likeness), resampled[~np.isnan(resampled)]
    if 0 < hits < spread.rows and len(resampled):
        binomial = hits / spread.rows * (1 - hits / spread.rows) / spread.rows
        effect = max(effect, spread.unbiased(float(resampled.var())) / binomial)
    doubt = (quantile(delta, spread.freedom) / quantile(delta)) ** 2
    # Clusters whose rows all agree are the worst case, and there nothing is estimated.
    return max(effect, min(effect * doubt, spread.size))


def _centred_ranks(flagged: Array) -> Array:
    """Each row's mid-rank less their mean, from the rows that each rule flags."""
    return ((flagged[:-1] + flagged[1:] - flagged[-1]) / 2).repeat(np.diff(flagged))


def _intraclass(clusters: Array, centred: Array) -> float:
    """The correlation of two rows of one cluster, from 0 to 1. It is 1 if nothing shows it."""
    spread, total = spread_of(clusters), float(centred @ centred)
    if spread.size == 1 or not total:
        return 1.0
    sums = np.bincount(clusters, centred)
    effect = spread.unbiased(float(sums @ sums)) / total
    return min(max((effect - 1) / (spread.size - 1), 0.0), 1.0)


def _correlation(first: Array, second: Array) -> float:
    """Of two centred arrays, or 0 if either is constant."""
    scale = math.sqrt(first @ first) * math.sqrt(second @ second)
    return min(max(float(first @ second) / scale, -1.0), 1.0) if scale > 1e-20 else 0.0
