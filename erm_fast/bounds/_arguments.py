"""Checks of the numbers that bounds take, and the shape of what they return."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from erm_fast._utils.arguments import read_loss_range
from erm_fast._utils.types import Array

#: Counts are held in float64, which is exact up to here.
MAX_ROWS = 2**53


def numbers(name: str, value: ArrayLike, valid: Callable[[Array], Any], wanted: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be {wanted}; got {value!r}.")
    array = array.astype(np.float64)
    if not np.all(np.isfinite(array) & valid(array)):
        raise ValueError(f"{name} must be {wanted}; got {value!r}.")
    return array


def count(name: str, value: ArrayLike, least: int = 1) -> Array:
    def valid(array: Array) -> Any:
        return (array >= least) & (array <= MAX_ROWS) & (array == np.floor(array))

    return numbers(name, value, valid, f"a whole number from {least} to 2**53")


def errors_of(errors: ArrayLike, n: ArrayLike, name: str = "errors") -> tuple[Array, Array]:
    errors, n = count(name, errors, 0), count("n", n)
    if np.any(errors > n):
        raise ValueError(f"{name} cannot exceed n.")
    return errors, n


def fraction(name: str, value: ArrayLike) -> Array:
    return numbers(name, value, lambda a: (a > 0) & (a < 1), "strictly between 0 and 1")


def positive(name: str, value: ArrayLike) -> Array:
    return numbers(name, value, lambda a: a > 0, "a finite number above 0")


def non_negative(name: str, value: ArrayLike) -> Array:
    return numbers(name, value, lambda a: a >= 0, "a finite number, at least 0")


def class_log_size(size: ArrayLike, log_size: ArrayLike | None) -> Array:
    if log_size is not None:
        if np.any(np.asarray(size) != 1):
            raise ValueError("Give size or log_size, not both.")
        return non_negative("log_size", log_size)
    sizes = np.asarray(size)
    if sizes.dtype == object and all(type(k) is int and k >= 1 for k in sizes.flat):
        return np.reshape([math.log(k) for k in sizes.flat], sizes.shape)  # too large for a float
    return np.asarray(np.log(numbers("size", size, lambda a: a >= 1, "at least 1")))


def log_inv_delta(
    delta: ArrayLike, size: ArrayLike = 1, log_size: ArrayLike | None = None
) -> Array:
    """L = ln(size) + ln(1/δ). The quotient itself could underflow."""
    return np.asarray(class_log_size(size, log_size) - np.log(fraction("delta", delta)))


def width_of(loss_range: tuple[float, float]) -> float:
    low, high = read_loss_range(loss_range)
    return high - low


def to_unit(risk: ArrayLike, loss_range: tuple[float, float], name: str = "risk") -> Array:
    low, high = read_loss_range(loss_range)
    inside = numbers(name, risk, lambda a: (a >= low) & (a <= high), f"from {low:g} to {high:g}")
    return (inside - low) / (high - low)


def from_unit(unit: Array, loss_range: tuple[float, float]) -> Any:
    low, high = read_loss_range(loss_range)
    return plain(np.where(unit < 1, np.minimum(low + (high - low) * unit, high), high))


def plain(result: Any) -> Any:
    """A float for scalar arguments, and otherwise the array."""
    return float(result) if np.ndim(result) == 0 else result


def whole(result: Any) -> Any:
    """Rounded up: an int for scalar arguments, and otherwise an int64 array."""
    if not np.all(result < (math.inf if np.ndim(result) == 0 else 2.0**63)):
        raise ValueError("The number of rows needed is too large to represent. Raise epsilon.")
    return math.ceil(result) if np.ndim(result) == 0 else np.ceil(result).astype(np.int64)


def each(function: Callable[..., float], *arguments: Any) -> Any:
    """Broadcast a function of scalars."""
    spread = np.broadcast(*arguments)
    results = [function(*(float(value) for value in values)) for values in spread]
    return plain(np.reshape(results, spread.shape))
