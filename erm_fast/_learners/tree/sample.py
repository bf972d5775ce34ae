"""Reads a table of any columns, and labels of any number of classes, for a tree."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast._inputs import target
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, Frame, Table
from erm_fast._inputs.groups import find_groups
from erm_fast._inputs.levels import as_numpy_strings, check_spelling, refuse_numbers_as_text
from erm_fast._inputs.reading import as_query, read_table
from erm_fast._inputs.rows import SampleSize, check_rows
from erm_fast._inputs.sample import Sample
from erm_fast._results.rule_model import Variable, unordered
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import native
from erm_fast._values.scales import Scale, levels_of, rank_dtype

TreeNanPolicy: TypeAlias = Literal["raise", "omit", "learn"]

MAX_CLASSES = 64
#: A column of more than so many levels may not have them for more than this share of its rows.
FEW_LEVELS, MAX_LEVEL_SHARE = 20, 0.8


def is_unordered(scale: Scale | None) -> bool:
    return scale is not None and not scale.ordered


def as_tree_feature(column: Column, name: str) -> Column:
    """Strings and categories with no order stay codes. Flags and times keep their own order."""
    scale = column.scale
    if scale is None or scale.levels is None or scale.ordered or scale.levels.dtype.kind in "bMm":
        return as_query(column, name)
    return column


def as_ordered_feature(column: Column, name: str) -> Column:
    """For a column on Dask."""
    if is_unordered((column := as_tree_feature(column, name)).scale):
        raise TypeError(
            f"{name} holds levels with no order, and a tree on those does not stream. Call "
            ".compute() first, or declare an order for them."
        )
    return column


def tree_table(X: Data, name: str) -> Table:
    return read_table(X, name, as_tree_feature)


class TreeSample(Sample):
    def judge(self, counts: RowCounts) -> SampleSize:
        try:
            return super().judge(counts)
        except ValueError as refusal:
            if counts.missing_x and not self.lazy:
                remedy = 'nan_policy="learn" lets each split choose a side for missing values.'
                raise ValueError(f"{refusal} {remedy}") from None
            if counts.incomplete and not (self.needs_x or self.omit):
                note = 'To keep "learn", drop them first: "omit" also drops rows that lack an X.'
                raise ValueError(f"{refusal} {note}") from None
            raise

    def has_two_classes(self) -> bool:
        """Or fewer."""
        found = target.first_labels(self.rows.y)
        return len(found) < 2 or not target.has_third(self.rows.y, found)

    def is_plain(self) -> bool:
        """Whether every column has an order, and no missing value is to be learnt."""
        assert isinstance(self.rows.columns, Frame)
        return not any(
            is_unordered(block.scale) or (not self.needs_x and block.missing() is not None)
            for block in self.rows.columns.blocks()
        )


class TwoClassSample(TreeSample, BinarySample):
    """As the searches for one cut take it."""


def choose_pair(found: Array, pos_label: Any, *, needs_positive: bool) -> Array:
    """Where the classes play the same part, the positive is by default the last in sorted order."""
    is_free = pos_label is None and not needs_positive
    if is_free and len(found) <= 2 and target.standard_pair(found) is None:
        return np.sort(found).astype(native(found.dtype))
    return target.choose_pair(found, pos_label)


class Features(NamedTuple):
    """The rows that a tree is fitted on."""

    columns: list[Array]
    masks: list[Array | None]  #: of each column's missing values, if it has any
    scales: list[Scale | None]
    classes: Array  #: of each row, as a place in `labels`
    labels: Array  #: sorted if there are over two; or else as `choose_pair` gives them
    weights: Array | None
    size: SampleSize

    @property
    def n_classes(self) -> int:
        return max(len(self.labels), 2)

    def variable(self, j: int) -> Variable:
        return Variable(j, native(self.columns[j].dtype), self.scales[j])


def read_features(sample: TreeSample, pos_label: Any, *, needs_positive: bool) -> Features:
    counts, used = check_rows(sample.rows, sample.needs_x)
    size = sample.judge(counts)
    for column in sample.rows.columns:
        if is_unordered(column.scale):
            refuse_numbers_as_text(column, column.title("X"))
            check_spelling(column, column.title("X"))
    given, y, weights = sample.rows if used is None else sample.rows.part(used)
    columns = [_sort_levels(column) if is_unordered(column.scale) else column for column in given]
    if sample.has_two_classes():
        found = target.first_labels(sample.rows.y)
    else:
        groups = find_groups([y])
        found = groups.names[0].values
    if len(found) > 2:
        _check_classes(found, pos_label, needs_positive=needs_positive)
        order = found.argsort()
        classes, labels = order.argsort().astype(np.uint8)[groups.of_rows()], found[order]
    else:
        labels = choose_pair(found, pos_label, needs_positive=needs_positive)
        codes, pair = target.code_labels(y, labels, None)
        classes = (codes == pair[1]).view(np.uint8)
    doubles = None if weights is None else weights.values.astype(np.float64, copy=False)
    if doubles is not None:  # so that the order of the rows cannot round it
        size = size._replace(total_weight=float(np.sort(doubles).sum()))
    return Features(
        [column.values for column in columns],
        [None if sample.needs_x else column.missing() for column in columns],
        [column.scale for column in columns],
        classes,
        labels.astype(native(labels.dtype)),
        doubles,
        size,
    )


def _check_classes(found: Array, pos_label: Any, *, needs_positive: bool) -> None:
    holds = f"y holds {len(found):,} labels: {target.list_labels(found)}."
    if len(found) > MAX_CLASSES or (found.dtype.kind == "f" and (found != np.floor(found)).any()):
        raise ValueError(
            f"{holds} A tree predicts classes, and is limited to {MAX_CLASSES}. Numbers that "
            "name classes must be whole. For a numeric outcome, use fit_split."
        )
    if needs_positive or pos_label is not None:
        raise ValueError(
            f"{holds} {'A Cost' if needs_positive else 'pos_label'} is for at most two labels. "
            "Leave it out or, to set one label against the rest, pass y == label."
        )


def _sort_levels(column: Column) -> Column:
    """With just the levels that occur, sorted, so that row order cannot decide a tie."""
    levels, missing = levels_of(column.scale), column.missing()
    assert levels is not None
    present = column.values if missing is None else column.values[~missing]
    seen = np.flatnonzero(np.bincount(present.astype(np.intp, copy=False)))
    if len(seen) > max(FEW_LEVELS, MAX_LEVEL_SHARE * len(present)):
        raise ValueError(
            f"{column.title('X')} has {len(seen):,} levels in {len(present):,} rows. With a level "
            "for nearly every row, as names and IDs have, a split could only single out rows. "
            "Drop the column, or merge its levels."
        )
    seen = seen[levels[seen].argsort()] if len(seen) else np.zeros(1, np.intp)
    ranks = np.zeros(len(levels), rank_dtype(seen))
    ranks[seen] = np.arange(len(seen))
    codes = ranks.take(column.values, mode="clip")
    return as_numpy_strings(column.holding(codes, unordered(levels[seen])))
