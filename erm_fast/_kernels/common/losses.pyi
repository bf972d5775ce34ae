from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from erm_fast._utils.kernel_types import KernelLoss

class Formula(IntEnum):
    LINEAR = 0
    RATES = 1
    F_SCORE = 2
    MATTHEWS = 3
    CORNER = 4

def loss_of(loss: KernelLoss, counts: Sequence[Any]) -> Any: ...

__pyx_capi__: dict[str, object]
