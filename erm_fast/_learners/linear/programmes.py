"""Linear programmes, through SciPy's HiGHS, and the error raised when a solver fails."""

from typing import Any

from erm_fast._utils.types import Array

#: HiGHS does not see Ctrl-C, so it must stop by itself.
MAX_SECONDS = 600.0


def failure(reason: str) -> RuntimeError:
    return RuntimeError(
        f"The solver did not reach a minimiser: {reason}. Replace missing-value codes with NaN, "
        "subtract large offsets, or remove columns that nearly repeat others."
    )


def solve_programme(costs: Array, n_coefficients: int, **constraints: Any) -> Any:
    """SciPy's result. It is accurate to about 1e-7, so the numbers given must be of one size."""
    from scipy.optimize import linprog

    limits = {"maxiter": 1000 + 50 * n_coefficients, "time_limit": MAX_SECONDS}
    result = linprog(
        costs, **constraints, method="highs-ipm", options={"presolve": False, **limits}
    )
    if result.status != 0:
        raise failure(result.message)
    return result
