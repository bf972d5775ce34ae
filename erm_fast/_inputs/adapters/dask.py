"""Dask arrays and dataframes as a source of chunks. Dask does all the scheduling."""

import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from erm_fast._inputs.adapters.dask_order import require_one_order, rows_may_differ, zip_frames
from erm_fast._inputs.adapters.dispatch import is_lazy
from erm_fast._inputs.column import Column, Name, Table
from erm_fast._inputs.reading import ColumnReader, XReader, as_given, on_scale, read_column
from erm_fast._inputs.rows import Rows, read_rows, unequal_lengths
from erm_fast._utils.sources import C, D, Glimpse, Source, source_changed, unchanged
from erm_fast._utils.types import ORDERED, Array, Data
from erm_fast._values.exact import family_of, native, place
from erm_fast._values.scales import levels_of

T = TypeVar("T")

#: Results merged by one task.
_FAN_IN = 8
#: The one level that Dask lists for a categorical whose categories it does not know.
_UNKNOWN = "__UNKNOWN_CATEGORIES__"


@dataclass
class DaskSource(Source[C]):
    collections: list[Data]
    parts: list[tuple[Any, ...]]  #: the arguments of `load` for each chunk: keys, or data
    load: Callable[..., C]
    fingerprints: list[Any] | None = None  #: of each chunk in the last pass

    def map(self, convert: Callable[[C], D]) -> "DaskSource[D]":
        return DaskSource(self.collections, self.parts, partial(_compose, convert, self.load))

    def reduce(
        self,
        task: Callable[[C], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], Any] = unchanged,
        *,
        cost: int = 1,
    ) -> Any:
        result, fingerprints = self._run(self.parts, task, merge, finish)
        if self.fingerprints not in (None, fingerprints):
            raise source_changed()
        self.fingerprints = fingerprints
        return result

    def peek(self, task: Callable[[C], T], chunks: int) -> Glimpse[T]:
        total = len(self.parts)
        spread = np.unique(np.linspace(0, total - 1, chunks).round().astype(int))
        parts = [self.parts[i] for i in spread]
        results, fingerprints = self._run(parts, lambda chunk: [task(chunk)], _chain, unchanged)
        return Glimpse(results, sum(size for size, *_ in fingerprints) * total // len(parts))

    def _run(
        self,
        parts: list[tuple[Any, ...]],
        task: Callable[[C], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], Any],
    ) -> Any:
        tasks: dict[Any, Any] = {}

        def add(step: str, function: Callable[..., Any], call: Sequence[Any]) -> str:
            # Each key is new, because a cluster answers a key that it knows from memory.
            tasks[key := f"erm-fast-{step}-{uuid.uuid4().hex}"] = (function, *call)
            return key

        keys = [add("pass", partial(_visit, self.load, task), part) for part in parts]
        while len(keys) > _FAN_IN:
            groups = [keys[i : i + _FAN_IN] for i in range(0, len(keys), _FAN_IN)]
            keys = [add("merge", partial(_merge, merge, unchanged), group) for group in groups]
        last = add("finish", partial(_merge, merge, finish), keys)
        graph = HighLevelGraph.from_collections(last, tasks, self.collections)
        return Delayed(last, graph).compute()


def _compose(outer: Callable[[Any], Any], inner: Callable[..., Any], *arguments: Any) -> Any:
    return outer(inner(*arguments))


def _chain(lists: Sequence[list[T]]) -> list[T]:
    return [item for items in lists for item in items]


def _visit(load: Callable[..., Any], task: Callable[[Any], T], *part: Any) -> tuple[T, list[Any]]:
    chunk = load(*part)
    return task(chunk), [_fingerprint(chunk)]


def _merge(merge: Callable[..., Any], finish: Callable[..., T], *nodes: Any) -> tuple[T, list[Any]]:
    results, fingerprints = zip(*nodes, strict=True)
    return finish(merge(results)), _chain(fingerprints)


def _fingerprint(chunk: Any) -> tuple[int, ...]:
    """The size, then sums that are the same for the same rows in any order."""
    if not isinstance(chunk, Rows):
        return chunk.fingerprint() if hasattr(chunk, "fingerprint") else (chunk.size(),)
    # Codes are left out: they depend on which string comes first.
    parts = [
        c for c in (*chunk.columns, chunk.y, chunk.weights) if c and levels_of(c.scale) is None
    ]
    return chunk.size(), *(_sum_bits(column.values) for column in parts)


def _sum_bits(values: Array) -> int:
    if values.dtype.kind == "b":
        return int(np.count_nonzero(values))
    if values.dtype.kind not in ORDERED:  # strings that a loss of the user's own will read
        return 0
    return int(values.view(f"u{values.itemsize}").sum(dtype=np.uint64))


