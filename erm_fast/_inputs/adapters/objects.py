"""Finds the one NumPy dtype that holds a sequence of Python objects exactly."""

import datetime
import sys
import uuid
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from erm_fast._inputs.levels import first_non_number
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


def narrow(items: Sequence[Any], name: str, width: int = 1) -> tuple[Array, Array | None]:
    """The values that are present, and the mask of those that are missing, if any are.

    A row holds `width` of the items.
    """
    kinds = set(map(type, items))
    if not kinds or kinds == {float}:
        return np.array(items, np.float64), None
    present, missing = items, None
    if not kinds <= {bool, int, str, bytes}:
        absent_rows = np.fromiter(map(is_missing, items), bool, len(items))
        if absent_rows.any():
            present = [item for item, absent in zip(items, absent_rows, strict=True) if not absent]
            kinds, missing = set(map(type, present)), absent_rows
    if (values := _convert(present, kinds, name)) is None:
        found = ", ".join(sorted(kind.__name__ for kind in kinds))
        cell = first_non_number(items, missing, width)
        raise TypeError(
            f"{name} holds values of type {found}{f': {cell}' if cell else ''}. Use one kind "
            "throughout: real numbers, times or (for labels) strings."
        )
    return values, missing


def _convert(items: Sequence[Any], kinds: set[type], name: str) -> Array | None:
    """None if the items are of no one kind."""
    if kinds <= {float}:
        return np.array(items, np.float64)

    def all_are(*allowed: Any) -> bool:
        return all(issubclass(kind, allowed) for kind in kinds)

    if all_are(str) or all_are(bytes):
        # Subclasses, such as string enums, become their plain values.
        plain: Any = str.__str__ if all_are(str) else bytes
        return np.array(items if kinds <= {str, bytes} else [plain(i) for i in items], object)
    pandas = sys.modules.get("pandas")
    if all_are(uuid.UUID, getattr(pandas, "Interval", ())):
        return np.array([str(item) for item in items], object)
    if all_are(getattr(pandas, "Period", ())):
        items = [np.datetime64(i.start_time.to_numpy(), period_unit(i.freqstr)) for i in items]
        return _times(items, name)
    if all_are(*_TIMES):
        return _times(items, name)
    if all_are(bool, np.bool_) or (len(kinds) == 1 and all_are(np.number)):
        return np.array(items)
    if all_are(Real, Decimal, np.bool_) and np.timedelta64 not in kinds:
        if kinds != {int}:
            items = [item.item() if isinstance(item, np.generic) else item for item in items]
        return _numbers(items, all_are(Integral, np.bool_), name)
    return None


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


def period_unit(frequency: str) -> Any:
    """A period is read as its start, in the coarsest of NumPy's units that holds it."""
    code = frequency.lstrip("0123456789").partition("-")[0]
    return "M" if code in ("Y", "A", "Q", "M") else "D" if code in ("W", "B", "D") else "ns"


def _times(items: Sequence[Any], name: str) -> Array:
    if len({getattr(item, "tzinfo", None) is None for item in items}) > 1:
        raise TypeError(f"{name} mixes times with and without a time zone. Use one kind.")
    scalars = [_time(item, name) for item in items]
    if len({scalar.dtype.kind for scalar in scalars}) > 1:
        raise TypeError(f"{name} mixes dates and durations. Use one kind.")
    try:
        values = np.array(scalars)
        pairs = zip(values, scalars, strict=True)
        exact = values.dtype != object and all(new.astype(old.dtype) == old for new, old in pairs)
    except OverflowError:  # older NumPy wraps round instead
        exact = False
    if not exact:
        raise ValueError(f"{name} holds times that no single unit stores. Convert them first.")
    return values


def _time(item: Any, name: str) -> Any:
    if hasattr(item, "to_numpy"):  # pandas keeps nanoseconds that NumPy's own conversion drops
        return item.to_numpy()
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        # Python's own conversion to UTC overflows in its first and last year.
        return np.datetime64(item.replace(tzinfo=None)) - _time(item.utcoffset(), name)
    if isinstance(item, datetime.timedelta):
        if abs(ticks := item // datetime.timedelta.resolution) >= 2**63:
            raise ValueError(
                f"{name} holds the duration {item}, too long for 64 bits of microseconds. "
                "Clip it, or give all durations as timedelta64 in a coarser unit."
            )
        return np.timedelta64(ticks, "us")
    return np.datetime64(item) if isinstance(item, datetime.date) else item
