"""The best piecewise-constant labelling of a line, for every number of cuts."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels, bounds
from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column
from erm_fast._inputs.target import label_rows
from erm_fast._kernels import from_keys
from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.classifier import Classifier
from erm_fast._results.fit import Limits, check_labels, error_fields
from erm_fast._results.record import require
from erm_fast._results.rule_model import Region, Regions, RuleModel, Variable, intervals
from erm_fast._search.sorting import distinct_values
from erm_fast._utils import threads
from erm_fast._utils.arguments import read_integer
from erm_fast._utils.kernel_types import DistinctKeys
from erm_fast._utils.types import TIE, Array, Data, NanPolicy
from erm_fast._values.exact import bin_numbers, show
from erm_fast._values.scales import (
    SavedScale,
    from_ranks,
    lies_on,
    load_scale,
    order_note,
    save_scale,
    show_on,
    to_ranks,
)

MAX_CUTS = 10**9
#: A path holds up to max_cuts² / 2 cuts in all.
MAX_PATH_CUTS = 4096


class SegmentFit(AxisParallel, Classifier):
    """A rule that cuts a line into segments, and gives each one label.

    Its certificate counts the `max_cuts` that were allowed, never the cuts that were used. The
    method is "brackets"; for `max_cuts=1`, the default is "ladder".

    Attributes
    ----------
    errors
        The misclassified rows, or their total weight.
    cuts
        The first value of each segment after the first, in order.
    labels
        The label of each segment. There is one more than there are cuts.
    max_cuts
        The most cuts that were allowed.

    Examples
    --------
    >>> fit = fit_segments([1, 2, 3, 4], [0, 1, 1, 0], max_cuts=2)
    >>> fit.cuts, fit.labels, fit.bins([0, 2.5, 9])
    (array([2, 4]), array([0, 1, 0]), array([0, 1, 2]))
    """

    errors: int | float
    cuts: Array
    labels: Array
    max_cuts: int
    _scale: SavedScale = None
    _pair: Array | None = None  #: the negative label, if any, and the positive. Not in format 1.

    def predict(self, x: Data) -> Any:
        """Label each value by its segment.

        Parameters
        ----------
        x
            Values of the kind that was fitted, with none missing.

        Returns
        -------
        array
            A label for each value. It is lazy for Dask input.

        Examples
        --------
        >>> fit_segments([1, 2, 3, 4], [0, 1, 1, 0], max_cuts=2).predict([0, 2.5, 9])
        array([0, 1, 0])
        """
        return points.apply(self._predict, x, self.labels.dtype)

    def bins(self, x: Data) -> Any:
        """Give the number of each value's segment, counted from 0.

        Parameters
        ----------
        x
            Values of the kind that was fitted, with none missing.

        Returns
        -------
        array
            Positions in `labels`. A value on a cut is in the later segment. It is lazy for Dask
            input.

        Examples
        --------
        >>> fit_segments([1, 2, 3, 4], [0, 1, 1, 0], max_cuts=2).bins([1, 2, 4])
        array([0, 1, 2])
        """
        return points.apply(self._bins, x, np.dtype(np.intp))

    def _edges(self) -> Array:
        """The cuts, as ranks if there are levels."""
        return to_ranks(self.cuts, load_scale(self._scale))

    def _bins(self, x: Data) -> Array:
        edges = self._edges()
        return bin_numbers(points.read_points(x, edges, load_scale(self._scale)), edges)

    def _predict(self, x: Data) -> Array:
        return self.labels[self._bins(x)]

    def _class_labels(self) -> Array:
        return np.unique(self.labels) if self._pair is None else self._pair

    def _model(self) -> RuleModel:
        edges = self._edges()
        regions = Regions(list(map(Region, intervals(edges), self.labels)))
        return RuleModel(
            [Variable(0, edges.dtype, load_scale(self._scale))],
            regions,
            positive_label=None if self._pair is None else self._pair[-1],
        )

    def _apply(self, columns: Sequence[Column]) -> Array:
        edges = self._edges()
        return self.labels[bin_numbers(points.comparable_values(columns[0], "x", edges), edges)]

    def __repr__(self) -> str:
        steps, scale = zip(self.labels[1:5], self.cuts, strict=False), load_scale(self._scale)
        rule = [
            show(self.labels[0]),
            *(f"{show(label)} from {show_on(cut, scale)}" for label, cut in steps),
        ]
        rule += [f"... {len(self.cuts)} cuts"] * (len(self.cuts) > 4)
        return (
            f"SegmentFit({', '.join(rule)}{order_note(scale)}; max_cuts={self.max_cuts}, "
            f"errors={self.errors:.12g}, n={self.n})"
        )

    def _methods(self) -> tuple[str, ...]:
        return ("ladder", "brackets") if self.max_cuts == 1 else ("brackets",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        sample = self.errors, n, delta
        if method == "ladder":
            return Limits(bounds.threshold_lower(*sample), bounds.threshold_upper(*sample), method)
        return Limits(0, bounds.segments_upper(*sample, cuts=self.max_cuts), method)

    def _check(self) -> None:
        super()._check()
        self._check_errors(self.errors)
        if self._pair is not None:
            check_labels(self._pair)
        require(lies_on(self.cuts, load_scale(self._scale)), "its cuts have no order")
        cuts = self._edges()
        require(
            len(self.labels) - 1 == len(cuts) <= self.max_cuts <= MAX_CUTS, "its cuts are wrong"
        )
        require((cuts[1:] > cuts[:-1]).all(), "its cuts are unsorted")


def fit_segments(
    x: Data,
    y: Data,
    *,
    max_cuts: int,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> SegmentFit:
    """Find the labelled segments of a line with the fewest errors, and then the fewest cuts.

    Cuts fall only where the majority label changes. Time is O(n log n), whatever `max_cuts` is. The
    data must be in memory.

    Parameters
    ----------
    x
        Ordered values of shape (n,): numbers, times or declared levels.
    y
        Labels of two classes, of shape (n,).
    max_cuts
        The most cuts allowed. A certificate assumes that it was fixed in advance; to choose it from
        the data, give `segment_path` to `srm`.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use.

    Returns
    -------
    SegmentFit
        The cuts and the labels.

    Examples
    --------
    >>> fit_segments([1, 2, 3, 4], [0, 1, 1, 0], max_cuts=2)
    SegmentFit(0, 1 from 2, 0 from 4; max_cuts=2, errors=0, n=4)
    """
    limit = read_integer("max_cuts", max_cuts, least=0, most=MAX_CUTS)
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads, streams=False)
    return _fit_all(sample, [limit])[0]


def segment_path(
    x: Data,
    y: Data,
    *,
    max_cuts: int = 32,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> list[SegmentFit]:
    """Run `fit_segments` for every limit from 0 to `max_cuts`, in one O(n log n) pass.

    Parameters
    ----------
    x
        Ordered values of shape (n,): numbers, times or declared levels.
    y
        Labels of two classes, of shape (n,).
    max_cuts
        The last limit, at most 4,096.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use.

    Returns
    -------
    list of SegmentFit
        Entry k is the best with at most k cuts. Give the list to `srm` to choose one.

    Examples
    --------
    >>> [fit.errors for fit in segment_path([1, 2, 3, 4], [0, 1, 1, 0], max_cuts=2)]
    [2, 1, 0]
    """
    limit = read_integer("max_cuts", max_cuts, least=0, most=MAX_PATH_CUTS)
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads, streams=False)
    return _fit_all(sample, range(limit + 1))


class _Family(NamedTuple):
    """The best labellings with given end labels: `cuts[: fixed + 2 * j]` for each j."""

    first_label: bool
    fixed: int
    cuts: Array
    losses: Array  #: above the least possible, for each j

    def pairs_within(self, limit: int) -> int:
        return min((limit - self.fixed) // 2, len(self.losses) - 1)


def _family(values: DistinctKeys, first_label: bool, last_label: bool, limit: int) -> _Family:
    pairs, prices, unpaired = _kernels.pair_cuts(values.neg, values.pos, first_label, last_label)
    wanted = min(limit // 2, len(prices))
    cheapest = np.sort(prices)[-wanted] if wanted else np.inf
    dear = np.flatnonzero(prices >= cheapest)
    # Of two pairs at one price, the later may enclose the earlier, so it must come first.
    ranked = dear[prices[dear].argsort(kind="stable")[::-1][:wanted]]
    kept = prices[ranked]
    prices[ranked] = 0
    losses = _kernels.running_totals(kept[::-1])[::-1] + prices.sum()
    fixed = np.array([unpaired][: unpaired >= 0], np.int64)
    return _Family(first_label, len(fixed), np.append(fixed, pairs[ranked]), losses)


def _fit_all(sample: BinarySample, limits: Sequence[int]) -> list[SegmentFit]:
    values, size = distinct_values(sample)
    m = len(values.keys)
    ends = [(False, False), (True, True), (False, True), (True, False)]
    jobs = [partial(_family, values, first, last, limits[-1]) for first, last in ends]
    families = threads.run(jobs, threads.thread_count(sample.n_threads, 8 * m))
    # Errors are added up directly, over the few blocks that any of these cuts separate.
    starts = np.unique(np.concatenate([[0], *(family.cuts for family in families)]))
    starts = starts[starts < m]
    neg, pos = np.add.reduceat(values.neg, starts), np.add.reduceat(values.pos, starts)
    fits = []
    for limit in limits:
        options = []
        for family in families:
            if limit >= family.fixed:
                pairs = family.pairs_within(limit)
                options.append((family.losses[pairs], family.fixed + 2 * pairs, family))
        bound = min(option[0] for option in options) * (1 + TIE * sample.weighted)
        _, count, family = min((o for o in options if o[0] <= bound), key=lambda o: o[1])
        flips = np.sort(family.cuts[:count]).searchsorted(starts, side="right")
        positive = (flips % 2 == 1) != family.first_label
        firsts = np.flatnonzero(np.append(True, positive[1:] != positive[:-1]))
        cuts = from_keys(values.keys[starts[firsts[1:]]], sample.dtypes[0])
        fit = SegmentFit(
            **error_fields(size, np.where(positive, neg, pos).sum()),
            cuts=from_ranks(cuts, sample.scales[0]),
            labels=label_rows(positive[firsts], sample.pair),
            max_cuts=limit,
            _scale=save_scale(sample.scales[0]),
            _pair=sample.pair,
        )
        fits.append(fit)
    return fits
