"""The exact best threshold over all columns of a table."""

from dataclasses import replace
from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.containers import Name
from erm_fast._inputs.features import feature_table, read_query
from erm_fast._inputs.scales import load_scale
from erm_fast._learners.threshold.fit import (
    better_direction,
    found_fields,
    read_options,
    refuse_dask,
)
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
        columns = points.read_features(x, "X", self.n_features, self._names, read_query)
        # The variable names the column already.
        column, like = replace(columns[self.feature], name=None), np.zeros(0, self._dtype)
        scale = load_scale(self._scale)
        return self._label(points.scaled_values(column, self._variable(), like, scale))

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
    if not goal._prunes:
        refuse_dask(X=X, y=y, sample_weight=sample_weight)
    shared = sample_weight, pos_label, nan_policy, n_threads
    sample = BinarySample(X, y, *shared, x_name="X", read_x=feature_table)
    found = minimise(sample, goal, direction)
    fields = found_fields(sample, found, goal, midpoint)
    return StumpFit(
        **fields,
        _better_direction=better_direction(sample, goal, direction, fields),
        feature=found.column,
        n_features=len(sample.dtypes),
        _names=sample.names or (),
    )
