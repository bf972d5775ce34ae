"""Many thresholds, held as arrays."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, SupportsIndex
from uuid import UUID

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.adapters.dispatch import frame_cell, make_frame
from erm_fast._inputs.column import Column, Name, Table
from erm_fast._inputs.groups import read_grouping
from erm_fast._inputs.reading import (
    as_given,
    column_or_table,
    read_query,
)
from erm_fast._inputs.rows import SampleSize, require_same_rows
from erm_fast._inputs.target import label_rows
from erm_fast._learners.threshold.cuts import cut_column, flag_columns, scale_of, shown_cuts
from erm_fast._learners.threshold.entries import find_entries
from erm_fast._learners.threshold.result import ThresholdFit, as_cut, fit_fields
from erm_fast._learners.threshold.rule import Rule
from erm_fast._learners.threshold.screening import check_ties, entry_pvalues, limit_columns
from erm_fast._results.fit import check_labels, observations
from erm_fast._results.record import Record, require
from erm_fast._results.rule_model import (
    Compare,
    In,
    Region,
    Regions,
    RuleModel,
    Variable,
    categories,
)
from erm_fast._results.sql import SqlColumns, write_sql
from erm_fast._risk.objectives import ObjectiveLabel, objective_of
from erm_fast._utils.arguments import (
    check_choice,
    read_optional_delta,
    read_position,
)
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import OPPOSITE, ORDERED, Array, Data, Direction
from erm_fast._values.exact import place_cuts
from erm_fast._values.scales import (
    SavedScale,
    Scale,
    from_ranks,
    load_scale,
    load_scales,
)
from erm_fast.bounds._permutation import Adjustment, adjusted

DIRECTIONS = np.array([">=", "<=", "always", "never"])


class ThresholdTable(Record):
    """The best threshold of each entry: a column, a label or a group.

    Its arrays are in the order of `names`. `table[i]` and `table.get(name)` give one entry as a
    `ThresholdFit`. Its certificate and intervals spend `delta / len(table)`, so they hold for
    whichever entry you pick.

    Attributes
    ----------
    directions, n, n_dropped, tp, fp, fn, tn
        Arrays of what a `ThresholdFit` holds.
    defined
        False where the objective is not defined. There the risk is NaN. Such a group uses
        `pooled`, and any other entry predicts negative, unless all its rows are positive.
    pooled
        With groups, the fit on all rows. `predict` uses it for a group that it has not seen.
    uses_pooled
        Marks the groups that have no rule of their own, or are too small to use it.
    objective
        What each rule minimises.

    Examples
    --------
    >>> table = fit_thresholds([[1, 5], [2, 3], [3, 4]], [0, 1, 1])
    >>> table.thresholds.tolist(), table.directions.tolist(), table[1]
    ([2, 4], ['>=', '<='], ThresholdFit(x <= 4, errors=0, n=3))
    """

    directions: Array
    n: Array
    n_dropped: Array
    tp: Array
    fp: Array
    fn: Array
    tn: Array
    defined: Array
    uses_pooled: Array
    objective: ObjectiveLabel
    pooled: ThresholdFit | None
    #: As they are searched, with 0 for a constant rule; scalars as objects if dtypes differ.
    _thresholds: Array
    _neighbors: Array
    _risks: Array  #: 0 where not defined
    _whole_weights: Array
    _direction: Direction  #: "auto" if any entry's was chosen from the data
    _labels: Array
    _scales: tuple[SavedScale, ...]  #: none if all are plain, and one for all groups
    _column_names: tuple[Name, ...]
    _groups: Array | None
    _group_scale: SavedScale
    #: For groups of several columns: the values and scales of the others, and the names of all.
    _more_groups: tuple[Array, ...] = ()
    _more_group_scales: tuple[SavedScale, ...] = ()
    _group_names: tuple[Name, ...] = ()
    #: The entries' blocks of tied values, as in `TiedBlocks`, unless none were found.
    _tie_counts: Array | None = None
    _tie_bounds: Array | None = None
    _areas: Array | None = None  #: for ">=", with -1 where one is not defined

    @cached_property
    def _names(self) -> tuple[Any, ...]:
        if self._groups is None:
            return self._column_names or tuple(range(len(self)))
        columns = (column.values for column in self._grouping())
        parts = [values if values.dtype.kind in "Mm" else values.tolist() for values in columns]
        return tuple(zip(*parts, strict=True) if self._more_groups else parts[0])

    @property
    def names(self) -> tuple[Any, ...]:
        """The groups, as tuples if they have several columns; or the columns' names or numbers."""
        return self._names

    @property
    def thresholds(self) -> Array:
        """Masked for a constant rule. It holds objects only if no one dtype is exact for all."""
        return shown_cuts(self._thresholds, self._scales, ~np.isin(self.directions, DIRECTIONS[:2]))

    @property
    def errors(self) -> Array:
        """The misclassified rows, or their total weight."""
        return self.fp + self.fn

    @property
    def empirical_risk(self) -> Array:
        """The minimised objective, or NaN where it is not defined."""
        return np.where(self.defined, self._risks, np.nan)

    @property
    def auc(self) -> Array:
        """The area under each entry's ROC curve, if `fit_thresholds` was given `auc=True`.

        It is for the direction of the entry's rule. A constant rule has the direction that was
        stated, or else the better one. NaN without both classes.
        """
        if self._areas is None:
            raise AttributeError("This table has no areas. Pass auc=True to fit_thresholds.")
        areas = np.where(self._areas < 0, np.nan, self._areas)
        falls = areas < 0.5 if self._direction == "auto" else self._direction == "<="
        falls = np.where(np.isin(self.directions, DIRECTIONS[:2]), self.directions == "<=", falls)
        return np.where(falls, 1 - areas, areas)

    def __len__(self) -> int:
        return len(self.n)

    def __getitem__(self, position: SupportsIndex) -> ThresholdFit:
        if not self.defined[i := read_position(position, len(self))]:
            raise ValueError(
                f"The objective is not defined for {self.names[i]!r}, which has "
                f"{self.tp[i] + self.fn[i]:.12g} positives and {self.tn[i]:.12g} negatives, so it "
                "has no fit. table.defined says which entries do."
            )
        return self._fit(i)

    def get(self, name: Any) -> ThresholdFit:
        """The fit of that column or group. Raises KeyError if there is none.

        Parameters
        ----------
        name
            One of `names`.
        """
        if (position := self._position(name)) is None:
            raise KeyError(f"The table has no entry named {name!r}.")
        if len(self._positions) < len(self) and self._column_names.count(name) > 1:
            raise KeyError(f"Several columns are named {name!r}. Use table[position].")
        return self[position]

    def __contains__(self, name: Any) -> bool:
        """Whether `get` knows that name."""
        try:
            return self._position(name) is not None
        except (TypeError, ValueError):
            return False

    def predict(self, X: Data, groups: Data = None) -> Array:
        """Labels: of shape (n, d) for a table of columns, and (n,) for one of groups.

        Parameters
        ----------
        X
            New values, shaped as those that were fitted. None may be missing.
        groups
            The group of each row, for a table of groups.
        """
        if self._groups is None and groups is not None:
            raise ValueError("groups has no effect: this table has a threshold for each column.")
        if self._groups is not None and groups is None:
            raise ValueError("This table has a threshold for each group, so predict needs groups.")
        flagged = self._flag_columns(X) if groups is None else self._flag_groups(X, groups)
        if not len(flagged):
            raise ValueError("X is empty. At least one row is needed.")
        return label_rows(flagged, self._labels)

    def pvalues(
        self,
        adjust: Adjustment | None = "holm",
        *,
        weights_are_counts: bool = False,
        progress: bool = False,
    ) -> Array:
        """For each entry, the chance of a rule this good if its labels were shuffled.

        They pay for the search, and for a direction that the data chose. They are exact for
        Youden's J, error or a cost, while the product of the class sizes is at most 10**8. They
        allow for ties, unless those are too scarce to matter. Otherwise they are valid but
        conservative, as they are for groups that share the pooled direction; another objective's
        rule is tested by its J. An entry that lacks a class gets 1.

        Parameters
        ----------
        adjust
            "holm" limits the chance of any false discovery. "fdr" (Benjamini and Hochberg) limits
            their expected share, if the entries are independent or positively related. None
            leaves each as it is.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        progress
            Shows a progress bar.
        """
        if adjust is not None:
            check_choice("adjust", adjust, ("holm", "fdr"))
        counts, costs = self._row_counts(weights_are_counts), objective_of(self.objective)._costs()
        pvalues = entry_pvalues(
            counts, costs, self._direction, self._tie_counts, self._tie_bounds, progress
        )
        return pvalues if adjust is None else adjusted(pvalues, adjust)

    def to_frame(self, delta: float | None = None, *, weights_are_counts: bool = False) -> Any:
        """A pandas dataframe with a row for each entry. It has `auc` if the table does.

        Parameters
        ----------
        delta
            Adds each entry's `intervals(delta)`, in columns such as `sensitivity`,
            `sensitivity_lower` and `sensitivity_upper`. They hold for all entries at once, and so
            for the one that looks best.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        """
        limits = {}
        if delta := read_optional_delta(delta, weights_are_counts):
            level = math.log(len(self)) - math.log(delta)
            limits = limit_columns(self._row_counts(weights_are_counts), level)
        figures = "n", "n_dropped", "tp", "fp", "fn", "tn", "errors", "empirical_risk", "defined"
        return make_frame(
            {
                "name": self._name_column(),
                "direction": self.directions,
                "threshold": cut_column(self.thresholds, self._scales),
                **{name: getattr(self, name) for name in figures},
                **({} if self._groups is None else {"uses_pooled": self.uses_pooled}),
                **({} if self._areas is None else {"auc": self.auc}),
                **limits,
            }
        )

    def to_sql(self, dialect: str | None = None, *, columns: SqlColumns = None) -> str:
        """For a table of groups, one SQL expression that equals `predict`.

        It is NULL for a missing value or group. Of a table of columns, take `table[i].to_sql`.

        Parameters
        ----------
        dialect
            "duckdb", "postgres", "sqlite" or another that sqlglot knows. None is standard SQL.
        columns
            The names in the database of the values and then of each grouping column.

        Examples
        --------
        >>> table = fit_thresholds([1, 2, 5, 6], [0, 1, 0, 1], groups=["a", "a", "b", "b"])
        >>> print(table.to_sql("sqlite", columns=["x", "site"]).replace(" WHEN", "\\nWHEN"))
        CASE
        WHEN `x` IS NULL OR `site` IS NULL THEN NULL
        WHEN `site` = 'a' AND `x` >= 2 THEN 1
        WHEN `site` = 'a' THEN 0
        WHEN `site` = 'b' AND `x` >= 6 THEN 1
        WHEN `site` = 'b' THEN 0
        WHEN `x` >= 6 THEN 1 ELSE 0 END
        """
        if self._groups is None:
            raise TypeError(
                "This table has a rule for each column, which no one expression can give. Call "
                "to_sql on each entry, as in table.get(name).to_sql(columns=name)."
            )
        return write_sql(self._model(), dialect, columns)

    def __repr__(self) -> str:
        kind = ("column" if self._groups is None else "group") + "s" * (len(self) != 1)
        undefined = f", {n} undefined" if (n := np.count_nonzero(~self.defined)) else ""
        return f"ThresholdTable({len(self)} {kind}{undefined}, objective={self.objective!r})"

    @cached_property
    def _positions(self) -> dict[Any, int]:
        """The first of each name."""
        return dict(zip(self.names[::-1], reversed(range(len(self))), strict=True))

    def _position(self, name: Any) -> int | None:
        grouping = self._grouping()
        parts = name if self._more_groups and isinstance(name, tuple) else (name,)
        has_times = any(column.values.dtype.kind in "Mm" for column in grouping)
        if not has_times and not (grouping and any(isinstance(p, UUID) for p in parts)):
            return self._positions.get(name.item() if isinstance(name, np.generic) else name)
        # `names` holds zoned times as NumPy's, which have no zone.
        zoned = any(getattr(part, "tzinfo", None) is not None for part in parts)
        asked = column_or_table([parts], "name", as_given)
        position = int(find_entries(asked, Table(grouping, None), check_zone=zoned)[0])
        return position if position < len(self) else None

    def _grouping(self) -> list[Column]:
        """Each grouping column's value in each group."""
        if self._groups is None:
            return []
        more = load_scales(self._more_group_scales, len(self._more_groups))
        pairs = zip(
            (self._groups, *self._more_groups), (load_scale(self._group_scale), *more), strict=True
        )
        return [Column(values, None, scale) for values, scale in pairs]

    def _name_column(self) -> Any:
        if len(grouping := self._grouping()) == 1:
            return grouping[0]
        scales = [column.scale for column in grouping]
        return [tuple(map(frame_cell, n, scales)) for n in self.names] if scales else self.names

    def _row_counts(self, weights_are_counts: bool) -> Confusion:
        """The counts, provided that they are of independent rows."""
        counts = Confusion(self.tp, self.fp, self.fn, self.tn)
        weight = np.sum(counts, axis=0).max() if self.tp.dtype.kind == "f" else None
        observations(
            SampleSize(self.n.max(), 0, weight, bool(self._whole_weights.all())), weights_are_counts
        )
        return counts

    def _scale(self, i: int) -> Scale | None:
        return scale_of(self._scales, i)

    def _fit(self, i: int) -> ThresholdFit:
        direction, threshold = self.directions[i].item(), self._thresholds[i]
        values = (threshold, self._neighbors[i]) if direction in OPPOSITE else (None, None)
        rule = Rule(direction, values[0], values[1], threshold.dtype, self._scale(i))
        counts = Confusion(*(cell[i].item() for cell in (self.tp, self.fp, self.fn, self.tn)))
        # As the kernel adds them. From Python 3.12, `sum` would round differently.
        total = counts.tp + counts.fp + counts.fn + counts.tn
        weight = total if self.tp.dtype.kind == "f" else None
        size = SampleSize(self.n[i], self.n_dropped[i], weight, self._whole_weights[i])
        objective = objective_of(self.objective)
        return ThresholdFit(
            **fit_fields(as_cut(rule, counts, size, self._risks[i]), self._labels, objective),
            _share=1 / len(self),
        )

    def _flag_columns(self, X: Data) -> Array:
        def flag(values: Array, cuts: Array, entries: slice) -> Array:
            return _flag(values, cuts, self.directions[entries], _as_column)

        return flag_columns(X, self._thresholds, self._scales, self._column_names, flag)

    def _flag_groups(self, x: Data, groups: Data) -> Array:
        column = read_query(x, "X")
        given = read_grouping(groups, "groups", column.n_rows, as_given)
        require_same_rows([*(("groups", part) for part in given.columns), ("X", column)])
        values = points.scaled_values(column, "x", self._thresholds, self._scale(0))
        entries = find_entries(given, Table(self._grouping(), self._group_names))
        return _flag(values, *self._group_rules(), lambda array: array[entries])

    def _group_rules(self) -> tuple[Array, Array]:
        """The cut and the direction that each group uses, and last those of an unseen group."""
        cuts = np.resize(self._thresholds, len(self) + 1)
        is_all_positive = self.tp.any() and not (self.fp + self.tn).any()
        directions = np.append(self.directions, "always" if is_all_positive else "never")
        if self.pooled is not None:
            served = np.append(self.uses_pooled, True)
            directions[served] = self.pooled.direction
            if self.pooled.threshold is not None:
                cuts[served] = self.pooled._cut()
        return cuts, directions

    def _model(self) -> RuleModel:
        """Of a table of groups, whose variables are the values and then the grouping columns."""
        grouping = [categories(k, c.values, c.scale) for k, c in enumerate(self._grouping(), 1)]
        regions = []
        for i, (cut, direction) in enumerate(zip(*self._group_rules(), strict=True)):
            group = [In(v.position, codes[i : i + 1]) for v, codes in grouping if i < len(self)]
            sign: Any = str(direction)
            inside = (
                [Compare(0, sign, cut)] if sign in OPPOSITE else [] if sign == "always" else None
            )
            own = Regions.flagging(inside, self._labels).regions
            regions += [Region((*group, *region.conditions), region.value) for region in own]
        return RuleModel(
            [Variable(0, self._thresholds.dtype, self._scale(0)), *(v for v, _ in grouping)],
            Regions(regions),
            width=1 + len(grouping),
            names=(None, *self._group_names) if self._group_names else (),
            positive_label=self._labels[-1],
        )

    def _check(self) -> None:
        count = len(self)
        flags = self.defined, self.uses_pooled, self._whole_weights
        cells = self.tp, self.fp, self.fn, self.tn
        others = self.directions, self.n_dropped, self._thresholds, self._neighbors, self._risks
        require(count and {len(a) for a in (*flags, *cells, *others)} == {count}, "it is ragged")
        require(all(array.dtype == bool for array in flags), "its flags are wrong")
        require(self.n.dtype.kind == self.n_dropped.dtype.kind == "i", "its sizes are wrong")
        require({cell.dtype.str[1:] for cell in cells} in ({"i8"}, {"f8"}), "its counts are wrong")
        require(min(a.min() for a in (*cells, self.n, self.n_dropped)) >= 0, "a count is negative")
        require(self._risks.dtype == float and np.isfinite(self._risks).all(), "a risk is wrong")
        require(np.isin(self.directions, DIRECTIONS).all(), "its directions are wrong")
        has_cut = np.isin(self.directions, DIRECTIONS[:2])
        require(not has_cut[~self.defined].any(), "an undefined entry has a cut")
        require(len(self._scales) in (0, 1, count), "its levels or its zones are wrong")
        require(len(self._column_names) in (0, count), "its names are wrong")
        check_labels(self._labels)
        if self._groups is None:
            require(self.pooled is None and not self.uses_pooled.any(), "it has no groups to pool")
        else:
            grouping = self._grouping()
            require({column.n_rows for column in grouping} == {count}, "its groups are ragged")
            require(len(self._positions) == count, "a group is wrong")
            require(len(self._group_names) in (0, len(grouping)), "its groups' names are wrong")
            require(self._thresholds.dtype.kind in ORDERED, "its thresholds differ in type")
            pooled = self.pooled
            require(
                pooled is None or pooled._dtype == self._thresholds.dtype.str[1:],
                "its pooled fit is wrong",
            )
        self._check_entries()
        if (areas := self._areas) is not None:
            fits = areas.dtype == float and len(areas) == count
            require(fits and ((areas == -1) | (abs(areas - 0.5) <= 0.5)).all(), "an area is wrong")
        if self._tie_counts is not None or self._tie_bounds is not None:
            check_ties(self._tie_counts, self._tie_bounds, np.sum(cells, axis=0))

    def _check_entries(self) -> None:
        """The counts of all, and the rules in full of one of each kind."""
        counts = Confusion(*(cell[self.defined] for cell in (self.tp, self.fp, self.fn, self.tn)))
        require(
            self.tp.dtype.kind == "f" or np.all(sum(counts) == self.n[self.defined]),
            "its counts do not add up",
        )
        if (objective := objective_of(self.objective))._is_remembered:
            agree = np.allclose(objective._risk(counts), self._risks[self.defined], 1e-9, 0)
            require(agree, "its counts and risks disagree")
        require(self._thresholds.dtype == self._neighbors.dtype, "its neighbours are wrong")
        alike = self._thresholds.dtype.kind in ORDERED and not self._scales
        for i in range(1 if alike else len(self)):
            require(self._thresholds[i].dtype.kind in ORDERED, "its thresholds have no order")
            from_ranks(self._thresholds[i], self._scale(i))
            if self.defined[i]:
                self._fit(i)._check()


def _as_column(array: Array) -> Array:
    return array[:, None]


def _flag(values: Array, cuts: Array, directions: Array, spread: Callable[[Array], Array]) -> Array:
    """Apply many rules. `spread` lays an array of the rules out against the values."""
    at_most = directions == "<="
    ceiling, exact, beyond = place_cuts(cuts, values.dtype, at_most)
    has_cut = np.isin(directions, DIRECTIONS[:2]) & ~beyond
    edges = spread(ceiling)
    above = (values > edges) | ((values == edges) & spread(~(at_most & exact)))
    return (above & spread(has_cut)) ^ spread(at_most | (directions == "always"))
