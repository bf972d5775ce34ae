"""Many cuts of one numeric or survival outcome, held as arrays."""

import math
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np

from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.column import Name
from erm_fast._learners.split.null import REPEATS, read_shuffling, require_counts
from erm_fast._learners.split.result import SplitFit, require_means
from erm_fast._learners.split.scores import ScoreKind
from erm_fast._learners.split.screening import Nulls, column_pvalues
from erm_fast._learners.threshold.cuts import cut_column, flag_columns, scale_of, shown_cuts
from erm_fast._results.record import Record, require
from erm_fast._utils.arguments import check_choice, read_position
from erm_fast._utils.types import ORDERED, Array, Data
from erm_fast._values.exact import place_cuts
from erm_fast._values.scales import SavedScale, from_ranks, save_scale
from erm_fast.bounds._permutation import Adjustment, adjusted


class SplitTable(Record):
    """The best cut of each column, for one numeric or survival outcome.

    Its arrays are in the order of `names`. `table[i]` and `table.get(name)` give one entry as a
    `SplitFit`. The best of many columns looks better than it is: judge it by `pvalues`.

    Attributes
    ----------
    n, n_dropped
        The rows that each column used, and those that it left out for a missing value.
    defined
        False for a column with no cut, or whose own rows have a constant outcome or no events.
        Its figures are NaN, its counts 0 and its p-value 1.
    scores, min_share
        As in a `SplitFit`.

    Examples
    --------
    >>> table = fit_splits([[1, 9], [2, 6], [3, 8], [4, 7]], [1.0, 2.0, 7.0, 9.0])
    >>> table.thresholds.tolist(), table.statistics.round(2).tolist(), table[0]
    ([3, 9], [1.68, 1.12], SplitFit(x >= 3, means=(1.5, 8), n=4))
    """

    n: Array
    n_dropped: Array
    defined: Array
    scores: ScoreKind
    min_share: float
    #: As they are searched; scalars as objects if dtypes differ. An undefined entry has zeros.
    _thresholds: Array
    _neighbors: Array
    _statistics: Array
    _risks: Array
    _counts: Array  #: the low and the high group's, for each entry in turn
    _means: Array  #: likewise; empty for survival
    _hazard_ratios: Array  #: with -1 for NaN; empty for numbers
    _whole_weights: Array
    _scales: tuple[SavedScale, ...]  #: none if all are plain
    _column_names: tuple[Name, ...]
    #: The fields of `Nulls`.
    _distinct_scores: Array
    _score_counts: Array
    _score_edges: Array
    _cuts: Array
    _cut_edges: Array

    @property
    def names(self) -> tuple[Name, ...]:
        """The columns' names, or else their numbers."""
        return self._names

    @property
    def thresholds(self) -> Array:
        """The least value of each high group, masked where it is not defined."""
        return shown_cuts(self._thresholds, self._scales, ~self.defined)

    @property
    def neighbors(self) -> Array:
        """The greatest value of each low group, masked where it is not defined."""
        return shown_cuts(self._neighbors, self._scales, ~self.defined)

    @property
    def statistics(self) -> Array:
        """The standardised statistic of each cut."""
        return np.where(self.defined, self._statistics, np.nan)

    @property
    def empirical_risk(self) -> Array:
        """The mean squared error in the scores."""
        return np.where(self.defined, self._risks, np.nan)

    @property
    def counts(self) -> Array:
        """The rows in each low and high group, of shape (d, 2); with weights, their totals."""
        return self._counts.reshape(-1, 2)

    @property
    def means(self) -> Array | None:
        """The mean of y in each low and high group, of shape (d, 2); or None for survival."""
        if self.scores == "logrank":
            return None
        return np.where(self.defined[:, None], self._means.reshape(-1, 2), np.nan)

    @property
    def hazard_ratios(self) -> Array | None:
        """Each entry's `hazard_ratio`, which the search exaggerates; or None for numbers."""
        if self.scores != "logrank":
            return None
        return np.where(self.defined & (self._hazard_ratios >= 0), self._hazard_ratios, np.nan)

    def __len__(self) -> int:
        return len(self.n)

    def __getitem__(self, position: SupportsIndex) -> SplitFit:
        if not self.defined[i := read_position(position, len(self))]:
            raise ValueError(
                f"The column {self.names[i]!r} has no fit: in its {self.n[i]:,} rows, "
                f"min_share={self.min_share:g} leaves no cut, or the outcome is constant or has "
                "no events. table.defined says which columns have one."
            )
        return self._fit(i)

    def __contains__(self, name: Any) -> bool:
        """Whether a column has that name."""
        return isinstance(name, str | int | np.generic) and name in self._positions

    def get(self, name: Any) -> SplitFit:
        """The fit of that column. Raises KeyError if there is none.

        Parameters
        ----------
        name
            One of `names`.
        """
        if name not in self:
            raise KeyError(f"The table has no entry named {name!r}.")
        if len(self._positions) < len(self) and self.names.count(name) > 1:
            raise KeyError(f"Several columns are named {name!r}. Use table[position].")
        return self[self._positions[name]]

    def is_high(self, X: Data) -> Array:
        """Whether each value is in its column's high group, of shape (n, d). False if undefined.

        Parameters
        ----------
        X
            New values, in the columns that were fitted. None may be missing.
        """
        flagged = flag_columns(X, self._thresholds, self._scales, self._column_names, _reach)
        if not len(flagged):
            raise ValueError("X is empty. At least one row is needed.")
        return flagged & self.defined

    def predict(self, X: Data) -> Array:
        """The mean of y in each value's group, of shape (n, d). NaN for an undefined column.

        Parameters
        ----------
        X
            New values, in the columns that were fitted. None may be missing.
        """
        require_means(self.scores)
        means = self.means
        assert means is not None
        return np.where(self.is_high(X), means[:, 1], means[:, 0])

    def pvalues(
        self,
        adjust: Adjustment | None = "holm",
        *,
        repeats: int = REPEATS,
        seed: int = 0,
        weights_are_counts: bool = False,
        progress: bool = False,
        n_threads: int | None = None,
    ) -> Array:
        """For each column, the chance of a cut this good if it were independent of the outcome.

        Each is the entry's own `pvalue`, with two exceptions, both valid. Where no shuffle reaches
        the statistic, a conservative bound takes it below 1 / `repeats`. And if more than 32
        columns have ties or missing values, each stops early once 100 or more shuffles reach it.

        Parameters
        ----------
        adjust
            "holm" limits the chance of any false discovery. "fdr" (Benjamini and Hochberg) limits
            their expected share, if the columns are independent or positively related. None
            leaves each as it is.
        repeats
            The number of shuffles.
        seed
            Fixes the shuffles.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.
        progress
            Shows a progress bar.
        n_threads
            The most threads to use.
        """
        if adjust is not None:
            check_choice("adjust", adjust, ("holm", "fdr"))
        shuffling = read_shuffling(repeats, seed, progress, n_threads)
        total = self.counts.sum(axis=1).max() if self._is_weighted() else None
        require_counts(total, bool(self._whole_weights.all()), weights_are_counts)
        nulls = self._nulls()
        pvalues = column_pvalues(nulls, self._statistics, self.defined, self.min_share, shuffling)
        return pvalues if adjust is None else adjusted(pvalues, adjust)

    def to_frame(self) -> Any:
        """A pandas dataframe with a row for each column. To add p-values, assign `pvalues()`."""
        means, effects = self.means, {"hazard_ratio": self.hazard_ratios}
        if means is not None:
            effects = {"mean_low": means[:, 0], "mean_high": means[:, 1]}
        return make_frame(
            {
                "name": self.names,
                "threshold": cut_column(self.thresholds, self._scales),
                "neighbor": cut_column(self.neighbors, self._scales),
                "statistic": self.statistics,
                "n": self.n,
                "n_dropped": self.n_dropped,
                "n_low": self.counts[:, 0],
                "n_high": self.counts[:, 1],
                **effects,
                "empirical_risk": self.empirical_risk,
                "defined": self.defined,
            }
        )

    def __repr__(self) -> str:
        undefined = f", {n} undefined" if (n := np.count_nonzero(~self.defined)) else ""
        columns = f"{len(self)} column{'s' * (len(self) != 1)}"
        return f"SplitTable({columns}{undefined}, scores={self.scores!r})"

    @cached_property
    def _names(self) -> tuple[Name, ...]:
        return self._column_names or tuple(range(len(self)))

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {name: i for i, name in enumerate(self.names)}

    def _is_weighted(self) -> bool:
        return self._counts.dtype.kind == "f"

    def _nulls(self) -> Nulls:
        scores = self._distinct_scores, self._score_counts, self._score_edges
        return Nulls(*scores, self._cuts, self._cut_edges)

    def _fit(self, i: int) -> SplitFit:
        scale, counts = scale_of(self._scales, i), tuple(self.counts[i].tolist())
        ratio = float(self._hazard_ratios[i]) if self.scores == "logrank" else None
        return SplitFit(
            n=self.n[i],
            n_dropped=self.n_dropped[i],
            _total_weight=sum(counts) if self._is_weighted() else None,
            _whole_weights=self._whole_weights[i],
            empirical_risk=self._risks[i],
            threshold=from_ranks(self._thresholds[i], scale),
            neighbor=from_ranks(self._neighbors[i], scale),
            statistic=self._statistics[i],
            counts=counts,
            hazard_ratio=math.nan if ratio == -1 else ratio,
            scores=self.scores,
            min_share=self.min_share,
            _means=tuple(self._means[2 * i : 2 * i + 2].tolist()),
            _scale=save_scale(scale),
            _null=self._nulls().of(i),
        )

    def _check(self) -> None:
        count, is_timed = len(self), self.scores == "logrank"
        flags, figures = (self.defined, self._whole_weights), (self._statistics, self._risks)
        others = self.n_dropped, self._thresholds, self._neighbors
        require(count and {len(a) for a in (*flags, *figures, *others)} == {count}, "it is ragged")
        lengths = len(self._counts), len(self._means), len(self._hazard_ratios)
        require(
            lengths == (2 * count, 2 * count * (not is_timed), count * is_timed), "it is ragged"
        )
        require(all(array.dtype == bool for array in flags), "its flags are wrong")
        require(self.n.dtype.kind == self.n_dropped.dtype.kind == "i", "its sizes are wrong")
        require(self._counts.dtype.str[1:] in ("i8", "f8"), "its counts are wrong")
        floats = *figures, self._means, self._hazard_ratios
        require(all(array.dtype == float for array in floats), "its figures are wrong")
        require(all(np.isfinite(a).all() for a in (*floats[:3], self._counts)), "one is infinite")
        sizes = *figures, self._counts, self.n, self.n_dropped
        require(min(array.min() for array in sizes) >= 0, "a figure is negative")
        require(0 <= self.min_share <= 0.5, "its min_share is out of range")
        require(len(self._scales) in (0, count), "its levels or its zones are wrong")
        require(len(self._column_names) in (0, count), "its names are wrong")
        require(self._thresholds.dtype == self._neighbors.dtype, "its neighbours are wrong")
        self._nulls().check(count)
        # Entries that differ in nothing but their figures need only one check in full.
        is_unlike = (np.diff(self._score_edges) > 0) | (np.diff(self._cut_edges) > 0)
        is_unlike[(self.defined & ~is_unlike).argmax()] = True
        is_unlike |= self._thresholds.dtype.kind not in ORDERED or bool(self._scales)
        for i in np.flatnonzero(is_unlike).tolist():
            for cuts in self._thresholds, self._neighbors:
                require(cuts[i].dtype.kind in ORDERED, "its thresholds have no order")
                from_ranks(cuts[i], scale_of(self._scales, i))
            if self.defined[i]:
                self._fit(i)._check()


def _reach(values: Array, cuts: Array, entries: slice) -> Array:
    ceiling, _, beyond = place_cuts(cuts, values.dtype)
    return (values >= ceiling[:, None]) & ~beyond[:, None]
