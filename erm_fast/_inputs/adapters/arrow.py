"""pyarrow's arrays and tables, and any other library's that has the Arrow C interface."""

import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from erm_fast import _kernels
from erm_fast._inputs.adapters.dispatch import Reader, read
from erm_fast._inputs.adapters.numpy import read_list, read_numpy
from erm_fast._inputs.column import Column, Frame, as_name, spread
from erm_fast._inputs.levels import categorical, code_dtype, share_levels, string_column
from erm_fast._values.scales import zone_scale

_STRINGS = {
    getattr(pa, name.format(kind))().id
    for name in ("{}", "large_{}", "{}_view")
    for kind in ("string", "binary")
}


def read_stream(data: Any, name: str) -> Column | Frame:
    is_stream = hasattr(data, "__arrow_c_stream__")
    found = _read_array(pa.chunked_array(data) if is_stream else pa.array(data), name)
    if type(found) is Column and (label := getattr(data, "name", None)):
        found.name = as_name(label)
    return found


def _read_array(array: Any, name: str) -> Column | Frame:
    if isinstance(kind := array.type, pa.StructType):
        return _frame(array.flatten(), [field.name for field in kind], len(array), name)
    return _column(array, name)


def _read_table(table: Any, name: str) -> Frame:
    return _frame(table.columns, table.schema.names, table.num_rows, name)


def _frame(arrays: Sequence[Any], names: Sequence[str], n_rows: int, name: str) -> Frame:
    def one(j: int) -> Column:
        return _column(arrays[j], f"{name}[{names[j]!r}]")

    width = len(names)
    return Frame(width, n_rows, tuple(names), lambda _: map(one, range(width)), None, one)


def _column(array: Any, name: str) -> Column:
    kind = array.type
    if kind.id in _STRINGS:
        chunked = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
        return string_column(_kernels.code_arrow_strings(chunked.__arrow_c_stream__(), len(array)))
    if isinstance(kind, pa.DictionaryType):
        return _read_dictionaries(getattr(array, "chunks", [array]), kind.ordered, name)
    if isinstance(kind, pa.RunEndEncodedType | pa.BaseExtensionType):
        whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        return (_read_runs if kind.num_fields else _read_extension)(whole, name)
    if kind.num_fields:
        raise TypeError(f"{name} has the nested type {kind}. Give each part its own column.")
    missing = np.asarray(array.is_null()) if array.null_count else None
    present = array if missing is None else array.drop_null()
    column = read_numpy(present.to_numpy(zero_copy_only=False), name)
    column.scale = column.scale or zone_scale([getattr(kind, "tz", None)])
    return spread(column, missing)


def _read_runs(runs: Any, name: str) -> Column:
    rows = np.arange(runs.offset, runs.offset + len(runs))
    return _column(runs.values, name).part(runs.run_ends.to_numpy().searchsorted(rows, "right"))


def _read_extension(array: Any, name: str) -> Column:
    if array.type.extension_name.startswith("pandas."):
        return read(array.to_pandas().array, name)  # type: ignore[return-value]
    column = _column(array.storage, name)
    if array.type.extension_name == "arrow.uuid" and column.scale:
        assert column.scale.levels is not None
        texts = read_list([uuid.UUID(bytes=level) for level in column.scale.levels], name)
        column.scale = texts.scale
    return column


def _read_dictionaries(chunks: Sequence[Any], ordered: bool, name: str) -> Column:
    """Each chunk has a dictionary of its own. Of ordered ones, the fullest must hold the others."""
    parts = []
    for chunk in chunks:
        codes, levels = _column(chunk.indices, name), _column(chunk.dictionary, name)
        parts.append(categorical(codes.values, codes.masked, levels, name, ordered=ordered))
    if len(parts) <= 1:
        return parts[0] if parts else Column(np.zeros(0))
    scale = share_levels(parts, name, keep_order=ordered)
    masks = [np.zeros(part.n_rows, bool) if part.masked is None else part.masked for part in parts]
    masked = np.concatenate(masks) if any(part.masked is not None for part in parts) else None
    dtype = code_dtype(len(scale.levels)) if scale and scale.levels is not None else None
    joined = np.concatenate([part.values for part in parts], dtype=dtype, casting="unsafe")
    return Column(joined, masked, scale)


READERS: dict[type, Reader] = {
    pa.Array: _read_array,
    pa.ChunkedArray: _read_array,
    pa.Table: _read_table,
    pa.RecordBatch: _read_table,
}
