"""The exact best threshold over all columns of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _predicting
from ._cut import ThresholdFit
from ._gate.binary import BinarySample
from ._gate.containers import Name, read_table
from ._objectives import Objective
from ._record import require
from ._search.minimise import minimise
from ._threshold import cut_fields, read_options
from ._types import Array, Data, Direction, NanPolicy


@dataclass(frozen=True, eq=False, repr=False, init=False)
class StumpFit(ThresholdFit):
    """A `ThresholdFit` on column `feature` of a table. `predict` takes the whole table.

    >>> import erm_fast
    >>> fit = erm_fast.fit_stump([[5, 1], [3, 2], [4, 3]], [0, 0, 1])
    >>> fit.feature, fit.predict([[0, 9]])
    (1, array([1]))
    """

    feature: int
    n_features: int
    _names: tuple[Name, ...]

    @property
    def feature_name(self) -> Name | None:
        """The column's name, if the table was a dataframe."""
        return self._names[self.feature] if self._names else None

    def _predict(self, x: Data) -> Array:
        column = _predicting.read_features(x, "X", self.n_features, self._names)[self.feature]
        return self._label(_predicting.points(column, self._variable(), np.zeros(0, self._dtype)))

    def _variable(self) -> str:
        return f"X[{self.feature_name!r}]" if self._names else f"X[:, {self.feature}]"

    def _features(self) -> int:
        return self.n_features

    def _check(self) -> None:
        super()._check()
        require(0 <= self.feature < self.n_features <= 2**53, "its feature is out of range")
        require(len(self._names) in (0, self.n_features), "its feature names are wrong")


def fit_stump(
    X: Data,
    y: Data,
    *,
    direction: Direction = "auto",
    objective: Objective = "error",
    midpoint: bool = False,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> StumpFit:
    """The best threshold over all columns of an (n, d) array or a dataframe; the first if tied.

    The options are `fit_threshold`'s. Each column keeps its own dtype, and none is copied.

    >>> fit_stump([[5, 1], [3, 2], [4, 3]], [0, 0, 1])
    StumpFit(X[:, 1] >= 3, errors=0, n=3)
    """
    named = read_options(direction, objective, midpoint)
    shared = sample_weight, pos_label, nan_policy, n_threads
    sample = BinarySample(X, y, *shared, x_name="X", read_x=read_table, streams=named != "custom")
    best = minimise(sample, named, objective, direction)
    return StumpFit._new(
        **cut_fields(sample, best, named, midpoint),
        feature=best.column,
        n_features=len(sample.dtypes),
        _names=sample.names or (),
    )
