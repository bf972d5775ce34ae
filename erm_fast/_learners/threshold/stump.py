"""The exact best threshold over all columns of a table."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Name
from erm_fast._inputs.reading import as_query, feature_table
from erm_fast._learners.threshold.fit import (
    read_options,
    refuse_dask,
)
from erm_fast._learners.threshold.result import ThresholdFit, fit_fields
from erm_fast._results.record import require
from erm_fast._results.rule_model import RuleModel
from erm_fast._risk.objectives import ObjectiveLike
from erm_fast._search import tuning
from erm_fast._search.minimise import minimise, minimise_table
from erm_fast._utils.types import Array, Data, Direction, NanPolicy


class StumpFit(ThresholdFit):
    """A `ThresholdFit` on one column of a table. `predict` takes the whole table.

    Its certificate allows for the search over all the columns.

    Attributes
    ----------
    feature
        The position of the chosen column.
    n_features
        How many columns were searched.

    Examples
    --------
    >>> fit = fit_stump([[5, 1], [3, 2], [4, 3]], [0, 0, 1])
    >>> fit.feature, fit.predict([[0, 9]])
    (1, array([1]))
    """

    feature: int
    n_features: int
    _names: tuple[Name, ...]
    _inputs = "columns"

    @property
    def feature_name(self) -> Name | None:
        """The chosen column's name, or None if the table was not a dataframe.

        Examples
        --------
        >>> import pandas as pd
        >>> fit_stump(pd.DataFrame({"age": [5, 3, 4], "dose": [1, 2, 3]}), [0, 0, 1]).feature_name
        'dose'
        """
        return self._names[self.feature] if self._names else None

    def _predict(self, x: Data) -> Array:
        columns = points.read_features(x, "X", self.n_features, self._names, as_query)
        # The variable names the column already.
        return self._predict_column(replace(columns[self.feature], name=None), self._variable())

    def _variable(self) -> str:
        return f"X[{self.feature_name!r}]" if self._names else f"X[:, {self.feature}]"

    def _model(self) -> RuleModel:
        model = super()._model()
        variables = [model.variables[0]._replace(position=self.feature)]
        return model._replace(variables=variables, width=self.n_features, names=self._names)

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
    """Find the best threshold on any one column of a table: a decision stump.

    Among equally good columns, the first wins. Each column keeps its own dtype, and the table is
    not copied.

    Parameters
    ----------
    X
        An (n, d) array or a dataframe, of ordered values.
    y
        Labels of two classes, of shape (n,).
    direction
        "auto" tries both sides of each cut. ">=" makes high values positive, and "<=" low ones.
    objective
        What to minimise, as in `fit_threshold`.
    midpoint
        Whether to move the threshold from an observed value to halfway across the gap.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops a row that lacks any.
    n_threads
        The most threads to use.

    Returns
    -------
    StumpFit
        The column, the rule and its counts.

    Examples
    --------
    >>> fit_stump([[5, 1], [3, 2], [4, 3]], [0, 0, 1])
    StumpFit(X[:, 1] >= 3, errors=0, n=3)
    """
    goal = read_options(direction, objective, midpoint)
    if not goal._prunes:
        refuse_dask(X=X, y=y, sample_weight=sample_weight)
    sample = BinarySample(
        X, y, sample_weight, pos_label, nan_policy, n_threads, x_name="X", read_x=feature_table
    )
    by_columns = goal._prunes and sample.lazy is None and sample.rows.size() <= _most_rows(X)
    column, cut = (minimise_table if by_columns else minimise)(sample, goal, direction)
    return StumpFit(
        **fit_fields(cut, sample.pair, goal, midpoint),
        feature=column,
        n_features=len(sample.rows.columns),
        _names=sample.names or (),
    )


def _most_rows(X: Data) -> float:
    """For which each thread takes whole columns."""
    is_interleaved = isinstance(X, np.ndarray) and not X.flags.f_contiguous
    return min(tuning.IN_MEMORY_ROWS, tuning.INTERLEAVED_ROWS if is_interleaved else math.inf)
