"""Writes values as strict JSON data, or long arrays as bytes, and reads them back bit for bit."""

import math
import re
import sys
from typing import Any

import numpy as np

from erm_fast._risk.objectives import Objective, objective_from_json
from erm_fast._utils.types import Array

_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|m8|[Mm]8\[([1-9]\d{0,8})?[A-Za-z]{1,2}\]|[US]\d{1,9}|O")
_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
#: Fixed-width strings are padded, so a short record could otherwise ask for a huge array.
MAX_TEXT_BYTES = 1 << 30
#: Longer arrays are packed as bytes, where the record need not be JSON.
_MAX_LISTED = 256


class UnknownPartError(ValueError):
    """A record holds something that this version does not have."""


def encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.str[1:], "values": _items(value)}
    if isinstance(value, np.generic):
        return {"dtype": np.array(value).dtype.str[1:], "value": _items(np.array([value]))[0]}
    if isinstance(value, Objective):
        return value._to_json()
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    return value


def pack(value: Any) -> Any:
    """As `encode`, at the cost of a copy. Bytes, unlike NumPy's pickles, open on any NumPy."""
    if not isinstance(value, np.ndarray) or len(value) <= _MAX_LISTED or value.dtype.kind == "O":
        return encode(value)
    little_endian = value.astype(value.dtype.newbyteorder("<"), copy=False)
    return {"dtype": value.dtype.str[1:], "buffer": little_endian.tobytes()}


def comparable(value: Any) -> Any:
    """As `pack`, with one form for values that are equal: adding 0 turns −0.0 into 0.0."""
    is_floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return pack(value + value.dtype.type(0) if is_floats else value)


def restore_doubles(data: Any) -> Any:
    """Undo JavaScript's and jq's way with a large double: its shortest digits, then zeros.

    Integer arrays are left alone, since there such digits are a loss.
    """
    match data:
        case {"dtype": str(dtype), **rest} if len(rest) == 1 and not dtype.startswith(("f", "O")):
            return data
        case dict():
            return {key: restore_doubles(item) for key, item in data.items()}
        case list():
            return [restore_doubles(item) for item in data]
        case int() if float(data) != data:
            return float(data)
    return data


def _items(array: Array) -> list[Any]:
    kind = array.dtype.kind
    _check_text_size(array.dtype, len(array))
    items: list[Any] = (array.astype(np.int64) if kind in "Mm" else array).tolist()
    if kind == "O" and set(map(type, items)) == {str}:
        return items
    if kind in "OS" or (kind == "f" and np.isinf(array).any()):
        return [encode(item) for item in items]
    return items


def _check_text_size(dtype: np.dtype[Any], length: int) -> None:
    # In NumPy 1, a huge width wraps round.
    if dtype.kind in "US" and not 0 <= dtype.itemsize * length <= MAX_TEXT_BYTES:
        raise ValueError("fixed-width labels are limited to 1 GiB in a saved record")


def decode(data: Any) -> Any:
    match data:
        case None | bool() | int() | float() | str():
            return data
        case {"dtype": str(dtype), "values": list(items)}:
            return _array(dtype, items)
        case {"dtype": str(dtype), "buffer": bytes(buffer)}:
            return _unpack(dtype, buffer)
        case {"dtype": str(dtype), "value": item}:
            return _array(dtype, [item])[0]
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"float": str(name)}:
            return _NOT_FINITE[name]
        case dict() if objective := objective_from_json(data):
            return objective
    raise UnknownPartError("a value of a new form")


def _read_dtype(name: str) -> np.dtype[Any]:
    if not _DTYPE.fullmatch(name):
        raise ValueError("an array has an unknown dtype")
    return np.dtype(name)


def _unpack(name: str, buffer: bytes) -> Array:
    dtype = _read_dtype(name)
    array = np.frombuffer(buffer, dtype.newbyteorder("<")).astype(dtype, copy=False)
    if (
        (dtype.kind in "fMm" and np.isnan(array).any())
        or (dtype.kind == "b" and (array.view(np.uint8) > 1).any())
        or (dtype.kind == "U" and (array.view(np.uint32) > sys.maxunicode).any())
    ):
        raise ValueError("an array holds values that its dtype cannot")
    return array


def _array(name: str, items: list[Any]) -> Array:
    dtype = _read_dtype(name)
    _check_text_size(dtype, len(items))
    if not set(map(type, items)) <= {bool, int, float, str}:
        items = [decode(item) for item in items]
    if dtype.kind == "O":
        kinds = set(map(type, items))
        if not (kinds == {bytes} or all(issubclass(k, np.generic | str) for k in kinds)):
            raise ValueError("an array holds mixed objects")
        return np.fromiter(items, object, len(items))
    if dtype.kind in "iuMm" and float in map(type, items):
        # jq writes 10**18 as 1e+18. The checksum has shown that no digit was lost.
        items = [int(i) if type(i) is float and i.is_integer() else i for i in items]
    kinds_of: dict[str, set[type]] = {"b": {bool}, "f": {int, float}, "U": {str}, "S": {bytes}}
    if not set(map(type, items)) <= kinds_of.get(dtype.kind, {int}):
        raise ValueError("an array holds values of another type")
    stored = np.dtype(np.int64) if dtype.kind in "Mm" else dtype
    # NumPy 1 would wrap an integer that is out of range, and warn.
    if stored.kind in "iu" and items:
        limits = np.iinfo(stored)
        if min(items) < limits.min or max(items) > limits.max:
            raise ValueError("an array holds values that its dtype cannot")
    array = np.array(items, stored)
    if array.tolist() != items or (dtype.kind in "Mm" and np.isnat(array.view(dtype)).any()):
        raise ValueError("an array holds values that its dtype cannot")
    return array.view(dtype)
