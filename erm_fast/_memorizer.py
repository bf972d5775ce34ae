"""The memorizer: the ERM over all functions, which learns nothing."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import _predicting
from ._fit import Fit, Limits, error_fields
from ._gate import labels
from ._gate.containers import ORDERED, Column, Name
from ._gate.exact import native, place, show
from ._gate.rows import complete_rows, read_rows
from ._gate.sources import column_or_table, source_changed
from ._options import check_shared
from ._point_index import MOST_POINTS, RowIndex, ValueIndex, first_rows
from ._record import require
from ._types import TIE, Array, Data, NanPolicy

_UNSEEN_SEEN = np.array([False, True])


@dataclass(frozen=True, eq=False, repr=False, init=False)
class MemorizerFit(Fit):
    """Gives the stored label for a point that it has seen, and `default` for any other.

    >>> fit = fit_memorizer([10, 20], ["a", "b"], default="?")
    >>> fit.predict([20, 30]).tolist(), fit.contains([20, 30]).tolist()
    (['b', '?'], [True, False])
    """

    errors: int | float
    _names: tuple[Name, ...]

    #: `labels` holds the default, then each point's label.
    _packed: ClassVar[dict[str, Any]] = {"_points": tuple[Array, ...], "_labels": Array}
    if TYPE_CHECKING:
        _index: ValueIndex | RowIndex
        _answers: Array  # the default, then the label of each code

    @property
    def default(self) -> Any:
        """The label of every point that was not in the sample."""
        return self._answers[0]

    @property
    def n_points(self) -> int:
        """How many distinct points are stored."""
        return int(self._index.count)

    def predict(self, x: Data, *, n_threads: int | None = None) -> Any:
        """The stored label of each point, or `default`. Lazy for Dask input."""
        return self._look_up(x, self._answers, n_threads)

    def contains(self, x: Data, *, n_threads: int | None = None) -> Any:
        """The mask of the points that were in the sample."""
        return self._look_up(x, _UNSEEN_SEEN, n_threads)

    def _look_up(self, x: Data, answers: Array, n_threads: int | None) -> Any:
        check_shared("raise", n_threads)
        return _predicting.apply(partial(self._find, answers, n_threads), x, answers.dtype)

    def _find(self, answers: Array, n_threads: int | None, x: Data) -> Array:
        dtypes = self._index.dtypes
        columns = _predicting.read_features(x, "x", len(dtypes), self._names)
        values, masked = columns[0]
        if len(dtypes) == 1 and masked is None and native(values.dtype) == dtypes[0]:
            found = self._index.find([values], answers, n_threads)
            if found is not None:
                return found
        placed = [
            place(_predicting.points(column, "x", np.zeros(0, dtype)), dtype)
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

    def _unpacked(self) -> dict[str, Any]:
        columns, codes = self._index.items()
        order = np.lexsort(columns[::-1])
        points = tuple(column[order] for column in columns)
        return {"_points": points, "_labels": self._answers[np.append(0, codes[order])]}

    def _check(self) -> None:
        super()._check()
        self._check_errors(self.errors)
        columns, saved = vars(self).pop("_points"), vars(self).pop("_labels")
        count = len(saved) - 1
        require(0 < count <= self.n and columns, "it has too few or too many points")
        require(len(self._names) in (0, len(columns)), "its column names are wrong")
        for column in columns:
            require(len(column) == count and column.dtype.kind in ORDERED, "a column is wrong")
        classes, codes, first_code = _encode_labels(saved[1:])
        index, _ = _memorise(list(columns), codes, first_code, len(classes), None, None)
        require(index.count == count, "it repeats a point")
        vars(self).update(_index=index, _answers=np.concatenate([saved[:1], classes]))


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
    """Store each point's most frequent label, the smallest if tied. Any number of classes.

    `x` is 1-D, or 2-D with one point a row, and is matched by exact value. `default` labels
    unseen points. Left out, it is the label that is not the positive one, which needs two
    classes: bool, {0, 1}, {−1, 1} or a `pos_label`. Its certificate is always 1.

    >>> fit_memorizer([0.1, 0.2, 0.2], [1, 0, 0])
    MemorizerFit(2 points, else 0, errors=0, n=3)
    """
    check_shared(nan_policy, n_threads)
    if default is not None and pos_label is not None:
        raise ValueError("pos_label has no effect when default is given. Leave one of them out.")
    given, names = column_or_table(x, "x")
    rows = read_rows(given, x, "x", y, sample_weight)
    if rows.size() > MOST_POINTS:
        raise ValueError(f"x is limited to {MOST_POINTS:,} rows here; got {rows.size():,}.")
    columns, used_y, weights, extent = complete_rows(rows, "x", nan_policy)
    classes, codes, first_code = _encode_labels(used_y)
    answers = _with_default(default, pos_label, rows.y, classes)
    index, errors = _memorise(columns, codes, first_code, len(classes), weights, n_threads)
    return MemorizerFit._new(
        **error_fields(extent, errors), _names=names or (), _index=index, _answers=answers
    )


def _encode_labels(y: Array) -> tuple[Array, Array, int]:
    """Sorted classes, perhaps with unused ones, and codes that count up from the third value."""
    if y.dtype.kind in "biu" and y.dtype.char not in "LQ":
        least, most = int(y.min()), int(y.max())
        if most - least < 1 << 12:
            return (least + np.arange(most - least + 1)).astype(native(y.dtype)), y, least
    classes = np.unique(y).astype(native(y.dtype), copy=False)
    return classes, classes.searchsorted(y), 0


def _with_default(default: Any, pos_label: Any, y: Column, classes: Array) -> Array:
    """The default and the classes, in one dtype that holds them all."""
    if default is None:
        found = classes
        if len(classes) != 2:
            found = labels.first_labels(y)
            found = labels.some_labels(y) if labels.has_third(y, found) else found
        usable = len(found) <= 2 and (
            pos_label is not None or labels.standard_pair(found) is not None
        )
        pair = labels.choose_pair(found, pos_label) if usable else found[:0]
        if len(pair) != 2:
            raise ValueError(
                f"y holds the labels {labels.list_labels(found)}, so default= must say which "
                "label an unseen point gets."
            )
        default = pair[0]
    first = labels.read_label(default, "default", classes)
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
    points = [column[rows].astype(native(column.dtype), copy=False) for column in columns]
    if len(columns) == 1:
        return ValueIndex(points[0], winners, 0, n_threads), errors
    return RowIndex(points, winners, 0, n_threads), errors


def _vote(ballots: Array, n_classes: int, weights: Array | None) -> tuple[Array, Array, float]:
    """From ballots of point × n_classes + code: each point, its winning code, the losing mass."""
    if weights is None:
        ballots, mass = np.unique(ballots, return_counts=True)
    else:
        order = ballots.argsort()
        starts = np.flatnonzero(np.diff(ballots[order], prepend=-1))
        ballots, mass = ballots[order[starts]], np.add.reduceat(weights[order], starts)
    points, codes = np.divmod(ballots, n_classes)
    begins = np.diff(points, prepend=-1) > 0
    most = np.maximum.reduceat(mass, np.flatnonzero(begins))[begins.cumsum() - 1]
    tied = np.flatnonzero(mass >= (most if weights is None else most * (1 - TIE)))
    winners = tied[np.diff(points[tied], prepend=-1) > 0]
    return points[winners], codes[winners], float(np.delete(mass, winners).sum())
