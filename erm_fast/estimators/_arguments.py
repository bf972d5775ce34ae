"""What scikit-learn's own checks would let through, and the selection of rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import check_array, column_or_1d

from erm_fast._inputs.column import Column, describe_missing, require_complete
from erm_fast._inputs.levels import check_spelling
from erm_fast._inputs.reading import read_column
from erm_fast._inputs.rows import Rows, accept_sample, check_rows, read_weights, unequal_lengths
from erm_fast._utils.types import STRINGS, Array, Data


def refuse_masked(data: Data, name: str) -> None:
    """scikit-learn drops a mask, and would use the values that it hides."""
    parts = data if isinstance(data, list | tuple) else [data]
    if count := sum(np.ma.count_masked(p) for p in parts if isinstance(p, np.ma.MaskedArray)):
        raise ValueError(f"{name} has {describe_missing(int(count))}. Drop or fill them in first.")


def read_labels(y: Data) -> Array:
    """scikit-learn would round pandas' nullable types to floats, and refuse bools as objects."""
    refuse_masked(y, "y")
    labels = column_or_1d(np.asarray(y), warn=True)
    if labels.dtype.kind in STRINGS:
        # y itself may declare its categories.
        column = read_column(y if hasattr(y, "dtype") else labels, "y", check_spelling)
        labels = require_complete(column.by_value(), "y")
    return np.asarray(check_array(labels, ensure_2d=False, dtype=None, input_name="y"))


def read_sample_weight(sample_weight: Data, n: int) -> Array | None:
    """The weights as doubles, without any index, and refused as a learner would refuse them."""
    if sample_weight is None:
        return None
    if (column := read_weights(sample_weight)).n_rows != n:
        raise unequal_lengths("sample_weight", column.n_rows, n)
    require_complete(column, "sample_weight")
    counts = check_rows(Rows([], Column(np.zeros(n, bool)), column)).counts
    accept_sample(counts, "X", omit=False, weighted=True)
    return column.values.astype(np.float64, copy=False)


def rows_worth(weights: Array, *, whole_are_counts: bool = True) -> int:
    """How many rows weights stand for: their sum if they are counts, or else (Σw)²/Σw²."""
    total = float(weights.sum())
    if whole_are_counts and total < 2**53 and not (weights % 1).any():
        return int(total)
    return round(1 / float(np.square(weights / total).sum()))


def take_rows(X: Data, rows: Array) -> Data:
    """The rows at these positions, in the same kind of container."""
    return _safe_indexing(X, rows)


def take_params(params: dict[str, Any], rows: Array, n: int) -> dict[str, Any]:
    """Fit parameters for these rows. As in scikit-learn, one of length `n` has a value a row."""
    return {
        name: take_rows(indexable(value)[0], rows) if _length(value) == n else value
        for name, value in params.items()
    }


def _length(value: Any) -> int | None:
    if hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    if isinstance(value, str | bytes | Mapping):
        return None
    if hasattr(value, "__len__"):
        return len(value)
    return _length(np.asarray(value)) if hasattr(value, "__array__") else None