def open_dask(
    x: Data,
    x_name: str,
    read_x: XReader,
    y: Data,
    read_y: ColumnReader,
    weights: Data,
    n_threads: int | None,
    axis: int,
) -> tuple[Source[Rows], Rows, tuple[Name, ...] | None]:
    """The chunks, empty rows of their dtypes, and the names of x's columns."""
    if n_threads is not None:
        raise ValueError("n_threads has no effect on Dask input. Configure Dask's scheduler.")
    inputs = {x_name: x, "y": y} | ({} if weights is None else {"sample_weight": weights})
    axes = dict.fromkeys(inputs, 0) | {x_name: axis}
    for name, data in inputs.items():
        if is_lazy(data):
            inputs[name] = _whole_rows(data, name, axes[name])
        else:  # read once, so that it keeps its dtypes and scales
            is_x = name == x_name
            table = read_x(data, name) if is_x else Table([read_column(data, name, as_given)], None)
            inputs[name], read_x = _InMemory(table), _InMemory.read if is_x else read_x
    collections, parts = _split(inputs, axes)
    x, *others = (_empty(data, axes[name]) for name, data in inputs.items())
    columns, names = read_x(x, x_name)
    for column in () if axis else columns:
        _require_known_levels(column, x_name)
    like = _join(list(columns), x_name, read_y, *others)
    # Keys depend on the dtype and scale, so every chunk must agree on them. Predictions need none.
    read = partial(_read, read_x, read_y, x_name, None if axis else like.columns)
    load = partial(_unzip, read, {name: _is_frame(data) for name, data in inputs.items()})
    return DaskSource(collections, parts, load), like, names


class _InMemory:
    """A table that is sliced by rows, and that Dask passes on without looking inside."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __len__(self) -> int:
        lengths = {column.values.shape[-1] for column in self._table.columns}
        if len(lengths) > 1:
            raise ValueError("An input has rows of different lengths. Make it rectangular.")
        return int(lengths.pop())

    def __getitem__(self, rows: slice) -> "_InMemory":
        return _InMemory(Table([c.part(rows) for c in self._table.columns], self._table.names))

    def read(self, name: str) -> Table:
        return self._table


def _is_frame(data: Data) -> bool:
    return is_lazy(data) and not isinstance(data, da.Array)


def _split(
    inputs: dict[str, Data], axes: dict[str, int]
) -> tuple[list[Data], list[tuple[Any, ...]]]:
    """The collections to compute, and for each chunk a piece of every input."""
    names = list(inputs)
    arrays = {name: data for name, data in inputs.items() if isinstance(data, da.Array)}
    frames = {name: data for name, data in inputs.items() if _is_frame(data)}
    memory = {name: data for name, data in inputs.items() if not is_lazy(data)}
    chunks = [array.chunks[axes[name]] for name, array in arrays.items()]
    is_known = not frames and not math.isnan(sum(map(sum, chunks)))
    if len({frame.npartitions for frame in frames.values()}) > 1:
        raise _chunks_differ(names)
    zipped = [zip_frames(list(frames.values()), names)] if frames else []
    if arrays:
        require_one_order([*zipped, *arrays.values()], names, beside_memory=bool(memory))
    pieces: dict[str, list[Any]] = {}
    if is_known:
        lengths = {name: len(data) for name, data in memory.items()}
        lengths |= {name: array.shape[axes[name]] for name, array in arrays.items()}
        for name, length in lengths.items():
            if length != lengths["y"]:
                raise unequal_lengths(name, length, lengths["y"])
        arrays = {name: array.rechunk({axes[name]: chunks[0]}) for name, array in arrays.items()}
        rows = [slice(*ends) for ends in pairwise(accumulate(chunks[0], initial=0))]
        pieces = {name: [data[part] for part in rows] for name, data in memory.items()}
    lazy: dict[str, Data] = arrays | (dict.fromkeys(frames, zipped[0]) if frames else {})
    for name, data in lazy.items():
        pieces[name] = list(flatten(data.__dask_keys__()))
    if len(pieces) < len(names) or len(set(map(len, pieces.values()))) > 1:
        raise _chunks_differ(names)
    parts = list(zip(*(pieces[name] for name in names), strict=True))
    return [*zipped, *arrays.values()], parts


def _chunks_differ(names: Sequence[str]) -> ValueError:
    return ValueError(
        f"The rows of {', '.join(names)} cannot be paired: their chunks differ and some have "
        "unknown lengths. Pass columns of one Dask dataframe, as frame['x'] and frame['y']. "
        "Arrays that do not come from a dataframe need compute_chunk_sizes() first."
    )


def _whole_rows(data: Data, name: str, axis: int) -> Data:
    if not getattr(data, "ndim", 0):
        raise TypeError(f"{name} must be a Dask array or dataframe with a value per row.")
    if _is_frame(data) or data.ndim != 2 or data.numblocks[1 - axis % 2] == 1:
        return data
    # Shorter chunks make up for wider ones.
    fits = data.size > 0 and data.dtype.kind in ORDERED  # an unknown size is NaN
    return data.rechunk({1 - axis % 2: -1} | ({axis % 2: "auto"} if fits else {}))


def _empty(data: Data, axis: int) -> Data:
    if not is_lazy(data):
        return data[:0]
    if _is_frame(data):
        # Imported here, since arrays need no pandas.
        from dask.dataframe.utils import make_meta  # type: ignore[attr-defined]

        return make_meta(data)
    shape = list(data.shape)
    shape[axis] = 0
    return np.zeros(shape, data.dtype)


def _require_known_levels(column: Column, name: str) -> None:
    if (levels := levels_of(column.scale)) is not None and _UNKNOWN in levels.tolist():
        raise TypeError(
            f"{column.title(name)} is an ordered categorical whose categories Dask does not know. "
            "Call .cat.set_categories() with the levels in order; .cat.as_known() may shuffle them."
        )


def _unzip(read: Callable[..., Rows], is_frame: dict[str, bool], *pieces: Data) -> Rows:
    """Each dataframe's piece is the tuple of all their partitions."""
    given = dict(zip(is_frame, pieces, strict=True))
    if frames := [name for name in given if is_frame[name]]:
        first, *others = partitions = given[frames[0]]
        if not all(other.index.equals(first.index) for other in others):
            raise rows_may_differ(frames)
        given.update(zip(frames, partitions, strict=True))
    return read(*given.values())


