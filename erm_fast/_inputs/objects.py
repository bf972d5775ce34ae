"""Finds the one NumPy dtype that holds a sequence of Python objects exactly."""

import datetime
import sys
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from erm_fast._utils.types import Array

_TIMES = (np.datetime64, np.timedelta64, datetime.date, datetime.timedelta)


def is_missing(value: Any) -> bool:
    if value is None or value is np.ma.masked:
        return True
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return True
    if isinstance(value, Decimal):
        return value.is_nan()
    return isinstance(value, float | np.generic) and bool(value != value)


def narrow(items: Sequence[Any], name: str) -> tuple[Array, Array | None]:
    """The values that are present, and the mask of those that are missing, if any are."""
    kinds = set(map(type, items))
    if not kinds or kinds == {float}:
        return np.array(items, np.float64), None
    missing = None
    if not kinds <= {bool, int, str, bytes}:
        missing = np.fromiter(map(is_missing, items), bool, len(items))
        if missing.any():
            present = [item for item, absent in zip(items, missing, strict=True) if not absent]
            return narrow(present, name)[0], missing
    return _convert(items, kinds, name), None


def _convert(items: Sequence[Any], kinds: set[type], name: str) -> Array:
    def all_are(*allowed: Any) -> bool:
        return all(issubclass(kind, allowed) for kind in kinds)

    if all_are(str) or all_are(bytes):
        # Subclasses, such as string enums, become their plain values.
        plain: Any = str.__str__ if all_are(str) else bytes
        return np.array(items if kinds <= {str, bytes} else [plain(i) for i in items], object)
    if all_are(*_TIMES):
        return _times(items, name)
    if all_are(bool, np.bool_) or (len(kinds) == 1 and all_are(np.number)):
        return np.array(items)
    if all_are(Real, Decimal, np.bool_) and np.timedelta64 not in kinds:
        if kinds != {int}:
            items = [item.item() if isinstance(item, np.generic) else item for item in items]
        return _numbers(items, all_are(Integral, np.bool_), name)
    found = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise TypeError(
        f"{name} holds values of type {found}. Use one kind throughout: "
        "real numbers, times or (for labels) strings."
    )


def _numbers(items: Sequence[Any], integers: bool, name: str) -> Array:
    for dtype in (np.int64, np.uint64, np.float64) if integers else (float, np.int64, np.uint64):
        if np.dtype(dtype).kind in "iu":
            limits = np.iinfo(dtype)  # type: ignore[type-var]
            if min(items) < limits.min or max(items) > limits.max:
                continue
        try:
            values = np.array(items, dtype)
        except OverflowError:
            continue
        # Python compares numbers of different types exactly.
        if values.tolist() == list(items):
            return values
    raise ValueError(
        f"{name} holds numbers that no 64-bit dtype stores exactly. "
        "If rounding is acceptable, convert them first, as with np.asarray(values, float)."
    )


def _times(items: Sequence[Any], name: str) -> Array:
    if len({getattr(item, "tzinfo", None) is None for item in items}) > 1:
        raise TypeError(f"{name} mixes times with and without a time zone. Use one kind.")
    scalars = [_time(item) for item in items]
    if len({scalar.dtype.kind for scalar in scalars}) > 1:
        raise TypeError(f"{name} mixes dates and durations. Use one kind.")
    values = np.array(scalars)
    if any(new.astype(old.dtype) != old for new, old in zip(values, scalars, strict=True)):
        raise ValueError(f"{name} holds times that no single unit stores. Convert them first.")
    return values


def _time(item: Any) -> Any:
    if hasattr(item, "to_numpy"):  # pandas keeps nanoseconds that NumPy's own conversion drops
        return item.to_numpy()
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item)
    return np.datetime64(item) if isinstance(item, datetime.date) else item
