"""Where rows live. Every pass over a sample is a `reduce` of a task over its chunks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from erm_fast._utils import threads


class Divisible(Protocol):
    def size(self) -> int: ...
    def part(self, rows: slice, /) -> Self: ...


C = TypeVar("C", bound=Divisible)
D = TypeVar("D", bound=Divisible)
T = TypeVar("T")


def source_changed() -> ValueError:
    return ValueError(
        "The data changed between passes, so no exact answer exists. Do not modify arrays during "
        "a call. If Dask chunks differ from one run to the next, persist() the one dataframe or "
        "array that x and y both come from."
    )


def unchanged(value: Any) -> Any:
    return value


class Glimpse(NamedTuple, Generic[T]):
    results: list[T]
    estimated_rows: int  #: of the whole source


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
    def peek(self, task: Callable[[C], T], chunks: int) -> Glimpse[T]:
        """Run a cheap task on up to that many chunks, well spread."""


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
        workers = threads.thread_count(self.n_threads, n * cost)
        jobs = (partial(task, self.whole.part(part)) for part in threads.split(n, workers, cost))
        merged: list[T] = []
        for results in threads.stream(jobs, workers, wave=workers):
            merged = [merge(merged + results)]
        return finish(merged[0])

    def peek(self, task: Callable[[C], T], chunks: int) -> Glimpse[T]:
        return Glimpse([task(self.whole)], self.whole.size())
