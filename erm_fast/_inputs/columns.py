"""A column of values with its gaps, scale and name, and tables of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.scales import Scale
from erm_fast._utils.types import Array, Data

Name = str | int


@dataclass(slots=True, eq=False)
class Column:
    """Values whose last axis is the example. NaN and NaT stay in; other gaps are in `masked`."""

    values: Array
    masked: Array | None = None
    scale: Scale | None = None
    name: Name | None = None  #: a series' name, or the column's name or number in its table

    def part(self, rows: slice | Array) -> "Column":
        masked = None if self.masked is None else self.masked[..., rows]
        return Column(self.values[..., rows], masked, self.scale, self.name)

    def title(self, argument: str) -> str:
        """What a message calls this column of an argument."""
        return argument if self.name is None else f"{argument}'s column {self.name!r}"

    def missing(self) -> Array | None:
        """The mask of every missing value, or None when there is none."""
        values, masked = self.values, self.masked
        kind = values.dtype.kind
        # The minimum is NaN or NaT if any value is, and needs no temporary.
        if kind in "fMm" and values.size and (least := values.min()) != least:
            gaps: Array = np.isnan(values) if kind == "f" else np.isnat(values)
            return gaps if masked is None else gaps | masked
        return masked if masked is not None and masked.any() else None


class Table(NamedTuple):
    columns: list[Column]
    names: tuple[Name, ...] | None  #: a dataframe's


class Frame(NamedTuple):
    """A dataframe's columns, each still in its own library's form."""

    columns: list[Data]
    names: tuple[Name, ...]


#: Reads one column, given its name.
ColumnReader = Callable[[Data, str], Column]


def as_masked(column: Column) -> Array:
    return (
        column.values if column.masked is None else np.ma.array(column.values, mask=column.masked)
    )


def require_complete(column: Column, name: str) -> Array:
    """The values of an argument in which nothing may be missing."""
    if (gaps := column.missing()) is not None:
        found = describe_missing(int(gaps.sum()), [column.name])
        raise ValueError(f"{name} has {found}. Drop or fill them in first.")
    return column.values


def describe_missing(count: int, columns: Sequence[Name | None] = ()) -> str:
    text = f"{count} missing value{'s' * (count != 1)} (NaN, NaT, None, null or masked)"
    named = [repr(column) for column in columns if column is not None]
    listed = ", ".join(named[:6]) + f" and {len(named) - 6} more" * (len(named) > 6)
    return f"{text} in column{'s' * (len(named) > 1)} {listed}" if named else text
