"""The one reader of a sample: x, y and weights, from any containers, in memory or on Dask."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from erm_fast._inputs.adapters.dispatch import LazyInput, adapter, is_lazy
from erm_fast._inputs.column import Column, Name, Table, describe_missing
from erm_fast._inputs.groups import find_groups, read_grouping
from erm_fast._inputs.reading import (
    ColumnReader,
    XReader,
    as_feature,
    one_feature,
    read_column,
    read_labels,
)
from erm_fast._inputs.rows import (
    Rows,
    SampleSize,
    accept_sample,
    check_rows,
    incomplete_columns,
    read_rows,
    require_same_rows,
)
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.sources import ArraySource, Source, source_changed
from erm_fast._utils.types import Array, Data, make


class Complete(NamedTuple):
    """The rows that a fit uses."""

    columns: list[Array]
    y: Column
    weights: Array | None
    sample_size: SampleSize


class Sample:
    """Reading looks at no number. A fault is found by a kernel's own pass, or by `complete`.

    With `streams`, it may be on Dask, and an array's examples run along `row_axis`. Without
    `needs_x`, a missing x is no fault.
    """

    names: tuple[Name, ...] | None = None
    #: The chunks of a sample on Dask. Its `rows` are then empty, and only show the dtypes.
    lazy: Source[Rows] | None

    def __init__(
        self,
        x: Data,
        y: Data,
        sample_weight: Data,
        nan_policy: str,
        n_threads: int | None,
        x_name: str = "x",
        read_x: XReader = one_feature,
        read_y: ColumnReader = read_labels,
        streams: bool = False,
        needs_x: bool = True,
        row_axis: int = 0,
    ) -> None:
        if n_threads is not None or type(nan_policy) is not str or nan_policy != "raise":
            check_shared(nan_policy, n_threads)
        self.n_threads, self.omit, self.lazy = n_threads, nan_policy == "omit", None
        self.x_name, self.needs_x, self.weighted = x_name, needs_x, sample_weight is not None
        try:
            if read_x is one_feature:
                columns: Sequence[Column] = [read_column(x, x_name, as_feature)]
            else:
                columns, self.names = read_x(x, x_name)
            self.rows = read_rows(columns, x_name, read_y(y, "y"), sample_weight)
            return
        except LazyInput:
            if not (streams and any(map(is_lazy, (x, y, sample_weight)))):
                raise
        self.lazy, self.rows, self.names = adapter("dask").open_dask(
            x, x_name, read_x, y, read_y, sample_weight, n_threads, row_axis
        )

    @property
    def marker(self) -> Name | None:
        """The name of x's first column."""
        return self.rows.columns[0].name

    def chunks(self) -> Source[Rows]:
        return self.lazy or ArraySource(self.rows, self.n_threads)

    def read_grouping(self, data: Data, name: str) -> Table:
        """More columns of the call, which put its rows in groups."""
        table = read_grouping(data, name, self.rows.size())
        require_same_rows([*self.rows.parts(self.x_name), *((name, c) for c in table.columns)])
        return table

    def read_clusters(self, clusters: Data) -> Array:
        """Each row's cluster, numbered from 0 with no gap, or -1 where `complete` drops the row.

        Call it before any pass over the rows: one that has no cluster becomes incomplete.
        """
        if self.lazy is not None or is_lazy(clusters):
            raise TypeError(
                "clusters= does not stream from Dask. If the data fit in memory, call .compute() "
                "on them first."
            )
        columns = self.read_grouping(clusters, "clusters").columns
        groups = find_groups(columns)
        numbers, count = groups.of_rows(), groups.size()
        if groups.ranks.max(initial=-1) == count:
            missing, y = numbers == count, self.rows.y
            if not (self.omit and count):
                remedy = ', or pass nan_policy="omit" to drop those rows' * bool(count)
                found = describe_missing(int(missing.sum()))
                raise ValueError(f"clusters has {found}. Fill them in{remedy}.")
            masked = missing if y.masked is None else missing | y.masked
            self.rows = self.rows._replace(y=replace(y, masked=masked))
        if (used := check_rows(self.rows, self.needs_x).used) is None:
            return numbers
        ranks = np.cumsum(np.bincount(numbers[used], minlength=count + 1) > 0) - 1
        return np.where(used, ranks.astype(numbers.dtype)[numbers], -1)

    def complete(self) -> Complete:
        """The rows that have every value and some weight, for a learner that works on arrays."""
        rows = self.rows
        counts, used = check_rows(rows, self.needs_x)
        size = self.judge(counts)
        columns, y, weights = rows if used is None else rows.part(used)
        doubles = None if weights is None else weights.values.astype(np.float64, copy=False)
        return make(Complete, ([column.values for column in columns], y, doubles, size))

    def judge(self, counts: RowCounts) -> SampleSize:
        """Accept or refuse the sample, on the counts of `check_rows`."""
        if counts.rows and not (counts.incomplete or self.weighted):
            return make(SampleSize, (counts.rows, 0, None, True))
        names = []
        if counts.missing_x and (not self.omit or counts.incomplete == counts.rows):
            lacking = self.chunks().reduce(incomplete_columns, _union)
            names = [self._column_name(j) for j in sorted(lacking)]
        return accept_sample(counts, self.x_name, self.omit, self.weighted, names)

    def accept(self, counts: RowCounts, weight: float) -> SampleSize:
        """As `judge`, on the briefer counts of a kernel's pass."""
        dropped = self.omit and counts.incomplete < counts.rows
        if counts.invalid or (counts.incomplete and not dropped):
            self.explain()
        return accept_sample(counts, self.x_name, self.omit, self.weighted, weight=weight)

    def explain(self) -> NoReturn:
        """A kernel met a fault. Read the sample again, slowly, to say what it is."""
        task = partial(_count_faults, self.needs_x)
        self.judge(self.chunks().reduce(task, RowCounts.merge, cost=len(self.rows.columns) or 1))
        self._refuse_labels()
        raise source_changed()

    def _column_name(self, j: int) -> Name | None:
        return self.rows.columns[j].name

    def _refuse_labels(self) -> None:
        """Raise if y holds what the target cannot."""


def _count_faults(with_x: bool, rows: Rows) -> RowCounts:
    return check_rows(rows, with_x).counts


def _union(parts: Sequence[set[int]]) -> set[int]:
    return set().union(*parts)


def require_in_memory(option: str, remedy: str, **inputs: Data) -> None:
    """Refuse Dask input for an option that does not stream, in a function that otherwise does."""
    for name, data in inputs.items():
        if is_lazy(data):
            raise TypeError(
                f"{name} is a Dask collection, and {option} does not stream. {remedy} "
                "Or, if the data fit in memory, call .compute() on them first."
            )
