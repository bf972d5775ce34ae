"""The exact best threshold of each column, each label or each group."""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Frame, Name, Table, describe_missing
from erm_fast._inputs.groups import find_groups
from erm_fast._inputs.reading import feature_table, open_table, read_labels
from erm_fast._inputs.sample import require_in_memory
from erm_fast._kernels import Outcome
from erm_fast._learners.threshold.cuts import cuts_of_keys
from erm_fast._learners.threshold.fit import read_options, threshold_fit
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._learners.threshold.screening import TieScan
from erm_fast._learners.threshold.table_result import DIRECTIONS, ThresholdTable
from erm_fast._risk.objectives import BalancedError, Objective, ObjectiveLike, UndefinedRisk
from erm_fast._search.batches import label_matrix
from erm_fast._search.in_memory import Searched, check_rows_fit, search_groups, search_table
from erm_fast._search.minimise import minimise
from erm_fast._utils.arguments import check_flag, check_shared, read_integer
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import OPPOSITE, Array, Data, Direction, NanPolicy, Side
from erm_fast._values.scales import save_scale, save_scales


class _Entries(NamedTuple):
    searched: Searched
    labels: Array
    column_names: tuple[Name, ...] = ()
    groups: Table = Table((), None)  #: each grouping column's value in each group
    pooled: ThresholdFit | None = None


