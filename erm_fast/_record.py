"""The base of every result: frozen, compared by value, and saved in one versioned format."""

import json
import types
import typing
import zlib
from dataclasses import fields
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from . import _codec

FORMAT = 1


def require(condition: object, problem: str) -> None:
    """An invariant of a result, checked when one is restored."""
    if not condition:
        raise ValueError(problem)


class Record:
    """Subclasses are frozen dataclasses. Their names and fields are the saved format."""

    _kinds: ClassVar[dict[str, type["Record"]]] = {}
    #: Names and types of what is saved beside the fields, but held in another form.
    _packed: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, *, saved: bool = True) -> None:
        if saved and cls.__module__.startswith("erm_fast."):
            Record._kinds[cls.__name__] = cls

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"A {type(self).__name__} comes from a function of erm_fast or from_dict.")

    @classmethod
    def _new(cls, **values: Any) -> Self:
        record = object.__new__(cls)
        record.__dict__.update(values)
        return record

    def _check(self) -> None:
        """Raise a ValueError unless the fields make sense together."""

    @classmethod
    def _hints(cls) -> dict[str, Any]:
        kind: Any = cls
        return _field_types(kind) | cls._packed

    def _unpacked(self) -> dict[str, Any]:
        """The values of `_packed`."""
        return {}

    def _state(self) -> dict[str, Any]:
        values = vars(self) | self._unpacked()
        return {name.lstrip("_"): _encode(values[name]) for name in self._hints()}

    def to_dict(self) -> dict[str, Any]:
        """Plain data, valid as strict JSON, that `erm_fast.from_dict` restores exactly."""
        data = {"format": FORMAT, "type": type(self).__name__, **self._state()}
        return {**data, "checksum": checksum(data)}

    def __reduce__(self) -> tuple[Any, ...]:
        return from_dict, (self.to_dict(),)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._state() == other._state()

    def __hash__(self) -> int:
        return checksum(self._state())


def frozen(array: Any) -> Any:
    array.setflags(write=False)
    return array


def _whole_as_int(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def checksum(data: dict[str, Any]) -> int:
    # JSON tools are free to reorder keys and to write 1.0 as 1.
    canonical = json.loads(json.dumps(data, allow_nan=False), parse_float=_whole_as_int)
    return zlib.crc32(json.dumps(canonical, sort_keys=True).encode())


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


def _encode(value: Any) -> Any:
    if isinstance(value, Record):
        return {"record": value.to_dict()}
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    return _codec.encode(value)


def _decode(data: Any, hint: Any) -> Any:
    """The value of a field, which must be of the hinted type."""
    if typing.get_origin(hint) is tuple:
        require(type(data) is list, "a list is missing")
        return tuple(_decode(item, typing.get_args(hint)[0]) for item in data)
    is_record = type(data) is dict and "record" in data
    value = _restore(data["record"]) if is_record else _codec.decode(data)
    if hint is float and type(value) is int:
        value = float(value)
    require(_is_a(value, hint), f"a field holds a {type(value).__name__}")
    return frozen(value) if isinstance(value, np.ndarray) else value


def _is_a(value: Any, hint: Any) -> bool:
    origin, options = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_is_a(value, option) for option in options)
    if origin is typing.Literal:
        return type(value) is str and value in options
    if hint is int or hint is float:
        return type(value) in (int, hint)
    if origin is not None:  # the only other generic in a record is an array
        return isinstance(value, np.ndarray)
    return hint is Any or isinstance(value, hint)


def _restore(data: Any) -> Record:
    state = {key: value for key, value in data.items() if key != "checksum"}
    require(data.get("checksum") == checksum(state), "its checksum does not match")
    require(state.pop("format") == FORMAT, "its parts differ in format")
    kind = Record._kinds[state.pop("type")]
    hints = kind._hints()
    require(set(state) == {name.lstrip("_") for name in hints}, "it has the wrong fields")
    record = kind._new(**{n: _decode(state[n.lstrip("_")], hint) for n, hint in hints.items()})
    record._check()
    return record


def from_dict(data: dict[str, Any]) -> Any:
    """Restore what `to_dict` saved, exactly. A damaged or newer record raises a ValueError.

    >>> import erm_fast
    >>> fit = erm_fast.fit_threshold([1, 2, 3], [0, 1, 1])
    >>> from_dict(fit.to_dict()) == fit
    True
    """
    if not isinstance(data, dict):
        raise TypeError(f"from_dict needs the dict that to_dict gave; got {type(data).__name__}.")
    version = data.get("format")
    if type(version) is not int or version < 1:
        raise ValueError(f"This is not a saved erm_fast record: its format is {version!r}.")
    if version > FORMAT:
        raise ValueError(
            f"This record has format {version}, newer than the format {FORMAT} that this version "
            "reads. Upgrade erm_fast."
        )
    try:
        with np.errstate(all="ignore"):
            return _restore(data)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"This saved record is damaged: {error}. Save the fit again.") from error
    except RecursionError:
        raise ValueError("This saved record is damaged: it is nested too deeply.") from None


# Pickles name this function, so they name it by its public home.
from_dict.__module__ = "erm_fast"
