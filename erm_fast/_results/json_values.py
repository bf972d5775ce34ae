"""Writes values as strict JSON data, and reads them back bit for bit."""

import math
import re
from typing import Any

import numpy as np

from erm_fast._risk.objectives import Objective, objective_from_json
from erm_fast._utils.types import Array

_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|m8|[Mm]8\[([1-9]\d{0,8})?[A-Za-z]{1,2}\]|[US]\d{1,9}|O")
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}
#: Fixed-width strings are padded, so a short record could otherwise ask for a huge array.
MAX_TEXT_BYTES = 1 << 30


def encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.str[1:], "values": _items(value)}
    if isinstance(value, np.generic):
        return {"dtype": np.array(value).dtype.str[1:], "value": _items(np.array([value]))[0]}
    if isinstance(value, Objective):
        return value._to_json()
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, float) and math.isinf(value):
        return {"float": repr(value)}
    return value


def _items(array: Array) -> list[Any]:
    kind = array.dtype.kind
    _check_text_size(array.dtype, len(array))
    items: list[Any] = (array.astype(np.int64) if kind in "Mm" else array).tolist()
    if kind in "OS" or (kind == "f" and np.isinf(array).any()):
        return [encode(item) for item in items]
    return items


def _check_text_size(dtype: np.dtype[Any], length: int) -> None:
    if dtype.kind in "US" and dtype.itemsize * length > MAX_TEXT_BYTES:
        raise ValueError("fixed-width labels are limited to 1 GiB in a saved record")


def decode(data: Any) -> Any:
    match data:
        case None | bool() | int() | float() | str():
            return data
        case {"dtype": str(dtype), "values": list(items)}:
            return _array(dtype, items)
        case {"dtype": str(dtype), "value": item}:
            return _array(dtype, [item])[0]
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"float": str(name)}:
            return _INFINITIES[name]
        case dict() if objective := objective_from_json(data):
            return objective
    raise ValueError("a value has no known form")


def _array(name: str, items: list[Any]) -> Array:
    if not _DTYPE.fullmatch(name):
        raise ValueError("an array has an unknown dtype")
    dtype = np.dtype(name)
    _check_text_size(dtype, len(items))
    if not set(map(type, items)) <= {bool, int, float, str}:
        items = [decode(item) for item in items]
    if dtype.kind == "O":
        kinds = set(map(type, items))
        if not (kinds in ({str}, {bytes}) or all(issubclass(k, np.generic) for k in kinds)):
            raise ValueError("an array holds mixed objects")
        return np.fromiter(items, object, len(items))
    kinds_of: dict[str, set[type]] = {"b": {bool}, "f": {int, float}, "U": {str}, "S": {bytes}}
    if not set(map(type, items)) <= kinds_of.get(dtype.kind, {int}):
        raise ValueError("an array holds values of another type")
    stored = np.dtype(np.int64) if dtype.kind in "Mm" else dtype
    # Through the widest type of its kind, since old NumPy wraps a Python int that is too large.
    wide = {"i": np.int64, "u": object}.get(stored.kind, stored)
    array = np.array(items, wide).astype(stored, copy=False)
    if array.tolist() != items or (dtype.kind in "Mm" and np.isnat(array.view(dtype)).any()):
        raise ValueError("an array holds values that its dtype cannot")
    return array.view(dtype)
