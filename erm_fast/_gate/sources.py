"""Where rows live. Every pass over a sample is a `reduce` of a task over its chunks."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, Protocol, Self, TypeVar

from .. import _threads
from .._types import Data
from .containers import Column, Name, is_dask, is_table, read_column, read_table
from .rows import Rows, read_rows


class Divisible(Protocol):
    def size(self) -> int: ...
    def part(self, rows: slice, /) -> Self: ...


C = TypeVar("C", bound=Divisible)
D = TypeVar("D", bound=Divisible)
T = TypeVar("T")

#: Reads x, given its name, into columns and a frame's column names.
XReader = Callable[[Data, str], tuple[list[Column], tuple[Name, ...] | None]]


def source_changed() -> ValueError:
    return ValueError(
        "The data changed between passes, so no exact answer exists. Do not modify arrays during "
        "a call, and persist() a Dask collection whose chunks differ from one run to the next."
    )


def unchanged(value: Any) -> Any:
    return value


class Source(ABC, Generic[C]):
    @abstractmethod
    def map(self, convert: Callable[[C], D]) -> "Source[D]":
        """The same rows in another form."""

    @abstractmethod
    def reduce(
        self,
        task: Callable[[C], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], Any] = unchanged,
        *,
        cost: int = 1,
    ) -> Any:
        """One pass. `finish` runs where the merged result is. A row takes `cost` units of work."""

    @abstractmethod
    def peek(self, task: Callable[[C], T]) -> tuple[list[T], int]:
        """A cheap task's results on a few chunks, and an estimate of the number of rows."""


class ArraySource(Source[C]):
    """Arrays in memory or memory-mapped, cut into one short job after another."""

    def __init__(self, whole: C, n_threads: int | None) -> None:
        self.whole, self.n_threads = whole, n_threads

    def map(self, convert: Callable[[C], D]) -> "ArraySource[D]":
        return ArraySource(convert(self.whole), self.n_threads)

    def reduce(
        self,
        task: Callable[[C], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], Any] = unchanged,
        *,
        cost: int = 1,
    ) -> Any:
        n = self.whole.size()
        threads = _threads.thread_count(self.n_threads, n * cost)
        jobs = (partial(task, self.whole.part(part)) for part in _threads.split(n, threads, cost))
        merged: list[T] = []
        for results in _threads.stream(jobs, threads, wave=threads):
            merged = [merge(merged + results)]
        return finish(merged[0])

    def peek(self, task: Callable[[C], T]) -> tuple[list[T], int]:
        return [task(self.whole)], self.whole.size()


def one_column(x: Data, name: str) -> tuple[list[Column], None]:
    return [read_column(x, name)], None


def column_or_table(x: Data, name: str) -> tuple[list[Column], tuple[Name, ...] | None]:
    return read_table(x, name) if is_table(x) else one_column(x, name)


def open_source(
    x: Data,
    x_name: str,
    read_x: XReader,
    y: Data,
    weights: Data,
    n_threads: int | None,
    *,
    streams: bool = True,
    row_axis: int = 0,
) -> tuple[Source[Rows], Rows, tuple[Name, ...] | None]:
    """The source, rows that show its dtypes, and a frame's column names."""
    if streams and "dask" in sys.modules and (is_dask(x) or is_dask(y) or is_dask(weights)):
        from .dask_source import open_dask

        return open_dask(x, x_name, read_x, y, weights, n_threads, row_axis)
    columns, names = read_x(x, x_name)
    rows = read_rows(columns, x, x_name, y, weights)
    return ArraySource(rows, n_threads), rows, names
