"""Holds the fields of a result to the types that they declare."""

from functools import cache
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np


def _options(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (UnionType, Union) else (hint,)


@cache
def plain_types(hint: Any) -> frozenset[type]:
    """The types of value that `normalise` would leave alone."""
    options = (str if get_origin(option) is Literal else option for option in _options(hint))
    return frozenset(option for option in options if get_origin(option) is None)


def normalise(value: Any, hint: Any) -> Any:
    """The value as it will be once it has been saved and restored."""
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
        return value
    if isinstance(value, tuple):
        if not value:
            return ()
        item_hint = get_args(hint)[0]
        if plain_types(item_hint).issuperset(map(type, value)):
            return tuple(value)
        return tuple([normalise(item, item_hint) for item in value])
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral) and int in _options(hint):
        return int(value)
    return float(value) if isinstance(value, Real) else value


def has_type(value: Any, hint: Any) -> bool:
    if len(options := _options(hint)) > 1:
        return any(has_type(value, option) for option in options)
    if get_origin(hint) is Literal:
        return type(value) is str and value in get_args(hint)
    if hint is int or hint is float:
        return type(value) in (int, hint)
    if get_origin(hint) is not None:  # the only other generic in a record is an array
        return isinstance(value, np.ndarray)
    return hint is Any or isinstance(value, hint)
