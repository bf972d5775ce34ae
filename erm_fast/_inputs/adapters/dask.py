"""Dask arrays and dataframes as a source of chunks. Dask does all the scheduling."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from erm_fast._inputs.adapters.dask_fusion import fuse
from erm_fast._inputs.adapters.dask_order import require_one_order, unzip, zip_frames
from erm_fast._inputs.adapters.dispatch import is_lazy
from erm_fast._inputs.binary import Chunk
from erm_fast._inputs.column import Column, Name, Table
from erm_fast._inputs.reading import ColumnReader, XReader, as_given, on_scale, read_column
from erm_fast._inputs.rows import Rows, read_rows, require_same_rows, unequal_lengths
from erm_fast._utils.sources import C, D, Glimpse, Source, T, source_changed, unchanged
from erm_fast._utils.types import ORDERED, Array, Data
from erm_fast._values.exact import family_of, native, place
from erm_fast._values.scales import levels_of

#: Results merged by one task.
_FAN_IN = 8
#: The one level that Dask lists for a categorical whose categories it does not know.
_UNKNOWN = "__UNKNOWN_CATEGORIES__"


@dataclass
class DaskSource(Source[C]):
    graph: HighLevelGraph
    parts: list[tuple[Any, ...]]  #: for each chunk, a task that makes it from keys of the graph
    fingerprints: tuple[Any, ...] = ()  #: of each chunk in the last pass

    def map(self, convert: Callable[[C], D]) -> "DaskSource[D]":
        return DaskSource(self.graph, [(convert, part) for part in self.parts])

    def reduce(
        self,
        task: Callable[[C], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], Any] = unchanged,
        *,
        cost: int = 1,
    ) -> Any:
        tasks: dict[Any, Any] = {}

        def add(step: str, *call: Any) -> str:
            # Each key is new, because a cluster answers a key that it knows from memory.
            tasks[key := f"erm-fast-{step}-{uuid.uuid4().hex}"] = call
            return key

        keys = [add("pass", partial(_visit, task), part) for part in self.parts]
        while len(keys) > _FAN_IN:
            groups = [keys[i : i + _FAN_IN] for i in range(0, len(keys), _FAN_IN)]
            keys = [add("merge", partial(_merge, merge, unchanged), *group) for group in groups]
        last = add("finish", partial(_merge, merge, finish), *keys)
        needs = {**self.graph.dependencies, last: set(self.graph.layers)}
        graph = HighLevelGraph({**self.graph.layers, last: tasks}, needs)
        result, fingerprints = Delayed(last, graph).compute()
        if self.fingerprints not in ((), fingerprints):
            raise source_changed()
        self.fingerprints = fingerprints
        return result

    def peek(self, task: Callable[[C], T], chunks: int) -> Glimpse[T]:
        total = len(self.parts)
        # It loads three chunks, or at most an eighth of them, so that it costs little of a pass.
        spread = np.linspace(0, total - 1, min(chunks, total, max(total // 8, 3))).round()
        few: DaskSource[C] = DaskSource(self.graph, [self.parts[int(i)] for i in spread])
        results = few.reduce(lambda chunk: [task(chunk)], lambda lists: list(chain(*lists)))
        return Glimpse(results, sum(size for size, *_ in few.fingerprints) * total // len(spread))


def _visit(task: Callable[[Any], T], chunk: Any) -> tuple[T, Any]:
    return task(chunk), (_fingerprint(chunk),)


def _merge(merge: Callable[..., Any], finish: Callable[..., T], *nodes: Any) -> tuple[T, Any]:
    results, fingerprints = zip(*nodes, strict=True)
    return finish(merge(results)), sum(fingerprints, ())


def _fingerprint(chunk: Any) -> tuple[int, ...]:
    """The size, then sums that are the same for the same rows in any order."""
    arrays: list[Array | None] = []
    if isinstance(chunk, Chunk):
        arrays = [*chunk.columns, *(chunk.y == label for label in chunk.pair), chunk.weights]
    elif isinstance(chunk, Rows):
        # Codes are left out: they depend on which string comes first.
        columns = filter(None, (*chunk.columns, chunk.y, chunk.weights))
        arrays = [column.values for column in columns if levels_of(column.scale) is None]
    return chunk.size(), *(_sum_bits(values) for values in arrays if values is not None)


def _sum_bits(values: Array) -> int:
    if values.dtype.kind == "b":
        return int(np.count_nonzero(values))
    if values.dtype.kind not in ORDERED:  # strings that a loss of the user's own will read
        return 0
    return int(values.view(f"u{values.itemsize}").sum(dtype=f"u{max(values.itemsize, 4)}"))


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
        elif name == x_name:  # read once, so that it keeps its dtypes and scales
            inputs[name] = read_x(data, name)
        else:
            inputs[name] = Table([read_column(data, name, as_given)], None)
    graph, parts = _split(inputs, axes)
    x, *others = (_empty(data, axes[name]) for name, data in inputs.items())
    columns, names = x if type(x) is Table else read_x(x, x_name)
    for column in () if axis else columns:
        if (levels := levels_of(column.scale)) is not None and _UNKNOWN in levels.tolist():
            raise TypeError(
                f"{column.title(x_name)} is an ordered categorical whose categories Dask does not "
                "know. Call .cat.set_categories() with the levels in order; .cat.as_known() may "
                "shuffle them."
            )
    like = _join(list(columns), x_name, read_y, *others)
    # Keys depend on the dtype and scale, so every chunk must agree on them. Predictions need none.
    read = partial(_read, read_x, read_y, x_name, None if axis else like.columns)
    return DaskSource(graph, [(read, part) for part in parts]), like, names


def _slice(table: Table, rows: slice) -> Table:
    return Table([column.part(rows) for column in table.columns], table.names)


def _is_frame(data: Data) -> bool:
    return is_lazy(data) and not isinstance(data, da.Array)


def _split(inputs: dict[str, Data], axes: dict[str, int]) -> tuple[HighLevelGraph, list[Any]]:
    """The graph of the inputs, and for each chunk a task that gives a piece of every input."""
    names = list(inputs)
    arrays = {name: data for name, data in inputs.items() if isinstance(data, da.Array)}
    frames = {name: data for name, data in inputs.items() if _is_frame(data)}
    memory = {name: data for name, data in inputs.items() if type(data) is Table}
    chunks = [array.chunks[axes[name]] for name, array in arrays.items()]
    is_known = not frames and not np.isnan(sum(map(sum, chunks)))
    if len({frame.npartitions for frame in frames.values()}) > 1:
        raise _chunks_differ(names)
    zipped, needs_index = zip_frames(list(frames.values()), names) if frames else ([], False)
    if arrays:
        require_one_order([*arrays.values(), *zipped], names, beside_memory=bool(memory))
    if is_known:
        lengths = {name: array.shape[axes[name]] for name, array in arrays.items()}
        for name, table in memory.items():
            require_same_rows([(name, column) for column in table.columns])
            lengths[name] = table.columns[0].n_rows
        for name, length in lengths.items():
            if length != lengths["y"]:
                raise unequal_lengths(name, length, lengths["y"])
        arrays = {name: array.rechunk({axes[name]: chunks[0]}) for name, array in arrays.items()}
    lazy: list[Data] = [*arrays.values(), *zipped]
    keys = [list(flatten(data.__dask_keys__())) for data in lazy]
    if (memory and not is_known) or len(set(map(len, keys))) > 1:
        raise _chunks_differ(names)
    graph = HighLevelGraph.from_collections("erm-fast-inputs", {}, lazy)
    rows = [slice(*ends) for ends in pairwise(accumulate(chunks[0], initial=0))] if memory else []
    name_pieces = partial(_name_pieces, list(arrays), list(frames), needs_index)
    return graph, [
        (partial(name_pieces, {name: _slice(data, rows[i]) for name, data in memory.items()}), task)
        for i, task in enumerate(fuse(graph, list(zip(*keys, strict=True))))
    ]


def _name_pieces(
    arrays: list[str], frames: list[str], needs_index: bool, memory: dict[str, Table], lazy: Data
) -> dict[str, Data]:
    partitions = unzip(lazy[-1], frames, needs_index) if frames else {}
    return memory | dict(zip(arrays, lazy, strict=False)) | partitions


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
    if type(data) is Table:
        return _slice(data, slice(0))
    if _is_frame(data):
        # Imported here, since arrays need no pandas.
        from dask.dataframe.utils import make_meta  # type: ignore[attr-defined]

        return make_meta(data)
    return np.zeros((*data.shape[:axis], 0, *data.shape[axis:][1:]), data.dtype)


def _read(
    read_x: XReader, read_y: ColumnReader, name: str, like: Sequence[Column] | None, pieces: Data
) -> Rows:
    # A row that a message names is counted within its chunk.
    columns, _ = x if type(x := pieces[name]) is Table else read_x(x, f"A chunk of {name}")
    if like is not None:
        if len(columns) != len(like):
            raise ValueError(f"A chunk of {name} has {len(columns)} columns, not {len(like)}.")
        columns = [
            _conform(on_scale(c, first.scale, f"A chunk of {name}"), first.values.dtype, name)
            for c, first in zip(columns, like, strict=True)
        ]
    return _join(columns, name, read_y, pieces["y"], pieces.get("sample_weight"))


def _join(
    columns: Sequence[Column], name: str, read_y: ColumnReader, y: Data, weights: Data = None
) -> Rows:
    y, weights = (d.columns[0] if type(d) is Table else d for d in (y, weights))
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
        return x.map_blocks(rule, drop_axis=list(range(1, x.ndim)), meta=np.empty(0, dtype))
    return x.map_partitions(partial(_as_series, rule), meta=_as_series(rule, _empty(x, 0)))


def _as_series(rule: Callable[[Data], Array], part: Data) -> Any:
    import pandas as pd

    return pd.Series(rule(part), index=part.index)
