"""Losses that the caller has already worked out."""

import numpy as np

from erm_fast._inputs.predictions import Hypotheses
from erm_fast._inputs.rows import Rows, check_rows
from erm_fast._risk.losses import Loss
from erm_fast._risk.tiles import SMALL_TILE, tiles
from erm_fast._utils.types import Array


def _itself(y: Array, h: Array) -> Array:
    return h


supplied = Loss("supplied", _itself)


def are_zero_or_one(given: Hypotheses) -> bool:
    """Whether that holds of every loss that is not missing, in the rows that have weight."""
    return given.total(_chunk_is_zero_or_one, all)


def _chunk_is_zero_or_one(rows: Rows) -> bool:
    used = check_rows(rows, with_x=False).used
    for column in rows.columns:
        values = column.values
        if values.dtype == bool or not values.size:
            continue
        for ks, ns in tiles(values, SMALL_TILE, SMALL_TILE):
            tile = values[ks, ns]
            if not (others := (tile != 0) & (tile != 1)).any():
                continue
            others &= tile == tile
            if column.masked is not None:
                others &= ~column.masked[ks, ns]
            if np.any(others if used is None else others & used[ns]):
                return False
    return True