def _read(
    read_x: XReader,
    read_y: ColumnReader,
    name: str,
    like: Sequence[Column] | None,
    x: Data,
    y: Data,
    weights: Data = None,
) -> Rows:
    # A row that a message names is counted within its chunk.
    columns = read_x(x, f"A chunk of {name}").columns
    if like is not None:
        if len(columns) != len(like):
            raise ValueError(f"A chunk of {name} has {len(columns)} columns, not {len(like)}.")
        columns = [
            _conform(on_scale(c, first.scale, f"A chunk of {name}"), first.values.dtype, name)
            for c, first in zip(columns, like, strict=True)
        ]
    return _join(columns, name, read_y, y, weights)


def _join(
    columns: Sequence[Column], name: str, read_y: ColumnReader, y: Data, weights: Data = None
) -> Rows:
    y, weights = (d.read(name).columns[0] if type(d) is _InMemory else d for d in (y, weights))
    return read_rows(columns, name, read_y(y, "y"), weights)


def _conform(column: Column, dtype: np.dtype[Any], name: str) -> Column:
    """The column in the declared dtype: a null turns one Parquet file's integers to floats."""
    if native(column.values.dtype) == native(dtype):
        return column
    missing, values = column.missing(), np.zeros(len(column.values), dtype)
    present = slice(None) if missing is None else ~missing
    given = column.values[present]
    if len(given):
        placed = place(given, dtype) if family_of(given) == family_of(values) else None
        if placed is None or not placed.exact.all():
            raise TypeError(
                f"{name} is declared as {dtype}, but a chunk holds {given.dtype} values that "
                "do not fit it. Declare the right dtype, or call .astype() first."
            )
        values[present] = placed.ceiling
    return Column(values, missing)


def first_hypothesis(matrix: Data) -> Data:
    return matrix if matrix.ndim == 1 else matrix.iloc[:, 0] if _is_frame(matrix) else matrix[0]


def map_rows(rule: Callable[[Data], Array], x: Data, dtype: np.dtype[Any]) -> Any:
    """A lazy array, or series, of one result a row."""
    x = _whole_rows(x, "x", 0)
    rule(_empty(x, 0))  # a wrong shape is reported now, not when the result is computed
    if isinstance(x, da.Array):
        extra = list(range(1, x.ndim))
        return x.map_blocks(rule, drop_axis=extra, meta=np.empty(0, dtype))
    return x.map_partitions(partial(_as_series, rule), meta=_as_series(rule, _empty(x, 0)))


def _as_series(rule: Callable[[Data], Array], part: Data) -> Any:
    import pandas as pd

    return pd.Series(rule(part), index=part.index)
