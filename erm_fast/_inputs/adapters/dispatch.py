"""Chooses the adapter for a container, once for each type."""

import re
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from erm_fast._inputs.column import Column, Frame
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Data
from erm_fast._values.scales import Scale

#: Reads a container, given what messages call it.
Reader = Callable[[Data, str], Column | Frame]

_ADAPTERS = {"pandas": "pandas", "polars": "polars", "pyarrow": "arrow"}
#: The oldest releases that work, which scripts/release-check tests.
OLDEST = {"pandas": "2.0.3", "polars": "1.4.1", "pyarrow": "18.0.0"}


class LazyInput(TypeError):
    """A Dask collection, which only the functions that stream can take."""


def read(data: Data, name: str) -> Column | Frame:
    """The `Column` of an array may have any shape."""
    return reader_of(type(data))(data, name)


def is_lazy(data: Data) -> bool:
    return reader_of(type(data)) is refuse_lazy


def refuse_lazy(data: Data, name: str) -> Column:
    raise LazyInput(
        f"{name} is a Dask collection, which this function does not stream. "
        "If it fits in memory, call .compute() on it first."
    )


def _find_reader(kind: type) -> Reader:
    for base in kind.__mro__:
        if (library := base.__module__.partition(".")[0]) in _ADAPTERS:
            _check_version(library)
            if reader := adapter(_ADAPTERS[library]).READERS.get(base):
                return reader
    return adapter("others").reader_of(kind)


reader_of: Callable[[type], Reader] = lru_cache(maxsize=256)(_find_reader)


def adapter(name: str) -> Any:
    return import_module(f"{__package__}.{name}")


def make_frame(columns: Mapping[str, Data], dtype: Any = None) -> Any:
    """A pandas dataframe. A `Column` keeps its missing values, levels and time zone."""
    return adapter("pandas").make_frame(columns, dtype)


def frame_cell(value: Any, scale: Scale | None) -> Any:
    """One value for a dataframe's column of objects. A zoned time gets its zone back."""
    if scale and scale.zone and isinstance(value, np.datetime64):
        return adapter("pandas").zoned(value, scale.zone)
    return value


def open_frame(data: Data, name: str) -> Frame | None:
    """A dataframe, with none of its columns read. None for anything else, which is left unread."""
    is_stream = hasattr(data, "__arrow_c_stream__") and not hasattr(data, "shape")
    if is_lazy(data) or not (hasattr(data, "columns") or is_stream):
        return None
    return found if isinstance(found := read(data, name), Frame) else None


def row_labels(data: Data) -> list[Any] | None:
    """The index of a pandas series or dataframe, whatever it holds."""
    data = data.to_native() if hasattr(data, "to_native") else data
    return data.index.tolist() if hasattr(data, "iloc") and not is_lazy(data) else None


def _check_version(library: str) -> None:
    """Only warns, since an older release can still hand over plain numbers."""
    version = sys.modules[library].__version__
    found, oldest = ([*map(int, re.findall(r"\d+", v))] for v in (version, OLDEST[library]))
    if found < oldest:
        warn(
            f"erm_fast needs {library} {OLDEST[library]} or later, and may fail on data from "
            f"{library} {version}. Upgrade it with 'pip install --upgrade {library}'."
        )
