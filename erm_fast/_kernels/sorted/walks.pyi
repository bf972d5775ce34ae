from erm_fast._utils.kernel_types import (
    Boundary,
)
from erm_fast._utils.types import Array

def absorbed_mass(
    n0: int,
    n1: int,
    cuts: Array | None,
    fp_cost: float,
    fn_cost: float,
    loss: float,
    two_sided: bool,
) -> float: ...
def rejected_runs(
    bad: Array, good: Array, firsts: Array, lasts: Array, boundary: Boundary
) -> Array: ...
