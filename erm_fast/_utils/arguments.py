"""Checks of scalar arguments."""

import math
import operator
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, SupportsIndex

import numpy as np


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: object) -> None:
    if value is not False and value is not True and not isinstance(value, np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}.")


def read_number(name: str, value: Any, *, least: float = -math.inf) -> float:
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number; got {value!r}.")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite; got {value!r}.")
    if number < least:
        raise ValueError(f"{name} must be at least {least:g}; got {value!r}.")
    return number


def read_probability(name: str, value: Any) -> float:
    if type(value) is float and 0 < value < 1:
        return value
    number = read_number(name, value)
    if not 0 < number < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1; got {value!r}.")
    return number


def read_optional_delta(delta: Any, weights_are_counts: bool = False) -> float | None:
    """None asks for no guarantee, and then it cannot matter what weights mean."""
    if delta is None and weights_are_counts:
        raise ValueError("weights_are_counts has no effect with delta=None.")
    return None if delta is None else read_probability("delta", delta)


def read_integer(name: str, value: Any, *, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}.")
    number = int(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}; got {number}.")
    if most is not None and number > most:
        raise ValueError(f"{name} is limited to {most:,}; got {number:,}.")
    return number


def read_loss_range(loss_range: Any) -> tuple[float, float]:
    try:
        low, high = loss_range
    except (TypeError, ValueError):
        raise TypeError(f"loss_range must be a pair (low, high); got {loss_range!r}.") from None
    low, high = read_number("loss_range", low), read_number("loss_range", high)
    if not 0 < high - low < math.inf:
        raise ValueError(f"loss_range needs low < high, a finite way apart; got {loss_range!r}.")
    return low, high


def check_within(least: float, most: float, loss_range: tuple[float, float]) -> None:
    low, high = loss_range
    if least < low or most > high:
        raise ValueError(
            f"A loss of {float(least if least < low else most)!r} lies outside loss_range="
            f"({low:g}, {high:g}). State a range that always holds, or clip the loss."
        )


def check_shared(nan_policy: object, n_threads: object) -> None:
    """The keywords that every learner takes."""
    check_choice("nan_policy", nan_policy, ("raise", "omit"))
    if n_threads is not None:
        read_integer("n_threads", n_threads, least=1)


def read_position(position: Any, length: int) -> int:
    """The place of an entry in a table of results. A negative one counts from the end."""
    if not isinstance(position, SupportsIndex):
        raise TypeError(f"table[...] takes a position; got {position!r}. Use get for a name.")
    if not -length <= (i := operator.index(position)) < length:
        raise IndexError(f"The table has {length} entries, so there is none at {i}.")
    return i % length
