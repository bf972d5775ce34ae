from typing import Self, final

from erm_fast._utils.types import Array

@final
class SortedTable:
    def __new__(
        cls,
        columns: list[Array],
        masks: list[Array | None],
        unordered: list[bool],
        classes: Array,
        n_classes: int,
        costs: Array,
        shift: int,
        penalty: int,
        slack: int,
    ) -> Self: ...
    def sort(self, start: int, stop: int) -> None: ...

@final
class Subset:
    def __new__(cls, table: SortedTable) -> Self: ...
