"""The tightest axis-parallel box round the positives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from erm_fast import bounds
from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Name
from erm_fast._inputs.exact import on_side
from erm_fast._inputs.reading import as_query, feature_or_table, on_scale
from erm_fast._inputs.scales import (
    SavedScale,
    Scale,
    from_ranks,
    lies_on,
    load_scales,
    one_value,
    order_note,
    save_scales,
    show_on,
    to_rank,
)
from erm_fast._inputs.target import label_rows
from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.classifier import Classifier
from erm_fast._results.fit import Limits, check_labels, error_fields
from erm_fast._results.record import require
from erm_fast._results.rule_model import Compare, Regions, RuleModel, Variable
from erm_fast._utils.types import Array, Data, NanPolicy


class Box(NamedTuple):
    low: Array
    high: Array


class BoxFit(AxisParallel, Classifier):
    """The rule "positive when `low[j] <= X[:, j] <= high[j]` for every column j".

    Attributes
    ----------
    errors
        The negatives inside the box, or their total weight.
    low, high
        The corners, or None if the sample had no positives. Where the columns differ in dtype, they
        are object arrays, so that each value stays exact.
    n_features
        The number of columns.

    Examples
    --------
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
    _scales: tuple[SavedScale, ...] = ()
    _inputs = "columns"

    def predict(self, X: Data) -> Any:
        """Give the positive label inside the box or on its edge, and the other outside.

        Parameters
        ----------
        X
            Rows with the columns that were fitted, and no missing values.

        Returns
        -------
        array
            A label for each row. It is lazy for Dask input.

        Examples
        --------
        >>> fit_box([[1, 1], [3, 2], [5, 5]], [1, 1, 0]).predict([[3, 1], [4, 1]])
        array([1, 0])
        """
        return points.apply(self._predict, X, self._labels.dtype, "X")

    def _column_scales(self) -> list[Scale | None]:
        return load_scales(self._scales, self.n_features)

    def _box(self) -> Box | None:
        """The corners, with ranks for levels."""
        if self.low is None or self.high is None:
            return None
        if not self._scales:
            return Box(self.low, self.high)
        scales = self._column_scales()
        return Box(*(_corner(list(map(to_rank, ends, scales))) for ends in (self.low, self.high)))

    def _predict(self, X: Data) -> Array:
        columns = points.read_features(X, "X", self.n_features, self._names, as_query)
        box, values = self._box(), []
        for j, (column, scale) in enumerate(zip(columns, self._column_scales(), strict=True)):
            column = on_scale(column, scale, column.title("X"))
            like = column.values if box is None else np.array([box.low[j]])
            values.append(points.comparable_values(column, "X", like))
        return self._label(values)

    def _label(self, columns: Sequence[Array]) -> Array:
        return label_rows(_inside(columns, self._box()), self._labels)

    def _class_labels(self) -> Array:
        return self._labels

    def _model(self) -> RuleModel:
        box, sides = self._box(), None
        if box is not None:
            corners = enumerate(zip(box.low, box.high, strict=True))
            sides = [
                side
                for k, (low, high) in corners
                for side in (Compare(k, ">=", low), Compare(k, "<=", high))
            ]
        variables = [
            Variable(j, None if box is None else box.low[j].dtype, scale)
            for j, scale in enumerate(self._column_scales())
        ]
        regions = Regions.flagging(sides, self._labels)
        return RuleModel(variables, regions, self.n_features, self._names, self._labels[-1])

    def __repr__(self) -> str:
        rule = "never"
        if self.low is not None and self.high is not None:
            rule = " x ".join(
                f"[{show_on(low, scale)}, {show_on(high, scale)}]{order_note(scale)}"
                for low, high, scale in zip(
                    self.low[:4], self.high, self._column_scales(), strict=False
                )
            )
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
        require(len(self._scales) in (0, self.n_features), "its levels or zones are wrong")
        require((self.low is None) == (self.high is None), "it lacks a corner")
        if self.low is not None and self.high is not None:
            require(len(self.low) == self.n_features, "its corners are of the wrong size")
            for low, high, scale in zip(self.low, self.high, self._column_scales(), strict=True):
                known = lies_on(one_value(low), scale) and lies_on(one_value(high), scale)
                least, most = to_rank(low, scale), to_rank(high, scale)
                ordered = known and least.dtype == most.dtype and least <= most
                require(ordered, "its corners are out of order")


def _inside(columns: Sequence[Array], box: Box | None) -> Array:
    if box is None:
        return np.zeros(len(columns[0]), bool)
    inside = np.ones(len(columns[0]), bool)
    for column, least, most in zip(columns, box.low, box.high, strict=True):
        inside &= on_side(column, ">=", least) & on_side(column, "<=", most)
    return inside


def _corner(values: list[Any]) -> Array:
    # Adding 0 turns -0.0 into 0.0, so that row order cannot show.
    values = [v + v.dtype.type(0) if isinstance(v, np.floating) else v for v in values]
    dtypes = {one_value(value).dtype for value in values}
    dtype = dtypes.pop() if len(dtypes) == 1 else np.dtype(object)
    return np.fromiter(values, dtype, len(values))


def fit_box(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
) -> BoxFit:
    """Find the tightest closed box round the positives, with sides parallel to the axes.

    If it holds no negative, no box does better on the sample. If it holds one, another box may, and
    its certificate is refused. Time is O(nd).

    Parameters
    ----------
    X
        An (n, d) array or a dataframe of ordered values, or one column of shape (n,).
    y
        Labels of two classes, of shape (n,).
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.

    Returns
    -------
    BoxFit
        The corners of the box, and its errors.

    Examples
    --------
    >>> fit_box([[1, 1], [3, 2], [5, 5]], [1, 1, 0])
    BoxFit([1, 3] x [1, 2], errors=0, n=3)
    """
    shared = sample_weight, pos_label, nan_policy, None
    sample = BinarySample(X, y, *shared, x_name="X", read_x=feature_or_table, streams=False)
    columns, _, weights, size = complete = sample.complete()
    positive, pair, scales, names = (
        sample.positives(complete),
        sample.pair,
        sample.scales,
        sample.names,
    )
    box = low = high = None
    if len(members := np.flatnonzero(positive)):
        ends = [(inner.min(), inner.max()) for inner in (column[members] for column in columns)]
        box = Box(*(_corner(list(corner)) for corner in zip(*ends, strict=True)))
        low, high = (_corner(list(map(from_ranks, corner, scales))) for corner in box)
    wrong = _inside(columns, box) & ~positive
    return BoxFit(
        **error_fields(size, int(wrong.sum()) if weights is None else weights[wrong].sum()),
        low=low,
        high=high,
        n_features=len(columns),
        _labels=pair,
        _names=names or (),
        _scales=save_scales(scales),
    )
