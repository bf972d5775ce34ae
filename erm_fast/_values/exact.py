"""Compares values across dtypes exactly, where NumPy would round both to float64.

A float cut and float data of another width are the exception: they meet at the narrower width, so
that casting the data moves no value across a cut from which it stays distinct.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from erm_fast import _kernels
from erm_fast._utils.types import MAX_KEY, MIN_KEY, Array

_SECONDS: dict[str, Fraction | int] = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_SECONDS |= {f"{prefix}s": Fraction(1, 1000**i) for i, prefix in enumerate("munpfa", 1)}
_MONTHS = {"Y": 12, "M": 1}
_FAMILIES = dict.fromkeys("biuf", "numbers") | dict.fromkeys("UO", "strings")
_FAMILIES |= {"S": "bytes", "M": "dates", "m": "durations"}


class Placed(NamedTuple):
    """Values placed in another dtype."""

    ceiling: Array  #: the least value of the dtype that is no smaller, unless `beyond`
    exact: Array
    beyond: Array  #: greater than every value of the dtype


def native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def family_of(values: Array) -> str:
    if values.dtype == object and values.size and isinstance(values.flat[0], bytes):
        return "bytes"
    return _FAMILIES[values.dtype.kind]


def require_comparable(first: Array, first_name: str, second: Array, second_name: str) -> None:
    if family_of(first) != family_of(second):
        raise TypeError(
            f"{first_name} holds {family_of(first)} and {second_name} holds {family_of(second)}, "
            "which cannot be compared. Convert one of them."
        )


def place(values: Array, dtype: np.dtype[Any]) -> Placed:
    """Place `values`, none of them missing, among the values of a dtype of their family."""
    dtype, values = native(dtype), values.astype(native(values.dtype), copy=False)
    if values.dtype == dtype or values.dtype == bool:
        everywhere = np.ones(values.shape, bool)
        return Placed(values.astype(dtype, copy=False), everywhere, ~everywhere)
    with np.errstate(all="ignore"):
        if dtype.kind in "Mm":
            return _among_times(values, dtype)
        return _among_floats(values, dtype) if dtype.kind == "f" else _among_integers(values, dtype)


def place_cuts(cuts: Array, dtype: np.dtype[Any], at_most: bool | Array = False) -> Placed:
    """As `place`, for the cuts of rules on data of that dtype: `x >= cut`, or else `x <= cut`."""
    if not _differ_in_width(cuts.dtype, dtype):
        return place(cuts, dtype)
    with np.errstate(all="ignore"):
        if dtype.itemsize > cuts.dtype.itemsize:
            cuts = _farthest_that_round_to(cuts, native(dtype), at_most)
        return place(cuts.astype(native(dtype)), dtype)


def at_narrower_width(first: Array, second: Array) -> tuple[Array, Array]:
    """Floats of two widths, both at the narrower. Any other arrays come back as they are."""
    if not _differ_in_width(first.dtype, second.dtype):
        return first, second
    dtype = native(min(first.dtype, second.dtype, key=lambda dtype: dtype.itemsize))
    with np.errstate(all="ignore"):
        return first.astype(dtype, copy=False), second.astype(dtype, copy=False)


def _differ_in_width(first: np.dtype[Any], second: np.dtype[Any]) -> bool:
    return first.kind == second.kind == "f" and first.itemsize != second.itemsize


def _farthest_that_round_to(cuts: Array, wider: np.dtype[Any], upward: bool | Array) -> Array:
    """Moving the cuts this far is the same as rounding the data, and needs no pass over it."""
    beside = np.nextafter(cuts, np.where(upward, np.inf, -np.inf).astype(cuts.dtype))
    # Rounding treats infinity as the power of two that follows the greatest float.
    limit = 2.0 ** np.finfo(cuts.dtype).maxexp
    ends = np.clip(np.array([cuts, beside], np.float64), -limit, limit)
    middles = np.where(beside == cuts, cuts, ends.mean(axis=0)).astype(wider)
    inward = np.nextafter(middles, cuts.astype(wider))
    return np.where(middles.astype(cuts.dtype) == cuts, middles, inward)


def _among_integers(values: Array, dtype: np.dtype[Any]) -> Placed:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if values.dtype.kind == "f":
        whole = np.ceil(values.astype(np.float64))
        # most + 1 is a power of two, which a float holds; `most` itself it may not.
        below, beyond = whole < float(least), whole >= float(most + 1)
        exact = (whole == values) & ~(below | beyond)
    else:
        own, whole = np.iinfo(values.dtype), values
        below = values < values.dtype.type(max(least, own.min))
        beyond = values > values.dtype.type(min(most, own.max))
        exact = ~(below | beyond)
    ceiling = whole.astype(dtype)
    ceiling[below], ceiling[beyond] = least, most
    return Placed(ceiling, exact, beyond)


def _among_floats(values: Array, dtype: np.dtype[Any]) -> Placed:
    nearest = values.astype(dtype)
    if values.dtype.kind == "f":
        exact, too_low = nearest == values, nearest < values
    else:
        back = _among_integers(nearest, values.dtype)
        exact = back.exact & (back.ceiling == values)
        too_low = (back.ceiling < values) | (nearest == -np.inf)
    nearest[too_low] = np.nextafter(nearest[too_low], dtype.type(np.inf))
    return Placed(nearest, exact, np.zeros(values.shape, bool))


def _among_times(values: Array, dtype: np.dtype[Any]) -> Placed:
    (unit, step), (new_unit, new_step) = np.datetime_data(values.dtype), np.datetime_data(dtype)
    scale: Any = _MONTHS if unit in _MONTHS else _SECONDS
    if unit in scale and new_unit in scale:
        ratio = Fraction(scale[unit] * step, scale[new_unit] * new_step)
        scaled = values.astype(np.int64).astype(object) * ratio.numerator
        ticks, most = -(-scaled // ratio.denominator), 2**63 - 1
        exact = (ticks * ratio.denominator == scaled) & (abs(ticks) <= most)
        ceiling = np.maximum(np.minimum(ticks, most), -most).astype(np.int64).view(dtype)
        return Placed(ceiling, exact, ticks > most)
    if dtype.kind == "m" or "generic" in (unit, new_unit):
        raise TypeError(f"{values.dtype} and {dtype} have no common unit. Convert one of them.")
    if unit in _MONTHS:
        return _among_times(values.astype("M8[D]"), dtype)
    days = place(values, np.dtype("M8[D]"))
    floor = days.ceiling.astype(dtype)
    on_edge = floor.astype("M8[D]") == days.ceiling
    ceiling = (floor.view(np.int64) + ~on_edge).view(dtype)
    return Placed(ceiling, days.exact & on_edge, days.beyond)


def differ(first: Array, second: Array) -> Array:
    """`first != second`, exactly, for comparable arrays. Put the smaller array first."""
    if first.dtype == second.dtype or first.dtype.kind in "USO":
        return np.asarray(first != second)
    placed = place(first, second.dtype)
    return np.asarray((placed.ceiling != second) | ~placed.exact)


def on_side(values: Array, side: str, cut: np.generic) -> Array:
    """`values >= cut` or `values <= cut`."""
    ceiling, exact, beyond = place_cuts(np.array([cut]), values.dtype, side == "<=")
    if beyond[0]:
        return np.full(values.shape, side == "<=")
    if side == ">=":
        return values >= ceiling
    return values <= ceiling if exact[0] else values < ceiling


def bin_numbers(values: Array, cuts: Array) -> Array:
    """How many of the rising `cuts` each value reaches."""
    ceiling, _, beyond = place_cuts(cuts, values.dtype)
    return ceiling[~beyond].searchsorted(values, side="right")


def next_value(value: Any, upward: bool) -> Any:
    """The next value of its dtype, or None at the end."""
    if type(value) is np.float64:  # Python's own floats are quicker than arrays of one
        end = math.inf if upward else -math.inf
        return None if value == end else np.float64(math.nextafter(value, end) + 0.0)
    dtype = value.dtype
    key = int(_kernels.to_keys(np.array([value]))[0]) + (1 if upward else -1)
    if not MIN_KEY <= key <= MAX_KEY:
        return None
    following = _kernels.from_keys(np.array([key]), dtype)[0]
    # Past the end, a key wraps round or becomes NaN or NaT.
    return following if (following > value if upward else following < value) else None


def show(value: Any) -> str:
    """Text that parses back to exactly this value, whatever NumPy's print options."""
    if not isinstance(value, np.generic):
        return repr(value)
    return str(value) if value.dtype.kind in "Mmbiu" else repr(value.item())
