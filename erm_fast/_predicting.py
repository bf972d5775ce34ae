"""Reads the points that a fit is asked about, and keeps predictions on Dask input lazy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._gate.containers import Column, Name, is_dask, read_column, require_complete
from ._gate.exact import require_comparable
from ._gate.sources import column_or_table
from ._types import Array, Data


def apply(rule: Callable[[Data], Array], x: Data, dtype: np.dtype[Any], name: str = "x") -> Any:
    """`rule(x)`, chunk by chunk and lazily for a Dask collection."""
    if is_dask(x):
        from ._gate.dask_source import map_rows

        return map_rows(rule, x, dtype)
    result = rule(x)
    if not len(result):
        raise ValueError(f"{name} is empty. At least one row is needed.")
    return result


def points(column: Column, name: str, like: Array) -> Array:
    """A column's values, if they are complete and comparable with those fitted."""
    values = require_complete(column, name)
    if not len(values):
        return like[:0]
    require_comparable(values, name, like, "the fitted sample")
    return values


def read_points(x: Data, like: Array) -> Array:
    return points(read_column(x, "x"), "x", like)


def read_features(X: Data, name: str, width: int, names: tuple[Name, ...]) -> list[Column]:
    """The columns of a table like the one fitted. `names` is empty if that had none."""
    columns, given = column_or_table(X, name)
    if len(columns) != width:
        raise ValueError(f"{name} has {len(columns)} columns, but the fitted sample had {width}.")
    if names and given and given != names:
        raise ValueError(
            f"{name} has the columns {list(given)}, but the fitted sample had {list(names)}. "
            "Select them in that order."
        )
    return columns
