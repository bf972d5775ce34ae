"""What scikit-learn's own checks would let through, and the selection of rows."""

import numpy as np

from erm_fast._inputs.containers import describe_missing
from erm_fast._utils.types import Array, Data


def refuse_masked(data: Data, name: str) -> None:
    """scikit-learn drops a mask, and would use the values that it hides."""
    parts = data if isinstance(data, list | tuple) else [data]
    if count := sum(np.ma.count_masked(p) for p in parts if isinstance(p, np.ma.MaskedArray)):
        raise ValueError(f"{name} has {describe_missing(int(count))}. Drop or fill them in first.")


def take_rows(X: Data, rows: Array) -> Data:
    """The rows at these positions, in the same kind of container."""
    if hasattr(X, "iloc") or hasattr(X, "num_rows"):  # pandas and Arrow index by column
        return X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]
