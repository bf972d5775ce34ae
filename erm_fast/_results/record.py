"""The base of every result: frozen, compared by value, and saved in one versioned format."""

import copy
import dataclasses
import json
import zlib
from collections.abc import Callable
from typing import Any, ClassVar, Self, dataclass_transform, get_args, get_origin

import numpy as np

from erm_fast._results import json_values
from erm_fast._results.field_types import has_type, normalise, plain_types
from erm_fast._results.json_values import UnknownPartError
from erm_fast._results.migrations import FORMAT, migrate

#: Writes one value that is neither a record nor a tuple.
Encoder = Callable[[Any], Any]

_new, _set = object.__new__, object.__setattr__
#: For a class and the names and types of the fields that it was given, those to normalise.
_TO_CONVERT: dict[tuple[Any, ...], list[str]] = {}


def require(condition: object, problem: str) -> None:
    """An invariant of a result, checked when one is restored."""
    if not condition:
        raise ValueError(problem)


@dataclass_transform(kw_only_default=True, frozen_default=True, eq_default=False)
class Record:
    """Each subclass is a frozen dataclass, whose name and fields are the saved format.

    A field with a default is saved only when it differs from it, so older records need no change.
    """

    _kinds: ClassVar[dict[str, type["Record"]]] = {}
    _types: ClassVar[dict[str, Any]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}
    _plain_types: ClassVar[dict[str, frozenset[type]]] = {}

    def __init_subclass__(cls, *, saved: bool = True) -> None:
        kind: Any = dataclasses.dataclass(frozen=True, eq=False, repr=False, init=False)(cls)
        cls._types = {field.name: field.type for field in dataclasses.fields(kind)}
        cls._defaults = {name: getattr(cls, name) for name in cls._types if hasattr(cls, name)}
        cls._plain_types = {name: plain_types(t) for name, t in cls._types.items() if t is not Any}
        if saved and cls.__module__.startswith("erm_fast."):
            Record._kinds[cls.__name__] = cls

    def __init__(self, *args: object, **fields: Any) -> None:
        """Takes every field by name. NumPy's scalars become Python's, and arrays read-only."""
        # Calls of one shape need the same checks, which cost more than a small search does.
        shape = (type(self), len(args), *fields, *map(type, fields.values()))
        if (to_convert := _TO_CONVERT.get(shape)) is None:
            to_convert = _TO_CONVERT[shape] = self._fields_to_convert(args, fields)
        for name in to_convert:
            fields[name] = normalise(fields[name], self._types[name])
        _set(self, "__dict__", fields)

    @classmethod
    def _fields_to_convert(cls, args: tuple[object, ...], fields: dict[str, Any]) -> list[str]:
        if args or (cls._defaults | fields).keys() != cls._types.keys():
            raise TypeError(f"A {cls.__name__} comes from a function of erm_fast or from_dict.")
        plain = cls._plain_types
        return [n for n, value in fields.items() if n in plain and type(value) not in plain[n]]

    @classmethod
    def _as_given(cls, fields: Any) -> Self:
        """As the constructor, for fields that are already as it would leave them."""
        record = _new(cls)
        _set(record, "__dict__", fields)
        return record

    def _check(self) -> None:
        """Raise a ValueError unless the fields make sense together."""

    @classmethod
    def _saved_types(cls) -> dict[str, Any]:
        """What is saved: the fields, unless a result holds its data in another form."""
        return cls._types

    def _saved_values(self) -> dict[str, Any]:
        return self._defaults | vars(self)

    @classmethod
    def _from_saved(cls, values: dict[str, Any]) -> Self:
        return cls(**values)

    def _state(self, encode: Encoder) -> dict[str, Any]:
        values = self._saved_values()
        state = {name: _encode(values[name], encode) for name in self._saved_types()}
        unset = {n for n, value in self._defaults.items() if state[n] == _encode(value, encode)}
        return {name.lstrip("_"): data for name, data in state.items() if name not in unset}

    def _record(self, encode: Encoder) -> dict[str, Any]:
        data = {"format": FORMAT, "type": type(self).__name__, **self._state(encode)}
        return {**data, "checksum": checksum(data)}

    def to_dict(self) -> dict[str, Any]:
        """Save this result as plain data, which `erm_fast.from_dict` restores exactly.

        Returns
        -------
        dict
            Data that is valid as strict JSON. It holds a checksum, so it cannot be edited.

        Examples
        --------
        >>> import erm_fast
        >>> erm_fast.fit_threshold([1, 2, 3], [0, 1, 1]).to_dict()["type"]
        'ThresholdFit'
        """
        return self._record(json_values.encode)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_dict, (self._record(json_values.pack),)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = self.__copy__()
        for name, hint in self._types.items():
            # The other fields can never be changed, so they are shared.
            if isinstance(value := getattr(self, name), np.ndarray | Record):
                twin.__dict__[name] = normalise(copy.deepcopy(value, memo), hint)
        return twin

    def __eq__(self, other: object) -> bool:
        encode = json_values.comparable
        return type(other) is type(self) and self._state(encode) == other._state(encode)

    def __hash__(self) -> int:
        return checksum(self._state(json_values.comparable))


