"""Reads the points that a fit is asked about, and keeps predictions on Dask input lazy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from erm_fast._inputs.adapters.dispatch import adapter, is_lazy
from erm_fast._inputs.column import Column, Frame, Name, Role, Table, require_complete
from erm_fast._inputs.reading import as_values, column_or_table, on_scale, read_query
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import require_comparable
from erm_fast._values.scales import Scale


def apply(rule: Callable[[Data], Array], x: Data, dtype: np.dtype[Any], name: str = "x") -> Any:
    """`rule(x)`, chunk by chunk and lazily for a Dask collection."""
    if type(x) is not ndarray and is_lazy(x):
        return adapter("dask").map_rows(rule, x, dtype)
    result = rule(x)
    if not len(result):
        raise ValueError(f"{name} is empty. At least one row is needed.")
    return result


def comparable_values(column: Column, name: str, like: Array) -> Array:
    """A column's values, if they are complete and comparable with those fitted."""
    values = require_complete(column, name)
    if not len(values):
        return like[:0]
    require_comparable(values, name, like, "the fitted sample")
    return values


def scaled_values(column: Column, name: str, like: Array, scale: Scale | None) -> Array:
    """As `comparable_values`, for a column from `read_query`. Levels come back as ranks."""
    return comparable_values(on_scale(column, scale, name), name, like)


def read_points(x: Data, like: Array, scale: Scale | None) -> Array:
    return scaled_values(read_query(x, "x"), "x", like, scale)


def read_features(
    X: Data, name: str, width: int, names: tuple[Name, ...], role: Role = as_values
) -> Sequence[Column]:
    """The columns of a table like the one fitted. `names` is empty if that had none."""
    table = column_or_table(X, name, role)
    require_same_table(table, name, width, names)
    return table.columns


def require_same_table(table: Table, name: str, width: int, names: tuple[Name, ...]) -> None:
    columns, given = table
    require_same_columns(len(columns), given, name, width, names)
    if names and not isinstance(columns, Frame) and columns[0].name not in (None, names[0]):
        raise ValueError(
            f"{name} is the column {columns[0].name!r}, but the rule was fitted on {names[0]!r}. "
            "Pass that column, or rename this one if it is the same quantity."
        )


def require_same_columns(
    count: int, given: tuple[Name, ...] | None, name: str, width: int, names: tuple[Name, ...]
) -> None:
    if count != width:
        raise ValueError(f"{name} has {count} columns, but the fitted sample had {width}.")
    if names and given and given != names:
        raise ValueError(
            f"{name} has the columns {list(given)}, but the fitted sample had {list(names)}. "
            "Select them in that order."
        )
