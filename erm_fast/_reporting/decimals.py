"""A cut-off and its limits as numbers that are short enough to publish."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from erm_fast._values.scales import Scale, show_on

#: A number of more significant digits than this is shortened.
_DIGITS = 6


def short_cut(observed: Any, neighbor: Any, scale: Scale | None, wanted: Any = None) -> Any:
    """A short threshold that makes the same cut as `observed`, which lies next to `neighbor`.

    It is `wanted`, by default `observed`, if that is short. Otherwise it is the shortest decimal
    in the gap, and the nearest to its middle among those.
    """
    wanted = observed if wanted is None else wanted
    if not _is_number(wanted, scale) or _length(wanted) <= _DIGITS:
        return wanted
    kind, near = type(observed), Fraction(_decimal(observed))

    def in_gap(value: Any) -> bool:
        return bool(neighbor < value <= observed or observed <= value < neighbor)

    if wanted.dtype.kind == "f":
        # The middle of two short values is often a short one, but for the rounding of their sum.
        tidy = kind(f"{wanted:.{_DIGITS}g}") if abs(wanted) < 10**_DIGITS else wanted
        if tidy != wanted and np.nextafter(wanted, tidy) == tidy and in_gap(tidy):
            return tidy
    if np.isfinite(neighbor):
        far = Fraction(_decimal(neighbor))
    else:
        far = near + abs(near) * int(np.sign(neighbor)) / 10 ** (_DIGITS - 2)
    middle, (low, high) = (near + far) / 2, sorted((near, far))
    first = max(_decimal(end).adjusted() for end in (observed, neighbor) if np.isfinite(end))
    for place in range(first + 1, _last_place(observed), -1):
        unit = Fraction(10) ** place
        sides = math.floor(middle / unit) * unit, math.ceil(middle / unit) * unit
        for exact in sorted(sides, key=lambda side: abs(side - middle)):
            if low <= exact <= high and in_gap(value := _as(kind, exact)):
                return value
    return observed


def value_text(value: Any, scale: Scale | None) -> str:
    """As `show_on`, but a narrow float has only the digits of its own width."""
    if _is_number(value, scale) and value.dtype.kind == "f":
        return repr(float(_decimal(value)))
    return show_on(value, scale)


def range_text(low: Any, high: Any, scale: Scale | None) -> str:
    """None is an unbounded end. Long decimals are cut short, outwards."""
    finest = 0
    if _is_number(low, scale) and _is_number(high, scale) and low < high:
        finest = min(finest, (_decimal(high) - _decimal(low)).adjusted() - 2)
    start, stop = (
        None if end is None else _end_text(end, scale, finest, rounding)
        for end, rounding in ((low, math.floor), (high, math.ceil))
    )
    if start is None:
        return "any value" if stop is None else f"up to {stop}"
    return f"{start} upwards" if stop is None else f"{start} to {stop}"


def _end_text(value: Any, scale: Scale | None, finest: int, rounding: Any) -> str:
    """It keeps six digits, and all down to the place `finest`."""
    if not _is_number(value, scale) or value.dtype.kind != "f":
        return show_on(value, scale)
    exact = _decimal(value)
    unit = Fraction(10) ** min(exact.adjusted() + 1 - _DIGITS, finest)
    return repr(float(rounding(Fraction(exact) / unit) * unit))


def _is_number(value: Any, scale: Scale | None) -> bool:
    is_plain = scale is None and value is not None and value.dtype.kind in "iuf"
    return is_plain and bool(np.isfinite(value))


def _decimal(value: Any) -> Decimal:
    """The shortest that reads back as this value, at its own width."""
    is_float = value.dtype.kind == "f"
    return Decimal(np.format_float_scientific(value) if is_float else int(value))


def _as(kind: Any, exact: Fraction) -> Any:
    return kind(float(exact) if issubclass(kind, np.floating) else int(exact))


def _length(value: Any) -> int:
    return len("".join(map(str, _decimal(value).as_tuple().digits)).rstrip("0"))


def _last_place(value: Any) -> int:
    """The power of ten of its last significant digit."""
    return _decimal(value).adjusted() + 1 - _length(value)
