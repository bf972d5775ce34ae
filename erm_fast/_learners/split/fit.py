"""The exact best cut of one column, for a numeric or a survival outcome."""

import math
from typing import Any

import numpy as np

from erm_fast._inputs.reading import one_feature
from erm_fast._inputs.rows import SampleSize
from erm_fast._inputs.sample import Sample
from erm_fast._kernels import SplitOutcome, least_rows
from erm_fast._learners.split.null import DeferredNull
from erm_fast._learners.split.outcome import read_outcome
from erm_fast._learners.split.result import SplitFit
from erm_fast._learners.split.scores import Scored, score_rows, too_large, unusable_outcome
from erm_fast._learners.threshold.rule import halfway
from erm_fast._utils.arguments import check_flag, read_number
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.scales import Scale, from_ranks, save_scale

_SPLIT = int(SplitOutcome.SPLIT)


def fit_split(
    x: Data,
    y: Data,
    *,
    min_share: float = 0.1,
    ranks: bool = False,
    midpoint: bool = False,
    sample_weight: Data = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> SplitFit:
    """Find the cut of x that best separates a numeric or a survival outcome, over every cut.

    It has the least squared error in y, in y's ranks, or in a `Survival`'s log-rank scores. So it
    is both the regression stump and the maximally selected rank statistic. Among equal cuts, the
    lowest wins. Time is about O(n) for numbers, and O(n log n) for ranks and survival.

    Parameters
    ----------
    x
        Ordered values of shape (n,): numbers, times or declared levels.
    y
        Numbers of shape (n,), or a `Survival`.
    min_share
        Each group keeps this share of the rows, rounded down, and at least one row.
    ranks
        Whether to split the mid-ranks of y, as Wilcoxon's test does, so that outliers count less.
    midpoint
        Whether to move the threshold from an observed value to halfway across the gap.
    sample_weight
        A weight of at least 0 for each row. Whole weights give the fit of that many copies of each
        row. Others count only in proportion, and cannot go with a `Survival`.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use.

    Returns
    -------
    SplitFit
        The cut, its two groups, and a p-value that pays for the search.

    Examples
    --------
    >>> fit_split([1, 2, 3, 4], [1.0, 2.0, 7.0, 9.0])
    SplitFit(x >= 3, means=(1.5, 8), n=4)
    >>> fit_split(range(6), Survival([9, 4, 8, 2, 5, 1], [0, 1, 1, 1, 1, 1]), min_share=0.5)
    SplitFit(x >= 3, hazard_ratio=5.408, n=6)
    """
    sample = Sample(x, y, sample_weight, nan_policy, n_threads, "x", one_feature, read_outcome)
    return split_sample(sample, read_options(sample, min_share, ranks, midpoint), ranks, midpoint)


def read_options(sample: Sample, min_share: Any, ranks: bool, midpoint: bool) -> float:
    """Returns `min_share`."""
    if ranks is not False or midpoint is not False:
        check_flag("ranks", ranks)
        check_flag("midpoint", midpoint)
    if ranks and sample.rows.y.values.ndim == 2:
        raise ValueError("ranks has no effect on a Survival, whose log-rank scores use only ranks.")
    share = min_share if type(min_share) is float else read_number("min_share", min_share)
    if not 0 <= share <= 0.5:
        raise ValueError(
            "min_share is the share of the rows that each side of a cut must keep, so only 0 to "
            f"0.5 leaves a cut; got {min_share!r}."
        )
    return share


def split_sample(sample: Sample, min_share: float, ranks: bool, midpoint: bool) -> SplitFit:
    (column,), y, weights = sample.rows
    x = column.values
    # The kernel notices a missing number itself, which spares most samples a pass.
    is_plain = weights is None and y.masked is column.masked is None and y.values.ndim == 1
    if is_plain and len(x) and not ranks:
        scored = score_rows(y.values, None, False)
        found = scored.search(min_share).column(x)
        if found[0] == _SPLIT:
            size = SampleSize(len(x), 0, None, True)
            return _as_fit(found, x.copy(), column.scale, scored, size, min_share, midpoint)
    complete = sample.complete()
    x, outcome = complete.columns[0].copy(), complete.y.values
    scored = score_rows(outcome, complete.weights, ranks)
    found = scored.search(min_share).column(x)
    if found[0] == SplitOutcome.NO_CUT:
        raise _no_cut(x, scored, complete.sample_size, min_share)
    if found[0] != _SPLIT:
        raise unusable_outcome(outcome)
    return _as_fit(found, x, column.scale, scored, complete.sample_size, min_share, midpoint)


def _no_cut(x: Array, scored: Scored, size: SampleSize, min_share: float) -> ValueError:
    if x.min() == x.max():
        return ValueError("x is constant: it has one value in all rows used, so there is no cut.")
    least = least_rows(min_share, size.mass) if scored.whole else min_share * size.mass
    kept = f"{least:,.0f} rows" if scored.weights is None else f"a weight of {least:,.6g}"
    return ValueError(
        f"min_share={min_share:g} leaves no cut: no gap between two values of x has {kept} on each "
        "side. Lower min_share."
    )


def _as_fit(
    found: tuple[Any, ...],
    x: Array,
    scale: Scale | None,
    scored: Scored,
    size: SampleSize,
    min_share: float,
    midpoint: bool,
) -> SplitFit:
    _, threshold, neighbor, low, high, low_mean, high_mean, statistic, risk, ratio = found
    if risk == math.inf:
        raise too_large()
    if midpoint:
        threshold = halfway(np.array([threshold]), np.array([neighbor]))[0]
    if scale is not None:
        threshold, neighbor = from_ranks(threshold, scale), from_ranks(neighbor, scale)
    is_timed, weighted, offset = scored.kind == "logrank", scored.weights is not None, scored.offset
    return SplitFit._as_given(
        {
            "n": size.n,
            "n_dropped": size.n_dropped,
            "_total_weight": low + high if weighted else None,
            "_whole_weights": scored.whole,
            "empirical_risk": risk,
            "_share": 1.0,
            "threshold": threshold,
            "neighbor": neighbor,
            "statistic": statistic,
            "counts": (low, high) if weighted else (int(low), int(high)),
            "hazard_ratio": ratio if is_timed else None,
            "scores": scored.kind,
            "min_share": min_share,
            "_means": () if is_timed else (low_mean + offset, high_mean + offset),
            "_scale": scale and save_scale(scale),
            "_null": DeferredNull(x, scored, min_share),
        }
    )
