"""Python's and NumPy's own containers, wrappers round others, and libraries that we do not know."""

from functools import partial

import numpy as np

from erm_fast._inputs.adapters.dispatch import Reader, adapter, read, refuse_lazy
from erm_fast._inputs.adapters.numpy import read_list, read_numpy
from erm_fast._inputs.column import Column, Frame
from erm_fast._utils.types import Data

#: Attributes of a container whose columns have types of their own.
_FRAME_MARKS = {"columns", "column_names", "dtypes", "schema", "__dataframe__"}


def reader_of(kind: type) -> Reader:
    if issubclass(kind, Column | Frame):
        return _already_read
    if issubclass(kind, np.ndarray):
        return read_numpy
    if issubclass(kind, list | tuple | range):
        return read_list
    for base in kind.__mro__:
        if reader := _WRAPPERS.get((base.__module__.partition(".")[0], base.__name__)):
            return reader
    if hasattr(kind, "__dask_graph__"):
        return refuse_lazy
    if hasattr(kind, "tocsr"):
        return partial(refuse, "a sparse matrix. Make it dense with .toarray().")
    if hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__"):
        return adapter("arrow").read_stream
    return _read_unknown


def refuse(cause: str, data: Data, name: str) -> Column:
    raise TypeError(f"{name} is {cause}")


refuse_lazy_frame = partial(refuse, "a LazyFrame. Call .collect() on it first.")


def _already_read(data: Column | Frame, name: str) -> Column | Frame:
    return data


def _read_narwhals(data: Data, name: str) -> Column | Frame:
    return read(data.to_native(), name)


def _read_xarray(data: Data, name: str) -> Column | Frame:
    if data.chunks is not None:
        refuse("a chunked xarray array. Pass its .data, or call .compute() on it.", data, name)
    return read(data.data, name)


def _read_tensor(data: Data, name: str) -> Column:
    if data.device.type != "cpu":
        refuse(f"a tensor on {data.device}. Move it with .cpu().", data, name)
    data = data.float() if "bfloat" in str(data.dtype) else data
    return read_numpy(data.numpy(force=True), name)


def _read_unknown(data: Data, name: str) -> Column:
    kind = type(data)
    if not _FRAME_MARKS.isdisjoint([*dir(kind), *getattr(data, "__dict__", ())]):
        raise TypeError(
            f"{name} is a {kind.__module__}.{kind.__name__}, which has no __arrow_c_stream__. As "
            "one array it would lose its names and column types, and might be rounded. Convert it "
            "to pandas, polars or pyarrow, or to NumPy if that loses nothing."
        )
    return read_numpy(data, name)


_WRAPPERS: dict[tuple[str, str], Reader] = {
    ("narwhals", "DataFrame"): _read_narwhals,
    ("narwhals", "Series"): _read_narwhals,
    ("narwhals", "LazyFrame"): refuse_lazy_frame,
    ("xarray", "DataArray"): _read_xarray,
    ("xarray", "Variable"): _read_xarray,
    ("xarray", "Dataset"): partial(refuse, "an xarray Dataset. Call .to_dataframe() on it."),
    ("torch", "Tensor"): _read_tensor,
}
