"""The base of every result: frozen, compared by value, and saved in one versioned format."""

import dataclasses
import json
import zlib
from typing import Any, ClassVar, Self, dataclass_transform, get_args, get_origin

import numpy as np

from erm_fast._results import json_values
from erm_fast._results.field_types import has_type, normalise, plain_types

FORMAT = 1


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
        fields = self._defaults | fields
        if args or fields.keys() != self._types.keys():
            raise TypeError(
                f"A {type(self).__name__} comes from a function of erm_fast or from_dict."
            )
        for name, plain in self._plain_types.items():
            if type(fields[name]) not in plain:
                fields[name] = normalise(fields[name], self._types[name])
        self.__dict__.update(fields)

    def _check(self) -> None:
        """Raise a ValueError unless the fields make sense together."""

    @classmethod
    def _saved_types(cls) -> dict[str, Any]:
        """What is saved: the fields, unless a result holds its data in another form."""
        return cls._types

    def _saved_values(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def _from_saved(cls, values: dict[str, Any]) -> Self:
        return cls(**values)

    def _state(self) -> dict[str, Any]:
        values = self._saved_values()
        state = {name: _encode(values[name]) for name in self._saved_types()}
        unset = {name for name, value in self._defaults.items() if state[name] == _encode(value)}
        return {name.lstrip("_"): data for name, data in state.items() if name not in unset}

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


def _whole_as_int(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def checksum(data: dict[str, Any]) -> int:
    # JSON tools are free to reorder keys and to write 1.0 as 1.
    canonical = json.loads(json.dumps(data, allow_nan=False), parse_float=_whole_as_int)
    return zlib.crc32(json.dumps(canonical, sort_keys=True).encode())


def _encode(value: Any) -> Any:
    if isinstance(value, Record):
        return {"record": value.to_dict()}
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    return json_values.encode(value)


def _decode(data: Any, hint: Any) -> Any:
    """The value of a field, which must be of the hinted type."""
    if get_origin(hint) is tuple:
        require(type(data) is list, "a list is missing")
        return tuple(_decode(item, get_args(hint)[0]) for item in data)
    is_record = type(data) is dict and "record" in data
    value = _restore(data["record"]) if is_record else json_values.decode(data)
    require(has_type(value, hint), f"a field holds a {type(value).__name__}")
    return value


def _restore(data: Any) -> Record:
    state = {key: value for key, value in data.items() if key != "checksum"}
    require(data.get("checksum") == checksum(state), "its checksum does not match")
    require(state.pop("format") == FORMAT, "its parts differ in format")
    kind = Record._kinds[state.pop("type")]
    types = kind._saved_types().items()
    hints = {n: t for n, t in types if n.lstrip("_") in state or n not in kind._defaults}
    require(set(state) == {name.lstrip("_") for name in hints}, "it has the wrong fields")
    record = kind._from_saved({n: _decode(state[n.lstrip("_")], t) for n, t in hints.items()})
    record._check()
    return record


def from_dict(data: dict[str, Any]) -> Any:
    """Restore what `to_dict` saved, exactly. A damaged or newer record raises a ValueError.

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
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"This saved record is damaged: {error}. Save the fit again.") from error
    except RecursionError:
        raise ValueError("This saved record is damaged: it is nested too deeply.") from None
