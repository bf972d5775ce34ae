"""Dask arrays and dataframes as a source of chunks. Dask does all the scheduling."""

import math
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed

from erm_fast._inputs.columns import Column, ColumnReader, Table, as_masked
from erm_fast._inputs.containers import is_dask, read_column
from erm_fast._inputs.dask_order import is_joined, rows_may_differ, share_shuffles
from erm_fast._inputs.exact import family_of, native, place
from erm_fast._inputs.features import on_scale
from erm_fast._inputs.rows import Rows, read_rows, unequal_lengths
from erm_fast._inputs.scales import levels_of
from erm_fast._inputs.sources import (
    C,
    D,
    Glimpse,
    OpenSample,
    Source,
    XReader,
    source_changed,
    unchanged,
)
from erm_fast._utils.types import ORDERED, Array, Data

T = TypeVar("T")
U = TypeVar("U")

#: Results merged by one task.
_FAN_IN = 8
#: The one level that Dask lists for a categorical whose categories it does not know.
_UNKNOWN = "__UNKNOWN_CATEGORIES__"


class DaskSource(Source[C]):
    def __init__(self, parts: list[tuple[Any, ...]], load: Callable[..., C]) -> None:
        self._parts, self._load = parts, load
        self._fingerprints: list[object] | None = None

    def map(self, convert: Callable[[C], D]) -> "DaskSource[D]":
        return DaskSource(self._parts, partial(_compose, convert, self._load))

    def reduce(
        self,
        task: Callable[[C], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], Any] = unchanged,
        *,
        cost: int = 1,
    ) -> Any:
        nodes = self._visit(task, self._parts)
        while len(nodes) > _FAN_IN:
            groups = [nodes[i : i + _FAN_IN] for i in range(0, len(nodes), _FAN_IN)]
            nodes = _tasks("erm-fast-merge", partial(_merge, merge, unchanged), groups)
        (last,) = _tasks("erm-fast-finish", partial(_merge, merge, finish), [nodes])
        result, fingerprints = last.compute()
        if self._fingerprints not in (None, fingerprints):
            raise source_changed()
        self._fingerprints = fingerprints
        return result

    def peek(self, task: Callable[[C], T], chunks: int) -> Glimpse[T]:
        total = len(self._parts)
        spread = np.unique(np.linspace(0, total - 1, chunks).round().astype(int))
        seen = compute(*self._visit(task, [self._parts[i] for i in spread]))
        rows = sum(fingerprint[0][0] for _, fingerprint in seen)
        return Glimpse([result for result, _ in seen], rows * total // len(seen))

    def _visit(self, task: Callable[[C], T], parts: list[tuple[Any, ...]]) -> list[Any]:
        return _tasks("erm-fast-pass", partial(_visit, self._load, task), parts)


def _tasks(name: str, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Any]:
    """A task for each call, under a new key: a cluster answers a key that it knows from memory."""
    lazy = delayed(function, pure=False)
    return [lazy(*call, dask_key_name=f"{name}-{uuid.uuid4().hex}") for call in calls]


def _compose(outer: Callable[[Any], Any], inner: Callable[..., Any], *arguments: Any) -> Any:
    return outer(inner(*arguments))


def _visit(load: Callable[..., Any], task: Callable[[Any], T], *part: Any) -> tuple[T, list[Any]]:
    chunk = load(*part)
    return task(chunk), [chunk.fingerprint() if hasattr(chunk, "fingerprint") else (chunk.size(),)]


def _merge(
    merge: Callable[[Sequence[T]], T], finish: Callable[[T], U], *nodes: tuple[T, list[Any]]
) -> tuple[U, list[Any]]:
    results, fingerprints = zip(*nodes, strict=True)
    return finish(merge(results)), [item for group in fingerprints for item in group]


def open_dask(
    x: Data,
    x_name: str,
    read_x: XReader,
    y: Data,
    read_y: ColumnReader,
    weights: Data,
    n_threads: int | None,
    axis: int,
) -> OpenSample:
    if n_threads is not None:
        raise ValueError("n_threads has no effect on Dask input. Configure Dask's scheduler.")
    # An x in memory is read once, and keeps its dtypes and scales. Dask aligns a stand-in for it.
    table = None if is_dask(x) else read_x(x, x_name)
    inputs = {x_name: (x, axis) if table is None else (_stand_in(table, x_name), 0), "y": (y, 0)}
    if weights is not None:
        inputs["sample_weight"] = weights, 0
    aligned = _align(inputs)
    empties = [_empty(data, axis) for data, axis in aligned]
    parts = _parts([data for data, _ in aligned], list(inputs))
    if table is not None:
        ends = pairwise(accumulate(aligned[0][0].chunks[0], initial=0))
        pieces = (delayed(_Piece(table, slice(*rows)), pure=False, traverse=False) for rows in ends)
        parts = [(piece, *part[1:]) for piece, part in zip(pieces, parts, strict=True)]
        empties[0], read_x = _Piece(table, slice(0)), _Piece.read
    columns, names = read_x(empties[0], x_name)
    for column in columns:
        _require_known_levels(column, x_name)
    # Keys depend on the dtype and scale, so every chunk must agree on them. Predictions need none.
    load = partial(_load, read_x, read_y, x_name, None if axis else columns)
    like = read_rows(columns, None, x_name, empties[1], empties[2] if empties[2:] else None)
    return OpenSample(DaskSource(parts, load), like, names)


class _Piece:
    """Some rows of a table in memory, in a form that Dask passes on without looking inside."""

    def __init__(self, table: Table, rows: slice) -> None:
        self._table = table._replace(columns=[column.part(rows) for column in table.columns])

    def read(self, name: str) -> Table:
        return self._table


def _stand_in(table: Table, name: str) -> Array:
    lengths = {column.values.shape[-1] for column in table.columns}
    if len(lengths) > 1:
        raise ValueError(f"{name} has rows of different lengths. Make it rectangular.")
    return np.broadcast_to(False, lengths.pop())


def _require_known_levels(column: Column, name: str) -> None:
    if (levels := levels_of(column.scale)) is not None and _UNKNOWN in levels.tolist():
        raise TypeError(
            f"{column.title(name)} is an ordered categorical whose categories Dask does not know. "
            "Call .cat.set_categories() with the levels in order; .cat.as_known() may shuffle them."
        )


def _load(
    read_x: XReader,
    read_y: ColumnReader,
    name: str,
    like: list[Column] | None,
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
    return read_rows(columns, x, name, y, weights, read_y)


def _conform(column: Column, dtype: np.dtype[Any], name: str) -> Column:
    """The column in the declared dtype: a null turns one Parquet file's integers to floats."""
    if native(column.values.dtype) == native(dtype):
        return column
    gaps, values = column.missing(), np.zeros(len(column.values), dtype)
    present = slice(None) if gaps is None else ~gaps
    given = column.values[present]
    if len(given):
        placed = place(given, dtype) if family_of(given) == family_of(values) else None
        if placed is None or not placed.exact.all():
            raise TypeError(
                f"{name} is declared as {dtype}, but a chunk holds {given.dtype} values that "
                "do not fit it. Declare the right dtype, or call .astype() first."
            )
        values[present] = placed.ceiling
    return Column(values, gaps)


def _row_chunks(data: Data, axis: int) -> tuple[int, ...] | None:
    """The lengths of a Dask array's chunks, if they are known."""
    if not isinstance(data, da.Array) or math.isnan(sum(data.chunks[axis])):
        return None
    return tuple(data.chunks[axis])


def _align(inputs: dict[str, tuple[Data, int]]) -> list[tuple[Data, int]]:
    """The inputs in matching chunks of whole rows."""
    lazy = {}
    for name, (data, axis) in inputs.items():
        if is_dask(data) and not getattr(data, "ndim", 0):
            raise TypeError(f"{name} must be a Dask array or dataframe with a value per row.")
        if is_dask(data):
            lazy[name] = _whole_rows(data, axis)
    known = [_row_chunks(data, inputs[name][1]) for name, data in lazy.items()]
    if all(known):
        chunks = known[0]
        # Dask may read a file in other partitions for each array, which a join then orders apart.
        if len({len(c) for c in known if c}) > 1 and sum(map(is_joined, lazy.values())) > 1:
            raise rows_may_differ(inputs)
        arrays = {
            name: lazy[name] if name in lazy else _from_memory(data, name)
            for name, (data, _) in inputs.items()
        }
        for name, array in arrays.items():
            if array.shape[inputs[name][1]] != len(arrays["y"]):
                raise unequal_lengths(name, array.shape[inputs[name][1]], len(arrays["y"]))
        return [(arrays[name].rechunk({axis: chunks}), axis) for name, (_, axis) in inputs.items()]
    if len(lazy) < len(inputs) or len({data.npartitions for data in lazy.values()}) > 1:
        raise ValueError(
            f"The rows of {', '.join(inputs)} cannot be paired: their chunks differ and some have "
            "unknown lengths. Pass columns of one Dask dataframe, as frame['x'] and frame['y']. "
            "Arrays that do not come from a dataframe need compute_chunk_sizes() first."
        )
    return [(lazy[name], axis) for name, (_, axis) in inputs.items()]


def _from_memory(data: Data, name: str) -> Any:
    values = as_masked(read_column(data, name, text=True))
    return da.from_array(values, chunks=-1, name=False, asarray=False)


def _whole_rows(data: Data, axis: int) -> Data:
    if not isinstance(data, da.Array) or data.ndim != 2 or data.numblocks[1 - axis % 2] == 1:
        return data
    # Shorter chunks make up for wider ones.
    fits = _row_chunks(data, axis) and data.dtype.kind in ORDERED and data.size
    return data.rechunk({1 - axis % 2: -1} | ({axis % 2: "auto"} if fits else {}))


def _empty(data: Data, axis: int) -> Data:
    if not isinstance(data, da.Array):
        return data._meta
    shape = list(data.shape)
    shape[axis] = 0
    return np.zeros(shape, data.dtype)


def _parts(inputs: list[Data], names: Sequence[str]) -> list[tuple[Any, ...]]:
    """For each chunk, a lazy piece of every input."""
    arrays = [data for data in inputs if isinstance(data, da.Array)]
    frames = [data for data in inputs if not isinstance(data, da.Array)]
    if not frames and not share_shuffles(arrays):
        raise rows_may_differ(names)
    packs = _packs(frames, arrays, names) if frames else []
    pieces, position = [], 0
    for data in inputs:
        if isinstance(data, da.Array):
            # Unfused, x and y share the tasks that they have in common.
            pieces.append(list(data.to_delayed(optimize_graph=False).ravel()))
        else:
            pieces.append([pack[position] for pack in packs])
            position += 1
    return list(zip(*pieces, strict=True))


def _packs(frames: list[Data], arrays: list[Data], names: Sequence[str]) -> list[Any]:
    """For each partition, a lazy tuple of the frames' pieces, from one expression."""
    packed = frames[0].map_partitions(
        _pack, *frames[1:], meta=(None, object), enforce_metadata=False, align_dataframes=False
    )
    # Simplifying drops unused columns, but may give each column a shuffle of its own. The full
    # optimiser would also merge partitions.
    for plan in packed.simplify(), packed:
        if share_shuffles([*plan.expr.dependencies(), *arrays]):
            return list(plan.to_delayed(optimize_graph=False))
    raise rows_may_differ(names)


def _pack(*partitions: Data) -> tuple[Data, ...]:
    return partitions


def map_rows(rule: Callable[[Data], Array], x: Data, dtype: np.dtype[Any]) -> Any:
    """A lazy array, or series, of one result a row."""
    if not getattr(x, "ndim", 0):
        raise TypeError("x must be a Dask array or dataframe with a value per row.")
    rule(_empty(x, 0))  # a wrong shape is reported now, not when the result is computed
    if isinstance(x, da.Array):
        extra = list(range(1, x.ndim))
        return _whole_rows(x, 0).map_blocks(rule, drop_axis=extra, meta=np.empty(0, dtype))
    return x.map_partitions(partial(_as_series, rule), meta=_as_series(rule, x._meta))


def _as_series(rule: Callable[[Data], Array], part: Data) -> Any:
    import pandas as pd

    return pd.Series(rule(part), index=part.index)
