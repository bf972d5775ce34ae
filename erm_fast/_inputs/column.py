"""What every container is read into: a column of values, or a frame of columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from erm_fast._utils.types import Array, Data
from erm_fast._values.scales import NAIVE, Scale

Name = str | int

#: A frame may have to copy a block's columns together, so a block holds at most this many values.
BLOCK_VALUES = 1 << 18
#: Fewer columns than this are quicker to read one by one.
MIN_BLOCK_COLUMNS = 8
_least = np.minimum.reduce


@dataclass(slots=True, eq=False)
class Column:
    """Values whose last axis is the example. Where `scale` has levels, they are codes into them."""

    values: Array
    #: Marks the missing values, except NaN and NaT, which stay in `values`.
    masked: Array | None = None
    scale: Scale | None = None
    name: Name | None = None  #: a series' name, or the column's name or number in its table
    row_index: Any = None  #: the container's own labels of the rows, if it has any

    @property
    def n_rows(self) -> int:
        return self.values.shape[-1]

    def part(self, rows: slice | Array) -> "Column":
        masked = None if self.masked is None else self.masked[..., rows]
        return Column(self.values[..., rows], masked, self.scale, self.name)

    def reshape(self, shape: tuple[int, ...]) -> "Column":
        masked = None if self.masked is None else self.masked.reshape(shape)
        return Column(self.values.reshape(shape), masked, self.scale, self.name, self.row_index)

    def holding(self, values: Array, scale: Scale | None) -> "Column":
        """The same rows in another form."""
        return Column(values, self.masked, scale, self.name, self.row_index)

    def by_value(self) -> "Column":
        """With its codes, if it holds any, turned into their levels."""
        if self.scale is None or self.scale.levels is None:
            return self
        levels, zone = self.scale.levels, self.scale.zone
        times = Scale(zone=zone) if zone else NAIVE
        return self.holding(levels[self.values], times if levels.dtype.kind == "M" else None)

    def title(self, argument: str) -> str:
        """What a message calls this column of an argument."""
        return argument if self.name is None else f"{argument}'s column {self.name!r}"

    def may_lack_values(self) -> bool:
        """False only if no value is missing. It makes no mask."""
        values = self.values
        if self.masked is not None:
            return True
        # The minimum is NaN or NaT if any value is, and needs no temporary.
        return (
            values.dtype.kind in "fMm"
            and values.size > 0
            and bool((v := _least(values, None)) != v)
        )

    def missing(self) -> Array | None:
        """The mask of every missing value, or None when there is none."""
        if not self.may_lack_values():
            return None
        found, kind = self.masked, self.values.dtype.kind
        if kind in "fMm":
            own: Array = np.isnan(self.values) if kind == "f" else np.isnat(self.values)
            found = own if found is None else own | found
        return found if found is not None and found.any() else None

    def is_blank(self) -> bool:
        """Whether no value is present, so that the dtype says nothing."""
        if self.n_rows and self.part(slice(1)).missing() is None:
            return False
        return (missing := self.missing()) is None or bool(missing.all())


#: Checks or converts a column for its part in a call, given what messages call it.
Role = Callable[[Column, str], Column]


@dataclass(eq=False)
class Frame(Sequence[Column]):
    """A table's columns, read on demand, so that a wide one costs no Python object a column."""

    width: int
    n_rows: int
    names: tuple[Name, ...] | None
    #: Gives the columns in order. Up to that many of plain numbers may come as a (k, n) block.
    read: Callable[[int], Iterable[Column]]
    row_index: Any = None
    read_one: Callable[[int], Column] | None = None  #: by its number, in any thread

    def blocks(self) -> Iterable[Column]:
        step = BLOCK_VALUES // max(self.n_rows, 1)
        return self.read(step if step >= MIN_BLOCK_COLUMNS else 0)

    @cached_property
    def columns(self) -> list[Column]:
        columns = [column for block in self.read(0) for column in _split(block)]
        for j, column in enumerate(columns):
            column.name, column.row_index = self.label(j), self.row_index
        return columns

    def label(self, j: int) -> Name:
        return self.names[j] if self.names else j

    def with_role(self, role: Role, name: str) -> "Frame":
        """Plain numbers suit every role, so blocks pass as they are."""

        def read(step: int) -> Iterator[Column]:
            j = 0
            for block in self.read(step):
                is_one = block.values.ndim == 1
                yield role(block, f"{name}[{self.label(j)!r}]") if is_one else block
                j += 1 if is_one else len(block.values)

        return Frame(self.width, self.n_rows, self.names, read, self.row_index)

    def __len__(self) -> int:
        return self.width

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, j: Any) -> Any:
        return self.columns[j]


def _split(block: Column) -> Iterable[Column]:
    return map(Column, block.values) if block.values.ndim > 1 else [block.part(slice(None))]


class Table(NamedTuple):
    columns: Sequence[Column]
    names: tuple[Name, ...] | None  #: a dataframe's


def as_name(name: object) -> Name:
    return name if type(name) is int else str(name)


def as_names(labels: Data) -> tuple[Name, ...]:
    names = tuple(labels)
    return names if set(map(type, names)) <= {str, int} else tuple(map(as_name, names))


def as_masked(column: Column) -> Array:
    values = column.by_value().values
    return values if column.masked is None else np.ma.array(values, mask=column.masked)


def spread(present: Column, missing: Array | None) -> Column:
    """Put the values that are present back among the missing, so that none turns into a float."""
    if missing is None or not missing.any():
        return present
    filler = present.values[:1] if len(present.values) else np.zeros(1, present.values.dtype)
    values, masked = np.repeat(filler, len(missing)), missing.copy()
    values[~missing] = present.values
    if present.masked is not None:
        masked[~missing] = present.masked
    return Column(values, masked, present.scale)


def require_complete(column: Column, name: str) -> Array:
    """The values of an argument in which nothing may be missing."""
    if (missing := column.missing()) is not None:
        found = describe_missing(int(missing.sum()), [column.name])
        raise ValueError(f"{name} has {found}. Drop or fill them in first.")
    return column.values


def describe_missing(count: int, columns: Sequence[Name | None] = ()) -> str:
    text = f"{count} missing value{'s' * (count != 1)} (NaN, NaT, None, null or masked)"
    named = [repr(column) for column in columns if column is not None]
    listed = ", ".join(named[:6]) + f" and {len(named) - 6} more" * (len(named) > 6)
    return f"{text} in column{'s' * (len(named) > 1)} {listed}" if named else text