def _whole_as_int(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def checksum(data: dict[str, Any]) -> int:
    # JSON tools are free to reorder keys and to write 1.0 as 1.
    text = json.dumps(data, allow_nan=False, default=zlib.crc32)  # for a pickle's bytes
    canonical = json.loads(text, parse_float=_whole_as_int)
    return zlib.crc32(json.dumps(canonical, sort_keys=True).encode())


def _encode(value: Any, encode: Encoder) -> Any:
    if isinstance(value, Record):
        return {"record": value._record(encode)}
    if isinstance(value, tuple):
        return [_encode(item, encode) for item in value]
    return encode(value)


def _decode(data: Any, saved_format: int) -> Any:
    if type(data) is list:
        return tuple([_decode(item, saved_format) for item in data])
    if type(data) is dict and "record" in data:
        require(data["record"]["format"] == saved_format, "its parts differ in format")
        return _restore(data["record"])
    return json_values.decode(data)


def _typed(value: Any, hint: Any) -> Any:
    """The value of a field, which must be of the hinted type."""
    if get_origin(hint) is tuple:
        require(type(value) is tuple, "a list is missing")
        return tuple(_typed(item, get_args(hint)[0]) for item in value)
    if type(value) is tuple:
        raise UnknownPartError("a field that holds a list")
    # Version 0.1 saved some options as they were given, such as NumPy's scalars.
    value = value if hint is Any else normalise(value, hint)
    require(hint is Any or type(value) is not float or value == value, "a number is NaN")
    if not has_type(value, hint):
        shown = repr(value) if type(value) is str else f"a {type(value).__name__}"
        raise UnknownPartError(f"a field that holds {shown}")
    return value


def _verified(data: dict[str, Any]) -> dict[str, Any]:
    """The record as it was written, without its checksum."""
    state = {key: value for key, value in data.items() if key != "checksum"}
    if data.get("checksum") != checksum(state):
        state = json_values.restore_doubles(state)
        require(
            data.get("checksum") == checksum(state),
            "its checksum does not match, as after an edit or a tool that rounds 64-bit integers",
        )
    return state


def _restore(data: Any) -> Record:
    kind = Record._kinds.get(data["type"])
    if kind is None:
        raise UnknownPartError(f"the type {data['type']!r}")
    state = _verified(data)
    saved_format = state.pop("format")
    del state["type"]
    fields = {name: _decode(item, saved_format) for name, item in state.items()}
    migrate(kind, fields, saved_format)
    types = kind._saved_types().items()
    hints = {n: t for n, t in types if n.lstrip("_") in fields or n not in kind._defaults}
    known = {name.lstrip("_") for name in hints}
    if unknown := [name for name in fields if name not in known]:
        raise UnknownPartError(f"the field {unknown[0]!r}")
    require(set(fields) == known, "it has the wrong fields")
    record = kind._from_saved({n: _typed(fields[n.lstrip("_")], t) for n, t in hints.items()})
    record._check()
    return record


def from_dict(data: dict[str, Any]) -> Any:
    """Restore exactly what `to_dict` saved, in this version or an earlier one.

    Parameters
    ----------
    data
        The dict that `to_dict` gave, perhaps after a trip through JSON.

    Returns
    -------
    result
        An object of the saved class, equal to the original.

    Raises
    ------
    ValueError
        If the record is damaged, or needs a newer version.

    Examples
    --------
    >>> fit = fit_threshold([1, 2, 3], [0, 1, 1])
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
    except UnknownPartError as part:
        raise ValueError(
            f"This saved record has {part}, which this version does not know. It may come from a "
            "newer version: upgrade erm_fast. Otherwise it is damaged."
        ) from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"This saved record is damaged: {error}. Save the fit again.") from error
    except RecursionError:
        raise ValueError("This saved record is damaged: it is nested too deeply.") from None
