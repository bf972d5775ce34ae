"""NumPy's arrays, and Python's lists."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from erm_fast import _kernels
from erm_fast._inputs.adapters.objects import narrow
from erm_fast._inputs.column import Column, spread
from erm_fast._inputs.levels import as_numpy_strings, string_column
from erm_fast._utils.types import NUMBERS, ORDERED, Array, Data
from erm_fast._values.scales import zone_scale


def read_numpy(data: Data, name: str) -> Column:
    if type(data) is ndarray and data.dtype in NUMBERS and data.ndim:
        return Column(data)
    values = np.asarray(data)
    masked = np.ma.getmaskarray(data) if np.ma.is_masked(data) else None
    kind = values.dtype.kind
    if values.ndim == 0:
        raise TypeError(
            f"{name} must be an array or a list with a value per row; got {type(data).__name__}."
        )
    if kind in "US" and masked is None and values.size and values.itemsize:
        return string_column(_kernels.code_fixed_strings(values.ravel())).reshape(values.shape)
    if kind in "OTUS":
        items = values.astype(object, copy=False)
        items = items if masked is None else np.where(masked, np.array(None), items)
        flat = _read_objects(items if items.ndim == 1 else items.ravel(), name, items[:1].size)
        return (as_numpy_strings(flat) if kind in "US" else flat).reshape(values.shape)
    if kind == "f" and values.itemsize > 8:
        with np.errstate(over="ignore"):
            doubles = values.astype(np.float64)
        if not np.array_equal(doubles, values, equal_nan=True):
            raise ValueError(f"{name} holds long doubles that float64 rounds. Convert them first.")
        values = doubles
    elif kind not in ORDERED:
        raise TypeError(f"{name} has dtype {values.dtype}. Use real numbers, times or strings.")
    return Column(values, masked)


def read_list(items: Sequence[Any], name: str, width: int = 1) -> Column:
    """A row holds `width` of the items."""
    if not is_nested(items):
        return as_numpy_strings(_read_items(items, name, width))
    values = [value for row in equal_rows(items, name) for value in row]
    flat = read_list(values, name, width * len(items[0]))
    return flat.reshape((len(items), len(items[0]), *flat.values.shape[1:]))


def is_nested(data: Data) -> bool:
    """Whether `data` is a list of rows, not of values."""
    if not isinstance(data, list | tuple) or not data or isinstance(data[0], str | bytes):
        return False
    return hasattr(data[0], "__len__") and getattr(data[0], "ndim", 1) > 0


def equal_rows(rows: Sequence[Any], name: str) -> Sequence[Any]:
    if len({len(row) if is_nested([row]) else -1 for row in rows}) > 1:
        raise ValueError(f"{name} has rows of different lengths. Make it rectangular.")
    return rows


def _read_objects(items: Array, name: str, width: int) -> Column:
    coded = _kernels.code_object_strings(items, getattr(sys.modules.get("pandas"), "NA", None))
    return _read_items(items.tolist(), name, width) if coded is None else string_column(coded)


def _read_items(items: Sequence[Any], name: str, width: int) -> Column:
    values, missing = narrow(items, name, width)
    if values.dtype == object:
        return spread(_read_objects(values, name, width), missing)
    zones = (getattr(item, "tzinfo", None) for item in items) if values.dtype.kind == "M" else ()
    return spread(Column(values, None, zone_scale(zones)), missing)
