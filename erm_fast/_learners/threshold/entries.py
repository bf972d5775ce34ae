"""Finds the groups of new rows among those of a table."""

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.column import Column, Table, require_complete
from erm_fast._inputs.groups import find_groups
from erm_fast._inputs.levels import require_same_spelling
from erm_fast._inputs.reading import on_scale
from erm_fast._utils.types import Array
from erm_fast._values.exact import require_comparable
from erm_fast._values.scales import find_ranks

_FITTED = "the fitted groups"


def find_entries(given: Table, fitted: Table, *, check_zone: bool = True) -> Array:
    """The entry of each row's group, or the number of entries for one that is unseen."""
    columns, known = given.columns, fitted.columns
    points.require_same_columns(len(columns), given.names, "groups", len(known), fitted.names or ())
    for column, own in zip(columns, known, strict=True):
        require_complete(column, "groups")
        require_same_spelling(column, "groups", own.values, "the fitted table")
    if not columns[0].n_rows:
        return np.zeros(0, np.intp)
    names, codes, ranks = find_groups(columns)
    pairs = [_numbered(new, own, check_zone) for new, own in zip(names, known, strict=True)]
    asked, entries = (zip(*side, strict=True) for side in zip(*pairs, strict=True))
    places = {key: i for i, key in enumerate(entries)}
    return np.array([places.get(key, len(places)) for key in asked])[ranks][codes]


def _numbered(new: Column, known: Column, check_zone: bool) -> tuple[list[int], list[int]]:
    """Both as numbers that are equal just where the values are."""
    require_comparable(new.values, "groups", known.values, _FITTED)
    if check_zone and known.scale:
        on_scale(new, known.scale, "groups")
    if known.values.dtype == object:
        distinct = np.fromiter(dict.fromkeys(known.values.tolist()), object)
    else:
        distinct = np.unique(known.values)
    return find_ranks(new.values, distinct).tolist(), find_ranks(known.values, distinct).tolist()
