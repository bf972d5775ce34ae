"""Losses that the caller has already worked out."""

import numpy as np

from erm_fast._inputs.rows import Rows, check_rows
from erm_fast._inputs.sources import Source
from erm_fast._risk.losses import Loss
from erm_fast._utils.types import Array

#: Entries that are looked at in one step.
_TILE = 1 << 18


def _itself(y: Array, h: Array) -> Array:
    return h


supplied = Loss("supplied", _itself)


def are_zero_or_one(source: Source[Rows]) -> bool:
    """Whether that holds of every loss that is not missing, in the rows that have weight."""
    return source.reduce(_chunk_is_zero_or_one, all)


def _chunk_is_zero_or_one(rows: Rows) -> bool:
    used = check_rows(rows._replace(columns=())).used
    for column in rows.columns:
        if column.values.dtype == bool or not column.values.size:
            continue
        step = max(_TILE * rows.size() // column.values.size, 1)
        for start in range(0, rows.size(), step):
            tile = column.part(slice(start, start + step))
            others = (tile.values != 0) & (tile.values != 1)
            if not others.any():
                continue
            if (gaps := tile.missing()) is not None:
                others &= ~gaps
            if np.any(others if used is None else others & used[start : start + step]):
                return False
    return True
