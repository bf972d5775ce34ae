from typing import Any, Self, final

from numpy import dtype

from erm_fast._utils.types import Array

def to_keys(array: Array) -> Array: ...
def from_keys(keys: Array, dtype: dtype[Any]) -> Array: ...
def first_two(array: Array) -> list[int]: ...

@final
class Form:
    def __new__(cls, dtype: dtype[Any]) -> Self: ...

@final
class Buffer: ...

__pyx_capi__: dict[str, object]
