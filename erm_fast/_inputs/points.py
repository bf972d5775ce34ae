"""Reads the points that a fit is asked about, and keeps predictions on Dask input lazy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from erm_fast._inputs.columns import Column, ColumnReader, Name, require_complete
from erm_fast._inputs.containers import column_or_table, is_dask, is_table, read_column
from erm_fast._inputs.exact import require_comparable
from erm_fast._inputs.features import on_scale, read_query
from erm_fast._inputs.scales import Scale
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data


def apply(rule: Callable[[Data], Array], x: Data, dtype: np.dtype[Any], name: str = "x") -> Any:
    """`rule(x)`, chunk by chunk and lazily for a Dask collection."""
    if is_dask(x):
        from erm_fast._inputs.dask_source import map_rows  # Dask is an extra

        return map_rows(rule, x, dtype)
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


def searched_values(values: Data, like: Array) -> Array:
    """As `comparable_values`, for an array that is already on the fitted scale."""
    return comparable_values(read_column(values, "x"), "x", like)


def read_points(x: Data, like: Array, scale: Scale | None) -> Array:
    return scaled_values(read_query(x, "x"), "x", like, scale)


def read_features(
    X: Data, name: str, width: int, names: tuple[Name, ...], read: ColumnReader = read_column
) -> list[Column]:
    """The columns of a table like the one fitted. `names` is empty if that had none."""
    columns, given = column_or_table(X, name, read)
    require_same_columns(len(columns), given, name, width, names)
    if names and not is_table(X) and columns[0].name not in (None, names[0]):
        warn(
            f"{name} is the column {columns[0].name!r}, but the rule was fitted on {names[0]!r}. "
            "Pass that column, or rename this one if it is the same quantity."
        )
    return columns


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
