"""The tightest axis-parallel box round the positives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from erm_fast import bounds
from erm_fast._inputs import points
from erm_fast._inputs.containers import ORDERED, Name, column_or_table
from erm_fast._inputs.exact import on_side, show
from erm_fast._inputs.labels import label_rows, split_classes
from erm_fast._inputs.rows import complete_rows, read_rows
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Fit, Limits, check_labels, error_fields
from erm_fast._results.geometry import Box, Geometry
from erm_fast._results.record import require
from erm_fast._utils.arguments import check_shared
from erm_fast._utils.types import Array, Data, NanPolicy


class BoxFit(Fit):
    """Positive when `low[j] <= X[:, j] <= high[j]` for every j. Both are None with no positives.

    Where the columns differ in dtype, `low` and `high` are object arrays, so that each stays exact.

    >>> fit = fit_box([[1, 1], [3, 2], [5, 5]], [1, 1, 0])
    >>> fit.low, fit.high, fit.predict([[2, 2]])
    (array([1, 1]), array([3, 2]), array([1]))
    """

    errors: int | float
    low: Array | None
    high: Array | None
    n_features: int
    _labels: Array
    _names: tuple[Name, ...]

    def predict(self, X: Data) -> Any:
        """The positive label inside the box, and the other outside. Lazy for Dask input."""
        return points.apply(self._predict, X, self._labels.dtype, "X")

    def _predict(self, X: Data) -> Array:
        columns = points.read_features(X, "X", self.n_features, self._names)
        likes = (
            [c.values for c in columns] if self.low is None else [np.array([v]) for v in self.low]
        )
        values = [
            points.comparable_values(c, "X", like) for c, like in zip(columns, likes, strict=True)
        ]
        return self._label(values)

    def _label(self, columns: Sequence[Array]) -> Array:
        return label_rows(_inside(columns, self.low, self.high), self._labels)

    def _geometry(self) -> Geometry:
        width = self.n_features
        shape = Geometry(width, range(width), self._label, positive_label=self._labels[-1])
        if self.low is None or self.high is None:
            return shape._replace(almost_everywhere=self._labels[0])
        return shape._replace(breakpoints=[self.low[0], self.high[0]], box=Box(self.low, self.high))

    def __repr__(self) -> str:
        rule = "never"
        if self.low is not None and self.high is not None:
            sides = zip(self.low[:4], self.high, strict=False)
            rule = " x ".join(f"[{show(low)}, {show(high)}]" for low, high in sides)
            rule += " x ..." * (self.n_features > 4)
        return f"BoxFit({rule}, errors={self.errors:.12g}, n={self.n})"

    def _methods(self) -> tuple[str, ...]:
        return ("box",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        if self.errors:
            raise NotCertifiable(
                "The tightest box holds negatives, so it need not be the best box and its bound "
                "does not apply. Certify it on fresh rows with select_best, or use bounds.vc_upper "
                f"with vc_dim={2 * self.n_features}."
            )
        return Limits(0, bounds.box_upper(n, delta, dim=self.n_features), method)

    def _check(self) -> None:
        super()._check()
        self._check_errors(self.errors)
        check_labels(self._labels)
        require(0 < self.n_features < 2**53, "it has no features")
        require(len(self._names) in (0, self.n_features), "its feature names are wrong")
        require((self.low is None) == (self.high is None), "it lacks a corner")
        if self.low is not None and self.high is not None:
            require(len(self.low) == self.n_features, "its corners are of the wrong size")
            for low, high in zip(self.low, self.high, strict=True):
                ordered = low.dtype == high.dtype and low.dtype.kind in ORDERED
                require(ordered and low <= high, "its corners are out of order")


def _inside(columns: Sequence[Array], low: Array | None, high: Array | None) -> Array:
    if low is None or high is None:
        return np.zeros(len(columns[0]), bool)
    inside = np.ones(len(columns[0]), bool)
    for column, least, most in zip(columns, low, high, strict=True):
        inside &= on_side(column, ">=", least) & on_side(column, "<=", most)
    return inside


def _corner(values: list[Any]) -> Array:
    # Adding 0 turns -0.0 into 0.0, so that row order cannot show.
    values = [v + v.dtype.type(0) if v.dtype.kind == "f" else v for v in values]
    dtype = values[0].dtype if len({value.dtype for value in values}) == 1 else object
    return np.fromiter(values, dtype, len(values))


def fit_box(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
) -> BoxFit:
    """The tightest closed box round the positives of an (n, d) table: the PAC learner for boxes.

    It is an ERM only when it makes no errors, and otherwise its certificate is refused. O(nd).

    >>> fit_box([[1, 1], [3, 2], [5, 5]], [1, 1, 0])
    BoxFit([1, 3] x [1, 2], errors=0, n=3)
    """
    check_shared(nan_policy, None)
    given, names = column_or_table(X, "X")
    rows = read_rows(given, X, "X", y, sample_weight)
    columns, used_y, weights, size = complete_rows(rows, "X", nan_policy)
    pair, positive = split_classes(rows.y, used_y, pos_label)
    low = high = None
    if len(members := np.flatnonzero(positive)):
        ends = [(inner.min(), inner.max()) for inner in (column[members] for column in columns)]
        low, high = (_corner(list(corner)) for corner in zip(*ends, strict=True))
    wrong = _inside(columns, low, high) & ~positive
    return BoxFit(
        **error_fields(size, wrong.sum() if weights is None else weights[wrong].sum()),
        low=low,
        high=high,
        n_features=len(columns),
        _labels=pair,
        _names=names or (),
    )
