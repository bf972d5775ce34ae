"""The exact best threshold over all columns of a table."""

from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.containers import Name, read_table
from erm_fast._learners.threshold.fit import found_fields, read_options
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._results.geometry import Geometry
from erm_fast._results.record import require
from erm_fast._risk.objectives import ObjectiveLike
from erm_fast._search.minimise import minimise
from erm_fast._utils.types import Array, Data, Direction, NanPolicy


class StumpFit(ThresholdFit):
    """A `ThresholdFit` on column `feature` of a table. `predict` takes the whole table.

    >>> fit = fit_stump([[5, 1], [3, 2], [4, 3]], [0, 0, 1])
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
        column = points.read_features(x, "X", self.n_features, self._names)[self.feature]
        return self._label(
            points.comparable_values(column, self._variable(), np.zeros(0, self._dtype))
        )

    def _variable(self) -> str:
        return f"X[{self.feature_name!r}]" if self._names else f"X[:, {self.feature}]"

    def _geometry(self) -> Geometry:
        return super()._geometry()._replace(n_features=self.n_features, features=[self.feature])

    def _n_searched(self) -> int:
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
    objective: ObjectiveLike = "error",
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
    goal = read_options(direction, objective, midpoint)
    shared = sample_weight, pos_label, nan_policy, n_threads
    sample = BinarySample(X, y, *shared, x_name="X", read_x=read_table, streams=goal._prunes)
    found = minimise(sample, goal, direction)
    return StumpFit(
        **found_fields(sample, found, goal, midpoint),
        feature=found.column,
        n_features=len(sample.dtypes),
        _names=sample.names or (),
    )
