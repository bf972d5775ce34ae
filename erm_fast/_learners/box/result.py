"""A fitted box."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from erm_fast import bounds
from erm_fast._inputs import points
from erm_fast._inputs.column import Name
from erm_fast._inputs.reading import as_query, on_scale
from erm_fast._inputs.target import label_rows
from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.classifier import Classifier
from erm_fast._results.fit import Limits, check_labels
from erm_fast._results.record import require
from erm_fast._results.rule_model import Compare, Regions, RuleModel, Variable
from erm_fast._results.rule_text import where
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import on_side
from erm_fast._values.scales import (
    SavedScale,
    Scale,
    lies_on,
    load_scales,
    one_value,
    order_note,
    show_on,
    to_rank,
)
from erm_fast.bounds._binomial import clopper_pearson
from erm_fast.bounds._boxes import any_box_limit


class Box(NamedTuple):
    low: Array
    high: Array


class BoxFit(AxisParallel, Classifier):
    """The rule "positive when `low[j] <= X[:, j] <= high[j]` for every column j".

    Its certificate holds under any noise, and pays for the columns that were searched. That of
    `tightest=True` is a little tighter, but is refused if the box holds a negative.

    Attributes
    ----------
    errors
        The negatives inside the box and the positives outside it, or their total weight.
    low, high
        The corners, or None if the box is empty. Where the columns differ in dtype, they are object
        arrays, so that each value stays exact. Along a column that is not among `features`, they
        span all that its dtype or its levels can hold.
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
    #: The most columns that the search could limit; 0 for the tightest box, which is no search.
    _max_columns: int = 0
    _limited: tuple[int, ...] = ()  #: empty for all
    _inputs = "columns"

    @property
    def features(self) -> tuple[int, ...]:
        """The positions of the columns that the rule reads: all, unless `max_columns` chose some.

        Examples
        --------
        >>> fit_box([[1, 1], [3, 2], [2, 5]], [1, 1, 0], max_columns=1).features
        (1,)
        """
        return self._limited or tuple(range(self.n_features))

    def predict(self, X: Data) -> Any:
        """Give the positive label inside the box or on its edge, and the other outside.

        Parameters
        ----------
        X
            Rows with the columns that were fitted, and no missing values in its `features`.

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
        """The corners along its features, with ranks for levels."""
        if self.low is None or self.high is None:
            return None
        if not (self._scales or self._limited):
            return Box(self.low, self.high)
        scales, corners = self._column_scales(), (self.low, self.high)
        return Box(*(corner([to_rank(c[j], scales[j]) for j in self.features]) for c in corners))

    def _predict(self, X: Data) -> Array:
        columns = points.read_features(X, "X", self.n_features, self._names, as_query)
        box, scales, values = self._box(), self._column_scales(), []
        for k, j in enumerate(self.features):
            column = on_scale(columns[j], scales[j], columns[j].title("X"))
            like = column.values if box is None else np.array([box.low[k]])
            values.append(points.comparable_values(column, "X", like))
        return label_rows(inside_box(values, box), self._labels)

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
        scales = self._column_scales()
        variables = [
            Variable(j, None if box is None else box.low[k].dtype, scales[j])
            for k, j in enumerate(self.features)
        ]
        regions = Regions.flagging(sides, self._labels)
        return RuleModel(variables, regions, self.n_features, self._names, self._labels[-1])

    def __repr__(self) -> str:
        return f"BoxFit({self._rule()}, errors={self.errors:.12g}, n={self.n})"

    def _rule(self) -> str:
        rule = "never"
        if self._limited:
            model = self._model()
            titles = [str(self._names[j]) if self._names else f"X[:, {j}]" for j in self._limited]
            rule = where(model, model.regions[0], titles)
        elif self.low is not None and self.high is not None:
            rule = " x ".join(
                f"[{show_on(low, scale)}, {show_on(high, scale)}]{order_note(scale)}"
                for low, high, scale in zip(
                    self.low[:4], self.high, self._column_scales(), strict=False
                )
            )
            rule += " x ..." * (self.n_features > 4)
        return rule

    def _methods(self) -> tuple[str, ...]:
        return ("box",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        dim, width = self._max_columns, self.n_features
        if not dim:
            if self.errors:
                raise NotCertifiable(
                    "The tightest box holds negatives, so it need not be the best box and its "
                    "bound does not apply. Fit without tightest=True, certify it on fresh rows "
                    f"with evaluate, or use bounds.any_box_upper with dim={width}."
                )
            return Limits(0, bounds.box_upper(n, delta, dim=width), method)
        each = math.log(2) - math.log(delta)
        upper = any_box_limit(self.errors, n, each, dim, width)
        if not self.errors:
            # It is the tightest box on its features, which were one of these choices.
            choices = 1 if dim == width else sum(math.comb(width, c + 1) for c in range(dim))
            upper = min(upper, clopper_pearson(2 * dim, n, each + math.log(choices)))
        return Limits(0, float(upper), method)

    def _check(self) -> None:
        super()._check()
        self._check_errors(self.errors)
        check_labels(self._labels)
        require(0 < self.n_features < 2**53, "it has no features")
        require(len(self._names) in (0, self.n_features), "its feature names are wrong")
        require(len(self._scales) in (0, self.n_features), "its levels or zones are wrong")
        require(0 <= self._max_columns <= self.n_features, "its columns are too many")
        limited = list(self._limited)
        is_sound = limited == sorted({j for j in limited if 0 <= j < self.n_features})
        require(is_sound and len(limited) <= self._max_columns, "its features are wrong")
        require(not limited or self.low is not None, "it is empty, yet limits some columns")
        require((self.low is None) == (self.high is None), "it lacks a corner")
        if self.low is not None and self.high is not None:
            require(len(self.low) == self.n_features, "its corners are of the wrong size")
            for low, high, scale in zip(self.low, self.high, self._column_scales(), strict=True):
                known = lies_on(one_value(low), scale) and lies_on(one_value(high), scale)
                least, most = to_rank(low, scale), to_rank(high, scale)
                ordered = known and least.dtype == most.dtype and least <= most
                require(ordered, "its corners are out of order")


def inside_box(columns: Sequence[Array], box: Box | None) -> Array:
    if box is None:
        return np.zeros(len(columns[0]), bool)
    inside = np.ones(len(columns[0]), bool)
    for column, least, most in zip(columns, box.low, box.high, strict=True):
        inside &= on_side(column, ">=", least) & on_side(column, "<=", most)
    return inside


def corner(values: list[Any]) -> Array:
    # Adding 0 turns -0.0 into 0.0, so that row order cannot show.
    values = [v + v.dtype.type(0) if isinstance(v, np.floating) else v for v in values]
    dtypes = {one_value(value).dtype for value in values}
    dtype = dtypes.pop() if len(dtypes) == 1 else np.dtype(object)
    return np.fromiter(values, dtype, len(values))
