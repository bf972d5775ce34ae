"""Finds the bin of each value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.levels import require_same_spelling
from erm_fast._inputs.reading import on_scale
from erm_fast._learners.bins.reading import Levels, find
from erm_fast._results.rule_model import (
    Condition,
    In,
    IsMissing,
    Region,
    Regions,
    RuleModel,
    Variable,
    categories,
    intervals,
)
from erm_fast._utils.types import STRINGS, Array
from erm_fast._values.exact import at_narrower_width, bin_numbers, family_of, require_comparable
from erm_fast._values.scales import Scale, load_scale

#: The bin of a value that has none.
UNSEEN = -1


class Lookup(NamedTuple):
    """The ordinary bins come first, then those of special codes, then that of missing values."""

    edges: Array  #: the cuts, as places among the levels if there are any
    levels: Array | None
    special: Array
    zone: str | None
    has_ordinary: bool = True  #: if not, nothing shows what kind of value would be ordinary
    has_missing: bool = True

    def size(self) -> int:
        return len(self.edges) + 1 + len(self.special) + self.has_missing

    def bins(self, column: Column | Levels) -> Array:
        missing = self.size() - 1 if self.has_missing else UNSEEN
        if isinstance(column, Levels):
            known = [part for part in (self.levels, self.special) if part is not None and len(part)]
            if known and {family_of(part) for part in known} in ({"strings"}, {"bytes"}):
                require_same_spelling(column.given, "x", np.concatenate(known), "the fitted sample")
            return np.append(self._place(column.names), missing)[column.codes]
        if (is_missing := column.missing()) is None:
            return self._place(column)
        bins = np.full(len(is_missing), missing, np.intp)
        bins[~is_missing] = self._place(column.part(~is_missing))
        return bins

    def model(self, values: Array) -> RuleModel:
        """The rule that gives each bin its value, and the last one to whatever has no bin."""
        scale, n_ordinary, special = load_scale(self.zone), len(self.edges) + 1, self.special
        ordinary: Sequence[tuple[Condition, ...]] = []
        if not self.has_ordinary:
            variable, special = categories(0, special, scale)
            variable = variable if len(special) else Variable(0, None)
        elif self.levels is None:
            variable, ordinary = Variable(0, self.edges.dtype, scale), intervals(self.edges)
        else:
            variable, codes = categories(0, self.levels, scale)
            if self.levels.dtype.kind in STRINGS:
                both = np.array([*self.levels.tolist(), *special.tolist()], object)
                variable, codes = categories(0, both, scale)
                codes, special = np.split(codes, [len(self.levels)])
            ordinary = [(In(0, part),) for part in np.split(codes, self.edges)]
        if self.edges.dtype.kind == "f" and self.has_ordinary and len(special):
            special = self._codes_for(self.edges)
        regions = [Region((IsMissing(0),), values[self.size() - 1 if self.has_missing else UNSEEN])]
        regions += [
            Region((In(0, special[i : i + 1], narrows=True),), values[n_ordinary + i])
            for i in range(len(special))
        ]
        regions += [*map(Region, ordinary, values), Region((), values[UNSEEN])]
        return RuleModel([variable], Regions(regions), is_regression=True, takes_missing=True)

    def _place(self, column: Column) -> Array:
        """The bins of values of which none is missing."""
        values = column.values
        bins = np.full(len(values), UNSEEN, np.intp)
        if self.has_ordinary and not column.is_blank():
            known = self.edges if self.levels is None else self.levels
            require_comparable(values, "x", known, "the fitted sample")
            if self.zone is not None:
                on_scale(column, Scale(zone=self.zone), "x")
            if self.levels is None:
                bins = bin_numbers(values, self.edges)
            else:
                places = find(values, self.levels)
                seen = places < len(self.levels)
                bins[seen] = self.edges.searchsorted(places[seen], side="right")
        if len(self.special):
            places = find(*at_narrower_width(values, self._codes_for(values)))
            bins = np.where(places < len(self.special), len(self.edges) + 1 + places, bins)
        return bins

    def _codes_for(self, values: Array) -> Array:
        """The special codes of a column of floats are floats of its width, however they came."""
        if not (values.dtype.kind == self.edges.dtype.kind == "f"):
            return self.special
        is_whole = self.special.dtype.kind in "iu"
        codes = self.special.astype(np.float64) if is_whole else self.special
        return at_narrower_width(codes, self.edges)[0]
