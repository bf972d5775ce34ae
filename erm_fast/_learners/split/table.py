"""The exact best cut of each column, for one numeric or survival outcome."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.column import BLOCK_VALUES, Column, Frame
from erm_fast._inputs.reading import feature_table
from erm_fast._inputs.rows import check_rows, find_missing
from erm_fast._inputs.sample import Sample
from erm_fast._kernels import SPLITS, SplitOutcome
from erm_fast._learners.split.fit import read_options
from erm_fast._learners.split.null import NO_NULL, Null, allowed_cuts, null_of, score_null
from erm_fast._learners.split.outcome import read_outcome
from erm_fast._learners.split.scores import Scored, score_rows, too_large, unusable_outcome
from erm_fast._learners.split.screening import Nulls
from erm_fast._learners.split.table_result import SplitTable
from erm_fast._learners.threshold.cuts import cuts_of_keys
from erm_fast._utils import threads
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.scales import Scale, save_scales

#: The values in one job, unless that would be fewer columns than share a cache line.
_JOB_VALUES, _JOB_COLUMNS = 4 * BLOCK_VALUES, 8


class _Task(NamedTuple):
    """What all columns share. `y` and `scored` hold only the rows that are `used`."""

    y: Array
    scored: Scored
    used: Array | None  #: the rows with an outcome and some weight, or None for all
    complete: Array | bool  #: the rows that lack neither an outcome nor a weight
    ranks: bool
    min_share: float
    omit: bool
    has_null: bool


class _Part(NamedTuple):
    """What was found for some columns of one dtype."""

    found: Array
    n: Array
    lacking: Array  #: how many rows each drops that the outcome and the weights would keep
    whole: Array
    cuts: list[Array]
    cut_sizes: Array
    own: dict[int, Null]  #: of the columns that lack values
    dtype: np.dtype[Any]
    scale: Scale | None


def fit_splits(
    X: Data,
    y: Data,
    *,
    min_share: float = 0.1,
    ranks: bool = False,
    midpoint: bool = False,
    progress: bool = False,
    sample_weight: Data = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> SplitTable:
    """Find the cut of each column that best separates a numeric or a survival outcome.

    Each is what `fit_split` would give. A column that it would refuse, such as a constant one, is
    undefined, and does not stop the rest.

    Parameters
    ----------
    X
        A table of shape (n, d), whose columns hold numbers, times or declared levels.
    y
        Numbers of shape (n,), or a `Survival`.
    min_share
        Each group keeps this share of the column's rows, rounded down, and at least one row.
    ranks
        Whether to split the mid-ranks of y.
    midpoint
        Whether to move each threshold from an observed value to halfway across the gap.
    progress
        Shows a progress bar.
    sample_weight
        A weight of at least 0 for each row, as in `fit_split`.
    nan_policy
        "raise" refuses missing values. Under "omit", each column drops only its own incomplete
        rows.
    n_threads
        The most threads to use.

    Returns
    -------
    SplitTable
        An entry for each column, and p-values that pay for both the cuts and the columns.

    Examples
    --------
    >>> fit_splits([[1, 5], [2, 5], [3, 5], [4, 5]], [1.0, 2.0, 7.0, 9.0])
    SplitTable(2 columns, 1 undefined, scores='values')
    """
    sample = Sample(X, y, sample_weight, nan_policy, n_threads, "X", feature_table, read_outcome)
    share = read_options(sample, min_share, ranks, midpoint)
    frame, outcome, weights = sample.rows
    assert isinstance(frame, Frame)
    counts, used = check_rows(sample.rows, with_x=False)
    size, rows = sample.judge(counts), slice(None) if used is None else used
    y = outcome.values[..., rows]
    scored = score_rows(y, None if weights is None else weights.values[rows], ranks)
    if scored.search(share).state in (SplitOutcome.CONSTANT_SCORES, SplitOutcome.UNUSABLE_SCORES):
        raise unusable_outcome(y)
    shared = score_null(scored)
    incomplete = find_missing([outcome, weights or outcome], frame.n_rows).rows
    complete = incomplete is None or ~incomplete
    task = _Task(y, scored, used, complete, ranks, share, sample.omit, shared is not NO_NULL)
    workers = threads.thread_count(n_threads, frame.width * frame.n_rows)
    jobs = (partial(_search, task, block) for block in _blocks(frame, workers))
    parts: list[_Part] = []
    with progress_line(progress, "Columns", frame.width) as advance:
        for wave in threads.stream(jobs, workers, 8 * workers):
            if not sample.omit and any(part.lacking.any() for part in wave):
                sample.explain()
            parts += wave
            advance(sum(len(part.found) for part in wave))
    return _as_table(parts, task, shared, size.n_dropped, sample.names or (), midpoint)


def _blocks(frame: Frame, workers: int) -> Iterator[Column]:
    """Columns of one dtype, of shape (k, n)."""
    step = min(max(_JOB_VALUES // frame.n_rows, _JOB_COLUMNS), -(-frame.width // workers))
    for block in frame.blocks():
        if block.values.ndim == 1:
            yield block.reshape((1, frame.n_rows))
        else:
            yield from (
                Column(block.values[j : j + step]) for j in range(0, len(block.values), step)
            )


def _search(task: _Task, given: Column) -> _Part:
    block = given if task.used is None else given.part(task.used)
    x, scored, width = block.values, task.scored, len(block.values)
    found = scored.search(task.min_share).columns(x)
    part = _Part(
        found=found,
        n=np.full(width, x.shape[1]),
        lacking=np.zeros(width, np.int64),
        whole=np.full(width, scored.whole),
        cuts=[NO_NULL.cuts] * width,
        cut_sizes=np.zeros(width, np.int64),
        own={},
        dtype=x.dtype,
        scale=block.scale,
    )
    # A column that the kernel has split lacks no value that it could see.
    is_seen = block is given and given.masked is None
    lacks_none = is_seen and (found["outcome"] == SplitOutcome.SPLIT).all()
    if not lacks_none and (missing := given.missing()) is not None:
        part.lacking[:] = np.count_nonzero(missing & task.complete, axis=1)
        if not task.omit:
            return part
        missing = missing if task.used is None else missing[:, task.used]
        for j in np.flatnonzero(missing.any(axis=1)).tolist():
            _search_own_rows(task, x[j], ~missing[j], part, j)
    is_split = (found["outcome"] == SplitOutcome.SPLIT) & (part.n == x.shape[1])
    tied = np.flatnonzero(is_split & ((found["may_tie"] != 0) | (scored.weights is not None)))
    if len(tied) and task.has_null:
        cuts, part.cut_sizes[tied] = allowed_cuts(x[tied], scored.weights, task.min_share)
        ends = part.cut_sizes[tied].cumsum().tolist()
        for j, (start, stop) in zip(tied.tolist(), pairwise([0, *ends]), strict=True):
            part.cuts[j] = cuts[start:stop]
    return part


def _search_own_rows(task: _Task, x: Array, present: Array, part: _Part, j: int) -> None:
    """Ranks and log-rank scores depend on which rows there are, so it needs its own scores."""
    x, weights, found = x[present], task.scored.weights, part.found[j : j + 1]
    part.n[j], found[:] = len(x), np.zeros(1, SPLITS)
    if not len(x):
        found["outcome"] = SplitOutcome.NO_CUT
        return
    weights = None if weights is None else weights[present]
    scored = score_rows(task.y[..., present], weights, task.ranks)
    found[:], part.whole[j] = scored.search(task.min_share).columns(x[None]), scored.whole
    for mean in "low_mean", "high_mean":
        found[mean] += scored.offset - task.scored.offset
    if found["outcome"] == SplitOutcome.SPLIT:
        null = part.own[j] = null_of(x, scored, task.min_share)
        part.cuts[j], part.cut_sizes[j] = null.cuts, len(null.cuts)


def _as_table(
    parts: list[_Part], task: _Task, shared: Null, dropped: int, names: Any, midpoint: bool
) -> SplitTable:
    found = np.concatenate([part.found for part in parts])
    if np.isinf(found["risk"]).any():
        raise too_large()
    dtypes: list[np.dtype[Any]] = []
    scales: list[Scale | None] = []
    own: dict[int, Null] = {}
    for part in parts:
        own |= {len(dtypes) + j: null for j, null in part.own.items()}
        dtypes += [part.dtype] * len(part.found)
        scales += [part.scale] * len(part.found)
    cuts = [NO_NULL.cuts, *(part.cuts[j] for part in parts for j in part.cut_sizes.nonzero()[0])]
    nulls = Nulls.join(shared, own, cuts, np.concatenate([part.cut_sizes for part in parts]))
    thresholds, neighbors = cuts_of_keys(found, dtypes, midpoint)
    scored, none = task.scored, np.zeros(0)
    counts = np.column_stack([found["low_weight"], found["high_weight"]]).ravel()
    means = np.column_stack([found["low_mean"], found["high_mean"]]).ravel() + float(scored.offset)
    is_timed = scored.kind == "logrank"
    return SplitTable(
        n=np.concatenate([part.n for part in parts]).astype(np.int64),
        n_dropped=dropped + np.concatenate([part.lacking for part in parts]),
        defined=found["outcome"] == SplitOutcome.SPLIT,
        scores=scored.kind,
        min_share=task.min_share,
        _thresholds=thresholds,
        _neighbors=neighbors,
        _statistics=found["statistic"].copy(),
        _risks=found["risk"].copy(),
        _counts=counts.astype(np.int64) if scored.weights is None else counts,
        _means=none if is_timed else means,
        _hazard_ratios=np.nan_to_num(found["hazard_ratio"], nan=-1, posinf=np.inf)
        if is_timed
        else none,
        _whole_weights=np.concatenate([part.whole for part in parts]),
        _scales=save_scales(scales),
        _column_names=names,
        _distinct_scores=nulls.scores,
        _score_counts=nulls.counts,
        _score_edges=nulls.score_edges,
        _cuts=nulls.cuts,
        _cut_edges=nulls.cut_edges,
    )
