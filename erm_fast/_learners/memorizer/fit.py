"""The memorizer: the ERM over all functions, which learns nothing."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from erm_fast._inputs import points, target
from erm_fast._inputs.column import Column, Name, Table
from erm_fast._inputs.groups import find_groups
from erm_fast._inputs.levels import holds_strings
from erm_fast._inputs.reading import (
    as_feature,
    as_query,
    column_or_table,
    on_scale,
)
from erm_fast._inputs.sample import Sample
from erm_fast._learners.memorizer.index import MAX_POINTS, RowIndex, ValueIndex, first_rows
from erm_fast._results.classifier import Classifier
from erm_fast._results.fit import Limits, error_fields
from erm_fast._results.record import require
from erm_fast._results.rule_model import Memorized, RuleModel, Variable
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import ORDERED, TIE, Array, Data, NanPolicy
from erm_fast._values.exact import native, place, show
from erm_fast._values.scales import SavedScale, Scale, lies_on, load_scales, save_scales

_UNSEEN_SEEN = np.array([False, True])


class Exceptions(NamedTuple):
    """The points, in order, whose label is not the one that all others get."""

    columns: list[Array]
    labels: Array
    default: Array  #: of one label

    def extremes(self, k: int) -> list[Any]:
        return [self.columns[k].min(), self.columns[k].max()] if len(self.labels) else []


class MemorizerFit(Classifier):
    """A look-up table: the stored label for a point that it has seen, and otherwise `default`.

    Attributes
    ----------
    errors
        The rows whose label lost the vote at their point, or their total weight.

    Examples
    --------
    >>> fit = fit_memorizer([10, 20], ["a", "b"], default="?")
    >>> fit.predict([20, 30]).tolist(), fit.contains([20, 30]).tolist()
    (['b', '?'], [True, False])
    """

    errors: int | float
    _names: tuple[Name, ...]
    _index: ValueIndex | RowIndex
    _answers: Array  #: the default, then the label of each code
    _scales: tuple[SavedScale, ...] = ()
    _inputs = None

    @property
    def default(self) -> Any:
        """The label of every point that was not in the sample.

        Examples
        --------
        >>> int(fit_memorizer([10, 20], [-1, 1]).default)
        -1
        """
        return self._answers[0]

    @property
    def n_points(self) -> int:
        """How many distinct points are stored.

        Examples
        --------
        >>> fit_memorizer([10, 20, 20], [0, 1, 1]).n_points
        2
        """
        return int(self._index.count)

    def predict(self, x: Data, *, n_threads: int | None = None) -> Any:
        """Give the stored label of each point, or `default`.

        Parameters
        ----------
        x
            Points with the columns that were fitted, and no missing values.
        n_threads
            The most threads to use.

        Returns
        -------
        array
            A label for each point. It is lazy for Dask input.

        Examples
        --------
        >>> fit_memorizer([10, 20], [0, 1]).predict([20, 21])
        array([1, 0])
        """
        return self._look_up(x, self._answers, n_threads)

    def contains(self, x: Data, *, n_threads: int | None = None) -> Any:
        """Say which points were in the sample.

        Parameters
        ----------
        x
            Points with the columns that were fitted, and no missing values.
        n_threads
            The most threads to use.

        Returns
        -------
        array
            A bool for each point. It is lazy for Dask input.

        Examples
        --------
        >>> fit_memorizer([10, 20], [0, 1]).contains([10, 11])
        array([ True, False])
        """
        return self._look_up(x, _UNSEEN_SEEN, n_threads)

    def _look_up(self, x: Data, answers: Array, n_threads: int | None) -> Any:
        if n_threads is not None:
            check_shared("raise", n_threads)
        return points.apply(partial(self._find, answers, n_threads), x, answers.dtype)

    def _column_scales(self) -> list[Scale | None]:
        return load_scales(self._scales, len(self._index.dtypes))

    def _find(self, answers: Array, n_threads: int | None, x: Data) -> Array:
        given = points.read_features(x, "x", len(self._index.dtypes), self._names, as_query)
        if self._scales or len(given) > 1 or given[0].scale:
            scales = self._column_scales()
            given = [on_scale(c, s, c.title("x")) for c, s in zip(given, scales, strict=True)]
        return self._find_columns(answers, n_threads, given)

    def _find_columns(
        self, answers: Array, n_threads: int | None, columns: Sequence[Column]
    ) -> Array:
        dtypes = self._index.dtypes
        values, masked = columns[0].values, columns[0].masked
        if len(dtypes) == 1 and masked is None and native(values.dtype) == dtypes[0]:
            found = self._index.find([values], answers, n_threads)
            if found is not None:
                return found
        placed = [
            place(points.comparable_values(column, "x", np.zeros(0, dtype)), dtype)
            for column, dtype in zip(columns, dtypes, strict=True)
        ]
        found = self._index.find([column.ceiling for column in placed], answers, n_threads)
        if found is None:
            raise source_changed()
        for column in placed:
            found[~column.exact] = answers[0]
        return found

    def __repr__(self) -> str:
        return (
            f"MemorizerFit({self.n_points} points, else {show(self.default)}, "
            f"errors={self.errors:.12g}, n={self.n})"
        )

    def _methods(self) -> tuple[str, ...]:
        return ("vacuous",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        return Limits(0, 1, method)

    def _class_labels(self) -> Array:
        return np.unique(self._answers)

    def _model(self) -> RuleModel:
        dtypes = self._index.dtypes
        variables = list(map(Variable, range(len(dtypes)), dtypes, self._column_scales()))
        return RuleModel(variables, Memorized(self.default), len(dtypes), self._names)

    def _apply(self, columns: Sequence[Column]) -> Array:
        return self._find_columns(self._answers, None, columns)

    def _exceptions(self) -> Exceptions:
        columns, codes = self._index.items()
        rows = np.flatnonzero((self._answers != self.default)[codes])
        # The index holds its points in a random order, which must not show.
        rows = rows[np.lexsort([column[rows] for column in columns])]
        return Exceptions([c[rows] for c in columns], self._answers[codes[rows]], self._answers[:1])

    @classmethod
    def _saved_types(cls) -> dict[str, Any]:
        """The points are saved in order, with the default and their labels; the table is not."""
        kept = {name: t for name, t in cls._types.items() if name not in ("_index", "_answers")}
        return kept | {"_points": tuple[Array, ...], "_labels": Array}

    def _saved_values(self) -> dict[str, Any]:
        columns, codes = self._index.items()
        order = np.lexsort(columns[::-1])
        saved = self._answers[np.append(0, codes[order])]
        return super()._saved_values() | {
            "_points": tuple(c[order] for c in columns),
            "_labels": saved,
        }

    @classmethod
    def _from_saved(cls, values: dict[str, Any]) -> Self:
        columns, saved = values.pop("_points"), values.pop("_labels")
        count = len(saved) - 1
        require(count > 0 and columns, "it has no points")
        for column in columns:
            require(len(column) == count and column.dtype.kind in ORDERED, "a column is wrong")
        classes, codes, first_code = _encode_labels(Column(saved[1:]))
        index, _ = _memorise(list(columns), codes, first_code, len(classes), None, None)
        require(index.count == count, "it repeats a point")
        return cls(**values, _index=index, _answers=np.concatenate([saved[:1], classes]))

    def _check(self) -> None:
        super()._check()
        self._check_errors(self.errors)
        require(self.n_points <= self.n, "it has too many points")
        require(len(self._names) in (0, len(self._index.dtypes)), "its column names are wrong")
        for dtype, scale in zip(self._index.dtypes, self._column_scales(), strict=True):
            require(lies_on(np.zeros(0, dtype), scale), "its levels or zones are wrong")


def fit_memorizer(
    x: Data,
    y: Data,
    *,
    default: Any = None,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> MemorizerFit:
    """Store each point's most frequent label, or the smallest if several tie.

    No function has fewer errors on the sample, yet it learns nothing about other points: the upper
    limit of its certificate is always 1.

    Parameters
    ----------
    x
        Points of shape (n,), or (n, d) with one a row. They are matched by exact value.
    y
        Labels of any number of classes, of shape (n,).
    default
        The label of unseen points. Left out, it is the label that is not the positive one, which
        needs two classes: bool, {0, 1}, {−1, 1} or a `pos_label`.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. It serves only to find `default`.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use.

    Returns
    -------
    MemorizerFit
        The look-up table.

    Examples
    --------
    >>> fit_memorizer([0.1, 0.2, 0.2], [1, 0, 0])
    MemorizerFit(2 points, else 0, errors=0, n=3)
    """
    if default is not None and pos_label is not None:
        raise ValueError("pos_label has no effect when default is given. Leave one of them out.")
    sample = Sample(x, y, sample_weight, nan_policy, n_threads, "x", _read_points)
    rows = sample.rows
    if rows.size() > MAX_POINTS:
        raise ValueError(f"x is limited to {MAX_POINTS:,} rows here; got {rows.size():,}.")
    columns, used_y, weights, size = sample.complete()
    classes, codes, first_code = _encode_labels(used_y)
    answers = _with_default(default, pos_label, rows.y, classes)
    index, errors = _memorise(columns, codes, first_code, len(classes), weights, n_threads)
    return MemorizerFit(
        **error_fields(size, errors),
        _names=sample.names or (),
        _index=index,
        _answers=answers,
        _scales=save_scales([column.scale for column in rows.columns]),
    )


def _read_points(x: Data, name: str) -> Table:
    return column_or_table(x, name, _as_points)


def _as_points(column: Column, name: str) -> Column:
    """Points are matched and never ordered, so only strings need their ranks."""
    column = as_feature(column, name)
    return column if holds_strings(column) else column.by_value()


def _encode_labels(column: Column) -> tuple[Array, Array, int]:
    """Sorted classes, perhaps with unused ones, and codes that count up from the third value."""
    if holds_strings(column):
        assert column.scale is not None
        groups = find_groups([column.holding(column.values, column.scale._replace(ordered=False))])
        return groups.names[0].values, groups.of_rows(), 0
    y = column.by_value().values
    if y.dtype.kind in "biu" and y.dtype.char not in "LQ":
        least, most = int(y.item(y.argmin())), int(y.item(y.argmax()))
        if most - least < 1 << 12:
            return np.array(range(least, most + 1), native(y.dtype)), y, least
    classes = np.unique(y).astype(native(y.dtype), copy=False)
    return classes, classes.searchsorted(y), 0


def _with_default(default: Any, pos_label: Any, y: Column, classes: Array) -> Array:
    """The default and the classes, in one dtype that holds them all."""
    if default is None:
        found = classes
        if len(classes) != 2:
            found = target.first_labels(y)
            found = target.some_labels(y) if target.has_third(y, found) else found
        usable = len(found) <= 2 and (
            pos_label is not None or target.standard_pair(found) is not None
        )
        pair = target.choose_pair(found, pos_label) if usable else found[:0]
        if len(pair) != 2:
            raise ValueError(
                f"y holds the labels {target.list_labels(found)}, so default= must say which "
                "label an unseen point gets."
            )
        if pair.dtype == classes.dtype:
            return np.concatenate([pair[:1], classes])
        default = pair[0]
    first = target.read_label(default, "default", classes)
    if first.dtype != classes.dtype and first.dtype.kind in ORDERED:
        common = np.result_type(first, classes)
        if not all(place(part, common).exact.all() for part in (first, classes)):
            raise ValueError(f"No dtype holds both default={default!r} and y's labels exactly.")
    return np.concatenate([first, classes])


def _memorise(
    columns: list[Array],
    codes: Array,
    first_code: int,
    n_classes: int,
    weights: Array | None,
    n_threads: int | None,
) -> tuple[ValueIndex | RowIndex, float]:
    """The index, and the mass of the rows that it gets wrong."""
    if len(columns) == 1:
        index = ValueIndex(columns[0], codes, first_code, n_threads)
        if not index.conflicts:
            return index, 0
    ballots = first_rows(columns, n_threads) * n_classes + (codes.astype(np.int64) - first_code)
    rows, winners, errors = _vote(ballots, n_classes, weights)
    distinct = [column[rows].astype(native(column.dtype), copy=False) for column in columns]
    if len(columns) == 1:
        return ValueIndex(distinct[0], winners, 0, n_threads), errors
    return RowIndex(distinct, winners, n_threads), errors


def _vote(ballots: Array, n_classes: int, weights: Array | None) -> tuple[Array, Array, float]:
    """From ballots of point × n_classes + code: each point, its winning code, the losing mass."""
    if weights is None:
        ballots, mass = np.unique(ballots, return_counts=True)
    else:
        order = ballots.argsort()
        starts = np.flatnonzero(np.diff(ballots[order], prepend=-1))
        ballots, mass = ballots[order[starts]], np.add.reduceat(weights[order], starts)
    voters, codes = np.divmod(ballots, n_classes)
    begins = np.diff(voters, prepend=-1) > 0
    most = np.maximum.reduceat(mass, np.flatnonzero(begins))[begins.cumsum() - 1]
    tied = np.flatnonzero(mass >= (most if weights is None else most * (1 - TIE)))
    winners = tied[np.diff(voters[tied], prepend=-1) > 0]
    return voters[winners], codes[winners], float(np.delete(mass, winners).sum())
