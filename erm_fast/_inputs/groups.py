"""Numbers the distinct values of a column, or the combinations of several: groups or classes."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.adapters.numpy import is_nested
from erm_fast._inputs.column import Column, Role, Table
from erm_fast._inputs.levels import check_spelling
from erm_fast._inputs.reading import as_query, column_or_table, read_column
from erm_fast._inputs.rows import require_same_rows
from erm_fast._utils.kernel_types import Numbering
from erm_fast._utils.types import Array, Data


class Groups(NamedTuple):
    #: For each column, its value in each group. The groups are in sorted or declared order.
    names: list[Column]
    codes: Array  #: of each row
    ranks: Array  #: the place in `names` of each code; their number for a missing group

    def size(self) -> int:
        return self.names[0].n_rows

    def of_rows(self) -> Array:
        """Each row's rank, in a narrow dtype."""
        return _kernels.recode(self.codes, self.ranks.astype(np.min_scalar_type(-self.size() - 1)))


def read_grouping(data: Data, name: str, n: int, role: Role = check_spelling) -> Table:
    """One column for `n` rows, a table of several, or a list of them as `groupby` takes."""
    if not is_nested(data) or (len(data) == n and isinstance(data[0], list | tuple | np.ndarray)):
        return column_or_table(data, name, role)
    columns = [read_column(part, f"{name}[{j}]", role) for j, part in enumerate(data)]
    require_same_rows([(name, column) for column in columns])
    return Table(columns, None)


def find_groups(columns: Sequence[Column]) -> Groups:
    """A row that lacks a value in any of the columns is in no group."""
    groups = _of_one(columns[0])
    for other in map(_of_one, columns[1:]):
        first, second, count = groups.of_rows(), other.of_rows(), other.size()
        missing = (first == groups.size()) | (second == count)
        both = _of_one(Column(first.astype(np.int64) * count + second, missing))
        left, right = np.divmod(both.names[0].values, max(count, 1))
        names = [*(column.part(left) for column in groups.names), other.names[0].part(right)]
        groups = both._replace(names=names)
    return groups


def _of_one(column: Column) -> Groups:
    numbers, rows = _number(column)
    distinct = column.part(rows)
    missing = distinct.missing()
    known = np.arange(len(rows)) if missing is None else np.flatnonzero(~missing)
    present = as_query(distinct.part(known), "groups")
    is_declared = present.scale is not None and present.scale.ordered
    order = (present if is_declared else present.by_value()).values.argsort()
    ranks = np.full(len(rows), len(known))
    ranks[known[order]] = np.arange(len(known))
    names = present.part(order).by_value()
    return Groups([Column(names.values, None, names.scale, column.name)], numbers, ranks)


def _number(column: Column) -> Numbering:
    # A random seed means that no set of groups can be slow by design.
    numbering = _kernels.number_values(column.values, int.from_bytes(os.urandom(8)))
    if column.masked is None or not column.masked.any():
        return numbering
    return _number(
        Column(np.where(column.masked, np.int64(-1), numbering.numbers.astype(np.int64)))
    )