def fit_thresholds(
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    min_class_size: int = 0,
    direction: Direction | None = None,
    objective: ObjectiveLike = "error",
    midpoint: bool = False,
    auc: bool = False,
    progress: bool = False,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ThresholdTable:
    """Find the best threshold of each column, each label or each group.

    Each rule is what `fit_threshold` would give, at a small part of the cost. An entry's
    certificate covers having picked it as the best of the table. The data must be in memory, or
    memory-mapped.

    Parameters
    ----------
    X
        A table of shape (n, d), for one cut a column; or with `groups`, values of shape (n,).
    y
        Labels of two classes, of shape (n,); or of shape (n, d), to cut column j of `X` against
        column j of `y`.
    groups
        Each row's group, as numbers, text or categories. There is one cut for each, in sorted
        order. A table or a list of several columns groups by all of them.
    min_class_size
        For a group with fewer rows than this of either class, `predict` uses the cut on all rows.
    direction
        ">=" if high values are positive, "<=" if low ones are, or "auto" for the better of the two
        in each entry. By default, columns take "auto", a matrix of labels takes ">=", and all
        groups take the direction of the cut on all rows.
    objective
        What to minimise, as in `fit_threshold`.
    midpoint
        Whether to move each threshold from an observed value to halfway across the gap.
    auc
        Whether to find each entry's area under the ROC curve too, which takes a sort of each.
    progress
        Shows a progress bar.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values. Under "omit", each column drops only its own incomplete
        rows.
    n_threads
        The most threads to use.

    Returns
    -------
    ThresholdTable
        An entry for each column, label or group.

    Examples
    --------
    >>> fit_thresholds([1, 2, 7, 9], [0, 1, 0, 1], groups=["a", "a", "b", "b"]).get("b")
    ThresholdFit(x >= 9, errors=0, n=2)
    """
    goal = read_options("auto" if direction is None else direction, objective, midpoint)
    check_shared(nan_policy, n_threads)
    check_flag("auc", auc)
    if (least := read_integer("min_class_size", min_class_size, least=0)) and groups is None:
        raise ValueError("min_class_size has no effect without groups.")
    inputs = {"X": X, "y": y, "groups": groups, "sample_weight": sample_weight}
    require_in_memory("fit_thresholds", "fit_threshold and fit_stump do.", **inputs)
    shared = sample_weight, pos_label, nan_policy, n_threads
    scan = TieScan(auc)
    if groups is None:
        sample, names = _read_columns(X, y, *shared)
        direction = direction or (">=" if sample.rows.y.values.ndim > 1 else "auto")
        searched = search_table(sample, goal, direction, progress=progress, inspect=scan.add)
        entries = _Entries(searched, sample.pair, names)
    else:
        sample = BinarySample(X, y, *shared, x_name="X")
        entries = _by_group(sample, groups, goal, direction, midpoint, progress, scan)
    # The pooled direction was chosen from the data too, so a group's p-value must pay for both.
    searched_in = direction or "auto"
    return _as_table(entries, goal, searched_in, midpoint, sample_weight is not None, least, scan)


def _read_columns(
    X: Data, y: Data, weights: Data, pos_label: Any, nan_policy: str, n_threads: int | None
) -> tuple[BinarySample, tuple[Name, ...]]:
    """The sample and its entries' names. Under "omit", each column drops only its own rows."""
    scores, labels = feature_table(X, "X"), open_table(y, "y")
    is_matrix = isinstance(labels, Frame) and labels.width > 1
    sample = BinarySample(
        X,
        labels,
        weights,
        pos_label,
        nan_policy,
        n_threads,
        x_name="X",
        read_x=lambda *_: scores,
        read_y=(lambda given, _: label_matrix(given, scores)) if is_matrix else read_labels,
        needs_x=nan_policy != "omit",
    )
    return sample, scores.names or (isinstance(labels, Frame) and is_matrix and labels.names) or ()


def _by_group(
    sample: BinarySample,
    given: Data,
    objective: Objective,
    direction: Direction | None,
    midpoint: bool,
    progress: bool,
    scan: TieScan,
) -> _Entries:
    rows = sample.whole()
    check_rows_fit(rows.size())
    columns, names = sample.read_grouping(given, "groups")
    groups = find_groups(columns)
    count = groups.size()
    if groups.ranks.max(initial=-1) == count and not (sample.omit and count):
        missing = describe_missing(int(np.sum(groups.ranks[groups.codes] == count)))
        remedy = ', or pass nan_policy="omit" to put those rows in no group' * bool(count)
        raise ValueError(f"groups has {missing}. Fill them in{remedy}.")
    try:
        _, cut = minimise(sample, objective, direction or "auto")
        pooled = threshold_fit(cut, sample.pair, objective, midpoint)
    except UndefinedRisk:
        pooled = None
    direction = direction or _shared_direction(sample, pooled)
    found = search_groups(rows, groups, objective, direction, sample.n_threads, progress, scan.add)
    searched = Searched(found, sample.dtypes, sample.scales)
    return _Entries(searched, sample.pair, (), Table(groups.names, names), pooled)


def _shared_direction(sample: BinarySample, pooled: ThresholdFit | None) -> Side:
    """The pooled rule's. If that is constant, as with rare positives, Youden's J still has one."""
    found = None if pooled is None else pooled.direction
    if found not in OPPOSITE:
        with contextlib.suppress(UndefinedRisk):
            found = minimise(sample, BalancedError(), "auto")[1]["direction"]
    return "<=" if found == "<=" else ">="


def _as_table(
    entries: _Entries,
    objective: Objective,
    direction: Direction,
    midpoint: bool,
    weighted: bool,
    min_class_size: int,
    scan: TieScan,
) -> ThresholdTable:
    (found, dtypes, scales), (groups, group_names) = entries.searched, entries.groups
    defined = found["outcome"] != Outcome.UNDEFINED
    _flag_lone_positives(found, ~defined)
    counts = Confusion(
        *(found[c].astype(float if weighted else np.int64) for c in Confusion._fields)
    )
    with np.errstate(all="ignore"):
        _require_weight(found, counts.tp + counts.fp + counts.fn + counts.tn)
        risks = objective._risk(counts) if objective._is_remembered else found["loss"]
    n = found["rows"] - found["incomplete"] - found["weightless"]
    smaller_class = np.minimum(found["positive_rows"], n - found["positive_rows"])
    thresholds, neighbors = cuts_of_keys(found, dtypes, midpoint)
    names = [c.values.astype(object) if c.values.dtype.kind in "US" else c.values for c in groups]
    ties = scan.result()
    return ThresholdTable(
        directions=DIRECTIONS.take(found["outcome"], mode="clip"),
        n=n,
        n_dropped=found["incomplete"].copy(),
        tp=counts.tp,
        fp=counts.fp,
        fn=counts.fn,
        tn=counts.tn,
        defined=defined,
        uses_pooled=((smaller_class < min_class_size) | ~defined) & (entries.pooled is not None),
        objective=objective._label(),
        pooled=entries.pooled,
        _thresholds=thresholds,
        _neighbors=neighbors,
        _risks=np.where(defined, risks, 0.0),
        _whole_weights=found["fractional"] == 0,
        _direction=direction,
        _labels=entries.labels,
        _scales=save_scales(scales),
        _column_names=entries.column_names,
        _groups=names[0] if names else None,
        _group_scale=save_scale(groups[0].scale) if names else None,
        _more_groups=tuple(names[1:]),
        _more_group_scales=save_scales([column.scale for column in groups[1:]]),
        _group_names=group_names if group_names and names[1:] else (),
        _tie_counts=ties.counts if len(ties.bounds) else None,
        _tie_bounds=ties.bounds if len(ties.bounds) else None,
        _areas=ties.areas if scan.with_areas else None,
    )


def _flag_lone_positives(found: Array, undefined: Array) -> None:
    """An entry with no best rule flags no one, which is plainly wrong if it has no negatives."""
    lone = undefined & (found["fn"] > 0) & (found["tn"] == 0)
    found["outcome"][lone] = Outcome.ALWAYS
    found["tp"][lone], found["fn"][lone] = found["fn"][lone], 0


def _require_weight(found: Array, totals: Array) -> None:
    """One entry may be left with no rows. If all are, the sample is at fault."""
    if not np.isfinite(totals).all():
        raise ValueError("The sum of sample_weight overflows. Scale the weights down.")
    if not totals.any():
        cause = "a weight of zero" if found["weightless"].any() else "a missing value"
        raise ValueError(f"Every row has {cause}, so the sample is empty.")
