"""What scikit-learn's own checks would let through, and the selection of rows."""

import contextlib
import inspect
from typing import Any

import numpy as np

from erm_fast._inputs.containers import describe_missing
from erm_fast._utils.types import Array, Data


def refuse_masked(data: Data, name: str) -> None:
    """scikit-learn drops a mask, and would use the values that it hides."""
    parts = data if isinstance(data, list | tuple) else [data]
    if count := sum(np.ma.count_masked(p) for p in parts if isinstance(p, np.ma.MaskedArray)):
        raise ValueError(f"{name} has {describe_missing(int(count))}. Drop or fill them in first.")


def refuse_metric(objective: Any) -> None:
    """Elsewhere in scikit-learn, such an argument is a scorer or a function of (y_true, y_pred)."""
    if not callable(objective) or isinstance(objective, type):
        return
    is_metric = str(getattr(objective, "__module__", "")).startswith("sklearn.metrics")
    try:
        # A compiled function may have no signature.
        with contextlib.suppress(ValueError):
            inspect.signature(objective).bind("tp", "fp", "fn", "tn")
    except TypeError:
        is_metric = True
    if is_metric:
        raise TypeError(
            "objective must be a loss of the counts (tp, fp, fn, tn), not a metric of "
            f"(y_true, y_pred) or a scorer; got {getattr(objective, '__name__', objective)}. "
            'Use a name such as "f1", "balanced" or "mcc", or FBeta(beta) or Cost(fp=, fn=).'
        )


def take_rows(X: Data, rows: Array) -> Data:
    """The rows at these positions, in the same kind of container."""
    if hasattr(X, "iloc") or hasattr(X, "num_rows"):  # pandas and Arrow index by column
        return X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]
