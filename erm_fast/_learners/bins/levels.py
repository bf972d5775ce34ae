"""Counts strings and categories, pools the rare ones, and orders them by their rates."""

from typing import NamedTuple

import numpy as np

from erm_fast._learners.bins.blocks import Blocks, Tally, both, mass_of
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._learners.bins.reading import Levels, find
from erm_fast._utils.types import Array


class CountedLevels(NamedTuple):
    tally: Tally  #: whose blocks are numbered by their places in `names`
    names: Array


class Ranking(NamedTuple):
    blocks: Blocks  #: numbered by their places in the new order
    order: Array  #: of the levels


def count_levels(column: Levels, labelled: Labelled, special: Array) -> CountedLevels:
    """A declared level keeps its place though no row has it. Any other is then unknown."""
    names = column.names.values
    # The code after the levels' is that of a missing value, and no row has the next.
    totals = labelled.count_codes(column.codes, len(names) + 2)
    size, mass = labelled.accept_totals(totals), mass_of(totals)
    places = find(special, names)
    rows = totals.counts.reshape(-1, 2)
    kept = np.delete(np.arange(len(names)), places[places < len(names)])
    if not column.is_ordered:
        kept = kept[both(rows[kept]) > 0]
    numbers = np.arange(len(kept))
    blocks = Blocks(numbers, numbers, rows[kept], mass[kept]).filled()
    tally = Tally(size, blocks, mass[places + (places == len(names))], mass[len(names)])
    return CountedLevels(tally, names[kept])


def pooled(rows: Array, least: float) -> Array:
    """The table in which the levels with fewer than `least` rows are one."""
    is_rare = both(rows) < least
    return np.vstack([rows[~is_rare], rows[is_rare].sum(axis=0)]) if is_rare.any() else rows


def by_rate(blocks: Blocks, least: float) -> Ranking:
    """The levels in rising order of rate, and then of name. The rare ones make one block."""
    # Each level goes where its leader does: itself, or the first of the rare levels.
    leaders, rare = np.arange(blocks.size()), np.flatnonzero(both(blocks.mass) < least)
    leaders[rare] = rare[:1]
    mass = blocks.mass.copy()
    mass[rare] = mass[rare].sum(axis=0)
    order = np.lexsort((leaders, mass[:, 1] / both(mass)))
    starts = np.flatnonzero(np.diff(leaders[order], prepend=-1))
    rows, mass = (np.add.reduceat(part[order], starts) for part in (blocks.rows, blocks.mass))
    return Ranking(Blocks(starts, starts, rows, mass), order)
