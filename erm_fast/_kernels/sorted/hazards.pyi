from typing import Self, final

from erm_fast._utils.types import Array

@final
class RiskSets:
    def __new__(cls, codes: Array, counts: Array | None) -> Self: ...
