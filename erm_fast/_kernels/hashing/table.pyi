from typing import Self, final

from erm_fast._utils.kernel_types import (
    Insertions,
    StoredKeys,
)
from erm_fast._utils.types import Array

@final
class HashTable:
    def __new__(cls, capacity: int, seed: int) -> Self: ...
    @property
    def memory(self) -> Array: ...
    def insert(
        self, x: Array, codes: Array, first_code: int, share: int, shares: int
    ) -> Insertions: ...
    def find(self, answers: Array | None, x: Array, out: Array) -> bool: ...
    def items(self, count: int) -> StoredKeys: ...

def mix_column(x: Array, digests: Array) -> None: ...
